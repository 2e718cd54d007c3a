"""A lock in Swift, which has no atomic test-and-set. docs/state.md says what it guarantees.

Two guards stand before the lease. Tickets let contenders through one at a time, as long as listings are
up to date. The turn (Lamport's splitter) needs no listing, and lets at most one of any crowd win.
"""

import asyncio
import json
import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from hotplate.cloud import NotFound
from hotplate.model.errors import OperationError
from .swift_objects import Folder

SECONDS = 60  # Swift itself ends a lease, so nobody's clock need be right
RENEWALS = 6  # in that time
TRUSTED_SHARE = 0.75  # of that time: the rest is for requests under way, and for Swift's rounding
PAUSE = 0.1


class LeaseLost(Exception):
    pass


class Lease:
    def __init__(self, folder: Folder, holder: str) -> None:
        self._folder = folder
        self.id = os.urandom(8).hex()
        claim = {"id": self.id, "holder": holder, "machine": _machine(), "pid": os.getpid()}
        self._claim = json.dumps(claim).encode()
        self._expiring = {"X-Delete-After": str(SECONDS)}
        self._renewed = self._confirmed = _Moment()

    async def take(self) -> str | None:
        """None if it is now ours. Otherwise who has it, or is about to."""
        if (rival := _living_holder(await self._folder.get("lease"))) is not None:
            return rival
        tickets = self._folder / "tickets"
        # Otherwise a stream of newcomers would keep the lowest ticket waiting for ever.
        if first := await self._first_rival(tickets):
            return first[1]
        try:
            await tickets.put(self.id, self._claim, self._expiring)
            while first := await self._first_rival(tickets):
                if first[0] < self.id:
                    return _living_holder(await self._folder.get("lease")) or first[1]
                await asyncio.sleep(PAUSE)  # they give way to us, unless they are through already
            return await self._take_turn()
        finally:
            with suppress(OperationError):
                await tickets.delete(self.id)

    async def _first_rival(self, tickets: Folder) -> tuple[str, str] | None:
        """The lowest of the other tickets, and whose it is."""
        for name in sorted(set(await tickets.names()) - {self.id}):
            if (holder := _living_holder(await tickets.get(name))) is not None:
                return name, holder
            await tickets.delete(name)  # an expired object stays listed until it is deleted
        return None

    async def _take_turn(self) -> str | None:
        """Of two that both found the lease free, the one whose turn is older must see the other's."""
        folder = self._folder
        await folder.put("turn", self._claim, self._expiring)
        if (rival := _living_holder(await folder.get("lease"))) is None:
            self._renewed = _Moment()
            await folder.put("lease", self._claim, self._expiring)
            if (turn := await folder.get("turn")) != self._claim:
                return _living_holder(turn) or ""
        with suppress(OperationError):
            await folder.delete("turn")
        return rival

    async def renew(self) -> None:
        """A POST, since unlike a PUT it can neither revive a lease nor take another's."""
        self._check_time()
        began = _Moment()
        with suppress(OperationError):  # there is time to try again
            with suppress(NotFound):
                await self._folder.expire_in("lease", SECONDS)
            await self.confirm()
            self._renewed = began

    async def confirm(self, *, within: float = 0) -> None:
        """Raises LeaseLost unless Swift says that it is ours, or said so `within` that many seconds."""
        self._check_time()
        if self._confirmed.age() >= within:
            began = _Moment()
            if (claim := await self._folder.get("lease")) != self._claim:
                rival = _living_holder(claim)
                raise LeaseLost(f"it is now held by {rival}" if rival else "its lease expired or was removed")
            self._confirmed = began

    async def release(self) -> None:
        with suppress(OperationError, LeaseLost):
            await self.confirm()
            await self._folder.delete("lease")

    def _check_time(self) -> None:
        if self._renewed.age() > SECONDS * TRUSTED_SHARE:
            raise LeaseLost("its lease could not be renewed in time")


class _Moment:
    """By two clocks: one can be set back, and the other stands still while a laptop sleeps."""

    def __init__(self) -> None:
        self._wall, self._steady = time.time(), time.monotonic()

    def age(self) -> float:
        return max(time.time() - self._wall, time.monotonic() - self._steady)


def _living_holder(claim: bytes | None) -> str | None:
    """Who made a claim, unless that was a process of this very machine which has ended."""
    if claim is None:
        return None
    try:
        fields = json.loads(claim)
        if _machine() and fields["machine"] == _machine() and fields["pid"] > 0:
            with suppress(PermissionError):
                os.kill(fields["pid"], 0)
        return str(fields["holder"])
    except ProcessLookupError:
        return None
    except (ValueError, TypeError, KeyError, OverflowError):
        return ""


@cache
def _machine() -> str:
    """The same for two processes only if they share their process ids. Empty where that cannot be told."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        # The host name tells apart machines that were restored from one memory snapshot.
        return f"{os.uname().nodename} {boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""
