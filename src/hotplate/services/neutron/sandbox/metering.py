"""Metering labels and their rules."""

import ipaddress

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal
from .collection import Resource


class Metered(Resource):
    counted, bare, update_method = False, True, ""
    admin_only = ("create", "delete")


class Labels(Metered):
    kind, title, path = "metering_label", "MeteringLabel", "metering/metering-labels"
    made_up: tuple[str, Doc] = "metering label", {}
    fields = {"name": fixed(s.TEXT, ""), "shared": fixed(s.boolean, False)}

    def check(self, call: Call, doc: Doc) -> None:
        doc["_public"] = doc["shared"]

    def remove(self, db: Store, doc: Doc) -> None:
        db.remove(doc, *db.find(Rules.kind, "_parent", doc["id"]))


class Rules(Metered):
    kind, title, path = "metering_label_rule", "MeteringLabelRule", "metering/metering-label-rules"
    owner_keys = ()
    fields = {
        "metering_label_id": fixed(s.uuid, REQUIRED),
        "direction": fixed(s.one_of("ingress", "egress"), REQUIRED),
        "excluded": fixed(s.boolean, False),
        "remote_ip_prefix": fixed(s.cidr, REQUIRED),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["_parent"] = LABELS.need(call, doc["metering_label_id"])["id"]
        block = ipaddress.ip_network(doc["remote_ip_prefix"])
        for other in call.db.find(self.kind, "_parent", doc["_parent"]):
            is_alike = all(other[key] == doc[key] for key in ("direction", "excluded"))
            if is_alike and block.overlaps(ipaddress.ip_network(other["remote_ip_prefix"])):
                message = f"Metering label rule with remote_ip_prefix {block} overlaps another."
                raise Refusal(409, message, "MeteringLabelRuleOverlaps")


LABELS = Labels()
Rules()
