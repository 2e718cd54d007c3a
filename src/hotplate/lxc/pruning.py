"""Which containers have left a map."""

from collections.abc import Iterator, Sequence

from hotplate.model.graph import Node
from .container.listing import ContainerInfo
from .container.network import places
from .fleet import Inventory


class Leftovers:
    """`dropped` has the names that this map has had, and that it now neither names nor clones."""

    def __init__(self, map_name: str, nodes: Sequence[Node], inventory: Inventory) -> None:
        named, bases = {node.address for node in nodes}, {node.inputs.get("clone_from") for node in nodes}
        others = [name for name in inventory.containers if name not in named]
        ours = [
            name
            for name in others
            if any(entry.info.notes.get("map") == map_name for entry in inventory.containers[name])
        ]
        self.dropped = [name for name in ours if name not in bases]
        self._cloned = [name for name in ours if name in bases]
        self._strangers = [name for name in others if name not in ours and name not in bases]

    def notices(self, *, prune: bool) -> Iterator[str]:
        if not prune:
            yield from (f"{name}: it has left the map; --prune would destroy it" for name in self.dropped)
            return
        yield from (f"{name}: it is not pruned, since the map clones it" for name in self._cloned)
        if self._strangers:
            yield f"not pruned, since they do not belong to this map: {', '.join(self._strangers)}"


def is_in_the_way(old: ContainerInfo, node: Node) -> bool:
    """Whether a container that is pruned has an address that another is to have, or lies on top of its files."""
    interfaces = node.inputs.get("interfaces", {}).values()
    wanted = {str(value).partition("/")[0] for interface in interfaces for value in interface.values()}
    return old.image == node.address or any(address in wanted for _, address in places(old.config))
