"""The new image of a rotation. It is hidden under another name until it is verified and all is set on it."""

from collections.abc import Mapping
from dataclasses import replace

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError, Refused, Uncertain
from hotplate.model.fields import UNSET
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import transfer
from .base import MEMBERS, UNFINISHED_TAG
from .lineage import REPLACES, Lineage
from .named import NamedImage, TimedOut
from .transfer import has_data, is_filling

_CARRIED = (
    "visibility",
    "min_disk",
    "min_ram",
    "tags",
    "owner",
    "protected",
    "os_hidden",
    "members",
    "active",
)
# How the properties start that tell of one version's bytes, and so are not carried over.
_OF_THE_BYTES = (
    *("img_signature", "owner_specified.", "os_version", "internal_version", "upstream_checksum"),
    *("image_build_date", "image_source"),
)


class Successor:
    """It has what the old image has, but for the `diffs`."""

    def __init__(self, wanted: NamedImage, old: Remote, diffs: Mapping[str, Diff], lineage: Lineage) -> None:
        self._old, self._lineage, self._is_to_be_active = old, lineage, wanted.active
        self._final = {
            name: diffs[name].after if name in diffs else wanted.read_field(wanted.fields[name], old)
            for name in _CARRIED
        }
        properties = wanted.read_extra_properties(old).items()
        carried = {key: value for key, value in properties if not key.startswith(_OF_THE_BYTES)}
        inputs = {
            "container_format": old.found["container_format"],
            **wanted.raw,
            **self._final,
            "disk_format": wanted.declared_format or old.found["disk_format"],
            "extra_properties": carried | (wanted.extra_properties or {}),
            "name": lineage.incoming_name,
            "os_hidden": True,
            "tags": [*self._final["tags"], lineage.incoming_tag],
        }
        self._image = NamedImage({key: value for key, value in inputs.items() if key in NamedImage.fields})
        self.live = replace(old, resource=self._image, id="", body=None, memo={}, was_ready=False)

    async def preflight(self) -> None:
        if self._image.marker_of(self._old.found):
            raise Refused(
                f"the image {self._old.id} is a stack's, so it is not rotated", hint="change the stack"
            )
        if self._final["members"] is UNSET:
            raise Refused(f"Glance does not tell who the members of the image {self._old.id} are")
        await self._image.preflight(self.live, None)
        if self._is_to_be_active and not self._final["active"]:
            self._old.warn(
                "the old image is deactivated, and so is the new one; `active: true` would change that"
            )
        if not self._old.cloud.is_admin and "accepted" in self._answers().values():
            self._old.warn("the projects that accepted the old image will have to accept the new one")

    async def take_the_name(self) -> None:
        image, live = self._image, self.live
        if not await self._resume():
            await image.create(live)
            await image.wait_until_ready(live)
            if not has_data(live.found):
                await image.set_location(live, Diff("location", "", image.location))
        await self._settle()
        if (await self._old.call("GET"))["name"] != self._lineage.name:
            await transfer.discard(live)
            raise Refused(f"the image {self._old.id} lost its name meanwhile", hint="run it again")
        final = {name: self._final[name] for name in ("tags", "protected", "os_hidden")}
        await image.patch(live, {**final, "name": self._lineage.name, REPLACES: self._old.id})

    async def _resume(self) -> bool:
        """Carry on with what an earlier run began, if that is still of use. Whatever else it left goes."""
        kept: Json | None = None
        for body in self._lineage.incoming:
            self.live.take(body)
            if not kept and await self._is_of_use():
                kept = self.live.body
            elif self.live.body:
                await transfer.discard(self.live)
        self.live.take(kept)
        return kept is not None

    async def _is_of_use(self) -> bool:
        image, live = self._image, self.live
        # Nobody is sending to one that is `saving` any more, but Glance goes on with an import of its own.
        if not (has_data(live.found) or is_filling(live.found)) or live.found["status"] == "saving":
            return False
        if UNFINISHED_TAG in live.found["tags"]:
            if image.has_moved(live):
                return False
            try:
                await image.wait_until_ready(live)
            except (TimedOut, Uncertain):
                raise
            except OperationError:
                return False
        return has_data(live.found) and await image.why_outdated(live) is None

    def _answers(self) -> dict[str, str]:
        given = self._old.found.get(MEMBERS, {}).items()
        is_shared = self._final["visibility"] == "shared"
        return {member: status for member, status in given if is_shared and member in self._final["members"]}

    async def _settle(self) -> None:
        image, live = self._image, self.live
        settings = {name: self._final[name] for name in ("visibility", "min_disk", "min_ram", "owner")}
        settings = {**image.extra_properties, **settings}
        await image.patch(
            live, {key: value for key, value in settings.items() if live.found.get(key) != value}
        )
        await image.share(live, self._final["members"], self._answers() if live.cloud.is_admin else {})
        if image.read_active(live) != image.active:
            await image.set_active(live, Diff("active", None, image.active))
