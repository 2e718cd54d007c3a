"""Glance: images."""

from hotplate.cloud import ApiError, Cloud, Service
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.cloud.markers import InTags
from hotplate.cloud.rest import Rest
from hotplate.model.tasks import gather
from hotplate.model.values import Json

GLANCE = Service("Glance", "image", "/v2", probe="images")
IMAGES = Rest(GLANCE, "images", is_wrapped=False, marker=InTags(filter="tag"))


async def _images(cloud: Cloud, text: str | None) -> list[Json]:
    if text and is_uuid(text) and (found := await IMAGES.get(cloud, text)):
        return [found]
    return await images_named(cloud, text)


async def of_any_visibility(cloud: Cloud, query: Json) -> list[Json]:
    """A plain listing leaves out others' community images. Before Stein, no one listing has them too."""
    try:
        return await IMAGES.list(cloud, {**query, "visibility": "all"})
    except ApiError as error:
        if error.status != 400:
            raise
    pages = await gather(IMAGES.list(cloud, query), IMAGES.list(cloud, {**query, "visibility": "community"}))
    return list({image["id"]: image for page in pages for image in page}.values())


async def images_named(cloud: Cloud, name: str | None, **filters: str) -> list[Json]:
    """Those that a member of the project would see. An administrator's list has every project's."""
    # Without an operator, Glance takes whatever precedes a colon in the name for one.
    listed = await IMAGES.list(cloud, {"name": name and f"eq:{name}", "limit": 1000, **filters})

    async def is_usable(image: Json) -> bool:
        if (
            image.get("owner") in (cloud.project_id, filters.get("owner", ""))
            or image["visibility"] == "public"
        ):
            return True
        if not (name and image["visibility"] == "shared"):
            return False
        member = await GLANCE.on(cloud).get_or_none("images", image["id"], "members", cloud.project_id)
        return bool(member and member["status"] == "accepted")

    return [image for image in listed if not cloud.is_admin or await is_usable(image)]


IMAGE = kind("image", _images, IMAGES.features)

CONSTRAINTS = {"glance.image": IMAGE}
