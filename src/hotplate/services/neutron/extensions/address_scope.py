from dataclasses import replace

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.fields import GENERATED, Effect, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.keystone import owner
from .. import ADDRESS_SCOPE, collection, extension
from .base import ids_of


class AddressScope(RestResource, name="OS::Neutron::AddressScope"):
    """Subnet pools whose ranges never overlap, and between which routers forward without NAT."""

    api = replace(collection("address-scopes", extension("address-scope")), marker=None)
    kind = ADDRESS_SCOPE
    example = "name: campus\nip_version: 4"

    name: str = updates(GENERATED, max=255)
    ip_version: int = replaces(4, choices=[4, 6])
    shared: bool = updates(False, doc="Only for administrators. Neutron never stops sharing one.")
    tenant_id: str | None = owner()

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.REPLACE if diff.name == "shared" and diff.before else super().effect(diff, live)

    async def named(self, cloud: Cloud) -> list[Json]:
        return await self.api.list(
            cloud, {"name": self.name, "project_id": self.tenant_id or cloud.project_id}
        )

    async def prepare(self, live: Remote) -> None:
        """It has no description to carry a marker, and its name need not be unique."""
        live.memo["namesakes"] = ids_of(await self.namesakes(live.cloud))

    async def locate(self, live: Remote) -> None:
        known = {*live.memo["namesakes"], *(other.id for other in live.neighbours())}
        twins = (body for body in await self.namesakes(live.cloud) if body["ip_version"] == self.ip_version)
        new = [body for body in twins if body["id"] not in known]
        if new[1:]:
            ids = ", ".join(ids_of(new))
            live.warn(f"an interrupted run may have made one of these scopes, which are left alone: {ids}")
        elif new:
            live.take(new[0])
