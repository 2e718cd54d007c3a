"""Stops a yaql expression that takes too long or builds too much. The library counts only items."""

import threading
import time
from collections.abc import Callable
from typing import Any

from . import limits

LARGEST_NUMBER_BITS = 4096
TOTAL_CHARACTERS = 4 * limits.CHARACTERS

_meter = threading.local()


class OverLimit(BaseException):
    """Not an Exception, so that nothing in the library takes it for a failed overload."""


def start_meter() -> None:
    _meter.deadline, _meter.characters = time.thread_time() + limits.YAQL_SECONDS, 0


def watched(function: Callable[..., Any]) -> Callable[..., Any]:
    """One of the library's functions, checked before and after each call."""
    guard = GUARDS.get(f"{function.__module__.rpartition('.')[2]}.{function.__name__}")

    def call(*arguments: Any, **options: Any) -> Any:
        if time.thread_time() > _meter.deadline:
            raise OverLimit(f"it computes for longer than the limit of {limits.YAQL_SECONDS:g} s")
        result = guard(function, *arguments, **options) if guard else function(*arguments, **options)
        if isinstance(result, str) and not any(result is argument for argument in arguments):
            _expect_text(len(result))
            _meter.characters += len(result)
        elif isinstance(result, int):
            _expect_bits(result.bit_length())
        return result

    return call


def _expect_text(characters: int) -> None:
    if _meter.characters + characters > TOTAL_CHARACTERS:
        raise OverLimit(f"it builds more than the limit of {TOTAL_CHARACTERS >> 20} MiB of text")


def _expect_bits(bits: float) -> None:
    if bits > LARGEST_NUMBER_BITS:
        raise OverLimit(f"a number is larger than the limit of {LARGEST_NUMBER_BITS} bits")


# These can go far over a limit in one step.


def _power(function: Any, a: Any, b: Any, c: Any = None) -> Any:
    if c is None and abs(a) > 1:
        _expect_bits((int(a).bit_length() - 1) * b)
    return function(a, b, c)


def _shift(function: Any, value: Any, bits_number: Any) -> Any:
    _expect_bits(bits_number)
    return function(value, bits_number)


def _round(function: Any, number: Any, ndigits: Any = 0) -> Any:
    _expect_bits(-ndigits)
    return function(number, ndigits)


def _replace(function: Any, string: str, old: str, new: str, count: int = -1) -> Any:
    _expect_text(string.count(old) * len(new))
    return function(string, old, new, count)


def _replace_each(function: Any, string: str, str_func: Any, replacements: Any, count: int = -1) -> Any:
    for old, new in replacements.items():
        string = _replace(str.replace, string, str_func(old), str_func(new), count)
    return string


def _substitute(function: Any, regexp: Any, string: str, repl: str, count: int = 0) -> Any:
    _expect_text(regexp.subn("", string)[1] * len(repl))
    return regexp.sub(repl, string, count)


def _join(function: Any, sequence: Any, separator: str, str_delegate: Any) -> Any:
    pieces = list(map(str_delegate, sequence))
    _expect_text(sum(map(len, pieces)) + len(separator) * len(pieces))
    return separator.join(pieces)


def _swapped(guard: Callable[..., Any]) -> Callable[..., Any]:
    return lambda function, one, other, *rest, **options: guard(function, other, one, *rest, **options)


GUARDS: dict[str, Callable[..., Any]] = {
    "math.pow_": _power,
    "math.shift_bits_left": _shift,
    "math.round_": _round,
    "strings.replace": _replace,
    "strings.replace_with_dict": _replace_each,
    "strings.join": _join,
    "strings.join_": _swapped(_join),
    "regex.replace": _substitute,
    "regex.replace_string": _swapped(_substitute),
}
