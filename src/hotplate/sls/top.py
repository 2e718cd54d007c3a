"""Which pillar files a `top.sls` gives to this machine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from hotplate.files import Map, place_of
from hotplate.files.confined import OutOfTime, confined
from hotplate.model.errors import InputError, Place
from hotplate.model.values import Json
from .data import traverse
from .helpers import SECOND_WAY

LETTERS = {"G": "grain", "P": "grain_pcre", "L": "list", "E": "pcre"}
OPTIONS = ("match", "ignore_missing", "order")


@dataclass(frozen=True)
class Entry:
    sls: str
    place: Place
    may_be_missing: bool
    order: int


def chosen(top: Map, grains: Json) -> list[Entry]:
    """In the order in which they are merged."""
    found: list[Entry] = []
    for environment, targets in top.items():
        place = place_of(top, (environment,))
        if not isinstance(targets, Map):
            raise InputError(
                "under an environment comes a map from targets to lists of SLS names", place=place
            )
        if entries := list(_entries(targets, _Matcher(grains))):
            if environment != "base":
                raise InputError("any environment but `base` needs Salt", place=place, hint=SECOND_WAY)
            found += entries
    if not found:
        message = f"it gives no pillar to the id '{grains['id']}'"
        raise InputError(message, place=Place(top.file), hint="name a minion that it matches with --id")
    return sorted(found, key=lambda entry: entry.order)


def _entries(targets: Map, matcher: "_Matcher") -> Iterator[Entry]:
    for target, listed in targets.items():
        place = place_of(targets, (target,))
        if not isinstance(listed, list):
            raise InputError("under a target comes a list of SLS names", place=place)
        options = {key: value for item in listed if isinstance(item, dict) for key, value in item.items()}
        order = options.get("order", 0)
        if options.keys() - OPTIONS or not isinstance(order, int):
            raise InputError("a target takes `match`, `ignore_missing` and a whole `order`", place=place)
        try:
            is_match = matcher.matches(str(options.get("match", "compound")), str(target))
        except InputError as error:
            raise InputError(problem.at(place) for problem in error.problems) from None
        for at, item in enumerate(listed if is_match else ()):
            if not isinstance(item, dict):
                yield Entry(str(item), place_of(listed, (at,)), bool(options.get("ignore_missing")), order)


def starts_with(pattern: str, text: str) -> bool:
    """To be run confined."""
    return re.match(pattern, text) is not None


class _Matcher:
    def __init__(self, grains: Json) -> None:
        self._id, self._grains = str(grains["id"]), grains

    def matches(self, kind: str, target: str) -> bool:
        if kind == "compound":
            return self._compound(target)
        if kind == "list":
            return self._id in target.split(",")
        if kind in ("glob", "pcre"):
            return self._fits(self._id, target, kind)
        if kind not in ("grain", "grain_pcre"):
            raise InputError(f"matching by '{kind}' needs Salt", hint=SECOND_WAY)
        # Any of the colons may be the one between the key and the pattern.
        splits = ((target[: colon.start()], target[colon.end() :]) for colon in re.finditer(":", target))
        return any(
            self._fits(str(value).lower(), pattern.lower(), kind)
            for key, pattern in splits
            for value in _values(traverse(self._grains, key, []))
        )

    @staticmethod
    def _fits(text: str, pattern: str, kind: str) -> bool:
        try:
            return (
                confined(f"{__name__}:starts_with", pattern, text)
                if kind.endswith("pcre")
                else fnmatchcase(text, pattern)
            )
        except (re.error, OutOfTime) as error:
            raise InputError(
                f"'{pattern}' is not a usable expression: {str(error) or 'it takes too long'}"
            ) from None

    def _compound(self, target: str) -> bool:
        words = target.split()[::-1]
        fault = InputError(f"'{target}' is not a target", hint="put spaces around and, or, not and brackets")

        def take(word: str) -> bool:
            return words[-1:] == [word] and bool(words.pop())

        def either() -> bool:
            result = both()
            while take("or"):
                result |= both()
            return result

        def both() -> bool:
            result = term()
            while take("and") or words[-1:] == ["not"]:
                result &= term()
            return result

        def term() -> bool:
            if take("not"):
                return not term()
            if take("("):
                result = either()
                if not take(")"):
                    raise fault
                return result
            if not words or words[-1] in ("and", "or", ")"):
                raise fault
            if prefixed := re.fullmatch("([A-Z])@(.+)", word := words.pop()):
                return self.matches(LETTERS.get(prefixed[1], f"{prefixed[1]}@"), prefixed[2])
            return self.matches("glob", word)

        if len(words) > 200:
            raise fault
        result = either()
        if words:
            raise fault
        return result


def _values(found: Any) -> list[Any]:
    """Any item of a list will do, and any key of a map."""
    return list(found) if isinstance(found, list | dict) else [found]
