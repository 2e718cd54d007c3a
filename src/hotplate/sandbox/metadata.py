"""The routes for an object's `metadata`, whole and by key, as several services have them."""

from collections.abc import Callable

from . import schema as s
from .api import Api
from .store import Doc
from .web import Call, Refusal, Reply


def add_routes(
    api: Api,
    path: str,
    check: s.Check,
    need: Callable[[Call, str], Doc],
    save: Callable[[Call, Doc, Doc], object],
    deleted: int,
) -> None:
    @api.on("GET POST PUT", path + "/{}/metadata")
    def whole(call: Call, object_id: str) -> Doc:
        doc = need(call, object_id)
        if call.method != "GET":
            kept = doc["metadata"] if call.method == "POST" else {}
            save(call, doc, {**kept, **s.member(call, "metadata", check)})
        return {"metadata": doc["metadata"]}

    @api.on("GET PUT DELETE", path + "/{}/metadata/{}")
    def item(call: Call, object_id: str, key: str) -> Reply:
        doc = need(call, object_id)
        if call.method == "PUT":
            if list(pair := s.member(call, "meta", check)) != [key]:
                raise Refusal(400, "Request body and URI mismatch")
            save(call, doc, {**doc["metadata"], **pair})
        if key not in doc["metadata"]:
            raise Refusal(404, f"Metadata item {key} was not found")
        if call.method != "DELETE":
            return Reply(200, {"meta": {key: doc["metadata"][key]}})
        save(call, doc, {name: value for name, value in doc["metadata"].items() if name != key})
        return Reply(deleted)
