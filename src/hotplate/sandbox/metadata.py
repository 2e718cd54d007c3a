"""The routes for a dictionary of an object, whole and by key, and for its tags, as several services have them."""

from collections.abc import Callable

from . import schema as s
from .api import Api
from .store import Doc
from .web import Call, Refusal, Reply


def add_routes(
    api: Api,
    path: str,
    check: s.Check,
    read: Callable[[Call, str], Doc],
    save: Callable[[Call, str, Doc], object],
    deleted: int,
) -> None:
    """`read` and `save` get the object's id. Extra specs cannot be replaced whole, and are bare one by one."""
    specs = path.endswith("extra_specs")
    name = "extra_specs" if specs else "metadata"

    @api.on("GET POST" if specs else "GET POST PUT", path)
    def whole(call: Call, object_id: str) -> Doc:
        pairs = read(call, object_id)
        if call.method != "GET":
            given = s.member(call, name, check)
            save(call, object_id, pairs := {**(pairs if call.method == "POST" else {}), **given})
        return {name: call.json()[name] if specs and call.method == "POST" else pairs}

    @api.on("GET PUT DELETE", path + "/{}")
    def item(call: Call, object_id: str, key: str) -> Reply:
        pairs = read(call, object_id)
        if call.method == "PUT":
            given = s.checked("body", call.json(), check) if specs else s.member(call, "meta", check)
            if list(given) != [key]:
                raise Refusal(400, "Request body and URI mismatch")
            save(call, object_id, pairs := {**pairs, **given})
        if key not in pairs:
            raise Refusal(404, f"{object_id} has no {name} with key {key}.")
        if call.method != "DELETE":
            return Reply(200, {key: pairs[key]} if specs else {"meta": {key: pairs[key]}})
        save(call, object_id, {other: value for other, value in pairs.items() if other != key})
        return Reply(deleted)


def tags_after(call: Call, tags: list[str], tag: str) -> list[str]:
    """What a request for one tag leaves of them."""
    if call.method != "PUT" and tag not in tags:
        raise Refusal(404, f"Tag {tag} could not be found.", "TagNotFound")
    return sorted({*tags} - {tag} if call.method == "DELETE" else {*tags, tag})
