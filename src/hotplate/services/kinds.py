"""What fields can refer to by name. One that only a single service needs may live beside its types."""

import re
from collections.abc import Awaitable, Callable, Sequence

from hotplate.cloud import Cloud, Forbidden
from hotplate.cloud.collection import Rest
from hotplate.cloud.lookup import is_uuid, kind
from hotplate.model.errors import InputError
from hotplate.model.fields import Kind
from hotplate.model.values import Json

IDS_PER_REQUEST = 100
NAMES_PER_REQUEST = 30  # names may be long, and proxies refuse a URL of 8 KiB


# Of some objects that are not this project's, gives those that it may use.
Usable = Callable[[Cloud, list[Json]], Awaitable[list[Json]]]


async def _nothing(cloud: Cloud, items: list[Json]) -> list[Json]:
    return []


async def _shared(cloud: Cloud, items: list[Json]) -> list[Json]:
    """Neutron works out `shared` for the asking project, so it covers what is shared with this one alone."""
    return [item for item in items if item.get("shared") or item.get("router:external")]


async def _on_usable_networks(cloud: Cloud, subnets: list[Json]) -> list[Json]:
    ids = sorted({subnet["network_id"] for subnet in subnets})
    usable = set()
    for at in range(0, len(ids), IDS_PER_REQUEST):
        networks = await cloud.network.list(
            "networks", key="networks", query={"id": ids[at : at + IDS_PER_REQUEST]}
        )
        own = [network for network in networks if network["project_id"] == cloud.project_id]
        usable |= {network["id"] for network in own + await _shared(cloud, networks)}
    return [subnet for subnet in subnets if subnet["network_id"] in usable]


def neutron_kind(name: str, path: str, usable: Usable = _nothing, *, own_first: bool = False) -> Kind:
    """Some roles see every project's objects. A name means only this project's and those that are `usable`.

    With `own_first`, one of its own hides the others: every project has a security group named `default`.
    """
    api = Rest("network", path, None, path.rpartition("/")[2].replace("-", "_"))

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
        own = [item for item in found if item.get("project_id", cloud.project_id) == cloud.project_id]
        if own_first and own and text:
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
    found = await cloud.network.list("floatingips", key="floatingips", query=query)
    return [{"id": item["id"], "name": item["floating_ip_address"]} for item in found]


FLOATING_IP = kind("floating IP", _floating_ips)


def listed_kind(name: str, api: Rest, query: Callable[[str | None], Json] = lambda text: {}) -> Kind:
    """For collections whose default listing is just what this project may use."""

    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        if text and is_uuid(text) and (found := await api.get(cloud, text)):
            return [found]
        return await api.list(cloud, query(text))

    return kind(name, candidates)


FLAVORS = Rest("compute", "flavors", "flavor", "flavors", list_path="flavors/detail")
FLAVOR = listed_kind("flavor", FLAVORS)
SERVER = listed_kind("server", Rest("compute", "servers", "server", "servers"))
SERVER_GROUP = listed_kind(
    "server group", Rest("compute", "os-server-groups", "server_group", "server_groups")
)
VOLUME = listed_kind("volume", Rest("volume", "volumes", "volume", "volumes"), lambda text: {"name": text})
SNAPSHOTS = Rest("volume", "snapshots", "snapshot", "snapshots")
SNAPSHOT = listed_kind("snapshot", SNAPSHOTS, lambda text: {"name": text})
BACKUPS = Rest("volume", "backups", "backup", "backups")
BACKUP = listed_kind("backup", BACKUPS, lambda text: {"name": text})
VOLUME_TYPES = Rest("volume", "types", "volume_type", "volume_types")
VOLUME_TYPE = listed_kind("volume type", VOLUME_TYPES, lambda text: {"is_public": "None"})
IMAGES = Rest("image", "images", None, "images")


async def _images(cloud: Cloud, text: str | None) -> list[Json]:
    if text and is_uuid(text) and (found := await IMAGES.get(cloud, text)):
        return [found]
    return await images_named(cloud, text)


async def images_named(cloud: Cloud, name: str | None, **filters: str) -> list[Json]:
    """Those that a member of the project would see. An administrator's list has every project's."""
    # Without an operator, Glance takes whatever precedes a colon in the name for one.
    listed = await IMAGES.list(cloud, {"name": name and f"eq:{name}", "limit": 1000, **filters})

    async def is_usable(image: Json) -> bool:
        if (
            image.get("owner") in (cloud.project_id, filters.get("owner", ""))
            or image["visibility"] == "public"
        ):
            return True
        if not (name and image["visibility"] == "shared"):
            return False
        member = await cloud.image.get_or_none("images", image["id"], "members", cloud.project_id)
        return bool(member and member["status"] == "accepted")

    return [image for image in listed if not cloud.is_admin or await is_usable(image)]


IMAGE = kind("image", _images)


async def _key_pairs(cloud: Cloud, text: str | None) -> list[Json]:
    listed = await Rest("compute", "os-keypairs", "keypair", "keypairs").list(cloud)
    return [{"id": item["keypair"]["name"], "name": item["keypair"]["name"]} for item in listed]


KEY_PAIR = kind("key pair", _key_pairs)


async def _in_directory(cloud: Cloud, singular: str, text: str | None) -> list[Json]:
    """A bare name is of the domain of whoever logs in. As in Heat, `NAME{DOMAIN}` is of another."""
    api = Rest("identity", f"{singular}s", singular, f"{singular}s")
    own = {} if singular in ("domain", "role") else {"domain_id": cloud.domain_id}
    if text is None:
        return await api.list(cloud, own)
    if is_uuid(text) and (found := await api.get(cloud, text)):
        return [found]
    if match := re.fullmatch(r"(.+)\{(.+)\}", text):
        query = {"name": match[1], "domain_id": await DOMAIN.resolve(cloud, match[2])}
        return [{**item, "name": text} for item in await api.list(cloud, query) if item["name"] == match[1]]
    listed = [item for item in await api.list(cloud, {"name": text}) if item["name"] == text]
    if ours := [item for item in listed if own.items() <= item.items()]:
        return ours
    if listed:
        spelt = " or ".join(f"'{text}{{{item['domain_id']}}}'" for item in listed[:3])
        raise InputError(
            f"the {singular} '{text}' is of another domain", hint=f"to mean that one, write {spelt}"
        )
    if text in (".", "..") or "/" in text:
        return []
    # Not every id is a UUID: the default domain's is "default", and those from LDAP are hashes.
    if found := await api.get(cloud, text):
        return [found]
    # Keystone has been seen to leave a domain out of a list filtered by its very name.
    return await api.list(cloud) if singular == "domain" else []


def keystone_kind(singular: str) -> Kind:
    return kind(singular, lambda cloud, text: _in_directory(cloud, singular, text))


DOMAIN = keystone_kind("domain")


async def _projects(cloud: Cloud, text: str | None) -> list[Json]:
    if text == cloud.project_id or (text and is_uuid(text) and not cloud.is_admin):
        return [{"id": text}]  # a member cannot look at other projects, but may share with them
    try:
        return await _in_directory(cloud, "project", text)
    except Forbidden:
        return await cloud.identity.list("auth/projects", key="projects")


PROJECT = kind("project", _projects)
