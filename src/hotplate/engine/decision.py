"""What the planner concludes about each item of the graph."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import field
from typing import TypeVar

from hotplate.model.abilities import Guarded
from hotplate.model.classes import dataclass
from hotplate.model.errors import HotplateError
from hotplate.model.fields import Effect
from hotplate.model.graph import Expansion, Item, Node, Scope
from hotplate.model.live import Diff, LiveObject
from hotplate.model.plan import Action, Order
from hotplate.model.records import Policy, Target, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.scrub import Scrubber
from hotplate.model.values import Json, NotKnownYet, Unknown
from .tracker import Tracked

T = TypeVar("T")

UNFINISHED = "unfinished"  # in the memo of a scope with hooks or restrictions, until it has been made in full

ACTIONS = {
    Effect.UPDATE: Action.UPDATE,
    Effect.RESIZE: Action.RESIZE,
    Effect.REBUILD: Action.REBUILD,
    Effect.REPLACE: Action.REPLACE,
}


@dataclass
class Wanted:
    """A node's inputs, evaluated and checked, with names resolved."""

    resource: AnyResource
    declared: frozenset[str]  # the fields that were written, as against defaults
    secret_paths: list[list[str]]
    metadata: Json
    pins: dict[str, str] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)  # id -> the name that was written, for showing
    # Fields that are not compared: the object came with them, or another resource now declares their link.
    left_alone: frozenset[str] = frozenset()
    protected: bool = False
    ignored: list[str] = field(default_factory=list)
    temporary: bool = False
    hooks: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Decision:
    node: Node
    policy: Policy = Policy.DELETE
    wanted: Wanted | None = None
    written: Wanted | None = None  # of one that failed: its inputs, with names as they were written
    keep: Tracked | None = None  # the object that carries on
    old: Tracked | None = None  # the object that is replaced, or for an absent node deleted
    gone: Tracked | None = None  # the record of one that was deleted from outside
    checked: LiveObject | None = None  # the object to be made, as `preflight` left it
    action: Action | None = None
    diffs: dict[str, Diff] = field(default_factory=dict)
    settings: dict[str, Diff] = field(default_factory=dict)  # changes that are not fields, such as the policy
    reason: str | None = None
    conditional: bool = False
    order: Order | None = None
    unfinished: bool = False
    uncertain: bool = False  # it read something that only the apply can tell, so it is decided again then
    reread: bool = False  # another step may undo it, so its object is read again before that
    spared: bool = False  # this run takes it as it stands, whatever the template says
    unproven: str = ""  # for the record of the object to be made
    subject: LiveObject | None = None  # of a named node: the last handle that its type worked on
    skip_reason: str | None = None
    errors: list[HotplateError] = field(default_factory=list)
    requires: set[str] = field(default_factory=set)
    stale: set[str] | None = field(default_factory=set)  # attributes that the action changes; None is all
    disturbed: set[str] = field(default_factory=set)  # attributes that the actions of others change

    @property
    def address(self) -> str:
        return self.node.address

    @property
    def reference(self) -> Hashable:
        """Its id, or what stands for that in a plan."""
        return self.keep.live.id if self.keep else Unknown(self.address)

    @property
    def is_rewired(self) -> bool:
        """Whether it stays, and a field changes that refers to other objects."""
        fields = self.node.type.fields
        return bool(self.keep) and any(name in fields and fields[name].is_referring for name in self.diffs)

    def findings(self, scrubber: Scrubber) -> Json | None:
        found: Json | None = scrubber.value(self.subject.findings) if self.subject else None
        return found

    @property
    def loses(self) -> str | None:
        successor = self.wanted.resource if self.wanted and self.action is not Action.DELETE else None
        if self.keep and self.keep.record.temporary:
            return None
        if self.keep and successor:
            return Guarded.of(successor).loss_by_update(self.keep.live, self.diffs)
        leaving = self.old or self.gone
        if leaving is None:
            return None
        return leaving.loss(successor if self.is_beside(leaving) else None)

    def is_beside(self, tracked: Tracked) -> bool:
        """Objects of different targets neither clash nor hand anything on to each other."""
        return tracked.record.target == recorded_target(self.node)

    @property
    def predecessor(self) -> Tracked | None:
        """The object that is replaced, unless that is in another target."""
        return self.old if self.old and self.is_beside(self.old) else None

    def disturb(self, reason: str) -> None:
        """Something that it leans on is redone, so it may have to be put back afterwards."""
        self.uncertain = self.reread = True
        if not self.action:
            self.action, self.reason = Action.UPDATE, reason


@dataclass(eq=False)
class Expanded:
    """A scope. With no expansion it is deferred, or it has errors."""

    scope: Scope
    id: str
    policy: Policy
    expansion: Expansion | None = None
    target: TargetKey = None  # that of its members
    is_out_of_reach: bool = False  # it is excluded, and its target is not asked
    uncertain: bool = False
    errors: list[HotplateError] = field(default_factory=list)
    requires: set[str] = field(default_factory=set)

    @property
    def address(self) -> str:
        return self.scope.address


def as_far_as_known(hook: Callable[[], Iterable[T]]) -> Iterator[T]:
    """What a type's planning hook yields before it meets an Unknown."""
    with suppress(NotKnownYet):
        yield from hook()


def recorded_hooks(item: Item) -> list[str]:
    """Those that are needed once no file declares it."""
    return sorted(hook for hook in item.hooks if hook.endswith("-delete"))


def recorded_target(item: Item | Expanded) -> Target | None:
    return item.target if isinstance(item.target, Target) else None
