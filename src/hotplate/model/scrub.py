"""The last line of defence for text that is shown: no secret, and no terminal escape."""

import json
import re
import threading
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from .errors import Problem
from .values import Secret, leaves, map_leaves

MASK = "******"
# Shorter texts occur by chance, and masking them would give them away. Values still mask them by path.
SHORTEST = 4
_URL_PASSWORD = re.compile(r"(://[^/\s:@]*:)[^/\s]+(@)")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file or a cloud cannot steer a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


class Scrubber:
    """Remembers the secrets that a run has met, and removes them from text."""

    def __init__(self) -> None:
        self._texts: set[str] = set()
        self._longest_first: list[str] | None = []
        self._lock = threading.Lock()

    def learn(self, value: Any) -> None:
        """Remember every Secret inside `value`."""
        map_leaves(value, self._learn_leaf)

    def _learn_leaf(self, leaf: Any) -> None:
        if not isinstance(leaf, Secret):
            return
        for item in leaves(leaf.value):
            if isinstance(item, bool) or not isinstance(item, str | int):
                continue
            text = str(item).strip()
            if len(text) >= SHORTEST and text not in self._texts:
                with self._lock:
                    self._texts.update((text, json.dumps(text)[1:-1], repr(text)[1:-1]))
                    self._texts.add(quote(text, safe="", errors="replace"))
                    self._longest_first = None

    def text(self, text: str) -> str:
        with self._lock:
            if self._longest_first is None:
                self._longest_first = sorted(self._texts, key=len, reverse=True)
            secrets = self._longest_first
        for secret in secrets:
            text = text.replace(secret, MASK)
        return _URL_PASSWORD.sub(rf"\1{MASK}\2", text) if "://" in text else text

    def value(self, value: Any) -> Any:
        """A copy that is safe to hand out: secrets are emptied, and their echoes in other text masked."""
        if isinstance(value, dict):
            return {self.text(str(key)): self.value(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, Secret):
            return Secret(None)
        return self.text(value) if isinstance(value, str) else value

    def taint(self, value: Any) -> Any:
        """Wrap whatever echoes a secret, as the cloud's description of an object may."""
        return map_leaves(
            value, lambda leaf: Secret(leaf) if isinstance(leaf, str) and self.text(leaf) != leaf else leaf
        )

    def problem(self, problem: Problem) -> Problem:
        place = problem.place
        return replace(
            problem,
            message=self.text(problem.message),
            hint=problem.hint and self.text(problem.hint),
            place=replace(place, file=place.file and _URL_PASSWORD.sub(rf"\1{MASK}\2", place.file)),
        )
