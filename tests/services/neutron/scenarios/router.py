from tests.services.neutron.helpers import edit
from tests.support.scenario import Scenario, Update, at


def has_a_gateway(probe):
    [public] = probe.api.list("network", "networks", name="public")
    return {"external_gateway_info": {"network_id": public["id"], "enable_snat": True}}


SCENARIO = Scenario(
    "OS::Neutron::Router",
    {"external_gateway_info": {"network": "public", "enable_snat": True}},
    fetch=at("network", "routers"),
    expect=has_a_gateway,
    updates=[
        Update(
            {"external_gateway_info": None, "name": "r", "tags": ["t"]},
            "update",
            {"external_gateway_info": None, "name": "r", "tags": ["t"]},
        ),
    ],
    tamper=edit("router", name="other"),
)
