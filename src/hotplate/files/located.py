"""Maps and lists that remember where they were written."""

from collections.abc import Iterable
from typing import Any

from hotplate.model.errors import NOWHERE, InputError, Place
from hotplate.model.values import map_leaves


class Map(dict[Any, Any]):
    """`lines` has the line of each key."""

    __slots__ = ("file", "line", "lines")

    def __init__(self, file: str | None = None, line: int | None = None) -> None:
        self.file, self.line = file, line
        self.lines: dict[Any, int] = {}


class Seq(list[Any]):
    """`lines` has the line of each item, by its index."""

    __slots__ = ("file", "line", "lines")

    def __init__(self, file: str | None = None, line: int | None = None) -> None:
        self.file, self.line = file, line
        self.lines: dict[Any, int] = {}


def place_of(value: Any, path: Iterable[Any] = (), default: Place = NOWHERE) -> Place:
    """Where the entry at `path` was written, or failing that, the last step towards it."""
    if not isinstance(value, Map | Seq):
        return default
    file, line = value.file, value.line
    for key in path:
        if not isinstance(value, Map | Seq) or key not in value.lines:
            break
        file, line = value.file, value.lines[key]
        try:
            value = value[key]
        except LookupError:  # taken out since it was read
            break
    return Place(file, line)


def plain(value: Any) -> Any:
    """A copy made of ordinary maps and lists, in which nothing is shared."""
    return map_leaves(value, lambda leaf: leaf)


def merge(base: Any, more: Any) -> Any:
    """Maps are merged key by key, and anything else is replaced. Neither argument is changed."""
    if not (isinstance(base, dict) and isinstance(more, dict)):
        return more
    return {**base, **{key: merge(base.get(key), value) for key, value in more.items()}}


def as_map(data: Any, path: str) -> Map:
    """The data of a file that must hold a map, or nothing."""
    if data is None:
        return Map(path, 1)
    if not isinstance(data, Map):
        hint = "check for a missing ':' or a stray '-'"
        raise InputError("the file must hold a map", place=place_of(data, (), Place(path, 1)), hint=hint)
    return data
