"""The rules of QoS policies."""

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import NEUTRON
from .networks import POLICIES

_RATE = Field(s.integer(), REQUIRED)
_DIRECTION = Field(s.one_of("egress", "ingress"), "egress")


class Rules(Collection):
    api, parent, title = NEUTRON, POLICIES, "QosRule"
    unique = ("_parent", "direction")
    admin_only = ("create", "update", "delete")
    faults = {
        "missing": "QosRuleNotFound",
        "duplicate": "QoSRulesConflict",
        "forbidden": "PolicyNotAuthorized",
    }

    def __init__(self, kind: str, **fields: Field) -> None:
        self.key, self.path, self.fields = f"{kind}_rule", f"qos/policies/{{}}/{kind}_rules", fields
        super().__init__()

    def visible(self, call: Call, doc: Doc) -> bool:
        return True  # to whoever sees its policy

    def check(self, call: Call, doc: Doc) -> None:
        other = {LIMITS: MINIMUMS, MINIMUMS: LIMITS}.get(self)
        for rule in call.db.find(other.kind, "_parent", doc["_parent"]) if other else ():
            both = rule | doc
            if rule["direction"] == doc["direction"] and both["min_kbps"] > both["max_kbps"]:
                message = (
                    f"Unable to add the rule to the policy {doc['_parent']}: the minimum exceeds the limit."
                )
                raise Refusal(409, message, "QoSRuleParameterConflict")


LIMITS: Rules = Rules(
    "bandwidth_limit", max_kbps=_RATE, max_burst_kbps=Field(s.integer(), 0), direction=_DIRECTION
)
MINIMUMS: Rules = Rules("minimum_bandwidth", min_kbps=_RATE, direction=_DIRECTION)
Rules("minimum_packet_rate", min_kpps=_RATE, direction=Field(s.one_of("any", "egress", "ingress"), "egress"))
Rules(
    "dscp_marking", dscp_mark=Field(s.rule(s.integer(), s.one_of(0, *range(8, 41, 2), 46, 48, 56)), REQUIRED)
)
