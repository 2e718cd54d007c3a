"""Share types."""

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, provider
from . import MANILA
from .base import shares_with

PUBLIC, SERVERS = "share_type_access:is_public", "driver_handles_share_servers"
_SPECS = s.map_of(s.NAME, lambda value: s.NAME(str(value)))


class Types(Collection):
    api, path, key, plural, title = MANILA, "types", "share_type", "share_types", "Share type"
    fields = {
        "name": Field(s.NAME, REQUIRED),
        "description": Field(s.NOTE, None),
        PUBLIC: Field(s.boolean, True),
        "extra_specs": fixed(_SPECS, REQUIRED),
    }
    owned, admin_only = False, ("create", "update", "delete")
    unique, filters, pages = ("name",), (), paging.Style(by="nothing")
    statuses = {"create": 200, "delete": 202}
    made_up = "share type", {"extra_specs": {SERVERS: "either"}}

    def visible(self, call: Call, doc: Doc) -> bool:
        return call.admin or bool(doc[PUBLIC])

    def listed(self, call: Call, doc: Doc) -> bool:
        return bool(doc[PUBLIC]) or (call.admin and call.arg("is_public") == "all")

    def need(self, call: Call, *ids: str) -> Doc:
        default = call.db.first(self.kind, "name", "default") if ids == ("default",) else None
        return default or super().need(call, *ids)

    def check(self, call: Call, doc: Doc) -> None:
        if SERVERS not in doc["extra_specs"]:
            raise Refusal(400, f"Required extra specs '{SERVERS}' not specified.")

    def release(self, call: Call, doc: Doc) -> None:
        if shares_with(call.db, "share_type", doc["id"]):
            raise Refusal(400, "Target share type is still in use.")


TYPES = Types()


@MANILA.on("POST", "types/{}/extra_specs")
@MANILA.on("DELETE", "types/{}/extra_specs/{}")
def change_specs(call: Call, type_id: str, key: str = "") -> Reply:
    admin_only(call, "share_types_extra_spec")
    doc = TYPES.need(call, type_id)
    if key and doc["extra_specs"].pop(key, None) is None:
        raise Refusal(404, f"Share type {type_id} has no extra specs with key {key}.")
    doc["extra_specs"] |= (given := {} if key else s.member(call, "extra_specs", _SPECS))
    TYPES.check(call, doc)
    call.db.put(doc)
    return Reply(202) if key else Reply(200, {"extra_specs": given})


@MANILA.seeds
def _seed(db: Store) -> None:
    for name, has_servers in (("default", False), ("networked", True)):
        TYPES.make(provider(db), {"name": name, "extra_specs": {SERVERS: has_servers}}, _seeded=True)
