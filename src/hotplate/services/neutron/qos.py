"""QoS policies and their rules."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.keyed import KeyedLink
from hotplate.cloud.rest import Rest
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, option, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT, owner
from . import DESCRIPTION, NEUTRON, QOS, QOS_POLICY, collection, extension
from .base import NeutronResource, patiently

POLICIES = collection("qos/policies", QOS)
DSCP_MARKS = [0, *range(8, 41, 2), 46, 48, 56]


class QoSPolicy(NeutronResource, name="OS::Neutron::QoSPolicy"):
    """Rules for the traffic of the networks and ports that name it. By default only administrators may make one."""

    api = POLICIES
    kind = QOS_POLICY
    later_attributes = ("rules",)
    example = "name: bronze\nshared: true"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    shared: bool = updates(False, doc="Whether every project may use it.")
    tenant_id: str | None = owner()

    exposes = {"rules": "Its rules."}

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {}


def _rules(kind: str) -> Rest:
    return Rest(NEUTRON, f"qos/policies/{{qos_policy_id}}/{kind}_rules", requires=QOS)


class Rule(KeyedLink, RestResource):
    """A policy has at most one of each type and direction.

    No minimum may exceed the limit, so a write that is refused waits for those of the policy's other rules.
    """

    key_fields: ClassVar[Sequence[str]] = ("policy", "direction")

    policy: str = replaces(required=True, refers=QOS_POLICY, wire="qos_policy_id")
    tenant_id: str | None = option(
        refers=PROJECT, wire=None, doc="Only the policy's project, whose every rule is."
    )

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        rules = await self.api.under(self.policy).list(cloud)
        return [rule for rule in rules if rule.get("direction") == self.raw.get("direction")]

    async def prepare(self, live: Remote) -> None:
        policy = await POLICIES.get(live.cloud, self.policy) if self.tenant_id else None
        if policy and policy["project_id"] != self.tenant_id:
            raise InputError("tenant_id: a rule cannot be of another project than its policy")
        await super().prepare(live)

    async def create(self, live: Remote) -> None:
        await patiently(live.cloud, partial(super().create, live))

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await patiently(live.cloud, partial(super().update_fields, live, diffs))


class BandwidthLimitRule(Rule, name="OS::Neutron::QoSBandwidthLimitRule"):
    """The most that each port under a QoS policy may send or receive."""

    api = _rules("bandwidth_limit")
    example = "policy: bronze\nmax_kbps: 100000"

    max_kbps: int = updates(required=True, min=0)
    max_burst_kbps: int = updates(0, min=0, doc="In kilobits. 0 lets the driver choose.")
    direction: str = updates("egress", choices=["egress", "ingress"])


class DscpMarkingRule(Rule, name="OS::Neutron::QoSDscpMarkingRule"):
    """Marks the packets that ports under a QoS policy send."""

    api = _rules("dscp_marking")
    key_fields = ("policy",)
    example = "policy: bronze\ndscp_mark: 26"

    dscp_mark: int = updates(required=True, choices=DSCP_MARKS)


class MinimumBandwidthRule(Rule, name="OS::Neutron::QoSMinimumBandwidthRule"):
    """The bandwidth that each port under a QoS policy is promised."""

    api = _rules("minimum_bandwidth")
    example = "policy: bronze\nmin_kbps: 1000"

    min_kbps: int = updates(required=True, min=0)
    direction: str = updates(
        "egress", choices=["egress", "ingress"], requires=extension("qos-bw-minimum-ingress")
    )


class MinimumPacketRateRule(Rule, name="OS::Neutron::QoSMinimumPacketRateRule"):
    """The packet rate that each port under a QoS policy is promised."""

    api = _rules("minimum_packet_rate")
    requires = [extension("qos-pps-minimum")]
    example = "policy: bronze\nmin_kpps: 100"

    min_kpps: int = updates(required=True, min=0, doc="In thousands of packets a second.")
    direction: str = updates("egress", choices=["any", "egress", "ingress"])
