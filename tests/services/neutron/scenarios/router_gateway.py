from tests.support.scenario import Scenario
from tests.support.world import ref, resource


def fetch(probe):
    router = probe.api.one("network", f"routers/{probe.ids['router']}")
    return router and router["external_gateway_info"]


SCENARIO = Scenario(
    "OS::Neutron::RouterGateway",
    {"router_id": ref("router"), "network_id": "public"},
    around={"router": resource("Neutron::Router")},
    fetch=fetch,
    remove=lambda probe: probe.api.put(
        "network", f"routers/{probe.ids['router']}", {"router": {"external_gateway_info": {}}}
    ),
    expect=lambda probe: {"network_id": probe.api.list("network", "networks", name="public")[0]["id"]},
    is_sampled=False,
)
