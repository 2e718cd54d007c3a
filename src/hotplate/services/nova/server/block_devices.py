"""A server's disks, in both of the forms that templates give them."""

from collections.abc import Iterable, Sequence

from hotplate.cloud.features import offered
from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option
from hotplate.model.live import Diff
from hotplate.model.values import Json, Path
from hotplate.services.cinder import CINDER, SNAPSHOT, VOLUME, VOLUME_TYPE
from hotplate.services.glance import IMAGE

ATTACHED = "os-extended-volumes:volumes_attached"


class Device(Shape):
    device_name: str = option(doc="Such as vda.")
    volume_id: str = option(refers=VOLUME, doc="An existing volume.")
    snapshot_id: str = option(refers=SNAPSHOT, doc="A snapshot to make a volume from.")
    volume_size: int = option(min=0, doc="In GB. By default, that of its source.")
    delete_on_termination: bool = option(doc="By default a volume outlives the server.")

    @property
    def is_made(self) -> bool:
        """Whether Nova makes a new volume for it."""
        return bool(self.snapshot_id or self.raw.get("image"))

    def sources(self) -> list[str]:
        return [key for key in ("volume_id", "snapshot_id") if self.raw.get(key)]

    def boots(self) -> bool:
        return self.device_name.removeprefix("/dev/") == "vda"

    def check(self, path: Path) -> Iterable[Complaint]:
        if len(given := self.sources()) > 1:
            yield Complaint(path, f"has both {given[0]} and {given[1]}", "give only one")
        elif not given:
            yield Complaint(path, "needs either volume_id or snapshot_id")

    def request(self) -> Json:
        """Always in the second form, which is the one that Nova uses inside."""
        [source] = self.sources()
        body = {
            "uuid": self.raw[source],
            "source_type": source.removesuffix("_id"),
            "destination_type": "volume",
            "boot_index": 0 if self.boots() else -1,
            "delete_on_termination": False,
        }
        return body | self._overrides()

    def _overrides(self) -> Json:
        keys = ("device_name", "device_type", "disk_bus", "volume_size", "volume_type")
        given = {key: self.raw[key] for key in keys if self.raw.get(key)}
        return given | {
            key: self.raw[key] for key in ("boot_index", "delete_on_termination") if key in self.raw
        }


class Mapping(Device):
    device_name: str = option(required=True, doc="The server boots from vda.")


class MappingV2(Device):
    image: str = option(
        refers=IMAGE, aliases=["image_id"], requires=offered(CINDER), doc="An image to make a volume from."
    )
    swap_size: int = option(min=0, doc="Local swap space, in MB.")
    ephemeral_size: int = option(min=1, doc="A blank local disk, in GB.")
    ephemeral_format: str = option(choices=("ext2", "ext3", "ext4", "xfs", "ntfs"))
    device_type: str = option(choices=("cdrom", "disk"))
    disk_bus: str = option(choices=("ide", "lame_bus", "sata", "scsi", "usb", "virtio"))
    boot_index: int = option(doc="0 boots, and is the default for a volume, snapshot or image. -1 does not.")
    volume_type: str = option(refers=VOLUME_TYPE, doc="For a volume that Nova makes.")

    def sources(self) -> list[str]:
        ephemeral = "ephemeral_size" if self.ephemeral_size else "ephemeral_format"
        return [*super().sources(), *(key for key in ("image", "swap_size", ephemeral) if self.raw.get(key))]

    def is_local(self) -> bool:
        return not (self.volume_id or self.snapshot_id or self.image)

    def boots(self) -> bool:
        return not self.is_local() and int(self.boot_index or 0) == 0

    def check(self, path: Path) -> Iterable[Complaint]:
        if self.sources():
            yield from super().check(path)
        else:
            yield Complaint(path, "needs one of volume_id, snapshot_id, image, swap_size or ephemeral_size")

    def request(self) -> Json:
        if not self.is_local():
            return super().request()
        body = {
            "source_type": "blank",
            "destination_type": "local",
            "boot_index": -1,
            "delete_on_termination": True,
            "guest_format": "swap" if self.swap_size else self.ephemeral_format,
            "volume_size": self.swap_size or self.ephemeral_size,
        }
        return {key: value for key, value in body.items() if value is not None} | self._overrides()


def requests(devices: Sequence[Device], image: str | None) -> list[Json]:
    """`image` is what the local root disk is made from, if there is one."""
    root = {
        "uuid": image,
        "source_type": "image",
        "destination_type": "local",
        "boot_index": 0,
        "delete_on_termination": True,
    }
    return [*([root] if image else []), *(device.request() for device in devices)]


def doomed_volumes(body: Json) -> list[str]:
    """The volumes that Nova deletes with the server."""
    return [entry["id"] for entry in body.get(ATTACHED) or () if entry.get("delete_on_termination")]


def changes_in_place(before: Sequence[Json] | None, after: Sequence[Json] | None) -> bool:
    """Nova can be told anew whether to delete a volume that we can name, and one that it made can grow."""

    def is_in_place(old: Json, new: Json) -> bool:
        changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        if "volume_id" in old:
            return changed <= {"delete_on_termination"}
        grows = Device(old).is_made and (new.get("volume_size") or 0) > (old.get("volume_size") or 0)
        return not changed or (grows and changed == {"volume_size"})

    return len(before or ()) == len(after or ()) and all(map(is_in_place, before or (), after or ()))


def differ_in(key: str, diffs: Iterable[Diff]) -> bool:
    changed = (diff for diff in diffs if diff.name.startswith("block_device_mapping"))
    return any(
        old.get(key) != new.get(key)
        for diff in changed
        for old, new in zip(diff.before, diff.after, strict=False)
    )
