"""Volumes."""

import math
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.collection import BY_KIND, Field, fixed
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, long_stamp, new_id
from hotplate.services.glance.sandbox.images import find_image
from . import CINDER, common
from .types import DEFAULT, need_type

SOURCES = ("snapshot_id", "source_volid", "imageRef")
_IMAGE_FIELDS = ("checksum", "container_format", "disk_format", "min_disk", "min_ram", "size")


def zones(db: Store) -> list[str]:
    return sorted({"nova", *(zone["id"] for zone in db.find("zone"))})


def _invalid(reason: str) -> Refusal:
    return Refusal(400, f"Invalid input received: {reason}")


def _from_image(call: Call, image_id: str) -> tuple[int, Doc]:
    image = find_image(call, image_id) or next(
        (doc for doc in call.db.find("image", "name", image_id) if find_image(call, doc["id"])), None
    )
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


def make_volume(call: Call, given: Doc) -> Doc:
    db, size, type_name = call.db, given.get("size"), given.get("volume_type")
    if sum(bool(given.get(key)) for key in SOURCES) > 1:
        raise _invalid("May specify only one of snapshot, imageRef or source volume")
    least = 1
    inherited: Doc = {}
    if given.get("imageRef"):
        least, inherited = _from_image(call, given["imageRef"])
    elif parent := given.get("snapshot_id") or given.get("source_volid"):
        kind = "snapshot" if given.get("snapshot_id") else "volume"
        source = BY_KIND[kind].need(call, parent)
        if source["status"] not in ("available", "in-use"):
            raise Refusal(400, f"Invalid {kind}: Originating {kind} status must be one of 'available' values")
        origin = db.one("volume", source["volume_id"]) if kind == "snapshot" else source
        inherited = {key: origin[key] for key in ("bootable", "volume_image_metadata") if key in origin}
        least, size, type_name = source["size"], size or source["size"], type_name or origin["_type"]
    if not size or size < least:
        raise _invalid(
            f"Volume size '{size}' must be an integer of at least {least}, the size of its source."
        )
    if (zone := given.get("availability_zone") or "nova") not in zones(db):
        raise Refusal(400, f"Availability zone '{zone}' is invalid.")
    volume_type = need_type(call, type_name or DEFAULT, by_name=True)
    used = common.usage("volumes", size, volume_type["name"])
    common.check_quota(db, call.project, used, size)
    volume = {
        **dict.fromkeys(("updated_at", "replication_status", "consistencygroup_id")),
        **{
            key: given.get(key, given.get(f"display_{key}"))
            for key in ("name", "description", "snapshot_id", "source_volid")
        },
        "id": given.get("_id") or new_id(),
        "status": "creating",
        "size": size,
        "availability_zone": zone,
        "created_at": long_stamp(),
        "user_id": call.caller.user,
        "metadata": given.get("metadata") or {},
        "bootable": "false",
        "encrypted": False,
        "attachments": [],
        "multiattach": volume_type["extra_specs"].get("multiattach") == "<is> True",
        "_type": volume_type["id"],
        "_keys": [volume_type["id"]],
        "_usage": used,
    }
    work.begin(db, db.add("volume", call.project, volume), "make volume", inherited=inherited)
    return volume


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
        **dict.fromkeys(("volume_type", "availability_zone", "imageRef", "image_id"), fixed(s.NOTE)),
        **dict.fromkeys(
            ("snapshot_id", "source_volid", "consistencygroup_id", "group_id", "backup_id"),
            fixed(s.optional(s.uuid)),
        ),
        "size": fixed(s.optional(s.integer(1))),
        "metadata": Field(common.METADATA),
        "multiattach": fixed(s.optional(s.boolean)),
    }

    def make(self, call: Call, sent: Any, /, **own: Any) -> Doc:
        if isinstance(sent, dict):  # before 3.53, it ignores what it does not know
            known = sent.keys() & self.fields if call.version < 53 else sent
            sent = {key: sent[key] for key in known if sent[key] is not None or key not in self.fields}
        given = self.checked(call, sent, "create")
        if given.get("multiattach"):
            raise Refusal(
                400, "multiattach parameter has been removed. Use a multiattach enabled volume type."
            )
        if given.get("backup_id") and call.version >= 47:
            raise Refusal(404, f"Backup {given['backup_id']} could not be found.")
        return make_volume(call, {**given, "imageRef": given.get("imageRef") or given.get("image_id")})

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
        result = {**shown(doc), "links": links, "volume_type": kind["name"]}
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
