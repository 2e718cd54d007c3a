from tests.services.barbican.helpers import fetch
from tests.support.scenario import Scenario, Update
from tests.support.world import ref, resource

AROUND = {name: resource("Barbican::Secret", payload=f"the {name}") for name in ("one", "two", "three")}


def has(**members):
    def check(probe):
        found = {entry["name"]: entry["secret_ref"] for entry in probe.body["secret_refs"]}
        assert found == {name: probe.ids[address] for name, address in members.items()}

    return check


def with_roles(kind, first, second):
    return Scenario(
        f"OS::Barbican::{kind}Container",
        {f"{first}_ref": ref("one"), f"{second}_ref": ref("two"), "private_key_passphrase_ref": ref("three")},
        around=AROUND,
        fetch=fetch,
        expect=has(**{first: "one", second: "two", "private_key_passphrase": "three"}),
        updates=[
            Update({"private_key_passphrase_ref": None}, "replace", has(**{first: "one", second: "two"}))
        ],
    )


SCENARIOS = [
    Scenario(
        "OS::Barbican::GenericContainer",
        {"name": "box", "secrets": [{"name": "z", "ref": ref("one")}, {"name": "a", "ref": ref("two")}]},
        around=AROUND,
        fetch=fetch,
        expect=has(z="one", a="two"),
        updates=[Update({"secrets": [{"name": "z", "ref": ref("three")}]}, "replace", has(z="three"))],
    ),
    with_roles("Certificate", "certificate", "private_key"),
    with_roles("RSA", "public_key", "private_key"),
]
