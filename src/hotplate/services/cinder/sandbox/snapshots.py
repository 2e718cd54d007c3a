"""Snapshots of volumes."""

from functools import partial

from hotplate.sandbox import checks as c
from hotplate.sandbox import work
from hotplate.sandbox.apis import CINDER
from hotplate.sandbox.store import Doc, shown
from hotplate.sandbox.web import Call, Refusal, Reply, long_stamp, new_id

from . import common

find_snapshot = partial(common.find, "snapshot")


def _view(call: Call, snapshot: Doc) -> Doc:
    progress = "100%" if snapshot["status"] == "available" else "0%"
    extended = {
        "os-extended-snapshot-attributes:project_id": snapshot["_project"],
        "os-extended-snapshot-attributes:progress": progress,
    }
    return {**shown(snapshot), **(extended if call.method == "GET" and call.path != "/snapshots" else {})}


def make_snapshot(call: Call, given: Doc) -> Doc:
    volume = common.need("volume", call, given["volume_id"])
    if volume["status"] != "available" and not (
        volume["status"] == "in-use" and (given.get("force") or call.version >= 66)
    ):
        raise Refusal(
            400,
            f"Invalid volume: Volume {volume['id']} status must be available, but current status is: {volume['status']}.",
        )
    used = common.usage("snapshots", volume["size"], call.db.one("volume type", volume["_type"])["name"])
    common.check_quota(call.db, volume["_project"], used, volume["size"])
    snapshot = {
        **{key: given.get(key, given.get(f"display_{key}")) for key in ("name", "description", "volume_id")},
        "id": given.get("_id") or new_id(),
        "status": "creating",
        "size": volume["size"],
        "_usage": used,
        "created_at": long_stamp(),
        "updated_at": None,
        "metadata": given.get("metadata") or {},
    }
    work.begin(call.db, call.db.add("snapshot", volume["_project"], snapshot), "set", status="available")
    return snapshot


@CINDER.on("POST", "/snapshots")
def create(call: Call) -> Reply:
    fields = {
        **common.TEXTS,
        "volume_id": c.NAME,
        "force": c.optional(c.boolean),
        "metadata": c.optional(common.METADATA),
    }
    return Reply(
        202, {"snapshot": _view(call, make_snapshot(call, c.body(call, "snapshot", fields, ["volume_id"])))}
    )


@CINDER.on("GET", "/snapshots")
@CINDER.on("GET", "/snapshots/detail")
def list_snapshots(call: Call) -> Doc:
    return common.listing(call, "snapshot", ("name", "status", "volume_id"), _view)


@CINDER.on("GET PUT", "/snapshots/{}")
def one(call: Call, snapshot_id: str) -> Doc:
    snapshot = common.need("snapshot", call, snapshot_id)
    if call.method == "PUT":
        common.edit(call, snapshot, c.body(call, "snapshot", common.TEXTS))
    return {"snapshot": _view(call, snapshot)}


@CINDER.on("DELETE", "/snapshots/{}")
def delete(call: Call, snapshot_id: str) -> Reply:
    snapshot = common.need("snapshot", call, snapshot_id)
    if snapshot["status"] not in ("available", "error"):
        raise Refusal(
            400,
            "Invalid snapshot: Snapshot status must be available or error and must not be part of a group.",
        )
    snapshot["status"] = "deleting"
    work.begin(call.db, snapshot, "remove")
    return Reply(202)


@CINDER.on("GET", "/backups")
@CINDER.on("GET", "/backups/detail")
def list_backups(call: Call) -> Doc:
    """There is no backup service, so there are none."""
    return {"backups": []}


common.add_metadata_routes("snapshot")
