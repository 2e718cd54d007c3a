"""Making up what a template only refers to, so that one written for another cloud can be tried as it is."""

import base64
import hashlib
from collections.abc import Callable

from hotplate.services.cinder.sandbox.snapshots import make_snapshot
from hotplate.services.cinder.sandbox.types import make_type
from hotplate.services.cinder.sandbox.volumes import make_volume
from hotplate.services.glance.sandbox.images import find_image
from hotplate.services.neutron.sandbox.collection import acting_for
from hotplate.services.neutron.sandbox.groups import GROUPS, default_group
from hotplate.services.neutron.sandbox.networks import NETWORKS, POLICIES
from hotplate.services.neutron.sandbox.ports import PORTS
from hotplate.services.neutron.sandbox.routers import ROUTERS
from hotplate.services.neutron.sandbox.subnets import POOLS, SUBNETS
from hotplate.services.nova.sandbox.flavors import EPHEMERAL, make_flavor
from hotplate.services.nova.sandbox.hosts import zones
from hotplate.services.nova.sandbox.keypairs import make_key_pair

from . import work
from .seed import public_image
from .store import Doc, Store
from .web import Call, Caller, Refusal, is_uuid, new_id

HOLDER = "made-up subnets"  # the network of subnets that were named without one


def _provider(call: Call) -> Call:
    return acting_for(call.db, call.db.setting("provider"))


def _image(call: Call, name: str, object_id: str) -> None:
    public_image(call.db, {"name": name, "id": object_id})


def _flavor(call: Call, name: str, object_id: str) -> None:
    size = {"vcpus": 2, "ram": 4096, "disk": 80, "swap": 8192, EPHEMERAL: 80}
    make_flavor(call.db, {"id": object_id, "name": name, **size})


def _key_pair(call: Call, name: str, object_id: str) -> None:
    key = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + hashlib.sha256(object_id.encode()).digest()
    make_key_pair(call.db, call.caller.user, name, f"ssh-ed25519 {base64.b64encode(key).decode()} made-up")


def _add_subnet(call: Call, network: Doc, name: str, object_id: str) -> Doc:
    """From the range for carrier-grade NAT, which a template's own subnets are least likely to overlap."""
    number = call.db.count_up("made-up subnet") % 256
    given = {
        "name": name,
        "network_id": network["id"],
        "ip_version": 4,
        "cidr": f"100.{64 + number // 4}.{number % 4 * 64}.0/18",
    }
    return SUBNETS.make(_provider(call), given, id=object_id, _made_up=True)


def _network(call: Call, name: str, object_id: str) -> Doc:
    network = NETWORKS.make(
        _provider(call), {"name": name, "router:external": True}, id=object_id, _made_up=True
    )
    _add_subnet(call, network, "", new_id())
    return network


def _holder(call: Call) -> Doc:
    return call.db.first("network", "name", HOLDER) or _network(call, HOLDER, new_id())


def _subnet(call: Call, name: str, object_id: str) -> None:
    _add_subnet(call, _holder(call), name, object_id)


def _port(call: Call, name: str, object_id: str) -> None:
    PORTS.make(call, {"name": name, "network_id": _holder(call)["id"]}, id=object_id)


def _group(call: Call, name: str, object_id: str) -> Doc:
    return (
        default_group(call.db, call.project)
        if name == "default"
        else GROUPS.make(call, {"name": name}, id=object_id)
    )


def _router(call: Call, name: str, object_id: str) -> None:
    gateway = {"network_id": _holder(call)["id"]}
    ROUTERS.make(call, {"name": name, "external_gateway_info": gateway}, id=object_id, _made_up=True)


def _policy(call: Call, name: str, object_id: str) -> None:
    POLICIES.make(_provider(call), {"name": name, "shared": True}, id=object_id)


def _pool(call: Call, name: str, object_id: str) -> None:
    POOLS.make(
        call, {"name": name, "prefixes": ["10.0.0.0/8"], "default_prefixlen": 24}, id=object_id, _made_up=True
    )


def _volume(call: Call, name: str, object_id: str) -> None:
    volume = make_volume(call, {"name": name, "size": 1, "_id": object_id})
    del volume["_work"]
    call.db.put({**volume, "status": "available", "bootable": "true"})


def _snapshot(call: Call, name: str, object_id: str) -> None:
    _volume(call, f"source of {name}"[:255], source := new_id())
    work.finish(call.db, make_snapshot(call, {"name": name, "volume_id": source, "_id": object_id}))


def _volume_type(call: Call, name: str, object_id: str) -> None:
    make_type(call.db, {"name": name, "id": object_id})


def _zone(call: Call, name: str, object_id: str) -> None:
    call.db.add("zone", None, {"id": name})


# What makes each kind, and the kind under which that is stored.
MAKERS: dict[str, tuple[Callable[[Call, str, str], object], str]] = {
    "image": (_image, "image"),
    "flavor": (_flavor, "flavor"),
    "key pair": (_key_pair, "key pair"),
    "network": (_network, "network"),
    "subnet": (_subnet, "subnet"),
    "subnet pool": (_pool, "subnetpool"),
    "port": (_port, "port"),
    "security group": (_group, "security_group"),
    "router": (_router, "router"),
    "QoS policy": (_policy, "policy"),
    "volume": (_volume, "volume"),
    "snapshot": (_snapshot, "snapshot"),
    "volume type": (_volume_type, "volume type"),
    "availability zone": (_zone, "zone"),
}


def _exists(call: Call, stored: str, name: str) -> bool:
    """Another process may have made it up since this one looked."""
    if stored == "zone":
        return name in zones(call.db)
    if stored == "image":
        return any(
            doc["name"] == name and find_image(call, doc["id"]) for doc in call.db.find(stored, "name", name)
        )
    owners = (None, call.project, call.caller.user)
    named = [doc for doc in call.db.find(stored, "name", name) if doc["name"] == name]
    return any(doc["_project"] in owners or doc.get("_public") for doc in named)


def invent(db: Store, kind: str, name: str, project: str, user: str) -> str | None:
    if kind not in MAKERS or not name:
        return None
    make, stored = MAKERS[kind]
    call = Call(db, caller=Caller(user, project, ("member",)))
    if not _exists(call, stored, name):
        if is_uuid(name) and db.get(stored, name):
            return None  # it is another project's
        try:
            with db.attempt():
                make(call, name, name if is_uuid(name) else new_id())
        except Refusal:
            return None  # no cloud could have it
    return f"the sandbox made up the {kind} '{name}'"
