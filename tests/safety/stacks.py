"""A stack with every awkward kind of object, its variations, and a census that asks only the cloud."""

import sqlite3
from collections import Counter
from contextlib import closing

from tests.support.world import attr, ref, resource

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIfUKwzvrSwZ7UJX6YKwfEDrifJOC5CGoEKSD0dbVJeh"
BASE = {
    "role": "web",
    "size": 1,
    "ports": (22,),
    "note": "first",
    "flavor": "m1.tiny",
    "script": "one",
    "cidr": "10.9.0.0/24",
    "disk_on": "worker",
    "address_on": "port",
    "worker": True,
    "members": 1,
}
VARIATIONS = {
    "create": {},
    "update": {"role": "api", "size": 2, "ports": (80, 443), "address_on": "spare"},
    "resize": {"flavor": "m1.small"},
    "replace": {"script": "two", "note": "second"},
    "other": {"role": "db", "size": 2, "script": "three", "worker": False, "disk_on": "web", "members": 2},
}


def resources(**changes):
    """Names are given, so that two stacks made from one template look the same."""
    it = {**BASE, **changes}
    server = {"image": "cirros", "flavor": it["flavor"], "user_data_format": "RAW"}
    rules = [{"protocol": "tcp", "port_range_min": port, "port_range_max": port} for port in it["ports"]]
    made = {
        "net": resource("Neutron::Net", name="net"),
        "subnet": resource("Neutron::Subnet", name="subnet", network=ref("net"), cidr=it["cidr"]),
        "router": resource("Neutron::Router", name="router", external_gateway_info={"network": "public"}),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "firewall": resource("Neutron::SecurityGroup", name="firewall", rules=rules),
        "open": resource("Neutron::SecurityGroup", name="open"),
        "ping": resource(
            "Neutron::SecurityGroupRule", security_group=ref("open"), protocol="icmp", description=it["note"]
        ),
        "key": resource("Nova::KeyPair", name="key", public_key=PUBLIC_KEY),
        "apart": resource("Nova::ServerGroup", policies=["soft-anti-affinity"]),
        "password": resource("Heat::RandomString"),
        "port": resource(
            "Neutron::Port", name="port", network=ref("net"), security_groups=[ref("firewall"), ref("open")]
        ),
        "spare": resource("Neutron::Port", name="spare", network=ref("net")),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref(it["address_on"])),
        "web": resource(
            "Nova::Server",
            name="web",
            **server,
            key_name=ref("key"),
            networks=[{"port": ref("port")}],
            metadata={"role": it["role"]},
            scheduler_hints={"group": ref("apart")},
            user_data={"list_join": [" ", [it["script"], attr("password", "value")]]},
        ),
        "worker": resource(
            "Nova::Server",
            name="worker",
            **server,
            networks=[{"subnet": ref("subnet")}],
            user_data=it["script"],
        ),
        "data": resource("Cinder::Volume", name="data", size=it["size"]),
        "disk": resource("Cinder::VolumeAttachment", volume_id=ref("data"), instance_uuid=ref(it["disk_on"])),
        "pool": resource(
            "Heat::ResourceGroup",
            count=it["members"],
            resource_def=resource("Neutron::Net", name="pool%index%"),
        ),
    }
    if not it["worker"]:
        del made["worker"]
    return made


def template(world, variation="create", **changes):
    return world.template(resources(**{**VARIATIONS[variation], **changes}), f"{variation}.yaml")


def census(world):
    """Every object of the project by id, described without ids. One too many or too few shows."""
    api, mine = world.api, {"project_id": world.project_id}
    servers = api.list("compute", "servers/detail")
    network = {
        kind: api.list("network", kind, **mine)
        for kind in ("networks", "subnets", "routers", "ports", "floatingips", "security-groups")
    }
    names = {item["id"]: item.get("name") for items in (servers, *network.values()) for item in items}
    described = {
        "networks": lambda it: [it["name"]],
        "subnets": lambda it: [it["name"], it["cidr"]],
        "routers": lambda it: [it["name"], bool(it["external_gateway_info"])],
        "ports": lambda it: [
            it["name"],
            names.get(it["device_id"]),
            len(it["fixed_ips"]),
            sorted(names[group] for group in it["security_groups"]),
        ],
        "floatingips": lambda it: [names.get(it["port_id"])],
        "security-groups": lambda it: [
            it["name"],
            sorted(
                f"{rule['direction']} {rule['protocol']} {rule['port_range_min']}"
                for rule in it["security_group_rules"]
            ),
        ],
    }
    found = {
        item["id"]: [kind, *described[kind](item)]
        for kind, items in network.items()
        for item in items
        if item.get("name") != "default" and item.get("device_owner") != "network:dhcp"
    }
    for it in servers:
        flavor = it["flavor"]["original_name"]
        found[it["id"]] = ["server", it["name"], it["status"], flavor, it["metadata"], it["key_name"]]
    for it in api.list("volume", "volumes/detail"):
        users = [names.get(entry["server_id"]) for entry in it["attachments"]]
        found[it["id"]] = ["volume", it["name"], it["status"], it["size"], users]
    for it in api.list("compute", "os-server-groups"):
        found[it["id"]] = ["server group", len(it["members"])]
    for it in api.list("compute", "os-keypairs"):
        found[it["keypair"]["fingerprint"]] = ["key pair", it["keypair"]["name"]]
    for it in api.list("image", "images", owner=world.project_id):
        found[it["id"]] = ["image", it["name"], it["status"]]
    return found


def shape(found):
    return sorted(map(str, found.values()))


def differences(found, expected):
    """How many too many there are of each, or too few."""
    counts = Counter(found)
    counts.subtract(expected)
    return {entry: count for entry, count in counts.items() if count}


def writes(world):
    """The requests to the sandbox that could change something."""
    return [
        entry
        for entry in world.sandbox.requests()
        if entry[1] not in ("GET", "HEAD") and entry[0] != "identity"
    ]


class Checkpoint:
    """The sandbox and the state as they are now, to go back to again and again."""

    def __init__(self, world):
        self._copies = {path: sqlite3.connect(":memory:") for path in (world.sandbox.path, world.state)}
        for path, copy in self._copies.items():
            if path.exists():
                with closing(sqlite3.connect(path)) as original:
                    original.backup(copy)

    def restore(self):
        for path, copy in self._copies.items():
            if path.exists():
                with closing(sqlite3.connect(path)) as original:
                    original.execute("PRAGMA synchronous = OFF")
                    copy.backup(original)
