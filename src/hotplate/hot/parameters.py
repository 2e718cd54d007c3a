"""A template's parameters: their declarations, and the values that they accept."""

from collections.abc import Iterator
from typing import Any

from hotplate.files import Map, place_of, plain
from hotplate.model.classes import dataclass
from hotplate.model.coerce import describe
from hotplate.model.errors import Place, Problem, closest
from hotplate.model.values import UNKNOWN, conceal, has_secret, has_unknown, reveal
from . import limits
from .constraints import Constraint, read_constraint
from .parameter_types import TRUTH, TYPES, convert

KEYS = ("type", "label", "description", "default", "hidden", "constraints", "immutable", "tags", "schema")


@dataclass(frozen=True)
class Given:
    value: Any
    place: Place


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # "" if the declaration is faulty
    place: Place
    default: Given | None = None
    hidden: bool = False
    immutable: bool = False
    constraints: tuple[Constraint, ...] = ()

    def accept(self, value: Any, hidden: bool = False) -> tuple[Any, list[str]]:
        """The value as the template will see it, and what is wrong with it."""
        if not self.type:
            return UNKNOWN, []
        try:
            limits.check_size(value)
        except ValueError as error:
            return UNKNOWN, [f"is too large: {error}"]
        hidden = hidden or self.hidden
        shown = "the secret value" if hidden or has_secret(value) else describe(value)
        try:
            value = convert(self.type, value)
        except ValueError as error:
            return UNKNOWN, [f"{error}, not {shown}"]
        faults = [] if has_unknown(value) else list(self._faults(reveal(value), shown))
        return conceal(value) if hidden else value, faults

    def _faults(self, value: Any, shown: str) -> Iterator[str]:
        for constraint in self.constraints:
            try:
                if not constraint.allows(value):
                    advice = f": {constraint.description}" if constraint.description else ""
                    yield f"{constraint.rule}, which {shown} does not{advice}"
            except limits.TooMuch as error:
                yield f"{constraint.rule}, but for {shown} {error}"


def read_parameter(name: str, section: Map, version: str, problems: list[Problem]) -> Parameter:
    written, place = section[name], place_of(section, [name])

    def complain(message: str, *path: Any, hint: str | None = None) -> None:
        problems.append(
            Problem(f"the parameter '{name}' {message}", place_of(section, [name, *path]), hint=hint)
        )

    if not isinstance(written, dict):
        complain("must be a map", hint="write it as {type: string, default: ...}")
        return Parameter(name, "", place)
    for key in written:
        if key not in KEYS:
            complain(f"cannot have the key '{key}'", key, hint=closest(key, KEYS))
        elif key == "tags" and version < "2018-03-02":
            complain("can have tags only from heat_template_version 2018-03-02", key)
    kind = written.get("type")
    if not isinstance(kind, str) or kind not in TYPES:
        complain(f"needs one of the types {', '.join(TYPES)}", "type", hint=closest(str(kind), TYPES))
        return Parameter(name, "", place)

    flags = {}
    for key in ("hidden", "immutable"):
        flags[key] = TRUTH.get(str(written.get(key) or False).lower(), True)
        if str(written.get(key) or False).lower() not in TRUTH:
            complain(f"needs true or false for '{key}'", key)

    constraints = []
    listed = written.get("constraints") or []
    if not isinstance(listed, list):
        complain("needs a list of constraints", "constraints", hint="start each with '- '")
        listed = []
    for at, entry in enumerate(listed):
        try:
            constraints += read_constraint(entry, kind, version)
        except ValueError as error:
            complain(f"has a faulty constraint: {error}", "constraints", at)

    value = written.get("default")
    default = None if value is None else Given(plain(value), place_of(written, ["default"]))
    return Parameter(name, kind, place, default, flags["hidden"], flags["immutable"], tuple(constraints))
