"""Where a stack is, and how each operation on it is run."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from hotplate.model.errors import InputError
from hotplate.model.plan import Pause
from hotplate.model.records import Event
from hotplate.runtime import Runtime, run
from .session import Session, check_name, open_stack, settings_for
from .validation import File

if TYPE_CHECKING:
    from hotplate.cloud.callers import Caller

T = TypeVar("T")


class Handle:
    def __init__(
        self,
        name: str,
        *,
        cloud: "str | Caller | None" = None,
        state: File | None = None,
        parallel: int | None = None,
        lock_timeout: float = 0,
        sandbox_strict: bool = False,
        on_event: Callable[[Event], None] | None = None,
        on_pause: Callable[[Pause], bool] | None = None,
        id: str | None = None,
    ) -> None:
        if parallel is not None and parallel < 1:
            raise InputError("parallel must be at least 1")
        self.name = check_name(name)
        self._settings = settings_for(
            cloud, state, parallel, sandbox_strict, lock_timeout, on_event, on_pause=on_pause, stack_id=id
        )
        self._running: set[Runtime] = set()

    def interrupt(self) -> None:
        """From another thread: stop the call that is under way, as Ctrl-C would. It raises once all is recorded."""
        for runtime in list(self._running):
            runtime.interrupt()


def in_session(
    stack: Handle,
    work: Callable[[Session], Awaitable[T]],
    *,
    write: bool = False,
    brings_secrets: Callable[[], bool] = lambda: False,
) -> T:
    """How every operation runs."""

    async def opened(runtime: Runtime) -> T:
        stack._running.add(runtime)
        try:
            async with open_stack(
                stack.name, stack._settings, runtime, write=write, brings_secrets=brings_secrets
            ) as session:
                return await work(session)
        finally:
            stack._running.discard(runtime)

    return run(opened)
