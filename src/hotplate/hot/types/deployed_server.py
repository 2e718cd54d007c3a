from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.model.abilities import Adoptable, Exclusive, Polling, WithHelpers
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, Effect, updates
from hotplate.model.live import Claim, Diff, HeatOrigin, LiveObject
from hotplate.model.values import Json
from hotplate.services.swift import mailbox, polling
from .local import LocalResource


class DeployedServer(
    LocalResource, Exclusive, WithHelpers, Adoptable, Polling, name="OS::Heat::DeployedServer"
):
    """A machine that something else has made, as the server of software deployments."""

    example = "name: gateway"

    name: str = updates(GENERATED)
    metadata: dict[str, Any] = updates(doc="As in Heat, this has no effect, and the plan says so.")
    software_config_transport: str = polling.transport_field()
    deployment_swift_data: polling.SwiftData = polling.swift_data_field()

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        return polling.effect(diff, live) if diff.name in polling.FIELDS else diff.effect

    def claims(self) -> Iterable[Claim]:
        return polling.claims(self.deployment_swift_data)

    def _polls(self, live: LiveObject) -> bool:
        return (
            polling.is_asked_for(self.raw) or polling.ssh_login(live.peers.directives, live.address) is None
        )

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        if self.metadata and (diffs is None or "metadata" in diffs):
            live.warn("the property `metadata` has no effect; the resource's own metadata reaches the agent")
        is_opened = diffs is None or not diffs.keys().isdisjoint(polling.FIELDS)
        if is_opened and self._polls(live) and not await mailbox.is_usable(live.target):
            raise Refused(
                "this project has no Swift for its agent to poll",
                hint="leave out its transport, and give an environment with: "
                f'hotplate: {{ssh: {{"{live.address}": {{host: HOST}}}}}}',
            )

    async def wait_until_ready(self, live: LiveObject) -> None:
        if self._polls(live):
            await polling.arrange(live, self.deployment_swift_data)

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        if not diffs.keys().isdisjoint(polling.FIELDS):
            await polling.arrange(live, self.deployment_swift_data)

    async def pass_on_metadata(self, live: LiveObject) -> None:
        await polling.pass_on_metadata(live)

    async def polled(self, live: LiveObject) -> Json | None:
        return await polling.read(live)

    async def delete_helpers(self, live: LiveObject) -> None:
        await polling.remove(live)

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        await polling.take_from_heat(live, origin, self.deployment_swift_data)

    def show(self, live: LiveObject) -> Json:
        return {"id": live.id, "name": self.name}

    @attribute("name")
    async def own_name(self, live: LiveObject) -> str:
        """Its name."""
        return self.name

    @attribute("os_collect_config")
    async def os_collect_config(self, live: LiveObject) -> Json:
        """The settings to give its agent. The URL in them is a secret."""
        return polling.settings(live)
