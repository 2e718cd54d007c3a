"""Finding a profile's `script`, and running a user's script inside a container."""

import shlex
from contextlib import suppress
from pathlib import Path

from hotplate.files import decode, read_text
from hotplate.hosts import Unreachable
from hotplate.model.errors import InputError
from .creation import cached_by_minion
from .host import LxcHost
from .listing import ContainerInfo
from .shell import words, write_file

SALTS_OWN = "bootstrap-salt"
TEMPORARY_FOLDER = """t=$(mktemp -d) || exit; trap 'rm -rf "$t"' EXIT"""


async def find(name: str, host: LxcHost) -> str:
    """Its text. It is looked for where salt-cloud looks, and then on the host, where its LXC driver did."""
    if "://" in name:
        name = await cached_by_minion(host, name, host.timeouts.read)
    elif found := _find_here(name, list(host.script_folders)):
        return found
    if name.startswith("/"):
        return decode((await host.read([f"cat {words(name)}"], "read the bootstrap script")).stdout, name)
    with suppress(Unreachable):
        if found := _find_here(name, [Path((await host.pool.master.settings())["scripts"])]):
            return found
    raise InputError(
        f"script: there is no bootstrap script '{name}'", hint="give a path, or put it in cloud.deploy.d"
    )


def _find_here(name: str, folders: list[Path]) -> str | None:
    for path in (folder / f"{name}{ending}" for folder in folders or [Path("/")] for ending in ("", ".sh")):
        with suppress(OSError):
            if path.is_file():
                return read_text(path)
    return None


async def wait_for_earlier(host: LxcHost, info: ContainerInfo) -> None:
    await host.inside(info, [":"], "wait for an earlier run's script", host.timeouts.bootstrap, alone=True)


def interpreter(text: str, shell: str | None) -> list[str]:
    """Its first line is read here, since the container's /tmp may not allow programs."""
    if shell:
        return shlex.split(shell)
    named = text.partition("\n")[0][2:].strip() if text.startswith("#!") else ""
    return named.split(None, 1) or ["sh"]


def run(text: str, program: list[str], arguments: str = "") -> list[str]:
    """`arguments` is shell text, and $t is a temporary folder."""
    return [
        write_file('"$t/script"', text),
        # Into a file, since a daemon that it starts would hold a pipe open for ever.
        f'{words(*program)} "$t/script" {arguments} >"$t/log" 2>&1 ||',
        '{ code=$?; tail -n 7 "$t/log" >&2; echo "it ended with exit code $code" >&2; exit 1; }',
    ]
