"""The hosts of one run, by target."""

import asyncio
import re
from typing import TYPE_CHECKING

from hotplate.model.errors import InputError
from .base import AT_ONCE, PATIENCE, Host
from .local import LocalHost

if TYPE_CHECKING:
    from .master import Master

LOCAL = "local"
_MINION_ID = re.compile(r"[^\s/\\\x00-\x1f\x7f,*?\[\]]{1,255}")


def check_target(target: str) -> None:
    """Raises InputError unless it is `local`, an SSH address, or what a minion's id can be."""
    if target.startswith("ssh://"):
        from .ssh import ssh_arguments

        ssh_arguments(target)
    elif not _MINION_ID.fullmatch(target) or target in (".", ".."):
        raise InputError(
            f"'{target}' is not a target", hint="write local, ssh://[USER@]HOST[:PORT], or one minion's id"
        )


class Hosts:
    """Nothing is connected until a host is first used. Leaving the `async with` closes it all."""

    def __init__(self, *, at_once: int = AT_ONCE, master_config: str | None = None) -> None:
        self._at_once = at_once
        self._master_config = master_config
        self._hosts: dict[tuple[str, bool], Host] = {}
        self._master: Master | None = None

    async def __aenter__(self) -> "Hosts":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await asyncio.gather(*(host.close() for host in self._hosts.values()))
        if self._master:
            await self._master.close()

    @property
    def master(self) -> "Master":
        """The Salt master on this machine."""
        if self._master is None:
            from .master import Master

            self._master = Master(self._master_config)
        return self._master

    def get(self, target: str, *, sudo: bool = False, patience: float = PATIENCE) -> Host:
        """`patience` is the seconds for which it is tried again while it does not answer."""
        if (target, sudo) not in self._hosts:
            check_target(target)
            self._hosts[target, sudo] = self._open(target, sudo, patience)
        return self._hosts[target, sudo]

    def _open(self, target: str, sudo: bool, patience: float) -> Host:
        if target == LOCAL:
            return LocalHost(target, sudo=sudo, at_once=self._at_once, patience=patience)
        if target.startswith("ssh://"):
            from .ssh import SshHost

            return SshHost(target, sudo=sudo, at_once=min(self._at_once, AT_ONCE), patience=patience)
        from .minion import MinionHost

        return MinionHost(target, self.master, sudo=sudo, at_once=self._at_once, patience=patience)
