"""The hosts that a salt-cloud configuration names, and the containers on them."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from hotplate.hosts import LOCAL, Hosts
from hotplate.hosts.base import AT_ONCE
from hotplate.model.errors import HotplateError, InputError, OperationError, Problem, Refused, closest
from hotplate.model.values import Json
from hotplate.runtime import Runtime, run
from .container import limits, network, values
from .container.host import LxcHost
from .container.listing import ContainerInfo
from .profiles.catalog import Catalog, Provider, Request
from .profiles.named import AskMinion, settings_of
from .profiles.options import path_of

T = TypeVar("T")
SUMMARY = ("id", "name", "image", "size", "state", "public_ips", "private_ips")
_WHERE = ("host", "provider", "path", "pid", "backing", "rootfs")
_LIMITS = ("memory", "cpuset", "cpushare")
FIELDS = (
    *SUMMARY,
    *_WHERE,
    "autostart",
    *_LIMITS,
    "interfaces",
    "minion_id",
    "finished",
    "maps",
    "snapshots",
)


@dataclass(frozen=True)
class Entry:
    """A container, and where it is."""

    info: ContainerInfo
    host: LxcHost
    provider: str
    cgroups: limits.Cgroups

    def describe(self) -> Json:
        info, config, storage = self.info, self.info.config, self.info.config.storage
        limited = {name: self.cgroups.shown(name, config.value(self.cgroups.key(name))) for name in _LIMITS}
        return {
            **info.summary(),
            "host": self.host.name,
            "provider": self.provider,
            "path": info.path,
            "pid": info.pid,
            "backing": storage and storage.kind,
            "rootfs": storage and storage.written,
            "autostart": config.value("lxc.start.auto") == "1",
            **limited,
            "interfaces": network.describe(config),
            "minion_id": info.notes.get("minion"),
            "finished": info.is_finished,
            "maps": info.maps,
            "snapshots": info.snapshots,
        }


@dataclass
class Inventory:
    """What the hosts that answered have, and why the others did not."""

    containers: dict[str, list[Entry]] = field(default_factory=dict)
    failures: dict[str, HotplateError] = field(default_factory=dict)  # by target

    @property
    def problems(self) -> list[Problem]:
        doubles = [_in_two_places(name, found) for name, found in self.containers.items() if len(found) > 1]
        return [*(problem for error in self.failures.values() for problem in error.problems), *doubles]

    def find(self, name: str) -> Entry | None:
        """None only if it is surely nowhere."""
        found = self.containers.get(name, [])
        if len(found) > 1:
            raise Refused(_in_two_places(name, found))
        if not found and self.failures:
            reasons = [problem for error in self.failures.values() for problem in error.problems]
            raise OperationError(
                [*reasons, Problem(f"it may be on {' or '.join(self.failures)}", address=name)]
            )
        return found[0] if found else None

    def require(self, name: str) -> Entry:
        if found := self.find(name):
            return found
        hint = closest(name, self.containers) or "`hotplate lxc list` shows them all"
        raise OperationError(f"there is no container '{name}'", hint=hint)


def _in_two_places(name: str, found: Sequence[Entry]) -> Problem:
    places = " and ".join(f"on {entry.host.name} in {entry.info.path}" for entry in found)
    hint = "rename or destroy one, with LXC's tools or a --config-dir that names only its host"
    return Problem(f"there is a container of that name {places}", address=name, hint=hint)


def check_names(names: Iterable[str]) -> None:
    problems = []
    for name in names:
        try:
            values.container_name(name)
        except ValueError as error:
            problems.append(Problem(str(error)))
    if problems:
        raise InputError(problems)


class Fleet:
    """One run's view of the hosts. Providers with the same target share one."""

    def __init__(self, catalog: Catalog, pool: Hosts, runtime: Runtime) -> None:
        self.catalog, self.runtime = catalog, runtime
        self.hosts: dict[str, LxcHost] = {}  # by provider
        self._settings: dict[tuple[str, str], asyncio.Future[Any]] = {}
        by_target: dict[str, LxcHost] = {}
        folders = [Path(catalog.folder, "cloud.deploy.d"), Path(catalog.folder)]
        for name, provider in catalog.providers.items():
            if provider.target not in by_target:
                sudo = any(p.sudo for p in catalog.providers.values() if p.target == provider.target)
                connection = pool.get(provider.target, sudo=sudo, patience=provider.timeouts.reach)
                by_target[provider.target] = LxcHost(
                    connection, pool, provider.timeouts, script_folders=folders
                )
            self.hosts[name] = by_target[provider.target]

    def asker(self, provider: Provider) -> AskMinion:
        if provider.target == LOCAL or provider.target.startswith("ssh://"):
            return None
        minion: Any = self.hosts[provider.name].connection

        async def ask(key: str) -> Any:
            if (minion.name, key) not in self._settings:
                self._settings[minion.name, key] = asyncio.ensure_future(minion.setting(key))
            return await asyncio.shield(self._settings[minion.name, key])

        return ask

    async def on_each_host(
        self, work: Callable[[LxcHost], Awaitable[T]]
    ) -> tuple[dict[LxcHost, T], dict[str, HotplateError]]:
        results: dict[LxcHost, T] = {}
        failures: dict[str, HotplateError] = {}

        async def attempt(host: LxcHost) -> None:
            try:
                results[host] = await work(host)
            except HotplateError as error:
                failures[host.name] = error

        hosts = list(dict.fromkeys(self.hosts.values()))
        await asyncio.gather(*map(attempt, hosts))
        return {host: results[host] for host in hosts if host in results}, failures

    async def inventory(self, also: Sequence[Request] = ()) -> Inventory:
        """Covers every path that a provider, a profile or one of `also` names."""
        requests = [*self.catalog.every_profile(), *also]
        owners: dict[tuple[LxcHost, str], str] = {}

        async def cover(request: Request) -> None:
            with suppress(InputError):  # it is reported when the profile is used
                path = path_of(await settings_of(request, self.catalog, self.asker(request.provider)))
                if path is not None:
                    owners.setdefault((self.hosts[request.provider.name], path), request.provider.name)

        async def look(host: LxcHost) -> Any:
            await asyncio.gather(
                *(cover(entry) for entry in requests if self.hosts[entry.provider.name] is host)
            )
            host.paths = [path for owner, path in owners if owner is host]
            return await host.look()

        listings, failures = await self.on_each_host(look)
        inventory = Inventory(failures=failures)
        for host, listing in listings.items():
            for info in listing.containers:
                provider = owners.get((host, info.path)) or owners[host, ""]
                inventory.containers.setdefault(info.name, []).append(
                    Entry(info, host, provider, listing.cgroups)
                )
        inventory.containers = dict(sorted(inventory.containers.items()))
        return inventory

    async def show(self, name: str) -> Json:
        check_names([name])
        found = (await self.inventory()).require(name)
        return {**found.describe(), "disk_bytes": await found.host.disk_use(found.info)}

    async def images(self) -> tuple[dict[str, list[str]], list[Problem]]:
        """By provider."""
        found, failures = await self.on_each_host(LxcHost.templates)
        images = {name: found[host] for name, host in self.hosts.items() if host in found}
        return images, [problem for error in failures.values() for problem in error.problems]


def with_fleet(catalog: Catalog, work: Callable[[Fleet], Awaitable[T]], *, parallel: int | None = None) -> T:
    beside = Path(catalog.folder, "master")
    master_config = str(beside) if beside.is_file() else None

    async def main(runtime: Runtime) -> T:
        async with Hosts(at_once=parallel or AT_ONCE, master_config=master_config) as pool:
            return await work(Fleet(catalog, pool, runtime))

    return run(main)
