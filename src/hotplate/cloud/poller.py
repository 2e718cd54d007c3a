"""One loop for everything of a kind that is being waited for, so that a thousand waits cost one request."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import field
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError

# Given ids, says what each is like now. An id that is left out has nothing new to tell.
Fetch = Callable[[Sequence[str]], Awaitable[Mapping[str, Any]]]

SLOWEST_PACE = 5.0
# Polling is allowed to make a wait this much longer than it had to be.
PATIENCE = 0.05


@dataclass(eq=False)
class _Wait:
    id: str
    done: Callable[[Any], bool]
    result: "asyncio.Future[Any]"
    since: float = field(default_factory=time.monotonic)


class Poller:
    def __init__(self, pace: float) -> None:
        self._pace = pace
        self._waits: dict[Hashable, list[_Wait]] = {}
        self._loops: set[asyncio.Task[None]] = set()

    async def wait(
        self,
        group: Hashable,
        fetch: Fetch,
        object_id: str,
        done: Callable[[Any], bool],
        what: str,
        seconds: float | None = 3600,
        slowness: float = 1,
    ) -> Any:
        """The first report on the object that `done` accepts. `done` may raise to give up.

        Waits of one `group` share the `fetch` of the first of them, and its `slowness`: a factor on the pace.
        """
        wait = _Wait(object_id, done, asyncio.get_running_loop().create_future())
        if group not in self._waits:
            self._waits[group] = []
            loop = asyncio.create_task(self._poll(group, fetch, self._pace * slowness))
            self._loops.add(loop)
            loop.add_done_callback(self._loops.discard)
        self._waits[group].append(wait)
        try:
            return await asyncio.wait_for(wait.result, seconds)
        except asyncio.TimeoutError:
            raise OperationError(f"gave up waiting for {what} after {seconds:g} s") from None

    async def _poll(self, group: Hashable, fetch: Fetch, pace: float) -> None:
        waits = self._waits[group]
        cost = 0.0
        try:
            while waits:
                youngest = time.monotonic() - max(wait.since for wait in waits)
                await asyncio.sleep(min(SLOWEST_PACE, max(pace, cost, youngest * PATIENCE)))
                # Only waits that began before the request: an earlier reading would be stale for the others.
                asked = [wait for wait in waits if not wait.result.done()]
                began = time.monotonic()
                if asked:
                    await self._ask(fetch, asked)
                cost = min(1.0, time.monotonic() - began)
                waits[:] = [wait for wait in waits if not wait.result.done()]
        finally:
            del self._waits[group]

    @staticmethod
    async def _ask(fetch: Fetch, waits: list[_Wait]) -> None:
        try:
            reports = await fetch(list(dict.fromkeys(wait.id for wait in waits)))
        except Exception as error:
            for wait in waits:
                if not wait.result.done():
                    wait.result.set_exception(error)
            return
        for wait in waits:
            if wait.id in reports and not wait.result.done():
                try:
                    if wait.done(reports[wait.id]):
                        wait.result.set_result(reports[wait.id])
                except Exception as error:
                    wait.result.set_exception(error)

    def close(self) -> None:
        for loop in self._loops:
            loop.cancel()
