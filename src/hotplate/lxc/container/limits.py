"""Memory and CPU limits, under the keys that this host's cgroups obey. LXC ignores the others silently."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from hotplate.model.errors import Refused

MEGABYTE = 2**20
V1, V2 = "lxc.cgroup.", "lxc.cgroup2."


# Each option's file in cgroup v1, and in v2. Its name starts with that of the controller.
LIMITS = {
    "memory": ("memory.limit_in_bytes", "memory.max"),
    "cpu": ("cpuset.cpus", "cpuset.cpus"),
    "cpuset": ("cpuset.cpus", "cpuset.cpus"),
    "cpushare": ("cpu.shares", "cpu.weight"),
}
# What a running container goes back to once a limit is taken away.
_UNLIMITED = {
    f"{V1}memory.limit_in_bytes": "-1",
    f"{V2}memory.max": "max",
    f"{V1}cpu.shares": "1024",
    f"{V2}cpu.weight": "100",
    f"{V1}pids.max": "max",
    f"{V2}pids.max": "max",
}


def keys_of(option: str) -> tuple[str, str]:
    old, new = LIMITS[option]
    return V1 + old, V2 + new


def cores(text: str) -> list[int]:
    """From a list such as 0,2-3. Raises ValueError."""
    if not re.fullmatch(r"[0-9]{1,4}(-[0-9]{1,4})?(, ?[0-9]{1,4}(-[0-9]{1,4})?)*", text):
        raise ValueError(f"must be a list of cores, such as '0,2-3', not {text[:40]!r}")
    spans = [[int(end) for end in part.split("-")] for part in text.split(",")]
    if any(span[0] > span[-1] for span in spans):
        raise ValueError("a range of cores must begin with the lower one")
    return sorted({core for span in spans for core in range(span[0], span[-1] + 1)})


def _cores_or_none(text: str | None) -> list[int]:
    try:
        return cores(text or "")
    except ValueError:
        return []


def byte_count(text: str | None) -> int:
    """0 for no limit."""
    match = re.fullmatch(r"([0-9]{1,20})([kmgt]?)b?", (text or "").lower())
    return int(match[1]) * 1024 ** " kmgt".index(match[2] or " ") if match else 0


@dataclass
class Cgroups:
    """`unified` is true only with nothing but v2. On a hybrid host LXC uses v1 alone."""

    unified: bool = False
    controllers: set[str] = field(default_factory=set)
    cores: list[int] = field(default_factory=list)

    @property
    def prefix(self) -> str:
        return V2 if self.unified else V1

    def key(self, option: str) -> str:
        return keys_of(option)[self.unified]

    def value(self, option: str, wanted: int | str, present: str | None, name: str) -> str | None:
        """What the key must say. A present value that means the same is kept."""
        if option == "memory":
            size = int(wanted) * MEGABYTE
            return present if byte_count(present) == size else str(size) if size else None
        if option == "cpuset":
            return present if _cores_or_none(present) == cores(str(wanted)) else str(wanted).replace(" ", "")
        if not wanted:
            return None
        if option == "cpushare":
            # Each version's default stands for the other's, as in systemd.
            return str(min(max(int(wanted) * 100 // 1024, 1), 10000) if self.unified else wanted)
        chosen = _cores_or_none(present)
        if len(chosen) == wanted and set(chosen) <= set(self.cores):
            return present
        first = zlib.crc32(name.encode()) % max(len(self.cores), 1)  # spreads containers over the cores
        return ",".join(map(str, sorted((self.cores[first:] + self.cores[:first])[: int(wanted)])))

    def shown(self, option: str, present: str | None) -> int | float | str | None:
        """A key's value, in the option's terms."""
        if option == "memory":
            size = byte_count(present) if byte_count(present) < 2**62 else 0  # v1's way to say "none"
            return size / MEGABYTE if size % MEGABYTE else size // MEGABYTE
        if option == "cpu":
            chosen = _cores_or_none(present)
            return len(chosen) if set(chosen) <= set(self.cores) else present
        if option == "cpushare" and present and re.fullmatch("[0-9]{1,9}", present):
            return int(present) * 1024 // 100 if self.unified else int(present)
        return present

    def check(self, limits: dict[str, int | str], other_keys: Iterable[str]) -> None:
        for option, wanted in limits.items():
            if wanted and (controller := LIMITS[option][0].partition(".")[0]) not in self.controllers:
                raise Refused(f"{option}: LXC cannot use the {controller} cgroup controller on this host")
        if int(limits.get("cpu", 0)) > len(self.cores):
            raise Refused(f"cpu: {limits['cpu']} cores are asked for, and the host has {len(self.cores)}")
        if missing := sorted(set(_cores_or_none(str(limits.get("cpuset", "")))) - set(self.cores)):
            raise Refused(f"cpuset: the host has no core {missing[0]}")
        other = V1 if self.unified else V2
        for key in other_keys:
            if key.startswith(other) and not key.startswith(
                (f"{other}devices.", f"{V1}dir", f"{V1}relative")
            ):
                raise Refused(
                    f"lxc_conf: LXC would ignore {key} on this host, which has cgroup v{1 + self.unified}",
                    hint=f"use a key that begins with {self.prefix}",
                )

    def plain_numbers(self, settings: Mapping[str, list[str]] | None) -> dict[str, int]:
        """The settings of a cgroup that read back as they were written."""
        changes = {key: self.live_change(key, values) for key, values in (settings or {}).items() if values}
        return {key: int(change[1]) for key, change in changes.items() if change and change[1].isdecimal()}

    @staticmethod
    def holds(key: str, wanted: int, present: str) -> bool:
        """The kernel rounds sizes to whole pages."""
        slack = 2**16 if re.search(r"memory\.(?!swappiness)", key) else 1
        return abs(int(present) - wanted) < slack if present.isdecimal() else present != "max"

    def live_change(self, key: str, values: list[str]) -> tuple[str, str] | None:
        """The file and the value that make a running container follow, if that can be done."""
        file = key.removeprefix(self.prefix)
        if file == key or file.partition(".")[0] not in self.controllers - {"devices"} or len(values) > 1:
            return None
        unlimited = ",".join(map(str, self.cores)) if file == "cpuset.cpus" else _UNLIMITED.get(key)
        value = values[0] if values else unlimited
        return (file, value) if value else None
