from tests.services.nova.helpers import OTHER_KEY, PUBLIC_KEY
from tests.support.scenario import Scenario, Update, at


def swap_the_key(probe):
    probe.api.delete("compute", f"os-keypairs/{probe.id}")
    probe.api.post("compute", "os-keypairs", {"keypair": {"name": probe.id, "public_key": PUBLIC_KEY}})


SCENARIO = Scenario(
    "OS::Nova::KeyPair",
    {"name": "{unique}", "public_key": PUBLIC_KEY},
    fetch=at("compute", "os-keypairs"),
    expect={"public_key": PUBLIC_KEY, "type": "ssh"},
    updates=[
        Update({"public_key": OTHER_KEY}, "replace", {"public_key": OTHER_KEY}),
        Update({"name": "{unique}@b.c"}, "replace", {"public_key": OTHER_KEY}),
        Update({"name": "{unique} 2"}, "replace", {"public_key": OTHER_KEY}),
    ],
    tamper=swap_the_key,
)
