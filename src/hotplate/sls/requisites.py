"""Which states a requisite names, and the order in which Salt would run them all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from hotplate.model.errors import Problem, closest
from .highstate import Chunk
from .translator import REQUISITES, SYNONYMS

WRITTEN = 10_000  # where Salt puts the states that have no `order`
LAST = 1e18


class Requisites:
    """`of[chunk][word]` lists the states that it waits for. Faults go to `problems`."""

    def __init__(self, chunks: Sequence[Chunk], includes: Mapping[str, list[str]]) -> None:
        self._chunks, self._includes = chunks, includes
        self.problems: list[Problem] = []
        self.of: dict[Chunk, dict[str, list[Chunk]]] = {chunk: defaultdict(list) for chunk in chunks}
        self._by_word: dict[str, list[Chunk]] = defaultdict(list)
        for chunk in chunks:
            for word in {chunk.id, chunk.name}:
                self._by_word[word].append(chunk)
        for chunk in chunks:
            for key in chunk.arguments:
                word = SYNONYMS.get(key, key.removesuffix("_in"))
                for other in self._named(chunk, key) if word in REQUISITES else ():
                    waiter, awaited = (other, chunk) if key.endswith("_in") else (chunk, other)
                    self.of[waiter][word].append(awaited)

    def _named(self, chunk: Chunk, key: str) -> Iterator[Chunk]:
        listed = chunk.arguments[key]
        if not isinstance(listed, list):
            self.problems.append(
                chunk.problem(f"{key}: must be a list", key, hint="write `- MODULE: ID` under it")
            )
            return
        for at, entry in enumerate(listed):
            kind, text = (
                next(iter(entry.items())) if isinstance(entry, dict) and len(entry) == 1 else ("id", entry)
            )
            if not isinstance(text, str | int | float):
                self.problems.append(chunk.problem(f"{key}: each entry is `MODULE: ID`, or an ID", key, at))
            elif found := self._matching(str(kind), str(text), chunk):
                yield from found
            elif kind != "sls" or text not in self._includes:
                what = {"id": "state", "sls": "SLS"}.get(kind, f"{kind} state")
                self.problems.append(
                    chunk.problem(
                        f"{key}: there is no {what} '{text}'", key, at, hint=self._hint(kind, str(text))
                    )
                )

    def _matching(self, kind: str, text: str, asker: Chunk) -> list[Chunk]:
        if kind == "sls":
            names = [name for name in self._includes if fnmatchcase(name, text)]
            for name in names:
                names += [other for other in self._includes.get(name, ()) if other not in names]
            return [chunk for chunk in self._chunks if chunk.sls in names]
        found = self._by_word.get(text, [])
        if not found and any(sign in text for sign in "*?["):
            words = (word for word in self._by_word if fnmatchcase(word, text))
            found = [chunk for word in words for chunk in self._by_word[word] if chunk is not asker]
        found = [chunk for chunk in found if kind in ("id", chunk.module)]
        # A state that shares its object's name with the one that it requires does not mean itself.
        return [chunk for chunk in found if chunk is not asker] or found

    def _hint(self, kind: Any, text: str) -> str | None:
        if kind == "sls":
            return closest(text, self._includes) or "include it"
        if others := self._by_word.get(text):
            return f"write `{others[0].module}: {text}`"
        return closest(text, self._by_word) if len(self.problems) < 20 else None

    def in_order(self) -> dict[Chunk, float]:
        """By `order`, then as written, each after what it waits for. The value is the `order` that it runs under."""
        ranks = {chunk: self._rank(chunk) for chunk in self._chunks}
        ordered: dict[Chunk, float] = {}
        for first in sorted(self._chunks, key=ranks.__getitem__):
            trail = {first: self._awaited(first)}
            while trail:
                chunk = next(reversed(trail))
                other = next((other for other in trail[chunk] if other not in ordered), None)
                if other is None:
                    ordered.setdefault(trail.popitem()[0], ranks[first])
                elif other in trail:
                    self._report_cycle([*list(trail)[list(trail).index(other) :], other])
                else:
                    trail[other] = self._awaited(other)
        return ordered

    def _awaited(self, chunk: Chunk) -> Iterator[Chunk]:
        return (other for word in REQUISITES for other in self.of[chunk].get(word, ()))

    def _report_cycle(self, cycle: list[Chunk]) -> None:
        if len(self.problems) < 20:
            names = [chunk.id for chunk in cycle]
            if len(names) > 12:
                names[6:-3] = ["..."]
            keys = [key for key in cycle[0].arguments if key.removesuffix("_in") in REQUISITES]
            message = f"these requisites form a cycle: {' -> '.join(names)}"
            self.problems.append(cycle[0].problem(message, *keys[:1], hint="remove one of them"))

    def _rank(self, chunk: Chunk) -> float:
        order = chunk.arguments.get("order", WRITTEN)
        if order in ("first", "last"):
            return -1 if order == "first" else LAST
        if isinstance(order, bool) or not isinstance(order, int | float) or abs(order) > 1e9:
            self.problems.append(chunk.problem("order: must be a number, first or last", "order"))
            return WRITTEN
        # A negative one counts back from the end.
        return order if order >= 0 else 1e12 + order
