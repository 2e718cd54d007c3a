"""QoS specs, and the encryption of volume types."""

from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, new_id
from . import CINDER
from .types import KIND, TYPES


class QosSpecs(Collection):
    api, path, key, title = CINDER, "qos-specs", "qos_specs", "QoS spec"
    fields = {
        "name": fixed(s.NAME, REQUIRED),
        "consumer": Field(s.one_of("front-end", "back-end", "both"), "back-end"),
        "specs": Field(s.map_of(s.NAME, s.TEXT), {}),
    }
    owned, unique, filters = False, ("name",), ("id", "name", "consumer")
    admin_only = ("create", "list", "show", "update", "delete")
    statuses = {"create": 200, "delete": 202}

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        """In a request, the specs are beside the name."""
        if isinstance(sent, dict):
            own = {key: sent[key] for key in ("name", "consumer") if key in sent}
            sent = {**own, "specs": {key: value for key, value in sent.items() if key not in own}}
        return super().checked(call, sent, action)

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        doc.update(given, specs=doc["specs"] | given["specs"])

    def release(self, call: Call, doc: Doc) -> None:
        for volume_type in _having(call, doc["id"]):
            if not call.flag("force"):
                raise Refusal(400, "Qos specs still in use.")
            call.db.put({**volume_type, "_qos": None})


SPECS = QosSpecs()


def _having(call: Call, specs_id: str) -> list[Doc]:
    return [doc for doc in call.db.find(KIND) if doc.get("_qos") == specs_id]


def _specs(call: Call, specs_id: str) -> Doc:
    admin_only(call, "volume_extension:qos_specs_manage")
    return SPECS.need(call, specs_id)


@CINDER.on("PUT", "/qos-specs/{}/delete_keys")
def delete_keys(call: Call, specs_id: str) -> Reply:
    doc = _specs(call, specs_id)
    for key in s.member(call, "keys", s.list_of(s.NAME, unique=True)):
        if doc["specs"].pop(key, None) is None:
            raise Refusal(404, f"QoS spec {specs_id} has no spec with key {key}.")
    call.db.put(doc)
    return Reply(202)


@CINDER.on("GET", "/qos-specs/{}/associations")
def associations(call: Call, specs_id: str) -> Doc:
    types = _having(call, _specs(call, specs_id)["id"])
    return {
        "qos_associations": [
            {"association_type": "volume_type", "name": t["name"], "id": t["id"]} for t in types
        ]
    }


@CINDER.on("GET", "/qos-specs/{}/associate")
@CINDER.on("GET", "/qos-specs/{}/disassociate")
def associate(call: Call, specs_id: str) -> Reply:
    _specs(call, specs_id)
    volume_type, is_wanted = TYPES.need(call, call.arg("vol_type_id")), call.path.endswith("/associate")
    if volume_type.get("_qos") in (None, specs_id):
        call.db.put({**volume_type, "_qos": specs_id if is_wanted else None})
    elif is_wanted:
        raise Refusal(400, f"Type {volume_type['id']} is already associated with another qos specs.")
    return Reply(202)


_ENCRYPTION = {
    "provider": s.TEXT,
    "control_location": s.one_of("front-end", "back-end"),
    "cipher": s.NOTE,
    "key_size": s.optional(s.integer()),
}


@CINDER.on("GET POST", "/types/{}/encryption")
@CINDER.on("PUT DELETE", "/types/{}/encryption/{}")
def encryption(call: Call, type_id: str, ignored_id: str = "") -> Reply:
    admin_only(call, "volume_extension:volume_type_encryption")
    doc = TYPES.need(call, type_id)
    had, is_new = doc.get("_encryption", {}), call.method == "POST"
    if call.method == "GET":
        return Reply(200, had)
    if call.db.first("volume", "_keys", type_id):
        raise Refusal(400, "Cannot change encryption specs. Volume type in use.")
    if is_new == bool(had):
        status, words = (400, "already exists") if is_new else (404, "does not exist")
        raise Refusal(status, f"Volume type encryption for type {type_id} {words}.")
    if call.method == "DELETE":
        call.db.put({**doc, "_encryption": {}})
        return Reply(202)
    given = s.body(call, "encryption", _ENCRYPTION, ["provider", "control_location"] * is_new)
    blank = {**dict.fromkeys(_ENCRYPTION), "volume_type_id": type_id, "encryption_id": new_id()}
    call.db.put({**doc, "_encryption": blank | had | given})
    return Reply(200, {"encryption": given})
