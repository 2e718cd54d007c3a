"""The template functions that only compute. Each takes its plain argument and raises ValueError."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote, urlencode, urlunsplit

from hotplate.model.coerce import describe
from hotplate.model.errors import closest
from hotplate.model.values import UNKNOWN, Secret, Unknown, conceal
from . import limits
from .parameter_types import convert

URL_PARTS = ("scheme", "username", "password", "host", "port", "path", "query", "fragment")


def expect(value: Any, kind: type, what: str) -> Any:
    if not isinstance(value, kind):
        wanted = {str: "text", list: "a list", dict: "a map", bool: "true or false"}[kind]
        raise ValueError(f"{what} must be {wanted}, not {describe(value)}")
    return value


def with_plain_keys(value: Any) -> Any:
    """A secret map becomes a map of secrets."""
    if isinstance(value, Secret) and isinstance(value.value, dict):
        return {key: conceal(item) for key, item in value.value.items()}
    return value


def _or_empty(value: Any, kind: type, what: str) -> Any:
    return kind() if value is None else expect(value, kind, what)


def _as_json(value: Any) -> str:
    limits.check_size(value)
    try:
        return json.dumps(value, sort_keys=True)
    except TypeError:
        raise ValueError("a map's keys are of mixed types, so it cannot be written as JSON") from None


def _join(separator: str, pieces: list[str]) -> str:
    limits.check_length(sum(map(len, pieces)) + len(separator) * len(pieces))
    return separator.join(pieces)


def select_parameter(argument: list[Any]) -> Any:
    """`get_param` with a path. One that leads nowhere gives empty text."""
    (value,), path = argument[0][0], argument[1:]
    return _select(value, path)


def _select(value: Any, path: list[Any]) -> Any:
    for position, key in enumerate(path):
        if isinstance(value, Unknown):
            return UNKNOWN
        if isinstance(value, Secret):
            return conceal(_select(value.value, path[position:]))
        if not isinstance(key, str | int) or not isinstance(value, dict | list | str):
            return ""
        try:
            value = value[key] if isinstance(value, dict) else value[int(key)]
        except (LookupError, ValueError):
            return ""
    return value


def str_replace(argument: Any, *, structures: bool = True, strict: bool = False, full: bool = False) -> str:
    template = expect(argument["template"], str, "the template")
    values = {}
    for key, value in expect(argument["params"], dict, "params").items():
        if not expect(key, str, "a placeholder"):
            raise ValueError("a placeholder is empty")
        if full and value in (None, "", [], {}):
            raise ValueError(f"the value for '{key}' is empty")
        if isinstance(value, dict | list) and not structures:
            raise ValueError(f"the value for '{key}' can be a list or a map only from version 2015-10-15")
        values[key] = (
            _as_json(value) if isinstance(value, dict | list) else "" if value is None else str(value)
        )

    # Longer placeholders go first. Values are at the odd positions, where they are never searched.
    pieces, missing = [template], []
    for key in sorted(values, key=lambda key: (-len(key), key)):
        before, pieces = pieces, []
        for position, piece in enumerate(before):
            if position % 2 or key not in piece:
                pieces.append(piece)
            else:
                limits.check_length(piece.count(key) * len(values[key]))
                pieces += [part for between in piece.split(key) for part in (values[key], between)][1:]
        if len(pieces) == len(before):
            missing.append(key)
    if strict and missing:
        raise ValueError(f"the template does not have {', '.join(map(repr, missing))}")
    return _join("", pieces)


def fn_replace(argument: Any) -> str:
    return str_replace({"params": argument[0], "template": argument[1]}, structures=False)


def list_join(argument: Any, *, structures: bool = True) -> str:
    pieces = []
    for items in argument[1:]:
        for item in _or_empty((items or None) if structures else items, list, "what is joined"):
            if structures and isinstance(item, dict | list):
                pieces.append(_as_json(item))
            else:
                pieces.append(_or_empty(item, str, "each item"))
    return _join(expect(argument[0], str, "the delimiter"), pieces)


def str_split(argument: Any) -> Any:
    separator, text = argument[:2]
    if text is None:
        return None
    if separator is not None and not expect(separator, str, "the delimiter"):
        raise ValueError("the delimiter is empty")
    pieces = expect(text, str, "what is split").split(separator)
    if len(argument) == 2:
        return pieces
    try:
        return pieces[int(argument[2])]
    except (ValueError, TypeError, IndexError):
        raise ValueError(
            f"the index must be from 0 to {len(pieces) - 1}, not {describe(argument[2])}"
        ) from None


def fn_split(argument: Any) -> Any:
    return str_split([expect(part, str, "each argument") for part in argument])


def fn_select(argument: Any) -> Any:
    index, choices = argument
    if choices in ("", None):
        return ""
    if isinstance(choices, str):
        choices = convert("json", choices)
    if isinstance(choices, dict):
        return choices.get(expect(index, str, "the key for a map"), "")
    try:
        position = int(index)
    except (ValueError, TypeError):
        raise ValueError(f"the index for a list must be a whole number, not {describe(index)}") from None
    return _select(_or_empty(choices, list, "the second argument"), [position])


def fn_base64(argument: Any) -> Any:
    """Heat leaves the text as it is, because Nova's client encodes user data."""
    return expect(argument, str, "the argument")


def fn_member_list_to_map(argument: Any) -> dict[str, str]:
    key_name, value_name = (expect(name, str, "each name") for name in argument[:2])
    members: dict[int, dict[str, str]] = {}
    for item in expect(argument[2], list, "the third argument"):
        if "=" not in expect(item, str, "each item"):
            raise ValueError("each item must look like .member.0.Name=value")
        if match := re.match(r"\.member\.([0-9]+)\.([^=]*)=(.*)", item, re.DOTALL):
            members.setdefault(int(match[1]), {})[match[2]] = match[3]
    ordered = (member for _, member in sorted(members.items()))
    return {
        member[key_name]: member[value_name] for member in ordered if {key_name, value_name} <= set(member)
    }


def repeat(argument: Any, *, maps: bool = True, pairs: bool = True) -> list[Any]:
    for_each = expect(argument["for_each"], dict, "for_each")
    combine = expect(argument.get("permutations", True), bool, "permutations")
    if not combine and not pairs:
        raise ValueError("permutations needs heat_template_version 2017-09-01 or later")
    if not for_each:
        raise ValueError("for_each is empty")
    lists = [
        list(items)
        if maps and combine and isinstance(items, dict)
        else _or_empty(items, list, f"'{key}' in for_each")
        for key, items in for_each.items()
    ]
    if not combine and len({len(items) for items in for_each.values() if items is not None}) > 1:
        raise ValueError("without permutations, the lists in for_each must be of one length")
    count = math.prod(map(len, lists)) if combine else min(map(len, lists))
    if count > limits.REPEATS:
        raise ValueError(f"it would make more than the limit of {limits.REPEATS:,} items")
    limits.check_size(argument["template"], count)
    written = 0

    def fill(template: Any, values: tuple[Any, ...]) -> Any:
        nonlocal written
        if isinstance(template, list):
            return [fill(item, values) for item in template]
        if isinstance(template, dict):
            return {fill(key, values): fill(item, values) for key, item in template.items()}
        if isinstance(template, str):
            for key, value in zip(for_each, values, strict=True):
                is_number = isinstance(value, int | float) and not isinstance(value, bool)
                text = str(value) if is_number else expect(value, str, f"each item for '{key}'")
                limits.check_length(written + template.count(str(key)) * len(text))
                template = template.replace(str(key), text)
            written += len(template)
        return template

    rounds: Iterable[tuple[Any, ...]] = itertools.product(*lists) if combine else zip(*lists, strict=False)
    return [fill(argument["template"], values) for values in rounds]


def digest(argument: Any) -> str:
    algorithm, text = (expect(part, str, "each argument") for part in argument)
    known = sorted(name for name in hashlib.algorithms_available if not name.startswith("shake"))
    if algorithm.lower() not in known:
        raise ValueError(f"there is no algorithm '{algorithm}'; {closest(algorithm, known) or 'try sha256'}")
    try:
        data = text.encode("latin-1")
    except UnicodeEncodeError:
        raise ValueError("as in Heat, the text must have only Latin-1 characters") from None
    return hashlib.new(str(algorithm).lower(), data).hexdigest()


def map_merge(argument: Any) -> dict[Any, Any]:
    merged = {}
    for item in expect(argument, list, "the argument"):
        merged.update(_or_empty(item, dict, "each item"))
    return merged


def map_replace(argument: Any) -> dict[Any, Any]:
    original, changes = (_or_empty(part, dict, "each argument") for part in argument)
    if set(changes) - {"keys", "values"}:
        raise ValueError("the second map may have only 'keys' and 'values'")
    keys, values = (_or_empty(changes.get(name), dict, f"'{name}'") for name in ("keys", "values"))
    result = {}
    for old, value in original.items():
        new = old if keys.get(old) is None else keys[old]
        if isinstance(new, dict | list):
            raise ValueError(f"the new key for '{old}' must be text")
        if new in result or (new != old and new in original):
            raise ValueError(f"the new key '{new}' is already in the map")
        # Keys are text, as they are in any JSON.
        key = new if isinstance(new, str) else json.dumps(new)
        result[key] = value if isinstance(value, dict | list) else values.get(value, value)
    return result


def list_concat(argument: Any) -> list[Any]:
    lists = [_or_empty(items, list, "each item") for items in expect(argument, list, "the argument")]
    if sum(map(len, lists)) > limits.VALUES:
        raise ValueError(f"the result would hold more than the limit of {limits.VALUES:,} values")
    return [item for items in lists for item in items]


def _hashable(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _hashable(item)) for key, item in value.items())
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


def list_concat_unique(argument: Any) -> list[Any]:
    first: dict[Any, Any] = {}
    for item in list_concat(argument):
        first.setdefault(_hashable(item), item)
    return list(first.values())


def filter_out(argument: Any) -> Any:
    values, items = argument
    if not items:
        return items
    unwanted = set(map(_hashable, expect(values or [], list, "the values to leave out")))
    return [item for item in expect(items, list, "the second argument") if _hashable(item) not in unwanted]


def contains(argument: Any) -> bool:
    value, items = argument
    if isinstance(items, str):
        return expect(value, str, "what is looked for in text") in items
    return value in expect(items, list, "the second argument")


def equals(argument: Any) -> bool:
    return bool(argument[0] == argument[1])


def make_url(argument: Any) -> str:
    text = {
        part: expect(argument.get(part, ""), str, f"the {part}")
        for part in URL_PARTS
        if part not in ("port", "query")
    }
    if ":" in text["scheme"]:
        raise ValueError("the scheme must not hold ':'")
    host = text["host"]
    host = quote(host[1:-1] if host.startswith("[") and host.endswith("]") else host, safe=":")
    place = f"[{host}]" if ":" in host else host
    if "port" in argument:
        port = argument["port"]
        if not re.fullmatch(r"[0-9]{1,9}", str(port)) or not 0 < int(port) < 2**16:
            raise ValueError(f"the port must be from 1 to 65535, not {describe(port)}")
        place += f":{port}"
    user, password = quote(text["username"], safe=""), quote(text["password"], safe="")
    if user or password:
        place = f"{user}:{password}@{place}" if password else f"{user}@{place}"
    query = urlencode(expect(argument.get("query", {}), dict, "the query")).replace("%2F", "/")
    return str(urlunsplit((text["scheme"], place, quote(text["path"]), query, quote(text["fragment"]))))
