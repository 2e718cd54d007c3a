from collections.abc import Iterable, Mapping
from dataclasses import replace

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Guarded
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.errors import InputError, Refused
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .. import BACKUP, BACKUPS, CINDER, SNAPSHOT, SNAPSHOTS, VOLUME
from .base import DESCRIPTION, STATUSES, Copy

WITH_METADATA = "3.43"


class Backup(Copy, Guarded, name="Hotplate::Cinder::Backup"):
    """A volume's data at one moment, kept in other storage. It outlives the volume."""

    api = replace(
        BACKUPS, marker=DESCRIPTION, statuses=STATUSES, list_path="backups/detail", version=WITH_METADATA
    )
    kind = BACKUP
    usual = {"container": CHOSEN}
    example = "volume_id: database\nname: before-upgrade\nforce: true"

    volume_id: str | None = replaces(
        refers=VOLUME, doc="The volume to back up. Drop it to keep the backup after the volume has gone."
    )
    snapshot_id: str | None = replaces(refers=SNAPSHOT, doc="Back up this snapshot instead.")
    incremental: bool = replaces(
        False,
        read=lambda body: body["is_incremental"],
        doc="Keep only what changed since the volume's latest backup, which then cannot be deleted first.",
    )
    container: str | None = replaces(max=255, doc="Where the backup service keeps it.")
    metadata: dict[str, str] = updates()

    async def source(self, live: Remote) -> str:
        if self.volume_id:
            return self.volume_id
        if not (self.snapshot_id and (snapshot := await SNAPSHOTS.get(live.cloud, self.snapshot_id))):
            raise InputError("a new backup needs a volume_id or a snapshot_id")
        return str(snapshot["volume_id"])

    def outlives(self) -> Iterable[str]:
        return ("volume_id", "snapshot_id")

    def needs_force(self) -> bool:
        return not (self.force or self.snapshot_id)

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"cinder.backups": 1, "cinder.backup_gigabytes": self.gigabytes(live)}

    def uses(self, live: Remote) -> Iterable[str]:
        if not (live.body and live.body.get("is_incremental")):
            return []
        ours = (other.body for other in live.recorded() if isinstance(other.resource, Backup) and other.body)
        earlier = [body for body in _in_order(ours, live.body) if _turn(body) < _turn(live.body)]
        return [body["id"] for body in earlier[-1:]]

    def captured(self, live: Remote, contents: Contents) -> Json:
        sources = {"volume_id": VOLUME, "snapshot_id": SNAPSHOT}
        return {name: None for name, kind in sources.items() if not contents.get(kind, live.found[name])}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await CINDER.on(live.cloud).require(WITH_METADATA, "a backup")
        if diffs is None and isinstance(old := live.replaces, Remote):
            await self.preflight_delete(old)
            if self.incremental and await self.source(live) == old.found["volume_id"]:
                raise Refused(
                    "it would build on the backup that it replaces, which then could not be deleted",
                    hint="declare it as another resource, or set incremental: false",
                )
        await super().preflight(live, diffs)

    async def preflight_delete(self, live: Remote) -> None:
        if live.found["has_dependent_backups"]:
            chain = _in_order(await self.api.list(live.cloud), live.found)
            heirs = [body for body in chain if body["is_incremental"] and _turn(body) > _turn(live.found)]
            for heir in heirs[:1]:
                if not live.is_leaving(heir["id"]):
                    raise Refused(
                        f"the incremental backup {heir['name'] or heir['id']} builds on this one",
                        hint="delete that first, or give this one deletion_policy Retain",
                    )


def _turn(body: Json) -> tuple[str, bool, bool]:
    """Cinder does not tell a backup's parent, and its times are only to the second."""
    return body["created_at"], body["is_incremental"], not body["has_dependent_backups"]


def _in_order(bodies: Iterable[Json], like: Json) -> list[Json]:
    return sorted((body for body in bodies if body.get("volume_id") == like["volume_id"]), key=_turn)
