"""The same for any number of processes, with Procrastinate. A job only names a stack; the ledger says what to do."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import datetime, timezone

import procrastinate
from procrastinate.schema import SchemaManager

from hotplate.model.markers import digest
from ..ledger import PostgreSQL
from ..ledger.database import Transaction, Unavailable
from .jobs import RETRY_SECONDS, Jobs
from .runner import Postponed, Runner

log = logging.getLogger("hotplate.serve")
TASK = "hotplate.work"
BEAT_SECONDS, DEAD_SECONDS = 2, 10


class SharedJobs(Jobs):
    def __init__(self, runner: Runner, workers: int, share: int, database: PostgreSQL) -> None:
        super().__init__(runner, workers, share)
        self._database = database
        self._queue = (
            f"hotplate-{digest(runner.gate.identity)}"  # it goes into the name of a channel, which is short
        )
        self._sender = procrastinate.App(connector=procrastinate.SyncPsycopgConnector())
        connector = procrastinate.PsycopgConnector(conninfo=database.conninfo, min_size=1, max_size=3)
        self._app = procrastinate.App(connector=connector)
        self._app.task(name=TASK, retry=procrastinate.RetryStrategy(wait=RETRY_SECONDS))(self._job)
        with database.transaction() as tx:
            database.hold(tx, "schema")
            if not tx.run(
                "SELECT 1 FROM pg_tables WHERE tablename = 'procrastinate_jobs' AND schemaname = current_schema()"
            ):
                tx.connection.execute(SchemaManager.get_schema())

    def wake(self, stack: str, project: str, transaction: Transaction | None = None) -> None:
        """In the ledger's own transaction, so that no operation is ever without a job."""
        assert transaction
        options = self._sender.configure_task(
            TASK, queue=self._queue, lock=stack, connection=transaction.connection
        )
        try:
            options.defer(stack=stack, project=project)
        except procrastinate.exceptions.ConnectorException as error:
            raise Unavailable(f"a job cannot be queued: {type(error.__cause__).__name__}") from None

    async def _job(self, stack: str, project: str) -> None:
        if self._held[project] >= self._share:
            raise Postponed
        self._held[project] += 1
        try:
            await asyncio.get_running_loop().run_in_executor(self._pool, self._runner.work, stack)
        finally:
            self._held[project] -= 1

    async def _take_jobs(self) -> None:
        """Procrastinate's worker ends when the database goes away."""
        while not self._runner.closing.is_set():
            try:
                await self._app.run_worker_async(
                    queues=[self._queue],
                    concurrency=self._workers,
                    install_signal_handlers=False,
                    delete_jobs="always",
                    fetch_job_polling_interval=1,
                    update_heartbeat_interval=BEAT_SECONDS,
                )
            except Exception as error:
                log.error("jobs cannot be taken: %s", error)
            await asyncio.sleep(RETRY_SECONDS)

    async def _free_jobs_of_the_dead(self) -> None:
        manager = self._app.job_manager
        while True:
            try:
                for job in await manager.get_stalled_jobs(
                    queue=self._queue, seconds_since_heartbeat=DEAD_SECONDS
                ):
                    with suppress(procrastinate.exceptions.ConnectorException):  # another server was first
                        await manager.retry_job(job, datetime.now(timezone.utc))
                await asyncio.to_thread(self._requeue_orphans)
                self.is_healthy = True
            except (procrastinate.exceptions.ConnectorException, Unavailable):
                self.is_healthy = False
            await asyncio.sleep(BEAT_SECONDS)

    def _requeue_orphans(self) -> None:
        """A worker that was taken for dead, and was not, ends the job that its successor has."""
        has_job = "SELECT 1 FROM procrastinate_jobs WHERE lock = s.id AND status IN ('todo', 'doing')"
        query = f"SELECT id, project FROM hotplate_api_stacks s WHERE cloud = ? AND busy = 1 AND NOT EXISTS ({has_job})"
        with self._database.transaction() as tx:
            for stack, project in tx.run(query, self._runner.gate.identity):
                self.wake(stack, project, tx)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with self._app.open_async():
            tasks = [asyncio.create_task(each) for each in (self._take_jobs(), self._free_jobs_of_the_dead())]
            try:
                yield
            finally:
                for task in tasks:
                    task.cancel()
                self._runner.closing.set()
                await asyncio.gather(*tasks, return_exceptions=True)
