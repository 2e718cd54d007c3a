"""What can be done to a volume."""

from collections.abc import Callable

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only
from hotplate.services.glance.sandbox.data import fill, made_up_bytes
from hotplate.services.glance.sandbox.images import FIELDS, READ_ONLY, make_image
from . import CINDER, common
from .types import need_type
from .volumes import VOLUMES, of_type


def _in_status(volume: Doc, action: str, *allowed: str) -> None:
    if volume["status"] not in allowed:
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be '{' or '.join(allowed)}' to {action}, currently {volume['status']}.",
        )


def _change(call: Call, volume: Doc, status: str, size: int, kind: Doc) -> None:
    used = common.usage("volumes", size, kind["name"])
    common.check_quota(
        call.db, volume["_project"], {key: used[key] - volume["_usage"].get(key, 0) for key in used}, size
    )
    before = volume["status"]
    volume.update(status=status, _usage=used)
    work.begin(call.db, volume, "set", status=before, size=size, **of_type(kind))


def _extend(call: Call, volume: Doc) -> None:
    size = s.argument(call, "os-extend", "new_size", s.integer(1))
    _in_status(volume, "extend", "available", *["in-use"] * (call.version >= 42))
    if size <= volume["size"]:
        raise Refusal(
            400,
            f"Invalid input received: New size for extend must be greater than current size. (current: {volume['size']}, extended: {size}).",
        )
    _change(call, volume, "extending", size, call.db.one("volume type", volume["_type"]))


def _retype(call: Call, volume: Doc) -> None:
    given = s.body(
        call,
        "os-retype",
        {"new_type": s.NAME, "migration_policy": s.one_of(None, "never", "on-demand")},
        ["new_type"],
    )
    kind = need_type(call, given["new_type"])
    _in_status(volume, "retype", "available", "in-use")
    if kind["id"] == volume["_type"]:
        raise Refusal(400, f"Invalid input received: New volume type must be different: '{kind['name']}'.")
    old = call.db.one("volume type", volume["_type"])
    # Other specs would need a migration. Without leave for one, the volume goes back to what it was, silently.
    possible = kind["extra_specs"] == old["extra_specs"] or given.get("migration_policy") == "on-demand"
    _change(call, volume, "retyping", volume["size"], kind if possible else old)


def _set_bootable(call: Call, volume: Doc) -> Reply:
    bootable = s.argument(call, "os-set_bootable", "bootable", s.boolean)
    common.edit(call, volume, {"bootable": str(bootable).lower()})
    return Reply(200)


def _set_read_only(call: Call, volume: Doc) -> None:
    read_only = s.argument(call, "os-update_readonly_flag", "readonly", s.boolean)
    _in_status(volume, "update readonly flag", "available")
    common.edit(call, volume, {"_flags": {"readonly": str(read_only)}})


def _reset_status(call: Call, volume: Doc) -> None:
    admin_only(call, "volume_extension:volume_admin_actions:reset_status")
    volume.pop("_work", None)
    common.edit(
        call,
        volume,
        {"status": s.argument(call, "os-reset_status", "status", s.NAME, others=True)},
    )


def _upload(call: Call, volume: Doc) -> Reply:
    formats = s.one_of("raw", "vmdk", "vdi", "qcow2", "vhd", "vhdx", "ploop")
    fields = {"image_name": s.NAME, "force": s.boolean, "disk_format": formats, "container_format": s.NOTE}
    fields |= {"visibility": FIELDS["visibility"].check, "protected": s.boolean} if call.version >= 1 else {}
    given = s.body(call, "os-volume_upload_image", fields, ["image_name"])
    _in_status(volume, "upload", "available", *["in-use"] * given.pop("force", False))
    if volume["status"] == "in-use":
        raise Refusal(400, "Invalid volume: Force upload to image is disabled, Force option will be ignored.")
    inherited = volume.get("volume_image_metadata", {})
    skipped = {*FIELDS, *READ_ONLY, "image_id", "image_name"}
    properties = {
        key: value
        for key, value in inherited.items()
        if key not in skipped and not key.startswith("os_glance")
    }
    name, wanted = given.pop("image_name"), {"disk_format": "raw", "container_format": "bare", **given}
    image = make_image(call, {**properties, **wanted, "name": name})
    work.begin(call.db, image, "upload volume", volume_id=volume["id"])
    common.edit(call, volume, {"status": "uploading", "_follows": ["image", image["id"]]})
    about = {key: volume[key] for key in ("id", "status", "size", "updated_at")}
    about |= {
        "display_description": volume["description"],
        "volume_type": call.db.one("volume type", volume["_type"])["name"],
    }
    return Reply(
        202, {"os-volume_upload_image": {**about, **wanted, "image_id": image["id"], "image_name": name}}
    )


@work.step("upload volume")
def _uploaded(db: Store, image: Doc, volume_id: str) -> None:
    if volume := db.get("volume", volume_id):
        volume.pop("_follows", None)
        db.put({**volume, "status": "available"})
    if work.planned_failure(db, "import", image["name"]):
        db.remove(image)
    else:
        fill(db, image, made_up_bytes(volume_id, image["disk_format"]))


ACTIONS: dict[str, Callable[[Call, Doc], Reply | None]] = {
    "os-extend": _extend,
    "os-retype": _retype,
    "os-set_bootable": _set_bootable,
    "os-update_readonly_flag": _set_read_only,
    "os-reset_status": _reset_status,
    "os-volume_upload_image": _upload,
}


@CINDER.on("POST", "/volumes/{}/action")
def act(call: Call, volume_id: str) -> Reply:
    return ACTIONS[s.action(call, ACTIONS)](call, VOLUMES.need(call, volume_id)) or Reply(202)
