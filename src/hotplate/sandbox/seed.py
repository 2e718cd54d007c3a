"""What a fresh sandbox contains."""

import secrets

from hotplate.services.cinder.sandbox.types import DEFAULT, make_type
from hotplate.services.glance.sandbox.data import fill, made_up_bytes
from hotplate.services.glance.sandbox.images import make_image
from hotplate.services.keystone.sandbox import directory
from hotplate.services.neutron.sandbox.collection import acting_for
from hotplate.services.neutron.sandbox.networks import NETWORKS, PHYSICAL, TYPE
from hotplate.services.neutron.sandbox.routers import ROUTERS, join_subnet
from hotplate.services.neutron.sandbox.subnets import SUBNETS
from hotplate.services.nova.sandbox.flavors import make_flavor
from hotplate.services.nova.sandbox.hosts import make_service

from .store import Doc, Store

FLAVORS = [("1", "m1.tiny", 1, 512, 1), ("2", "m1.small", 1, 2048, 20), ("3", "m1.medium", 2, 4096, 40)]
SERVICES = [
    ("conductor", "controller"),
    ("scheduler", "controller"),
    ("compute", "compute1"),
    ("compute", "compute2"),
]


def seed(db: Store) -> None:
    db.set("key", secrets.token_hex(16))
    directory.make(db, "domain", {"name": "Default", "description": "The default domain"}, "default")
    roles = {
        name: directory.make(db, "role", {"name": name, "options": {"immutable": True}})["id"]
        for name in ("reader", "member", "manager", "admin", "service")
    }
    projects = {
        name: directory.make(db, "project", {"name": name})["id"] for name in ("admin", "demo", "service")
    }
    passwords = {name: secrets.token_hex(12) for name in ("admin", "demo")}
    for name, role in (("admin", "admin"), ("demo", "member")):
        user = directory.make(db, "user", {"name": name, "password": passwords[name]})
        directory.grant(db, "project", projects[name], user["id"], roles[role])
    db.set("passwords", passwords)
    # What is public belongs to a project of its own, so that "admin" has one network to boot on, like any user.
    db.set("provider", projects["service"])
    for flavor in FLAVORS:
        make_flavor(db, dict(zip(("id", "name", "vcpus", "ram", "disk"), flavor, strict=True)))
    for binary, host in SERVICES:
        make_service(db, f"nova-{binary}", host)
    make_type(db, {"name": DEFAULT, "description": "Default Volume Type"})
    public_image(db, {"name": "cirros"})
    provider, own = acting_for(db, projects["service"]), acting_for(db, projects["admin"])
    public = NETWORKS.make(
        provider, {"name": "public", "router:external": True, TYPE: "flat", PHYSICAL: "public"}
    )
    place = {"network_id": public["id"], "ip_version": 4, "cidr": "172.24.4.0/22"}
    SUBNETS.make(provider, {**place, "name": "public-subnet", "enable_dhcp": False})
    place = {
        "network_id": NETWORKS.make(own, {"name": "private"})["id"],
        "ip_version": 4,
        "cidr": "10.0.0.0/22",
    }
    router = ROUTERS.make(
        own, {"name": "router", "external_gateway_info": {"network_id": public["id"]}}, _seeded=True
    )
    join_subnet(db, router, SUBNETS.make(own, {**place, "name": "private-subnet"}))


def public_image(db: Store, identity: Doc) -> Doc:
    formats = {"disk_format": "qcow2", "container_format": "bare", "visibility": "public"}
    image = make_image(acting_for(db, db.setting("provider")), {**formats, **identity})
    fill(db, image, made_up_bytes(image["name"], "qcow2"))
    return image
