"""Security groups and their rules."""

import ipaddress
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, acting_for
from .collection import NAME, Resource, forbidden, needs, touch

PROTOCOLS = {"hopopt": 0, "icmp": 1, "igmp": 2, "ipip": 4, "tcp": 6, "egp": 8, "udp": 17, "dccp": 33, "ip": 0}
PROTOCOLS |= {"ipv6-encap": 41, "ipv6-route": 43, "ipv6-frag": 44, "rsvp": 46, "gre": 47, "esp": 50, "ah": 51}
PROTOCOLS |= {"ipv6-icmp": 58, "icmpv6": 58, "ipv6-nonxt": 59, "ipv6-opts": 60, "ospf": 89, "vrrp": 112}
PROTOCOLS |= {"pgm": 113, "sctp": 132, "udplite": 136}
WITH_PORTS, ICMP, ONLY_IPV6 = (6, 17, 33, 132, 136), (1, 58), (41, 43, 44, 58, 59, 60)


def default_group(db: Store, project: str) -> Doc:
    if found := db.first("security_group", "_keys", f"default {project}"):
        return found
    given = {"description": "Default security group"}
    return GROUPS.make(acting_for(db, project), given, name="default", _keys=[f"default {project}"])


def _group_name(value: Any) -> Any:
    if s.TEXT(value).lower() == "default":
        raise Refusal(409, "Default security group already exists.", "SecurityGroupDefaultAlreadyExists")
    return value


class Groups(Resource):
    kind, title, shareable = "security_group", "SecurityGroup", True
    fields = {"name": Field(_group_name, NAME.default), "stateful": Field(s.boolean, True)}
    computed = {"shared": False, "security_group_rules": []}

    def prepare(self, call: Call, doc: Doc) -> None:
        if doc["name"] != "default":
            default_group(call.db, doc["project_id"])

    def created(self, call: Call, doc: Doc) -> None:
        # Neutron does not hold a group's first rules against the quota, although it counts them.
        rules = [{"direction": "egress"}]
        if doc["name"] == "default":
            rules.append({"direction": "ingress", "remote_group_id": doc["id"]})
        for rule in rules:
            for ethertype in ("IPv4", "IPv6"):
                given = {**rule, "ethertype": ethertype, "security_group_id": doc["id"]}
                made = RULES.make(acting_for(call.db, doc["project_id"]), given, description=None, _usage={})
                call.db.put({**made, "_usage": {RULES.kind: 1}})
        doc["revision_number"] = 1
        call.db.put(doc)

    def candidates(self, call: Call) -> list[int]:
        asked = call.arg("project_id") or call.arg("tenant_id")
        default_group(call.db, asked if asked and call.admin else call.project)
        return super().candidates(call)

    def derived(self, call: Call, doc: Doc) -> Doc:
        if "security_group_rules" not in call.query.get("fields", ["security_group_rules"]):
            return {}
        rules = call.db.find(RULES.kind, "security_group_id", doc["id"])
        return {"security_group_rules": [{**shown(rule), "standard_attr_id": rule["_seq"]} for rule in rules]}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if doc["name"] == "default" and "name" in given:
            raise Refusal(
                409, "Updating default security group not allowed.", "SecurityGroupCannotUpdateDefault"
            )
        if given.get("stateful", doc["stateful"]) != doc["stateful"]:
            self._unused(call, doc)
        doc.update(given)

    def _unused(self, call: Call, doc: Doc) -> None:
        if call.db.first("port", "security_groups", doc["id"]):
            raise Refusal(409, f"Security Group {doc['id']} in use.", "SecurityGroupInUse")

    def release(self, call: Call, doc: Doc) -> None:
        self._unused(call, doc)
        if doc["name"] == "default" and not call.admin:
            message = "Insufficient rights for removing default security group."
            raise Refusal(409, message, "SecurityGroupCannotRemoveDefault")
        for field in ("security_group_id", "remote_group_id"):
            call.db.remove(*call.db.find(RULES.kind, field, doc["id"]))


def _refuse(name: str, message: str) -> Refusal:
    return Refusal(400, message, f"SecurityGroup{name}")


def _protocol(value: Any) -> str | None:
    word = None if value in (None, "any") else str(value).lower()
    if word is None or word in PROTOCOLS or (word.isdecimal() and int(word) < 256):
        return word
    raise _refuse("RuleInvalidProtocol", f"Security group rule protocol {value} not supported.")


def _port(value: Any) -> Any:
    try:
        return s.optional(s.integer(0, 65535))(value)
    except s.INVALID:
        raise _refuse("InvalidPortValue", f"Invalid value for port {value}") from None


def _ethertype(value: Any) -> Any:
    return s.one_of("IPv4", "IPv6")(str(value).lower().replace("ip", "IP"))


def _prefix(value: Any) -> str | None:
    try:
        return None if value is None else str(ipaddress.ip_interface(s.TEXT(value)))
    except s.INVALID:
        raise Refusal(400, f"Invalid CIDR {value} given as IP prefix.", "InvalidCIDR") from None


class Rules(Resource):
    kind, title, needy = "security_group_rule", "SecurityGroupRule", True
    fields = {
        "security_group_id": fixed(s.TEXT, REQUIRED),
        "direction": fixed(s.one_of("ingress", "egress"), REQUIRED),
        "ethertype": fixed(_ethertype, "IPv4"),
        "protocol": fixed(_protocol, None),
        "port_range_min": fixed(_port, None),
        "port_range_max": fixed(_port, None),
        "remote_ip_prefix": fixed(_prefix, None),
        "remote_group_id": fixed(s.NOTE, None),
        "remote_address_group_id": fixed(s.optional(s.uuid), None),
    }
    computed = {"normalized_cidr": None, "belongs_to_default_sg": None}

    def prepare(self, call: Call, doc: Doc) -> None:
        group = GROUPS.need(call, doc["security_group_id"])
        if not call.owns(group):
            raise forbidden("rule:create_security_group_rule")
        if doc["ethertype"] == "IPv6" and doc["protocol"] in ("icmp", "icmpv6", "1"):
            doc["protocol"] = "58" if doc["protocol"] == "1" else "ipv6-icmp"
        number = int(doc["protocol"]) if str(doc["protocol"]).isdecimal() else PROTOCOLS.get(doc["protocol"])
        self._check_ports(doc, number)
        if number in ONLY_IPV6 and doc["ethertype"] == "IPv4":
            message = f"Invalid ethertype IPv4 for protocol {doc['protocol']}."
            raise _refuse("EthertypeConflictWithProtocol", message)
        if addresses := doc["remote_address_group_id"]:
            if doc["remote_ip_prefix"] or doc["remote_group_id"]:
                raise _refuse("MultipleRemoteEntites", "Only one kind of remote may be provided.")
            BY_KIND["address_group"].need(call, addresses)
        if doc["remote_group_id"]:
            if doc["remote_ip_prefix"]:
                raise _refuse(
                    "MultipleRemoteEntites",
                    "Only one of remote_ip_prefix or remote_group_id may be provided.",
                )
            GROUPS.need(call, doc["remote_group_id"])
        if prefix := doc["remote_ip_prefix"]:
            doc["normalized_cidr"] = s.cidr(prefix)
            if (":" in prefix) != (doc["ethertype"] == "IPv6"):
                message = f"Conflicting value ethertype {doc['ethertype']} for CIDR {prefix}"
                raise _refuse("RuleParameterConflict", message)
        same = [doc[key] for key in ("security_group_id", "direction", "ethertype", "remote_group_id")]
        same += [
            number,
            doc["port_range_min"],
            doc["port_range_max"],
            None if prefix in ("0.0.0.0/0", "::/0") else prefix,
            *filter(None, [addresses]),
        ]
        doc.update(
            _keys=[repr(same), *needs(addresses)],
            revision_number=0,
            belongs_to_default_sg=None
            if doc["description"] is None and group["name"] == "default"
            else group["name"] == "default",
        )
        if twin := call.db.first(self.kind, "_keys", repr(same)):
            raise Refusal(
                409,
                f"Security group rule already exists. Rule id is {twin['id']}.",
                "SecurityGroupRuleExists",
            )
        touch(call.db, group)

    def view(self, call: Call, doc: Doc) -> Doc:
        view = super().view(call, doc)
        if call.method == "POST":
            view.pop("tags", None)
        return view

    def make_many(self, call: Call, items: list[Any]) -> list[Doc]:
        if len({str(item.get("security_group_id")) for item in items if isinstance(item, dict)}) > 1:
            raise _refuse(
                "NotSingleGroupRules", "Only allowed to update rules for one security profile at a time."
            )
        made: list[Doc] = []
        try:
            made.extend(self.make(call, item) for item in items)
        except Refusal as refusal:
            if any(rule["id"] in refusal.message for rule in made):
                raise Refusal(
                    409, "Duplicate Security Group Rule in POST.", "DuplicateSecurityGroupRuleInPost"
                ) from None
            raise
        return made

    def _check_ports(self, doc: Doc, number: int | None) -> None:
        low, high = doc["port_range_min"], doc["port_range_max"]
        if low is None and high is None:
            return
        if number is None:
            raise _refuse("ProtocolRequiredWithPorts", "Must also specify protocol if port range is given.")
        if number in WITH_PORTS:
            if 0 in (low, high):
                raise _refuse("InvalidPortValue", "Invalid value for port 0")
            if low is None or high is None or low > high:
                raise _refuse(
                    "InvalidPortRange", "For TCP/UDP protocols, port_range_min must be <= port_range_max"
                )
            if (low, high) == (1, 65535):
                doc.update(port_range_min=None, port_range_max=None)
        elif number not in ICMP:
            raise _refuse(
                "InvalidProtocolForPort", f"Ports cannot be specified for protocol {doc['protocol']}."
            )
        elif max(low or 0, high or 0) > 255:
            raise _refuse("InvalidIcmpValue", "Invalid value for ICMP type or code. It must be 0 to 255.")
        elif low is None:
            raise _refuse(
                "MissingIcmpType", f"ICMP code (port-range-max) {high} is provided but ICMP type is missing."
            )

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        raise Refusal(500, "Request Failed: internal server error while processing your request.")

    def release(self, call: Call, doc: Doc) -> None:
        touch(call.db, call.db.one(GROUPS.kind, doc["security_group_id"]))


GROUPS = Groups()
RULES = Rules()
