from tests.services.neutron.helpers import NET, edit
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref

ROUTE = {"destination": "10.9.0.0/16", "nexthop": "10.1.0.9"}

SCENARIO = Scenario(
    "OS::Neutron::Subnet",
    {"network_id": ref("net"), "cidr": "10.1.0.7/24", "dns_nameservers": ["192.0.2.2", "192.0.2.1"]},
    around=NET,
    fetch=at("network", "subnets"),
    expect={"cidr": "10.1.0.0/24", "gateway_ip": "10.1.0.1", "dns_nameservers": ["192.0.2.2", "192.0.2.1"]},
    updates=[
        Update(
            {"gateway_ip": "10.1.0.254", "dns_nameservers": None, "host_routes": [ROUTE]},
            "update",
            {
                "gateway_ip": "10.1.0.254",
                "allocation_pools": [{"start": "10.1.0.1", "end": "10.1.0.253"}],
                "dns_nameservers": [],
                "host_routes": [ROUTE],
            },
        ),
        Update({"gateway_ip": None}, "update", {"gateway_ip": "10.1.0.1"}),
        Update(
            {"cidr": "10.1.0.0/25", "gateway_ip": ""}, "replace", {"cidr": "10.1.0.0/25", "gateway_ip": None}
        ),
    ],
    tamper=edit("subnet", host_routes=[]),
)
