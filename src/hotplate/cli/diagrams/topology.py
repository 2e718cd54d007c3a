"""Which devices are on which networks, and what is attached to each."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from hotplate.stacks.diagram import Box

DEVICES = ("router", "load balancer", "server")
ATTACHMENTS = ("floating IP", "volume")


@dataclass
class Device:
    box: Box
    networks: list[Box] = field(default_factory=list)
    attachments: list[Box] = field(default_factory=list)


def devices(boxes: Sequence[Box]) -> list[Device]:
    by_address = {box.address: box for box in boxes}
    referrers = defaultdict(list)
    for box in boxes:
        for link in box.links:
            referrers[link].append(box)

    def explore(start: Box) -> Device:
        """Outwards through ports and link resources, as far as the first network, volume or address."""
        device, seen, pending = Device(start), {start.address}, [start]
        while pending:
            box = pending.pop()
            near = [by_address[link] for link in box.links if link in by_address]
            if box.kind != "subnet":
                near += [other for other in referrers[box.address] if other.kind in ("", "floating IP")]
            for other in near:
                if other.address not in seen:
                    seen.add(other.address)
                    if other.kind == "network":
                        device.networks.append(other)
                    elif other.kind in ATTACHMENTS:
                        device.attachments.append(other)
                    elif other.kind in ("port", "subnet") or (
                        not other.kind and other.type.startswith(_LINKS)
                    ):
                        pending.append(other)
        return device

    return [explore(box) for kind in DEVICES for box in boxes if box.kind == kind]


_LINKS = ("OS::Neutron::", "OS::Nova::", "OS::Cinder::")
