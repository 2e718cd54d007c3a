"""What Neutron has in a fresh sandbox, and what it makes up."""

from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, acting_for, new_id, provider
from . import NEUTRON
from .groups import GROUPS, default_group
from .networks import NETWORKS, PHYSICAL, POLICIES, TYPE
from .ports import PORTS
from .routers import ROUTERS, join_subnet
from .scopes import SEGMENTS
from .subnets import SUBNETS

HOLDER = "made-up subnets"  # the network of subnets that were named without one
WAY_OUT = "router of made-up networks"


@NEUTRON.seeds
def _seed(db: Store) -> None:
    cloud, own = provider(db), acting_for(db, db.find("project", "name", "admin")[0]["id"])
    public = NETWORKS.make(
        cloud, {"name": "public", "router:external": True, TYPE: "flat", PHYSICAL: "public"}
    )
    # No two regions have a public address in common.
    block = 4 + 4 * (db.count_up("public subnet", across_regions=True) % 63 if db.home else 0)
    place = {"network_id": public["id"], "ip_version": 4, "cidr": f"172.24.{block}.0/22"}
    SUBNETS.make(cloud, {**place, "name": "public-subnet", "enable_dhcp": False})
    place |= {"network_id": NETWORKS.make(own, {"name": "private"})["id"], "cidr": "10.0.0.0/22"}
    router = ROUTERS.make(
        own, {"name": "router", "external_gateway_info": {"network_id": public["id"]}}, _seeded=True
    )
    join_subnet(db, router, SUBNETS.make(own, {**place, "name": "private-subnet"}))


def _add_subnet(call: Call, network: Doc, name: str, object_id: str) -> Doc:
    """From the range for carrier-grade NAT, which a template's own subnets are least likely to overlap."""
    number = call.db.count_up("made-up subnet", across_regions=True) % 256
    given = {
        "name": name,
        "network_id": network["id"],
        "ip_version": 4,
        "cidr": f"100.{64 + number // 4}.{number % 4 * 64}.0/18",
    }
    return SUBNETS.make(provider(call.db), given, id=object_id, _made_up=True)


def _holder(call: Call) -> Doc:
    return call.db.first("network", "name", HOLDER) or _network(call, HOLDER, new_id())


def _way_out(db: Store) -> Doc:
    """The cloud's router for all made-up networks. It takes no port, so a template may still add its own."""
    return db.first("router", "name", WAY_OUT) or ROUTERS.make(provider(db), {"name": WAY_OUT}, _made_up=True)


@NEUTRON.invents("network")
def _network(call: Call, name: str, object_id: str) -> Doc:
    given, router = {"name": name, "router:external": True}, _way_out(call.db)
    network = NETWORKS.make(provider(call.db), given, id=object_id, _made_up=True, _router=router["id"])
    _add_subnet(call, network, "", new_id())
    return network


@NEUTRON.invents("subnet")
def _subnet(call: Call, name: str, object_id: str) -> None:
    _add_subnet(call, _holder(call), name, object_id)


@NEUTRON.invents("port")
def _port(call: Call, name: str, object_id: str) -> None:
    PORTS.make(call, {"name": name, "network_id": _holder(call)["id"]}, id=object_id)


@NEUTRON.invents("security group", GROUPS.kind)
def _group(call: Call, name: str, object_id: str) -> Doc:
    return (
        default_group(call.db, call.project)
        if name == "default"
        else GROUPS.make(call, {"name": name}, id=object_id)
    )


@NEUTRON.invents("router")
def _router(call: Call, name: str, object_id: str) -> None:
    gateway = {"network_id": _holder(call)["id"]}
    ROUTERS.make(call, {"name": name, "external_gateway_info": gateway}, id=object_id, _made_up=True)


@NEUTRON.invents("segment")
def _segment(call: Call, name: str, object_id: str) -> None:
    given = {"name": name, "network_id": _holder(call)["id"], "network_type": "vxlan"}
    SEGMENTS.make(call, given, id=object_id, _made_up=True)


@NEUTRON.invents("QoS policy", POLICIES.kind)
def _policy(call: Call, name: str, object_id: str) -> None:
    POLICIES.make(provider(call.db), {"name": name, "shared": True}, id=object_id)
