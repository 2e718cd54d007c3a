from tests.services.barbican.helpers import payload
from tests.support.world import ref


def draw(g, d):
    for address in ("one", "two"):
        own = g.maybe(address, name=["twin"], secret_type=["passphrase"], expiration=["2099-01-01T00:00:00Z"])
        d.add(address, "Barbican::Secret", payload=g(f"{address}.payload", "open sesame", "swordfish"), **own)
    first, second = map(ref, g("order", ("one", "two"), ("two", "one")))
    members = {
        "Generic": {"secrets": [{"name": "a", "ref": first}, {"name": "b", "ref": second}]},
        "Certificate": {"certificate_ref": first, **g.maybe("box", private_key_ref=[second])},
        "RSA": {"public_key_ref": first, "private_key_ref": second},
    }
    if kind := g("box.type", *members, None):
        d.add("box", f"Barbican::{kind}Container", **members[kind], **g.maybe("box", name=["box"]))
    if bits := g("key", None, 128, 256):
        d.add("key", "Barbican::Order", type="key", algorithm="aes", bit_length=bits, name="generated")


def objects(api):
    found = {
        f"barbican {kind}s": [
            {**body, "id": body[f"{kind}_ref"]} for body in api.list("key-manager", f"{kind}s", limit=100)
        ]
        for kind in ("secret", "container", "order")
    }
    for secret in found["barbican secrets"]:
        data = payload(api, secret["id"])
        secret["payload"] = len(data) if secret["name"] == "generated" else data.decode()
    return found
