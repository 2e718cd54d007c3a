import asyncio
import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

from hotplate.cloud import ApiError, Cloud, Forbidden
from hotplate.cloud.collection import Remote
from hotplate.cloud.markers import MARKER_KEY, STACK_KEY, InMetadata
from hotplate.model.abilities import Connected, Guarded, Restorable, Snapshottable
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import Attribute, attribute, reads, sets
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import GENERATED, UNSET, Effect, Field, refused, replaces, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json
from hotplate.services.glance import IMAGE
from hotplate.services.nova import NOVA
from . import BACKUP, CINDER, SNAPSHOT, SNAPSHOTS, VOLUME, VOLUME_TYPE, VOLUME_TYPES, VOLUME_ZONE, clones
from .common import (
    COPY_SECONDS,
    Volumes,
    disks_of,
    fault_of,
    is_at_rest,
    is_done,
    servers_of,
    watch_volume,
)
from .snapshot_policy import keep_copy

SOURCES = ("image", "snapshot_id", "source_volid", "backup_id")
# Cinder adds these to a volume's metadata by itself.
CINDERS_KEYS = ("attached_mode", "readonly", "src_backup_id")
# Heat gives these as text, whatever they are.
AS_TEXT = {
    "availability_zone": "The zone that it is in.",
    "size": "Its size in GB.",
    "snapshot_id": "The snapshot that it was made from.",
    "volume_type": "The name of its type.",
    "source_volid": "The volume that it was cloned from.",
    "status": "Such as available or in-use.",
    "created_at": "When it was made.",
    "bootable": "Whether a server can boot from it.",
    "encrypted": "Whether it is encrypted.",
    "attachments": "Its attachments, as text.",
    "multiattach": "Whether several servers may attach it at once.",
}


class Volume(Volumes, Connected, Guarded, Snapshottable, Restorable, name="OS::Cinder::Volume"):
    """A disk that outlives servers: empty, or made from an image, a snapshot, another volume or a backup."""

    kind = VOLUME
    holds = "its contents"
    usual = {"availability_zone": "nova"}
    example = "size: 10\ndescription: Database files"

    name: str = updates(GENERATED, max=255, affects=["display_name"])
    description: str | None = updates(max=255, affects=["display_description"])
    size: int | None = updates(min=1, with_create=True, doc="In GB. It can grow, but never shrink.")
    volume_type: str | None = updates(
        refers=VOLUME_TYPE, with_create=True, affects=["encrypted", "multiattach"]
    )
    metadata: dict[str, str] = updates(
        shared=True, with_create=True, affects=["metadata_values"], doc="Keys that others set are left alone."
    )
    read_only: bool | None = updates(reset=False, wire=None, doc="It can change only while detached.")
    availability_zone: str | None = replaces()
    image: str | None = replaces(refers=IMAGE, formerly="imageRef")
    snapshot_id: str | None = replaces(refers=SNAPSHOT, doc="The snapshot to make it from.")
    source_volid: str | None = replaces(refers=VOLUME, doc="The volume to clone.")
    backup_id: str | None = replaces(refers=BACKUP, doc="The backup to make it from.")
    scheduler_hints: dict[str, Any] = replaces(wire=None, doc="Such as same_host or different_host.")
    multiattach: bool = refused("Cinder takes this from the volume type, so choose a multiattach type", False)

    exposes = {
        **AS_TEXT,
        "display_name": Attribute("Its name.", key="name"),
        "display_description": Attribute("Its description.", key="description"),
        "metadata_values": Attribute("Its metadata, as a map.", key="metadata"),
        "attachments_list": Attribute("Its attachments, as a list.", key="attachments"),
    }

    def check(self) -> Iterable[Complaint]:
        sources = [name for name in SOURCES if isinstance(self.raw.get(name), str)]
        if len(sources) > 1:
            yield Complaint((sources[1],), f"a volume has one source, but {sources[0]} is given too")
        if self.size is None and not self.raw.keys() & SOURCES[1:]:
            yield Complaint((), "size is required, unless snapshot_id, source_volid or backup_id is given")
        for key in {STACK_KEY, MARKER_KEY}.intersection(self.metadata or ()):
            yield Complaint(("metadata", key), "Hotplate keeps its own marker under this key")

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "size" and diff.before > diff.after >= (live.resource.size or 0):
            if live.was_ready:  # someone grew it, or its storage rounds sizes up
                live.warn(f"it has {diff.before} GB, which is more than the {diff.after} that it declares")
            return Effect.NONE
        # What it was made from cannot drift, and data is never erased because a line was dropped.
        unchanged = diff.effect is Effect.REPLACE and live.resource.raw.get(diff.name) == diff.after
        dropped = not diff.after and (diff.effect is Effect.REPLACE or diff.name == "volume_type")
        return Effect.NONE if unchanged or dropped else diff.effect

    def health(self, live: Remote) -> Health:
        status = live.found["status"]
        if status == "deleting":
            return Health(Condition.VANISHING, "it is being deleted")
        if status in ("error", "error_deleting") or (status.startswith("error") and not live.was_ready):
            return Health(Condition.BROKEN, f"its status is {status}")
        if status in ("creating", "downloading", "extending", "retyping"):
            return Health(Condition.UNFINISHED, f"it is still {status}")
        return Health()

    def uses(self, live: Remote) -> Iterable[str]:
        return [self.volume_type] if self.volume_type else []

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"cinder.volumes": 1, "cinder.gigabytes": self.size if isinstance(self.size, int) else 0}

    # Reading

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        # A volume tells its type's name, and the inputs hold the id.
        _, types = await asyncio.gather(super().read_all(lives), VOLUME_TYPES.list(lives[0].cloud))
        ids = {key: entry["id"] for entry in types for key in (entry["name"], entry["id"])}
        for live in lives:
            if live.body and live.body["volume_type"] in ids:
                live.note({"volume_type_id": ids[live.body["volume_type"]]})

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name == "volume_type":
            return live.found.get("volume_type_id", UNSET)
        if field.name == "image":
            cloned = live.found.get("snapshot_id") or live.found.get("source_volid")
            return UNSET if cloned else live.found.get("volume_image_metadata", {}).get("image_id", UNSET)
        value = super().read_field(field, live)
        return UNSET if value is None and field.name in SOURCES else value

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {
            "volume_type": None if live.found["volume_type"] == "__DEFAULT__" else live.found["volume_type"]
        }

    @reads("metadata")
    def read_metadata(self, live: Remote) -> Json:
        metadata: Json = self.show(live)["metadata"]
        declared = self.metadata or {}
        return {key: value for key, value in metadata.items() if key not in CINDERS_KEYS or key in declared}

    @reads("read_only")
    def read_read_only(self, live: Remote) -> bool:
        return str(live.found["metadata"].get("readonly")).lower() == "true"

    @attribute("metadata")
    async def metadata_as_text(self, live: Remote) -> str:
        """Its metadata, as JSON text."""
        return json.dumps(self.show(live)["metadata"])

    async def read_attribute(self, live: Remote, name: str) -> Any:
        value = await super().read_attribute(live, name)
        return str(value) if name in AS_TEXT else value

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None:
            if live.origin:
                await clones.require(live.cloud, live.origin["volume"])
            if self.availability_zone and isinstance(self.availability_zone, str):
                try:
                    await VOLUME_ZONE.resolve(live.cloud, self.availability_zone)
                except InputError as error:  # some clouds fall back on their default zone
                    live.warn(f"Cinder may refuse it, since {error}")
            if self.backup_id:
                await CINDER.on(live.cloud).require("3.47", "backup_id")
            return
        attached = ", ".join(servers_of(live.found))
        if "read_only" in diffs and attached:
            raise Refused(
                f"read_only cannot change while the volume is attached to the server {attached}",
                hint="apply once without the attachment",
            )
        if "size" in diffs and diffs["size"].after < (size := live.found["size"]):
            raise InputError(
                f"size: a volume cannot shrink, and this one has {size} GB, not {diffs['size'].after}",
                hint=f"set size: {size}, or copy the data to a new volume",
            )
        if "size" in diffs and attached:
            await CINDER.on(live.cloud).require("3.42", "size: extending an attached volume", _DETACH_FIRST)

    async def preflight_delete(self, live: Remote) -> None:
        with suppress(Forbidden):
            snapshots = await SNAPSHOTS.list(live.cloud)
            own = [entry for entry in snapshots if entry["volume_id"] == live.id]
            if held := [entry["name"] or entry["id"] for entry in own if not live.is_leaving(entry["id"])]:
                raise Refused(
                    f"the volume cannot be deleted while it has snapshots: {', '.join(held)}",
                    hint="delete them, or give the volume deletion_policy Retain",
                )

    # Writing

    async def _namesakes(self, live: Remote) -> list[Json]:
        return [
            body for body in await self.api.list(live.cloud, {"name": self.name}) if body["name"] == self.name
        ]

    async def prepare(self, live: Remote) -> None:
        if self.backup_id:
            live.memo["namesakes"] = [body["id"] for body in await self._namesakes(live)]

    async def locate(self, live: Remote) -> None:
        """A restore overwrites the marker. The volume is then known by being new, under its name, from that backup."""
        await super().locate(live)
        for body in await self._namesakes(live) if live.body is None and "namesakes" in live.memo else ():
            is_new = body["id"] not in live.memo["namesakes"] and not live.neighbour(body["id"])
            if is_new and body["metadata"].get("src_backup_id") == self.backup_id:
                live.take(body)

    async def create(self, live: Remote) -> None:
        volume = {key: value for key, value in self.request_body(live).items() if value != ""}
        if origin := live.origin:
            sources = {self.fields[name].wire for name in SOURCES}
            volume = {key: value for key, value in volume.items() if key not in sources}
            volume |= {"source_volid": origin["volume"], "size": max(self.size or 0, origin["size"])}
        elif self.source_volid and self.size:
            volume["size"] = max(self.size, self._size_of_rounded_source(live))
        hints = {"OS-SCH-HNT:scheduler_hints": self.scheduler_hints}
        live.take(await self.api.post(live.cloud, volume, self.backup_id and "3.47", hints))

    def _size_of_rounded_source(self, live: Remote) -> int:
        """A clone cannot be smaller than its source, which its storage may have made larger than declared."""
        for other in live.neighbours():
            is_source = other.id == self.source_volid and isinstance(other.resource, Volume)
            if is_source and other.body and (other.resource.size or 0) <= (self.size or 0):
                return int(other.body["size"])
        return 0

    async def _await_rest(self, live: Remote, what: str) -> None:
        live.body = await watch_volume(live, live.id, is_done, what, COPY_SECONDS)
        if live.body is None:
            raise OperationError(f"the volume was deleted during {what}")
        if (status := live.body["status"]).startswith("error"):
            raise OperationError(f"{what} ended in {status}: {await fault_of(live.cloud, live.id)}")

    async def wait_until_ready(self, live: Remote) -> None:
        if live.found["status"] not in ("available", "in-use"):
            await self._await_rest(live, "its last change" if live.was_ready else "its creation")
        if self.marker_of(live.found) != live.marker:  # a restore brings the metadata of the backup's volume
            await self.write_marker(live)

    async def _act(self, live: Remote, action: Json, version: str | None = None) -> None:
        if not is_at_rest(live.found):
            live.body = await watch_volume(live, live.id, is_at_rest, "the volume to be free", COPY_SECONDS)
        await live.call("POST", "action", json=action, version=version)

    @sets("metadata")
    async def set_metadata(self, live: Remote, diff: Diff) -> None:
        await self.api.change_map(live.cloud, live.id, "metadata", diff)
        kept = {key: value for key, value in live.found["metadata"].items() if key not in diff.removed}
        live.note({"metadata": {**kept, **diff.put}})

    async def update(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        async with AsyncExitStack() as held:
            for server in sorted({entry["server_id"] for entry in live.found["attachments"]}):
                await held.enter_async_context(disks_of(live.cloud, server))
            await super().update(live, diffs)

    @sets("volume_type")
    async def retype(self, live: Remote, diff: Diff) -> None:
        before = live.found["volume_type"]
        await self._act(live, {"os-retype": {"new_type": diff.after, "migration_policy": "never"}})
        await self._await_rest(live, "the change of type")
        if live.found["volume_type"] == before:
            raise OperationError(
                f"the volume is still of type {before}: {await fault_of(live.cloud, live.id)}",
                hint="if the data must move, use `openstack volume set --type T --migration-policy on-demand`",
            )

    @sets("size")
    async def extend(self, live: Remote, diff: Diff) -> None:
        if diff.after <= live.found["size"]:  # some storage rounds a new volume's size up
            return
        attached = bool(live.found["attachments"])
        # An attachment that is under way may land before this request does.
        version = "3.42" if attached or await CINDER.on(live.cloud).supports("3.42") else None
        try:
            await self._act(live, {"os-extend": {"new_size": diff.after}}, version)
        except Forbidden as error:
            raise OperationError(str(error), hint=_DETACH_FIRST if attached else None) from None
        await self._await_rest(live, "the extension")
        if live.found["size"] < diff.after:
            raise OperationError(f"the volume did not grow: {await fault_of(live.cloud, live.id)}")

    @sets("read_only")
    async def set_read_only(self, live: Remote, diff: Diff) -> None:
        await self._act(live, {"os-update_readonly_flag": {"readonly": diff.after}})
        live.note({"metadata": {**live.found["metadata"], "readonly": str(diff.after)}})

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            before = {
                key: value for key, value in live.body["metadata"].items() if key in (STACK_KEY, MARKER_KEY)
            }
            await self.set_metadata(live, Diff("metadata", before, InMetadata().marked({}, live.marker)))

    async def _await_free(self, live: Remote) -> None:
        """What was read may be from before its attachments, or its server, were deleted."""
        if live.found["status"] == "available":
            return
        live.body = await self.api.get(live.cloud, live.id)
        for server in servers_of(live.body) if live.body and live.body["status"] == "in-use" else ():
            if await NOVA.on(live.cloud).get_or_none("servers", server):
                raise OperationError(f"the volume is attached to the server {server}", hint="detach it first")
        if live.body and not _is_free(live.body):
            live.body = await watch_volume(live, live.id, _is_free, "the volume to be free")

    async def take_copy(self, live: Remote, name: str) -> Json:
        copy = await clones.clone(live.cloud, live.found, name)
        return {"volume": copy["id"], "size": copy["size"]}

    @classmethod
    async def delete_copy(cls, target: Cloud, name: str, copy: Json | None) -> None:
        await clones.delete(target, [copy["volume"]] if copy else await clones.named(target, name))

    async def snapshot(self, live: Remote) -> None:
        await self._await_free(live)
        # One that never worked holds nothing, and cannot be copied.
        if live.body and live.body["status"] != "deleting" and live.was_ready:
            await keep_copy(live)

    async def delete(self, live: Remote) -> None:
        if live.body is None:
            return
        await self._await_free(live)
        if live.body and live.body["status"] != "deleting":
            try:
                await super().delete(live)
            except ApiError as error:
                if error.status != 400:
                    raise
                live.note({"status": "unknown"})
                await self._await_free(live)
                await super().delete(live)
        await self.wait(
            live,
            lambda body: not body or body["status"] == "error_deleting",
            "the volume to go",
            COPY_SECONDS,
        )
        if live.body is not None:
            raise OperationError(f"Cinder could not delete it: {await fault_of(live.cloud, live.id)}")


_DETACH_FIRST = "apply once without the attachment, with the new size"


def _is_free(volume: Json) -> bool:
    return is_at_rest(volume) and volume["status"] != "in-use"
