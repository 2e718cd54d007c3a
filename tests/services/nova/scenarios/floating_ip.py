from tests.services.neutron.helpers import ROUTED, associated, edit, server
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource


def on(name):
    return lambda probe: {"port_id": probe.api.list("network", "ports", device_id=probe.ids[name])[0]["id"]}


SCENARIOS = [
    Scenario(
        "OS::Nova::FloatingIP",
        {"pool": "public"},
        fetch=at("network", "floatingips"),
        expect=lambda probe: {
            "floating_network_id": probe.api.list("network", "networks", name="public")[0]["id"]
        },
        is_sampled=False,
    ),
    Scenario(
        "OS::Nova::FloatingIPAssociation",
        {"floating_ip": ref("address"), "server_id": ref("a")},
        around={
            **ROUTED,
            "address": resource("Nova::FloatingIP", pool="public"),
            "a": server(network=ref("net")),
            "b": server(network=ref("net")),
        },
        fetch=associated,
        remove=edit("floatingip", port_id=None),
        expect=on("a"),
        updates=[Update({"server_id": ref("b")}, "update", on("b"))],
        tamper=lambda probe: edit("floatingip", **on("a")(probe))(probe),
    ),
]
