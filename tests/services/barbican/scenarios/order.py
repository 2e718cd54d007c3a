from tests.services.barbican.helpers import fetch, path, payload
from tests.support.scenario import Scenario, Update


def has_a_key(probe):
    assert len(payload(probe.api, probe.body["secret_ref"])) == 32


def secrets(probe):
    members = probe.api.one("key-manager", path(probe.body["container_ref"]))["secret_refs"]
    return {entry["name"]: entry["secret_ref"] for entry in members}


def has_a_locked_pair(probe):
    assert b"BEGIN ENCRYPTED PRIVATE KEY" in payload(probe.api, secrets(probe)["private_key"])


def remove(probe):
    for url in (*secrets(probe).values(), probe.body["container_ref"], probe.id):
        probe.api.delete("key-manager", path(url))


PAIR = {
    "type": "asymmetric",
    "algorithm": "rsa",
    "bit_length": 2048,
    "pass_phrase": "open sesame",
    "mode": None,
}
SCENARIO = Scenario(
    "OS::Barbican::Order",
    {
        "type": "key",
        "algorithm": "aes",
        "bit_length": 256,
        "mode": "cbc",
        "expiration": "2099-01-01T00:00:00Z",
    },
    fetch=fetch,
    expect=has_a_key,
    updates=[Update(PAIR, "replace", has_a_locked_pair)],
    remove=remove,
)
