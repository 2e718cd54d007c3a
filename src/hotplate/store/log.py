"""State in an object store, as a log of numbered objects that are never overwritten.

Each entry is a change, and names the entry with the whole state that it builds on: its `base`.
"""

import asyncio
import gzip
import json
import zlib
from abc import abstractmethod
from contextlib import suppress
from dataclasses import field
from typing import Generic, TypeVar
from urllib.parse import quote

from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError
from hotplate.model.records import StackKey
from hotplate.model.tasks import gather
from .backend import EVENTS_KEPT, Backend, Documents, Hold, check_format, damaged
from .lease import Lease, LeaseLost
from .objects import Folder

LONGEST_LOG = 200
READ_ATTEMPTS = 5

F = TypeVar("F", bound=Folder)


@dataclass
class _Log:
    state: Documents = field(default_factory=Documents)
    base: int = 0
    last: int = 0
    stored: set[int] = field(default_factory=set)  # with entries before `base` that are not yet deleted


@dataclass(frozen=True)
class _Entry:
    base: int
    change: Documents


def _name(number: int) -> str:
    return f"{number:010}"


def _merged(state: Documents, *changes: Documents) -> Documents:
    stack, records, events = state.stack, dict(state.records), list(state.events)
    for change in changes:
        stack = change.stack or stack
        records.update(change.records)
        events += change.events
    version = max(each.format for each in (state, *changes))
    return Documents(
        stack, {token: text for token, text in records.items() if text}, events[-EVENTS_KEPT:], version
    )


class ObjectStore(Backend, Generic[F]):
    is_private = False

    def __init__(self, pace: float) -> None:
        self._pace = pace
        self.lock_pause = max(pace * 4, 0.25)
        self._held: dict[StackKey, _Log] = {}

    @abstractmethod
    async def _root(self) -> F:
        """The folder that the user named."""

    @abstractmethod
    async def _lease(self, stack: F, holder: str) -> Lease:
        """Not yet taken."""

    async def stacks(self, project: str, region: str) -> list[str]:
        folder = await self._folder(project, region)
        logs = await gather(*(self._read(folder / name / "log") for name in await folder.names()))
        return [log.state.stack for log in logs if log.state.stack]

    async def load(self, key: StackKey) -> Documents:
        if key in self._held:
            return self._held[key].state
        return (await self._read(await self._folder(key.project, key.region) / key.name / "log")).state

    async def events(self, key: StackKey) -> list[str]:
        return (await self.load(key)).events

    async def try_lock(self, key: StackKey, holder: str) -> Hold | str:
        folder = await self._folder(key.project, key.region) / key.name
        lease = await self._lease(folder, holder)
        try:
            if (rival := await lease.take()) is not None:
                return rival
            self._held[key] = await self._read(folder / "log")
        except BaseException:
            await lease.release()
            raise
        return _LogWriter(key, folder / "log", lease, self._held)

    async def _folder(self, project: str, region: str) -> F:
        return await self._root() / "hotplate" / f"{project}.{quote(region, safe='')}"

    async def _read(self, folder: Folder) -> _Log:
        """An entry can vanish under a reader, when a writer has just made a newer base."""
        for attempt in range(READ_ATTEMPTS):
            await asyncio.sleep(attempt * self._pace)
            if log := await self._try_to_read(folder):
                return log
        raise damaged(self.where, f"an entry of {'/'.join(folder.parts)} is missing")

    async def _try_to_read(self, folder: Folder) -> _Log | None:
        listed = {int(name) for name in await folder.names() if name.isascii() and name.isdigit()}
        last = max(listed, default=0)
        entries = {last: await self._entry(folder, last)} if last else {}
        while newer := await self._entry(folder, last + 1):  # the listing may lag
            last += 1
            entries[last] = newer
        if not last:
            return _Log()
        if not (newest := entries[last]):
            return None
        numbers = range(newest.base, last + 1)
        missing = [number for number in numbers if number not in entries]
        entries.update(zip(missing, await gather(*(self._entry(folder, n) for n in missing)), strict=True))
        changes = [entry.change for number in numbers if (entry := entries[number])]
        if len(changes) < len(numbers):
            return None
        return _Log(_merged(*changes), newest.base, last, listed | entries.keys())

    async def _entry(self, folder: Folder, number: int) -> _Entry | None:
        if (data := await folder.get(_name(number))) is None:
            return None
        try:
            entry = json.loads(gzip.decompress(data))
            check_format(self.where, entry["hotplate_log"])
            if not max(0, number - 100 * LONGEST_LOG) < entry["base"] <= number:
                raise ValueError("its base is out of range")
            content = entry["stack"], dict(entry["records"]), list(entry["events"]), entry["hotplate_log"]
            return _Entry(entry["base"], Documents(*content))
        except (OSError, EOFError, zlib.error, ValueError, TypeError, KeyError):
            raise damaged(self.where, f"{'/'.join(folder.parts)}/{_name(number)} cannot be read") from None


class _LogWriter(Hold):
    def __init__(self, key: StackKey, folder: Folder, lease: Lease, held: dict[StackKey, _Log]) -> None:
        super().__init__(key)
        self._folder = folder
        self._lease = lease
        self._held = held
        self._log = held[key]
        self._has_written = self._has_failed = False
        self.keep_alive(self._renew, lease.period)

    async def _renew(self) -> None:
        try:
            await self._lease.renew()
        except LeaseLost as error:
            raise self.lost(str(error)) from None

    async def write(self, documents: Documents, *, replace: bool = False) -> None:
        log, number = self._log, self._log.last + 1
        state = _merged(Documents() if replace else log.state, documents)
        base = number if replace or not log.state.stack or number - log.base >= LONGEST_LOG else log.base
        whole = state if base == number else documents
        content = {"stack": whole.stack, "records": whole.records, "events": whole.events}
        entry = {"hotplate_log": state.format, "base": base, "writer": self._lease.id, **content}
        self._has_failed = True
        try:
            await self._lease.confirm(within=1)
            data = gzip.compress(json.dumps(entry).encode(), 6, mtime=0)
            if not await self._lease.add(self._folder, _name(number), data):
                raise LeaseLost("another run has written to its state")
            # Whoever takes the lease after this reads the entry, so only now does it count.
            await self._lease.confirm()
        except LeaseLost as error:
            raise self.lost(str(error)) from None
        self._has_written, self._has_failed = True, False
        log.state, log.base, log.last = state, base, number
        log.stored.add(number)
        if base == number:
            with suppress(OperationError):  # a later run deletes what is left
                await self._delete_before(base)
                if not state.stack:
                    await self._delete_before(base + 1)
                    log.base = log.last = 0

    async def _delete_before(self, limit: int) -> None:
        old = {number for number in self._log.stored if number < limit}
        await gather(*(self._folder.delete(_name(number)) for number in old))
        self._log.stored -= old

    async def release(self) -> None:
        if self._has_written and not self._has_failed and self._log.base != self._log.last:
            with suppress(OperationError):
                await self.write(self._log.state, replace=True)  # so that a reader needs one object
        del self._held[self.key]
        await self._lease.release()
