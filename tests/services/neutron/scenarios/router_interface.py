from tests.services.neutron.helpers import SUBNET, addresses
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource


def fetch(probe):
    router, end = probe.id.split(":")
    ports = probe.api.list("network", "ports", device_id=router)
    return next((port for port in ports if end == f"subnet_id={port['fixed_ips'][0]['subnet_id']}"), None)


def remove(probe):
    probe.api.put(
        "network", f"routers/{probe.ids['router']}/remove_router_interface", {"port_id": probe.body["id"]}
    )


def at_address(address):
    def expect(probe):
        assert addresses(probe.body) == [address]

    return expect


SCENARIO = Scenario(
    "OS::Neutron::RouterInterface",
    {"router_id": ref("router"), "subnet_id": ref("subnet")},
    around={
        **SUBNET,
        "other": resource("Neutron::Subnet", network=ref("net"), cidr="10.2.0.0/24"),
        "router": resource("Neutron::Router"),
    },
    fetch=fetch,
    remove=remove,
    expect=at_address("10.1.0.1"),
    updates=[Update({"subnet_id": ref("other")}, "replace", at_address("10.2.0.1"))],
    is_sampled=False,
)
