"""A host that the system's OpenSSH reaches, over one shared connection."""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress

from hotplate.model.errors import InputError, Uncertain
from .base import GRACE, Command, Completed, Host, Unreachable
from .local import in_thread, run_here, spawn, terminate

_URL = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@\\$-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ipv6>[0-9a-fA-F:][\w:.%]*)\])"
    r"(?::(?P<port>[0-9]{1,5}))?/?",
    re.ASCII,
)
# Trying again would not help, and might get us banned.
_FINAL = re.compile("Permission denied|Host key verification|Too many authentication|[Cc]onfig(uration)? ")
# What comes before it is the chatter of a login script.
_BEGIN = "hotplate-output-begins"
SSH_FAILED = 255


def ssh_arguments(url: str) -> list[str]:
    match = _URL.fullmatch(url)
    if not match or not 0 < int(match["port"] or 22) < 65536:
        has_password = re.match(r"ssh://[^@]*:[^@]*@", url)
        raise InputError(
            "an SSH target cannot hold a password" if has_password else f"'{url}' is not an SSH target",
            hint="write ssh://[USER@]HOST[:PORT], and log in with a key",
        )
    user = ["-l", match["user"]] if match["user"] else []
    port = ["-p", match["port"]] if match["port"] else []
    return [*user, *port, "--", match["host"] or match["ipv6"]]


class SshHost(Host):
    settings: Sequence[str] = ()  # these outrank the user's config

    def __init__(self, name: str, *, sudo: bool, at_once: int, patience: float) -> None:
        super().__init__(name, sudo=sudo, at_once=at_once, patience=patience)
        self._destination = ssh_arguments(name)
        self._folder: str | None = None
        self._master: subprocess.Popen[bytes] | None = None
        self._connecting = asyncio.Lock()

    def _ssh(self, remote: str, *options: str) -> list[str]:
        config = os.environ.get("HOTPLATE_SSH_CONFIG")
        settings = ("BatchMode=yes", "ControlPersist=no", "ClearAllForwardings=yes", "RemoteCommand=none")
        return [
            "ssh",
            *(["-F", config] if config else []),
            *(f"-o{setting}" for setting in (*settings, *self.settings)),
            *("-S", f"{self._folder}/socket", *options, *self._destination, remote),
        ]

    async def _connect(self) -> None:
        async with self._connecting:
            if self._master and self._master.poll() is None:
                return
            deadline, pause = time.monotonic() + self._patience, 0.25
            while not self._silence and (reason := await self._open(deadline)):
                if _FINAL.search(reason) or time.monotonic() + pause >= deadline:
                    hint = "check that ssh reaches it without asking anything"
                    self._silence = Unreachable(f"cannot reach {self.name}: {reason}", hint=hint)
                else:
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, 4)
            if self._silence:
                raise Unreachable(self._silence.problems)

    async def _open(self, deadline: float) -> str | None:
        """Gives the reason for a failure. The connection ends with its input, and so with this process."""
        await self.close()
        # A socket's path must be short, and TMPDIR need not be.
        parent = None if len(tempfile.gettempdir()) < 50 else "/tmp"
        self._folder = tempfile.mkdtemp(prefix="hotplate-ssh-", dir=parent)
        options = ("-T", "-oControlMaster=yes", "-oServerAliveInterval=5", "-oServerAliveCountMax=4")
        try:
            self._master = master = spawn(self._ssh(f"echo {_BEGIN}; exec cat", *options))
        except OSError as error:
            raise Unreachable(f"cannot run ssh: {error.strerror}", hint="install OpenSSH's client") from None

        def wait_for_login() -> str | None:
            assert master.stdout and master.stderr
            if any(_BEGIN.encode() in line for line in master.stdout):
                return None
            return Completed(SSH_FAILED, stderr=master.stderr.read()).complaint

        try:
            return await asyncio.wait_for(in_thread(wait_for_login), max(deadline - time.monotonic(), GRACE))
        except asyncio.TimeoutError:
            terminate(master)
            return f"no answer within {self._patience:g} s"

    async def _execute(self, command: Command) -> Completed:
        remote = f"echo {_BEGIN}; exec {shlex.join(command.argv)}"
        for _ in range(2):
            await self._connect()
            argv = self._ssh(remote, "-T", "-oControlMaster=no")
            done = await run_here(argv, command.stdin, command.timeout + 3 * GRACE)
            _, began, stdout = done.stdout.partition(f"{_BEGIN}\n".encode())
            if began and (done.code != SSH_FAILED or await self._is_connected()):
                return Completed(done.code, stdout, done.stderr)
            if not command.read_only:
                break
        raise Uncertain(f"the connection to {self.name} was lost during a command: {done.complaint}")

    async def _is_connected(self) -> bool:
        """ssh reports its own failure with an exit code that a command may give too."""
        alive = self._ssh("true", "-T", "-oControlMaster=no", "-oProxyCommand=false")
        return (await run_here(alive, b"", self._patience + GRACE)).code == 0

    async def attached(self, argv: Sequence[str], *, terminal: bool) -> list[str]:
        await self._connect()
        remote = shlex.join(self._as_root(argv))
        return self._ssh(remote, "-t" if terminal else "-T", "-oControlMaster=no", "-oLogLevel=ERROR")

    async def close(self) -> None:
        if master := self._master:
            self._master = None
            terminate(master)
            with suppress(asyncio.TimeoutError, OSError, ValueError):
                await asyncio.wait_for(in_thread(master.communicate), GRACE)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
