"""How much a template may ask for. docs/templates.md lists these."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hotplate.files import reach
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
SERVED_SECONDS = 15
# Of a computed value. Each step of a chain can double it.
VALUES = 100_000
CHARACTERS = 16 * 2**20
DEPTH = 120
TOO_DEEP = f"templates and groups are nested deeper than the limit of {NESTING}; one may use itself"


class TooMuch(ValueError):
    """A limit was passed."""


class _Meter(threading.local):
    seconds = 0.0


_METER = _Meter()


@contextmanager
def metered() -> Iterator[None]:
    """In a server, one run's functions have a limit together. Each run has a thread of its own."""
    if not reach.is_confined():
        yield
        return
    if _METER.seconds > SERVED_SECONDS:
        raise TooMuch(f"the functions together take longer than this server's limit of {SERVED_SECONDS} s")
    before, began = _METER.seconds, time.thread_time()
    try:
        yield
    finally:
        _METER.seconds = max(_METER.seconds, before + time.thread_time() - began)


def charge(seconds: float) -> None:
    """For time that another process took."""
    _METER.seconds += seconds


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
