"""The entries of a `file_map`: what each one copies, and which modes it sets."""

import hashlib
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hotplate.model.errors import InputError
from . import scripts, upload
from .host import LxcHost
from .listing import ContainerInfo, is_within
from .shell import AWAIT_BOOT

_USUAL = (stat.S_IFREG | 0o644, stat.S_IFDIR | 0o755)  # left out of the notes, to keep those small


@dataclass(frozen=True)
class Copy:
    source: Path
    to: str
    key: str  # stays the same when its source is edited, or is in another checkout
    version: str  # changes with its source, and with any that could write over it
    modes: Mapping[str, int]
    earlier: Sequence["Copy"]  # the entries before it that it overlaps

    @property
    def unusual_modes(self) -> dict[str, int]:
        return {name: mode for name, mode in self.modes.items() if mode not in _USUAL}

    def path(self, name: str) -> str:
        return self.to.rstrip("/") + name

    def _modes_to_set(self, info: ContainerInfo) -> dict[str, int]:
        """A file that is there keeps its mode, unless its source's has changed or an earlier entry made it."""
        now, noted = self.unusual_modes, info.notes.get("modes", {}).get(self.key)
        before = noted if isinstance(noted, dict) else now
        ours = {
            copy.path(name)
            for copy in self.earlier
            for name, mode in copy.modes.items()
            if stat.S_ISREG(mode)
        }
        return {
            name: mode
            for name, mode in self.modes.items()
            if before.get(name) != now.get(name) or self.path(name) in ours
        }

    async def send(self, host: LxcHost, info: ContainerInfo) -> None:
        await scripts.wait_for_earlier(host, info)
        # While it boots, it may empty /tmp or mount something over the destination.
        await host.inside(info, [AWAIT_BOOT, ":"], "wait for it to boot", host.timeouts.start)
        await upload.send(host, info, self.source, self.to)
        if modes := self._modes_to_set(info):
            await upload.set_modes(host, info, self.source, self.to, modes)


def read(entries: Mapping[str, str]) -> list[Copy]:
    """Raises InputError for a source that cannot be read."""
    copies: list[Copy] = []
    for written, destination in entries.items():
        source, to = Path(written), upload.target(written, destination)
        top = to.rstrip("/")
        earlier = [copy for copy in copies if is_within(top, copy.path("")) or is_within(copy.path(""), top)]
        name = "" if source.is_dir() else source.name  # a file may land in a folder, under its own name
        alike = sum(copy.key.endswith(f" {name} {to}") for copy in earlier)
        try:
            fingerprint, modes = upload.fingerprint(source), upload.modes(source)
        except InputError as error:
            raise InputError(f"file_map: {error.problems[0].message}") from None
        key = f"{alike} {name} {to}"
        version = hashlib.sha256(ascii([key, fingerprint, *(copy.version for copy in earlier)]).encode())
        copies.append(Copy(source, to, key, version.hexdigest(), modes, earlier))
    return copies
