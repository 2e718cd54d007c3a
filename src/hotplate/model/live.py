"""What the engine and a resource type tell each other about one object."""

import enum
from collections.abc import Awaitable, Callable, Hashable, Iterable
from dataclasses import field
from typing import Any, Protocol

from .classes import dataclass
from .fields import Effect
from .markers import Marker
from .peers import Peers
from .values import Json

# Something that only one object can hold at a time, such as ("port", ID) or ("address", NETWORK, IP).
Claim = tuple[Hashable, ...]
# What one object provides and another needs, such as ("subnets-of", NETWORK).
OrderKey = tuple[Hashable, ...]


# In the memo of an object that someone else made: the fields whose defaults are not put on it.
UNDECLARED = "(undeclared)"
# In the memo of an object that has been given the data of its `origin`: the `token` of that.
RESTORED = "(restored)"
CONTENTS = "contents"  # the name of the Diff that says that it has yet to be


def use_of(object_id: str) -> Claim:
    """The hold that an object has on another, merely by using it."""
    return ("use", object_id)


class Condition(enum.Enum):
    READY = "ready"
    UNFINISHED = "unfinished"  # `wait_until_ready` will finish it
    BROKEN = "broken"  # only a replacement helps
    VANISHING = "vanishing"  # it is being deleted


@dataclass(frozen=True)
class Health:
    condition: Condition = Condition.READY
    reason: str = ""


@dataclass(frozen=True)
class Diff:
    """One field that differs. `before` is what the object has now."""

    name: str
    before: Any
    after: Any
    effect: Effect = Effect.UPDATE

    @property
    def put(self) -> Json:
        """For a map: the entries to write."""
        before = self.before or {}
        return {
            key: item for key, item in (self.after or {}).items() if key not in before or before[key] != item
        }

    @property
    def added(self) -> list[Any]:
        """The items of a list, or the keys of a map, that are new."""
        return [item for item in self.after or () if item not in (self.before or ())]

    @property
    def removed(self) -> list[Any]:
        return [item for item in self.before or () if item not in (self.after or ())]


class OtherStacks(Protocol):
    """Those of the same project and state."""

    async def find(self, name_or_id: str) -> str | None:
        """Its name, if there is such a stack."""

    async def outputs(self, name: str) -> Json:
        """Read live. A secret one is a Secret, and a faulty one its error."""


async def _save_nothing() -> None:
    return None


@dataclass(eq=False)
class LiveObject:
    """One object, as a type's methods get it. They keep `id` and `body` up to date."""

    resource: Any  # the inputs that it was last given, as an instance of its type
    target: Any  # the cloud or the host that it is on
    id: str = ""
    body: Json | None = None  # its description from the target; None if it does not exist
    memo: Json = field(default_factory=dict)  # the type's own notes, kept in the record
    marker: Marker | None = None  # None for an object that is known by name alone
    stack: str = ""
    stack_id: str = ""
    address: str = ""
    metadata: Json = field(default_factory=dict)  # a HOT resource's `metadata` section
    replaces: "LiveObject | None" = None  # before and during a create: the object that it takes the place of
    # What work on a named object turned out to change, where only doing it tells. Empty means nothing.
    findings: Json | None = None
    # In a restore: what `Restorable.take_copy` gave, with the `snapshot`'s name and the restore's `token`.
    origin: Json | None = None
    remark: str = ""  # from a preflight: what the plan should say of the change
    supplanted: str = ""  # from a read that gave no body: what became of it, if another's is in its place
    was_ready: bool = True  # False while its create has never been seen to finish
    is_temporary: bool = False  # it is there only for a rollout
    neighbours: "Callable[[], Iterable[LiveObject]]" = tuple  # the stack's current objects, as they are now
    recorded: "Callable[[], Iterable[LiveObject]]" = tuple  # all that the stack has a record of
    peers: Peers = field(default_factory=Peers)  # the stack's resources, as they are planned
    other_stacks: OtherStacks | None = None
    save: Callable[[], Awaitable[None]] = _save_nothing  # journal `id` and `memo` now
    report: Callable[[str], None] = lambda message: None  # a line of progress
    warn: Callable[[str], None] = lambda message: None  # a notice for the plan or the result

    def neighbour(self, object_id: str) -> "LiveObject | None":
        """Unlike `neighbours`, also one that is being replaced, or is gone."""
        return next((live for live in self.recorded() if live.id == object_id), None)

    def is_leaving(self, object_id: str) -> bool:
        """For a preflight: whether it is an object of the stack's that the plan has no place for."""
        other = self.neighbour(object_id)
        return bool(other and other.body is not None) and object_id not in self.peers.wanted

    @property
    def found(self) -> Json:
        """`body`, for code that only runs while the object exists."""
        assert self.body is not None
        return self.body


@dataclass(frozen=True)
class Marked:
    """An object that carries a stack's marker."""

    id: str
    marker: Marker
    body: Json


@dataclass(frozen=True)
class HeatOrigin:
    """What Heat knows of a resource that is being adopted."""

    name: str
    attribute: Callable[[str], Awaitable[Any]]


_HELD = "held"


class _Wish:
    """Equal to a holding, but to no other wish."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and other == _HELD

    def __hash__(self) -> int:
        return hash(_HELD)


def wish(*key: Hashable) -> Claim:
    """A claim for where the inputs cannot tell whether two objects clash.

    Holders that are leaving go first, but two resources with the same wish are not refused.
    """
    return (*key, _Wish())


def held(*key: Hashable) -> Claim:
    """The holding that answers a `wish`."""
    return (*key, _HELD)
