"""The types of parameters, and values converted to them as Heat converts them."""

import json
import math
from typing import Any

from hotplate.model.values import (
    UNKNOWN,
    Described,
    Secret,
    Unknown,
    conceal,
    has_secret,
    has_unknown,
    reveal,
)
from . import limits

TYPES = {
    "string": "text",
    "number": "a number",
    "comma_delimited_list": "a list, or text with commas",
    "json": "a map, a list or JSON text",
    "boolean": "true or false",
}
BLANKS = {"string": "", "number": 0, "comma_delimited_list": [], "json": {}, "boolean": False}
TRUTH = dict.fromkeys(("1", "t", "true", "on", "y", "yes"), True)
TRUTH |= dict.fromkeys(("0", "f", "false", "off", "n", "no"), False)


def convert(kind: str, value: Any) -> Any:
    """Raises ValueError, whose message never quotes the value."""
    if isinstance(value, Unknown):
        return value if kind == "string" else UNKNOWN
    if isinstance(value, Secret):
        return conceal(convert(kind, value.value))
    try:
        return _convert(kind, value)
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
        raise ValueError(f"must be {TYPES[kind]}") from None


def _convert(kind: str, value: Any) -> Any:
    if kind == "string":
        if isinstance(value, Described):
            return value
        if has_unknown(value):
            return UNKNOWN
        return Secret(str(reveal(value))) if has_secret(value) else str(value)
    if kind == "boolean":
        return TRUTH[str(value).strip().lower()]
    if kind == "number":
        return to_number(value)
    if kind == "json":
        if not isinstance(value, str) or not value:
            return value
        parsed = json.loads(value, parse_constant=to_number, parse_float=to_number)
        limits.check_size(parsed)
        json.dumps(parsed, ensure_ascii=False).encode()  # refuses half of a character
        return parsed
    if isinstance(value, list):
        return [convert("string", item) for item in value]
    if isinstance(value, dict):
        raise ValueError
    return str(value).split(",") if value != "" else []


def from_property(kind: str, value: Any) -> Any:
    """What Heat makes of a property on its way into a nested template."""
    if value is None:
        return BLANKS.get(kind)
    if kind != "comma_delimited_list" or not isinstance(reveal(value), list):
        return value
    if isinstance(value, Secret):
        return conceal(from_property(kind, value.value))
    if value and all(isinstance(item, dict) for item in value):
        if has_unknown(value):
            return UNKNOWN
        pairs = [
            f".member.{at}.{key}={item}"
            for at, each in enumerate(reveal(value))
            for key, item in each.items()
        ]
        return conceal(",".join(pairs)) if has_secret(value) else ",".join(pairs)
    # The list travels as text with commas, so an item that holds one is split.
    items: list[Any] = []
    for item in value:
        text = convert("string", "" if item is None else item)
        # A config is only an id in Heat, which no comma splits.
        is_whole = isinstance(text, Unknown) or "\n" in reveal(text) or reveal(text).startswith('{"')
        pieces = [text] if is_whole else reveal(text).split(",")
        items += map(conceal, pieces) if isinstance(text, Secret) else pieces
    return [] if reveal(items) == [""] else items


def to_number(value: Any) -> int | float:
    try:
        number: int | float = int(value) if isinstance(value, str) else value
    except ValueError:
        number = float(value)
    if not math.isfinite(number):
        raise ValueError
    return number
