"""What a resource may know of the others in its stack's plan."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from typing import Any

from .classes import dataclass
from .directives import Directives
from .fields import Effect

# A link that templates can write from either end, such as ("gateway", ROUTER). See `Connected.links`.
LinkKey = tuple[Hashable, ...]
WHOLE = "(whole)"  # in place of a field's name: the object is nothing but the link
# Starts the URLs of a stack that has no SignalUrls. No host has a name in this reserved domain.
UNSERVED = "https://hotplate.invalid/"


@dataclass(frozen=True)
class SignalUrls:
    """Where a server takes signals for a stack. Neither ends with a slash."""

    alarm: str  # a policy's `alarm_url` is this and its key
    stack: str  # its `signal_url` is under this


class Peers:
    """Resources go by what `get_resource` gives for them: an id, or the Unknown that stands for one."""

    def __init__(self) -> None:
        self.wanted: dict[Hashable, Any] = {}  # each as an instance of its type
        self.by_type: dict[str, dict[Hashable, Any]] = defaultdict(dict)  # the same, by the name of the type
        self.diffs: dict[Hashable, Collection[str]] = {}  # the names of the fields that change
        self.effects: dict[Hashable, Mapping[str, Effect]] = {}  # what each of those changes takes
        self.directives = Directives()
        self.signal_urls: SignalUrls | None = None
        self.setters: dict[LinkKey, set[str]] = defaultdict(set)  # the addresses that declare each link
        self.moving: set[LinkKey] = set()  # those whose present setter changes or leaves

    def add(self, reference: Hashable, resource: Any) -> None:
        self.wanted[reference] = self.by_type[resource.type_name][reference] = resource

    def clear(self) -> None:
        for known in (self.wanted, self.by_type, self.diffs, self.effects, self.setters, self.moving):
            known.clear()

    def heirs(self, link: LinkKey, address: str) -> set[str]:
        """The others that declare a link. While there are any, the resource at `address` must not undo it."""
        return self.setters.get(link, set()) - {address}
