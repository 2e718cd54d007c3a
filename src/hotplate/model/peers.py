"""What a resource may know of the others in its stack's plan."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .live import Diff

# A tie that templates can write from either end, such as ("gateway", ROUTER). See `Resource.links`.
Tie = tuple[Hashable, ...]
WHOLE = "(whole)"  # in place of a field's name: the object is nothing but the link


class Peers:
    """Resources go by what `get_resource` gives for them: an id, or the Unknown that stands for one."""

    def __init__(self) -> None:
        self.wanted: dict[Hashable, Any] = {}  # each as an instance of its type
        self.diffs: dict[Hashable, Mapping[str, Diff]] = {}
        self.setters: dict[Tie, set[str]] = defaultdict(set)  # the addresses that declare each link
        self.moving: set[Tie] = set()  # those whose present setter changes or leaves

    def clear(self) -> None:
        for known in (self.wanted, self.diffs, self.setters, self.moving):
            known.clear()

    def heirs(self, link: Tie, address: str) -> set[str]:
        """The others that declare a link. While there are any, the resource at `address` must not undo it."""
        return self.setters.get(link, set()) - {address}
