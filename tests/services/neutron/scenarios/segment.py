from tests.services.neutron.helpers import NET, edit
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

SCENARIO = Scenario(
    "OS::Neutron::Segment",
    {"network": ref("net"), "network_type": "vxlan"},
    around={**NET, "other": resource("Neutron::Net")},
    fetch=at("network", "segments"),
    expect=lambda probe: {"network_id": probe.ids["net"], "network_type": "vxlan"},
    updates=[
        Update({"name": "rack", "description": "two"}, "update", {"name": "rack"}),
        Update({"network": ref("other")}, "replace", lambda probe: {"network_id": probe.ids["other"]}),
    ],
    tamper=edit("segment", name="other"),
    admin=True,
    is_sampled=False,
)
