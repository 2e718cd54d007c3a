from collections.abc import Iterable, Mapping
from dataclasses import replace

from hotplate.cloud.collection import Remote
from hotplate.model.declaration import sets
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Diff
from .. import SNAPSHOT, SNAPSHOTS, VOLUME
from .base import DESCRIPTION, STATUSES, Copy


class Snapshot(Copy, name="Hotplate::Cinder::Snapshot"):
    """A volume's data at one moment, kept beside it. The volume cannot be deleted while it has one."""

    api = replace(SNAPSHOTS, marker=DESCRIPTION, statuses=STATUSES, list_path="snapshots/detail")
    kind = SNAPSHOT
    example = "volume_id: database\nname: before-upgrade"

    volume_id: str = replaces(required=True, refers=VOLUME)
    metadata: dict[str, str] = updates(
        shared=True, with_create=True, doc="Keys that others set are left alone."
    )

    def uses(self, live: Remote) -> Iterable[str]:
        return [live.body["volume_id"]] if live.body else []

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"cinder.snapshots": 1, "cinder.gigabytes": self.gigabytes(live)}

    @sets("metadata")
    async def set_metadata(self, live: Remote, diff: Diff) -> None:
        await self.api.change_map(live.cloud, live.id, "metadata", diff)
