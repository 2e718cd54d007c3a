"""Every field of every object in a project, asked of the cloud itself, in a form that two builds can share."""

import difflib
import importlib
import ipaddress
import json
import re
from functools import partial
from pathlib import Path

from tests.pairs import policies

# A service's folder may have pairs.py: `draw` makes its templates, and `objects` asks what the project has of it.
OF_SERVICES = {
    path.parent.name: importlib.import_module(f"tests.services.{path.parent.name}.pairs")
    for path in sorted(Path(__file__).parents[1].glob("services/*/pairs.py"))
}
NEUTRON_KINDS = ("floatingips", "routers", "ports", "subnets", "networks", "security-groups", "subnetpools")

# They tell of an object's past, of where it happens to run, or repeat what its ports say.
PASSING = {
    *("port_details", "operating_status"),
    *("created_at", "updated_at", "created", "updated", "revision_number", "links", "uuid", "self", "file"),
    *("hostId", "progress", "OS-SRV-USG:launched_at", "addresses", "attached_at", "attachment_id"),
    *("standard_attr_id", "provider:segmentation_id", "os-vol-host-attr:host", "OS-EXT-SRV-ATTR:host"),
    *("OS-EXT-SRV-ATTR:hypervisor_hostname", "OS-EXT-SRV-ATTR:instance_name", "OS-EXT-SRV-ATTR:hostname"),
    *("OS-EXT-SRV-ATTR:reservation_id", "binding:host_id", "host_name"),
}
ORDERED = {"dns_nameservers", "firewall_rules"}
CHANCE = re.compile(
    r"(?P<mac>fa:16:3e(:[0-9a-f]{2}){3})|(?P<v4>\b\d+\.\d+\.\d+\.\d+\b)|(?P<v6>fd0[01]:\d::[0-9a-f:]*ff:fe[0-9a-f:]+)"
    r"|(?P<id>[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12})|(?P<token>(?<=-)([0-9a-f]{10}|[0-9a-f]{24})\b)"
)


def objects(world, admin):
    """By kind."""
    api, project = world.admin if admin else world.api, world.project_id
    found = {kind: api.list("network", kind, project_id=project) for kind in (*NEUTRON_KINDS, "trunks")}
    found["security-groups"] = [group for group in found["security-groups"] if group["name"] != "default"]
    found["servers"] = world.api.list("compute", "servers/detail")
    for server in found["servers"]:
        server["user_data"] = world.admin.one("compute", f"servers/{server['id']}")[
            "OS-EXT-SRV-ATTR:user_data"
        ]
    found["server groups"] = world.api.list("compute", "os-server-groups")
    found["key pairs"] = [entry["keypair"] for entry in api.list("compute", "os-keypairs")]
    found["volumes"] = api.list("volume", "volumes/detail")
    for pool in found["subnetpools"]:  # 0 is no limit too, and Neutron takes no null
        pool["default_quota"] = pool["default_quota"] or None
    for volume in found["volumes"]:  # Cinder keeps this key once it has been set
        volume["metadata"].setdefault("readonly", "False")
    found["images"] = api.list("image", "images", owner=project)
    for kind in ("loadbalancers", "listeners", "pools", "healthmonitors"):
        found[kind] = api.list("load-balancer", f"lbaas/{kind}", project_id=project)
    for pool in found["pools"]:
        pool["members"] = api.list("load-balancer", f"lbaas/pools/{pool['id']}/members")
    listed = api.call("GET", "swift", "", params={"format": "json"}) or []
    found["containers"] = [_container(api, entry["name"]) for entry in listed]
    for module in OF_SERVICES.values():
        found |= module.objects(world.api)
    return found | (_catalog(api, world.unique) if admin else {})


def _container(api, name):
    headers = {key.lower(): value for key, value in api.request("HEAD", "swift", name).headers.items()}
    kept = (key for key in headers if key.startswith("x-container-") and not key.endswith("url-key"))
    return {"name": name, **{key: headers[key] for key in kept}}


def _catalog(api, unique):
    def own(service, path, **query):
        names = re.compile(f"{unique}-(?!member|boss)")
        return [item for item in api.list(service, path, **query) if names.match(item["name"])]

    found = {
        "flavors": own("compute", "flavors/detail", is_public="None"),
        "aggregates": [{**item, "id": None} for item in own("compute", "os-aggregates")],
        "volume types": own("volume", "types", is_public="None"),
        "share types": own("manila", "types", is_public="all"),
        **{
            f"octavia {kind}": own("load-balancer", f"lbaas/{kind}")
            for kind in ("flavors", "flavorprofiles", "availabilityzones", "availabilityzoneprofiles")
        },
        **{kind: own("identity", kind) for kind in ("projects", "users", "roles")},
    }
    for flavor in found["flavors"]:
        if not flavor["os-flavor-access:is_public"]:
            flavor["access"] = api.list("compute", f"flavors/{flavor['id']}/os-flavor-access")
    for kind in found["volume types"]:
        if not kind["is_public"]:
            kind["access"] = api.list("volume", f"types/{kind['id']}/os-volume-type-access")
    for user in found["users"]:
        user["grants"] = api.list("identity", "role_assignments", **{"user.id": user["id"]})
    for project in found["projects"]:
        project["nova"] = api.one("compute", f"os-quota-sets/{project['id']}", version="2.1")
        project["neutron"] = api.one("network", f"quotas/{project['id']}")
    found |= OF_SERVICES["neutron"].objects_of_admin(api, unique)
    return policies.objects(api, unique, found)


def comparable(found, ids, text):
    """One line for each field. An id becomes its resource's name, and what the cloud chose by chance, its kind.

    `text` is the template: an address that it names must be the very same.
    """
    names = {object_id: address for address, object_id in ids.items()}
    named = {*re.findall(r"\d+\.\d+\.\d+\.\d+", text), *(subnet["gateway_ip"] for subnet in found["subnets"])}

    def word(key, match):
        if match["id"]:
            return f"<{names.get(match[0], 'id')}>"
        if not match["v4"]:
            return f"<{match.lastgroup}>"
        is_fixed = match[0] in named or match[0].endswith(".0.0") or key in ("start", "end")
        if is_fixed and match[0].startswith(("10.", "0.", "192.0.")):
            return match[0]
        return f"<in {ipaddress.ip_network(f'{match[0]}/16', strict=False)}>"

    def plain(value, key=None):
        if isinstance(value, dict):  # Keystone and Swift cannot tell an empty value from none
            kept = (name for name in sorted(value) if name not in PASSING and value[name] not in (None, ""))
            return {name: plain(value[name], name) for name in kept}
        if isinstance(value, list):
            items = [plain(item) for item in value]
            return items if key in ORDERED else sorted(items, key=json.dumps)
        return CHANCE.sub(partial(word, key), value) if isinstance(value, str) else value

    lines = []
    for kind, bodies in found.items():
        for body in bodies:
            label = names.get(body.get("id") or body["name"])
            if kind == "ports" and not label:  # Nova or Hotplate may make a server's own port
                body = {**body, "name": None, "description": None}
                label = plain(f"of {body['device_id']}")
            label = label or plain(body.get("name"))
            lines += [f"{kind} {label}: {key} = {json.dumps(value)}" for key, value in plain(body).items()]
    return sorted(lines)


def addresses(found, object_id):
    """What others reach an object by."""
    ports = [port for port in found["ports"] if object_id in (port["id"], port["device_id"])]
    ports = [port for port in ports if not port["device_owner"].startswith("network:")]
    return {
        *(port["mac_address"] for port in ports),
        *(ip["ip_address"] for port in ports for ip in port["fixed_ips"] if "." in ip["ip_address"]),
        *(ip["floating_ip_address"] for ip in found["floatingips"] if ip["id"] == object_id),
    }


def assert_same(fresh, changed):
    differences = list(difflib.unified_diff(fresh, changed, "afresh", "changed", n=0, lineterm=""))
    assert not differences, "\n".join(line for line in differences[2:] if line[0] in "+-")
