"""What is remembered about a stack between runs. docs/state.md describes the stored form."""

import enum
import json
import time
from collections.abc import Iterable, Mapping
from dataclasses import field, fields
from typing import Any

from .classes import dataclass
from .values import Json


class Policy(str, enum.Enum):
    """What happens to an object when its resource goes."""

    DELETE = "Delete"
    RETAIN = "Retain"
    SNAPSHOT = "Snapshot"


class Phase(str, enum.Enum):
    INTENT = "intent"  # a create is about to be sent, or was sent with no known result
    LOST = "lost"  # an intent that was looked for in vain; its object may yet turn up
    CREATING = "creating"  # the id is known, but the object was never seen ready
    READY = "ready"
    SCOPE = "scope"  # a nested template or a group rather than an object


@dataclass(frozen=True, eq=False)
class Target:
    """Where part of a stack is. Once its project is known, the name of the entry that led there does not count."""

    cloud: str | None = None  # an entry of clouds.yaml; None is the stack's own
    region: str | None = None
    project: str | None = None

    @property
    def identity(self) -> tuple[str | None, ...]:
        return (self.region, self.project, None if self.project else self.cloud)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self.identity == other.identity

    def __hash__(self) -> int:
        return hash(self.identity)

    def to_json(self) -> Json:
        return {key: value for key, value in vars(self).items() if value or key != "project"}

    def __str__(self) -> str:
        return " of ".join(
            f"{word} {name}" for word, name in (("region", self.region), ("cloud", self.cloud)) if name
        )


# What a run's `connect` understands. None is its own cloud, and text is a front end's name for a cloud or a host.
TargetKey = Target | str | None
# Keys that version 1 of a document lacks. Each is written only while it has a value, and then makes it version 2.
LATER_KEYS = frozenset(
    {"target", "protected", "ignored", "moving_to", "moves", "unclaimed", "earlier", "snapshots", "texts"}
    | {"unproven", "temporary", "hooks", "pauses", "signal_urls"}
)


class NewerDocument(Exception):
    """It has a key that this release does not know, and so must not overlook."""


def _written(document: Json) -> Json:
    return {key: value for key, value in document.items() if value or key not in LATER_KEYS}


def _understood(kind: type, document: Json) -> Json:
    if unknown := document.keys() - kind.__annotations__.keys():
        raise NewerDocument(min(unknown))
    return document


def format_of(documents: Iterable[Json]) -> int:
    return 1 if all(LATER_KEYS.isdisjoint(document) for document in documents) else 2


@dataclass(eq=False)
class Record:
    """One object. An address has at most one that is `current`; the others are retired or unfinished."""

    address: str
    type: str
    token: str  # unique in the stack, and part of the marker
    phase: Phase
    current: bool = True
    id: str = ""
    name: str = ""  # its generated name, whether or not that is in use
    inputs: Json = field(default_factory=dict)
    secret_paths: list[list[str]] = field(default_factory=list)
    pins: dict[str, str] = field(default_factory=dict)  # "kind:name" -> the id that it resolved to
    attributes: Json = field(default_factory=dict)  # those that others consumed, by their path as JSON
    requires: list[str] = field(default_factory=list)
    policy: Policy = Policy.DELETE
    metadata: Json = field(default_factory=dict)
    memo: Json = field(default_factory=dict)
    external: bool = False
    # Fields whose input is not known, as for an object that someone else made. Whatever the next
    # apply declares for them is taken to be what the object has.
    assumed: list[str] = field(default_factory=list)
    created: float = field(default_factory=time.time)
    target: Target | None = None
    protected: bool = False
    ignored: list[str] = field(default_factory=list)  # fields that others manage
    moving_to: str = ""  # the stack that is taking it. Once that has it, this record is `external`.
    moves: int = 0  # from stack to stack. Of two records of one object, that with more has it.
    unclaimed: bool = False  # it came from another stack, and no template of this one has declared it yet
    unproven: str = ""  # a rollout has "touched" or "renewed" it, and not seen its member healthy since
    temporary: bool = False  # it is there only for a rollout
    hooks: list[str] = field(default_factory=list)  # the pauses around its delete

    @property
    def is_moved_away(self) -> bool:
        return self.external and bool(self.moving_to)

    def to_json(self) -> Json:
        plain = {
            "phase": self.phase.value,
            "policy": self.policy.value,
            "target": self.target and self.target.to_json(),
        }
        return _written({**vars(self), **plain})

    @classmethod
    def from_json(cls, data: Json) -> "Record":
        typed = {"phase": Phase(data["phase"]), "policy": Policy(data["policy"])}
        target = Target(**data["target"]) if "target" in data else None
        return cls(**{**_understood(cls, data), **typed, "target": target})


@dataclass(frozen=True)
class StackKey:
    """A cloud's local alias differs between colleagues, so it is no part of this."""

    project: str
    region: str
    name: str


@dataclass
class StackRecord:
    name: str
    id: str
    status: str = "new"
    source: Json | None = None  # the template, files and parameters last applied; opaque to the engine
    last_good_source: Json | None = None  # set until `source` is applied in full; {} if none ever was
    tags: list[str] = field(default_factory=list)
    heat: Json | None = (
        None  # if it was adopted: the `name` and `id` of Heat's stack, and how its release stands
    )
    secrets: list[Any] = field(default_factory=list)  # hidden parameters that objects may hold, for masking
    history: list[Json] = field(default_factory=list)  # the latest runs
    earlier: list[Json] = field(default_factory=list)  # inputs that were applied in full before `source`
    snapshots: list[Json] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # the files of both, by their hash
    pauses: list[Json] = field(default_factory=list)  # each has an `address`, a `hook` and a `state`
    signal_urls: Json = field(
        default_factory=dict
    )  # those of the last server to apply it, if it has a policy
    created: float = field(default_factory=time.time)
    updated: float = field(default_factory=time.time)

    def to_json(self) -> Json:
        return _written(vars(self))

    @classmethod
    def from_json(cls, data: Json) -> "StackRecord":
        return cls(**_understood(cls, data))


@dataclass(frozen=True)
class Event:
    """One line of progress. Its text has been scrubbed of secrets."""

    address: str  # empty for the stack as a whole
    action: str
    status: str  # started, progress, done, failed or skipped
    message: str = ""
    type: str = ""
    time: float = field(default_factory=time.time)
    id: str = field(default="", compare=False)  # of its object, if known. It is not stored.

    def to_json(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.compare}


@dataclass
class Batch:
    """Changes to a stack's state that are stored together or not at all. Documents are JSON text."""

    records: dict[str, str | None] = field(default_factory=dict)  # by token; None drops the record
    events: list[Event] = field(default_factory=list)
    stack: str | None = None
    format: int = 1  # the oldest version that can hold it

    @classmethod
    def of(
        cls, records: Mapping[str, Record | None], events: list[Event], stack: StackRecord | None
    ) -> "Batch":
        documents = {token: record.to_json() if record else None for token, record in records.items()}
        whole = stack.to_json() if stack else None
        version = format_of(filter(None, (whole, *documents.values())))
        texts = {token: json.dumps(document) if document else None for token, document in documents.items()}
        return cls(texts, events, json.dumps(whole) if whole else None, version)
