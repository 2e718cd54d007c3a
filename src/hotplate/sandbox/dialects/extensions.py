"""A Neutron without some of its extensions: their paths, their keys and their quotas are unknown to it."""

from collections.abc import Callable, Mapping
from dataclasses import field

from hotplate.model.classes import dataclass
from ..web import Refusal, Reply
from .rewriting import Dialect, Forward, Request, Rule, drop, not_found, objects


@dataclass(frozen=True)
class Extension:
    paths: str | None = None  # a pattern for how they start
    keys: Mapping[str, str] = field(default_factory=dict)  # those that it adds, by the object's wrapper


EXTENSIONS = {
    "router": Extension("routers|floatingips|floatingip_pools", {"quota": "router floatingip router_route"}),
    "auto-allocated-topology": Extension("auto-allocated-topology"),
    "extraroute-atomic": Extension("routers/[^/]+/(add|remove)_extraroutes"),
    "l3-conntrack-helper": Extension("routers/[^/]+/conntrack_helpers"),
    "security-group": Extension(
        "security-groups|security-group-rules|default-security-group-rules",
        {"port": "security_groups", "quota": "security_group security_group_rule"},
    ),
    "stateful-security-group": Extension(keys={"security_group": "stateful"}),
    "security-groups-shared-filtering": Extension(keys={"security_group": "shared"}),
    "security-groups-normalized-cidr": Extension(keys={"security_group_rule": "normalized_cidr"}),
    "security-groups-remote-address-group": Extension(
        keys={"security_group_rule": "remote_address_group_id"}
    ),
    "address-group": Extension("address-groups"),
    "allowed-address-pairs": Extension(keys={"port": "allowed_address_pairs"}),
    "uplink-status-propagation": Extension(keys={"port": "propagate_uplink_status"}),
    "port-resource-request": Extension(keys={"port": "resource_request"}),
    "port-numa-affinity-policy": Extension(keys={"port": "numa_affinity_policy"}),
    "port-device-profile": Extension(keys={"port": "device_profile"}),
    "qos-port-network-policy": Extension(keys={"port": "qos_network_policy_id"}),
    "qos-pps": Extension("qos/policies/[^/]+/packet_rate_limit_rules"),
    "qos-pps-minimum": Extension("qos/policies/[^/]+/minimum_packet_rate_rules"),
    "qinq": Extension(keys={"network": "qinq"}),
    "subnet-dns-publish-fixed-ip": Extension(keys={"subnet": "dns_publish_fixed_ip"}),
    "subnet-external-network": Extension(keys={"subnet": "router:external"}),
    "network-segment-range": Extension("network_segment_ranges"),
    "local_ip": Extension("local_ips"),
    "quota-check-limit-default": Extension(keys={"quota": "force"}),
    "quota-check-limit": Extension(keys={"quota": "check_limit"}),
}
# Those that the L3 plugin brings, by how their aliases start.
_OF_ROUTERS = (
    "router",
    "l3",
    "dvr",
    "extraroute",
    "ext-gw-mode",
    "floating",
    "fip-",
    "auto-allocated-topology",
)
_OF_ROUTERS_TOO = ("qos-fip", "qos-gateway-ip", "expose-port-forwarding")
# Those that `disable_security_group_extension_by_config` takes away.
_OF_THE_FIREWALL = ("security-group", "address-group", "allowed-address-pairs", "aap-")


def without(is_gone: Callable[[str], bool]) -> Rule:
    """`is_gone` is given an alias."""
    gone = [extension for alias, extension in EXTENSIONS.items() if is_gone(alias)]
    paths = "|".join(extension.paths for extension in gone if extension.paths) or "(?!)"
    keys: dict[str, list[str]] = {}
    for extension in gone:
        for wrapper, names in extension.keys.items():
            keys.setdefault(wrapper, []).extend(names.split())

    def rule(request: Request, forward: Forward) -> Reply:
        if request.service != "network":
            return forward(request)
        collection, _, rest = request.path.partition("/")
        if request.at("network", f"({paths})(/.*)?") or (
            collection == "extensions" and rest and is_gone(rest)
        ):
            raise not_found()
        for wrapper, names in keys.items():
            given = [
                key for doc in objects(request.body, wrapper, f"{wrapper}s") for key in doc if key in names
            ]
            if given:
                raise Refusal(400, f"Unrecognized attribute(s) '{', '.join(given)}'")
            if collection.replace("-", "_") == f"{wrapper}s" and (asked := request.query.keys() & names):
                raise Refusal(400, f"{sorted(asked)} is invalid attribute for filtering")
        reply = forward(request)
        if request.path == "extensions" and reply.status == 200:
            reply.body["extensions"] = [
                item for item in reply.body["extensions"] if not is_gone(item["alias"])
            ]
        for wrapper, names in keys.items():
            for doc in objects(reply.body, wrapper, f"{wrapper}s"):
                drop(doc, names)
        return reply

    return rule


def _ports_in_no_group(request: Request, forward: Forward) -> Reply:
    """The cloud behind still puts a port in its default group, and would then refuse to open it."""
    if request.service == "network":
        for port in objects(request.body, "port", "ports"):
            if port.get("port_security_enabled") is False:
                port["security_groups"] = []
    for server in objects(request.body, "server") if request.service == "compute" else ():
        for group in objects(server, "security_groups"):
            raise Refusal(400, f"Security group {group.get('name')} not found.")
    reply = forward(request)
    for server in objects(reply.body, "server", "servers") if request.service == "compute" else ():
        drop(server, ["security_groups"])
    return reply


PROVIDER_NETWORKS = Dialect(
    "Neutron has no routers or floating IPs",
    [without(lambda alias: alias.startswith((*_OF_ROUTERS, *_OF_ROUTERS_TOO)))],
)
NO_SECURITY_GROUPS = Dialect(
    "Neutron has no security groups or address pairs",
    [without(lambda alias: any(word in alias for word in _OF_THE_FIREWALL)), _ports_in_no_group],
)
