"""What volumes and snapshots share: quotas, lists and metadata."""

import ast
from collections.abc import Callable, Mapping

from hotplate.sandbox import paging, quotas
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import Collection, Field
from hotplate.sandbox.metadata import add_routes
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, long_stamp
from . import CINDER

METADATA = s.map_of(s.NAME, s.TEXT)
TEXTS = dict.fromkeys(("name", "description", "display_name", "display_description"), Field(s.NOTE))


_NOT_FILTERS = {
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


def usage(plural: str, size: int, type_name: str) -> dict[str, int]:
    return {plural: 1, "gigabytes": size, f"{plural}_{type_name}": 1, f"gigabytes_{type_name}": size}


def check_quota(db: Store, project: str, wanted: dict[str, int], size: int) -> None:
    if 0 <= (most := quotas.limit(db, project, "per_volume_gigabytes")) < size:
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


class Stored(Collection):
    api, detail = CINDER, True
    filters: tuple[str, ...]
    times = ("created_at", "updated_at")
    statuses = {"create": 202, "delete": 202}
    pending: Mapping[str, Doc] = {"delete": {"status": "deleting"}}
    pages = paging.Style(newest_first=True, bad_marker=404)

    def __init__(self) -> None:
        self.key, self.title, self.path = self.kind, self.kind.title(), f"{self.kind}s"
        super().__init__()
        add_routes(
            CINDER, self.path + "/{}/metadata", METADATA, self._metadata, self._set_metadata, deleted=200
        )

    def _metadata(self, call: Call, object_id: str) -> Doc:
        return dict(self.need(call, object_id)["metadata"])

    def _set_metadata(self, call: Call, object_id: str, metadata: Doc) -> None:
        edit(call, self.need(call, object_id), {"metadata": metadata})

    def prepare(self, call: Call, doc: Doc) -> None:
        for key in ("name", "description"):
            doc.setdefault(key, doc.pop(f"display_{key}", None))
        doc["metadata"] = doc.get("metadata") or {}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        edit(call, doc, given)

    def lists_everyone(self, call: Call) -> bool:
        return call.admin and call.flag("all_tenants")

    def selector(self, call: Call) -> Callable[[Doc], bool]:
        unknown = call.query.keys() - _NOT_FILTERS - {*self.filters, "metadata"}
        if call.version >= 31 and not call.admin and unknown:
            raise Refusal(400, f"Invalid filters {','.join(sorted(unknown))} are found in query options.")
        try:
            metadata = dict(ast.literal_eval(call.arg("metadata", "{}")))
        except (ValueError, SyntaxError, TypeError):
            raise Refusal(400, "Invalid filter: metadata is not a dictionary.") from None
        selected, scope = super().selector(call), set(paging.in_scope(call, self.kind))
        return lambda doc: (
            doc["_seq"] in scope
            and selected(doc)
            and metadata.items() <= doc["metadata"].items()
            and (not call.admin or call.arg("id", doc["id"]) == doc["id"])
        )


def edit(call: Call, doc: Doc, given: Doc) -> Doc:
    doc.update({key.removeprefix("display_"): value for key, value in given.items()}, updated_at=long_stamp())
    return call.db.put(doc)
