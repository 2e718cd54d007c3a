"""Barbican's secrets, containers and orders."""

import base64
import os
from http import HTTPStatus

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Caller, Refusal, Reply, parse_time, stamp

BYTES = "application/octet-stream"
NAME = Field(s.optional(s.rule(s.TEXT, str.strip)), None)
MOMENT = s.rule(str, lambda text: stamp("", parse_time(text)))
NEEDED = {"generic": set(), "rsa": {"public_key", "private_key"}, "certificate": {"certificate"}}


def _error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    return Reply(refusal.status, {"code": refusal.status, "title": title, "description": refusal.message})


BARBICAN = Api("key-manager", "barbican", "/keys", "/keys/v1", _error, announce("/keys/v1", "v1", "stable"))


class Entries(Collection):
    api, times, time_suffix, update_method, total = BARBICAN, ("created", "updated"), "", "", "total"
    computed, statuses, filters, wildcard = {"status": "ACTIVE"}, {"foreign": 403}, ("name",), "%"
    pages = paging.Style(by="offset", links="top", size=10, most=100)

    def created(self, call: Call, doc: Doc) -> None:
        call.db.put({**doc, "creator_id": call.caller.user})

    def lists_everyone(self, call: Call) -> bool:
        return False

    def reply(self, call: Call, action: str, doc: Doc) -> Reply:
        if action == "create":
            return Reply(self.statuses[action], {self.ref_key: self.url(call, doc)})
        return super().reply(call, action, doc)


class Secrets(Entries):
    path, title, ref_key = "secrets", "Secret", "secret_ref"
    made_up = "secret", {"payload": "made up", "payload_content_type": "text/plain"}
    fields = {
        "name": NAME,
        "secret_type": Field(s.TEXT, "opaque"),
        **dict.fromkeys(("algorithm", "mode"), Field(s.TEXT, None)),
        "bit_length": Field(s.integer(1, 32767), None),
        "expiration": Field(MOMENT, None),
        "payload": Field(s.rule(s.text(20000), str.strip, s.text(20000, 1)), None, hidden=True),
        "payload_content_type": Field(s.one_of("text/plain", BYTES), None, hidden=True),
        "payload_content_encoding": Field(s.one_of("base64"), None, hidden=True),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        kind = doc["payload_content_type"]
        if bool(kind) != bool(doc["payload"]) or (kind == BYTES) != bool(doc["payload_content_encoding"]):
            raise Refusal(400, "A payload, its content type and for bytes its encoding go together")
        doc.update({"content_types": {"default": kind}} if kind else {})


class Containers(Entries):
    path, title, ref_key = "containers", "Container", "container_ref"
    made_up = "secret container", {"type": "generic"}
    computed = {**Entries.computed, "consumers": []}
    fields = {
        "name": NAME,
        "type": Field(s.one_of(*NEEDED), REQUIRED),
        "secret_refs": Field(s.list_of(s.shape({"name": s.TEXT, "secret_ref": s.TEXT}, ["secret_ref"])), []),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        ids = {SECRETS.need(call, _id(entry))["id"] for entry in doc["secret_refs"]}
        names = {entry.get("name") for entry in doc["secret_refs"]}
        if len(ids) < len(doc["secret_refs"]) or (ids and not NEEDED[doc["type"]] <= names):
            raise Refusal(400, "A secret is named twice, or one that this type needs is missing")

    def derived(self, call: Call, doc: Doc) -> Doc:
        there = (entry for entry in doc["secret_refs"] if call.db.get(SECRETS.kind, _id(entry)))
        return {"secret_refs": [{**entry, "secret_ref": call.url("secrets", _id(entry))} for entry in there]}


def _id(member: Doc) -> str:
    return str(member["secret_ref"]).rpartition("/")[2]


class Orders(Entries):
    path, title, ref_key, statuses = "orders", "Order", "order_ref", {"create": 202}
    pending, settled = {"create": {"status": "PENDING"}}, {"status": "ACTIVE"}
    fields = {
        "type": Field(s.one_of("key", "asymmetric"), REQUIRED),
        "meta": Field(
            s.shape(
                {"algorithm": s.TEXT, "bit_length": s.integer(8), "expiration": MOMENT},
                ["algorithm", "bit_length"],
                True,
            ),
            REQUIRED,
        ),
    }

    def finish(self, db: Store, doc: Doc) -> None:
        call, meta = Call(db, caller=Caller("", doc["_project"], ("member",))), doc["meta"]

        def keep(data: bytes) -> str:
            payload = {"payload": base64.b64encode(data).decode(), "payload_content_encoding": "base64"}
            return str(
                SECRETS.make(call, {"name": meta.get("name"), "payload_content_type": BYTES, **payload})["id"]
            )

        if (
            meta["algorithm"].lower()
            not in {"key": ("aes", "des", "3des"), "asymmetric": ("rsa",)}[doc["type"]]
        ):
            doc.update(status="ERROR", error_reason="Secret generate supported plugin not found.")
        elif doc["type"] == "key":
            doc["_made"] = ["secret", keep(os.urandom(meta["bit_length"] // 8))]
        else:
            members = [{"name": name, "secret_ref": keep(data)} for name, data in _key_pair(meta).items()]
            made = CONTAINERS.make(call, {"name": meta.get("name"), "type": "rsa", "secret_refs": members})
            doc["_made"] = ["container", made["id"]]

    def derived(self, call: Call, doc: Doc) -> Doc:
        kind, made = doc.get("_made", ("", ""))
        return {f"{kind}_ref": call.url(f"{kind}s", made)} if made else {}


def _key_pair(meta: Doc) -> dict[str, bytes]:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key, phrase = (
        rsa.generate_private_key(65537, max(1024, meta["bit_length"])),
        meta.get("passphrase", "").encode(),
    )
    lock = forms.BestAvailableEncryption(phrase) if phrase else forms.NoEncryption()
    return {
        "public_key": key.public_key().public_bytes(
            forms.Encoding.PEM, forms.PublicFormat.SubjectPublicKeyInfo
        ),
        "private_key": key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, lock),
        **({"private_key_passphrase": phrase} if phrase else {}),
    }


SECRETS, CONTAINERS, ORDERS = Secrets(), Containers(), Orders()


@BARBICAN.on("GET", "secrets/{}/payload")
def _payload(call: Call, secret: str) -> Reply:
    doc = SECRETS.need(call, secret)
    if not doc["payload"]:
        raise Refusal(404, "Not Found. Sorry but your secret has no payload.")
    data = base64.b64decode(doc["payload"]) if doc["payload_content_encoding"] else doc["payload"].encode()
    return Reply(200, data, {"Content-Type": doc["payload_content_type"]})


@BARBICAN.on("GET PUT", "secrets/{}/metadata")
def _metadata(call: Call, secret: str) -> Reply:
    doc = SECRETS.need(call, secret)
    if call.method == "GET":
        return Reply(200, {"metadata": doc.get("_metadata", {})})
    call.db.put({**doc, "_metadata": s.member(call, "metadata", s.map_of(s.TEXT, s.TEXT))})
    return Reply(201, {"metadata_ref": call.url("secrets", secret, "metadata")})


@BARBICAN.on("POST DELETE", "containers/{}/consumers")
def _consumers(call: Call, container: str) -> Doc:
    doc = CONTAINERS.need(call, container)
    entry = s.checked("body", call.json(), s.shape({"name": s.NAME, "URL": s.NAME}, ["name", "URL"]))
    consumers = [other for other in doc["consumers"] if other != entry] + [entry] * (call.method == "POST")
    return CONTAINERS.view(call, call.db.put({**doc, "consumers": consumers}))
