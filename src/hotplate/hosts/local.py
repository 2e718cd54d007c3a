"""This machine."""

import asyncio
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from .base import GRACE, Command, Completed, Host

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> "asyncio.Future[T]":
    """On a thread of its own, which holds up neither other work nor our exit."""
    result: Future[T] = Future()
    result.set_running_or_notify_cancel()

    def main() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=main, daemon=True).start()
    return asyncio.wrap_future(result)


def spawn(argv: Sequence[str]) -> "subprocess.Popen[bytes]":
    """In a session of its own, so that Ctrl-C reaches only us. Salt's loop would clash with asyncio's way."""
    pipe = subprocess.PIPE
    return subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)


def terminate(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGTERM)


async def run_here(argv: Sequence[str], stdin: bytes, timeout: float) -> Completed:
    """Raises asyncio.TimeoutError."""
    try:
        process = spawn(argv)
    except OSError as error:
        return Completed(127, stderr=f"cannot run {argv[0]}: {error.strerror}".encode())
    try:
        stdout, stderr = await asyncio.wait_for(in_thread(lambda: process.communicate(stdin)), timeout)
    except BaseException:
        terminate(process)
        raise
    return Completed(process.returncode, stdout, stderr)


class LocalHost(Host):
    async def _execute(self, command: Command) -> Completed:
        return await run_here(command.argv, command.stdin, command.timeout + 2 * GRACE)

    async def attached(self, argv: Sequence[str], *, terminal: bool) -> list[str]:
        return list(self._as_root(argv))
