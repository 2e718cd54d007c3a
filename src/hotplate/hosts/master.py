"""The Salt master on this machine: sends jobs to minions, and hears their returns."""

import asyncio
import importlib.util
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.values import Json
from .base import Unreachable
from .keys import Keys
from .local import in_thread, spawn, terminate

DEFAULT_CONFIG = "/etc/salt/master"
PACKAGED_PYTHON = "/opt/saltstack/salt/bin/python3"
STARTUP_SECONDS = 120
ASK_EVERY = 3.0  # seconds of silence after which a minion is asked whether it has a job


def _salt_python() -> list[str] | None:
    if chosen := os.environ.get("HOTPLATE_SALT_PYTHON"):
        return [chosen]
    if (spec := importlib.util.find_spec("salt")) and spec.origin:
        return [sys.executable]
    if script := shutil.which("salt"):
        with suppress(OSError, ValueError), open(script, errors="replace") as file:
            first = file.readline(500)
            if first.startswith("#!") and "python" in first:
                return shlex.split(first[2:])
        if (beside := Path(script).resolve().with_name("python3")).exists():
            return [str(beside)]
    return [PACKAGED_PYTHON] if os.path.exists(PACKAGED_PYTHON) else None


@dataclass(eq=False)
class _Job:
    """Each future gets the client's message, or None if the client has ended."""

    published: "asyncio.Future[Json | None]" = field(default_factory=asyncio.Future)
    returned: "asyncio.Future[Json | None]" = field(default_factory=asyncio.Future)


class Master:
    def __init__(self, config: str | None) -> None:
        self._config = os.environ.get("SALT_MASTER_CONFIG") or config or DEFAULT_CONFIG
        self._process: subprocess.Popen[bytes] | None = None
        self._started = _Job()
        self._jobs = {0: self._started}
        self._numbers = itertools.count(1)
        self._failure: str | None = None
        self._writing = threading.Lock()

    async def settings(self) -> Json:
        if not self._process and not self._failure:
            self._start()
        if not self._failure:
            await asyncio.wait([self._started.returned], timeout=STARTUP_SECONDS)
        message = self._started.returned.result() if self._started.returned.done() else None
        if not message:
            raise self._unusable()
        settings: Json = message["settings"]
        return settings

    async def keys(self) -> Keys:
        """Raises unless we may change them."""
        settings = await self.settings()
        return Keys(Path(settings["pki_dir"]), settings["key_store"])

    async def check_running(self) -> None:
        """A job for nobody shows whether the master takes jobs from us."""
        await self._publish("hotplate-nobody", "test.ping", ())

    async def answers(self, minion: str, seconds: float) -> bool:
        """Asks again and again. A late answer to an earlier ping counts."""
        pings = [await self._publish(minion, "test.ping", ())]
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            heard = [ping.returned for ping in pings if ping]
            if await _any_of(heard, min(left, ASK_EVERY)):
                self._check()
                return True
            if left > ASK_EVERY:
                pings.append(await self._publish(minion, "test.ping", ()))
        return False

    async def call(
        self, minion: str, function: str, arguments: Sequence[Any], *, patience: float, repeatable: bool
    ) -> Any:
        """Waits for as long as the minion says that it is working on it."""
        job = await self._publish(minion, function, arguments)
        if job is None:
            raise Unreachable(
                f"the Salt master has no accepted key for the minion '{minion}'",
                hint="a target is local, ssh://[USER@]HOST[:PORT], or a minion's id",
            )
        sent, probes = [job], list[_Job]()
        last_sign, denials = time.monotonic(), 0
        while not (answer := await _any_of([job.returned for job in sent], min(ASK_EVERY, patience))):
            for probe in [probe for probe in probes if probe.returned.done()]:
                probes.remove(probe)
                last_sign = time.monotonic()
                denials = 0 if (probe.returned.result() or {}).get("return") else denials + 1
            silent = time.monotonic() - last_sign >= patience
            if silent and repeatable:
                raise no_answer(minion, patience)
            if silent or (denials >= 3 and not repeatable):
                raise Uncertain(f"the minion '{minion}' gave no result for a command that it was sent")
            if denials and repeatable:  # it is there now, and missed the job
                sent.append(await self._publish(minion, function, arguments) or job)
                denials = 0
            jid = (sent[-1].published.result() or {}).get("jid")
            probes += filter(None, [await self._publish(minion, "saltutil.find_job", [jid])])
        if not (message := answer.result()):
            raise self._unusable() if repeatable else Uncertain(self._unusable().problems)
        if message["success"] is False:
            reason = str(message["return"]).strip().rpartition("\n")[2]
            raise OperationError(f"{function} failed on the minion '{minion}': {reason}")
        return message["return"]

    async def close(self) -> None:
        if process := self._process:
            terminate(process)
            await in_thread(process.wait)
            for pipe in filter(None, (process.stdin, process.stderr)):
                with suppress(OSError):
                    pipe.close()

    async def _publish(self, minion: str, function: str, arguments: Sequence[Any]) -> _Job | None:
        """None if the master does not know the minion."""
        await self.settings()
        self._check()
        number = next(self._numbers)
        self._jobs[number] = job = _Job()
        request = {"id": number, "minion": minion, "function": function, "arguments": arguments}
        await in_thread(lambda: self._write(json.dumps(request).encode() + b"\n"))
        await asyncio.wait([job.published], timeout=STARTUP_SECONDS)
        if not job.published.done() or not (message := job.published.result()):
            raise self._unusable()
        return job if message["jid"] else None

    def _write(self, line: bytes) -> None:
        assert self._process and self._process.stdin
        with self._writing, suppress(OSError, ValueError):  # the reader learns why
            self._process.stdin.write(line)
            self._process.stdin.flush()

    def _start(self) -> None:
        python = _salt_python()
        if not os.path.isfile(self._config) or not os.access(self._config, os.R_OK):
            self._failure = "that file cannot be read"
        elif not python:
            self._failure = "Salt is not installed here"
        else:
            try:
                self._process = spawn(
                    [*python, str(Path(__file__).with_name("master_client.py")), self._config]
                )
            except OSError as error:
                self._failure = f"cannot run {python[0]}: {error.strerror}"
            else:
                threading.Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        assert self._process and self._process.stdout
        with suppress(RuntimeError), self._process.stdout as lines:  # the loop may have closed
            for line in lines:
                with suppress(ValueError):
                    loop.call_soon_threadsafe(self._receive, json.loads(line))
            loop.call_soon_threadsafe(self._receive, {"fatal": "Salt's client ended"})

    def _receive(self, message: Json) -> None:
        if "fatal" in message:
            self._failure = self._failure or message["fatal"]
            for job in self._jobs.values():
                for future in (job.published, job.returned):
                    if not future.done():
                        future.set_result(None)
        else:
            job = self._jobs[message.get("id", 0)]
            future = job.published if "jid" in message else job.returned
            if not future.done():
                future.set_result(message)

    def _check(self) -> None:
        if self._failure:
            raise self._unusable()

    def _unusable(self) -> Unreachable:
        return Unreachable(
            f"cannot use the Salt master of {self._config}: {self._failure or 'it does not answer'}",
            hint="run this on the master; SALT_MASTER_CONFIG names its file, and HOTPLATE_SALT_PYTHON its Python",
        )


def no_answer(minion: str, patience: float) -> Unreachable:
    return Unreachable(f"the minion '{minion}' did not answer within {patience:g} s")


async def _any_of(
    futures: "list[asyncio.Future[Json | None]]", seconds: float
) -> "asyncio.Future[Json | None] | None":
    if not futures:
        await asyncio.sleep(seconds)
        return None
    done, _ = await asyncio.wait(futures, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    return next(iter(done), None)
