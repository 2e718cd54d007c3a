"""The volumes that Nova makes for a server, from an image or a snapshot. No record has their ids."""

import asyncio
from collections.abc import Sequence

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.cinder.volume import Volume
from .block_devices import Device


async def find(live: Remote, devices: Sequence[Device]) -> list[tuple[Device, Json]]:
    """Each such device with its volume, going by their sources and then by their order in the guest."""
    made = sorted((device for device in devices if device.is_made), key=lambda device: not device.boots())
    if not made:
        return []
    attachments = (await live.call("GET", "os-volume_attachments"))["volumeAttachments"]
    attachments.sort(key=lambda entry: (len(device := entry.get("device") or "~" * 99), device))
    named = {device.volume_id for device in devices}
    ids = [entry["volumeId"] for entry in attachments if entry["volumeId"] not in named]
    bodies = await asyncio.gather(*(Volume.api.get(live.cloud, each) for each in ids))
    free = [body for body in bodies if body and not Volume.marker_of(body)]
    pairs = []
    for device in made:
        if volume := next((body for body in free if _is_from(body, device)), None):
            free.remove(volume)
            pairs.append((device, volume))
    return pairs


def _is_from(volume: Json, device: Device) -> bool:
    if device.snapshot_id:
        return bool(volume.get("snapshot_id") == device.snapshot_id)
    return bool(volume.get("volume_image_metadata", {}).get("image_id") == device.raw["image"])


async def grow(live: Remote, devices: Sequence[Device]) -> None:
    sized = [device for device in devices if device.is_made and device.volume_size]
    found = dict(await find(live, devices)) if sized else {}
    for device in sized:
        if (body := found.get(device)) is None:
            raise OperationError("a volume that Nova made for it is no longer attached, so it cannot grow")
        volume = Remote(Volume({}), live.target, body["id"], body)
        await volume.resource.extend(volume, Diff("size", body["size"], device.volume_size))
