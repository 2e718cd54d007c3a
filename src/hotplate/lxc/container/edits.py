"""From a declaration to the config that it asks for, and to what a running container needs to follow it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hotplate.model.coerce import Complaint
from . import network
from .declaration import Declaration
from .limits import LIMITS, V1, V2, Cgroups, keys_of
from .listing import ContainerInfo, Listing

AUTOSTART = "lxc.start.auto"
WAS = "was: "  # among the added lines, starts one that ours took the place of
# Keys whose lines add up. Templates rely on theirs, so ours join them.
_ADDITIVE = re.compile(
    r"lxc\.(mount\.(entry|auto)|include|environment|group|cap\.(drop|keep)|hook\.(?!version).*"
    r"|apparmor\.raw|cgroup2?\.devices\..*)"
)
# Keys that a running container does not look at.
_PASSIVE = re.compile(r"lxc\.(start\..*|group|hook\.(clone|destroy)|signal\.(halt|stop|reboot))")


def check(wanted: Declaration) -> Iterator[Complaint]:
    if wanted.cpu and wanted.cpuset:
        yield Complaint(("cpu",), "cannot be given together with cpuset")
    if wanted.cpushare == 1:
        yield Complaint(("cpushare",), "must be at least 2")
    owners = {key: name for name in wanted.limits for key in keys_of(name)}
    if wanted.autostart is not None:
        owners[AUTOSTART] = "autostart"
    for name in ("lxc_conf", "lxc_conf_unset"):
        for key in wanted.raw.get(name) or ():
            if key in ("lxc.rootfs", "lxc.rootfs.path"):
                yield Complaint(
                    (name,), f"{key} cannot be changed: destroying a container deletes what it names"
                )
            elif key in owners:
                yield Complaint((name,), f"{key} is also set by the option {owners[key]}", "keep one of them")
    if wanted.interfaces and (wanted.lxc_conf or wanted.lxc_conf_unset):
        once = Edit(wanted, ContainerInfo(wanted.name, ""), Listing()).config
        if once.differences(Edit(wanted, ContainerInfo(wanted.name, "", config=once), Listing()).config):
            name = "lxc_conf" if wanted.lxc_conf else "lxc_conf_unset"
            yield Complaint((name,), "contradicts the options for the network", "say it in nic_opts instead")


@dataclass
class Edit:
    """`config` is the result, and `changed` has the keys that each option changes."""

    wanted: Declaration
    info: ContainerInfo
    listing: Listing
    added: list[str] = field(default_factory=list)  # the lines that are there only for `lxc_conf`

    def __post_init__(self) -> None:
        wanted = self.wanted
        self.config = config = self.info.config.copy()
        owners = self._take_back()
        if wanted.autostart is not None and wanted.autostart != (config.value(AUTOSTART) == "1"):
            config.set(AUTOSTART, [str(int(wanted.autostart))])
            owners[AUTOSTART] = "autostart"
        for name, limit in wanted.limits.items():
            key = self.listing.cgroups.key(name)
            if name != "cpu" or not wanted.cpuset:
                value = self.listing.cgroups.value(name, limit, config.value(key), wanted.name)
                if value != config.value(key):
                    config.set(key, [value] if value else [])
                    owners[key] = name
        if wanted.interfaces:
            seed = self.info.notes.get("token", self.info.folder)
            network.configure(config, wanted.interfaces, self.listing.usual_bridge, seed)
        owners |= self._unset() | self._set()
        self.changed: dict[str, list[str]] = {}
        for key in self.info.config.differences(config):
            self.changed.setdefault(owners.get(key, "interfaces"), []).append(key)
        if not self.changed:
            self.config = self.info.config
        for key in self.info.wired.differences(self.info.config) if self.info.wired else ():
            self.changed.setdefault("interfaces", []).append(key)
        for name, limit in wanted.limits.items():
            key = self.listing.cgroups.key(name)
            present = self.info.in_effect.get(key)
            if limit and present and self.listing.cgroups.value(name, limit, present, wanted.name) != present:
                self.changed[name] = [key]
        for key, number in self.listing.cgroups.plain_numbers(wanted.lxc_conf).items():
            present = self.info.in_effect.get(key)
            if present and not Cgroups.holds(key, number, present):
                self.changed["lxc_conf"] = list(dict.fromkeys([*self.changed.get("lxc_conf", ()), key]))

    def _noted(self, key: str, prefix: str = "") -> list[str]:
        start = f"{prefix}{key} = "
        return [
            line.removeprefix(start)
            for line in map(str, self.info.notes.get("added", ()))
            if line.startswith(start)
        ]

    def _take_back(self) -> dict[str, str]:
        """The lines that we added for a key that is no longer declared. One that someone has changed stays."""
        keys = [
            key
            for key in self.config.settings()
            if key not in (self.wanted.lxc_conf or ()) and self._noted(key)
        ]
        for key in keys:
            others = [value for value in self.config.values(key) if value not in self._noted(key)]
            self.config.set(key, others or self._noted(key, WAS))
        return dict.fromkeys(keys, "lxc_conf")

    def _unset(self) -> dict[str, str]:
        """A key stands for those beneath it too, as `lxc.net.1` does in LXC."""
        prefixes = tuple(f"{key}." for key in self.wanted.lxc_conf_unset or ())
        keys = [key for key in self.config.settings() if f"{key}.".startswith(prefixes)]
        self.config.remove(keys.__contains__)
        # With no interface at all, some versions of LXC hand over the host's network.
        if any(map(_is_network, keys)) and not any(map(_is_network, self.config.settings())):
            self.config.set("lxc.net.0.type", ["empty"])
            keys.append("lxc.net.0.type")
        return dict.fromkeys(keys, "lxc_conf_unset")

    def _set(self) -> dict[str, str]:
        earlier = self.info.notes.get("added", ())
        for key, values in (self.wanted.lxc_conf or {}).items():
            if _ADDITIVE.fullmatch(key):
                present = self.config.values(key)
                self.added += [
                    f"{key} = {v}" for v in values if v not in present or f"{key} = {v}" in earlier
                ]
                unset = [v for v in self.info.config.values(key) if v not in (*present, *self._noted(key))]
                self.added += [f"{WAS}{key} = {v}" for v in (*self._noted(key, WAS), *unset)]
                kept = [value for value in present if value in values or f"{key} = {value}" not in earlier]
                values = kept + [value for value in values if value not in kept]
            elif (present := self.config.values(key)) != values or self._noted(key):
                former = self._noted(key, WAS) if self._noted(key) else present
                self.added += [*(f"{key} = {v}" for v in values), *(f"{WAS}{key} = {v}" for v in former)]
            self.config.set(key, values)
        return dict.fromkeys(self.wanted.lxc_conf or (), "lxc_conf")

    def before(self, name: str) -> object:
        """What the container has now, in the option's terms."""
        config, cgroups = self.info.config, self.listing.cgroups
        if name in LIMITS:
            key = cgroups.key(name)
            is_rewritten = config.values(key) != self.config.values(key)
            return cgroups.shown(name, config.value(key) if is_rewritten else self.info.in_effect.get(key))
        if name == "interfaces":
            return network.describe(self.info.wired or config)
        if name == "autostart":
            return not self.wanted.autostart
        if name == "lxc_conf":
            lines = {key: self._as_far_as_ours(key) for key in self.changed[name]}
            return {
                key: values for key, values in {**(self.wanted.lxc_conf or {}), **lines}.items() if values
            }
        return []

    def _as_far_as_ours(self, key: str) -> list[str]:
        """The present values, without the template's lines that stay."""
        declared, staying = (self.wanted.lxc_conf or {}).get(key, ()), self.config.values(key)
        if key in self.info.in_effect and self.info.config.values(key) == staying:
            return [self.info.in_effect[key]]
        return [value for value in self.info.config.values(key) if value in declared or value not in staying]

    def needs_restart(self, name: str) -> bool:
        return self.info.is_up and not all(map(self._can_follow, self.changed.get(name, ())))

    def _can_follow(self, key: str) -> bool:
        return bool(
            _PASSIVE.fullmatch(key)
            or _is_ignored(key, self.listing.cgroups)
            or self.listing.cgroups.live_change(key, self.config.values(key))
            or network.can_change_live(key, self.info.config, self.config)
        )

    def cgroup_changes(self) -> list[tuple[str, str]]:
        keys = (key for keys in self.changed.values() for key in keys)
        changes = (self.listing.cgroups.live_change(key, self.config.values(key)) for key in keys)
        return [change for change in changes if change]


def _is_network(key: str) -> bool:
    return key.startswith("lxc.net.")


def _is_ignored(key: str, cgroups: Cgroups) -> bool:
    return key.startswith((V1, V2)) and not key.startswith(cgroups.prefix)
