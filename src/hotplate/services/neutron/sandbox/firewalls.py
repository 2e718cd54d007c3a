"""FWaaS v2. No project has the default group, policies and rules that Neutron would give it."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Field
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from .collection import ADMIN_STATE, NAME, Resource, many, needs, touch
from .ports import PORTS, ROUTER_INTERFACE

_COMMON = {"name": NAME, "shared": Field(s.boolean, False, admin=True)}
_PORTS = Field(s.optional(s.rule(str, s.text(pattern=r"\d+(:\d+)?"))), None)
_POLICIES = ("ingress_firewall_policy_id", "egress_firewall_policy_id")


class Rules(Resource):
    kind, title, path = "firewall_rule", "FirewallRule", "fwaas/firewall_rules"
    made_up: tuple[str, Doc] = "firewall rule", {}
    fields = {
        **_COMMON,
        "action": Field(s.one_of("allow", "deny", "reject"), "deny"),
        "protocol": Field(s.one_of(None, "tcp", "udp", "icmp"), None),
        "ip_version": Field(lambda value: s.one_of(4, 6)(s.integer()(value)), 4),
        **dict.fromkeys(("source_ip_address", "destination_ip_address"), Field(s.optional(s.cidr), None)),
        **dict.fromkeys(("source_port", "destination_port"), _PORTS),
        "enabled": Field(s.boolean, True),
    }

    def check(self, call: Call, doc: Doc) -> None:
        for end in ("source", "destination"):
            if doc[f"{end}_port"] and doc["protocol"] not in ("tcp", "udp"):
                raise Refusal(400, "Source/destination port requires TCP or UDP.", "FirewallRuleInvalidPort")
            if (address := doc[f"{end}_ip_address"]) and (":" in address) != (doc["ip_version"] == 6):
                raise Refusal(400, "IP addresses do not agree with IP Version.", "FirewallIpAddressConflict")
        doc["_public"] = doc["shared"]
        for policy in call.db.find(Policies.kind, "_keys", *needs(doc["id"])):
            touch(call.db, policy, audited=False)


class Policies(Resource):
    kind, title, path, needy = "firewall_policy", "FirewallPolicy", "fwaas/firewall_policies", True
    made_up: tuple[str, Doc] = "firewall policy", {}
    fields = {**_COMMON, "firewall_rules": many(s.uuid), "audited": Field(s.boolean, False)}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        doc.update({"audited": False, **given})

    def check(self, call: Call, doc: Doc) -> None:
        for rule in doc["firewall_rules"]:
            if doc["shared"] > RULES.need(call, rule)["shared"]:
                message = f"Firewall policy {doc['id']} is shared, but its rule {rule} is not."
                raise Refusal(409, message, "FirewallRuleSharingConflict")
        doc.update(_public=doc["shared"], _keys=needs(*doc["firewall_rules"]))


class Groups(Resource):
    kind, title, path, needy = "firewall_group", "FirewallGroup", "fwaas/firewall_groups", True
    fields = {
        **_COMMON,
        **dict.fromkeys(_POLICIES, Field(s.optional(s.uuid), None)),
        "admin_state_up": ADMIN_STATE,
        "ports": many(s.uuid),
    }

    def derived(self, call: Call, doc: Doc) -> Doc:
        """A port that is deleted leaves its group."""
        ports = [port for port in doc["ports"] if call.db.get("port", port)]
        status = "ACTIVE" if doc["admin_state_up"] else "DOWN"
        return {"ports": ports, "status": status if ports and any(map(doc.get, _POLICIES)) else "INACTIVE"}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        doc.update({"ports": self.derived(call, doc)["ports"], **given})

    def check(self, call: Call, doc: Doc) -> None:
        policies = [POLICIES.need(call, policy)["id"] for policy in filter(None, map(doc.get, _POLICIES))]
        for port in doc["ports"]:
            if not PORTS.need(call, port)["device_owner"].startswith((ROUTER_INTERFACE, "compute:")):
                raise Refusal(409, f"Port {port} of firewall group is invalid.", "FirewallGroupPortInvalid")
            if any(other["id"] != doc["id"] for other in call.db.find(self.kind, "_keys", port)):
                message = f"Port {port} is already associated with a firewall group."
                raise Refusal(409, message, "FirewallGroupPortInUse")
        doc.update(_public=doc["shared"], _keys=[*doc["ports"], *needs(*policies)])

    def release(self, call: Call, doc: Doc) -> None:
        if self.derived(call, doc)["ports"]:
            raise Refusal(409, f"Firewall group {doc['id']} is still active.", "FirewallGroupInUse")


RULES, POLICIES = Rules(), Policies()
Groups()
