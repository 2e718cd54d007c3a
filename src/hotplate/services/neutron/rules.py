"""What inline and separate security group rules share: their fields, and when two are the same rule."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import block, normal_cidr, valid_cidr
from hotplate.model.fields import Shape, replaces
from hotplate.model.values import Json, has_unknown
from . import ADDRESS_GROUP, FILTERING, collection

RULES = collection("security-group-rules", FILTERING)
ICMP, TCP, UDP, ICMPV6 = 1, 6, 17, 58
PROTOCOLS = {
    "hopopt": 0,
    "ip": 0,
    "icmp": ICMP,
    "igmp": 2,
    "ipip": 4,
    "tcp": TCP,
    "egp": 8,
    "udp": UDP,
    "dccp": 33,
    "ipv6-encap": 41,
    "ipv6-route": 43,
    "ipv6-frag": 44,
    "rsvp": 46,
    "gre": 47,
    "esp": 50,
    "ah": 51,
    "icmpv6": ICMPV6,
    "ipv6-icmp": ICMPV6,
    "ipv6-nonxt": 59,
    "ipv6-opts": 60,
    "ospf": 89,
    "vrrp": 112,
    "pgm": 113,
    "sctp": 132,
    "udplite": 136,
}
_WITH_PORTS = {PROTOCOLS[name] for name in ("tcp", "udp", "dccp", "sctp", "udplite")}

# The ids of rules that are resources of their own. One that was taken over has no marker to say so.
separate_rules: "WeakKeyDictionary[Cloud, set[str]]" = WeakKeyDictionary()


def protocol_number(protocol: Any) -> Any:
    """None stands for every protocol."""
    if not isinstance(protocol, str):
        return protocol
    if protocol.isdecimal():
        return int(protocol)
    return None if protocol.lower() in ("", "any") else PROTOCOLS.get(protocol.lower(), protocol)


def is_icmp(protocol: Any) -> bool:
    return protocol_number(protocol) in (ICMP, ICMPV6)


def valid_protocol(text: str) -> None:
    if protocol_number(text) not in (None, *range(256)):
        raise ValueError(
            f"'{text}' is not a protocol: give tcp, udp, icmp, another name or a number up to 255"
        )


class RuleFields(Shape):
    # These effects are a separate rule's. Inside a group's `rules` the list's own effect counts.
    direction: str = replaces("ingress", choices=["ingress", "egress"])
    ethertype: str = replaces("IPv4", choices=["IPv4", "IPv6"])
    port_range_min: int | None = replaces(min=0, max=65535, reset=None, doc="For ICMP, the type.")
    port_range_max: int | None = replaces(min=0, max=65535, reset=None, doc="For ICMP, the code.")
    remote_ip_prefix: str | None = replaces(valid=valid_cidr, reset=None, doc="By default, anywhere.")
    remote_address_group: str | None = replaces(
        refers=ADDRESS_GROUP,
        wire="remote_address_group_id",
        excludes="remote_ip_prefix",
        reset=None,
        doc="A `Hotplate::Neutron::AddressGroup`. Heat lacks this.",
    )


class Traffic(NamedTuple):
    """What a rule allows, in one form, under Neutron's keys. A group cannot have two rules that are equal."""

    direction: str
    ethertype: str
    protocol: Any
    port_range_min: int | None
    port_range_max: int | None
    remote_ip_prefix: str | None
    remote_group_id: str | None
    remote_address_group_id: str | None

    @classmethod
    def of(cls, rule: Json) -> "Traffic":
        protocol = protocol_number(rule.get("protocol"))
        if protocol == ICMP and rule["ethertype"] == "IPv6":
            protocol = ICMPV6
        ports = rule.get("port_range_min"), rule.get("port_range_max")
        prefix = normal_cidr(rule.get("remote_ip_prefix"))
        return cls(
            rule["direction"],
            rule["ethertype"],
            protocol,
            *((None, None) if ports == (1, 65535) else ports),
            None if prefix in ("0.0.0.0/0", "::/0") else prefix,
            rule.get("remote_group_id"),
            rule.get("remote_address_group_id"),
        )


def as_request(rule: Json) -> Json:
    """Without what was left blank."""
    request = {key: value for key, value in rule.items() if value not in (None, "")}
    if protocol_number(request.get("protocol")) is None:
        request.pop("protocol", None)
    return request


def fault_in(rule: Json) -> str | None:
    """Why Neutron would refuse the rule, if it would."""
    if rule.get("remote_address_group_id") and rule.get("remote_group_id"):
        return "remote_address_group cannot be given with a remote security group"
    if has_unknown([value for key, value in rule.items() if not key.endswith("group_id")]):
        return None
    traffic = Traffic.of(rule)
    low, high = rule.get("port_range_min"), rule.get("port_range_max")
    prefix = rule.get("remote_ip_prefix")
    if prefix and f"IPv{block(prefix).version}" != traffic.ethertype:
        return f"{prefix} is not {traffic.ethertype}: set ethertype to IPv{block(prefix).version}"
    if low is None and high is None:
        return None
    if traffic.protocol is None:
        return "a port range needs a protocol"
    if traffic.protocol in _WITH_PORTS and not (low and high and low <= high):
        return "port_range_min and port_range_max must both be given, from 1 to 65535, the lower one first"
    return None
