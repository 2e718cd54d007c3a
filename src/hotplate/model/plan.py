"""Plans and results, as users see them. They hold no secret."""

import enum
from collections.abc import Mapping
from dataclasses import field
from typing import Any

from .classes import dataclass
from .errors import Problem
from .values import Json, to_json


class Action(str, enum.Enum):
    CREATE = "create"
    UPDATE = "update"
    RESIZE = "resize"
    REBUILD = "rebuild"
    REPLACE = "replace"
    DELETE = "delete"
    RETAIN = "retain"  # it leaves the stack, and stays in the cloud
    MOVE = "move"  # its record gets another address
    IMPORT = "import"  # it exists already, and gets a record and a marker
    SNAPSHOT = "snapshot"  # its data is copied
    SUSPEND = "suspend"
    RESUME = "resume"

    def __str__(self) -> str:
        return self.value


class Order(str, enum.Enum):
    """How a replacement goes."""

    CREATE_FIRST = "create-first"
    RELEASE_FIRST = "release-first"  # the old one lets go of something, and is deleted last
    DELETE_FIRST = "delete-first"


@dataclass(frozen=True)
class FieldChange:
    name: str
    before: Any
    after: Any
    causes: Action | None = None  # set where this field takes more than an update

    def to_json(self) -> Json:
        document = {"name": self.name, "before": to_json(self.before), "after": to_json(self.after)}
        return {**document, "causes": self.causes and self.causes.value}


@dataclass(frozen=True)
class Change:
    address: str
    type: str
    action: Action
    fields: tuple[FieldChange, ...] = ()
    id: str | None = None  # of the object that exists now
    loses: str | None = None  # what it destroys that cannot be made again, such as "its disk"
    conditional: bool = False  # it hangs on a value that is not known yet, and may turn out milder
    order: Order | None = None
    reason: str | None = None  # where the fields do not say why
    chain: tuple[str, ...] = ()  # what leads to it, first cause first: a parameter, then addresses
    goes_down: bool = False  # it stops serving, for a while or for good
    _temporary: bool = field(default=False, repr=False, compare=False)  # it is there only for a rollout

    @property
    def erases_data(self) -> bool:
        return self.loses is not None

    def to_json(self) -> Json:
        return {
            "address": self.address,
            "type": self.type,
            "action": self.action.value,
            "fields": [entry.to_json() for entry in self.fields],
            "id": self.id,
            "erases_data": self.erases_data,
            "loses": self.loses,
            "conditional": self.conditional,
            "order": self.order and self.order.value,
            "reason": self.reason,
            "chain": list(self.chain),
            "goes_down": self.goes_down,
        }


@dataclass(frozen=True)
class Batch:
    """Members of a group that change together, and must be healthy before the next batch begins."""

    group: str
    number: int  # from 1
    of: int
    members: tuple[str, ...]
    temporary: bool = False  # they are added to keep `min_in_service`, and deleted after the last batch
    reason: str | None = None  # why they are taken ahead of their turn

    def __str__(self) -> str:
        return f"batch {self.number} of {self.of}"

    def to_json(self) -> Json:
        return {**vars(self), "members": list(self.members)}


@dataclass(frozen=True)
class Pause:
    """A point at which a run waits for a person."""

    address: str
    hook: str  # such as "pre-update"

    @property
    def is_after(self) -> bool:
        return self.hook.startswith("post-")

    def to_json(self) -> Json:
        return dict(vars(self))


@dataclass(frozen=True)
class Plan:
    stack: str
    changes: tuple[Change, ...] = ()  # each after all that it waits for
    deferred: tuple[str, ...] = ()  # scopes whose members are only known during the apply
    notices: tuple[str, ...] = ()
    # Which resource each of the stack's ids belongs to, so that people need not read ids.
    _addresses: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # For an address that is dropped, the new one that looks like it.
    _renames: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    # For an address whose object `show` has under another, that one.
    _former: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    batches: tuple[Batch, ...] = ()
    pauses: tuple[Pause, ...] = ()
    warnings: tuple[str, ...] = ()  # of outages that no single change shows

    @property
    def empty(self) -> bool:
        return not (self.changes or self.deferred or self.batches or self.pauses)

    def to_json(self) -> Json:
        return {
            "stack": self.stack,
            "changes": [change.to_json() for change in self.changes],
            "deferred": list(self.deferred),
            "notices": list(self.notices),
            "batches": [batch.to_json() for batch in self.batches],
            "pauses": [pause.to_json() for pause in self.pauses],
            "warnings": list(self.warnings),
        }


class Status(str, enum.Enum):
    UNCHANGED = "unchanged"
    CHANGED = "changed"
    FAILED = "failed"
    BLOCKED = "blocked"  # something that it requires failed, or the run was stopped
    SKIPPED = "skipped"  # its guard said no


@dataclass(frozen=True)
class Outcome:
    """What became of one node, or in a dry run what would."""

    status: Status
    change: Change | None = None
    problems: tuple[Problem, ...] = ()
    reason: str = ""  # why it was blocked or skipped
    seconds: float = 0
    findings: Json | None = None  # see `LiveObject.findings`


@dataclass(frozen=True)
class Timing:
    address: str
    action: str
    seconds: float


@dataclass(frozen=True)
class Report:
    changes: tuple[Change, ...] = ()  # what was really done
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)
    problems: tuple[Problem, ...] = ()
    notices: tuple[str, ...] = ()
    unfinished: bool = False  # some steps had to wait for values, and need another plan
    stopped: bool = False  # it was interrupted, or could no longer record
    critical_path: tuple[Timing, ...] = ()
    pauses: tuple[Pause, ...] = ()  # where it stopped, since nobody said to go on
