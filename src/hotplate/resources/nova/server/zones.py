"""Nova's availability zones, as something to refer to by name."""

from ....cloud import Cloud
from ....model.errors import InputError
from ....model.fields import Kind
from ....model.values import Json
from ...lookup import kind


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
