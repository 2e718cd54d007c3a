"""What every kind of image shares.

An image without data reads as having no `location`, so filling it is an ordinary update. That is
also how one whose import was cut short is finished.
"""

import json
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from typing import Any

from hotplate.cloud import ApiError, Cloud, Conflict
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.features import revision
from hotplate.cloud.markers import InTags
from hotplate.model.abilities import Guarded, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import UNSET, Effect, Field, matching, option, replaces, unordered, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.markers import is_marker, stack_tag
from hotplate.model.tasks import gather
from hotplate.model.values import Json, Unknown
from . import GLANCE, IMAGE, IMAGES, lineage, of_any_visibility, origin, qemu, sums, transfer
from .checksum import NOTE, ORIGINAL, Checksum
from .formats import expected_of
from .payload import Payload, Source
from .source import Location, as_written, may_contact, refuse_local_files, valid_location
from .transfer import has_data, is_filling
from .verify import send_nowhere, verify

AMAZON = ("ami", "ari", "aki")
DISK_FORMATS = (*AMAZON, "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop")
CONTAINER_FORMATS = (*AMAZON, "bare", "ovf", "ova", "docker", "compressed")
UNFINISHED_TAG = "hotplate-unfinished"
# Every image has these, so they can be changed but not removed.
BUILT_IN = {"name", "owner", "visibility", "protected", "os_hidden", "tags", "min_disk", "min_ram"}
BUILT_IN |= {"id", "disk_format", "container_format"}
GLANCES_OWN = {"status", "size", "virtual_size", "checksum", "os_hash_algo", "os_hash_value", "stores"}
GLANCES_OWN |= {"created_at", "updated_at", "direct_url", "self", "file", "schema", "location", "locations"}
GLANCES_OWN |= {"deleted", "deleted_at"}
MEMBERS = "(members)"  # where `read_all` keeps them in the body, each with its status
OUTDATED = "(outdated)"  # in the body of one whose file has changed


valid_uuid = matching(
    r"(?i)([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})?",
    "must be a UUID, such as 3f2a9c1e-7b54-4d08-a6e1-90c2d5b8f417",
)


def _is_ours(tag: str) -> bool:
    return (
        is_marker(tag) or tag == UNFINISHED_TAG or tag.startswith((lineage.INCOMING_TAG, lineage.RETIRED_TAG))
    )


def _is_reserved(key: str) -> bool:
    ours = (MEMBERS, OUTDATED, NOTE, ORIGINAL, origin.NOTE, lineage.REPLACES, lineage.RETIRED_AT)
    return key in GLANCES_OWN or key.startswith("os_glance") or key in ours


class BaseImage(RestResource, Predictable, Guarded):
    api = IMAGES
    kind = IMAGE
    holds = "its bytes"
    busy_while_used = False

    name: str | None = updates(max=255, doc="Several images may share one.")
    image_id: str | None = replaces(
        name="id", valid=valid_uuid, normal=str.lower, doc="Its UUID. Glance never gives one out twice."
    )
    location: str = replaces(
        required=True,
        wire=None,
        path=True,
        valid=valid_location,
        normal=as_written,
        doc="A URL, or the path of a file, relative to the template.",
    )
    checksum: str | None = updates(
        wire=None,
        valid=sums.valid_checksum,
        doc="The MD5, SHA-256 or SHA-512 of the file at location, or the URL of a sums file. Another sum replaces it.",
    )
    convert: str | None = option(wire=None, choices=["raw"], doc="Has qemu-img convert the file on the way.")
    disk_format: str = replaces(required=True, choices=DISK_FORMATS)
    container_format: str = replaces(
        required=True, choices=CONTAINER_FORMATS, requires={"compressed": revision(GLANCE, "2.9")}
    )
    min_disk: int = updates(0, min=0, doc="The smallest disk that it boots on, in GB.")
    min_ram: int = updates(0, min=0, doc="The least memory that it boots with, in MB.")
    protected: bool = updates(False, doc="Whether it is kept from being deleted or replaced.")
    os_hidden: bool | None = updates(reset=False, doc="Whether it is left out of listings.")
    tags: list[str] = updates(normal=unordered)
    architecture: str | None = updates(doc="Such as x86_64.")
    os_distro: str | None = updates(doc="Such as debian.")
    os_version: str | None = updates()
    kernel_id: str | None = updates(valid=valid_uuid, doc="The kernel's image, for the ami format.")
    ramdisk_id: str | None = updates(valid=valid_uuid, doc="The ramdisk's image, for the ami format.")
    owner: str | None = updates(doc="A project's id. Only an administrator may give an image away.")
    extra_properties: dict[str, str] = updates(
        wire=None, shared=True, doc="Further properties. Those that others set are left alone."
    )

    def check(self) -> Iterable[Complaint]:
        formats = {self.disk_format, self.container_format}
        if all(isinstance(entry, str) for entry in formats) and len(formats) > 1 and formats & set(AMAZON):
            yield Complaint(
                ("container_format",),
                f"{self.container_format} does not go with the disk_format {self.disk_format}",
                "if either is ami, ari or aki, both must be the same",
            )
        for key in self.extra_properties or ():
            if _is_reserved(key):
                yield Complaint(("extra_properties", key), "this property cannot be set")
            elif key in self.raw and key not in BUILT_IN and self.fields[key].wire:
                values = self.raw[key], self.extra_properties[key]
                if all(isinstance(value, str) and value for value in values) and len(set(values)) > 1:
                    yield Complaint(
                        ("extra_properties", key), f"differs from the property '{key}'", "give it once"
                    )
            elif key in BUILT_IN:
                yield Complaint(("extra_properties", key), f"give it only as the property '{key}'")
        if self.convert:
            for name, value in (("disk_format", "raw"), ("container_format", "bare")):
                if self.raw.get(name) not in (None, value):
                    message = f"must be {value}, since it tells what Glance stores after `convert`"
                    yield Complaint((name,), message)
            if not (self.location and Location(self.location).is_readable_here):
                yield Complaint(("convert",), "needs a location that is a file, or an http or https URL")

    @property
    def fixed_id(self) -> str | None:
        return self.image_id or None

    def predicted_id(self) -> Any:
        return self.fixed_id

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if not diff.after and diff.name in ("id", "owner", "checksum"):
            return Effect.NONE
        if diff.name == "checksum" and has_data(live.found) and not sums.is_url(diff.after):
            return Effect.REPLACE if self._lacks(live, Checksum.parse(diff.after)) else Effect.UPDATE
        if diff.name in ("location", "disk_format", "container_format") and self.awaits_data(live):
            return Effect.UPDATE
        # Some clouds convert what they import, so a format counts only when its declaration changes.
        if diff.name.endswith("_format") and live.resource.raw.get(diff.name) == diff.after:
            return Effect.NONE
        return diff.effect

    def awaits_data(self, live: Remote) -> bool:
        """Whether it is for us to fill it."""
        return live.found["status"] == "queued" and not is_filling(live.found)

    def health(self, live: Remote) -> Health:
        image = live.found
        if image["status"] in ("deleted", "pending_delete"):
            return Health(Condition.VANISHING, "it is being deleted")
        if image["status"] == "killed":
            return Health(Condition.BROKEN, "its status is killed")
        if has_data(image):
            return Health()
        # Glance keeps the checksum of bytes that it refused, and then takes no others.
        if self.awaits_data(live) and image.get("checksum"):
            return Health(Condition.BROKEN, "Glance refused its data")
        # A failed import can leave bytes in the store that spoil the next. Only a chosen id is worth the risk.
        if self.awaits_data(live) and image.get("os_glance_failed_import") and not self.fixed_id:
            return Health(Condition.BROKEN, "its import failed")
        if image["status"] == "saving" and live.marker and not self.fixed_id:
            return Health(Condition.BROKEN, "its upload was cut short")
        return Health(Condition.UNFINISHED, "it has no data yet")

    def loss(self, live: Remote, successor: Any) -> str | None:
        return self.holds if has_data(live.found) else None

    # Reading

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        if not stack_hash:
            return []
        query = {"tag": stack_tag(stack_hash), "limit": 1000}
        queries = [query] if ids else [query, {**query, "os_hidden": "true"}]
        found = chain(*await gather(*(of_any_visibility(cloud, each) for each in queries)))
        # Anyone can copy a tag that they have seen onto an image of their own.
        return [image for image in found if ids or cloud.is_admin or image["owner"] == cloud.project_id]

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        query = {"owner": target.project_id, "limit": 1000}
        return await cls.api.list(target, query) if cls.api.on(target).available else []

    async def read_more(self, live: Remote) -> None:
        declared, image = self.raw, live.found
        is_comparable = (
            live.marker and has_data(image) and declared.get("disk_format") == image["disk_format"]
        )
        if is_comparable and await origin.is_same(live, self.source) is False:
            live.note({OUTDATED: True})
        elif live.marker and live.was_ready and has_data(image) and sums.is_url(self.checksum or ""):
            try:
                if (wanted := await self.wanted_checksum(live)) and self._lacks(live, wanted):
                    live.note({OUTDATED: True})
            except OperationError as error:  # which must not stop a destroy, or a change to another URL
                live.warn(f"it is not known whether there is a newer image: {error.problems[0].message}")

    @property
    def source(self) -> Source:
        disk_format = expected_of(self.raw, self.source_format)
        converts_from = self.raw.get("import_from_format")
        return Source(Location(self.location or ""), disk_format, bool(self.convert), converts_from)

    async def wanted_checksum(self, live: Remote) -> Checksum | None:
        return await sums.resolve(live, self.checksum, Location(self.location or ""))

    @property
    def declared_format(self) -> str | None:
        return self.disk_format

    def may_be_altered(self, live: Remote) -> bool:
        """Whether the image's bytes need not be its source's."""
        is_converted = live.found["disk_format"] == "raw" and self.declared_format not in (None, "raw")
        return is_converted or self.source.looks_altered

    def _lacks(self, live: Remote, wanted: Checksum) -> bool:
        return wanted.known_of(live.found, self.may_be_altered(live)) not in (None, wanted.digest)

    def show(self, live: Remote) -> Json:
        shown = {key: value for key, value in live.found.items() if key not in (MEMBERS, OUTDATED)}
        return {**shown, "tags": self.read_tags(live)}

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.wire and field.name not in self.readers:
            return live.found.get(field.wire)
        return super().read_field(field, live)

    @reads("tags")
    def read_tags(self, live: Remote) -> list[str]:
        return [tag for tag in live.found["tags"] if not _is_ours(tag)]

    @reads("location")
    def read_location(self, live: Remote) -> Any:
        if live.found.get(OUTDATED):
            return "(the file before it changed)"
        return "" if self.awaits_data(live) else UNSET

    @reads("extra_properties")
    def read_extra_properties(self, live: Remote) -> Json:
        return {key: value for key, value in live.found.items() if not (key in BUILT_IN or _is_reserved(key))}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None and isinstance(self.fixed_id, str):
            if live.replaces and live.replaces.id == self.fixed_id.lower():
                raise Refused(
                    "it must be replaced, but Glance never gives out an id twice",
                    hint="change its id too, or leave the id out",
                )
            if await self.api.get(live.cloud, self.fixed_id):
                raise Refused(f"there is already an image with the id {self.fixed_id}")
        if (diffs is None or "location" in diffs) and isinstance(self.location, str):
            location = Location(self.location)
            if self.convert and may_contact(live.cloud, location):
                qemu.require()
            if location.is_local:
                refuse_local_files()
                source = Source(location, None) if isinstance(self.source_format, Unknown) else self.source
                await live.cloud.in_thread(source.inspect)
            elif not location.is_readable_here and not await self.may_web_download(live.cloud):
                raise InputError(
                    f"location: only Glance could fetch {location}, and it cannot be asked to",
                    hint="give an http or https URL, or the path of a file",
                )
            await self.wanted_checksum(live)
        elif diffs and "checksum" in diffs and has_data(live.found):
            await self._refuse_other_checksum(live)

    async def _refuse_other_checksum(self, live: Remote) -> None:
        if wanted := await self.wanted_checksum(live):
            actual = await wanted.of_existing(live, self.may_be_altered(live))
            if actual != wanted.digest:
                raise Refused(
                    wanted.mismatch(actual) if actual else f"its source's {wanted.algorithm} is not known",
                    hint=f"add --replace {shlex.quote(live.address)} to have it imported again",
                )

    async def preflight_delete(self, live: Remote) -> None:
        if live.found["protected"]:
            raise Refused(
                "the image is protected, so it cannot be deleted or replaced",
                hint="first apply protected: false, with nothing else about it changed",
            )

    # Writing

    @property
    def source_format(self) -> str:
        return self.disk_format

    def own_tags(self, live: Remote) -> list[str]:
        return InTags().marked([], live.marker)

    def request_body(self, live: Remote) -> Json:
        body = {key: value for key, value in super().request_body(live).items() if value != ""}
        return {**(self.extra_properties or {}), **body, "tags": [*(self.tags or ()), *self.own_tags(live)]}

    async def create(self, live: Remote) -> None:
        try:
            await super().create(live)
        except Conflict as error:
            raise Refused(error.problems[0].message, hint="a deleted image's id stays taken") from None

    async def watch(self, live: Remote, done: Callable[[Json], bool], seconds: float) -> None:
        await self.wait(live, lambda image: image is None or done(image), "the image's data", seconds)
        if live.body is None:
            raise OperationError("the image was deleted before it had its data")

    async def wait_until_ready(self, live: Remote) -> None:
        if is_filling(live.found):
            live.report("waiting for the import in progress")
            seconds = transfer.IDLE_SECONDS if live.found["status"] == "saving" else transfer.LONGEST_SECONDS
            await self.watch(live, transfer.import_ends(), seconds)
        if not (has_data(live.found) or self.awaits_data(live)):
            raise OperationError(f"the image has no data, and its status is {live.found['status']}")
        if has_data(live.found) and not live.was_ready:  # an import that an earlier run began
            await self.patch(live, await self.verified(live, await self.sent_earlier(live)))

    def is_altered_here(self, cloud: Cloud) -> bool:
        """Whether it has to pass through this machine, to be unpacked or converted."""
        return self.source.looks_altered and may_contact(cloud, self.source.location)

    async def may_web_download(self, cloud: Cloud) -> bool:
        is_possible = Location(self.location).is_for_the_cloud and not self.is_altered_here(cloud)
        return is_possible and await transfer.offers_web_download(cloud)

    async def sent_earlier(self, live: Remote) -> Payload | None:
        source, cloud = self.source, live.cloud
        if not (self.location and self.may_stream and may_contact(cloud, source.location)):
            return None
        if live.found["disk_format"] != self.source_format or await self.may_web_download(cloud):
            return None
        return await send_nowhere(live, source, await self.wanted_checksum(live))

    async def verified(self, live: Remote, sent: Payload | None) -> Json:
        return await verify(live, self.source, self.source_format, await self.wanted_checksum(live), sent)

    async def fill(self, live: Remote) -> Payload | None:
        """Gives the bytes, if they passed through here."""
        location, wait = Location(self.location), partial(self.watch, live)
        if await self.may_web_download(live.cloud):
            try:
                await transfer.web_download(live, location, wait)
                return None
            except ApiError as error:
                if error.status not in (400, 403, 404) or not self.may_stream:
                    reason = error.detail.replace(location.url, str(location))
                    raise OperationError(f"Glance will not import {location}: {reason}") from None
                live.report("Glance will not fetch this URL, so it is streamed from here")
        return await transfer.upload(live, self.source, wait, await self.wanted_checksum(live))

    @property
    def may_stream(self) -> bool:
        return Location(self.location).is_readable_here

    @sets("location")
    async def set_location(self, live: Remote, diff: Diff) -> None:
        await self.patch(live, await self.verified(live, await self.fill(live)))

    @sets("checksum")
    async def set_checksum(self, live: Remote, diff: Diff) -> None:
        if wanted := await self.wanted_checksum(live):
            await self._refuse_other_checksum(live)
            await self.patch(live, wanted.note(live.found))

    @sets("protected")  # only once it has data, so that a failed image can be deleted
    async def set_protected(self, live: Remote, diff: Diff) -> None:
        await self.patch(live, {"protected": diff.after})

    def changes(self, live: Remote, diffs: Mapping[str, Diff]) -> Json:
        """New values by property. None removes one."""
        values: Json = {}
        if extra := diffs.get("extra_properties"):
            values = {**dict.fromkeys(set(extra.removed) - self.raw.keys()), **extra.put}
        for name, diff in diffs.items():
            if name == "tags":
                values[name] = [*diff.after, *filter(_is_ours, live.found["tags"])]
            elif self.fields[name].wire:
                values[name] = (self.extra_properties or {}).get(name) if diff.after == "" else diff.after
        return values

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await self.patch(live, self.changes(live, diffs))

    async def patch(self, live: Remote, values: Json) -> None:
        steps = []
        for key, value in values.items():
            path = "/" + key.replace("~", "~0").replace("/", "~1")
            if value is not None or key in BUILT_IN:
                steps.append({"op": "replace" if key in BUILT_IN else "add", "path": path, "value": value})
            elif key in live.found:
                steps.append({"op": "remove", "path": path})
        if steps:
            headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
            kept = {MEMBERS: live.found[MEMBERS]} if MEMBERS in live.found else {}
            live.body = {**await live.call("PATCH", data=json.dumps(steps).encode(), headers=headers), **kept}

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            await self.patch(live, {"tags": [*self.read_tags(live), *self.own_tags(live)]})
