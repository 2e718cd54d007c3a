from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SCENARIO = Scenario(
    "OS::Neutron::SecurityGroupRule",
    {
        "security_group": ref("group"),
        "port_range_min": 80,
        "port_range_max": 80,
        "remote_group": ref("group"),
    },
    around={"group": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}])},
    fetch=at("network", "security-group-rules"),
    expect=lambda probe: {"protocol": "tcp", "port_range_min": 80, "remote_group_id": probe.ids["group"]},
    updates=[
        Update(
            {"remote_group": None, "port_range_min": 1, "port_range_max": 65535},
            "replace",
            {"protocol": "tcp", "remote_group_id": None, "port_range_min": None},
        ),
    ],
    is_sampled=False,
)
