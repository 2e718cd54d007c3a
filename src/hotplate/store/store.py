"""From records to documents and back, whichever kind of store keeps them."""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from hotplate.model.classes import dataclass
from hotplate.model.errors import Locked, OperationError
from hotplate.model.records import Batch, Event, NewerDocument, Record, StackKey, StackRecord, Target
from hotplate.model.values import Json
from .backend import SHARED, Backend, Documents, Hold, damaged
from .seals import Sealer
from .shared_values import Sharing

# Never encrypted, so that `list` works in a store whose stacks have different keys.
PUBLIC = ("name", "id", "status", "tags", "created", "updated")
# A holder says who it is just after it takes the lock.
TRIES_FOR_A_NAME = 5


@dataclass
class Stored:
    stack: StackRecord
    records: list[Record]

    @classmethod
    def from_json(cls, stack: Json, records: Iterable[Json]) -> "Stored":
        """Raises ValueError, TypeError or KeyError for what is not of this form."""
        stored = cls(StackRecord.from_json(stack), [Record.from_json(record) for record in records])
        _check_kinds(stored.stack, StackRecord("", ""))
        for record in stored.records:
            _check_kinds(record, Record("", "", "", record.phase))
        return stored


def _check_kinds(found: Any, model: Any) -> None:
    for name, value in vars(found).items():
        example = getattr(model, name)
        kinds = (dict, Target, type(None)) if example is None else (type(example),)
        if not isinstance(value, (int, float) if name in ("created", "updated") else kinds):
            raise TypeError(f"'{name}' has a value of the wrong kind")


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._sealer = Sealer()
        self._under_another_key: set[StackKey] = set()
        self._sharing: dict[StackKey, Sharing] = defaultdict(Sharing)

    @property
    def exposes_secrets(self) -> bool:
        return not (self.backend.is_private or self._sealer.has_key)

    async def stacks(self, project: str, region: str) -> list[StackRecord]:
        """Only their public fields are filled in."""
        documents = await self.backend.stacks(project, region)
        with self._decoding():
            parsed = [json.loads(document) for document in documents]
            stacks = [Stored.from_json({name: entry[name] for name in PUBLIC}, ()).stack for entry in parsed]
        return sorted(stacks, key=lambda stack: stack.name)

    async def load(self, key: StackKey) -> Stored | None:
        documents = await self.backend.load(key)
        if documents.stack is None:
            return None
        with self._decoding():
            stack = json.loads(documents.stack)
            sealed = stack.pop("sealed", "{}")
            stack.update(self._open(sealed, key))
            if not self._sealer.is_current(sealed):
                self._under_another_key.add(key)
            opened = {token: self._open(text or "", key) for token, text in documents.records.items()}
            self._sharing[key] = Sharing()
            return Stored.from_json(stack, self._sharing[key].joined(opened))

    async def events(self, key: StackKey) -> list[Event]:
        documents = await self.backend.events(key)
        with self._decoding():
            return [Event(**self._open(text, key)) for text in documents]

    async def lock(self, key: StackKey, holder: str, wait: float) -> "Writer":
        """Waits up to `wait` seconds, then raises Locked, saying who holds it and since when."""
        deadline, nameless = time.monotonic() + wait, 0
        while True:
            since = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())
            outcome = await self.backend.try_lock(key, f"{holder} since {since}")
            if isinstance(outcome, Hold):
                return Writer(self, outcome)
            nameless += not outcome
            if time.monotonic() >= deadline and (outcome or nameless >= TRIES_FOR_A_NAME):
                raise Locked(
                    f"stack '{key.name}' is locked by {outcome or 'another run'}",
                    hint=f"it still was after {wait:g} s"
                    if wait
                    else "wait for it with --lock-timeout SECONDS",
                )
            await asyncio.sleep(
                self.backend.lock_pause * random.uniform(0.5, 2.5)
            )  # so that a crowd spreads out

    async def close(self) -> None:
        await self.backend.close()

    @contextmanager
    def _decoding(self) -> Iterator[None]:
        try:
            yield
        except NewerDocument as error:
            message = f"{self.backend.where} has a stack with '{error}', which this Hotplate does not know"
            raise OperationError(message, hint="upgrade Hotplate") from None
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise damaged(self.backend.where, error) from None

    def _open(self, text: str, key: StackKey) -> Any:
        return json.loads(self._sealer.open(text, f"the state of stack '{key.name}'"))

    def _encode(self, batch: Batch, key: StackKey) -> Documents:
        seal, stack = self._sealer.seal, batch.stack
        if stack and self._sealer.has_key:
            private = json.loads(stack)
            public = {name: private.pop(name) for name in PUBLIC}
            stack = json.dumps({**public, "sealed": seal(json.dumps(private))})
        # A token can hold an address, and so any character.
        records = {
            quote(token, safe=":/", errors="surrogatepass"): text and seal(text)
            for token, text in self._sharing[key].split(batch.records).items()
        }
        version = (
            2 if any(text and token.startswith(SHARED) for token, text in records.items()) else batch.format
        )
        return Documents(
            stack, records, [seal(json.dumps(event.to_json())) for event in batch.events], version
        )


class Writer:
    """The lock on one stack. Writes raise OperationError if they fail, or if the lock was lost."""

    def __init__(self, store: Store, hold: Hold) -> None:
        self._store = store
        self._hold = hold

    def on_lost(self, callback: Callable[[OperationError], None]) -> None:
        """For a loss that is noticed between commits."""
        self._hold.on_lost = callback

    async def commit(self, batch: Batch) -> None:
        """Durably, and all or nothing."""
        store, key = self._store, self._hold.key
        if key in store._under_another_key and (stored := await store.load(key)):
            await self.replace(stored, await store.events(key))
        await self._hold.write(store._encode(batch, key))

    async def replace(self, stored: Stored, events: list[Event]) -> None:
        """The whole stack in one step."""
        batch = Batch.of({record.token: record for record in stored.records}, events, stored.stack)
        self._store._sharing.pop(self._hold.key, None)
        await self._hold.write(self._store._encode(batch, self._hold.key), replace=True)
        self._store._under_another_key.discard(self._hold.key)

    async def erase(self) -> None:
        """Remove the stack with its records and events."""
        self._store._sharing.pop(self._hold.key, None)
        await self._hold.write(Documents(), replace=True)

    async def release(self) -> None:
        await self._hold.stop_beating()
        await self._hold.release()
