"""Policies and their rules."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal
from .entity import DESCRIBED, Entity, references
from .parts import LISTENERS, POOLS, check_pairing

_URL = s.text(255, 1, r"https?://\S+")
_TARGETS = {
    "REDIRECT_TO_POOL": "redirect_pool_id",
    "REDIRECT_TO_URL": "redirect_url",
    "REDIRECT_PREFIX": "redirect_prefix",
}


class Policies(Entity):
    kind, title, path = "l7policy", "L7Policy", "l7policies"
    fields = {
        "listener_id": fixed(s.uuid, REQUIRED),
        "action": Field(s.one_of("REJECT", *_TARGETS), REQUIRED),
        **DESCRIBED,
        "position": Field(s.integer(1), 2**31 - 1),
        "redirect_pool_id": Field(s.uuid, None),
        **dict.fromkeys(("redirect_url", "redirect_prefix"), Field(_URL, None)),
        "redirect_http_code": Field(s.one_of(301, 302, 303, 307, 308), None),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        listener = LISTENERS.need(call, doc["listener_id"])
        if listener["protocol"] not in ("HTTP", "TERMINATED_HTTPS"):
            raise Refusal(400, f"{listener['protocol']} protocol listeners do not support L7 policies.")
        doc["_parent"] = listener["id"]
        return str(listener["_balancer"])

    def check(self, call: Call, doc: Doc) -> None:
        needed = _TARGETS.get(doc["action"])
        if needed and not doc[needed]:
            raise Refusal(400, f"Invalid L7 Policy arguments: {needed} must not be None")
        doc.update({key: None for key in _TARGETS.values() if key != needed})
        is_url = doc["redirect_url"] or doc["redirect_prefix"]
        doc["redirect_http_code"] = (doc["redirect_http_code"] or 302) if is_url else None
        if doc["redirect_pool_id"]:
            if (pool := POOLS.need(call, doc["redirect_pool_id"]))["_balancer"] != doc["_balancer"]:
                raise Refusal(404, f"Pool {pool['id']} not found.")
            check_pairing(LISTENERS.need(call, doc["listener_id"]), pool)
        order = self._others(call.db, doc)
        order.insert(doc["position"] - 1, doc)
        self._number(call.db, order, doc)

    def _others(self, db: Store, doc: Doc) -> list[Doc]:
        others = (
            other for other in db.find(self.kind, "_parent", doc["_parent"]) if other["id"] != doc["id"]
        )
        return sorted(others, key=lambda other: other["position"])

    def _number(self, db: Store, order: list[Doc], unsaved: Doc) -> None:
        for position, policy in enumerate(order, 1):
            policy["position"] = position
            if policy is not unsaved:
                db.put(policy)

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"rules": references(call.db.find("l7rule", "_parent", doc["id"]))}

    def remove(self, db: Store, doc: Doc) -> None:
        super().remove(db, doc)
        self._number(db, self._others(db, doc), doc)


POLICIES = Policies()


class Rules(Entity):
    parent = POLICIES
    kind, key, title, path = "l7rule", "rule", "L7Rule", "l7policies/{}/rules"
    fields = {
        "type": Field(s.one_of("HOST_NAME", "PATH", "FILE_TYPE", "HEADER", "COOKIE"), REQUIRED),
        "compare_type": Field(
            s.one_of("REGEX", "EQUAL_TO", "STARTS_WITH", "ENDS_WITH", "CONTAINS"), REQUIRED
        ),
        "value": Field(s.NAME, REQUIRED),
        "key": Field(s.TEXT, None),
        "invert": Field(s.boolean, False),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        return str(POLICIES.need(call, doc["_parent"])["_balancer"])

    def check(self, call: Call, doc: Doc) -> None:
        if doc["type"] in ("HEADER", "COOKIE") and not doc["key"]:
            raise Refusal(400, "Invalid L7 Rule: L7 rule type requires a key")
        if doc["type"] == "FILE_TYPE" and doc["compare_type"] not in ("REGEX", "EQUAL_TO"):
            raise Refusal(400, "Invalid L7 Rule: invalid comparison type for rule type")


RULES = Rules()
