"""A large value that many records repeat, as when each member of a group reads another whole group, is stored once.

Such a record has null in its place, and lists it under `shares` with its path and the token of its document.
"""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.model.markers import new_token
from hotplate.model.values import Json
from .backend import SHARED

SMALLEST = 400  # characters of JSON
TOLERATED = 32 * 1024  # of repetition, for each value. Most stacks so never need the newer format.


class Sharing:
    """For one stack."""

    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}  # by the value's text
        self._uses: dict[str, list[str]] = {}  # by a record's token
        self._counts: Counter[str] = Counter()
        self._inline: dict[str, set[str]] = {}  # by a value's text, the records that were written with it

    def joined(self, documents: Mapping[str, Any]) -> list[Json]:
        """The records, whole again, from the decoded documents."""
        shared = {token: value for token, value in documents.items() if token.startswith(SHARED)}
        self._tokens = {json.dumps(value): token for token, value in shared.items()}
        records = [document for token, document in documents.items() if token not in shared]
        for record in records:
            shares = record.pop("shares", ())
            self._note(record["token"], [token for _, token in shares])
            for (*path, last), token in shares:
                holder = record
                for key in path:
                    holder = holder[key]
                holder[last] = shared[token]
        return records

    def split(self, records: Mapping[str, str | None]) -> dict[str, str | None]:
        """A commit's documents, with those of values that come into use or go out of it."""
        documents: dict[str, str | None] = {}
        for token, text in records.items():
            shares: list[tuple[list[Any], str]] = []
            if text and len(text) > 2 * SMALLEST:
                record = json.loads(text)
                for key in ("inputs", "metadata"):
                    self._take_out(record[key], [key], token, shares, documents)
                text = json.dumps({**record, "shares": shares}) if shares else text
            documents[token] = text
            self._note(token, [shared for _, shared in shares])
        for text, token in list(self._tokens.items()):
            if not self._counts[token]:
                documents[token] = None
                del self._tokens[text]
        return documents

    def _note(self, record: str, tokens: Iterable[str]) -> None:
        self._counts.subtract(self._uses.pop(record, ()))
        if used := list(tokens):
            self._uses[record] = used
            self._counts.update(used)

    def _take_out(
        self, holder: Any, path: list[Any], record: str, shares: list[Any], documents: dict[str, str | None]
    ) -> None:
        for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
            if not isinstance(value, str | list | dict) or len(text := json.dumps(value)) < SMALLEST:
                continue
            if text not in self._tokens:
                self._inline.setdefault(text, set()).add(record)
                if (len(self._inline[text]) - 1) * len(text) > TOLERATED:
                    # Not a hash, against which a secret inside it could be guessed.
                    self._tokens[text] = SHARED + new_token()
                    documents[self._tokens[text]] = text
            if text in self._tokens:
                holder[key] = None
                shares.append(([*path, key], self._tokens[text]))
            elif not isinstance(value, str):
                self._take_out(value, [*path, key], record, shares, documents)
