"""One HTML page with no script and nothing to fetch. Networks are upright bars, and each device is a row."""

import html
from collections.abc import Iterator, Sequence

from hotplate.model.scrub import printable
from hotplate.stacks.diagram import Box
from .palette import COLOURS
from .topology import Device, devices

LANE, ROW, CARD, CARD_HEIGHT, GAP = 44, 62, 230, 46, 24
LETTER = 7.3  # the width of one, in the page's fixed-width font
STYLE = """
body { font: 14px system-ui, sans-serif; margin: 2rem; color: #111; background: #fff }
svg { font: 12px ui-monospace, monospace; display: block; margin: 1.5rem 0 }
line { stroke: #6b7280; stroke-width: 1.5 }
.name { font-weight: bold }
.key { padding: .2em .6em; border: 1px solid; border-radius: 4px; margin-right: .4em }
table { border-collapse: collapse }
td, th { text-align: left; padding: .25em .9em; border-bottom: 1px solid #e5e7eb }
"""


def page(stack: str, boxes: Sequence[Box]) -> str:
    looks = "".join(
        f".{_look(action)} {{ fill: {fill}; stroke: {outline}; background: {fill}; border-color: {outline} }}\n"
        for action, (fill, outline) in COLOURS.items()
    )
    planned = {box.action for box in boxes}
    key = "".join(f'<span class="key {_look(a)}">{_look(a)}</span>' for a in COLOURS if a in planned)
    rows = "".join(
        f'<tr><td>{_text(box.address)}<td>{_text(box.type)}<td class="{_look(box.action)}">{_look(box.action)}\n'
        for box in boxes
        if not box.outside
    )
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        f"<title>{_text(stack)}</title>\n<style>{STYLE}{looks}</style>\n<h1>{_text(stack)}</h1>\n<p>{key}</p>\n"
        f"{_drawing(boxes)}\n<table><tr><th>Address<th>Type<th>Plan\n{rows}</table>\n</html>\n"
    )


def _drawing(boxes: Sequence[Box]) -> str:
    networks = [box for box in boxes if box.kind == "network"]
    lanes = {box.address: GAP + number * LANE for number, box in enumerate(networks)}
    rows = devices(boxes)
    attached = {box.address for device in rows for box in device.attachments}
    rows += [
        Device(box) for box in boxes if box.kind in ("volume", "floating IP") and box.address not in attached
    ]
    left, top = GAP + len(networks) * LANE, 20 * len(networks) + GAP
    width = left + (CARD + GAP) * max([2, *(1 + len(device.attachments) for device in rows)])
    height = top + ROW * max(len(rows), 1)
    parts = []
    for number, network in enumerate(networks):
        x, y = lanes[network.address], 20 * number + 4
        ranges = ", ".join(
            box.detail for box in boxes if box.kind == "subnet" and network.address in box.links
        )
        parts.append(
            f'<rect class="{_look(network.action)}" x="{x - 6}" y="{y}" width="12" height="{height - y - 2}" rx="6"/>'
        )
        parts.append(
            f'<text x="{x + 12}" y="{y + 12}"><tspan class="name">{_text(network.address)}</tspan> {_text(ranges)}</text>'
        )
    for number, device in enumerate(rows):
        parts += _row(
            device, [lanes[network.address] for network in device.networks], left, top + number * ROW
        )
    return (
        f'<svg role="img" aria-label="Topology" width="{width}" height="{height}">\n'
        + "\n".join(parts)
        + "\n</svg>"
    )


def _row(device: Device, lanes: list[int], left: int, top: int) -> Iterator[str]:
    middle, right = top + CARD_HEIGHT // 2, left + (CARD + GAP) * len(device.attachments)
    yield f'<line x1="{min(lanes, default=left)}" y1="{middle}" x2="{right}" y2="{middle}"/>'
    yield from (f'<circle cx="{x}" cy="{middle}" r="5" fill="#374151"/>' for x in lanes)
    for number, box in enumerate((device.box, *device.attachments)):
        x = left + number * (CARD + GAP)
        about = " · ".join(
            filter(
                None, (box.kind, box.detail + " GB" * (box.kind == "volume" and bool(box.detail)), box.action)
            )
        )
        yield (
            f"<g><title>{_text(box.address)}</title>"
            f'<rect class="{_look(box.action)}" x="{x}" y="{top}" width="{CARD}" height="{CARD_HEIGHT}" rx="6"/>'
            f'<text class="name" x="{x + 10}" y="{top + 19}">{_text(_fitted(box.address))}</text>'
            f'<text x="{x + 10}" y="{top + 36}">{_text(_fitted(about))}</text></g>'
        )


def _fitted(text: str) -> str:
    room = int((CARD - 16) / LETTER)
    return text if len(text) <= room else f"{text[: room // 2]}…{text[-(room // 2) :]}"


def _look(action: object) -> str:
    return str(action or "unchanged")


def _text(text: str) -> str:
    return html.escape(printable(text))
