"""A server's part of a stack's snapshot: an image of its root disk, and a clone of each volume that Nova made for it."""

from collections.abc import Sequence

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError, Refused
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.cinder import clones
from hotplate.services.glance import IMAGES, images_named
from . import actions, block_devices, made_volumes, status
from .block_devices import Device
from .declaration import STANDS_FOR

# In the memo: the volumes that a restore made in Nova's place, by the position of their devices.
CLONES = "clones"


async def take(live: Remote, devices: Sequence[Device], name: str) -> Json:
    await status.idle(live)
    volumes = await _made_volumes(live, devices)
    covered = {other.id for other in live.neighbours()} | {volume["id"] for volume in volumes.values()}
    for volume_id in block_devices.doomed_volumes(live.found):
        if volume_id not in covered:
            live.warn(f"volume {volume_id} is not the stack's, and is not copied")
    copies = await gather(*(clones.clone(live.cloud, volume, name) for volume in volumes.values()))
    image = await actions.make_image(live, name) if live.found["image"] else None
    await status.until(live, status.is_idle, "the snapshot")
    return {"image": image, "volumes": {at: copy["id"] for at, copy in zip(volumes, copies, strict=True)}}


async def _made_volumes(live: Remote, devices: Sequence[Device]) -> dict[str, Json]:
    if restored := live.memo.get(CLONES):
        return {at: await clones.require(live.cloud, volume_id) for at, volume_id in restored.items()}
    found = dict(await made_volumes.find(live, devices))
    if any(device.is_made and device not in found for device in devices):
        raise OperationError("a volume that Nova made for it is no longer attached, so it cannot be copied")
    return {str(at): found[device] for at, device in enumerate(devices) if device.is_made}


async def delete(cloud: Cloud, name: str, copy: Json | None) -> None:
    if copy:
        images, volumes = [copy["image"]] * bool(copy["image"]), copy["volumes"].values()
    else:
        own = (image for image in await images_named(cloud, name) if image.get("owner") == cloud.project_id)
        images, volumes = [image["id"] for image in own], await clones.named(cloud, name)
    await gather(clones.delete(cloud, volumes), *(IMAGES.delete(cloud, image) for image in images))


async def require(cloud: Cloud, origin: Json) -> None:
    if origin["image"] and not await IMAGES.get(cloud, origin["image"]):
        raise Refused(f"its copy, the image {origin['image']}, no longer exists")
    await gather(*(clones.require(cloud, volume_id) for volume_id in origin["volumes"].values()))


def note_image(live: Remote, declared: str) -> None:
    if live.origin and live.origin["image"]:
        live.memo[STANDS_FOR] = {**live.memo.get(STANDS_FOR, {}), live.origin["image"]: declared}


def with_image(inputs: Json, origin: Json) -> Json:
    return {**inputs, "image": origin["image"]} if origin["image"] else inputs


def _clone_name(live: Remote) -> str:
    assert live.marker
    return f"restored-{live.marker.token}"


async def with_volumes(live: Remote, inputs: Json) -> Json:
    """The server gets clones of the copies, so that the snapshot can be restored again."""
    assert live.origin

    async def make(copy_id: str) -> str:
        return str(
            (await clones.clone(live.cloud, await clones.require(live.cloud, copy_id), _clone_name(live)))[
                "id"
            ]
        )

    if not (copies := live.origin["volumes"]):
        return inputs
    live.memo[CLONES] = made = dict(zip(copies, await gather(*map(make, copies.values())), strict=True))
    await live.save()
    key = "block_device_mapping" if inputs.get("block_device_mapping") else "block_device_mapping_v2"
    devices = [dict(device) for device in inputs[key]]
    for at, volume_id in made.items():
        sources = ("image", "snapshot_id", "volume_size", "volume_type")
        kept = {name: value for name, value in devices[int(at)].items() if name not in sources}
        devices[int(at)] = {**kept, "volume_id": volume_id}
    return {**inputs, key: devices}


async def delete_unused(live: Remote) -> None:
    """The clones for a server that never came to be."""
    await clones.delete(live.cloud, await clones.named(live.cloud, _clone_name(live)))
