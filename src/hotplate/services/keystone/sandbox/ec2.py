"""EC2 credentials, through both of Keystone's APIs for them. Nobody can log in with one."""

import hashlib
import json

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from . import KEYSTONE
from .directory import PROJECTS, USERS


def _may(call: Call, user: str) -> bool:
    return (call.admin or user == call.caller.user) and not call.caller.credential


def _allow(call: Call, user: str) -> None:
    if not _may(call, user):
        raise Refusal(403, "You are not authorized to perform the requested action on a credential.")


class Credentials(Collection):
    api, path, key, title, update_method = KEYSTONE, "credentials", "credential", "Credential", "PATCH"
    kind, owned, unique, filters = "ec2 credential", False, ("id",), ("type", "user_id")
    pages = paging.Style(by="nothing")
    fields = {
        "type": fixed(s.one_of("ec2"), REQUIRED),
        "blob": Field(s.text(65535), REQUIRED),
        **dict.fromkeys(("user_id", "project_id"), fixed(s.NAME, REQUIRED)),
    }

    def prepare(self, call: Call, doc: Doc) -> None:
        _allow(call, doc["user_id"])
        try:
            doc["id"] = hashlib.sha256(json.loads(doc["blob"])["access"].encode()).hexdigest()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise Refusal(400, "Invalid blob in credential") from None
        doc["_keys"] = [USERS.need(call, doc["user_id"])["id"], PROJECTS.need(call, doc["project_id"])["id"]]

    def need(self, call: Call, *ids: str) -> Doc:
        _allow(call, (call.db.get(self.kind, ids[0]) or {}).get("user_id", ""))
        return super().need(call, *ids)

    def listed(self, call: Call, doc: Doc) -> bool:
        return _may(call, doc["user_id"])


CREDENTIALS = Credentials()


@KEYSTONE.on("GET", "/users/{}/credentials/OS-EC2")
def list_keys(call: Call, user: str) -> Doc:
    _allow(call, user)
    docs = call.db.find(CREDENTIALS.kind, "_keys", USERS.need(call, user)["id"])
    keys = [(json.loads(doc["blob"]), doc["project_id"]) for doc in docs]
    return {
        "credentials": [
            {"user_id": user, "tenant_id": project, **{key: blob.get(key) for key in ("access", "secret")}}
            for blob, project in keys
        ]
    }
