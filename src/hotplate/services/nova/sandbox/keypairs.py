"""Key pairs and server groups."""

import base64
import hashlib

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging, quotas
from hotplate.sandbox.apis import NOVA
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, long_stamp, new_id

from .common import NAME, since

POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")


def _fingerprint(public_key: str, kind: str) -> str:
    from cryptography import x509
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import hashes, serialization

    try:
        if kind == "x509":
            return x509.load_pem_x509_certificate(public_key.encode()).fingerprint(hashes.SHA1()).hex(":")
        serialization.load_ssh_public_key(public_key.encode())
        return (
            hashlib.md5(base64.b64decode(public_key.split(" ")[1]), usedforsecurity=False).digest().hex(":")
        )
    except (ValueError, IndexError, UnsupportedAlgorithm):
        raise Refusal(400, "Keypair data is invalid: failed to generate fingerprint") from None


def _generate() -> tuple[str, str]:
    from cryptography.hazmat.primitives import serialization as s
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    public = key.public_key().public_bytes(s.Encoding.OpenSSH, s.PublicFormat.OpenSSH).decode()
    private = key.private_bytes(s.Encoding.PEM, s.PrivateFormat.TraditionalOpenSSL, s.NoEncryption())
    return f"{public} Generated-by-Nova", private.decode()


def make_key_pair(db: Store, user: str, name: str, public_key: str, kind: str = "ssh") -> Doc:
    doc = {
        "id": f"{user}/{name}",
        "name": name,
        "public_key": public_key,
        "type": kind,
        "created": long_stamp(),
    }
    return db.add(
        "key pair", user, {**doc, "fingerprint": _fingerprint(public_key, kind), "_usage": {"key_pairs": 1}}
    )


def _user(call: Call, asked: str | None) -> str:
    if asked and asked != call.caller.user and call.version >= 10:
        admin_only(call, "os_compute_api:os-keypairs")
        return asked
    return call.caller.user


def _brief(call: Call, pair: Doc) -> Doc:
    return {
        **{key: pair[key] for key in ("name", "public_key", "fingerprint")},
        **since(call, {"type": (pair["type"], 2)}),
    }


@NOVA.on("POST", "/os-keypairs")
def create_key_pair(call: Call) -> Reply:
    db, modern = call.db, call.version >= 92
    fields = {
        "name": c.text(255, 1, r"[A-Za-z0-9_\- @.]+" if modern else r"[A-Za-z0-9_\- ]+"),
        "public_key": c.text(65535),
        **since(call, {"type": (c.one_of("ssh", "x509"), 2), "user_id": (c.TEXT, 10)}),
    }
    given = c.body(call, "keypair", fields, ["name", "public_key"] if modern else ["name"])
    user = _user(call, given.get("user_id"))
    if 0 <= quotas.limits(db, call.project)["key_pairs"] <= db.used(user).get("key_pairs", 0):
        raise Refusal(403, "Quota exceeded, too many key pairs.")
    if db.get("key pair", f"{user}/{given['name']}"):
        raise Refusal(409, f"Key pair '{given['name']}' already exists.")
    extra = {"user_id": user}
    if "public_key" not in given:
        given["public_key"], extra["private_key"] = _generate()
    pair = make_key_pair(db, user, given["name"], given["public_key"], given.get("type", "ssh"))
    return Reply(201 if call.version >= 2 else 200, {"keypair": {**_brief(call, pair), **extra}})


@NOVA.on("GET", "/os-keypairs")
def list_key_pairs(call: Call) -> Doc:
    user = _user(call, call.arg("user_id"))
    found, following = paging.page(
        call, ["key pair"], call.db.select("key pair", "_project", [user]), id_prefix=f"{user}/"
    )
    return paging.listing("keypairs", [{"keypair": _brief(call, pair)} for pair in found], following)


@NOVA.on("GET DELETE", "/os-keypairs/{}")
def one_key_pair(call: Call, name: str) -> Reply:
    user = _user(call, call.arg("user_id"))
    if not (pair := call.db.get("key pair", f"{user}/{name}")):
        raise Refusal(404, f"Keypair {name} not found for user {user}")
    if call.method == "DELETE":
        call.db.remove(pair)
        return Reply(204 if call.version >= 2 else 202)
    dates = {"created_at": pair["created"], "updated_at": None, "deleted_at": None, "deleted": False}
    return Reply(200, {"keypair": {**_brief(call, pair), **dates, "id": pair["_seq"], "user_id": user}})


def _group_view(call: Call, group: Doc) -> Doc:
    versioned = {
        "policies": ([group["policy"]], 0, 63),
        "metadata": ({}, 0, 63),
        "policy": (group["policy"], 64),
        "rules": (group["rules"], 64),
        "project_id": (group["_project"], 13),
        "user_id": (group["user_id"], 13),
    }
    members = [server["id"] for server in call.db.find("server", "_parent", group["id"])]
    return {"id": group["id"], "name": group["name"], "members": members, **since(call, versioned)}


@NOVA.on("POST", "/os-server-groups")
def create_group(call: Call) -> Doc:
    policy = c.one_of(*POLICIES[: 4 if call.version >= 15 else 2])
    rules = c.shape({"max_server_per_host": c.integer(1)})
    fields = since(
        call,
        {
            "name": (NAME, 0),
            "policies": (c.list_of(policy, 1), 0, 63),
            "policy": (policy, 64),
            "rules": (rules, 64),
        },
    )
    given = c.body(call, "server_group", fields, fields.keys() - {"rules"})
    chosen = given.get("policy") or c.checked("policies", next(iter(given["policies"]), None), policy)
    if given.get("rules") and chosen != "anti-affinity":
        raise Refusal(400, "Only anti-affinity policy supports rules.")
    if quotas.exceeded(call.db, call.project, {"server_groups": 1}):
        raise Refusal(403, "Quota exceeded, too many server groups.")
    doc = {"id": new_id(), "name": given["name"], "policy": chosen, "rules": given.get("rules", {})}
    doc |= {"user_id": call.caller.user, "_usage": {"server_groups": 1}}
    return {"server_group": _group_view(call, call.db.add("server group", call.project, doc))}


@NOVA.on("GET", "/os-server-groups")
def list_groups(call: Call) -> Doc:
    """Paged by offset, with no link to the next page."""
    positions = call.db.select(
        "server group", None if call.admin and "all_projects" in call.query else "_project", [call.project]
    )
    offset, limit = (c.checked(key, call.arg(key, "0"), c.integer()) for key in ("offset", "limit"))
    hidden = call.db.setting("hidden", [])
    wanted = positions[offset : offset + min(limit or paging.LARGEST_PAGE, paging.LARGEST_PAGE)]
    groups = [
        doc for seq in wanted if (doc := call.db.load(seq)) and hidden is not True and doc["id"] not in hidden
    ]
    return {"server_groups": [_group_view(call, group) for group in groups]}


@NOVA.on("GET DELETE", "/os-server-groups/{}")
def one_group(call: Call, group_id: str) -> Doc | None:
    group = call.db.get("server group", group_id)
    if not group or not call.owns(group):
        raise Refusal(404, f"Instance group {group_id} could not be found.")
    if call.method == "GET":
        return {"server_group": _group_view(call, group)}
    call.db.remove(group)
    return None
