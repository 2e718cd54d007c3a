"""Arguments have the names of Neutron's API, and those that end in `_id` take names too."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

from hotplate.model.coerce import Complaint
from hotplate.model.fields import option
from hotplate.model.graph import Ownership
from hotplate.model.values import Json
from ..targets import Surroundings
from .base import CloudState, Thing, qualified, thing


class _Neutron(CloudState):
    may_replace = False
    replace_hint = "give the new one another name, or delete this one first"
    own_references: ClassVar[Sequence[str]] = ()  # inputs whose bare names mean objects of its project

    project_id: str | None = option(wire="tenant_id", aliases=["tenant", "tenant_id"])

    def inputs(self, around: Surroundings) -> Json:
        inputs = super().inputs(around)
        return inputs | {
            key: qualified(inputs[key], self.project_id) for key in inputs.keys() & self.own_references
        }

    def names(self) -> Sequence[str]:
        is_offered = self.raw.get("shared") or self.raw.get("router:external")
        return [qualified(self.name, self.project_id), *([self.name] if is_offered else [])]

    def changes(self) -> Iterable[Thing]:
        yield from super().changes()
        if self.ownership is Ownership.ABSENT:  # a range, a VLAN or a quota may be free afterwards
            yield thing("deleted in Neutron", self.name)

    def looks_at(self) -> Iterable[Thing]:
        yield from super().looks_at()
        if self.ownership is Ownership.PRESENT:
            yield from (("deleted in Neutron", None), ("quota of project", None))


class _Part(_Neutron):
    """Something that belongs to the object `name`, which is of the project `project_id`."""

    project_id: str | None = option(wire=None, aliases=["tenant", "tenant_id"])


class NetworkAbsent(_Neutron, call="neutronv2.network_absent"):
    """No network has this name. Its subnets go with it."""

    noun = "Network"
    resource = "Neutron::Network"
    uses = ("qos policy",)


class NetworkPresent(NetworkAbsent, call="neutronv2.network_present"):
    """A network. One of another type, or on another physical network, fails the state."""

    description: str | None = option()
    admin_state_up: bool | None = option()
    shared: bool | None = option()
    router_external: bool | None = option(
        name="router:external", aliases=["router_external"], wire="router_external"
    )
    is_default: bool | None = option()
    network_type: str | None = option(
        name="provider:network_type", aliases=["provider_network_type"], wire="network_type"
    )
    physical_network: str | None = option(
        name="provider:physical_network", aliases=["provider_physical_network"], wire="physical_network"
    )
    segmentation_id: int | None = option(
        name="provider:segmentation_id", aliases=["provider_segmentation_id"], wire="segmentation_id"
    )
    mtu: int | None = option()
    port_security_enabled: bool | None = option()
    dns_domain: str | None = option()
    qos_policy_id: str | None = option(wire="qos_policy")
    availability_zone_hints: list[str] = option()


class SubnetAbsent(_Neutron, call="neutronv2.subnet_absent"):
    """No subnet has this name, or none on the network `network_id`."""

    noun = "Subnet"
    resource = "Neutron::Subnet"
    uses = ("network", "subnet pool")
    own_references = ("network",)

    network_id: str | None = option(wire="network")


class SubnetPresent(SubnetAbsent, call="neutronv2.subnet_present"):
    """A subnet. One with another range fails the state. A `gateway_ip` of '' means no gateway."""

    network_id: str = option(required=True, wire="network")
    cidr: str | None = option()
    ip_version: int | None = option()
    subnetpool_id: str | None = option(wire="subnetpool")
    prefixlen: int | None = option()
    description: str | None = option()
    gateway_ip: str | None = option()
    enable_dhcp: bool | None = option()
    allocation_pools: list[Any] = option()
    dns_nameservers: list[str] = option()
    host_routes: list[Any] = option()
    service_types: list[str] = option()
    ipv6_ra_mode: str | None = option()
    ipv6_address_mode: str | None = option()

    def inputs(self, around: Surroundings) -> Json:
        return ({"ip_version": 6} if ":" in (self.cidr or "") else {}) | super().inputs(around)


class PoolAbsent(_Neutron, call="neutronv2.subnetpool_absent"):
    """No subnet pool has this name."""

    noun = "Subnet pool"
    resource = "Neutron::SubnetPool"


class PoolPresent(PoolAbsent, call="neutronv2.subnetpool_present"):
    """A subnet pool. It can grow, but not shrink."""

    prefixes: list[str] = option(required=True)
    description: str | None = option()
    shared: bool | None = option()
    is_default: bool | None = option()
    default_quota: int | None = option()
    min_prefixlen: int | None = option()
    default_prefixlen: int | None = option()
    max_prefixlen: int | None = option()
    address_scope_id: str | None = option(wire="address_scope")


class RouterAbsent(_Neutron, call="neutronv2.router_absent"):
    """No router has this name. Its interfaces are removed first."""

    noun = "Router"
    resource = "Neutron::Router"
    uses = ("network", "subnet", "rbac policy")


class RouterPresent(RouterAbsent, call="neutronv2.router_present"):
    """A router, with a gateway on the external network `gateway_network`."""

    gateway_network: str | None = option(wire="external_gateway_info", min=1)
    enable_snat: bool | None = option(wire=None)
    description: str | None = option()
    admin_state_up: bool | None = option()
    distributed: bool | None = option()
    ha: bool | None = option()
    availability_zone_hints: list[str] = option()

    def check(self) -> Iterable[Complaint]:
        if self.enable_snat is not None and not self.gateway_network:
            yield Complaint(("enable_snat",), "needs 'gateway_network'")

    def inputs(self, around: Surroundings) -> Json:
        gateway = {"network": self.gateway_network, "enable_snat": self.enable_snat}
        return super().inputs(around) | ({"external_gateway_info": gateway} if self.gateway_network else {})


class InterfacePresent(_Part, call="neutronv2.router_interface_present"):
    """The router `name` has the gateway address of the subnet `subnet_id`."""

    noun = "Router interface"
    title = "Interface of router {name} on {subnet_id}"
    resource = "Neutron::RouterInterface"
    uses = ("router", "network", "subnet")
    own_references = ("router", "subnet")

    name: str = option(required=True, min=1, wire="router")
    subnet_id: str = option(required=True, wire="subnet")


class InterfaceAbsent(InterfacePresent, call="neutronv2.router_interface_absent"):
    """The router `name` is not on the subnet `subnet_id`."""


class GroupAbsent(_Neutron, call="neutronv2.security_group_absent"):
    """No security group has this name."""

    noun = "Security group"
    resource = "Neutron::SecurityGroup"


class GroupPresent(GroupAbsent, call="neutronv2.security_group_present"):
    """A security group. Its rules are states of their own."""

    description: str | None = option()
    stateful: bool | None = option()


class RulePresent(_Neutron, call="neutronv2.security_group_rule_present"):
    """The security group `name` allows this traffic. Its other rules stay as they are."""

    noun = "Rule of security group"
    resource = "Neutron::SecurityGroupRule"
    may_replace = True  # only ever for its description
    settings = ("description",)
    uses = ("security group",)
    own_references = ("security_group", "remote_group")

    name: str = option(required=True, min=1, wire="security_group")
    direction: str | None = option()
    ethertype: str | None = option()
    protocol: str | None = option()
    port_range_min: int | None = option()
    port_range_max: int | None = option()
    remote_ip_prefix: str | None = option()
    remote_group_id: str | None = option(wire="remote_group")
    description: str | None = option()

    def inputs(self, around: Surroundings) -> Json:
        return ({"ethertype": "IPv6"} if ":" in (self.remote_ip_prefix or "") else {}) | super().inputs(
            around
        )


class RuleAbsent(RulePresent, call="neutronv2.security_group_rule_absent"):
    """The security group `name` has no rule for exactly this traffic."""


class PolicyAbsent(_Neutron, call="neutronv2.qos_policy_absent"):
    """No QoS policy has this name."""

    noun = "QoS policy"
    resource = "Neutron::QoSPolicy"


class PolicyPresent(PolicyAbsent, call="neutronv2.qos_policy_present"):
    """A QoS policy. Its rules are states of their own."""

    description: str | None = option()
    shared: bool | None = option()
    is_default: bool | None = option()


class _QosRule(_Part):
    uses = ("qos policy",)
    own_references = ("policy",)

    name: str = option(required=True, min=1, wire="policy")


class LimitAbsent(_QosRule, call="neutronv2.qos_bandwidth_limit_rule_absent"):
    """The QoS policy `name` has no bandwidth limit in this direction."""

    noun = "Bandwidth limit of QoS policy"
    resource = "OS::Neutron::QoSBandwidthLimitRule"

    direction: str = option("egress")


class LimitPresent(LimitAbsent, call="neutronv2.qos_bandwidth_limit_rule_present"):
    """The bandwidth limit of the QoS policy `name`, in one direction."""

    max_kbps: int = option(required=True)
    max_burst_kbps: int | None = option()


class MarkAbsent(_QosRule, call="neutronv2.qos_dscp_marking_rule_absent"):
    """The QoS policy `name` marks no packets."""

    noun = "DSCP mark of QoS policy"
    resource = "OS::Neutron::QoSDscpMarkingRule"


class MarkPresent(MarkAbsent, call="neutronv2.qos_dscp_marking_rule_present"):
    """The QoS policy `name` marks packets."""

    dscp_mark: int = option(required=True)


class MinimumAbsent(_QosRule, call="neutronv2.qos_minimum_bandwidth_rule_absent"):
    """The QoS policy `name` has no minimum bandwidth in this direction."""

    noun = "Minimum bandwidth of QoS policy"
    resource = "OS::Neutron::QoSMinimumBandwidthRule"

    direction: str = option("egress")


class MinimumPresent(MinimumAbsent, call="neutronv2.qos_minimum_bandwidth_rule_present"):
    """The minimum bandwidth of the QoS policy `name`, in one direction."""

    min_kbps: int = option(required=True)


class RateAbsent(_QosRule, call="neutronv2.qos_minimum_packet_rate_rule_absent"):
    """The QoS policy `name` has no minimum packet rate in this direction."""

    noun = "Minimum packet rate of QoS policy"
    resource = "OS::Neutron::QoSMinimumPacketRateRule"

    direction: str = option("egress")


class RatePresent(RateAbsent, call="neutronv2.qos_minimum_packet_rate_rule_present"):
    """The minimum packet rate of the QoS policy `name`, in one direction."""

    min_kpps: int = option(required=True)


class RbacPresent(_Neutron, call="neutronv2.rbac_policy_present"):
    """The project `target_tenant` may use the network `name`, or the object of another `object_type`."""

    noun = "RBAC policy"
    title = "Access of {target_tenant} to {object_type} {name}"
    resource = "Neutron::RBACPolicy"
    uses = ("network", "qos policy", "security group", "subnet pool")

    name: str = option(required=True, min=1, wire=None)
    target_tenant: str = option(required=True, aliases=["target_project"])
    object_type: str = option(
        "network", choices=["network", "qos_policy", "security_group", "address_scope", "subnetpool"]
    )
    action: str = option("access_as_shared")

    def inputs(self, around: Surroundings) -> Json:
        return super().inputs(around) | {self.object_type: qualified(self.name, self.project_id)}

    def argument_for(self, field: Any) -> Any:
        return "name" if field == self.object_type else super().argument_for(field)


class RbacAbsent(RbacPresent, call="neutronv2.rbac_policy_absent"):
    """No policy lets the project `target_tenant` use the object `name` in this way."""
