"""Runs a template's regular expressions where they can be stopped."""

import re
import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from hotplate.files import regex
from hotplate.files.confined import MEBIBYTES, SECONDS, OutOfTime, confined
from . import limits

T = TypeVar("T")


def bounded(function: Callable[..., T], *arguments: Any) -> T:
    """Raises ValueError: that of the function, or TooMuch."""
    began = time.monotonic()
    try:
        with limits.metered():
            result: T = confined(f"{function.__module__}:{function.__name__}", *arguments)
    except MemoryError:
        raise limits.TooMuch(f"matching takes more than the limit of {MEBIBYTES} MiB of memory") from None
    except OutOfTime:
        raise limits.TooMuch(
            f"matching takes longer than the limit of {SECONDS:g} s; look for a repeat inside a repeat"
        ) from None
    finally:
        limits.charge(min(SECONDS, time.monotonic() - began))
    return result


@lru_cache(maxsize=1024)
def matches_whole(pattern: re.Pattern[str], text: str) -> bool:
    """Raises TooMuch."""
    is_quick = regex.is_surely_quick(pattern.pattern, len(text))
    return regex.matches(pattern, text) if is_quick else bounded(regex.matches, pattern, text)
