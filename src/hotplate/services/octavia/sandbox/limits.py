"""Octavia's quotas."""

from hotplate.sandbox import quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Reply, admin_only
from . import OCTAVIA


@OCTAVIA.on("GET", "/lbaas/quotas")
def list_quotas(call: Call) -> Doc:
    """Here a limit that is at its default is null."""
    listed = [
        {"project_id": doc["id"], **{name: doc["limits"].get(name) for name in OCTAVIA.quotas}}
        for doc in call.db.find("quota")
        if call.owns(doc) and doc["limits"].keys() & OCTAVIA.quotas
    ]
    return {"quotas": listed, "quotas_links": []}


@OCTAVIA.on("GET PUT DELETE", "/lbaas/quotas/{}")
@OCTAVIA.on("GET", "/lbaas/quotas/{}/default")
def quota(call: Call, project: str) -> Reply:
    if project != call.project or call.method != "GET":
        admin_only(call, "os_load-balancer_api:quota")
    if call.method == "PUT":  # whatever is in use
        given = s.body(call, "quota", dict.fromkeys(OCTAVIA.quotas, s.optional(s.integer(-1))))
        quotas.change(call.db, project, given, force=True)
        return Reply(202, {"quota": quotas.limits(call.db, project, OCTAVIA.quotas)})
    found = quotas.answer(call, project, "quota", OCTAVIA.quotas, "in_use")
    return Reply(202) if call.method == "DELETE" else Reply(200, {"quota": found})
