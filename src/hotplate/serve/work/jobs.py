"""Gets a worker to each stack that has work, in one process. What is owed is in the ledger, so a restart finds it."""

import asyncio
import logging
import threading
from collections import Counter
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from ..ledger.database import Transaction
from .runner import Postponed, Runner

log = logging.getLogger("hotplate.serve")
RETRY_SECONDS = 2


class Jobs:
    is_healthy = True

    def __init__(self, runner: Runner, workers: int) -> None:
        self._runner, self._workers = runner, workers
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="hotplate-worker")
        self._wakes: Counter[str] = Counter()
        self._turn = threading.Lock()
        runner.ledger.wake = self.wake

    def wake(self, stack: str, transaction: Transaction | None = None) -> None:
        """The worker's first read waits for the transaction to end."""
        with self._turn:
            self._wakes[stack] += 1
            if self._wakes[stack] == 1:
                self._pool.submit(self._work, stack)

    def _work(self, stack: str) -> None:
        with suppress(Postponed):
            while wakes := self._wakes[stack]:
                try:
                    self._runner.work(stack)
                except Postponed:
                    raise
                except Exception as error:
                    log.error("the work on %s is tried again: %s", stack, error)
                    self._runner.closing.wait(RETRY_SECONDS)
                    continue
                with self._turn:
                    if self._wakes[stack] == wakes:
                        del self._wakes[stack]
                        return

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for stack in self._runner.ledger.busy():
            self.wake(stack)
        try:
            yield
        finally:
            self._runner.closing.set()
            await asyncio.to_thread(self._pool.shutdown)
