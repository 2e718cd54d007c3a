"""Reading volumes, and waiting for them, on behalf of both volumes and attachments."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.markers import InMetadata
from hotplate.cloud.rest import Rest
from hotplate.model.values import Json
from . import CINDER

# Statuses that end by themselves.
BUSY = {"creating", "downloading", "restoring-backup", "extending", "retyping", "backing-up", "uploading"}
CHANGING_HANDS = {"reserved", "attaching", "detaching"}
# Copying a large volume takes hours.
COPY_SECONDS = 12 * 3600


class Volumes(RestResource):
    api = Rest(CINDER, "volumes", marker=InMetadata(), list_path="volumes/detail")


async def watch_volume(
    live: Remote, volume_id: str, done: Callable[[Json], bool], what: str, seconds: float = 3600
) -> Json | None:
    """The volume once `done` accepts it, or None once it is gone. A stack's volumes share a listing."""
    volume = Remote(Volumes({}), live.target, volume_id, marker=live.marker)
    await volume.resource.wait(volume, lambda body: body is None or done(body), what, seconds)
    return volume.body


def is_done(volume: Json) -> bool:
    return volume["status"] not in BUSY


def is_at_rest(volume: Json) -> bool:
    return volume["status"] not in BUSY | CHANGING_HANDS


def servers_of(volume: Json) -> list[str]:
    return [entry["server_id"] for entry in volume["attachments"] if entry.get("server_id")]


async def fault_of(cloud: Cloud, object_id: str) -> str:
    """Cinder's latest message about an object, which is where it says why something failed."""
    with suppress(ApiError):
        query = {"resource_uuid": object_id}
        messages = await CINDER.on(cloud).list("messages", key="messages", query=query, version="3.5")
        if about := [entry for entry in messages if entry.get("resource_uuid") == object_id]:
            return str(max(about, key=lambda entry: str(entry["created_at"]))["user_message"])
    return "Cinder gave no reason"


def disks_of(cloud: Cloud, server_id: str) -> asyncio.Lock:
    """Nova refuses to resize or rebuild a server while one of its volumes is busy, and the other way round."""
    return cloud.lock(("disks of", server_id))
