"""Runs a template's regular expressions where they can be stopped."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from hotplate.hosts.confined import MEBIBYTES, SECONDS, OutOfTime, confined

from . import limits

T = TypeVar("T")

FEW_STEPS = 10**6
REPEATED_GROUP = re.compile(r"\)\s*[*+{#]")


def bounded(work: Callable[[], T]) -> T:
    """Raises ValueError: that of `work`, or TooMuch."""

    def attempt() -> T | ValueError:
        try:
            return work()
        except ValueError as error:
            return error
        except MemoryError:
            return limits.TooMuch(f"matching takes more than the limit of {MEBIBYTES} MiB of memory")

    try:
        result = confined(attempt)
    except OutOfTime:
        raise limits.TooMuch(
            f"matching takes longer than the limit of {SECONDS:g} s; look for a repeat inside a repeat"
        ) from None
    if isinstance(result, ValueError):
        raise result
    return result


@lru_cache(maxsize=1024)
def matches_whole(pattern: re.Pattern[str], text: str) -> bool:
    """Raises TooMuch."""

    def work() -> bool:
        # Not `fullmatch`: Heat takes the first match, and then asks whether it reached the end.
        match = pattern.match(text)
        return match is not None and match.end() == len(text)

    return work() if _is_surely_quick(pattern.pattern, len(text)) else bounded(work)


def _is_surely_quick(pattern: str, length: int) -> bool:
    """Counts the ways to backtrack, erring high."""
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "?|"))
    return not REPEATED_GROUP.search(pattern) and (length + 1) ** min(repeats, 99) << choices < FEW_STEPS
