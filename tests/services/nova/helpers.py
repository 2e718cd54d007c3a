import base64
from contextlib import contextmanager

from tests.support.api import eventually
from tests.support.world import ref, resource

PUBLIC_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAG+jqCPRUJFMGBkDZcAPjbdnl7hWRC/o2PhqMAdHk1x one"
OTHER_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIMKypNE9qkZMSK7XmASTVAAzLy6SlG868Lni7cGWU2CW two"
NO_NETWORK = [{"allocate_network": "none"}]
NETWORK = {
    "net": resource("Neutron::Net", name="{unique}"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24"),
}
ROUTED = {
    **NETWORK,
    "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
    "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
}


def server(**properties):
    """None leaves a property out."""
    given = {"image": "cirros", "flavor": "m1.tiny", "networks": NO_NETWORK, **properties}
    return resource("Nova::Server", **{name: value for name, value in given.items() if value is not None})


def body_of(world, server_id):
    return world.api.one("compute", f"servers/{server_id}")


def servers(world):
    return world.api.list("compute", "servers/detail")


def ports_of(world, server_id):
    """By first address."""
    ports = world.api.list("network", "ports", device_id=server_id)
    return {port["fixed_ips"][0]["ip_address"]: port for port in ports}


def history(world, server_id):
    """What Nova has done to it, oldest first."""
    entries = world.api.list("compute", f"servers/{server_id}/os-instance-actions")
    return [entry["action"] for entry in reversed(entries)]


def act(world, server_id, action, argument=None, until=None):
    world.api.post("compute", f"servers/{server_id}/action", {action: argument})
    if until:
        eventually(lambda: body_of(world, server_id)["status"] == until)


def user_data_of(world, server_id):
    body = world.admin.one("compute", f"servers/{server_id}")
    return base64.b64decode(body["OS-EXT-SRV-ATTR:user_data"] or "")


def add_image(world, name, **fields):
    request = {"name": name, "disk_format": "raw", "container_format": "bare", **fields}
    image_id = world.api.post("image", "images", request)["id"]
    headers = {"Content-Type": "application/octet-stream"}
    world.api.put("image", f"images/{image_id}/file", data=bytes(512), headers=headers)
    return image_id


@contextmanager
def flavor_that_fits_nowhere(world):
    """On the sandbox any flavor fits, so its failure is asked for by name."""
    request = {"name": f"{world.unique}-odd", "ram": 600, "vcpus": 1, "disk": 1}
    flavor = world.admin.post("compute", "flavors", {"flavor": request})["flavor"]["id"]
    specs = {"extra_specs": {"trait:HW_CPU_X86_SGX": "required"}}
    world.admin.post("compute", f"flavors/{flavor}/os-extra_specs", specs)
    try:
        yield flavor
    finally:
        world.admin.delete("compute", f"flavors/{flavor}")


def change_at(plan, address):
    [change] = [change for change in plan.changes if change.address == address]
    return change


def writes(world):
    """Since `clear_requests`."""
    sent = world.sandbox.requests()
    return [entry for entry in sent if entry[1] not in ("GET", "HEAD") and entry[0] != "identity"]
