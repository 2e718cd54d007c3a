"""Gets a worker to each stack that has work, in one process. What is owed is in the ledger, so a restart finds it."""

import asyncio
import logging
import threading
from collections import Counter, defaultdict, deque
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from ..ledger.database import Transaction
from .runner import Postponed, Runner

log = logging.getLogger("hotplate.serve")
RETRY_SECONDS = 2


class Jobs:
    """No project has more than its `share` of the workers."""

    is_healthy = True

    def __init__(self, runner: Runner, workers: int, share: int) -> None:
        self._runner, self._workers, self._share = runner, workers, share
        self._pool = ThreadPoolExecutor(workers, thread_name_prefix="hotplate-worker")
        self._held: Counter[str] = Counter()  # workers, by project
        self._waiting: dict[str, deque[str]] = defaultdict(deque)
        self._wakes: Counter[str] = Counter()
        self._turn = threading.Lock()
        runner.ledger.wake = self.wake

    def wake(self, stack: str, project: str, transaction: Transaction | None = None) -> None:
        """The worker's first read waits for the transaction to end."""
        with self._turn:
            self._wakes[stack] += 1
            if self._wakes[stack] == 1:
                self._waiting[project].append(stack)
                self._start_next(project)

    def _start_next(self, project: str) -> None:
        if self._waiting[project] and self._held[project] < self._share and not self._runner.closing.is_set():
            self._held[project] += 1
            self._pool.submit(self._work, self._waiting[project].popleft(), project)

    def _work(self, stack: str, project: str) -> None:
        while True:
            wakes = self._wakes[stack]
            try:
                self._runner.work(stack)
            except Postponed:
                return
            except Exception as error:
                log.error("the work on %s is tried again: %s", stack, error)
                self._runner.closing.wait(RETRY_SECONDS)
                continue
            with self._turn:
                if self._wakes[stack] == wakes:
                    del self._wakes[stack]
                    self._held[project] -= 1
                    self._start_next(project)
                    return

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        for stack, project in self._runner.ledger.busy():
            self.wake(stack, project)
        try:
            yield
        finally:
            with self._turn:
                self._runner.closing.set()
            await asyncio.to_thread(self._pool.shutdown)
