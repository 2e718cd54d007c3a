"""A stack as its templates have it: what is inside what. Secrets in it are still marked as `Secret`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field
from typing import Any

from .classes import dataclass
from .errors import Problem
from .plan import Plan
from .results import StackInfo


@dataclass(frozen=True)
class Section:
    """One use of a template, or a group."""

    name: str
    id: str
    file: str | None = None  # as a key of `StoredInputs.files`
    template: Mapping[str, Any] = field(default_factory=dict)
    parameters: Mapping[str, Any] = field(default_factory=dict)  # None where a value is not known
    given: Collection[str] = ()  # the parameters that do not have their own default
    outputs: Mapping[str, Any] = field(default_factory=dict)  # None unless they were asked for
    faults: Mapping[str, Sequence[Problem]] = field(default_factory=dict)  # of outputs


@dataclass(frozen=True)
class Part:
    address: str
    type: str  # as it is written
    status: str  # "absent", "unfinished" or "ready", by the records
    id: str | None = None
    created: float | None = None
    requires: Sequence[str] = ()
    hooks: Collection[str] = ()
    metadata: Mapping[str, Any] = field(default_factory=dict)
    properties: Mapping[str, Any] = field(default_factory=dict)
    attributes: Mapping[str, Any] = field(default_factory=dict)  # None unless they were asked for
    polled: Mapping[str, Any] | None = None  # with those: what a server's agent finds when it polls
    inside: Section | None = None
    is_declared: bool = False  # if not, only its record is left


@dataclass(frozen=True)
class Outline:
    top: Section
    parts: Mapping[str, Part]  # by address, each after the one that it is inside
    problems: Sequence[Problem] = ()
    plan: Plan | None = None
    stack: StackInfo | None = None  # if it is of one that the state has
