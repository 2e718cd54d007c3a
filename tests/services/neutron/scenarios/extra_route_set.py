from tests.services.neutron.helpers import ROUTED
from tests.services.neutron.scenarios.extra_route import OTHER, routes
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

A, B, C = ({"destination": f"10.{last}.0.0/16", "nexthop": f"10.1.0.{last}"} for last in (11, 12, 13))


def others(probe):
    return [route for route in routes(probe) if route != OTHER]


def setting(*wanted):
    return lambda probe: probe.api.put(
        "network", f"routers/{probe.ids['router']}", {"router": {"routes": wanted}}
    )


def having(*wanted):
    def expect(probe):
        assert sorted(map(str, others(probe))) == sorted(map(str, wanted)) and OTHER in routes(probe)

    return expect


SCENARIO = Scenario(
    "OS::Neutron::ExtraRouteSet",
    {"router": ref("router"), "routes": [A, B]},
    around={
        **ROUTED,
        "router": resource("Neutron::Router"),
        "other": resource("Neutron::ExtraRoute", router_id=ref("router"), **OTHER),
    },
    fetch=lambda probe: others(probe) or None,
    remove=setting(OTHER),
    expect=having(A, B),
    updates=[Update({"routes": [C, B]}, "update", having(B, C))],
    tamper=setting(OTHER, B),
    is_sampled=False,
)
