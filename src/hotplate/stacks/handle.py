"""Where a stack is, and how each operation on it is run."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from hotplate.model.errors import InputError
from hotplate.model.plan import Pause
from hotplate.model.records import Event
from hotplate.runtime import Runtime, run
from .session import Session, Settings, check_name, open_stack
from .validation import File

T = TypeVar("T")


class Handle:
    def __init__(
        self,
        name: str,
        *,
        cloud: str | None = None,
        state: File | None = None,
        parallel: int | None = None,
        lock_timeout: float = 0,
        sandbox_strict: bool = False,
        on_event: Callable[[Event], None] | None = None,
        on_pause: Callable[[Pause], bool] | None = None,
    ) -> None:
        if parallel is not None and parallel < 1:
            raise InputError("parallel must be at least 1")
        self.name = check_name(name)
        self._settings = Settings(
            cloud, state, parallel, sandbox_strict, lock_timeout, on_event, on_pause=on_pause
        )


def in_session(
    stack: Handle,
    work: Callable[[Session], Awaitable[T]],
    *,
    write: bool = False,
    brings_secrets: Callable[[], bool] = lambda: False,
) -> T:
    """How every operation runs."""

    async def opened(runtime: Runtime) -> T:
        async with open_stack(
            stack.name, stack._settings, runtime, write=write, brings_secrets=brings_secrets
        ) as session:
            return await work(session)

    return run(opened)
