"""What Manila's collections share, and its quotas."""

from hotplate.sandbox import paging, quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Collection, Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, admin_only
from . import MANILA

NAMED = dict.fromkeys(("name", "description"), Field(s.NOTE, None))
SHARE = "manila shares"


class Owned(Collection):
    api, detail, null_is_default = MANILA, True, True
    owner_keys, times = ("project_id",), ("created_at", "updated_at")
    statuses = {"create": 200, "delete": 202, "quota": 413}
    pages = paging.Style(by="offset", links="none")

    def lists_everyone(self, call: Call) -> bool:
        return call.admin and call.flag("all_tenants")


def shares_with(db: Store, key: str, value: str) -> list[Doc]:
    return [share for share in db.find(SHARE) if share[key] == value]


@MANILA.on("GET PUT DELETE", "quota-sets/{}")
@MANILA.on("GET", "quota-sets/{}/detail")
def quota(call: Call, project: str) -> Doc:
    """Cinder has the name `gigabytes` here."""
    if project != call.project or call.method != "GET":
        admin_only(call, "quota_set")
    if call.method == "PUT":
        limits = dict.fromkeys(("shares", "gigabytes", "share_networks"), s.integer(-1))
        given = s.body(call, "quota_set", limits)
        quotas.change(call.db, project, {key.replace("giga", "share_giga"): given[key] for key in given})
        found = quotas.limits(call.db, project, MANILA.quotas)
    else:
        found = quotas.answer(call, project, "quota_set", MANILA.quotas, "in_use")
    return {"quota_set": {"id": project, **{key.replace("share_giga", "giga"): found[key] for key in found}}}


@MANILA.on("GET", "messages")
def messages(call: Call) -> Doc:
    share = call.db.get(SHARE, call.arg("resource_id"))
    if not share or not call.owns(share) or "_fault" not in share:
        return {"messages": []}
    return {"messages": [{"user_message": share["_fault"], "created_at": share["created_at"]}]}


def refuse_if_serving(db: Store, network: str) -> None:
    if shares_with(db, "share_network_id", network):
        raise Refusal(403, f"Share network {network} is used by share servers.")
