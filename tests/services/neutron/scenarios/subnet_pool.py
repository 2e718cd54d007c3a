from tests.services.neutron.helpers import edit
from tests.support.scenario import Scenario, Update, at

SCENARIO = Scenario(
    "OS::Neutron::SubnetPool",
    {"prefixes": ["10.64.0.0/17"], "default_prefixlen": 24},
    fetch=at("network", "subnetpools"),
    expect={"prefixes": ["10.64.0.0/17"]},
    updates=[
        Update({"prefixes": ["10.64.128.0/17", "10.64.0.0/17"]}, "update", {"prefixes": ["10.64.0.0/16"]}),
        Update({"prefixes": ["10.64.0.0/18"], "name": "small"}, "replace", {"prefixes": ["10.64.0.0/18"]}),
    ],
    tamper=edit("subnetpool", default_prefixlen=26),
    is_sampled=False,
)
