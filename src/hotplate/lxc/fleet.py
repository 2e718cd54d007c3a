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
from .container.site import Site
from .container.survey import Seen
from .profiles.catalog import Catalog, Provider, Request
from .profiles.named import AskMinion, settings_of
from .profiles.paths import path_of

T = TypeVar("T")
SUMMARY = ("id", "name", "image", "size", "state", "public_ips", "private_ips")
DETAILS = (
    "host",
    "provider",
    "path",
    "pid",
    "backing",
    "rootfs",
    "autostart",
    "memory",
    "cpuset",
    "cpushare",
)
FIELDS = (*SUMMARY, *DETAILS, "interfaces", "minion_id", "finished")


@dataclass(frozen=True)
class Located:
    seen: Seen
    site: Site
    provider: str
    cgroups: limits.Cgroups

    def describe(self) -> Json:
        seen, config, storage = self.seen, self.seen.config, self.seen.config.storage
        limited = {
            name: self.cgroups.shown(name, config.value(self.cgroups.key(name))) for name in DETAILS[-3:]
        }
        return {
            **seen.summary(),
            "host": self.site.host.name,
            "provider": self.provider,
            "path": seen.path,
            "pid": seen.pid,
            "backing": storage and storage.kind,
            "rootfs": storage and storage.written,
            "autostart": config.value("lxc.start.auto") == "1",
            **limited,
            "interfaces": network.describe(config),
            "minion_id": seen.notes.get("minion"),
            "finished": seen.is_finished,
        }


@dataclass
class Census:
    """What the hosts that answered have, and why the others did not."""

    containers: dict[str, list[Located]] = field(default_factory=dict)
    failures: dict[str, HotplateError] = field(default_factory=dict)  # by target

    @property
    def problems(self) -> list[Problem]:
        doubles = [_in_two_places(name, found) for name, found in self.containers.items() if len(found) > 1]
        return [*(problem for error in self.failures.values() for problem in error.problems), *doubles]

    def find(self, name: str) -> Located | None:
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

    def require(self, name: str) -> Located:
        if found := self.find(name):
            return found
        hint = closest(name, self.containers) or "`hotplate lxc list` shows them all"
        raise OperationError(f"there is no container '{name}'", hint=hint)


def _in_two_places(name: str, found: Sequence[Located]) -> Problem:
    places = " and ".join(f"on {entry.site.host.name} in {entry.seen.path}" for entry in found)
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
    """One run's view of the hosts. Providers with the same target share a site."""

    def __init__(self, catalog: Catalog, hosts: Hosts, runtime: Runtime) -> None:
        self.catalog, self.hosts, self.runtime = catalog, hosts, runtime
        self.sites: dict[str, Site] = {}  # by provider
        self._settings: dict[tuple[str, str], asyncio.Future[Any]] = {}
        by_target: dict[str, Site] = {}
        folders = [Path(catalog.folder, "cloud.deploy.d"), Path(catalog.folder)]
        for name, provider in catalog.providers.items():
            if provider.target not in by_target:
                sudo = any(p.sudo for p in catalog.providers.values() if p.target == provider.target)
                host = hosts.get(provider.target, sudo=sudo, patience=provider.timeouts.reach)
                by_target[provider.target] = Site(host, hosts, provider.timeouts, script_folders=folders)
            self.sites[name] = by_target[provider.target]

    def asker(self, provider: Provider) -> AskMinion:
        if provider.target == LOCAL or provider.target.startswith("ssh://"):
            return None
        host: Any = self.sites[provider.name].host

        async def ask(key: str) -> Any:
            if (host.name, key) not in self._settings:
                self._settings[host.name, key] = asyncio.ensure_future(host.setting(key))
            return await asyncio.shield(self._settings[host.name, key])

        return ask

    async def on_each_host(
        self, work: Callable[[Site], Awaitable[T]], providers: Iterable[str] | None = None
    ) -> tuple[dict[Site, T], dict[str, HotplateError]]:
        results: dict[Site, T] = {}
        failures: dict[str, HotplateError] = {}

        async def attempt(site: Site) -> None:
            try:
                results[site] = await work(site)
            except HotplateError as error:
                failures[site.host.name] = error

        sites = list(dict.fromkeys(self.sites[name] for name in providers or self.sites))
        await asyncio.gather(*map(attempt, sites))
        return {site: results[site] for site in sites if site in results}, failures

    async def census(self, also: Sequence[Request] = (), providers: Sequence[str] | None = None) -> Census:
        """Covers every path that a provider, a profile or one of `also` names."""
        requests = [*self.catalog.every_profile(), *also]
        requests = [entry for entry in requests if not providers or entry.provider.name in providers]
        owners: dict[tuple[Site, str], str] = {}

        async def cover(request: Request) -> None:
            with suppress(InputError):  # it is reported when the profile is used
                path = path_of(await settings_of(request, self.catalog, self.asker(request.provider)))
                if path is not None:
                    owners.setdefault((self.sites[request.provider.name], path), request.provider.name)

        async def look(site: Site) -> Any:
            await asyncio.gather(
                *(cover(entry) for entry in requests if self.sites[entry.provider.name] is site)
            )
            site.paths = [path for owner, path in owners if owner is site]
            return await site.look()

        surveys, failures = await self.on_each_host(look, providers)
        census = Census(failures=failures)
        for site, survey in surveys.items():
            for seen in survey.containers:
                provider = owners.get((site, seen.path)) or owners[site, ""]
                census.containers.setdefault(seen.name, []).append(
                    Located(seen, site, provider, survey.cgroups)
                )
        census.containers = dict(sorted(census.containers.items()))
        return census

    async def show(self, name: str) -> Json:
        check_names([name])
        found = (await self.census()).require(name)
        return {**found.describe(), "disk_bytes": await found.site.disk_use(found.seen)}

    async def images(
        self, providers: Sequence[str] | None = None
    ) -> tuple[dict[str, list[str]], list[Problem]]:
        """By provider."""
        found, failures = await self.on_each_host(Site.templates, providers)
        images = {name: found[site] for name, site in self.sites.items() if site in found}
        return images, [problem for error in failures.values() for problem in error.problems]


def with_fleet(catalog: Catalog, work: Callable[[Fleet], Awaitable[T]], *, parallel: int | None = None) -> T:
    beside = Path(catalog.folder, "master")

    async def main(runtime: Runtime) -> T:
        async with Hosts(
            at_once=parallel or AT_ONCE, master_config=str(beside) if beside.is_file() else None
        ) as hosts:
            return await work(Fleet(catalog, hosts, runtime))

    return run(main)
