from tests.services.neutron.helpers import NET, port
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref


def vlan(name, number):
    return {"port": ref(name), "segmentation_type": "vlan", "segmentation_id": number}


def carries(parent, described=None, **vlans):
    def expect(probe):
        found = {entry["port_id"]: entry["segmentation_id"] for entry in probe.body["sub_ports"]}
        assert found == {probe.ids[name]: number for name, number in vlans.items()}
        assert not described or probe.body["description"] == described
        return {"port_id": probe.ids[parent]}

    return expect


SCENARIO = Scenario(
    "OS::Neutron::Trunk",
    {"port": ref("a"), "sub_ports": [vlan("b", 10)]},
    around={**NET, "a": port(), "b": port(), "c": port()},
    fetch=at("network", "trunks"),
    expect=carries("a", b=10),
    updates=[
        Update(
            {"sub_ports": [vlan("c", 10), vlan("b", 20)], "description": "d"},
            "update",
            carries("a", "d", b=20, c=10),
        ),
        Update({"port": ref("c"), "sub_ports": [vlan("b", 20)]}, "replace", carries("c", b=20)),
    ],
    tamper=lambda probe: probe.api.put(
        "network", f"trunks/{probe.id}/remove_subports", {"sub_ports": [{"port_id": probe.ids["b"]}]}
    ),
    is_sampled=False,
)
