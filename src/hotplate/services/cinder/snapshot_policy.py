"""`deletion_policy: Snapshot`. A Cinder snapshot cannot outlive its volume, so a backup or a clone is kept."""

from contextlib import suppress

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError, Problem, Uncertain
from hotplate.model.values import Json
from . import BACKUPS, clones
from .common import COPY_SECONDS, is_done, watch_volume


async def keep_copy(live: Remote) -> None:
    """A run that is cut short leaves its copy, and the next makes another: the data may have changed since."""
    name = f"{(live.found['name'] or 'volume')[:200]}-kept-{live.id[:8]}"
    what = "backup"
    if (copy := await _backup(live, name)) is None:
        what, copy = "volume", await _clone(live, name)
    live.warn(f"its data is kept in the {what} {name} ({copy['id']})")


async def _backup(live: Remote, name: str) -> Json | None:
    """None where backups do not work, as on the many clouds that do not run their service."""
    try:
        backup_id = (await BACKUPS.post(live.cloud, {"volume_id": live.id, "name": name}))["id"]
    except (ApiError, Uncertain):
        return None
    live.report("backing it up")
    backup = await BACKUPS.watch(live.cloud, backup_id, is_done, "the backup", COPY_SECONDS)
    await watch_volume(live, live.id, is_done, "the volume to be free")
    if backup and backup["status"] == "available":
        return backup
    with suppress(ApiError):
        await BACKUPS.delete(live.cloud, backup_id)
    return None


async def _clone(live: Remote, name: str) -> Json:
    live.report("this cloud makes no backup of it, so it is being cloned")
    try:
        return await clones.clone(live.cloud, live.found, name)
    except OperationError as error:
        error.problems.append(Problem("with no copy, it was not deleted"))
        raise
