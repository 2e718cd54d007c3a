"""What volumes and snapshots share: quotas, lists and metadata."""

import ast
from collections.abc import Callable
from typing import Any

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging, quotas, work
from hotplate.sandbox.apis import CINDER
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, long_stamp

METADATA = c.map_of(c.NAME, c.TEXT)
TEXTS = dict.fromkeys(("name", "description", "display_name", "display_description"), c.NOTE)


def find(kind: str, call: Call, object_id: Any) -> Doc | None:
    doc = call.db.get(kind, object_id)
    return doc if doc and call.owns(doc) else None


def need(kind: str, call: Call, object_id: str) -> Doc:
    doc = find(kind, call, object_id)
    if not doc or not (doc := work.look(call.db, doc) if call.method == "GET" else doc):
        raise Refusal(404, f"{kind.capitalize()} {object_id} could not be found.")
    return doc


def usage(plural: str, size: int, type_name: str) -> dict[str, int]:
    return {plural: 1, "gigabytes": size, f"{plural}_{type_name}": 1, f"gigabytes_{type_name}": size}


def check_quota(db: Store, project: str, wanted: dict[str, int], size: int) -> None:
    if 0 <= (most := quotas.limits(db, project)["per_volume_gigabytes"]) < size:
        raise Refusal(
            413,
            f"VolumeSizeExceedsLimit: Requested volume size {size}G is larger than maximum allowed limit {most}G.",
        )
    for name, (used, most) in quotas.exceeded(db, project, wanted).items():
        if name.startswith("gigabytes"):
            raise Refusal(
                413,
                f"VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed {name} quota."
                f" Requested {wanted[name]}G, quota is {most}G and {used}G has been consumed.",
            )
        noun = name.partition("_")[0]
        raise Refusal(
            413,
            f"{noun[:-1].capitalize()}LimitExceeded: Maximum number of {noun} allowed ({most}) exceeded for quota '{name}'.",
        )


def listing(call: Call, kind: str, filters: tuple[str, ...], view: Callable[[Call, Doc], Doc]) -> Doc:
    general = {
        "limit",
        "marker",
        "offset",
        "sort",
        "sort_key",
        "sort_dir",
        "all_tenants",
        "project_id",
        "with_count",
    }
    if (
        call.version >= 31
        and not call.admin
        and (unknown := call.query.keys() - general - {*filters, "metadata"})
    ):
        raise Refusal(400, f"Invalid filters {','.join(sorted(unknown))} are found in query options.")
    try:
        metadata = dict(ast.literal_eval(call.arg("metadata", "{}")))
    except (ValueError, SyntaxError, TypeError):
        raise Refusal(400, "Invalid filter: metadata is not a dictionary.") from None
    wanted = {key: call.arg(key).lower() for key in (*filters, *["id"] * call.admin) if key in call.query}

    def keep(doc: Doc) -> bool:
        return (
            all(str(doc[key]).lower() == value for key, value in wanted.items())
            and metadata.items() <= doc["metadata"].items()
        )

    positions = set(paging.in_scope(call, kind))
    if wanted.get("name"):
        positions &= set(call.db.select(kind, "name", [wanted["name"]]))
    found, following = paging.page(call, [kind], positions, keep, newest_first=True, bad_marker=404)
    return paging.listing(f"{kind}s", [view(call, doc) for doc in found], following)


def edit(call: Call, doc: Doc, given: Doc) -> Doc:
    doc.update({key.removeprefix("display_"): value for key, value in given.items()}, updated_at=long_stamp())
    return call.db.put(doc)


def add_metadata_routes(kind: str) -> None:
    @CINDER.on("GET POST PUT", f"/{kind}s/{{}}/metadata")
    def whole(call: Call, object_id: str) -> Doc:
        doc = need(kind, call, object_id)
        if call.method != "GET":
            kept = doc["metadata"] if call.method == "POST" else {}
            edit(call, doc, {"metadata": {**kept, **c.member(call, "metadata", METADATA)}})
        return {"metadata": doc["metadata"]}

    @CINDER.on("GET PUT DELETE", f"/{kind}s/{{}}/metadata/{{}}")
    def item(call: Call, object_id: str, key: str) -> Any:
        doc = need(kind, call, object_id)
        if call.method == "PUT":
            if list(pair := c.member(call, "meta", METADATA)) != [key]:
                raise Refusal(400, "Request body and URI mismatch")
            edit(call, doc, {"metadata": {**doc["metadata"], **pair}})
        if key not in doc["metadata"]:
            raise Refusal(404, f"{kind.capitalize()} {object_id} has no metadata with key {key}.")
        if call.method != "DELETE":
            return {"meta": {key: doc["metadata"][key]}}
        del doc["metadata"][key]
        edit(call, doc, {})
        return Reply(200)
