"""What operations give back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import HotplateError, OperationError, Problem
from .plan import Change, Timing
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


@dataclass(frozen=True)
class ResourceInfo:
    address: str
    type: str
    id: str | None
    status: str
    current: bool = True  # if not, it has been replaced and waits to be deleted
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> Json:
        return {**vars(self), "metadata": to_json(dict(self.metadata))}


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
