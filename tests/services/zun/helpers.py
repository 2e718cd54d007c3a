from tests.support.world import ref, resource

NETWORK = {
    "net": resource("Neutron::Net", name="inner"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.8.0.0/24"),
}
SETTINGS = {"image": "nginx:1.29", "networks": [{"network": ref("net")}]}


def container(**properties):
    return resource("Zun::Container", **{**SETTINGS, **properties})


def addresses(body):
    return [each["addr"] for entries in body["addresses"].values() for each in entries]
