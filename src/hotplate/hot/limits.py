"""How much a template may ask for. docs/templates.md lists these."""

from collections.abc import Iterator
from typing import Any

from hotplate.model.coerce import Complaint
from hotplate.model.values import Secret

FILES = 2_000
TOTAL_BYTES = 64 * 2**20
NESTING = 32
RESOURCES = 50_000
REPEATS = 50_000
GROUP_SCALE = 32  # how many times larger than one value a whole group may be
YAQL_ITEMS = 10_000
YAQL_SECONDS = 1.0
# Of a computed value. Each step of a chain can double it.
VALUES = 100_000
CHARACTERS = 16 * 2**20
DEPTH = 120
TOO_DEEP = f"templates and groups are nested deeper than the limit of {NESTING}; one may use itself"


class TooMuch(ValueError):
    """A limit was passed."""


def check_length(characters: int, scale: int = 1) -> None:
    if characters > CHARACTERS * scale:
        raise TooMuch(f"the text would be longer than the limit of {CHARACTERS * scale >> 20} MiB")


def check_size(value: Any, copies: int = 1, scale: int = 1) -> None:
    """Raises TooMuch. It stops at the limit, since a value that shares its parts can be vast."""
    values = characters = 0
    level = [value]
    for _ in range(DEPTH):
        inner: list[Any] = []
        for item in level:
            item = item.value if isinstance(item, Secret) else item
            if isinstance(item, str):
                characters += len(item)
            elif isinstance(item, dict | list):
                values += len(item)
                if values * copies > VALUES * scale:
                    raise TooMuch(f"the result would hold more than the limit of {VALUES * scale:,} values")
                inner.extend(item)
                if isinstance(item, dict):
                    inner.extend(item.values())
        check_length(characters * copies, scale)
        if not inner:
            return
        level = inner
    raise TooMuch("the result is nested too deeply")


def oversize(inputs: Any) -> Iterator[Complaint]:
    try:
        check_size(inputs)
    except ValueError as error:
        yield Complaint((), str(error))
