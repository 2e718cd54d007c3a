"""Small validators for request bodies. Each gives the value as stored, or raises ValueError."""

import ipaddress
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .store import Doc
from .web import Call, Refusal, is_uuid

Check = Callable[[Any], Any]


class FieldError(ValueError):
    def __init__(self, field: str, value: Any, reason: str) -> None:
        super().__init__(reason)
        self.field, self.value = field, value


def anything(value: Any) -> Any:
    return value


def text(most: int = 255, least: int = 0, pattern: str | None = None) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str):
            raise ValueError(f"{value!r} is not of type 'string'")
        if not least <= len(value) <= most:
            raise ValueError(f"{value!r} is too {'long' if value else 'short'}")
        if pattern and not re.fullmatch(pattern, value):
            raise ValueError(f"{value!r} does not match {pattern!r}")
        return value

    return check


def integer(least: int = 0, most: int = 2**31 - 1) -> Check:
    def check(value: Any) -> int:
        if not re.fullmatch(r"-?[0-9]{1,30}", str(value)):
            raise ValueError(f"{value!r} is not of type 'integer'")
        if int(value) < least:
            raise ValueError(f"{value} is less than the minimum of {least}")
        if int(value) > most:
            raise ValueError(f"{value} is greater than the maximum of {most}")
        return int(value)

    return check


def boolean(value: Any) -> bool:
    word = str(value).lower()
    if word not in ("true", "1", "on", "yes", "false", "0", "off", "no"):
        raise ValueError(f"{value!r} cannot be converted to boolean")
    return word in ("true", "1", "on", "yes")


def exactly(kind: type) -> Check:
    def check(value: Any) -> Any:
        if type(value) is not kind:
            names: dict[type, str] = {bool: "boolean", int: "integer", dict: "object", list: "array"}
            raise ValueError(f"{value!r} is not of type {names[kind]!r}")
        return value

    return check


def uuid(value: Any) -> Any:
    if not is_uuid(value):
        raise ValueError(f"{value!r} is not a valid UUID")
    return value


def address(value: Any) -> str:
    return str(ipaddress.ip_address(text()(value)))


def cidr(value: Any) -> str:
    """A network. A bare address counts as one of its own."""
    try:
        return str(ipaddress.ip_network(text()(value), strict=False))
    except ValueError:
        raise ValueError(f"{value!r} is not a valid IP subnet") from None


def one_of(*options: Any) -> Check:
    def check(value: Any) -> Any:
        if value not in options:
            raise ValueError(f"{value!r} is not one of {list(options)}")
        return value

    return check


def optional(inner: Check) -> Check:
    return lambda value: None if value is None else inner(value)


def list_of(inner: Check, most: int = 100_000, *, unique: bool = False) -> Check:
    def check(value: Any) -> list[Any]:
        items = [inner(item) for item in exactly(list)(value)]
        if len(items) > most:
            raise ValueError(f"{value!r} is too long")
        if unique and len(set(map(repr, items))) < len(items):
            raise ValueError(f"Duplicate items in the list: {value!r}")
        return items

    return check


def map_of(key: Check, inner: Check) -> Check:
    return lambda value: {key(name): inner(item) for name, item in exactly(dict)(value).items()}


def shape(fields: Mapping[str, Check], required: Iterable[str] = (), others: Check | None = None) -> Check:
    def check(value: Any) -> Doc:
        exactly(dict)(value)
        for name in required:
            if name not in value:
                raise ValueError(f"{name!r} is a required property")
        checked = {}
        for name, item in value.items():
            inner = fields.get(name, others)
            if inner is None:
                raise ValueError(f"Additional properties are not allowed ({name!r} was unexpected)")
            try:
                checked[name] = inner(item)
            except FieldError:
                raise
            except ValueError as error:
                raise FieldError(name, item, str(error)) from None
        return checked

    return check


def checked(name: str, value: Any, check: Check) -> Any:
    """With the 400 that the services which use JSON Schema give."""
    try:
        return check(value)
    except ValueError as error:
        if isinstance(error, FieldError):
            name, value = error.field, error.value
        raise Refusal(400, f"Invalid input for field/attribute {name}. Value: {value}. {error}") from None


def body(
    call: Call,
    key: str,
    fields: Mapping[str, Check],
    required: Iterable[str] = (),
    others: Check | None = None,
) -> Doc:
    """What the request has under `key`."""
    found: Doc = member(call, key, shape(fields, required, others))
    return found


def member(call: Call, key: str, check: Check) -> Any:
    return checked("body", call.json(), shape({key: check}, [key], anything))[key]


def action(call: Call, known: Iterable[str]) -> str:
    """The name of the action that the request asks for."""
    asked = call.json()
    if not isinstance(asked, dict) or len(asked) != 1:
        raise Refusal(400, "Malformed request body")
    name: str = next(iter(asked))
    if name not in known:
        raise Refusal(400, f"There is no such action: {name}")
    return name


TEXT = text()
NAME = text(255, 1)
NOTE = optional(TEXT)
