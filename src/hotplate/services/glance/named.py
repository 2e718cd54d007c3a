"""An image that is known by its name alone, as Salt states know it."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.lookup import is_uuid
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import InputError, OperationError, Refused, Uncertain
from hotplate.model.fields import Effect, option, replaces, unordered, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json
from hotplate.services.cinder import CINDER, VOLUME
from hotplate.services.keystone import PROJECT
from . import images_named, origin, sums, tasks, transfer
from .base import BUILT_IN, CONTAINER_FORMATS, DISK_FORMATS, MEMBERS, UNFINISHED_TAG
from .checksum import Original
from .payload import Payload
from .source import Location, valid_location
from .transfer import IDLE_SECONDS, LONGEST_SECONDS, has_data, is_filling
from .web_image import VISIBILITIES, WebImage

METHODS = ("auto", "web-download", "task", "stream")
ANSWERS = ("accepted", "rejected", "pending")


def image_fields(properties: Mapping[str, Any]) -> Json:
    """Glance's flat map of properties, as fields of this type. The name is given apart."""
    fields = {key: value for key, value in properties.items() if key in BUILT_IN - {"name"}}
    extra = {key: value for key, value in properties.items() if key not in BUILT_IN}
    return {**fields, "extra_properties": extra} if extra else fields


class NamedImage(WebImage):
    """An image from a URL, a file or a volume. Once it has data, it is never imported again."""

    name: str = updates(required=True, min=1, max=255, doc="Its name, or its UUID.")
    location: str = replaces(wire=None, path=True, valid=valid_location, doc="A URL, or the path of a file.")
    volume_name: str | None = option(
        wire=None, excludes="location", doc="The name or id of a volume to make it from."
    )
    volume_kwargs: dict[str, Any] = option(
        wire=None, needs="volume_name", doc="For Cinder's upload, such as force."
    )
    disk_format: str = replaces(choices=DISK_FORMATS, doc="By default, import_from_format or raw.")
    container_format: str = replaces(choices=CONTAINER_FORMATS, doc="By default, bare.")
    # With no defaults, so that what Glance or Cinder chooses stands.
    visibility: str = updates(choices=VISIBILITIES)
    owner: str | None = updates(refers=PROJECT, doc="The project that it is of. By default, the state's own.")
    protected: bool = updates()
    min_disk: int = updates(min=0)
    min_ram: int = updates(min=0)
    import_from_format: str | None = option(wire=None, choices=DISK_FORMATS, doc="The source's format.")
    import_method: str = option("auto", wire=None, choices=METHODS)
    checksum: str | None = option(
        wire=None,
        valid=sums.valid_checksum,
        doc="The source's MD5, SHA-256 or SHA-512, or a sums file's URL.",
    )
    members: list[str] = updates(wire=None, refers=PROJECT, normal=unordered, doc="Whom it is shared with.")
    member_status: str | None = updates(
        wire=None, choices=ANSWERS, doc="This project's answer, for an image that another shares with it."
    )
    timeout: float | None = option(wire=None, min=0, doc="Seconds that getting its data may take in all.")
    sleep_time: float | None = option(wire=None, min=0, doc="Seconds between looks at an import.")

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        if self.import_method in ("web-download", "task") and not self._source.is_for_the_cloud:
            yield Complaint(("import_method",), f"{self.import_method} needs a URL without a password")
        if self.import_method == "task" and self.fixed_id:
            yield Complaint(("import_method",), "a task cannot choose the image's id")
        if self.import_method in ("web-download", "task") and self.convert:
            yield Complaint(("import_method",), "only a stream can be converted", "leave it out")
        if sums.is_url(self.checksum or "") and not self.location:
            yield Complaint(("checksum",), "a sums file needs a location, whose name is looked up in it")
        if self.member_status and (self.location or self.volume_name or self.members is not None):
            yield Complaint(
                ("member_status",), "is for another project's image, which this cannot make or share"
            )
        # Anyone can share an image of any name.
        if self.member_status and not (self.fixed_id or self.owner):
            hint = "give its id as the name, or its project's id as the property owner"
            yield Complaint(("member_status",), "a name alone does not tell whose image it is", hint)

    @property
    def declared_format(self) -> str | None:
        return self.convert or self.disk_format or self.import_from_format

    @property
    def source_format(self) -> str:
        return self.declared_format or "raw"

    @property
    def fixed_id(self) -> str | None:
        return self.image_id or (self.name if is_uuid(self.name) and "-" in self.name else None)

    @property
    def _source(self) -> Location:
        return Location(self.location or "")

    @staticmethod
    def _is_half_made(live: Remote) -> bool:
        return UNFINISHED_TAG in live.found["tags"]

    def is_finished(self, live: Remote) -> bool:
        return has_data(live.found) and not self._is_half_made(live)

    def has_moved(self, live: Remote) -> bool:
        return origin.has_moved(live.found, self._source)

    def awaits_data(self, live: Remote) -> bool:
        return self._is_half_made(live) and super().awaits_data(live)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        effect = super().effect(diff, live)
        return Effect.NONE if effect is Effect.REPLACE else effect

    def health(self, live: Remote) -> Health:
        health = super().health(live)
        if self._is_half_made(live):
            if self.awaits_data(live) and self.volume_name:
                return Health(Condition.BROKEN, "an import from a location was cut short")
            return (
                Health(Condition.UNFINISHED, "its import was cut short") if has_data(live.found) else health
            )
        # What is not ours is never replaced. `preflight` says why it cannot be used.
        return health if has_data(live.found) else Health(Condition.UNFINISHED, "it has no data yet")

    # Reading

    @reads("name")
    def read_name(self, live: Remote) -> Any:
        return self.name if live.id == self.name.lower() else live.found["name"]

    @reads("member_status")
    def read_member_status(self, live: Remote) -> Any:
        return live.found.get(MEMBERS, {}).get(live.cloud.project_id)

    async def named(self, cloud: Cloud) -> list[Json]:
        """Another project's image is none of this state's business, unless `owner` names that project."""
        owner = self.owner or cloud.project_id
        if self.member_status:
            return await images_named(cloud, self.name, owner=owner, visibility="shared", member_status="all")
        listed = await images_named(cloud, self.name, owner=owner)
        if not listed:
            listed = await images_named(cloud, self.name, owner=owner, os_hidden="true")
        if not listed and owner != cloud.project_id:
            theirs = await images_named(cloud, self.name, owner=owner, visibility="community")
            # Or else one of ours that is to be given away.
            return theirs or await images_named(cloud, self.name, owner=cloud.project_id)
        return listed

    async def find(self, live: Remote) -> None:
        live.take(await self.api.get(live.cloud, self.fixed_id) if self.fixed_id else None)
        if not live.body:
            await super().find(live)
        if live.body is None:
            return
        if self.image_id and live.id != self.image_id.lower():
            raise Refused(f"the image '{self.name}' has the id {live.id}, not {self.image_id}")
        if self.members is not None or self.accept_members or self.member_status:
            await self.load_members(live)
        if self.is_finished(live):
            await self._check_existing(live)

    async def why_outdated(self, live: Remote) -> str | None:
        """For a rotation, which loses nothing, and so also takes place where there is doubt."""
        if self.has_moved(live):
            return "it came from another location"
        wanted = await self.wanted_checksum(live)
        if wanted and await wanted.of_existing(live, self.may_be_altered(live)) is None:
            return f"its source's {wanted.algorithm} checksum is not known"
        try:
            await self._check_existing(live)
        except origin.Outdated as error:
            return error.why
        if wanted or origin.NOTE in live.found or await origin.is_same(live, self.source, in_doubt=True):
            return None
        return f"it is not known to have the bytes of {self._source}"

    async def _check_existing(self, live: Remote) -> None:
        is_converted = live.found["disk_format"] == "raw" != self.source_format and not Original.of(
            live.found
        )
        await self._check_formats(live, is_converted)
        is_vouched_for = False
        if wanted := await self.wanted_checksum(live):
            actual = await wanted.of_existing(live, self.may_be_altered(live))
            if actual is None:
                live.warn("this image was converted or unpacked, so its checksum cannot be checked")
            elif actual != wanted.digest:
                hint = "correct the checksum, or add `replace: true` to rotate the image"
                raise origin.Outdated(live.id, wanted.mismatch(actual), hint)
            is_vouched_for = actual is not None
        if self.location:
            labels = {
                key: value for key, value in self.raw.items() if key.startswith("os_") and key != "os_hidden"
            }
            labels |= self.extra_properties or {}
            await origin.check(
                live,
                self.source,
                is_converted=is_converted,
                is_relabelled=any(live.found.get(key, value) != value for key, value in labels.items()),
                is_vouched_for=is_vouched_for,
            )

    async def _check_formats(self, live: Remote, is_converted: bool) -> None:
        """A cloud may convert an image to raw, or unpack it, but changes it in no other way."""
        image, location = live.found, self._source
        declared = {**self.raw, "disk_format": self.convert or self.disk_format}
        for name, is_excused in (
            ("disk_format", is_converted),
            ("container_format", is_converted or self.container_format == "compressed"),
        ):
            if declared.get(name) not in (None, image[name]) and not is_excused:
                raise origin.Outdated(live.id, f"its {name} is {image[name]}, and cannot change")
        if is_converted and location.is_local and os.path.isfile(location.path):
            await live.cloud.in_thread(self.source.inspect)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is not None and live.found["status"] in ("killed", "deleted", "pending_delete"):
            raise Refused(f"the image {live.id} has the status {live.found['status']}", hint="delete it")
        if self.member_status and (diffs is None or not self.read_member_status(live)):
            raise Refused(f"no image '{self.name}' is shared with this project")
        if diffs is None and self.volume_name:
            await VOLUME.resolve(live.cloud, self.volume_name)
        elif (diffs is None or self.awaits_data(live)) and not self.location:
            raise InputError(
                f"there is no image '{self.name}' with data", hint="give location or volume_name"
            )
        elif (
            diffs is None
            and self.import_method == "web-download"
            and not await self.may_web_download(live.cloud)
        ):
            raise Refused("this cloud does not offer web-download", hint="leave import_method out")
        await super().preflight(live, diffs)

    # Writing

    def own_tags(self, live: Remote) -> list[str]:
        return [UNFINISHED_TAG]

    def request_body(self, live: Remote) -> Json:
        disk_format = self.source_format
        container = disk_format if disk_format in CONTAINER_FORMATS else "bare"
        body = {"disk_format": disk_format, "container_format": container, **super().request_body(live)}
        body |= origin.note(self._source) if self.location else {}
        return {**body, "id": self.fixed_id} if self.fixed_id else body

    async def may_web_download(self, cloud: Cloud) -> bool:
        return self.import_method in ("auto", "web-download") and await super().may_web_download(cloud)

    def is_altered_here(self, cloud: Cloud) -> bool:
        return self.may_stream and super().is_altered_here(cloud)

    @sets("member_status")
    async def set_member_status(self, live: Remote, diff: Diff) -> None:
        await live.call("PUT", "members", live.cloud.project_id, json={"status": diff.after})

    @property
    def may_stream(self) -> bool:
        return self.import_method in ("auto", "stream") and super().may_stream

    async def create(self, live: Remote) -> None:
        if self.volume_name:
            return await self._upload_volume(live, self.volume_name)
        if self.import_method == "task" or await self._prefers_task(live.cloud):
            try:
                source_format = self.import_from_format or self.source_format
                image = {"owner": live.cloud.project_id, **self.request_body(live)}  # or it has none
                live.memo["task"] = await tasks.start(live.cloud, self._source, source_format, image)
                return None
            except ApiError as error:
                if self.import_method == "task" or not tasks.is_closed(error):
                    raise
        return await super().create(live)

    async def _prefers_task(self, cloud: Cloud) -> bool:
        possible = self.import_method == "auto" and cloud.is_admin and self._source.is_for_the_cloud
        possible = possible and not (self.fixed_id or self.is_altered_here(cloud))
        return possible and not await transfer.offers_web_download(cloud)

    async def _upload_volume(self, live: Remote, volume: str) -> None:
        formats = {key: self.request_body(live)[key] for key in ("disk_format", "container_format")}
        upload = {**formats, **(self.volume_kwargs or {}), "image_name": self.name}
        volume_id = await VOLUME.resolve(live.cloud, volume)
        reply = await CINDER.on(live.cloud).post(
            "volumes", volume_id, "action", json={"os-volume_upload_image": upload}, version="3.1"
        )
        live.id, live.memo["made"] = reply["os-volume_upload_image"]["image_id"], True
        live.body = await self.api.get(live.cloud, live.id)
        if live.body is None:
            raise OperationError(f"Cinder could not upload the volume {volume}")

    async def watch(self, live: Remote, done: Callable[[Json], bool], seconds: float) -> None:
        if not self.sleep_time:
            return await super().watch(live, done, seconds)
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            await asyncio.sleep(self.sleep_time)
            live.body = await self.api.get(live.cloud, live.id)
            if live.body is None:
                raise OperationError("the image was deleted before it had its data")
            if done(live.body):
                return None
        raise OperationError(f"gave up waiting for the image's data after {seconds:g} s")

    async def _in_time(self, live: Remote, work: Awaitable[Any]) -> Any:
        if not self.timeout:
            return await work
        deadline = live.memo.setdefault("deadline", time.monotonic() + self.timeout)
        try:
            return await asyncio.wait_for(work, deadline - time.monotonic())
        except asyncio.TimeoutError:
            raise TimedOut(
                f"the image had no data yet after {self.timeout:g} s",
                hint="run it again to carry on, with a longer timeout or none",
            ) from None

    async def wait_until_ready(self, live: Remote) -> None:
        is_by_task = "task" in live.memo
        await self._in_time(live, self._await_import(live))
        if not has_data(live.found):
            return
        is_resumed = self._is_half_made(live) and not is_by_task
        try:
            await self._finish(live, await self.sent_earlier(live) if is_resumed else None)
        except OperationError:
            if live.body or self.fixed_id or not (is_resumed and self.location):
                raise
            live.report("what an earlier run imported did not pass, so it is imported again")
            await self.create(live)
            await self.wait_until_ready(live)

    async def _await_import(self, live: Remote) -> None:
        if task_id := live.memo.pop("task", None):
            live.report(f"Glance is downloading {self._source}")
            task = await tasks.TASKS.watch(
                live.cloud, task_id, tasks.has_ended, "the import", LONGEST_SECONDS
            )
            if not task or task["status"] != "success":
                raise await transfer.import_failure(
                    live.cloud, self._source, None, (task or {}).get("message")
                )
            live.id = task["result"]["image_id"]
            live.body = await live.call("GET")
        while not (has_data(live.found) or self.awaits_data(live)):
            if is_filling(live.found):
                live.report("waiting for the import in progress")
                await self.watch(live, transfer.import_ends(), LONGEST_SECONDS)
            elif live.found["status"] == "killed" or not await self._comes_to_life(live):
                raise OperationError(
                    f"the image {live.id} is {live.found['status']} without data, and nobody is importing it",
                    hint="Hotplate did not make it, so delete it yourself to have it imported",
                )

    async def _comes_to_life(self, live: Remote) -> bool:
        """Whoever made it may be about to send its data. Cinder first spends a long while converting."""
        patience = time.monotonic() + (0 if live.found.get("os_glance_failed_import") else IDLE_SECONDS)

        def stirs(image: Json) -> bool:
            return has_data(image) or is_filling(image)

        await self.watch(live, lambda image: stirs(image) or time.monotonic() > patience, LONGEST_SECONDS)
        if stirs(live.found) or not self.volume_name:
            return stirs(live.found)
        volume_id = await VOLUME.resolve(live.cloud, self.volume_name)
        if (await CINDER.on(live.cloud).get("volumes", volume_id))["volume"]["status"] == "uploading":
            return True
        live.body = await live.call("GET")
        return stirs(live.body)

    async def set_location(self, live: Remote, diff: Diff) -> None:
        try:
            sent = await self._in_time(live, self.fill(live))
        except (TimedOut, Uncertain):
            raise
        except OperationError:
            # Nothing records it, so nothing else would ever clear it away. But an id would be lost for good.
            if live.body and not self.fixed_id and not has_data(live.body) and not is_filling(live.body):
                await self.delete(live)
            raise
        await self._finish(live, sent)

    async def _finish(self, live: Remote, sent: Payload | None) -> None:
        if not (self._is_half_made(live) or live.memo.get("made")):
            return await self._check_existing(live)
        values = await self.verified(live, sent)
        if self._is_half_made(live):
            values["tags"] = [tag for tag in live.found["tags"] if tag != UNFINISHED_TAG]
            values |= origin.note(self._source) if self.location and sent else {}
        return await self.patch(live, values)


class TimedOut(OperationError):
    """The import may well go on without us."""
