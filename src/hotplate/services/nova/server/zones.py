"""Nova's availability zones, as something to refer to by name."""

from hotplate.cloud import Cloud
from hotplate.cloud.lookup import kind
from hotplate.model.errors import InputError
from hotplate.model.fields import Kind
from hotplate.model.values import Json


async def _zones(cloud: Cloud, text: str | None) -> list[Json]:
    listed = await cloud.together("compute zones", lambda: cloud.compute.get("os-availability-zone"))
    return [{"id": zone["zoneName"], "name": zone["zoneName"]} for zone in listed["availabilityZoneInfo"]]


_LISTED = kind("availability zone", _zones)


async def _resolve(cloud: Cloud, text: str) -> str:
    if ":" in text:  # ZONE:HOST
        return text
    try:
        return await _LISTED.resolve(cloud, text)
    except InputError:
        if cloud.is_admin:  # an aggregate of the same stack may be about to make it
            return text
        raise


ZONE = Kind(_LISTED.name, _resolve)
