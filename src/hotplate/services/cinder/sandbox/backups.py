"""Backups of volumes. They keep no data, only what a restore does to the new volume's metadata."""

from hotplate.sandbox import quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal
from . import common
from .volumes import VOLUMES


class Backups(common.Stored):
    kind, filters = "backup", ("name", "status", "volume_id")
    fields = {
        **dict.fromkeys(("name", "description"), Field(s.NOTE, None)),
        "volume_id": fixed(s.uuid, REQUIRED),
        "snapshot_id": fixed(s.optional(s.uuid), None),
        "container": fixed(s.NOTE, None),
        **dict.fromkeys(("force", "incremental"), Field(s.boolean, False, put=False, hidden=True)),
        "metadata": Field(s.optional(common.METADATA), versions=range(43, 1000)),
    }
    computed = {"availability_zone": "nova", "fail_reason": None, "object_count": 1}
    pending = {"create": {"status": "creating"}, "delete": {"status": "deleting"}}
    settled = {"status": "available"}

    def prepare(self, call: Call, doc: Doc) -> None:
        super().prepare(call, doc)
        volume = VOLUMES.need(call, doc["volume_id"])
        if doc["snapshot_id"]:
            snapshot = BY_KIND["snapshot"].need(call, doc["snapshot_id"])
            if (snapshot["volume_id"], snapshot["status"]) != (volume["id"], "available"):
                raise Refusal(400, "Invalid snapshot: it must be available, and of that volume.")
        elif volume["status"] not in ("available", *["in-use"] * doc["force"]):
            raise Refusal(400, f"Invalid volume: it is {volume['status']}, and not available or forced.")
        used = {"backups": 1, "backup_gigabytes": volume["size"]}
        for name, (_, most) in quotas.exceeded(call.db, call.project, used).items():
            raise Refusal(413, f"BackupLimitExceeded: the quota of {most} for {name} would be exceeded.")
        if doc["incremental"]:
            earlier = call.db.find(self.kind, "volume_id", volume["id"])
            if not (usable := [other for other in earlier if other["status"] == "available"]):
                raise Refusal(400, "Invalid backup: No backups available to do an incremental backup.")
            doc["_parent"] = max(usable, key=lambda other: other["_seq"])["id"]
        restored: Doc = {key: volume[key] for key in ("bootable", "volume_image_metadata") if key in volume}
        doc.update(
            size=volume["size"],
            container=doc["container"] or f"{doc['id'][:2]}/{doc['id'][2:4]}/{doc['id']}",
            is_incremental=doc["incremental"],
            data_timestamp=doc["created_at"],
            _usage=used,
            _restored={**restored, "metadata": {**volume["metadata"], "src_backup_id": doc["id"]}},
        )

    def finish(self, db: Store, doc: Doc) -> None:
        if reason := work.planned_failure(db, "volume", doc["name"]):
            doc.update(status="error", fail_reason=reason)

    def release(self, call: Call, doc: Doc) -> None:
        if doc["status"] not in ("available", "error"):
            raise Refusal(400, "Invalid backup: Backup status must be available or error")
        if call.db.first(self.kind, "_parent", doc["id"]):
            raise Refusal(400, "Invalid backup: Incremental backups exist for this backup.")

    def view(self, call: Call, doc: Doc) -> Doc:
        summary = {"id": doc["id"], "name": doc["name"], "links": call.links("backups", doc["id"])}
        if call.method != "GET" or call.path.rstrip("/") == "/backups":
            return summary
        has_heirs = bool(call.db.first(self.kind, "_parent", doc["id"]))
        full = {**super().view(call, doc), **summary, "has_dependent_backups": has_heirs}
        return {key: value for key, value in full.items() if key != "metadata" or call.version >= 43}


BACKUPS = Backups()
