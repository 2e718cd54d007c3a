"""What a snapshot and a backup share: each is taken once, of a volume that is at rest."""

from collections.abc import Callable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.markers import InText
from hotplate.cloud.rest import Statuses
from hotplate.model.abilities import Connected
from hotplate.model.errors import OperationError, Problem, Refused
from hotplate.model.fields import GENERATED, option, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from ..common import COPY_SECONDS, Volumes, fault_of, is_at_rest, watch_volume

DESCRIPTION = InText(length=255)
STATUSES = Statuses(["creating"], ["error", "error_deleting"], ["deleting"])
BEING_READ = ("backing-up", "restoring")


class Copy(RestResource, Connected):
    holds = "the data as it was"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    force: bool = option(False, doc="Take it even while the volume is attached, as if the power had failed.")

    exposes = {
        "status": "Such as available.",
        "size": "Its volume's size in GB.",
        "created_at": "When it was taken.",
    }

    async def source(self, live: Remote) -> str:
        """The id of the volume."""
        return str(self.raw["volume_id"])

    def gigabytes(self, live: Remote) -> Any:
        planned = live.peers.wanted.get(self.raw.get("volume_id"))
        return (live.body or {}).get("size") or getattr(planned, "size", None) or live.memo.get("size", 0)

    def needs_force(self) -> bool:
        return not self.force

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None and (volume := await Volumes.api.get(live.cloud, await self.source(live))):
            live.memo["size"] = volume["size"]
            if volume["status"] == "in-use" and self.needs_force():
                raise Refused(
                    "the volume is attached, so a copy of it may not be consistent",
                    hint="add force: true, or detach it first",
                )

    async def prepare(self, live: Remote) -> None:
        """Ctrl-C can end this wait, but not the one inside the create."""
        await self._await_rest(live, await self.source(live))

    async def _await_rest(self, live: Remote, volume_id: str) -> None:
        await watch_volume(live, volume_id, is_at_rest, "the volume to be free", COPY_SECONDS)

    async def create(self, live: Remote) -> None:
        volume_id = await self.source(live)
        async with live.cloud.lock(("copy of", volume_id)):  # Cinder copies no volume that it is backing up
            await self._await_rest(live, volume_id)
            made = await self.api.post(live.cloud, self.request_body(live) | {"volume_id": volume_id})
        live.take({"status": "creating", **made})

    async def wait(
        self, live: Remote, done: Callable[[Json | None], bool], what: str, seconds: float | None = None
    ) -> None:
        await super().wait(live, done, what, COPY_SECONDS)

    async def wait_until_ready(self, live: Remote) -> None:
        try:
            await super().wait_until_ready(live)
        except OperationError as error:
            if live.body and live.body["status"] == "error":
                error.problems.append(
                    Problem(live.body.get("fail_reason") or await fault_of(live.cloud, live.id))
                )
            raise

    async def put(self, live: Remote, body: Json) -> None:
        await super().put(live, body)
        live.note(body)  # a backup's reply has only its name

    async def delete(self, live: Remote) -> None:
        busy = (*STATUSES.busy, *BEING_READ)
        if live.found["status"] in busy:
            await self.wait(live, lambda body: not body or body["status"] not in busy, "it to be free")
        if live.body:
            await super().delete(live)
