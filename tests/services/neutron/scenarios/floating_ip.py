from tests.services.neutron.helpers import ROUTED, associated, edit, port
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

AROUND = {**ROUTED, "a": port(), "b": port()}


def on(name):
    return lambda probe: {"port_id": probe.ids[name]}


def move_to_a(probe):
    edit("floatingip", port_id=probe.ids["a"])(probe)


SCENARIOS = [
    Scenario(
        "OS::Neutron::FloatingIP",
        {"floating_network_id": "public", "port_id": ref("a")},
        around=AROUND,
        fetch=at("network", "floatingips"),
        expect=on("a"),
        updates=[
            Update({"port_id": None}, "update", {"port_id": None}),
            Update({"port_id": ref("b")}, "update", on("b")),
        ],
        tamper=move_to_a,
    ),
    Scenario(
        "OS::Neutron::FloatingIPAssociation",
        {"floatingip_id": ref("first"), "port_id": ref("a")},
        around={
            **AROUND,
            "first": resource("Neutron::FloatingIP", floating_network="public"),
            "second": resource("Neutron::FloatingIP", floating_network="public"),
        },
        fetch=associated,
        remove=edit("floatingip", port_id=None),
        expect=on("a"),
        updates=[
            Update({"port_id": ref("b")}, "update", on("b")),
            Update({"floatingip_id": ref("second")}, "replace", on("b")),
        ],
        tamper=move_to_a,
    ),
]
