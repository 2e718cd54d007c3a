"""Cinder's quotas and limits."""

from hotplate.sandbox import quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Reply, admin_only
from . import CINDER


def _defaults(db: Store) -> dict[str, int]:
    by_type = [
        f"{what}_{kind['name']}"
        for kind in db.find("volume type")
        for what in ("volumes", "gigabytes", "snapshots")
    ]
    return {**CINDER.quotas, **dict.fromkeys(by_type, -1)}


@CINDER.on("GET", "/os-quota-sets/{}")
@CINDER.on("GET", "/os-quota-sets/{}/defaults")
def show(call: Call, project: str) -> Doc:
    if project != call.project:
        admin_only(call, "volume_extension:quotas:show")
    read = quotas.details if call.flag("usage") else quotas.limits
    found = (
        _defaults(call.db) if call.path.endswith("/defaults") else read(call.db, project, _defaults(call.db))
    )
    return {"quota_set": {**found, "id": project}}


@CINDER.on("PUT DELETE", "/os-quota-sets/{}")
def change(call: Call, project: str) -> Reply:
    db = call.db
    admin_only(call, "volume_extension:quotas:update")
    if call.method == "DELETE":
        quotas.change(db, project, dict.fromkeys(_defaults(db)))
        return Reply(200)
    given = s.body(
        call, "quota_set", {**dict.fromkeys(_defaults(db), s.integer(-1)), "tenant_id": s.TEXT, "id": s.TEXT}
    )
    quotas.change(db, project, {key: given[key] for key in given.keys() - {"tenant_id", "id"}})
    return Reply(200, {"quota_set": quotas.limits(db, project, _defaults(db))})


@CINDER.on("GET", "/limits")
def limits(call: Call) -> Doc:
    most, used = quotas.limits(call.db, call.project, CINDER.quotas), call.db.used(call.project)
    absolute = {}
    for key in ("volumes", "snapshots", "gigabytes", "backups", "backup_gigabytes"):
        name = key.title().replace("_", "")
        absolute[f"maxTotal{'VolumeGigabytes' if key == 'gigabytes' else name}"] = most[key]
        absolute[f"total{name}Used"] = used.get(key, 0)
    return {"limits": {"rate": [], "absolute": absolute}}
