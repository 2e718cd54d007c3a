"""The connections of one run of states."""

import asyncio
from collections.abc import Iterable
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.connections import Clouds
from hotplate.hosts import LOCAL, Hosts
from hotplate.model.errors import HotplateError
from .nova_manage.controller import Controller
from .targets import ControllerTarget, Target
from .translator import Step

CONDITION_SECONDS = 3600
# The command comes on standard input, since it may hold a password.
_SHELL = ("sh", "-c", 'eval "$(cat)"')


class Connections:
    def __init__(
        self,
        targets: Iterable[Target],
        parallel: int | None = None,
        downloads: dict[str, bytes] | None = None,
    ) -> None:
        self._downloads = {} if downloads is None else downloads
        self._targets = {target.key: target for target in targets}
        self._parallel = parallel
        self._hosts = Hosts()
        self._opening: dict[str, asyncio.Future[Any]] = {}
        self._clouds: list[Clouds] = []

    async def __aenter__(self) -> "Connections":
        return self

    async def __aexit__(self, *_: object) -> None:
        for clouds in self._clouds:
            clouds.close()
        await self._hosts.close()

    async def connect(self, key: str | None) -> Any:
        assert key
        if key not in self._opening:
            self._opening[key] = asyncio.ensure_future(self._open(self._targets[key]))
        return await asyncio.shield(self._opening[key])

    async def _open(self, target: Target) -> Cloud | Controller:
        if isinstance(target, ControllerTarget):
            return Controller(self._hosts.get(target.host), target.prefix, target.runas)
        # A state that finds nothing by a name must say so, and not have the sandbox make it up.
        clouds = Clouds(self._parallel, sandbox_strict=target.is_sandbox, overridable=not target.is_in_file)
        self._clouds.append(clouds)
        cloud = await clouds.connect(target.name, target.settings)
        cloud.downloads = self._downloads
        return cloud

    def forget_failures(self) -> None:
        """A login that was refused may work once a user or a role has been made."""
        for key, opening in list(self._opening.items()):
            if opening.done() and isinstance(opening.exception(), HotplateError):
                del self._opening[key]

    async def reason_to_skip(self, step: Step) -> str | None:
        """`onlyif` and `unless`. They run where the state does: on its controller, or else here."""
        host, as_user = self._hosts.get(LOCAL), []
        if isinstance(step.target, ControllerTarget):
            controller = await self.connect(step.target.key)
            host, as_user = controller.host, controller.as_user

        async def all_succeed(word: str) -> bool:
            for command in step.conditions[word]:
                if isinstance(command, str):
                    argv = [*as_user, *_SHELL]
                    done = await host.run(
                        argv, stdin=command, timeout=CONDITION_SECONDS, secret=True, what=word
                    )
                    command = done.code == 0
                if not command:
                    return False
            return True

        if "onlyif" in step.conditions and not await all_succeed("onlyif"):
            return "onlyif condition is false"
        if "unless" in step.conditions and await all_succeed("unless"):
            return "unless condition is true"
        return None
