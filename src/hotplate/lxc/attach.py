"""Running a command in a container."""

import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from hotplate.hosts import Completed
from hotplate.hosts.local import in_thread
from hotplate.model.errors import Refused
from .container.listing import ContainerInfo
from .container.shell import PATH
from .fleet import Entry, Fleet, check_names


async def find_running(fleet: Fleet, name: str) -> Entry:
    check_names([name])
    found = (await fleet.inventory()).require(name)
    refuse_unless_running(found.info)
    return found


def refuse_unless_running(info: ContainerInfo) -> None:
    if info.state != "running":  # attaching to a frozen one would hang
        verb = {"frozen": "unfreeze", "stopped": "start"}.get(info.state)
        raise Refused(f"'{info.name}' is {info.state}", hint=verb and f"hotplate lxc {verb} {info.name}")


async def execute(found: Entry, argv: Sequence[str], *, live: bool, stdin: bytes | None = None) -> Completed:
    """With `live`, and a host that allows it, output goes straight to ours and the result has none."""
    info, host = found.info, found.host
    terminal = live and all(map(os.isatty, range(3)))
    variables = [PATH, "HOME=/root", *([f"TERM={os.environ.get('TERM', 'dumb')}"] if terminal else [])]
    settings = [word for variable in variables for word in ("--set-var", variable)]
    attach = ["lxc-attach", "-P", info.path, "-n", info.name, "--clear-env", *settings, "--", *argv]
    if live and (command := await host.connection.attached(attach, terminal=terminal)):
        return Completed(await _run_attached(command, terminal))
    stdin = await in_thread(_read_input) if stdin is None else stdin
    return await host.connection.run(
        attach, stdin=stdin, timeout=host.timeouts.exec, secret=True, what=argv[0]
    )


def _read_input() -> bytes:
    if sys.stdin is None or sys.stdin.isatty() or not hasattr(sys.stdin, "buffer"):
        return b""
    return sys.stdin.buffer.read()


async def _run_attached(command: list[str], terminal: bool) -> int:
    """lxc-attach takes over any file that it is given as a stream, changing its owner, so it gets pipes."""
    pipe = None if terminal else subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)
    try:
        if process.stdin and process.stdout and process.stderr:
            threading.Thread(
                target=_copy, args=(0, process.stdin.fileno(), process.stdin), daemon=True
            ).start()
            streams = (process.stdout, 1), (process.stderr, 2)
            for copying in [in_thread(lambda s=s, to=to: _copy(s.fileno(), to, s)) for s, to in streams]:  # type: ignore[misc]
                await copying
        code = await in_thread(process.wait)
    finally:
        with suppress(OSError):
            process.terminate()
    return code if code >= 0 else 128 - code


def _copy(source: int, destination: int, pipe: IO[bytes]) -> None:
    with suppress(OSError), pipe:
        while data := os.read(source, 65536):
            while data:
                data = data[os.write(destination, data) :]
