"""A container's volumes. Zun tells nothing of its mounts, so Cinder is asked."""

from collections.abc import Iterable, Sequence

from hotplate.cloud import Cloud
from hotplate.model.fields import Shape, option
from hotplate.model.values import Json
from hotplate.services.cinder import CINDER, VOLUME


class Mount(Shape):
    mount_path: str = option(required=True, wire="destination")
    volume_id: str = option(refers=VOLUME, unless="volume_size", excludes="volume_size", wire="source")
    volume_size: int = option(min=1, wire="size", doc="In GB, for a volume that goes with the container.")


async def of_project(cloud: Cloud) -> list[Json]:
    cinder = CINDER.on(cloud)
    return await cinder.list("volumes", "detail", key="volumes") if await cinder.is_offered() else []


def attached_to(container_id: str, volumes: Iterable[Json]) -> list[Json]:
    return [
        each for each in volumes if any(link["server_id"] == container_id for link in each["attachments"])
    ]


def made_by_zun(volumes: Iterable[Json]) -> list[str]:
    """Zun gives one nothing but a size. Nothing tells it from another's that is as bare."""
    return sorted(each["id"] for each in volumes if not (each["name"] or each["description"]))


def are_mounted(mounts: Sequence[Mount], volumes: Sequence[Json]) -> bool:
    """Whether the attached volumes are just these. Their paths cannot be read."""
    sizes, lent = (
        {each["id"]: each["size"] for each in volumes},
        {mount.volume_id for mount in mounts} - {None},
    )
    own = sorted(size for key, size in sizes.items() if key not in lent)
    return (
        lent <= sizes.keys()
        and sizes.keys() - lent <= {*made_by_zun(volumes)}
        and own == sorted(mount.volume_size for mount in mounts if not mount.volume_id)
    )
