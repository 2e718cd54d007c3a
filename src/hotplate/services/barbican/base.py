"""What Barbican's objects share. None can be changed, and only an order's create has room for a marker."""

from contextlib import suppress
from typing import Any

from hotplate.cloud import Cloud, Forbidden, NotFound
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.moments import moment
from hotplate.model.errors import OperationError
from hotplate.model.fields import GENERATED, replaces
from hotplate.model.values import Json
from . import SECRETS


def expiry() -> Any:
    return replaces(
        valid=moment, normal=moment, reset=None, doc="When Barbican deletes it: 2040-01-31T12:00:00Z."
    )


async def payload_of(cloud: Cloud, secret: str) -> bytes | None:
    path = SECRETS.path, SECRETS.segment(secret), "payload"
    try:
        return (await SECRETS.on(cloud).request("GET", *path, headers={"Accept": "*/*"})).content
    except NotFound:
        return None


def members_of(container: Json) -> dict[str, str]:
    return {entry["name"]: entry["secret_ref"] for entry in container["secret_refs"]}


async def with_metadata(cloud: Cloud, secret: Json) -> Json:
    """No listing has it. A secret that is closed to this user shows none."""
    with suppress(Forbidden, NotFound):
        return secret | await SECRETS.on(cloud).get(SECRETS.path, SECRETS.segment(secret["id"]), "metadata")
    return secret


class MarkedAfterwards(RestResource):
    """Until its marker is written, it is known by being new, under its name, with what it should hold."""

    name: str = replaces(GENERATED, max=255, normal=lambda name: name.strip())

    async def holds_its_inputs(self, cloud: Cloud, body: Json) -> bool:
        raise NotImplementedError

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        name = self.name.strip()
        return [body for body in await self.api.list(cloud, {"name": name}) if (body["name"] or "") == name]

    async def prepare(self, live: Remote) -> None:
        live.memo["creator"] = live.cloud.user_id
        live.memo["namesakes"] = [body["id"] for body in await self.namesakes(live.cloud)]

    async def locate(self, live: Remote) -> None:
        assert live.marker
        cloud = live.cloud
        async with cloud.lock("unmarked in Barbican"):  # two resources may be alike in every way
            for listed in await self.namesakes(cloud):
                taken = {*live.memo["namesakes"], *(other.id for other in live.neighbours())}
                probe = Remote(self, cloud, listed["id"])
                if probe.id in taken or listed["creator_id"] != live.memo["creator"]:
                    continue
                await self.refresh(probe)
                marker = probe.body and self.marker_of(probe.body)
                if probe.body and (
                    marker == live.marker if marker else await self.holds_its_inputs(cloud, listed)
                ):
                    live.take(probe.body)
                    return

    async def wait_until_ready(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body is None:
            raise OperationError("it was deleted as soon as it was made")
        if self.marker_of(live.body) != live.marker:
            await self.write_marker(live)
