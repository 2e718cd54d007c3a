"""What each kind of store offers: documents as opaque text, and a lock for each stack."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import field

from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError, Refused
from hotplate.model.records import StackKey

FORMAT = 2  # the newest. A store stays at 1 until it holds something that version 1 lacks.
SHARED = "shared:"  # starts the token of one: see sharing.py
EVENTS_KEPT = 20_000


@dataclass
class Documents:
    """A stack as it is stored, or a change to that, in which None drops a record."""

    stack: str | None = None
    records: dict[str, str | None] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    format: int = 1  # the oldest version that can hold them


class Hold(ABC):
    """The lock on one stack."""

    def __init__(self, key: StackKey) -> None:
        self.key = key
        self.on_lost: Callable[[OperationError], None] = lambda error: None
        self._heartbeat: asyncio.Task[None] | None = None

    @abstractmethod
    async def write(self, documents: Documents, *, replace: bool = False) -> None:
        """Durably, and all or nothing. With `replace`, whatever the stack had before goes."""

    @abstractmethod
    async def release(self) -> None:
        """Never raises: a lock that cannot be released frees itself."""

    def lost(self, why: str) -> OperationError:
        return OperationError(f"the lock on stack '{self.key.name}' was lost: {why}")

    def keep_alive(self, beat: Callable[[], Awaitable[None]], seconds: float) -> None:
        """Call `beat` now and then. It raises once the lock is lost."""

        async def keep() -> None:
            try:
                while True:
                    await asyncio.sleep(seconds)
                    await beat()
            except OperationError as error:
                self.on_lost(error)

        self._heartbeat = asyncio.create_task(keep())

    async def stop_beating(self) -> None:
        if self._heartbeat:
            self._heartbeat.cancel()
            await asyncio.gather(self._heartbeat, return_exceptions=True)


class Backend(ABC):
    """Only a writer creates anything."""

    where: str  # for messages, such as "the state file /x/state.db"; never holds a password
    container = ""  # in the project's own Swift, if that is where it is
    lock_pause = 0.1  # seconds between tries
    is_private = True  # if not, others can read it, and it takes secrets only sealed

    @abstractmethod
    async def stacks(self, project: str, region: str) -> list[str]: ...

    @abstractmethod
    async def load(self, key: StackKey) -> Documents:
        """The stack and its records, as of one moment. Events need not be filled in."""

    @abstractmethod
    async def events(self, key: StackKey) -> list[str]: ...

    @abstractmethod
    async def try_lock(self, key: StackKey, holder: str) -> Hold | str:
        """The lock, or the `holder` of whoever has it: empty if they have not said yet."""

    async def check_privacy(self, project: str, region: str) -> None:
        """By reading alone, refuses a public store that otherwise only a writer would."""
        return

    @abstractmethod
    async def close(self) -> None: ...


def damaged(where: str, cause: object) -> Refused:
    return Refused(
        f"{where} is damaged, or is not Hotplate's: {cause}",
        hint="it was left untouched; restore it from a backup, or name another with --state and add --recover",
    )


def check_format(where: str, version: int) -> None:
    if version > FORMAT:
        raise Refused(
            f"{where} has the newer format {version}, and this Hotplate reads up to {FORMAT}",
            hint="it was left untouched; upgrade Hotplate",
        )
