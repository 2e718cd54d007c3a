"""The LXC providers and the profiles of one configuration folder."""

import os
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from hotplate.files import Map, merge, place_of
from hotplate.hosts import check_target
from hotplate.model.coerce import convert
from hotplate.model.errors import NOWHERE, InputError, Place, Problem, closest
from ..container.host import Timeouts
from .files import read_family
from .layers import Layer, Settings

DEFAULT_FOLDER = "/etc/salt"
DRIVER = "lxc"
# All else in the file `cloud` is for salt-cloud itself, or for other drivers.
SHARED_OPTIONS = ("minion", "grains", "deploy", "script", "script_args", "keysize", "master_finger")

Named = dict[str, tuple[Any, Place]]


@dataclass(frozen=True)
class Provider:
    name: str
    target: str
    sudo: bool
    timeouts: Timeouts
    layers: Sequence[Layer]


@dataclass(frozen=True)
class Request:
    """One container that is asked for."""

    name: str
    profile: str
    provider: Provider
    layers: Sequence[Layer]
    place: Place = NOWHERE
    keys: Layer = field(default_factory=dict)  # for its minion, if it is to be one and the profile has none


def _named(maps: Sequence[Any]) -> Named:
    return {
        str(name): (value, place_of(data, (name,)))
        for data in maps
        if isinstance(data, dict)
        for name, value in data.items()
    }


class Catalog:
    def __init__(self, folder: str, shared: Sequence[Layer], providers: Named, profiles: Named) -> None:
        self.folder, self._shared = folder, shared
        self._written_providers, self._profiles = providers, profiles
        self.providers: dict[str, Provider] = {}
        problems: list[Problem] = []
        for name in providers:
            try:
                if layers := self._provider_layers(name, ()):
                    self.providers[name] = _provider(name, layers, providers[name][1])
            except InputError as error:
                problems += [problem.at(providers[name][1]) for problem in error.problems]
        if problems:
            raise InputError(problems)

    @classmethod
    def load(cls, folder: str | None) -> "Catalog":
        folder = folder or os.environ.get("SALT_CONFIG_DIR") or DEFAULT_FOLDER
        if not os.path.isdir(folder):
            hint = "--config-dir names the folder that holds cloud.providers and cloud.profiles"
            raise InputError(f"there is no folder '{folder}'", hint=hint)
        main = read_family(os.path.join(folder, "cloud"), os.path.join(folder, "cloud.conf.d"))

        def family(kind: str) -> Named:
            moved = Settings(main).get(f"{kind}_config")
            path = os.path.join(
                folder, moved if isinstance(moved, str) and "\0" not in moved else f"cloud.{kind}"
            )
            extras = os.path.join(os.path.dirname(path), f"cloud.{kind}.d")
            return _named([*(data.get(kind) for data in main), *read_family(path, extras)])

        catalog = cls(
            folder, [shared_options(data) for data in main], family("providers"), family("profiles")
        )
        if not catalog.providers:
            hint = "in cloud.providers, write a name, and under it `driver: lxc` and `target: local`"
            raise InputError(f"{folder} has no provider with the driver lxc", hint=hint)
        return catalog

    def _provider_layers(self, name: str, trail: tuple[str, ...]) -> list[Layer]:
        """Empty for another driver's."""
        if name in trail:
            raise InputError(f"these providers extend each other: {' -> '.join((*trail, name))}")
        if name not in self._written_providers:
            raise InputError(f"there is no provider '{name}'", hint=closest(name, self._written_providers))
        written, place = self._written_providers[name]
        for entry in written if isinstance(written, list) else [written]:
            if not isinstance(entry, dict):
                raise InputError(
                    f"the provider '{name}' must be a map", place=place, hint="check its indentation"
                )
            parent = str(entry.get("extends") or "").partition(":")[0]
            layers = [*(self._provider_layers(parent, (*trail, name)) if parent else ()), entry]
            settings = Settings(layers)
            driver = settings.get("driver", settings.get("provider"))
            if driver == DRIVER:
                return layers
            if re.fullmatch(r"\W*lxc\W*", unicodedata.normalize("NFKC", str(driver)), re.IGNORECASE):
                where = settings.locate(("driver",))
                raise InputError(f"there is no driver {driver!r}", place=where, hint="did you mean 'lxc'?")
            if driver is None and not parent:
                raise InputError(
                    f"the provider '{name}' names no driver", place=place, hint="add `driver: lxc`"
                )
        return []

    def _profile_layers(self, name: str, asked_at: Place) -> list[Layer]:
        trail: list[str] = []
        layers: list[Layer] = []
        while True:
            if name in trail:
                raise InputError(
                    f"these profiles extend each other: {' -> '.join([*trail, name])}", place=asked_at
                )
            if name not in self._profiles:
                hint = closest(name, self._profiles) or f"profiles are in {self.folder}/cloud.profiles"
                raise InputError(f"there is no profile '{name}'", place=asked_at, hint=hint)
            written, place = self._profiles[name]
            if not isinstance(written, dict):
                raise InputError(
                    f"the profile '{name}' must be a map", place=place, hint="check its indentation"
                )
            trail.append(name)
            layers.insert(0, written)
            if written.get("extends") is None:
                return layers
            name, asked_at = str(written["extends"]), place_of(written, ("extends",), place)

    def request(
        self, name: str, profile: str | None, overrides: Layer | None = None, place: Place = NOWHERE
    ) -> Request:
        layers = [*(self._profile_layers(profile, place) if profile is not None else ()), overrides or {}]
        place = place if place != NOWHERE or profile is None else self._profiles[profile][1]
        settings = Settings(layers, place)
        alias, _, driver = str(settings.get("provider", "")).partition(":")
        where = settings.locate(("provider",))
        if not alias:
            raise InputError(f"the profile '{profile}' names no provider", place=where)
        if alias not in self._written_providers:
            hint = closest(alias, self.providers)
            raise InputError(f"there is no provider '{alias}'", place=where, hint=hint)
        if alias not in self.providers or driver not in ("", DRIVER):
            raise InputError(f"the profile '{profile}' is not for the driver lxc", place=where)
        provider = self.providers[alias]
        return Request(name, profile or "(none)", provider, [*self._shared, *provider.layers, *layers], place)

    def shared(self, option: str) -> Any:
        """As the file `cloud` has it."""
        return Settings(self._shared).get(option)

    def every_profile(self) -> Iterator[Request]:
        """Each provider by itself, and each profile that could be used. The others fail when they are."""
        for name in self.providers:
            yield self.request("", None, {"provider": name})
        for name in self._profiles:
            with suppress(InputError):
                yield self.request("", name)

    @cached_property
    def _local_settings(self) -> list[Map]:
        families = (("minion", "minion.d"), ("cloud", "cloud.conf.d"), ("lxc.profiles", "lxc.profiles.d"))
        folder = self.folder
        return [
            data
            for file, extras in families
            for data in read_family(f"{folder}/{file}", f"{folder}/{extras}")
        ]

    def named_profile(self, kind: str, name: str) -> Any:
        """From the files here, under `lxc.container_profile` or `lxc.network_profile`."""
        found = None
        for data in self._local_settings:
            nested = data.get("lxc")
            for group in (nested.get(kind) if isinstance(nested, dict) else None, data.get(f"lxc.{kind}")):
                if isinstance(group, dict) and group.get(name) is not None:
                    found = group[name] if found is None else merge(found, group[name])
        return found


def shared_options(data: Mapping[Any, Any]) -> Map:
    chosen = Map(getattr(data, "file", None), 1)
    chosen.update({key: data[key] for key in SHARED_OPTIONS if key in data})
    chosen.lines = dict(getattr(data, "lines", {}))
    return chosen


def _provider(name: str, layers: list[Layer], place: Place) -> Provider:
    settings = Settings(layers, place)
    problems = []

    def complain(path: tuple[str, ...], message: str, hint: str | None = None) -> None:
        problems.append(Problem(f"{'.'.join(path)}: {message}", settings.locate(path), hint=hint))

    target = settings.get("target")
    if not isinstance(target, str | int) or isinstance(target, bool):
        complain(
            ("target",),
            f"the provider '{name}' needs one",
            "local, ssh://[USER@]HOST[:PORT], or a minion's id",
        )
    else:
        try:
            check_target(str(target))
        except InputError as error:
            complain(("target",), error.problems[0].message, error.problems[0].hint)
    sudo = str(settings.get("sudo", False)).lower()
    if sudo not in ("true", "false"):
        complain(("sudo",), "must be true or false")
    written, seconds = settings.get("timeouts", {}), {}
    kinds = [entry.name for entry in fields(Timeouts)]
    if not isinstance(written, dict):
        complain(("timeouts",), f"must be a map with any of {', '.join(kinds)}")
    for kind, value in written.items() if isinstance(written, dict) else ():
        with suppress(ValueError, OverflowError):
            seconds[kind] = convert(float, value)
        if kind not in kinds:
            complain(("timeouts", str(kind)), f"is not one of {', '.join(kinds)}", closest(kind, kinds))
        elif not 0 < seconds.get(kind, 0) <= 10**6:
            complain(("timeouts", kind), "must be a number of seconds, above 0 and up to a million")
    if problems:
        raise InputError(problems)
    return Provider(name, str(target), sudo == "true", Timeouts(**seconds), layers)
