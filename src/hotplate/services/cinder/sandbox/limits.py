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


@CINDER.on("GET PUT DELETE", "/os-quota-sets/{}")
@CINDER.on("GET", "/os-quota-sets/{}/defaults")
def quota(call: Call, project: str) -> Reply:
    if project != call.project or call.method != "GET":
        admin_only(call, "volume_extension:quotas")
    found = quotas.answer(
        call, project, "quota_set", _defaults(call.db), "in_use", tenant_id=s.TEXT, id=s.TEXT
    )
    found |= {"id": project} if call.method == "GET" else {}
    return Reply(200, None if call.method == "DELETE" else {"quota_set": found})


@CINDER.on("GET", "/limits")
def limits(call: Call) -> Doc:
    most, used = quotas.limits(call.db, call.project, CINDER.quotas), call.db.used(call.project)
    absolute = {}
    for key in ("volumes", "snapshots", "gigabytes", "backups", "backup_gigabytes"):
        name = key.title().replace("_", "")
        absolute[f"maxTotal{'VolumeGigabytes' if key == 'gigabytes' else name}"] = most[key]
        absolute[f"total{name}Used"] = used.get(key, 0)
    return {"limits": {"rate": [], "absolute": absolute}}
