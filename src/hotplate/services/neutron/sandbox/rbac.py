"""RBAC policies. What they allow is up to the collections that are `shareable`."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from .collection import Resource, forbidden, invalid

_KINDS = {
    "network": "network",
    "qos_policy": "policy",
    "security_group": "security_group",
    "subnetpool": "subnetpool",
    "address_scope": "address_scope",
}


class Policies(Resource):
    kind, title, path = "rbac_policy", "RbacPolicy", "rbac-policies"
    unique = ("_parent", "action", "target_tenant")
    faults = {**Resource.faults, "duplicate": "DuplicateRbacPolicy"}
    fields = {
        "object_type": fixed(s.one_of(*_KINDS), REQUIRED),
        "object_id": fixed(s.uuid, REQUIRED),
        "action": fixed(s.one_of("access_as_shared", "access_as_external"), REQUIRED),
        "target_tenant": Field(lambda value: value if value == "*" else s.uuid(value), REQUIRED),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["_parent"] = BY_KIND[_KINDS[doc["object_type"]]].own(call, doc["object_id"])["id"]
        if doc["action"] == "access_as_external" and doc["object_type"] != "network":
            raise invalid(f"Invalid action 'access_as_external' for object type '{doc['object_type']}'")

    def check(self, call: Call, doc: Doc) -> None:
        target = doc["target_tenant"]
        if target == "*" and not call.admin:
            raise forbidden("rule:create_rbac_policy:target_tenant")
        doc["_keys"] = [target, f"{doc['object_id']} {doc['action']} {target}"]

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        self.release(call, doc)
        doc.update(given)

    def release(self, call: Call, doc: Doc) -> None:
        network = call.db.get("network", doc["object_id"])
        if network and not network["shared"] and network["project_id"] != doc["target_tenant"]:
            users = {port["project_id"] for port in call.db.find("port", "network_id", network["id"])}
            if doc["target_tenant"] in users:
                message = f"RBAC policy on object {network['id']} cannot be removed because other objects depend on it."
                raise Refusal(409, message, "RbacPolicyInUse")

    def view(self, call: Call, doc: Doc) -> Doc:
        kept = {"id", *self.fields} - {"description"}
        return {key: value for key, value in super().view(call, doc).items() if key in kept}


Policies()
