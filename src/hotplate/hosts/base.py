"""What every way of reaching a host has in common."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from hotplate.model.errors import InputError, OperationError

log = logging.getLogger("hotplate.hosts")

# With its defaults, sshd refuses an eleventh channel on one connection.
AT_ONCE = 8
PATIENCE = 20.0  # seconds for which a silent host is tried again
GRACE = 5  # seconds between asking a command to stop and killing it
_KILLED_BY_TIMEOUT = (124, 137, 143, -9, -15)


class Unreachable(OperationError):
    """The host did not answer, and nothing was run on it."""

    had_no_effect = True


class TimedOut(OperationError):
    """A command overran its time limit, and was stopped."""


@dataclass(frozen=True)
class Completed:
    code: int  # 127 if there is no such program
    stdout: bytes = b""
    stderr: bytes = b""

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")

    @property
    def complaint(self) -> str:
        """Why it failed, in its own last words."""
        lines = (self.stderr.strip() or self.stdout.strip()).decode(errors="replace").splitlines()
        return "\n".join(line.rstrip()[:500] for line in lines[-8:]) or f"exit code {self.code}"


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    stdin: bytes
    timeout: float
    secret: bool
    read_only: bool


class Host:
    largest_transfer = 16 * 2**20  # bytes of a file in one command, which holds them in memory

    has_timeout = True  # the program of that name

    def __init__(self, name: str, *, sudo: bool, at_once: int, patience: float) -> None:
        self.name = name
        self._sudo = sudo
        self._patience = patience
        self._slots = asyncio.Semaphore(at_once)
        self._silence: Unreachable | None = None

    async def run(
        self,
        argv: Sequence[str],
        *,
        stdin: bytes | str = b"",
        timeout: float = 60,
        secret: bool = False,
        read_only: bool = False,
        what: str | None = None,
    ) -> Completed:
        """No shell sees `argv`, but others can: secrets belong in `stdin`. Any exit code is a result.

        With `secret`, input and output are kept out of Salt's events and job cache. A `read_only`
        command may be sent again. `what` names it in messages. Raises Unreachable, TimedOut, or
        Uncertain if the host was lost meanwhile.
        """
        if any("\0" in word for word in argv):
            raise InputError("a command's arguments cannot hold a NUL character")
        what = what or argv[0]
        data = stdin.encode() if isinstance(stdin, str) else stdin
        # The host keeps the time itself, so that the limit holds even if we are killed or cut off.
        limit = ("timeout", "-k", str(GRACE), str(math.ceil(timeout))) if self.has_timeout else ()
        limited = self._as_root((*limit, *argv))
        command = Command(limited, data, timeout, secret, read_only)
        async with self._slots:
            if self._silence:
                raise Unreachable(self._silence.problems)
            began = time.monotonic()
            try:
                done = await self._execute(command)
            except Unreachable as error:
                self._silence = error
                raise
            except asyncio.TimeoutError:
                done = Completed(_KILLED_BY_TIMEOUT[0])
        seconds = time.monotonic() - began
        log.debug("%s: %s: exit code %d after %.2f s", self.name, what, done.code, seconds)
        if done.code in _KILLED_BY_TIMEOUT and seconds >= timeout:
            raise TimedOut(f"{what} did not finish within {timeout:g} s on {self.name}")
        if self._sudo and done.code == 1 and done.stderr.startswith(b"sudo:"):
            hint = "sudo must work there without a password"
            raise Unreachable(f"cannot become root on {self.name}: {done.complaint}", hint=hint)
        return done

    async def attached(self, argv: Sequence[str], *, terminal: bool) -> list[str] | None:
        """A local command line that runs `argv` with live input and output, if this way allows that."""
        return None

    async def close(self) -> None:
        pass

    async def _execute(self, command: Command) -> Completed:
        raise NotImplementedError

    def _as_root(self, argv: Sequence[str]) -> tuple[str, ...]:
        return ("sudo", "-n", "--", *argv) if self._sudo else tuple(argv)
