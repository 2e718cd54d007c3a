"""The kinds of value in request bodies, as Voluptuous schemas. Each gives the value as it is stored."""

import ipaddress
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import voluptuous as v

from .store import Doc
from .web import UUID, Call, Refusal

Check = Callable[[Any], Any]
INVALID = (v.Invalid, ValueError)


def rule(*steps: Any, extra: int = v.PREVENT_EXTRA) -> Check:
    """Schemas to pass in turn, compiled at the first use."""
    compiled = cache(lambda: v.Schema(v.All(*steps) if steps[1:] else steps[0], extra=extra))
    return lambda value: compiled()(value)


@cache
def text(most: int = 255, least: int = 0, pattern: str | None = None) -> Check:
    matching = [v.Match(rf"(?:{pattern})\Z")] if pattern else []
    return rule(str, v.Length(least, most), *matching)


@cache
def integer(least: int = 0, most: int = 2**31 - 1) -> Check:
    return rule(
        v.Coerce(str), v.Match(r"-?[0-9]{1,30}\Z", "expected an integer"), v.Coerce(int), v.Range(least, most)
    )


def one_of(*options: Any) -> Check:
    return v.In(options, f"expected one of {list(options)}")


def optional(inner: Check) -> Check:
    return lambda value: None if value is None else inner(value)


def list_of(inner: Check, most: int = 100_000, *, unique: bool = False) -> Check:
    distinct = v.truth(lambda items: not unique or len(set(map(repr, items))) == len(items))
    return rule([inner], v.Length(max=most), v.Msg(distinct, "duplicate items in the list"))


def map_of(key: Check, inner: Check) -> Check:
    return rule({key: inner})


def shape(fields: Mapping[str, Check], required: Iterable[str] = (), others: bool = False) -> Check:
    """With `others`, it keeps the fields that it does not know."""
    keys = {v.Required(name) if name in required else name: check for name, check in fields.items()}
    return rule(keys, extra=v.ALLOW_EXTRA if others else v.PREVENT_EXTRA)


def checked(name: str, value: Any, check: Check) -> Any:
    try:
        return check(value)
    except INVALID as error:
        raise Refusal(400, f"Invalid input for field/attribute {name}. {error}") from None


def body(
    call: Call, key: str, fields: Mapping[str, Check], required: Iterable[str] = (), others: bool = False
) -> Doc:
    """What the request has under `key`."""
    found: Doc = member(call, key, shape(fields, required, others))
    return found


def argument(call: Call, key: str, name: str, check: Check, others: bool = False) -> Any:
    """The one field that the request must have under `key`."""
    return body(call, key, {name: check}, [name], others)[name]


def member(call: Call, key: str, check: Check) -> Any:
    return checked("body", call.json(), rule({v.Required(key): check}, extra=v.ALLOW_EXTRA))[key]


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
anything = rule(object)
boolean = rule(v.Lower, one_of("true", "1", "on", "yes", "false", "0", "off", "no"), v.Boolean())
uuid = rule(str, v.Match(UUID, "not a valid UUID"))
address = rule(str, v.Msg(ipaddress.ip_address, "not a valid IP address"), v.Coerce(str))
cidr = rule(str, v.Msg(lambda value: str(ipaddress.ip_network(value, strict=False)), "not a valid IP subnet"))
