"""From a declaration to the config that it asks for, and to what a running container needs to follow it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model.coerce import Complaint
from . import network
from .declaration import Declaration
from .limits import LIMITS, V1, V2, Cgroups, keys_of
from .survey import Seen, Survey

AUTOSTART = "lxc.start.auto"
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
        once = Edit(wanted, Seen(wanted.name, ""), Survey()).config
        if once.differences(Edit(wanted, Seen(wanted.name, "", config=once), Survey()).config):
            name = "lxc_conf" if wanted.lxc_conf else "lxc_conf_unset"
            yield Complaint((name,), "contradicts the options for the network", "say it in nic_opts instead")


@dataclass
class Edit:
    """`config` is the result, and `changed` has the keys that each option changes."""

    wanted: Declaration
    seen: Seen
    survey: Survey
    added: list[str] = field(default_factory=list)  # our lines among those that add up

    def __post_init__(self) -> None:
        wanted = self.wanted
        self.config = config = self.seen.config.copy()
        owners: dict[str, str] = {}
        if wanted.autostart is not None and wanted.autostart != (config.value(AUTOSTART) == "1"):
            config.set(AUTOSTART, [str(int(wanted.autostart))])
            owners[AUTOSTART] = "autostart"
        for name, limit in wanted.limits.items():
            key = self.survey.cgroups.key(name)
            if name != "cpu" or not wanted.cpuset:
                value = self.survey.cgroups.value(name, limit, config.value(key), wanted.name)
                if value != config.value(key):
                    config.set(key, [value] if value else [])
                    owners[key] = name
        if wanted.interfaces:
            seed = self.seen.notes.get("token", self.seen.folder)
            network.configure(config, wanted.interfaces, self.survey.usual_bridge, seed)
        owners |= self._unset() | self._set()
        self.changed: dict[str, list[str]] = {}
        for key in self.seen.config.differences(config):
            self.changed.setdefault(owners.get(key, "interfaces"), []).append(key)
        if not self.changed:
            self.config = self.seen.config
        for name, limit in wanted.limits.items():
            key = self.survey.cgroups.key(name)
            present = self.seen.in_effect.get(key)
            if limit and present and self.survey.cgroups.value(name, limit, present, wanted.name) != present:
                self.changed[name] = [key]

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
        earlier = self.seen.notes.get("added", ())
        for key, values in (self.wanted.lxc_conf or {}).items():
            if _ADDITIVE.fullmatch(key):
                present = self.config.values(key)
                self.added += [
                    f"{key} = {v}" for v in values if v not in present or f"{key} = {v}" in earlier
                ]
                kept = [value for value in present if value in values or f"{key} = {value}" not in earlier]
                values = kept + [value for value in values if value not in kept]
            self.config.set(key, values)
        return dict.fromkeys(self.wanted.lxc_conf or (), "lxc_conf")

    def before(self, name: str) -> object:
        """What the container has now, in the option's terms."""
        config, cgroups = self.seen.config, self.survey.cgroups
        if name in LIMITS:
            key = cgroups.key(name)
            is_rewritten = config.values(key) != self.config.values(key)
            return cgroups.shown(name, config.value(key) if is_rewritten else self.seen.in_effect.get(key))
        if name == "interfaces":
            return network.describe(config)
        if name == "autostart":
            return not self.wanted.autostart
        if name == "lxc_conf":
            return {**self.wanted.lxc_conf, **{key: config.values(key) for key in self.changed[name]}}
        return []

    def needs_restart(self, name: str) -> bool:
        return self.seen.is_up and not all(map(self._can_follow, self.changed.get(name, ())))

    def _can_follow(self, key: str) -> bool:
        return bool(
            _PASSIVE.fullmatch(key)
            or _is_ignored(key, self.survey.cgroups)
            or self.survey.cgroups.live_change(key, self.config.values(key))
            or network.can_change_live(key, self.seen.config, self.config)
        )

    def cgroup_changes(self) -> list[tuple[str, str]]:
        keys = (key for keys in self.changed.values() for key in keys)
        changes = (self.survey.cgroups.live_change(key, self.config.values(key)) for key in keys)
        return [change for change in changes if change]


def _is_network(key: str) -> bool:
    return key.startswith("lxc.net.")


def _is_ignored(key: str, cgroups: Cgroups) -> bool:
    return key.startswith((V1, V2)) and not key.startswith(cgroups.prefix)
