import asyncio

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Exclusive
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, updates
from hotplate.model.values import Json
from . import DOMAIN, collection
from .directory import by_name_or_id


async def contents(cloud: Cloud, domain: str) -> dict[str, list[Json]]:
    kinds = ("project", "user", "group", "role")
    found = await asyncio.gather(*(collection(kind).list(cloud, {"domain_id": domain}) for kind in kinds))
    return dict(zip(kinds, found, strict=True))


class Domain(RestResource, Exclusive, name="OS::Keystone::Domain"):
    """A home for projects, users and groups. It is deleted only once it has none. For administrators."""

    api = collection("domain")
    kind = DOMAIN
    is_for_admins = is_cloud_wide = True
    example = "name: science"

    name: str = updates(GENERATED, unique=True, max=64)
    description: str | None = updates()
    enabled: bool = updates(True)

    async def named(self, cloud: Cloud) -> list[Json]:
        return by_name_or_id(await self.api.list(cloud), self.name)

    async def delete(self, live: Remote) -> None:
        """Keystone would delete all that is in it."""
        found = await contents(live.cloud, live.id)
        inside = [f"{kind} {one['name']}" for kind, bodies in found.items() for one in bodies]
        if inside:
            listed = ", ".join(inside[:5]) + " and more" * (len(inside) > 5)
            raise Refused(f"it still has {listed}", hint="delete those first")
        if live.found["enabled"]:
            await self.put(live, {"enabled": False})
        await super().delete(live)
