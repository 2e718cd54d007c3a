"""From a cloud's name to a connection. This is the only place that knows of the sandbox."""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Any

from hotplate.model.errors import InputError, Refused
from . import Cloud
from .client import Route
from .login import Login
from .settings import sources

SANDBOX = "sandbox"


def is_sandbox(name: str) -> bool:
    return name.partition(":")[0] == SANDBOX


def set_sandbox_dialects(*names: str) -> None:
    """Make the sandbox behave as other kinds of cloud, such as "rocky". With no names, as a recent one."""
    from hotplate.sandbox import Sandbox, default_path

    with closing(Sandbox(default_path())) as sandbox:
        sandbox.behave_as(*names)


def settings_behind(name: str | None) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The files and the names of the variables that a login to this cloud goes by."""
    first, _, entry = (name or "").partition(":")
    return sources(name) if first != SANDBOX else sources(entry) if entry else ((), ())


class Clouds:
    """Logs in to each cloud once, however many ask."""

    def __init__(
        self,
        parallel: int | None = None,
        sandbox_strict: bool = False,
        *,
        overridable: bool = True,
        fresh: bool = False,
        lent: Callable[[], Login] | None = None,
    ) -> None:
        self._lent = lent  # someone else's login, in place of the cloud's own
        self._overridable = overridable  # see `Login`
        self._fresh = fresh  # no cached token is used
        self._parallel = parallel
        self._sandbox_strict = sandbox_strict
        self._opening: dict[tuple[str | None, str | None, bool], asyncio.Future[Cloud]] = {}
        self.opened: list[Cloud] = []

    async def connect(
        self,
        name: str | None,
        settings: dict[str, Any] | None = None,
        region: str | None = None,
        *,
        is_foreign: bool = False,
    ) -> Cloud:
        """`settings` stands in for an entry of clouds.yaml, and `name` is then only a label. See `Login` for `is_foreign`."""
        if (key := (name, region, is_foreign)) not in self._opening:
            self._opening[key] = asyncio.ensure_future(self._open(name, settings, region, is_foreign))
        return await asyncio.shield(self._opening[key])

    async def _open(
        self, name: str | None, settings: dict[str, Any] | None, region: str | None, is_foreign: bool
    ) -> Cloud:
        if self._lent and is_foreign:
            raise Refused("a template from the API cannot use another cloud")
        route = self.route(name, settings, region, is_foreign, lambda: cloud)
        if self._lent:
            route = replace(route, login=self._lent())
        route.login.region_name = region
        cloud: Cloud = Cloud(route, self._parallel)
        cloud.notices += filter(None, [route.caveat("dialects"), route.caveat("region")])
        self.opened.append(await cloud.open(fresh=self._fresh))
        return cloud

    def route(
        self,
        name: str | None,
        settings: dict[str, Any] | None = None,
        region: str | None = None,
        is_foreign: bool = False,
        connection: Any = None,
    ) -> Route:
        name = name or os.environ.get("OS_CLOUD")
        if name and is_sandbox(name) and not settings:
            return self._sandbox_route(name.partition(":")[2], connection, region, is_foreign)
        if self._sandbox_strict:
            raise InputError("--sandbox-strict only goes with --os-cloud sandbox")
        return Route(Login(name, settings, overridable=self._overridable, is_foreign=is_foreign))

    def _sandbox_route(self, entry: str, connection: Any, region: str | None, is_foreign: bool) -> Route:
        """`sandbox:ENTRY` logs in to the sandbox with the credentials of that entry of clouds.yaml, or as its `demo`."""
        from hotplate.sandbox import Sandbox, default_path

        sandbox = Sandbox(default_path())

        is_made_up = bool(region) and region not in sandbox.regions and not self._sandbox_strict
        local = sandbox.region(region) if region and (is_made_up or region in sandbox.regions) else sandbox

        def caveat(topic: str) -> str | None:
            if topic == "region":
                return f"the sandbox made up the region '{region}'" if is_made_up else None
            return local.caveat(topic)

        def stand_in(cloud: str, its_region: str | None) -> str:
            sandbox.region(name := f"{its_region or sandbox.regions[0]} of cloud {cloud}")
            return name

        def invent(kind: str, text: str) -> str | None:
            return local.invent(kind, text, connection().project_id, connection().user_id)

        if entry in ("", "demo"):
            # A cached login must not outlast the dialects that gave its catalog.
            login = Login(SANDBOX, {**sandbox.settings(entry or "admin"), "dialects": sandbox.dialects})
        else:
            login = Login(entry, overridable=self._overridable, is_foreign=is_foreign)
        return Route(
            login,
            transport=sandbox.adapter(),
            is_prompt=local.is_prompt,
            pace=0.005,
            on_missing=None if self._sandbox_strict else invent,
            caveat=caveat,
            stand_in=stand_in,
        )

    @property
    def notices(self) -> list[str]:
        return [notice for cloud in self.opened for notice in cloud.notices]

    def close(self) -> None:
        for cloud in self.opened:
            cloud.close()
