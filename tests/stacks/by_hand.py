"""A project that was built without Hotplate, the template that describes it, and our section of an environment."""

import yaml

from tests.support.api import eventually
from tests.support.world import ref, resource


def environment(world, name="env.yaml", **directives):
    (path := world.folder / name).write_text(yaml.safe_dump({"hotplate": directives}, sort_keys=False))
    return [path]


def make(api, service, path, **body):
    key = path.removesuffix("s")
    return api.post(service, path, {key: body})[key]["id"]


def server(**properties):
    return resource(
        "Nova::Server",
        **{"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}], **properties},
    )


def build(world):
    """Gives the ids and the resources, each by address."""
    api = world.api
    [image] = api.list("image", "images", name="cirros")
    [flavor] = [entry for entry in api.list("compute", "flavors") if entry["name"] == "m1.tiny"]
    made = {
        "net": make(api, "network", "networks", name="n"),
        "router": make(api, "network", "routers", name="r"),
    }
    made["subnet"] = make(api, "network", "subnets", network_id=made["net"], cidr="10.4.0.0/24", ip_version=4)
    api.put("network", f"routers/{made['router']}/add_router_interface", {"subnet_id": made["subnet"]})
    made["port"] = make(api, "network", "ports", network_id=made["net"], name="p")
    made["data"] = make(api, "volume", "volumes", size=1, name="d")
    boot = {"imageRef": image["id"], "flavorRef": flavor["id"], "networks": [{"port": made["port"]}]}
    made["vm"] = make(api, "compute", "servers", name="pet", **boot)
    eventually(lambda: api.one("compute", f"servers/{made['vm']}")["status"] == "ACTIVE")
    eventually(lambda: api.one("volume", f"volumes/{made['data']}")["status"] == "available")
    attachment = {"volumeAttachment": {"volumeId": made["data"]}}
    api.post("compute", f"servers/{made['vm']}/os-volume_attachments", attachment)
    eventually(lambda: api.one("volume", f"volumes/{made['data']}")["status"] == "in-use")
    return made, {
        "net": resource("Neutron::Net", name="n"),
        "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.4.0.0/24"),
        "router": resource("Neutron::Router", name="r"),
        "uplink": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
        "port": resource("Neutron::Port", name="p", network=ref("net")),
        "data": resource("Cinder::Volume", name="d", size=1),
        "vm": server(name="pet", networks=[{"port": ref("port")}]),
        "plugged": resource("Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("data")),
    }
