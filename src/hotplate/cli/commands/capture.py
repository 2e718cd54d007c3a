import shlex
from collections import defaultdict
from typing import Any

import hotplate
from .. import options
from ..groups import root
from ..terminal import Terminal

NAMED_AT_MOST = 5


@root.add("hotplate capture --out shop", "hotplate capture --out web --name 'web*'")
@options.file("--out", required=True, metavar="DIR", help="The folder for template.yaml and imports.yaml.")
@options.repeated("--name", "names", metavar="GLOB", help="Only objects with such a name.")
@options.repeated("--id", "ids", metavar="ID", help="Only this object, besides any that --name picks.")
@options.flag("--beyond-heat", help="Also the Hotplate:: types, which Heat would refuse.")
@options.os_cloud
@options.state
@options.parallel
def capture_command(terminal: Terminal, out: str, **given: Any) -> None:
    """Write what the project has as a template.

    It only reads, and overwrites no file. With imports.yaml, an apply takes the objects over. Without, it
    builds a copy.
    """
    made = hotplate.capture(out, **given)
    rows = [(entry.address, entry.type.removeprefix("OS::"), entry.id) for entry in made.resources]
    terminal.table(("Address", "Type", "Id"), rows)
    if made.left_out:
        terminal.say()
        rows = [(each.name or each.id, each.type.removeprefix("OS::"), each.reason) for each in made.left_out]
        terminal.table(("Left out", "Type", "Because"), rows)
    terminal.say()
    terminal.notices([*_remarks(made), *made.notices])
    files = shlex.join(["-t", str(made.template), "-e", str(made.imports)])
    count = len(made.resources)
    terminal.say(("Captured ", "bold"), f"{count} object{'s' * (count != 1)}. To take them over, run:")
    terminal.say(f"  hotplate apply STACK {files}")
    terminal.summary(made.to_json())


def _remarks(made: "hotplate.Capture") -> list[str]:
    """Each once, with the resources that it is about."""
    addresses = defaultdict(list)
    for entry in made.resources:
        for remark in [f"cannot be read: {', '.join(entry.unread)}"] * bool(entry.unread) + [*entry.notes]:
            addresses[remark].append(entry.address)
    lines = []
    for remark, about in addresses.items():
        more = f" and {len(about) - NAMED_AT_MOST} more" if len(about) > NAMED_AT_MOST else ""
        lines.append(f"{', '.join(about[:NAMED_AT_MOST])}{more}: {remark}")
    return lines
