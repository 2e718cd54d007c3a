"""Problems with their place and cause, and the exceptions that carry them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from .classes import dataclass


@dataclass(frozen=True)
class Place:
    """Where something was written."""

    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part is not None)


NOWHERE = Place()


@dataclass(frozen=True)
class Problem:
    """One thing that is wrong. `hint` says what to do about it."""

    message: str
    place: Place = NOWHERE
    address: str | None = None
    hint: str | None = None

    def at(self, place: Place = NOWHERE, address: str | None = None) -> "Problem":
        """Fill in whatever the code that raised it could not know."""
        known = self.place if self.place != NOWHERE else place
        return replace(self, place=known, address=self.address or address)

    def to_json(self) -> dict[str, Any]:
        return {
            "message": self.message,
            "file": self.place.file,
            "line": self.place.line,
            "address": self.address,
            "hint": self.hint,
        }

    def __str__(self) -> str:
        text = ": ".join(part for part in (str(self.place), self.address, self.message) if part)
        return f"{text} ({self.hint})" if self.hint else text


class HotplateError(Exception):
    """The base of every error that Hotplate raises on purpose."""

    exit_code = 1
    notices: tuple[str, ...] = ()  # worth knowing, though not what went wrong

    def __init__(
        self,
        problems: str | Problem | Iterable[Problem],
        *,
        place: Place = NOWHERE,
        hint: str | None = None,
    ) -> None:
        if isinstance(problems, str):
            problems = Problem(problems, place, hint=hint)
        self.problems = [problems] if isinstance(problems, Problem) else list(dict.fromkeys(problems))
        super().__init__()

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class InputError(HotplateError):
    """A file or an argument is wrong. Nothing was changed."""

    exit_code = 2


class NoSuchObject(InputError):
    """A name or an id leads to nothing."""


class OperationError(HotplateError):
    """Something was tried, and failed."""

    had_no_effect = False  # the other side turned the request down, so it surely did nothing


class Refused(OperationError):
    """Hotplate declined to go on, because that would be unsafe or lacks consent."""

    had_no_effect = True


class Locked(Refused):
    """Another run has the stack."""


class Uncertain(OperationError):
    """A write may or may not have happened, so the engine looks before it tries again."""

    pause = 0.0  # seconds to leave the other side alone first


def explained(error: BaseException) -> HotplateError:
    """Whatever was raised, as an error that can be shown. Its text must still be scrubbed."""
    if isinstance(error, HotplateError):
        return error
    hint = "this is a fault in Hotplate; --debug shows where"
    return OperationError(f"unexpected {type(error).__name__}: {error}", hint=hint)


def closest(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the likeliest intended spelling, if there is one."""
    import difflib

    by_lower_case = {str(option).lower(): option for option in known}
    matches = difflib.get_close_matches(str(word).lower(), by_lower_case, n=1, cutoff=0.7)
    return f"did you mean '{by_lower_case[matches[0]]}'?" if matches else None


def same_kind(error: HotplateError, problems: Iterable[Problem]) -> HotplateError:
    """An error with other problems and the same exit code."""
    kind = next((kind for kind in (InputError, Refused) if isinstance(error, kind)), OperationError)
    return kind(problems)


def merged(errors: Iterable[HotplateError]) -> HotplateError:
    """One error with every problem. It is the input's fault if any of them is."""
    errors = sorted(errors, key=lambda error: (not isinstance(error, InputError), isinstance(error, Refused)))
    return same_kind(errors[0], (problem for error in errors for problem in error.problems))
