"""The ledger's documents. Each is stored as JSON, so a new field needs a default."""

import time
import uuid
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]
IN_PROGRESS, COMPLETE, FAILED = "IN_PROGRESS", "COMPLETE", "FAILED"
QUIET = ("SIGNAL", "DROP_SNAPSHOT")  # these leave the stack's status alone, as in Heat
USUAL_MINUTES, MOST_MINUTES = 60, 1440


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass
class Operation:
    """What a request asked for. It stays until it has ended, whichever worker ends it."""

    action: str
    token: str
    details: Json = field(default_factory=dict)
    id: str = field(default_factory=new_id)
    asked: float = field(default_factory=time.time)
    deadline: float | None = None  # from when a worker first takes it
    credential: Json | None = None  # for when the token ends
    lender: Json | None = None  # whose rights that has, if it is fit to stay with the stack
    runner: str = ""  # whoever took it last. An earlier one that is still alive gives way.
    attempts: int = 0
    is_cancelled: bool = False
    is_paused: bool = False  # it waits at hooks, and holds no worker
    waiting: list[list[str]] = field(default_factory=list)  # each an address and a hook
    cleared: list[list[str]] = field(default_factory=list)

    @property
    def is_resumed(self) -> bool:
        return self.attempts > 1 or bool(self.cleared or self.waiting)

    @property
    def is_quiet(self) -> bool:
        return self.action in QUIET


@dataclass
class Entry:
    """One stack."""

    id: str
    project: str
    name: str
    owner: str = ""
    action: str = "CREATE"
    state: str = IN_PROGRESS
    reason: str = ""
    created: float = field(default_factory=time.time)
    updated: float | None = None
    deleted: float | None = None
    tags: list[str] = field(default_factory=list)
    minutes: int | None = None
    rolls_back: bool = False
    face: Json = field(default_factory=dict)  # see `faces.face_of`
    # Of the stack in the state: when it was made, its last write that is known here, and its last such event.
    born: float = 0
    seen: float = 0
    told: float = 0
    operations: list[Operation] = field(default_factory=list)  # the first is under way
    unhealthy: dict[str, str] = field(default_factory=dict)  # the id that each address had when it was marked
    credential: Json | None = None  # for scaling on an alarm
    lender: Json | None = None  # whose rights that has
    sinks: list[Json] = field(default_factory=list)  # its environment's event_sinks
    sinks_since: float = 0
    published: int = 0  # the number of the last note that they were sent

    @property
    def status(self) -> str:
        return f"{self.action}_{self.state}"

    @property
    def is_worked_on(self) -> bool:
        return bool(self.operations) and not self.operations[0].is_paused

    @property
    def owners_of_credentials(self) -> dict[str, str]:
        """By the id of each application credential that it holds."""
        held = (self.credential, *(each.credential for each in self.operations))
        return {each["id"]: each["user"] for each in held if each and "id" in each}

    @classmethod
    def from_json(cls, data: Json) -> "Entry":
        return cls(**{**data, "operations": [Operation(**each) for each in data["operations"]]})


@dataclass(frozen=True)
class Note:
    """An event, in Heat's terms."""

    address: str  # empty for the stack
    status: str
    reason: str
    id: str = ""
    type: str = ""
    time: float = field(default_factory=time.time)
    lasts: bool = True  # it gives its resource this status
    number: int = 0


@dataclass(frozen=True)
class Nested:
    """A nested template or a group, which clients know as a stack with an id of its own."""

    id: str
    name: str
    stack: str
    address: str
    parent: str
    type: str
    created: float
    deleted: float | None = None


def event_id(stack: str, note: Note) -> str:
    """It ends in the note's number, so that a poll reads only what is new."""
    return f"{stack[:-12]}{note.number:012x}"
