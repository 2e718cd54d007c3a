"""Nova's quotas and limits."""

from hotplate.sandbox import quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Reply, admin_only
from . import NOVA
from .common import since
from .flavors import check_project

_NETWORK_KEYS = dict.fromkeys(("fixed_ips", "floating_ips", "security_group_rules", "security_groups"), -1)
_MAXIMA = {"cores": "Cores", "instances": "Instances", "key_pairs": "Keypairs", "ram": "RAMSize"}


def _defaults(call: Call) -> dict[str, int]:
    kept = {
        key: value
        for key, value in NOVA.quotas.items()
        if call.version < 57 or not key.startswith("injected")
    }
    return {**kept, **(_NETWORK_KEYS if call.version < 36 else {})}


@NOVA.on("GET PUT", "/os-quota-sets/{}")
@NOVA.on("GET", "/os-quota-sets/{}/detail")
@NOVA.on("GET", "/os-quota-sets/{}/defaults")
def quota(call: Call, project: str) -> Doc:
    check_project(call.db, project)
    if call.method == "PUT" or not (project == call.project or call.path.endswith("/defaults")):
        admin_only(call, "os_compute_api:os-quota-sets")
    found = quotas.answer(call, project, "quota_set", _defaults(call), "in_use", force=s.boolean)
    return {"quota_set": {"id": project, **found} if call.method == "GET" else found}


@NOVA.on("DELETE", "/os-quota-sets/{}")
def restore(call: Call, project: str) -> Reply:
    admin_only(call, "os_compute_api:os-quota-sets:delete")
    quotas.change(call.db, project, dict.fromkeys([*NOVA.quotas, *_NETWORK_KEYS]))
    return Reply(202)


@NOVA.on("GET", "/limits")
def limits(call: Call) -> Doc:
    project = call.arg("tenant_id", call.project) if call.admin else call.project
    most, used = quotas.limits(call.db, project, NOVA.quotas), call.db.used(project)
    totals = {"RAM": "ram", "Cores": "cores", "Instances": "instances", "ServerGroups": "server_groups"}
    versioned = {
        "maxImageMeta": (most["metadata_items"], 0, 38),
        "maxPersonality": (most["injected_files"], 0, 56),
        "maxPersonalitySize": (most["injected_file_content_bytes"], 0, 56),
    }
    absolute = {
        **{f"maxTotal{name}": most[key] for key, name in _MAXIMA.items()},
        "maxServerMeta": most["metadata_items"],
        "maxServerGroups": most["server_groups"],
        "maxServerGroupMembers": most["server_group_members"],
        **{f"total{name}Used": used.get(key, 0) for name, key in totals.items()},
        **since(call, versioned),
    }
    return {"limits": {"rate": [], "absolute": absolute}}
