"""`deletion_policy: Snapshot`. A Cinder snapshot cannot outlive its volume, so a backup or a clone is kept."""

from contextlib import suppress

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote, stack_of
from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.values import Json
from . import BACKUPS, CINDER
from .common import BUSY, COPY_SECONDS, Volumes, fault_of, watch_volume


async def keep_copy(live: Remote) -> None:
    """A run that is cut short leaves its copy, and the next makes another: the data may have changed since."""
    name = f"{(live.found['name'] or 'volume')[:200]}-kept-{live.id[:8]}"
    what = "backup"
    if (copy := await _backup(live, name)) is None:
        what, copy = "volume", await _clone(live, name)
    live.warn(f"its data is kept in the {what} {name} ({copy['id']})")


async def _backup(live: Remote, name: str) -> Json | None:
    """None where backups do not work, as on the many clouds that do not run their service."""
    cloud, api = live.cloud, BACKUPS
    try:
        request = {"backup": {"volume_id": live.id, "name": name}}
        backup_id = (await CINDER.on(cloud).post("backups", json=request))["backup"]["id"]
    except (ApiError, Uncertain):
        return None
    live.report("backing it up")

    async def fetch(ids: object) -> dict[str, Json | None]:
        return {backup_id: await api.get(cloud, backup_id)}

    backup: Json | None = await cloud.poller.wait(
        ("backup", backup_id),
        fetch,
        backup_id,
        lambda body: body is None or body["status"] != "creating",
        what="the backup",
        seconds=COPY_SECONDS,
    )
    await watch_volume(cloud, stack_of(live), live.id, _is_ready, "the volume to be free")
    if backup and backup["status"] == "available":
        return backup
    with suppress(ApiError):
        await CINDER.on(cloud).delete("backups", backup_id)
    return None


async def _clone(live: Remote, name: str) -> Json:
    cloud = live.cloud
    request = {"volume": {"source_volid": live.id, "size": live.found["size"], "name": name}}
    clone_id = (await CINDER.on(cloud).post("volumes", json=request))["volume"]["id"]
    live.report("this cloud makes no backup of it, so it is being cloned")
    clone = await watch_volume(cloud, None, clone_id, _is_ready, "the copy", COPY_SECONDS)
    if clone and clone["status"] == "available":
        return clone
    reason = await fault_of(cloud, clone_id)
    with suppress(ApiError):
        await CINDER.on(cloud).delete(Volumes.api.path, clone_id)
    raise OperationError(f"no copy of the volume could be made, so it was not deleted: {reason}")


def _is_ready(volume: Json) -> bool:
    return volume["status"] not in BUSY
