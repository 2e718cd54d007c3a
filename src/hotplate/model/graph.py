"""What a front end makes of a file: nodes that say what should exist, and scopes that hold more."""

import enum
from collections.abc import Awaitable, Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from typing import Any

from .classes import dataclass
from .directives import Directives
from .errors import NOWHERE, Place, Problem
from .expressions import Attr
from .fields import Kind
from .outline import Section
from .records import Policy, TargetKey
from .resource import AnyResource
from .values import Json, Path

SEPARATOR = "/"


def child_address(scope: str, name: str) -> str:
    """Names may hold the separator, so it is escaped."""
    name = name.replace("%", "%25").replace(SEPARATOR, "%2F")
    return f"{scope}{SEPARATOR}{name}" if scope else name


def parent_address(address: str) -> str:
    return address.rpartition(SEPARATOR)[0]


def ancestry(address: str) -> Iterator[str]:
    """The address, and then the scopes around it, innermost first."""
    while address:
        yield address
        address = parent_address(address)


def matches(address: str, pattern: str) -> bool:
    """A pattern is an address or a glob, and means all that is inside what it names too."""
    is_inside = address.startswith(pattern + SEPARATOR) or fnmatchcase(address, f"{pattern}{SEPARATOR}*")
    return address == pattern or is_inside or fnmatchcase(address, pattern)


def matches_any(address: str, patterns: Iterable[str]) -> bool:
    return any(matches(address, pattern) for pattern in patterns)


class Ownership(enum.Enum):
    OWNED = "owned"  # recorded and marked; deleted once it leaves the file
    PRESENT = "present"  # found by name; only declared fields are compared
    ABSENT = "absent"  # found by name, and deleted


@dataclass(frozen=True)
class Guard:
    """Conditions for running a node at all. It is ordered after every address named here."""

    onchanges: tuple[str, ...] = ()
    onfail: tuple[str, ...] = ()
    # Runs just before the node, in a dry run too, and gives the reason to skip it.
    skip_reason: Callable[[], Awaitable[str | None]] | None = None

    def verdict(self, changed: set[str], failed: set[str]) -> str | None:
        """Why the node is skipped, given which of the addresses changed and which failed."""
        if self.onfail and not failed.intersection(self.onfail):
            return "onfail"
        return "onchanges" if self.onchanges and not changed.intersection(self.onchanges) else None


@dataclass(kw_only=True, eq=False)
class Item:
    address: str
    inputs: Any  # an expression that gives a map
    requires: Sequence[str] = ()  # besides what `inputs` reads; a failure there stops this one
    after: Sequence[str] = ()  # order only
    follows: Sequence[str] = ()  # like `requires`, but for this run alone: it does not order deletes
    target: TargetKey = None  # that of a scope passes on to its members
    hooks: frozenset[str] = (
        frozenset()
    )  # when to pause: "pre-" or "post-", and "create", "update" or "delete"
    may_update: bool = True  # if not, a change in place is an error; for a scope, any change inside it
    temporary: bool = False  # it is there only for a rollout. That of a scope passes on to its members.
    written_as: str = ""  # its type, as the file has it; empty for one that only a function needs
    # Where the input at a path was written; () is the item itself.
    locate: Callable[[Path], Place] = lambda path: NOWHERE
    # The changed parameters that the input with this key is built from, for explaining a plan.
    parameters: Callable[[str], Sequence[str]] = lambda key: ()


@dataclass(kw_only=True, eq=False)
class Node(Item):
    type: type[AnyResource]
    ownership: Ownership = Ownership.OWNED
    guard: Guard | None = None
    policy: Policy = Policy.DELETE
    metadata: Any = field(default_factory=dict)  # an expression that gives a map
    external_id: str | None = None  # it exists already, and is read but never written
    defaults: Json = field(default_factory=dict)  # inputs for a named object that only a create uses
    names: Sequence[str] = ()  # what later nodes may call its object, if not just its name
    may_replace: bool = True  # if not, a change that needs a replacement is an error
    replace_hint: str | None = None  # what that error advises
    pause: float = 0  # seconds to wait before a write, between the batches of a group


@dataclass(frozen=True)
class Lookup:
    """A name that must resolve before the first write, though no field refers to it."""

    kind: Kind
    text: str
    place: Place
    label: str  # what gave the name, such as "parameter 'image'"


@dataclass(frozen=True)
class ScopeState:
    """What a scope may know of its past."""

    id: str
    memo: Json  # as its last expansion left it
    members: Mapping[str, Any]  # address -> what `get_resource` last gave, for each recorded direct member
    spares: int = 0  # how many temporary members its rollout needs
    real: Collection[str] = ()  # addresses that hold an object which is not temporary
    project: str | None = None  # that of its members, if they are in another target


@dataclass(frozen=True)
class Rolling:
    """The members that a scope has already change in batches, each healthy before the next begins."""

    members: Sequence[str]  # addresses, in the order of their turns
    batch: int = 1
    pause: float = 0  # seconds between batches
    min_in_service: int = 0
    spares: Sequence[str] = ()  # the addresses of the temporary members that `ScopeState` asked for


@dataclass(frozen=True)
class Expansion:
    items: Sequence[Item]  # their addresses are `child_address(scope.address, ...)`
    attribute: Callable[[Attr], Any]  # gives an expression over the members, or raises InputError
    reference: Any = None  # an expression for `get_resource`; None means the scope's id
    memo: Json = field(default_factory=dict)
    problems: Sequence[Problem] = ()
    warnings: Sequence[Problem] = ()
    lookups: Sequence[Lookup] = ()
    rolling: Rolling | None = None
    section: Section | None = None  # its outputs are expressions


@dataclass(kw_only=True, eq=False)
class Scope(Item):
    """A nested template or a group. Members wait for its inputs, and whoever uses it waits for them all.

    `expand` is pure. Its inputs may hold Unknown and Secret values, and it returns None if an Unknown
    decides which members there are. It runs again during the apply, with those values known.
    """

    type_name: str
    expand: Callable[[Json, ScopeState], Expansion | None]
    policy: Policy = Policy.DELETE  # RETAIN passes on to every member
    region: Callable[[Json], Any] = lambda inputs: None  # the one that its inputs put its members in


@dataclass(frozen=True)
class Graph:
    items: Sequence[Item] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)  # expressions
    problems: Sequence[Problem] = ()  # reported together with those that the engine finds
    warnings: Sequence[Problem] = ()
    lookups: Sequence[Lookup] = ()
    secrets: Sequence[Any] = ()  # Secret values, such as hidden parameters, for the scrubber
    directives: Directives = field(default_factory=Directives)
    section: Section | None = None
