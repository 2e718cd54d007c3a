"""Writes to the state, grouped so that many steps share one commit."""

import asyncio
from collections.abc import Awaitable, Callable

from hotplate.model.errors import HotplateError, explained
from hotplate.model.records import Batch, Event, Record, StackRecord
from hotplate.model.tasks import let_others_run
from .aliases import Aliases


class Journal:
    """Changes are stored soon after they are put, in order. `flush` waits until they are safe.

    Once a commit has failed, so does every flush: a run that cannot record must not write.
    """

    def __init__(self, commit: Callable[[Batch], Awaitable[None]] | None = None) -> None:
        self._commit = commit
        self._records: dict[str, tuple[Record, bool]] = {}  # by token, with whether it stays
        self._events: list[Event] = []
        self._stack: StackRecord | None = None
        self._next: asyncio.Future[None] | None = None
        self._running: asyncio.Future[None] | None = None
        self._writer: asyncio.Task[None] | None = None
        self._is_awaited = self._is_held = False
        self.failure: HotplateError | None = None
        self.aliases = Aliases()

    def put(self, record: Record) -> None:
        self._records[record.token] = record, True
        self._schedule()

    def drop(self, record: Record) -> None:
        self._records[record.token] = record, False
        self._schedule()

    def put_stack(self, stack: StackRecord) -> None:
        self._stack = stack
        self._schedule()

    def note(self, event: Event) -> None:
        self._events.append(event)
        self._schedule()

    def hold(self) -> None:
        """What is put from now on is stored only by `resume`, so that a plan can be made of it first."""
        self._is_held = True

    def resume(self) -> None:
        self._is_held = False
        self._schedule()

    async def flush(self) -> None:
        self._is_awaited = self._next is not None
        if pending := self._next or self._running:
            await asyncio.shield(pending)
        if self.failure:
            raise self.failure

    async def close(self) -> None:
        """Store what can be stored. Whoever needs to know whether it worked calls `flush`."""
        if self._writer:
            await self._writer

    def _schedule(self) -> None:
        if self._commit is None or self.failure:
            self._records, self._events, self._stack = {}, [], None
        elif self._next is None and not self._is_held:
            self._next = asyncio.get_running_loop().create_future()
            if self._writer is None:
                self._writer = asyncio.create_task(self._write(self._commit))

    def _take(self) -> Batch:
        stored = [(self.aliases.stored(record), stays) for record, stays in self._records.values()]
        batch = Batch.of(
            {record.token: record if stays else None for record, stays in stored}, self._events, self._stack
        )
        self._records, self._events, self._stack = {}, [], None
        return batch

    async def _write(self, commit: Callable[[Batch], Awaitable[None]]) -> None:
        while self._next:
            await let_others_run(
                8, lambda: self._is_awaited
            )  # so that the next step's intent shares the commit
            self._is_awaited = False
            self._running, self._next = self._next, None
            try:
                if not self.failure:
                    await commit(self._take())
            except BaseException as error:  # whoever waits for this commit must hear of it
                self.failure = explained(error)
            self._running.set_result(None)
        self._running = self._writer = None
