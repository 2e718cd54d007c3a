"""How many requests may be in flight: fewer while the cloud pushes back, more again once it stops."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

# A reply this many times slower than the best of its kind, and slow in itself, is a sign of overload.
SLOWDOWN = 20
SLOW_SECONDS = 5.0


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self._allowed = float(most)
        self._busy: Counter[str] = Counter()  # by service
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self._quiet_until = 0.0
        self._cut_at = 0.0
        self._best: dict[str, float] = {}

    @property
    def is_busy(self) -> bool:
        return self._busy.total() > 0

    @property
    def allowed(self) -> int:
        return int(self._allowed)

    @asynccontextmanager
    async def turn(self, service: str) -> AsyncIterator[None]:
        if self._waiting or self._busy.total() >= self.allowed:
            called = asyncio.get_running_loop().create_future()
            self._waiting.setdefault(service, deque()).append(called)
            try:
                await called
            except asyncio.CancelledError:
                if not called.cancelled():
                    self._leave(service)
                raise
        else:
            self._busy[service] += 1
        try:
            while (pause := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            yield
        finally:
            self._leave(service)

    def _leave(self, service: str) -> None:
        """The least busy service is next, so that a queue for a slow one leaves no other idle."""
        self._busy[service] -= 1
        while self._waiting and self._busy.total() < self.allowed:
            following = min(self._waiting, key=self._busy.__getitem__)
            called = self._waiting[following].popleft()
            if not self._waiting[following]:
                del self._waiting[following]
            if not called.done():
                self._busy[following] += 1
                called.set_result(None)

    def answered(self, kind: str, began: float) -> None:
        seconds = time.monotonic() - began
        best = self._best[kind] = min(seconds, self._best.get(kind, seconds))
        if seconds > max(SLOW_SECONDS, SLOWDOWN * best):
            self.push_back(began)
        else:
            self._allowed = min(self._most, self._allowed + 1 / self._allowed)

    def push_back(self, began: float, pause: float = 0) -> None:
        now = time.monotonic()
        self._quiet_until = max(self._quiet_until, now + pause)
        if began >= self._cut_at:  # requests that were already under way say nothing new
            self._allowed, self._cut_at = max(1.0, self._allowed / 2), now
