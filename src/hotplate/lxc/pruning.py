"""Which containers have left a map."""

from collections.abc import Iterator, Sequence

from hotplate.model.graph import Node
from .container.listing import ContainerInfo
from .container.network import places
from .fleet import Inventory


class Leftovers:
    """The names that this map has had, and that it now neither names nor clones.

    `shared` has those that other maps have too, with those maps. `dropped` has the rest.
    """

    def __init__(self, map_name: str, nodes: Sequence[Node], inventory: Inventory) -> None:
        named, bases = {node.address for node in nodes}, {node.inputs.get("clone_from") for node in nodes}
        maps = {
            name: {held for entry in found for held in entry.info.maps}
            for name, found in inventory.containers.items()
            if name not in named
        }
        ours = {name: sorted(held - {map_name}) for name, held in maps.items() if map_name in held}
        self.map_name = map_name
        self.dropped = [name for name, others in ours.items() if not others and name not in bases]
        self.shared = {name: others for name, others in ours.items() if others and name not in bases}
        self._cloned = [name for name in ours if name in bases]
        self._strangers = [name for name in maps if name not in ours and name not in bases]

    def notices(self, *, prune: bool) -> Iterator[str]:
        for name, others in self.shared.items():
            fate = "it stays" if prune else "--prune would not destroy it"
            yield f"{name}: it has left the map; {fate}, since it also belongs to {', '.join(others)}"
        if not prune:
            yield from (f"{name}: it has left the map; --prune would destroy it" for name in self.dropped)
            return
        yield from (f"{name}: it is not pruned, since the map clones it" for name in self._cloned)
        if self._strangers:
            yield f"not pruned, since they do not belong to this map: {', '.join(self._strangers)}"


def takes_address(node: Node, old: ContainerInfo) -> bool:
    interfaces = node.inputs.get("interfaces", {}).values()
    wanted = {
        str(value).partition("/")[0]
        for interface in interfaces
        for key, value in interface.items()
        if not key.endswith("gateway")
    }
    return any(address in wanted for _, address in places(old.config))
