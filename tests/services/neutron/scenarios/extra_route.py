from tests.services.neutron.helpers import ROUTED
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

OTHER = {"destination": "10.8.0.0/16", "nexthop": "10.1.0.8"}


def routes(probe):
    return (probe.api.one("network", f"routers/{probe.ids['router']}") or {}).get("routes", [])


def through(nexthop):
    def expect(probe):
        assert len(routes(probe)) == 2 and OTHER in routes(probe)
        return {"destination": "10.9.0.0/16", "nexthop": nexthop}

    return expect


SCENARIO = Scenario(
    "OS::Neutron::ExtraRoute",
    {"router_id": ref("router"), "destination": "10.9.0.0/16", "nexthop": "10.1.0.9"},
    around={
        **ROUTED,
        "router": resource("Neutron::Router"),
        "other": resource("Neutron::ExtraRoute", router_id=ref("router"), **OTHER),
    },
    fetch=lambda probe: next((route for route in routes(probe) if probe.id.endswith(route["nexthop"])), None),
    remove=lambda probe: probe.api.put(
        "network", f"routers/{probe.ids['router']}", {"router": {"routes": [OTHER]}}
    ),
    expect=through("10.1.0.9"),
    updates=[Update({"nexthop": "10.1.0.10"}, "replace", through("10.1.0.10"))],
    is_sampled=False,
)
