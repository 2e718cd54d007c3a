"""A lock in an object store: an object that its holder renews. The store's clock ends it, not ours."""

import json
import os
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from functools import cache
from pathlib import Path

from hotplate.model.errors import OperationError
from .objects import Folder

NAME = "lease"
SECONDS = 60
RENEWALS = 6  # in that time
TRUSTED_SHARE = 0.75  # of that time: the rest is for requests under way, and for the store's rounding


class LeaseLost(Exception):
    pass


class Lease(ABC):
    def __init__(self, folder: Folder, holder: str) -> None:
        self._folder = folder
        self.id = os.urandom(8).hex()
        self.seconds, self.period = SECONDS, SECONDS / RENEWALS
        claim = {"id": self.id, "holder": holder, "machine": _machine(), "pid": os.getpid()}
        self._claim = json.dumps(claim).encode()
        self._renewed = self._confirmed = Moment()

    @abstractmethod
    async def take(self) -> str | None:
        """None if it is now ours. Otherwise who has it, or is about to."""

    @abstractmethod
    async def _extend(self) -> None:
        """Must not take it from another, and raises LeaseLost unless it is still ours."""

    async def add(self, folder: Folder, name: str, data: bytes) -> bool:
        """Write an object that no successor's can be lost to. False if a successor was there first."""
        return await folder.add(name, data)

    async def renew(self) -> None:
        self._check_time()
        began = Moment()
        with suppress(OperationError):  # there is time to try again
            await self._extend()
            self._renewed = began

    async def confirm(self, *, within: float = 0) -> None:
        """Raises LeaseLost unless the store says that it is ours, or said so `within` that many seconds."""
        self._check_time()
        if self._confirmed.age() >= within:
            began = Moment()
            if not self._is_ours(claim := await self._folder.get(NAME)):
                rival = living_holder(claim)
                raise LeaseLost(f"it is now held by {rival}" if rival else "its lease expired or was removed")
            self._confirmed = began

    async def release(self) -> None:
        with suppress(OperationError, LeaseLost):
            await self.confirm()
            await self._folder.delete(NAME)

    def _is_ours(self, claim: bytes | None) -> bool:
        return claim is not None and claim.startswith(self._claim)

    def _check_time(self) -> None:
        if self._renewed.age() > self.seconds * TRUSTED_SHARE:
            raise LeaseLost("its lease could not be renewed in time")


class Moment:
    """By two clocks: one can be set back, and the other stands still while a laptop sleeps."""

    def __init__(self) -> None:
        self._wall, self._steady = time.time(), time.monotonic()

    def age(self) -> float:
        return max(time.time() - self._wall, time.monotonic() - self._steady)


def living_holder(claim: bytes | None) -> str | None:
    """Who made a claim, unless that was a process of this very machine which has ended."""
    if claim is None:
        return None
    try:
        fields = json.loads(claim.partition(b"\n")[0])  # a renewal may add a line
        if _machine() and fields["machine"] == _machine() and fields["pid"] > 0:
            with suppress(PermissionError):
                os.kill(fields["pid"], 0)
        return str(fields["holder"])
    except ProcessLookupError:
        return None
    except (ValueError, TypeError, KeyError, OverflowError):
        return ""


@cache
def _machine() -> str:
    """The same for two processes only if they share their process ids. Empty where that cannot be told."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        # The host name tells apart machines that were restored from one memory snapshot.
        return f"{os.uname().nodename} {boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""
