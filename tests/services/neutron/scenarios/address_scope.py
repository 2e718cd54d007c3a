from tests.services.neutron.helpers import edit
from tests.support.scenario import Scenario, Update, at

SCENARIO = Scenario(
    "OS::Neutron::AddressScope",
    {},
    fetch=at("network", "address-scopes"),
    expect={"ip_version": 4, "shared": False},
    updates=[
        Update({"name": "campus"}, "update", {"name": "campus"}),
        Update({"ip_version": 6}, "replace", {"name": "campus", "ip_version": 6}),
    ],
    tamper=edit("address_scope", name="other"),
    is_sampled=False,
)
