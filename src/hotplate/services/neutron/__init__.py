"""Neutron: networks, routers, ports and security groups."""

import re
from collections.abc import Awaitable, Callable, Sequence

from hotplate.cloud import Cloud, Service
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.cloud.markers import InText
from hotplate.cloud.quotas import Quotas, shown_at
from hotplate.cloud.rest import Rest
from hotplate.model.errors import NoSuchObject
from hotplate.model.fields import Kind
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT

NEUTRON = Service("Neutron", "network", "/v2.0")


DESCRIPTION = InText(length=255)


def collection(path: str) -> Rest:
    return Rest(NEUTRON, path, marker=DESCRIPTION, project_filter="project_id", filters_ids=True)


NETWORKS, SUBNETS, PORTS = collection("networks"), collection("subnets"), collection("ports")
ROUTERS, FLOATING_IPS = collection("routers"), collection("floatingips")
SECURITY_GROUPS = collection("security-groups")
NAMES_PER_REQUEST = 30  # names may be long, and proxies refuse a URL of 8 KiB

# Of some objects that are not this project's, gives those that it may use.
Usable = Callable[[Cloud, list[Json]], Awaitable[list[Json]]]


async def _shared(cloud: Cloud, items: list[Json]) -> list[Json]:
    """Neutron works out `shared` for the asking project, so it covers what is shared with this one alone."""
    return [item for item in items if item.get("shared") or item.get("router:external")]


async def _on_usable_networks(cloud: Cloud, subnets: list[Json]) -> list[Json]:
    networks = await NETWORKS.where(cloud, "id", (subnet["network_id"] for subnet in subnets))
    own = [network for network in networks if network["project_id"] == cloud.project_id]
    usable = {network["id"] for network in own + await _shared(cloud, networks)}
    return [subnet for subnet in subnets if subnet["network_id"] in usable]


async def _of_project(api: Rest, cloud: Cloud, name: str, project: str) -> list[Json]:
    try:
        query = {"name": name, "project_id": await PROJECT.resolve(cloud, project)}
    except NoSuchObject:
        return []
    return [item for item in await api.list(cloud, query) if query.items() <= item.items()]


def neutron_kind(name: str, path: str, usable: Usable | None = None, *, own_first: bool = False) -> Kind:
    """Some roles see every project's objects. A name means only this project's and those that are `usable`.

    With `own_first`, one of its own hides the others: every project has a security group named `default`.
    `NAME{PROJECT}` is of that project.
    """
    api = collection(path)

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

    return kind(name, candidates)


NETWORK = neutron_kind("network", "networks", _shared)
SUBNET = neutron_kind("subnet", "subnets", _on_usable_networks)
SUBNET_POOL = neutron_kind("subnet pool", "subnetpools", _shared)
ADDRESS_SCOPE = neutron_kind("address scope", "address-scopes", _shared)
SEGMENT = neutron_kind("segment", "segments")
ROUTER = neutron_kind("router", "routers")
PORT = neutron_kind("port", "ports")
SECURITY_GROUP = neutron_kind("security group", "security-groups", _shared, own_first=True)
QOS_POLICY = neutron_kind("QoS policy", "qos/policies", _shared)


async def _floating_ips(cloud: Cloud, text: str | None) -> list[Json]:
    by_id = text and is_uuid(text)
    query = {"id": text} if by_id else {"floating_ip_address": text, "project_id": cloud.project_id}
    found = await FLOATING_IPS.list(cloud, query)
    return [{"id": item["id"], "name": item["floating_ip_address"]} for item in found]


FLOATING_IP = kind("floating IP", _floating_ips)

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
    },
)
