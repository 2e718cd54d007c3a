"""OpenStack Rocky, as in the source of Nova 18, Cinder 13, Glance 17, Neutron 13 and Octavia 3."""

import re

from ..store import Doc
from ..web import Refusal, Reply
from .extensions import without
from .rewriting import Dialect, Forward, Request, drop, not_found, objects

MICROVERSIONS = {"compute": ("compute", 2, 65), "block-storage": ("volume", 3, 55)}
REVISIONS = {"image": 7, "load-balancer": 2}  # of v2
NEUTRON = [
    "address-scope",
    "agent",
    "allowed-address-pairs",
    "auto-allocated-topology",
    "availability_zone",
    "availability_zone_filter",
    "binding",
    "binding-extended",
    "data-plane-status",
    "default-subnetpools",
    "dhcp_agent_scheduler",
    "dns-domain-ports",
    "dns-integration",
    "dvr",
    "empty-string-filtering",
    "expose-port-forwarding-in-fip",
    "ext-gw-mode",
    "external-net",
    "extra_dhcp_opt",
    "extraroute",
    "filter-validation",
    "fip-port-details",
    "flavors",
    "floating-ip-port-forwarding",
    "floatingip-pools",
    "fwaas_v2",
    "ip-substring-filtering",
    "ip_allocation",
    "l2_adjacency",
    "l3-flavors",
    "l3-ha",
    "l3_agent_scheduler",
    "logging",
    "metering",
    "multi-provider",
    "net-mtu",
    "net-mtu-writable",
    "network-ip-availability",
    "network_availability_zone",
    "pagination",
    "port-mac-address-regenerate",
    "port-security",
    "port-security-groups-filtering",
    "project-id",
    "provider",
    "qos",
    "qos-bw-limit-direction",
    "qos-default",
    "qos-fip",
    "qos-rule-type-details",
    "quota_details",
    "quotas",
    "rbac-policies",
    "revision-if-match",
    "router",
    "router_availability_zone",
    "security-group",
    "segment",
    "segments-peer-subnet-host-routes",
    "service-type",
    "sorting",
    "standard-attr-description",
    "standard-attr-revisions",
    "standard-attr-segment",
    "standard-attr-tag",
    "standard-attr-timestamp",
    "subnet-segmentid-writable",
    "subnet-service-types",
    "subnet_allocation",
    "trunk",
    "trunk-details",
    "vlan-transparent",
    "vpn-endpoint-groups",
    "vpn-flavors",
    "vpnaas",
]
OCTAVIA_WRAPPERS = ("loadbalancer", "listener", "pool", "member", "healthmonitor", "quota")
NEWER_IN_OCTAVIA = [
    "tags",
    "availability_zone",
    "additional_vips",
    "allowed_cidrs",
    "client_authentication",
    "tls_ciphers",
    "tls_versions",
    "alpn_protocols",
    "tls_enabled",
    "http_version",
    "domain_name",
    "l7policy",
    "l7rule",
]


def _microversions(request: Request, forward: Forward) -> Reply:
    if request.service not in MICROVERSIONS:
        return forward(request)
    name, major, newest = MICROVERSIONS[request.service]
    for header in ("openstack-api-version", "x-openstack-nova-api-version"):
        asked = request.headers.get(header, "")
        if asked.endswith("latest"):
            request.headers[header] = asked.replace("latest", f"{major}.{newest}")
        elif (match := re.search(r"\d+\.(\d+)$", asked)) and int(match[1]) > newest:
            limits = f"Minimum is {major}.{1 if name == 'compute' else 0} and maximum is {major}.{newest}."
            raise Refusal(406, f"Version {match[0]} is not supported by the API. {limits}")
    reply = forward(request)
    for entry in objects(reply.body, "version", "versions") if not request.path else ():
        if entry.get("version"):
            entry["version"] = f"{major}.{newest}"
    return reply


def _revisions(request: Request, forward: Forward) -> Reply:
    reply = forward(request)
    if request.service in REVISIONS and not request.path:
        newest = REVISIONS[request.service]
        for entry in objects(reply.body, "version"):
            entry["id"] = f"v2.{newest}"
        if entries := list(objects(reply.body, "versions")):
            reply.body["versions"] = [
                {**entries[0], "id": f"v2.{minor}", "status": "CURRENT" if minor == newest else "SUPPORTED"}
                for minor in range(newest + 1)
            ]
    return reply


def _glance(request: Request, forward: Forward) -> Reply:
    if request.service != "image":
        return forward(request)
    if request.at("image", "images/[^/]+/(tasks|locations)|info/(usage|stores.*)|cache.*|stores/.*"):
        raise not_found()
    if request.query.get("visibility") == ["all"]:
        raise Refusal(400, "Invalid visibility value: all")
    if isinstance(request.body, dict) and request.body.get("container_format") == "compressed":
        raise Refusal(
            400, "Provided object does not match schema 'image': 'compressed' is not one of those known"
        )
    reply = forward(request)
    images: list[Doc] = [reply.body] if isinstance(reply.body, dict) else []
    for image in (*images, *objects(reply.body, "images")):
        drop(image, [key for key in image if key.startswith("os_glance_") or key == "stores"])
    return reply


def _octavia(request: Request, forward: Forward) -> Reply:
    if request.service != "load-balancer":
        return forward(request)
    if request.at("load-balancer", "lbaas/(flavor|availabilityzone).*"):
        raise not_found()
    if any("tags" in name for name in request.query):
        raise Refusal(400, "One or more of the supplied filters are invalid.")
    for wrapper in OCTAVIA_WRAPPERS:
        for doc in objects(request.body, wrapper):
            if unknown := sorted(doc.keys() & NEWER_IN_OCTAVIA):
                raise Refusal(400, f"Unknown attribute for argument {wrapper}: {', '.join(unknown)}")
    reply = forward(request)
    for doc in objects(reply.body, *OCTAVIA_WRAPPERS, *(f"{wrapper}s" for wrapper in OCTAVIA_WRAPPERS)):
        drop(doc, NEWER_IN_OCTAVIA)
    return reply


def _untyped_volumes(request: Request, forward: Forward) -> Reply:
    """The type `__DEFAULT__` came with Train."""
    reply = forward(request)
    if request.service == "block-storage":
        for volume in objects(reply.body, "volume", "volumes"):
            if volume.get("volume_type") == "__DEFAULT__":
                volume["volume_type"] = None
        if types := list(objects(reply.body, "volume_types")):
            reply.body["volume_types"] = [entry for entry in types if entry["name"] != "__DEFAULT__"]
    return reply


ROCKY = Dialect(
    "OpenStack Rocky: Nova 2.65, Cinder 3.55, Glance 2.7, Octavia 2.2, and the extensions of Neutron 13",
    [
        _microversions,
        _revisions,
        _glance,
        _octavia,
        _untyped_volumes,
        without(lambda alias: alias not in NEUTRON),
    ],
)
