"""A lock in Swift, which has no atomic test-and-set. docs/state.md says what it guarantees.

Two guards stand before the lease. Tickets let contenders through one at a time, as long as listings are
up to date. The turn (Lamport's splitter) needs no listing, and lets at most one of any crowd win.
"""

import asyncio
from contextlib import suppress

from hotplate.cloud import NotFound
from hotplate.model.errors import OperationError
from hotplate.model.tasks import gather
from .lease import NAME, Lease, Moment, living_holder
from .objects import Folder
from .swift_objects import SwiftFolder

PAUSE = 0.1


class SwiftLease(Lease):
    _folder: SwiftFolder

    @property
    def _expiring(self) -> dict[str, str]:
        return {"X-Delete-After": str(self.seconds)}

    async def take(self) -> str | None:
        if (rival := living_holder(await self._folder.get(NAME))) is not None:
            return rival
        tickets = self._folder / "tickets"
        # Otherwise a stream of newcomers would keep the lowest ticket waiting for ever.
        if first := await self._first_rival(tickets):
            return first[1]
        try:
            await tickets.put(self.id, self._claim, self._expiring)
            while first := await self._first_rival(tickets):
                if first[0] < self.id:
                    return living_holder(await self._folder.get(NAME)) or first[1]
                await asyncio.sleep(PAUSE)  # they give way to us, unless they are through already
            return await self._take_turn()
        finally:
            with suppress(OperationError):
                await tickets.delete(self.id)

    async def _first_rival(self, tickets: SwiftFolder) -> tuple[str, str] | None:
        """The lowest of the other tickets, and whose it is."""
        for name in sorted(set(await tickets.names()) - {self.id}):
            if (holder := living_holder(await tickets.get(name))) is not None:
                return name, holder
            await tickets.delete(name)  # an expired object stays listed until it is deleted
        return None

    async def _take_turn(self) -> str | None:
        """Of two that both found the lease free, the one whose turn is older must see the other's."""
        folder = self._folder
        await folder.put("turn", self._claim, self._expiring)
        if (rival := living_holder(await folder.get(NAME))) is None:
            self._renewed = Moment()
            await folder.put(NAME, self._claim, self._expiring)
            if (turn := await folder.get("turn")) != self._claim:
                return living_holder(turn) or ""
        with suppress(OperationError):
            await folder.delete("turn")
        return rival

    async def _extend(self) -> None:
        """A POST, since unlike a PUT it can neither revive a lease nor take another's."""
        with suppress(NotFound):
            await self._folder.expire_in(NAME, self.seconds)
        await self.confirm()


class FencingLease(SwiftLease):
    """For a store that overwrites in spite of If-None-Match, as Ceph's gateway does.

    A holder writes a draft, sees that the lease is still its own, and only then has the store copy the
    draft. A successor first deletes all drafts, so a holder that wakes too late has nothing left to copy.
    """

    @property
    def _drafts(self) -> SwiftFolder:
        return self._folder / "drafts"

    async def take(self) -> str | None:
        if (rival := await super().take()) is None:
            await gather(*map(self._drafts.delete, await self._drafts.names()))
        return rival

    async def add(self, folder: Folder, name: str, data: bytes) -> bool:
        draft = f"{self.id}-{name}"
        try:
            await self._drafts.put(draft, data, {})
            await self.confirm()
            return await self._drafts.copy(draft, (*folder.parts, name))
        finally:
            with suppress(OperationError):
                await self._drafts.delete(draft)
