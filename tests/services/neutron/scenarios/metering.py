from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SCENARIOS = [
    Scenario(
        "OS::Neutron::MeteringLabel",
        {"name": "outbound"},
        fetch=at("network", "metering/metering-labels"),
        expect={"name": "outbound", "shared": False},
        updates=[Update({"description": "billed"}, "replace", {"name": "outbound"})],
        admin=True,
        is_sampled=False,
    ),
    Scenario(
        "OS::Neutron::MeteringRule",
        {"metering_label_id": ref("label"), "remote_ip_prefix": "192.0.2.0/24"},
        around={"label": resource("Neutron::MeteringLabel")},
        fetch=at("network", "metering/metering-label-rules"),
        expect={"remote_ip_prefix": "192.0.2.0/24", "direction": "ingress", "excluded": False},
        updates=[
            Update({"remote_ip_prefix": "192.0.2.0/25"}, "replace", {"remote_ip_prefix": "192.0.2.0/25"}),
            Update({"excluded": True}, "replace", {"excluded": True}),
        ],
        admin=True,
        is_sampled=False,
    ),
]
