from tests.services.neutron.helpers import SUBNET, addresses, edit
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

MAC = "fa:16:3e:0a:0b:0c"


def with_address(address, **rest):
    def expect(probe):
        assert addresses(probe.body) == [address]
        return rest

    return expect


SCENARIO = Scenario(
    "OS::Neutron::Port",
    {
        "network": ref("net"),
        "fixed_ips": [{"subnet_id": ref("subnet"), "ip_address": "10.1.0.10"}],
        "security_groups": [ref("group")],
        "allowed_address_pairs": [{"ip_address": "10.1.0.99"}],
    },
    around={**SUBNET, "group": resource("Neutron::SecurityGroup")},
    fetch=at("network", "ports"),
    expect=lambda probe: with_address("10.1.0.10", security_groups=[probe.ids["group"]])(probe),
    updates=[
        Update(
            {
                "fixed_ips": [{"ip_address": "10.1.0.11"}],
                "security_groups": None,
                "allowed_address_pairs": None,
                "port_security_enabled": False,
            },
            "update",
            with_address(
                "10.1.0.11", security_groups=[], allowed_address_pairs=[], port_security_enabled=False
            ),
        ),
        Update({"mac_address": MAC.upper()}, "replace", with_address("10.1.0.11", mac_address=MAC)),
    ],
    tamper=edit("port", fixed_ips=[{"ip_address": "10.1.0.50"}]),
)
