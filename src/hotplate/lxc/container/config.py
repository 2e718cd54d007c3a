"""A container's config file, edited so that every line that is not ours stays as it is."""

import posixpath
from collections.abc import Callable, Sequence
from dataclasses import dataclass

ROOTFS = "lxc.rootfs.path"
_LAYERED = ("overlay", "overlayfs", "aufs")
_STORES = (*_LAYERED, "dir", "loop", "lvm", "btrfs", "zfs", "rbd", "nbd")


def _entry(line: str) -> tuple[str, str] | None:
    key, equals, value = (part.strip() for part in line.partition("="))
    if not equals or not key.startswith("lxc."):
        return None
    quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
    return key, value[1:-1] if quoted else value


@dataclass(frozen=True)
class Storage:
    kind: str
    written: str  # where the container's own files go
    beneath: tuple[str, ...] = ()  # what an overlay only reads


class Config:
    def __init__(self, text: str = "") -> None:
        self._lines = [(line, _entry(line)) for line in text.removesuffix("\n").split("\n")] if text else []

    @property
    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self._lines)

    def copy(self) -> "Config":
        return Config(self.text)

    def settings(self) -> dict[str, list[str]]:
        """Each key's values. As in LXC, an empty value clears those before it."""
        found: dict[str, list[str]] = {}
        for _, entry in self._lines:
            if entry:
                key, value = entry
                found[key] = [*found.get(key, ()), value] if value else [""]
        return found

    def values(self, key: str) -> list[str]:
        return self.settings().get(key, [])

    def value(self, key: str) -> str | None:
        return (self.values(key) or [""])[-1] or None

    def remove(self, matches: Callable[[str], bool]) -> None:
        self._lines = [(line, entry) for line, entry in self._lines if not entry or not matches(entry[0])]

    def set(self, key: str, values: Sequence[str]) -> None:
        """A changed key moves to the end, where it wins over any included file."""
        if self.values(key) != list(values):
            self.remove(key.__eq__)
            self._lines += Config("".join(f"{key} = {value}\n" for value in values))._lines

    def differences(self, other: "Config") -> list[str]:
        ours, theirs = self.settings(), other.settings()
        return [key for key in {**ours, **theirs} if ours.get(key) != theirs.get(key)]

    @property
    def storage(self) -> Storage | None:
        value = self.value(ROOTFS) or self.value("lxc.rootfs")
        if not value:
            return None
        kind, _, rest = value.partition(":")
        if kind not in _STORES:
            kind, rest = "dir", value
        parts = rest.split(":") if kind in _LAYERED else [rest]
        *beneath, written = (posixpath.normpath(part) for part in parts)
        return Storage("overlay" if kind in _LAYERED else kind, written, tuple(beneath))

    @property
    def template(self) -> str | None:
        """From the remark that lxc-create leaves."""
        for line, _ in self._lines[:3]:
            if line.startswith("# Template used to create this container:"):
                return posixpath.basename(line.partition(":")[2].strip()).removeprefix("lxc-")
        return None
