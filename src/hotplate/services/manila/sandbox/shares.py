"""Shares, their access rules and their snapshots."""

from hotplate.sandbox import quotas, work
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, new_id
from . import MANILA
from .base import NAMED, Owned
from .networks import NETWORKS
from .types import SERVERS, TYPES

_METADATA = s.map_of(s.NAME, s.text(1023))
# The kinds of access rule that the storage can apply, by protocol.
ACCESS = {"NFS": "ip", "CIFS": "user", "CEPHFS": "cephx", "GLUSTERFS": "cert", "HDFS": "user"}


class Shares(Owned):
    path, key, title = "shares", "share", "Share"
    fields = {
        **NAMED,
        "share_proto": fixed(lambda name: s.one_of(*ACCESS)(str(name).upper()), REQUIRED),
        "size": fixed(s.integer(1), REQUIRED),
        **dict.fromkeys(("share_type", "share_network_id", "snapshot_id"), fixed(s.TEXT, None)),
        "metadata": fixed(_METADATA, {}),
        "is_public": Field(s.boolean, False, admin=True),
    }
    computed = {"availability_zone": "nova", "_rules": []}
    pending = {"create": {"status": "creating"}, "delete": {"status": "deleting"}}
    settled = {"status": "available"}

    def checked(self, call: Call, sent: object, action: str) -> Doc:
        if action == "update" and isinstance(sent, dict):
            known = ("display_name", "display_description", "is_public")
            sent = {key.removeprefix("display_"): sent[key] for key in known if key in sent}
        return super().checked(call, sent, action)

    def prepare(self, call: Call, doc: Doc) -> None:
        if doc["snapshot_id"]:
            source = self.need(call, SNAPSHOTS.need(call, doc["snapshot_id"])["share_id"])
            doc.update({key: doc[key] or source[key] for key in ("share_type", "share_network_id")})
        share_type = TYPES.need(call, doc["share_type"] or "default")
        doc.update(share_type=share_type["id"], share_type_name=share_type["name"])
        self.take_room(call, doc, {"shares": 1, "share_gigabytes": doc["size"]})
        if doc["share_network_id"]:
            NETWORKS.serve(call.db, NETWORKS.need(call, doc["share_network_id"]))
        elif share_type["extra_specs"][SERVERS].lower() == "true":
            raise Refusal(400, "Share network must be set when the driver_handles_share_servers is true.")

    def take_room(self, call: Call, doc: Doc, more: dict[str, int]) -> None:
        if over := quotas.exceeded(call.db, doc["project_id"], more):
            raise self.refusal("quota", f"Requested share exceeds the allowed quota of {', '.join(over)}.")
        doc["_usage"] = {
            "shares": 1,
            "share_gigabytes": doc["_usage"].get("share_gigabytes", 0) + more["share_gigabytes"],
        }

    def finish(self, db: Store, doc: Doc) -> None:
        if fault := work.planned_failure(db, "share", doc["name"]):
            doc.update(status="error", _fault=fault)

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"host": "sandbox@files#pool", "share_server_id": None} if call.admin else {}

    def release(self, call: Call, doc: Doc) -> None:
        if doc["status"] not in ("available", "error"):
            raise Refusal(403, "Invalid share: Share status must be one of ('available', 'error').")
        if any(snapshot["share_id"] == doc["id"] for snapshot in call.db.find(SNAPSHOTS.kind)):
            raise Refusal(403, "Invalid share: Share still has dependent snapshots.")


class Snapshots(Owned):
    path, key, title = "snapshots", "snapshot", "Snapshot"
    fields = {**NAMED, "share_id": fixed(s.NAME, REQUIRED)}
    computed = {"status": "available"}

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["size"] = SHARES.need(call, doc["share_id"])["size"]


SHARES, SNAPSHOTS = Shares(), Snapshots()


@MANILA.invents("share snapshot", SNAPSHOTS.kind)
def _invent_snapshot(call: Call, name: str, object_id: str) -> None:
    share = SHARES.make(call, {"name": f"of-{name}", "share_proto": "NFS", "size": 1}, _made_up=True)
    SNAPSHOTS.make(call, {"name": name, "share_id": share["id"]}, id=object_id, _made_up=True)


@MANILA.on("GET", "shares/{}/export_locations")
def export_locations(call: Call, share_id: str) -> Doc:
    SHARES.need(call, share_id)
    return {
        "export_locations": [{"id": share_id, "path": f"192.0.2.20:/shares/{share_id}", "preferred": True}]
    }


@MANILA.on("GET", "share-access-rules")
def access_rules(call: Call) -> Doc:
    return {"access_list": SHARES.referred(call, call.arg("share_id"))["_rules"]}


@MANILA.on("POST", "shares/{}/metadata")
@MANILA.on("DELETE", "shares/{}/metadata/{}")
def change_metadata(call: Call, share_id: str, key: str = "") -> Doc:
    share = SHARES.own(call, share_id)
    if key and share["metadata"].pop(key, None) is None:
        raise Refusal(404, "Metadata item was not found.")
    share["metadata"] |= {} if key else s.member(call, "metadata", _METADATA)
    call.db.put(share)
    return {"metadata": share["metadata"]}


@MANILA.on("POST", "shares/{}/action")
def act(call: Call, share_id: str) -> Reply:
    action, share = s.action(call, ("extend", "allow_access", "deny_access")), SHARES.own(call, share_id)
    if share["status"] != "available":
        raise Refusal(400, f"Invalid share: its status is {share['status']}.")
    reply = Reply(202)
    if action == "extend":
        size = s.argument(call, action, "new_size", s.integer(share["size"] + 1))
        SHARES.take_room(call, share, {"share_gigabytes": size - share["size"]})
        share["status"] = "extending"
        work.begin(call.db, share, "set", status="available", size=size)
    elif action == "allow_access":
        reply = Reply(200, {"access": _allow(call, share)})
    else:
        rule_id = s.argument(call, action, "access_id", s.NAME)
        if rule_id not in [rule["id"] for rule in share["_rules"]]:
            raise Refusal(404, f"Access rule {rule_id} could not be found.")
        share["_rules"] = [rule for rule in share["_rules"] if rule["id"] != rule_id]
    call.db.put(share)
    return reply


def _allow(call: Call, share: Doc) -> Doc:
    who = {"access_type": s.one_of(*ACCESS.values()), "access_to": s.NAME}
    rule = {"access_level": "rw"} | s.body(
        call, "allow_access", {**who, "access_level": s.one_of("ro", "rw")}, who
    )
    if any(all(other[key] == rule[key] for key in who) for other in share["_rules"]):
        raise Refusal(400, f"Share access {rule['access_type']}:{rule['access_to']} exists.")
    rule |= {"id": new_id(), "access_key": new_id() if rule["access_type"] == "cephx" else None}
    rule["state"] = "active" if ACCESS[share["share_proto"]] == rule["access_type"] else "error"
    share["_rules"].append(rule)
    return rule
