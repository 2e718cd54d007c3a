"""These give Glance's own answer, and raise if it refuses. An `image` is a name or an id."""

import hashlib
import json
import os
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.model.errors import InputError, OperationError
from hotplate.model.values import Json
from hotplate.services.glance import GLANCE, IMAGE, IMAGES, images_named


async def _own_images(cloud: Cloud, text: str | None) -> list[Json]:
    """A name changes only this project's images. An id may be anyone's."""
    if text and is_uuid(text) and (found := await IMAGES.get(cloud, text)):
        return [found]
    return await images_named(cloud, text, owner=cloud.project_id)


OWN_IMAGE = kind(IMAGE.name, _own_images)


async def _call(cloud: Cloud, method: str, image: str, *segments: str, **options: Any) -> Json:
    image_id = await (IMAGE if method == "GET" else OWN_IMAGE).resolve(cloud, image)
    return await GLANCE.on(cloud).call(method, "images", image_id, *segments, **options)


async def _listing(cloud: Cloud, what: str, filters: Json) -> Json:
    """With a `limit`, one page is what was asked for."""
    query = {key: str(value).lower() if isinstance(value, bool) else value for key, value in filters.items()}
    if "limit" in query:
        return await GLANCE.on(cloud).get(what, query=query)
    return {what: await GLANCE.on(cloud).list(what, key=what, query=query)}


async def image_list(cloud: Cloud, /, **filters: Any) -> Json:
    """Every image that passes Glance's filters."""
    return await _listing(cloud, "images", filters)


async def image_create(cloud: Cloud, /, **fields: Any) -> Json:
    """Makes an image's record, without data."""
    return await GLANCE.on(cloud).post("images", json=fields)


async def image_get_details(cloud: Cloud, /, image: str) -> Json:
    """One image."""
    return await _call(cloud, "GET", image)


async def image_update(cloud: Cloud, /, image: str, properties: list[Json]) -> Json:
    """Applies a list of JSON-patch operations."""
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    return await _call(cloud, "PATCH", image, data=json.dumps(properties).encode(), headers=headers)


async def image_delete(cloud: Cloud, /, image: str) -> Json:
    """Deletes an image."""
    return await _call(cloud, "DELETE", image)


async def image_deactivate(cloud: Cloud, /, image: str) -> Json:
    """Keeps an image's data from being used."""
    return await _call(cloud, "POST", image, "actions", "deactivate", repeatable=True)


async def image_reactivate(cloud: Cloud, /, image: str) -> Json:
    """Lets a deactivated image be used again."""
    return await _call(cloud, "POST", image, "actions", "reactivate", repeatable=True)


async def image_download(cloud: Cloud, /, image: str, file_name: str) -> bool:
    """Saves an image's data, and tells whether its MD5 is the one that Glance has."""
    found = await _call(cloud, "GET", image)
    if found["status"] not in ("active", "deactivated"):
        raise OperationError(f"the image has no data: its status is {found['status']}")
    path, digests = os.path.expanduser(file_name), []

    def save(reply: Any) -> None:
        digests.append(digest := hashlib.md5(usedforsecurity=False))
        try:
            file = open(path, "wb")  # noqa: SIM115 (a broken connection is an OSError too)
        except OSError as error:
            raise InputError(f"cannot write '{file_name}': {error.strerror}") from None
        with file:
            for block in reply.iter_content(2**20):
                digest.update(block)
                file.write(block)

    await GLANCE.on(cloud).request("GET", "images", found["id"], "file", sink=save)
    return bool(digests[-1].hexdigest() == found["checksum"])


async def task_create(cloud: Cloud, /, task_type: str, task_input: Json | None = None) -> Json:
    """Starts a task. By default only administrators may."""
    return await GLANCE.on(cloud).post("tasks", json={"type": task_type, "input": task_input or {}})


async def task_list(cloud: Cloud, /, **filters: Any) -> Json:
    """Every task that passes Glance's filters."""
    return await _listing(cloud, "tasks", filters)


async def task_show(cloud: Cloud, /, task_id: str) -> Json:
    """One task."""
    return await GLANCE.on(cloud).get("tasks", task_id)
