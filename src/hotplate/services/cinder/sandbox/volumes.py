"""Volumes."""

import math
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.collection import BY_KIND, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, long_stamp
from hotplate.services.glance.sandbox.images import IMAGES
from . import CINDER, common
from .types import DEFAULT, need_type

SOURCES = ("snapshot_id", "source_volid", "imageRef")
_IMAGE_FIELDS = ("checksum", "container_format", "disk_format", "min_disk", "min_ram", "size")


def zones(db: Store) -> list[str]:
    return sorted({"nova", *(zone["id"] for zone in db.find("zone"))})


def of_type(kind: Doc) -> Doc:
    """What a volume has from its type."""
    is_shared = kind["extra_specs"].get("multiattach") == "<is> True"
    return {"_type": kind["id"], "_keys": [kind["id"]], "multiattach": is_shared}


def _invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input received: {reason}")


def _from_image(call: Call, image_id: str) -> tuple[int, Doc]:
    found = (*call.db.find("image", "id", image_id), *call.db.find("image", "name", image_id))
    image = next((doc for doc in found if IMAGES.visible(call, doc)), None)
    if not image:
        raise Refusal(400, "Invalid image identifier or unable to access requested image.")
    if image["status"] != "active":
        raise _invalid(f"Image {image['id']} is not active.")
    metadata = {
        **image["_properties"],
        **{key: str(image[key]) for key in _IMAGE_FIELDS},
        "image_id": image["id"],
        "image_name": image["name"],
    }
    least = max(image["min_disk"], math.ceil(max(image["size"], image["virtual_size"] or 0) / 2**30))
    return least, {"bootable": "true", "volume_image_metadata": metadata}


def _from_source(call: Call, doc: Doc) -> tuple[int, Doc]:
    """The least size, and what the volume has from its source once it is made."""
    if sum(bool(doc.get(key)) for key in SOURCES) > 1:
        raise _invalid("May specify only one of snapshot, imageRef or source volume")
    if doc["backup_id"] and call.version >= 47:
        backup = BY_KIND["backup"].need(call, doc["backup_id"])
        if backup["status"] != "available":
            raise Refusal(400, "Invalid backup: Originating backup status must be one of 'available' values")
        doc["size"] = doc["size"] or backup["size"]
        return backup["size"], backup["_restored"]
    if doc["imageRef"]:
        return _from_image(call, doc["imageRef"])
    if not (parent := doc["snapshot_id"] or doc["source_volid"]):
        return 1, {}
    kind = "snapshot" if doc["snapshot_id"] else "volume"
    source = BY_KIND[kind].need(call, parent)
    if source["status"] not in ("available", "in-use"):
        raise Refusal(400, f"Invalid {kind}: Originating {kind} status must be one of 'available' values")
    origin = call.db.one("volume", source["volume_id"]) if kind == "snapshot" else source
    doc.update(size=doc["size"] or source["size"], volume_type=doc["volume_type"] or origin["_type"])
    return source["size"], {
        key: origin[key] for key in ("bootable", "volume_image_metadata") if key in origin
    }


@work.step("make volume")
def _made(db: Store, volume: Doc, inherited: Doc) -> None:
    failed = work.planned_failure(db, "volume", volume["name"])
    volume.update(
        {"status": "error"} if failed else {"status": "available", **inherited}, updated_at=long_stamp()
    )
    db.put(volume)


class Volumes(common.Stored):
    kind, filters = "volume", ("name", "status", "bootable", "availability_zone", "size")
    fields = {
        **common.TEXTS,
        **dict.fromkeys(("volume_type", "availability_zone"), fixed(s.NOTE, None)),
        **dict.fromkeys(("snapshot_id", "source_volid", "consistencygroup_id"), fixed(s.uuid, None)),
        **dict.fromkeys(("imageRef", "image_id"), Field(s.NOTE, None, put=False, hidden=True)),
        **dict.fromkeys(("group_id", "backup_id"), Field(s.uuid, None, put=False, hidden=True)),
        "size": fixed(s.integer(1), None),
        "metadata": Field(common.METADATA),
        "multiattach": fixed(s.boolean, False),
    }
    computed = {"status": "creating", "bootable": "false", "encrypted": False, "attachments": []}

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        if action == "create" and isinstance(sent, dict):  # before 3.53, it ignores what it does not know
            known = sent.keys() & self.fields if call.version < 53 else sent
            sent = {key: sent[key] for key in known if sent[key] is not None or key not in self.fields}
        return super().checked(call, sent, action)

    def prepare(self, call: Call, doc: Doc) -> None:
        super().prepare(call, doc)
        if doc["multiattach"]:
            raise Refusal(
                400, "multiattach parameter has been removed. Use a multiattach enabled volume type."
            )
        doc["imageRef"] = doc["imageRef"] or doc["image_id"]
        least, doc["_inherited"] = _from_source(call, doc)
        if not (size := doc["size"]) or size < least:
            raise _invalid(
                f"Volume size '{size}' must be an integer of at least {least}, the size of its source."
            )
        if (zone := doc["availability_zone"] or "nova") not in zones(call.db):
            raise Refusal(400, f"Availability zone '{zone}' is invalid.")
        kind = need_type(call, doc.pop("volume_type") or DEFAULT)
        used = common.usage("volumes", size, kind["name"])
        common.check_quota(call.db, call.project, used, size)
        doc.update(
            of_type(kind),
            availability_zone=zone,
            user_id=call.caller.user,
            replication_status=None,
            _usage=used,
        )

    def created(self, call: Call, doc: Doc) -> None:
        work.begin(call.db, doc, "make volume", inherited=doc.pop("_inherited"))

    def release(self, call: Call, doc: Doc) -> None:
        snapshots = call.db.find("snapshot", "volume_id", doc["id"])
        if doc["status"] not in ("available", "error", "error_extending") or (
            snapshots and not call.flag("cascade")
        ):
            raise Refusal(
                400,
                "Invalid volume: Volume status must be available or error or error_restoring or error_extending or"
                " error_managing and must not be migrating, attached, belong to a group, have snapshots, awaiting a"
                " transfer, or be disassociated from snapshots after volume transfer.",
            )
        call.db.remove(*snapshots)

    def view(self, call: Call, doc: Doc) -> Doc:
        links = call.links("volumes", doc["id"])
        if call.path.rstrip("/") == "/volumes" and call.method == "GET":
            return {"id": doc["id"], "name": doc["name"], "links": links}
        kind = call.db.one("volume type", doc["_type"])
        result = {**super().view(call, doc), "links": links, "volume_type": kind["name"]}
        result["metadata"] = {**doc.get("_flags", {}), **doc["metadata"]}
        if call.method == "GET":
            result["os-vol-tenant-attr:tenant_id"] = doc["_project"]
        else:
            result.pop("volume_image_metadata", None)
        if not call.admin:
            result["attachments"] = [{**entry, "host_name": None} for entry in doc["attachments"]]
        else:
            private = {
                "os-vol-host-attr:host": "controller@files#files",
                "os-vol-mig-status-attr:migstat": None,
                "os-vol-mig-status-attr:name_id": None,
            }
            result |= {"migration_status": None, **(private if call.method == "GET" else {})}
        return {**result, **({"volume_type_id": kind["id"]} if call.version >= 63 else {})}


VOLUMES = Volumes()


@CINDER.on("GET", "/os-availability-zone")
def list_zones(call: Call) -> Doc:
    return {
        "availabilityZoneInfo": [
            {"zoneName": zone, "zoneState": {"available": True}} for zone in zones(call.db)
        ]
    }
