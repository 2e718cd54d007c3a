"""Keystone deletes a project whatever it has in other services, and that is then left running with no owner."""

import asyncio

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.rest import Rest
from hotplate.model.errors import Refused
from hotplate.model.values import Json
from hotplate.services.cinder import CINDER
from hotplate.services.glance import IMAGES, of_any_visibility
from hotplate.services.neutron import FLOATING_IPS, NETWORKS, ROUTERS
from hotplate.services.nova import NOVA
from hotplate.services.octavia import BALANCERS
from .project import Project

HINT = "delete those first, or give `only_if_empty: false` to leave them without an owner"
_EVERYONES = {"all_tenants": "1"}
# Each with the filter for a project's.
BELONGINGS = {
    "servers": (Rest(NOVA, "servers", query=_EVERYONES), "project_id"),
    "volumes": (Rest(CINDER, "volumes", query=_EVERYONES), "project_id"),
    "images": (IMAGES, "owner"),
    "networks": (NETWORKS, "project_id"),
    "routers": (ROUTERS, "project_id"),
    "floating IPs": (FLOATING_IPS, "project_id"),
    "load balancers": (BALANCERS, "project_id"),
}


async def belongings(cloud: Cloud, project: str) -> dict[str, list[Json]]:
    offered = {noun: entry for noun, entry in BELONGINGS.items() if await entry[0].on(cloud).is_offered()}
    found = await asyncio.gather(
        *(
            of_any_visibility(cloud, {key: project}) if api is IMAGES else api.list(cloud, {key: project})
            for api, key in offered.values()
        )
    )
    return {noun: bodies for noun, bodies in zip(offered, found, strict=True) if bodies}


class VacantProject(Project, name="Keystone::VacantProject"):
    """A project that is deleted only once it is empty."""

    async def delete(self, live: Remote) -> None:
        if left := await belongings(live.cloud, live.id):
            counts = ", ".join(f"{noun} ({len(bodies)})" for noun, bodies in left.items())
            raise Refused(f"it still has {counts}", hint=HINT)
        await super().delete(live)
