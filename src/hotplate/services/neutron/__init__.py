"""Neutron: networks, routers, ports and security groups."""

import re
from collections.abc import Awaitable, Callable, Sequence
from functools import cache

from hotplate.cloud import Cloud, Service
from hotplate.cloud.features import offered
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.cloud.markers import InText
from hotplate.cloud.quotas import Quotas, shown_at
from hotplate.cloud.rest import Rest
from hotplate.model.errors import NoSuchObject, OperationError
from hotplate.model.fields import Feature, Kind
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from .order import ROUTING as ROUTING
from .order import any_subnet_of as any_subnet_of
from .order import subnets_of as subnets_of

NEUTRON = Service("Neutron", "network", "/v2.0", probe="networks")


async def _extensions(cloud: Cloud) -> set[str] | None:
    try:
        return {entry["alias"] for entry in await NEUTRON.on(cloud).list("extensions", key="extensions")}
    except OperationError:  # `offered` tells whether that is true of the whole service
        return None


@cache
def extension(alias: str) -> Feature:
    """One request a run tells of them all. A cloud that hides the list is taken to have each."""

    async def lack(cloud: Cloud) -> str | None:
        found = await cloud.once((NEUTRON, "extensions"), lambda: _extensions(cloud))
        if found is None:
            return await offered(NEUTRON).lack(cloud)
        return None if alias in found else f"this cloud's Neutron lacks the extension {alias}"

    return Feature(f"Neutron's extension {alias}", lack)


ROUTING_API, FILTERING, QOS = extension("router"), extension("security-group"), extension("qos")
PORT_SECURITY, ADDRESS_PAIRS = extension("port-security"), extension("allowed-address-pairs")
DNS = extension("dns-integration")

DESCRIPTION = InText(length=255)


def collection(path: str, requires: Feature | None = None) -> Rest:
    return Rest(
        NEUTRON, path, marker=DESCRIPTION, project_filter="project_id", filters_ids=True, requires=requires
    )


NETWORKS, SUBNETS, PORTS = collection("networks"), collection("subnets"), collection("ports")
ROUTERS, FLOATING_IPS = collection("routers", ROUTING_API), collection("floatingips", ROUTING_API)
SECURITY_GROUPS = collection("security-groups", FILTERING)
ADDRESS_GROUPS = collection("address-groups", extension("address-group"))
NAMES_PER_REQUEST = 30  # names may be long, and proxies refuse a URL of 8 KiB

# Of some objects that are not this project's, gives those that it may use.
Usable = Callable[[Cloud, list[Json]], Awaitable[list[Json]]]


async def shared_with(cloud: Cloud, items: list[Json]) -> list[Json]:
    """Neutron works out `shared` for the asking project, so it covers what is shared with this one alone."""
    return [item for item in items if item.get("shared") or item.get("router:external")]


async def _on_usable_networks(cloud: Cloud, subnets: list[Json]) -> list[Json]:
    networks = await NETWORKS.where(cloud, "id", (subnet["network_id"] for subnet in subnets))
    own = [network for network in networks if network["project_id"] == cloud.project_id]
    usable = {network["id"] for network in own + await shared_with(cloud, networks)}
    return [subnet for subnet in subnets if subnet["network_id"] in usable]


async def _of_project(api: Rest, cloud: Cloud, name: str, project: str) -> list[Json]:
    try:
        query = {"name": name, "project_id": await PROJECT.resolve(cloud, project)}
    except NoSuchObject:
        return []
    return [item for item in await api.list(cloud, query) if query.items() <= item.items()]


def neutron_kind(
    name: str,
    path: str,
    usable: Usable | None = None,
    *,
    own_first: bool = False,
    requires: Feature | None = None,
) -> Kind:
    """Some roles see every project's objects. A name means only this project's and those that are `usable`.

    With `own_first`, one of its own hides the others: every project has a security group named `default`.
    `NAME{PROJECT}` is of that project.
    """
    api = collection(path, requires)

    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        key = "id" if text and is_uuid(text) else "name"

        async def ask(texts: list[str | None]) -> Sequence[list[Json]]:
            return [await api.list(cloud, {key: sorted(set(filter(None, texts))) or None})] * len(texts)

        found = await cloud.batcher.join((path, key, text is None), text, ask, most=NAMES_PER_REQUEST)
        if key == "id":
            if any(item["id"] == text for item in found):
                return found
            found = await api.list(cloud, {"name": text})  # a name that looks like an id
        found = [item for item in found if text in (None, item.get("name"))]
        if not found and (match := re.fullmatch(r"([^{]+)\{(.+)\}", text or "")):
            return [{**item, "name": text} for item in await _of_project(api, cloud, match[1], match[2])]
        own = [item for item in found if item.get("project_id", cloud.project_id) == cloud.project_id]
        if not usable or (own_first and own and text):
            return own
        return own + await usable(cloud, [item for item in found if item not in own])

    return kind(name, candidates, api.features)


NETWORK = neutron_kind("network", "networks", shared_with)
SUBNET = neutron_kind("subnet", "subnets", _on_usable_networks)
SUBNET_POOL = neutron_kind("subnet pool", "subnetpools", shared_with, requires=extension("subnet_allocation"))
ADDRESS_SCOPE = neutron_kind(
    "address scope", "address-scopes", shared_with, requires=extension("address-scope")
)
ADDRESS_GROUP = neutron_kind(
    "address group", ADDRESS_GROUPS.path, shared_with, requires=ADDRESS_GROUPS.requires
)
SEGMENT = neutron_kind("segment", "segments", requires=extension("segment"))
ROUTER = neutron_kind("router", "routers", requires=ROUTING_API)
PORT = neutron_kind("port", "ports")
SECURITY_GROUP = neutron_kind(
    "security group", "security-groups", shared_with, own_first=True, requires=FILTERING
)
QOS_POLICY = neutron_kind("QoS policy", "qos/policies", shared_with, requires=QOS)


async def _floating_ips(cloud: Cloud, text: str | None) -> list[Json]:
    by_id = text and is_uuid(text)
    query = {"id": text} if by_id else {"floating_ip_address": text, "project_id": cloud.project_id}
    found = await FLOATING_IPS.list(cloud, query)
    return [{"id": item["id"], "name": item["floating_ip_address"]} for item in found]


FLOATING_IP = kind("floating IP", _floating_ips, FLOATING_IPS.features)

CONSTRAINTS = {
    "neutron.address_scope": ADDRESS_SCOPE,
    "neutron.network": NETWORK,
    "neutron.port": PORT,
    "neutron.qos_policy": QOS_POLICY,
    "neutron.router": ROUTER,
    "neutron.security_group": SECURITY_GROUP,
    "neutron.segment": SEGMENT,
    "neutron.subnet": SUBNET,
    "neutron.subnetpool": SUBNET_POOL,
}


async def forcing(cloud: Cloud) -> Json:
    """What allows a quota below what is in use. Older versions allow that anyway, and refuse the key."""
    is_checked = await NEUTRON.on(cloud).get_or_none("extensions", "quota-check-limit-default")
    return {"force": True} if is_checked else {}


QUOTAS = Quotas(
    shown_at(NEUTRON, "quotas/{}/details", "quota"),
    {
        **{name: f"{name.replace('_', ' ')}s" for name in ("network", "subnet", "router", "port")},
        "floatingip": "floating IPs",
        "security_group": "security groups",
        "security_group_rule": "security group rules",
        **{f"firewall_{name}": f"firewall {name}s" for name in ("group", "rule")},
        "firewall_policy": "firewall policies",
        "vpnservice": "VPN services",
        "endpoint_group": "VPN endpoint groups",
        "ikepolicy": "IKE policies",
        "ipsecpolicy": "IPsec policies",
        "ipsec_site_connection": "IPsec site connections",
    },
)
