"""What operations give back."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field
from typing import Any

from .classes import dataclass
from .errors import HotplateError, OperationError, Problem
from .plan import Change, Pause, Timing
from .values import Json, to_json


@dataclass(frozen=True)
class Result:
    """What was really done."""

    stack: str
    changes: tuple[Change, ...] = ()
    notices: tuple[str, ...] = ()
    outputs: Mapping[str, Any] = field(default_factory=dict)  # with secrets masked
    phases: Mapping[str, float] = field(default_factory=dict)  # seconds
    critical_path: tuple[Timing, ...] = ()
    requests: Mapping[str, int] = field(default_factory=dict)  # by service

    def to_json(self) -> Json:
        return {
            "stack": self.stack,
            "changes": [change.to_json() for change in self.changes],
            "notices": list(self.notices),
            "outputs": to_json(dict(self.outputs)),
        }


class Incomplete(OperationError):
    """A run stopped short. `result` has what it did, all of which is recorded."""

    def __init__(self, problems: Iterable[Problem], result: Result) -> None:
        super().__init__(problems)
        self.result = result


class Paused(Incomplete):
    """A run has reached hooks, and nothing failed. `Stack.proceed` lets the next run pass them."""

    def __init__(self, problems: Iterable[Problem], result: Result, pauses: Iterable[Pause] = ()) -> None:
        super().__init__(problems, result)
        self.pauses = tuple(pauses)


@dataclass(frozen=True)
class ResourceInfo:
    address: str
    type: str
    id: str | None
    status: str
    current: bool = True  # if not, it has been replaced and waits to be deleted
    metadata: Mapping[str, Any] = field(default_factory=dict)
    where: str | None = field(default=None, kw_only=True)  # its region or cloud, if not the stack's own

    def to_json(self) -> Json:
        return {**vars(self), "metadata": to_json(dict(self.metadata))}


@dataclass(frozen=True)
class ResourceDetail(ResourceInfo):
    fields: Mapping[str, Any] = field(default_factory=dict)  # as the object has them now, with secrets masked
    protected: bool = False
    ignored: tuple[str, ...] = ()

    def to_json(self) -> Json:
        return {**super().to_json(), "fields": to_json(dict(self.fields))}


@dataclass(frozen=True)
class Run:
    """One that wrote to a stack."""

    number: int
    operation: str
    by: str
    user: str
    template: str | None
    started: float  # seconds since the epoch
    ended: float | None
    status: str  # done, failed, paused, stopped, killed or unfinished
    message: str
    counts: Mapping[str, int]  # of changes, by action
    changes: Sequence[Mapping[str, str]]  # the first few, each an `address` and an `action`
    inputs: int | None = None  # if it applied a template in full: the same number means the same inputs
    protect: Sequence[str] | None = None  # these two only where the run changed them
    ignore: Mapping[str, Sequence[str]] | None = None
    policy: str | None = None  # the one that was signalled


@dataclass(frozen=True)
class StoredInputs:
    """What a stack was applied with. Secrets are masked."""

    template: str  # like `environments`, a key of `files`
    environments: tuple[str, ...]
    files: Mapping[str, str]
    parameters: Mapping[str, Any]  # those that were given outside the files
    sizes: Mapping[str, int]  # of the groups that were scaled


@dataclass(frozen=True)
class DriftEdit:
    """What would make a template match the cloud."""

    patch: str  # a unified diff, whose paths are relative to the template's folder
    parameters: Mapping[str, Any]  # the values to give
    notices: tuple[str, ...]  # the drift that neither covers

    @property
    def empty(self) -> bool:
        return not (self.patch or self.parameters or self.notices)


@dataclass(frozen=True)
class SnapshotInfo:
    name: str
    created: float  # seconds since the epoch
    complete: bool
    copies: Mapping[str, str]  # by address, the name of its images and volumes in the cloud


@dataclass(frozen=True)
class StackInfo:
    name: str
    id: str
    status: str
    tags: tuple[str, ...]
    created: float  # seconds since the epoch
    updated: float


def without_faults(outputs: Mapping[str, Any]) -> tuple[dict[str, Any], list[Problem]]:
    """With None for each output that failed, and why they did."""
    errors = {name: value for name, value in outputs.items() if isinstance(value, HotplateError)}
    return {**outputs, **dict.fromkeys(errors)}, [
        problem for error in errors.values() for problem in error.problems
    ]
