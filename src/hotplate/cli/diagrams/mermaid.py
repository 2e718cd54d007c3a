import re
from collections.abc import Sequence

from hotplate.stacks.diagram import Box
from .palette import COLOURS


def mermaid(boxes: Sequence[Box]) -> str:
    """An arrow goes from each resource to those that it refers to."""
    keys = {box.address: f"n{number}" for number, box in enumerate(boxes)}
    lines = ["flowchart RL"]
    for box in boxes:
        words = (box.address, box.type.removeprefix("OS::"), box.action.value if box.action else "")
        label = "<br>".join(map(_as_text, filter(None, words)))
        lines.append(f'  {keys[box.address]}["{label}"]' + (f":::{box.action}" if box.action else ""))
    lines += [
        f"  {keys[box.address]} --> {keys[link]}" for box in boxes for link in box.links if link in keys
    ]
    planned = {box.action for box in boxes}
    for action, (fill, outline) in COLOURS.items():
        if action and action in planned:
            lines.append(f"  classDef {action} fill:{fill},stroke:{outline},color:#111")
    return "\n".join(lines) + "\n"


def _as_text(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 /.-]", lambda match: f"#{ord(match[0])};", text)
