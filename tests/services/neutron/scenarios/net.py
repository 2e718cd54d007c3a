from tests.services.neutron.helpers import edit
from tests.support.scenario import Scenario, Update, at

SCENARIO = Scenario(
    "OS::Neutron::Net",
    {"name": "one", "tags": ["a", "a"], "value_specs": {"mtu": "1400", "description": "ours"}},
    fetch=at("network", "networks"),
    expect={"name": "one", "mtu": 1400, "tags": ["a"]},
    updates=[
        Update(
            {"name": "two", "tags": None, "port_security_enabled": False, "value_specs": {"mtu": 1300}},
            "update",
            {"name": "two", "tags": [], "port_security_enabled": False, "mtu": 1300},
        ),
    ],
    tamper=edit("network", mtu=1280, admin_state_up=False),
)
