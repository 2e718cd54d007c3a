from collections.abc import Hashable, Mapping, Sequence

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.errors import InputError, closest
from hotplate.model.fields import Effect, option, updates
from hotplate.model.live import Diff
from . import SERVICES


class ComputeService(RestResource, name="Nova::Service"):
    """Whether the scheduler may use a host. The service registers itself, so it is never made or deleted."""

    api = SERVICES

    host: str = option(required=True)
    binary: str = option("nova-compute")
    enabled: bool = updates(required=True, read=lambda service: service["status"] == "enabled")
    disabled_reason: str | None = updates(max=255)

    def identity(self) -> Hashable:
        return (self.host, self.binary)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if diff.name == "disabled_reason" and self.enabled else diff.effect

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        bodies = {body["id"]: body for body in await cls.api.list(lives[0].cloud)}
        for live in lives:
            live.body = bodies.get(live.id)

    async def find(self, live: Remote) -> None:
        services = await self.api.list(live.cloud)
        matches = [body for body in services if (body["host"], body["binary"]) == self.identity()]
        if len(matches) > 1:
            ids = ", ".join(body["id"] for body in matches)
            raise InputError(f"{len(matches)} {self.binary} services are on the host '{self.host}': {ids}")
        live.take(matches[0] if matches else None)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None:
            await self.create(live)

    async def create(self, live: Remote) -> None:
        hosts = [body["host"] for body in await self.api.list(live.cloud) if body["binary"] == self.binary]
        raise InputError(
            f"there is no {self.binary} service on the host '{self.host}'", hint=closest(self.host, hosts)
        )

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        request = {"status": "enabled" if self.enabled else "disabled"}
        if self.disabled_reason and not self.enabled:
            request["disabled_reason"] = self.disabled_reason
        live.body = self.api.unwrap(await live.call("PUT", json=request))
