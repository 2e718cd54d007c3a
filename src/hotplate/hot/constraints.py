"""The constraints that a parameter can have."""

import json
import re
import warnings
from collections.abc import Callable
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import closest
from . import custom_constraints
from .parameter_types import convert
from .patterns import matches_whole

SCALARS_AND_LISTS = ("string", "number", "boolean", "comma_delimited_list")
APPLIES_TO = {
    "length": ("string", "comma_delimited_list", "json"),
    "range": ("number",),
    "modulo": ("number",),
    "allowed_values": SCALARS_AND_LISTS,
    "allowed_pattern": ("string",),
    "custom_constraint": SCALARS_AND_LISTS,
}

Rule = tuple[str, Callable[[Any], bool]]


@dataclass(frozen=True)
class Constraint:
    rule: str  # reads on from "the parameter 'x'"
    allows: Callable[[Any], bool]
    description: str = ""
    custom: str | None = None
    options: tuple[Any, ...] = ()  # the allowed values


def read_constraint(written: Any, kind: str, version: str) -> list[Constraint]:
    """Raises ValueError."""
    if not isinstance(written, dict) or not set(written) - {"description"}:
        raise ValueError(f"it must be a map with one of {', '.join(APPLIES_TO)}")
    description = " ".join(str(written.get("description") or "").split())
    constraints = []
    for key, detail in written.items():
        if key == "description":
            continue
        if key not in APPLIES_TO:
            raise ValueError(f"there is no constraint '{key}'; {closest(key, APPLIES_TO) or 'remove it'}")
        if kind not in APPLIES_TO[key]:
            raise ValueError(f"{key} does not apply to the type {kind}")
        if key == "modulo" and version < "2017-02-24":
            raise ValueError("modulo needs heat_template_version 2017-02-24 or later")
        rule = _allowed_values(detail, kind) if key == "allowed_values" else READERS[key](detail)
        custom = detail if key == "custom_constraint" else None
        constraints.append(
            Constraint(*rule, description, custom, tuple(detail) if key == "allowed_values" else ())
        )
    return constraints


def _numbers(detail: Any, name: str, keys: tuple[str, str]) -> list[Any]:
    if not isinstance(detail, dict) or set(detail) - set(keys) or all(v is None for v in detail.values()):
        raise ValueError(f"{name} takes a map with {keys[0]} and {keys[1]}")
    try:
        return [None if detail.get(key) is None else convert("number", detail[key]) for key in keys]
    except ValueError:
        raise ValueError(f"{keys[0]} and {keys[1]} must be numbers") from None


def _bounds(detail: Any, name: str) -> Rule:
    low, high = _numbers(detail, name, ("min", "max"))
    words = f"at least {low}" if high is None else f"at most {high}" if low is None else f"{low} to {high}"
    return words, lambda number: (low is None or number >= low) and (high is None or number <= high)


def _range(detail: Any) -> Rule:
    words, within = _bounds(detail, "range")
    return f"must have a value of {words}", within


def _length(detail: Any) -> Rule:
    words, within = _bounds(detail, "length")
    return f"must have a length of {words}", lambda value: hasattr(value, "__len__") and within(len(value))


def _modulo(detail: Any) -> Rule:
    step, offset = _numbers(detail, "modulo", ("step", "offset"))
    are_whole = all(number is not None and number % 1 == 0 for number in (step, offset))
    if not are_whole or abs(offset) >= abs(step) or step * offset < 0:
        raise ValueError("modulo needs a whole step, and a smaller whole offset of the same sign")
    return f"must leave {offset} when divided by {step}", lambda number: bool(number % step == offset)


def _allowed_values(detail: Any, kind: str) -> Rule:
    if not isinstance(detail, list):
        raise ValueError("allowed_values takes a list")
    rule = f"must match one of {json.dumps(detail, ensure_ascii=False)}"
    if kind == "comma_delimited_list":
        texts = set(map(str, detail))
        return rule, lambda items: all(item in texts for item in items)
    try:
        allowed = [convert(kind, value) for value in detail]
    except ValueError as error:
        raise ValueError(f"each of allowed_values {error}") from None
    return rule, lambda value: value in allowed


def _allowed_pattern(detail: Any) -> Rule:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            pattern = re.compile(detail)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"allowed_pattern is not a regular expression: {error}") from None

    return f"must match the pattern {detail}", lambda text: matches_whole(pattern, text)


READERS: dict[str, Callable[[Any], Rule]] = {
    "length": _length,
    "range": _range,
    "modulo": _modulo,
    "allowed_pattern": _allowed_pattern,
    "custom_constraint": custom_constraints.rule,
}
