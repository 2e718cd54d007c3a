"""Snapshots of volumes."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import common
from .volumes import VOLUMES


class Snapshots(common.Stored):
    kind, filters = "snapshot", ("name", "status", "volume_id")
    fields = {
        **common.TEXTS,
        "volume_id": fixed(s.NAME, REQUIRED),
        "force": fixed(s.optional(s.boolean)),
        "metadata": fixed(s.optional(common.METADATA)),
    }
    pending = {"create": {"status": "creating"}, "delete": {"status": "deleting"}}
    settled = {"status": "available"}

    def prepare(self, call: Call, doc: Doc) -> None:
        volume, forced = VOLUMES.need(call, doc["volume_id"]), doc.pop("force", None) or call.version >= 66
        if volume["status"] not in ("available", *["in-use"] * forced):
            message = (
                f"Volume {volume['id']} status must be available, but current status is: {volume['status']}."
            )
            raise Refusal(400, f"Invalid volume: {message}")
        used = common.usage("snapshots", volume["size"], call.db.one("volume type", volume["_type"])["name"])
        common.check_quota(call.db, volume["_project"], used, volume["size"])
        super().prepare(call, doc)
        doc.update(size=volume["size"], _usage=used, _project=volume["_project"])

    def release(self, call: Call, doc: Doc) -> None:
        if doc["status"] not in ("available", "error"):
            raise Refusal(400, "Invalid snapshot: Snapshot status must be available or error.")

    def derived(self, call: Call, doc: Doc) -> Doc:
        if call.method != "GET" or call.path == "/snapshots":
            return {}
        return {
            "os-extended-snapshot-attributes:project_id": doc["_project"],
            "os-extended-snapshot-attributes:progress": "100%" if doc["status"] == "available" else "0%",
        }


SNAPSHOTS = Snapshots()
