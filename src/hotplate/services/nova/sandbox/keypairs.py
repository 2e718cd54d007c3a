"""Key pairs and server groups."""

import base64
import hashlib

from hotplate.sandbox import paging, quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, long_stamp
from . import NOVA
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
        "name": s.text(255, 1, r"[A-Za-z0-9_\- @.]+" if modern else r"[A-Za-z0-9_\- ]+"),
        "public_key": s.text(65535),
        **since(call, {"type": (s.one_of("ssh", "x509"), 2), "user_id": (s.TEXT, 10)}),
    }
    given = s.body(call, "keypair", fields, ["name", "public_key"] if modern else ["name"])
    user = _user(call, given.get("user_id"))
    if 0 <= quotas.limit(db, call.project, "key_pairs") <= db.used(user).get("key_pairs", 0):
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
        call,
        ["key pair"],
        call.db.select("key pair", "_project", [user]),
        bool,
        paging.Style(id_prefix=f"{user}/"),
    )
    return paging.listing(call, "keypairs", [{"keypair": _brief(call, pair)} for pair in found], following)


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


class Groups(Collection):
    api, path, key = NOVA, "os-server-groups", "server_group"
    kind, title, quota = "server group", "Instance group", "server_groups"
    fields = {
        "name": Field(NAME, REQUIRED),
        "policies": Field(s.list_of(s.TEXT, 1), REQUIRED, versions=range(64)),
        "policy": Field(s.TEXT, REQUIRED, versions=range(64, 1000)),
        "rules": Field(s.shape({"max_server_per_host": s.integer(1)}), {}, versions=range(64, 1000)),
    }
    update_method, statuses, filters = "", {"create": 200}, ()
    pages = paging.Style(by="offset", links="none")

    def prepare(self, call: Call, doc: Doc) -> None:
        chosen = doc.get("policy") or next(iter(doc.pop("policies", ())), None)
        doc["policy"] = s.checked("policy", chosen, s.one_of(*POLICIES[: 4 if call.version >= 15 else 2]))
        doc["user_id"] = call.caller.user
        if doc["rules"] and chosen != "anti-affinity":
            raise Refusal(400, "Only anti-affinity policy supports rules.")

    def lists_everyone(self, call: Call) -> bool:
        return call.admin and "all_projects" in call.query

    def view(self, call: Call, doc: Doc) -> Doc:
        versioned = {
            "policies": ([doc["policy"]], 0, 63),
            "metadata": ({}, 0, 63),
            "policy": (doc["policy"], 64),
            "rules": (doc["rules"], 64),
            "project_id": (doc["_project"], 13),
            "user_id": (doc["user_id"], 13),
        }
        members = [server["id"] for server in call.db.find("server", "_parent", doc["id"])]
        return {"id": doc["id"], "name": doc["name"], "members": members, **since(call, versioned)}


GROUPS = Groups()


@NOVA.invents("key pair")
def _key_pair(call: Call, name: str, object_id: str) -> None:
    key = b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + hashlib.sha256(object_id.encode()).digest()
    make_key_pair(call.db, call.caller.user, name, f"ssh-ed25519 {base64.b64encode(key).decode()} made-up")
