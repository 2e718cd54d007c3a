from tests.support.scenario import Scenario, Update, at


def holding(*addresses):
    def expect(probe):
        assert sorted(probe.body["addresses"]) == list(addresses)

    return expect


SCENARIO = Scenario(
    "Hotplate::Neutron::AddressGroup",
    {"addresses": ["192.0.2.7", "198.51.100.9/24"]},
    fetch=at("network", "address-groups"),
    expect=holding("192.0.2.7/32", "198.51.100.0/24"),
    updates=[
        Update({"addresses": None, "description": "none"}, "update", holding()),
        Update({"addresses": ["2001:DB8::/64"]}, "update", holding("2001:db8::/64")),
    ],
    tamper=lambda probe: probe.api.put(
        "network", f"address-groups/{probe.id}/add_addresses", {"addresses": ["0.0.0.0/0"]}
    ),
    is_sampled=False,
)
