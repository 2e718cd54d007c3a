import random

from tests.services.neutron.helpers import edit
from tests.support.scenario import Scenario, Update, at

SEGMENT = random.SystemRandom().randrange(1_000_000, 16_000_000)  # unique across the cloud

SCENARIO = Scenario(
    "OS::Neutron::ProviderNet",
    {"network_type": "vxlan", "segmentation_id": SEGMENT, "shared": False},
    fetch=at("network", "networks"),
    expect={"provider:network_type": "vxlan", "provider:segmentation_id": SEGMENT, "shared": False},
    updates=[
        Update({"name": "{unique}", "tags": ["t"]}, "update", {"tags": ["t"]}),
        Update(
            {"network_type": "flat", "segmentation_id": None, "physical_network": "{unique}"},
            "replace",
            lambda probe: {"provider:network_type": "flat", "provider:physical_network": probe.world.unique},
        ),
    ],
    tamper=edit("network", admin_state_up=False),
    admin=True,
    is_sampled=False,
)
