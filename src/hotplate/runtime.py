"""Runs a coroutine for a synchronous caller, on a loop and a thread of its own.

Salt imports us and forks, so no loop, pool or signal handler outlives a call.
"""

import asyncio
import queue
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from hotplate.model.errors import Refused

T = TypeVar("T")


class Runtime:
    def __init__(self) -> None:
        self.stop = asyncio.Event()
        self._writing = False
        self._for_caller: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = (
            queue.SimpleQueue()
        )
        self._task: asyncio.Task[Any] | None = None

    async def in_caller(self, work: Callable[[], T]) -> T:
        """Run a callback that may block, such as a prompt, on the caller's thread."""
        answer: Future[T] = Future()
        self._for_caller.put((work, answer))
        return await asyncio.wrap_future(answer)

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Meanwhile an interruption only sets `stop`, so that what is in flight can be recorded."""
        self._writing = True
        try:
            yield
        finally:
            self._writing = False

    def interrupt(self) -> None:
        """From any thread."""
        if self._task is None:
            self.stop.set()
        else:
            with suppress(RuntimeError):  # the loop has just closed
                self._task.get_loop().call_soon_threadsafe(self._interrupt)

    def _interrupt(self) -> None:
        is_first = not self.stop.is_set()
        self.stop.set()
        if self._task and is_first and not self._writing:
            self._task.cancel()

    def _serve_caller(self) -> None:
        while job := self._for_caller.get():
            work, answer = job
            if answer.set_running_or_notify_cancel():
                try:
                    answer.set_result(work())
                except Exception as error:
                    answer.set_exception(error)
                except BaseException:  # such as Ctrl-C, or sys.exit in a callback
                    answer.set_exception(Refused("interrupted"))
                    raise


def run(work: Callable[[Runtime], Awaitable[T]]) -> T:
    """A KeyboardInterrupt stops the work gently, and a second one is passed on at once."""
    runtime = Runtime()
    result: Future[T] = Future()

    async def main() -> T:
        runtime._task = asyncio.current_task()
        if runtime.stop.is_set():
            raise asyncio.CancelledError
        return await work(runtime)

    def in_thread() -> None:
        try:
            result.set_result(asyncio.run(main()))
        except BaseException as error:
            result.set_exception(error)
        runtime._for_caller.put(None)

    threading.Thread(target=in_thread, name="hotplate", daemon=True).start()
    try:
        runtime._serve_caller()
    except BaseException as interruption:
        runtime.interrupt()
        if not result.done():
            runtime._serve_caller()
        is_exit = not isinstance(interruption, KeyboardInterrupt)
        if isinstance(result.exception(), asyncio.CancelledError) or is_exit:
            raise
    if isinstance(result.exception(), asyncio.CancelledError) and runtime.stop.is_set():
        raise Refused("interrupted")
    return result.result()
