"""Whether an image is in use. Glance does not know, and would delete it all the same."""

import json

from hotplate.cloud import Cloud
from hotplate.model.errors import OperationError
from hotplate.model.values import Json
from hotplate.services.cinder import CINDER
from hotplate.services.nova import NOVA
from . import GLANCE


async def reason_to_keep(cloud: Cloud, image: Json) -> str | None:
    """None only if it is sure that nothing uses it."""
    if image["protected"]:
        return "it is protected"
    if image["disk_format"] in ("aki", "ari"):
        return "no service tells who uses a kernel or a ramdisk"
    try:
        if not cloud.is_admin and await _is_open_to_others(cloud, image):
            return "only an administrator can see whether other projects use it"
        return await _user(cloud, image["id"])
    except OperationError as error:
        return f"it is not known whether it is in use: {error.problems[0].message}"


async def _is_open_to_others(cloud: Cloud, image: Json) -> bool:
    if image["visibility"] == "shared":
        return bool((await GLANCE.on(cloud).get("images", image["id"], "members"))["members"])
    return bool(image["visibility"] != "private")


async def _user(cloud: Cloud, image_id: str) -> str | None:
    nova, cinder = NOVA.on(cloud), CINDER.on(cloud)
    everyone = {"all_tenants": "true"} if cloud.is_admin else {}
    if await nova.is_offered():
        page = await nova.get("servers", query={"image": image_id, "limit": 1, **everyone})
        if page["servers"]:
            return f"the server {page['servers'][0]['id']} uses it"
    if await cinder.is_offered():
        # Cinder drops a filter that its settings do not allow, so each volume is looked at too.
        query = {"glance_metadata": json.dumps({"image_id": image_id}), **everyone}
        for volume in await cinder.list("volumes/detail", key="volumes", query=query, version="3.4"):
            if volume.get("volume_image_metadata", {}).get("image_id") == image_id:
                return f"the volume {volume['id']} was made from it"
    return None
