"""Regions, services, and where each service is in each region."""

from collections.abc import Hashable
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Exclusive, Predictable
from hotplate.model.errors import InputError, Refused
from hotplate.model.fields import GENERATED, Effect, matching, refused, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import REGION, SERVICE, collection
from .directory import by_name_or_id


class Region(RestResource, Exclusive, Predictable, name="OS::Keystone::Region"):
    """A part of the cloud with endpoints of its own. For administrators."""

    api = collection("region")
    kind = REGION
    is_for_admins = is_cloud_wide = True
    example = "id: RegionTwo"

    id: str | None = replaces(unique=True, min=1, max=255, doc="Its name too. By default, a UUID.")
    parent_region: str | None = updates(refers=REGION, wire="parent_region_id")
    description: str | None = updates()
    enabled: bool = refused("Keystone cannot disable a region; disable its endpoints", True)

    def identity(self) -> Hashable:
        return self.id

    def predicted_id(self) -> Any:
        return self.id

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        return [region for region in await self.api.list(cloud) if region["id"] == self.id]

    async def delete(self, live: Remote) -> None:
        """Keystone would delete the regions inside it."""
        if inside := await self.api.list(live.cloud, {"parent_region_id": live.id}):
            raise Refused(f"it still has the region {inside[0]['id']}", hint="delete or move that first")
        await super().delete(live)


class Service(RestResource, name="OS::Keystone::Service"):
    """An entry of the catalog. Deleting it deletes its endpoints. For administrators."""

    api = collection("service")
    kind = SERVICE
    is_for_admins = is_cloud_wide = True
    example = "name: manila\ntype: sharev2"

    name: str = updates(GENERATED, max=255)
    type: str = updates(required=True, min=1, max=255)
    description: str | None = updates(read=lambda service: service.get("description"))
    enabled: bool = updates(True)


class NamedService(Service, name="Keystone::Service"):
    """Services of different types may share a name."""

    def identity(self) -> Hashable:
        return (self.name, self.type)

    async def named(self, cloud: Cloud) -> list[Json]:
        found = by_name_or_id(await self.api.list(cloud), self.name)
        return [service for service in found if self.type in (None, service["type"])]


class Endpoint(RestResource, name="OS::Keystone::Endpoint"):
    """The address of a service, for one interface in one region. For administrators."""

    api = collection("endpoint")
    is_for_admins = is_cloud_wide = True
    example = "service: manila\ninterface: public\nregion: RegionOne\nurl: https://cloud.example.org:8786/v2"

    name: str = updates(GENERATED, max=255, read=lambda endpoint: endpoint.get("name"))
    service: str = updates(required=True, refers=SERVICE, wire="service_id")
    interface: str = updates(required=True, choices=["public", "internal", "admin"])
    url: str = updates(required=True, valid=matching(r"[a-zA-Z][a-zA-Z0-9+.-]*:.+", "'{}' is not a URL"))
    region: str | None = updates(refers=REGION, wire="region_id", doc="Dropping it replaces the endpoint.")
    enabled: bool = updates(True)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.REPLACE if diff.name == "region" and not diff.after else diff.effect

    def identity(self) -> Hashable:
        return (self.service, self.interface, self.region)

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        found = [
            body
            for body in await self.api.list(cloud)
            if (body["service_id"], body["interface"]) == (self.service, self.interface)
            and self.region in (None, body["region_id"])
        ]
        if len(found) > 1:
            places = ", ".join(sorted(f"{body['id']} in {body['region_id']}" for body in found))
            hint = "delete all but one" if self.region else "give the region"
            raise InputError(f"the service has {len(found)} such endpoints: {places}", hint=hint)
        return found
