"""Volume types."""

from typing import Any

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.metadata import add_routes
from hotplate.sandbox.offered import Offered
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, admin_only
from . import CINDER

KIND, DEFAULT, PUBLIC = "volume type", "__DEFAULT__", "os-volume-type-access:is_public"
_SPECS = s.map_of(s.text(255, 1, r"[a-zA-Z0-9\-_:. /]+"), s.TEXT)
_SPECS_FOR_ALL = ("multiattach", "RESKEY:availability_zones", "replication_enabled")
_NAME = s.text(255, 1, r"\s*\S[\s\S]*")


class Types(Offered):
    api, path, key, plural, kind, title = CINDER, "types", "volume_type", "volume_types", KIND, "Volume type"
    fields = {
        "name": Field(_NAME, REQUIRED),
        "description": Field(s.TEXT, None),
        "extra_specs": fixed(_SPECS, {}),
        PUBLIC: fixed(s.boolean, True),
        "is_public": Field(s.boolean),
    }
    made_up = KIND, {}
    null_is_default, pages = True, paging.Style(newest_first=True)

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        if action == "create" and isinstance(sent, dict):  # it ignores what it does not know
            sent = {key: sent[key] for key in sent.keys() & self.fields}
        return super().checked(call, sent, action)

    def need(self, call: Call, *ids: Any) -> Doc:
        default = ids[0] == "default" and call.method == "GET"
        return need_type(call, DEFAULT) if default else super().need(call, *ids)

    def prepare(self, call: Call, doc: Doc) -> None:
        doc["is_public"] = doc.pop(PUBLIC)

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if not (changes := {key: value for key, value in given.items() if value is not None}):
            raise Refusal(400, "Specify volume type name, description, is_public or a combination thereof.")
        doc.update(changes)

    def release(self, call: Call, doc: Doc) -> None:
        if doc["name"] == DEFAULT or call.db.first("volume", "_keys", doc["id"]):
            raise Refusal(400, "Target volume type is still in use.")

    def check_access(self, call: Call, doc: Doc, project: str, adding: bool) -> None:
        if doc["is_public"]:
            raise Refusal(400, "Type access modification is not applicable to public volume type.")

    def derived(self, call: Call, doc: Doc) -> Doc:
        specs = {
            key: value for key, value in doc["extra_specs"].items() if call.admin or key in _SPECS_FOR_ALL
        }
        qos = {"qos_specs_id": doc.get("_qos")} if call.admin and call.method == "GET" else {}
        return {"extra_specs": specs, PUBLIC: doc["is_public"], **qos}

    def list_page(self, call: Call, *parents: str) -> Doc:
        return {
            key.replace("types_links", "type_links"): value for key, value in super().list_page(call).items()
        }


TYPES = Types()


def need_type(call: Call, text: str) -> Doc:
    named = call.db.first(KIND, "name", text) if not call.db.get(KIND, text) else None
    return TYPES.need(call, named["id"] if named else text)


def _specs(call: Call, type_id: str) -> Doc:
    return dict(TYPES.view(call, TYPES.need(call, type_id))["extra_specs"])


def _set_specs(call: Call, type_id: str, specs: Doc) -> None:
    admin_only(call, "volume_extension:types_extra_specs:update")
    if call.db.first("volume", "_keys", type_id):
        raise Refusal(400, "Volume Type is currently in use.")
    call.db.put({**TYPES.need(call, type_id), "extra_specs": specs})


add_routes(CINDER, "types/{}/extra_specs", _SPECS, _specs, _set_specs, deleted=202)
