"""Asking a service that the run can do without: one try, and no longer a wait than the others need."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

LEAST_SECONDS = 2.0
MOST_SECONDS = 10.0
# On a slow line or a busy cloud every service is slow, so one is given this many times the slowest reply.
LEEWAY = 5
_GLANCE_SECONDS = 0.1

_least: ContextVar[float | None] = ContextVar("least", default=None)


@contextmanager
def briefly(least_seconds: float | None = None) -> Iterator[None]:
    """For the requests of this task, and of those that it starts."""
    token = _least.set(least_seconds or LEAST_SECONDS)
    try:
        yield
    finally:
        _least.reset(token)


def is_brief() -> bool:
    return _least.get() is not None


class Patience:
    def __init__(self) -> None:
        self._slowest: float | None = None

    def note(self, seconds: float) -> None:
        self._slowest = max(seconds, self._slowest or 0)

    @property
    def seconds(self) -> float:
        if self._slowest is None:
            return MOST_SECONDS
        return min(MOST_SECONDS, max(_least.get() or 0, LEEWAY * self._slowest))

    async def wait(self, work: Callable[[], T]) -> T | None:
        """None if it takes too long. It has a thread of its own, which holds up no request and no exit."""
        result: Future[T] = Future()
        result.set_running_or_notify_cancel()

        def run() -> None:
            try:
                result.set_result(work())
            except Exception as error:
                result.set_exception(error)

        threading.Thread(target=run, name="hotplate-brief", daemon=True).start()
        began, pending = time.monotonic(), asyncio.wrap_future(result)
        try:
            while not pending.done() and time.monotonic() - began < self.seconds:
                await asyncio.wait([pending], timeout=_GLANCE_SECONDS)
            return result.result() if result.done() else None
        finally:
            if not pending.cancel():
                pending.exception()  # so that asyncio does not log it as lost
