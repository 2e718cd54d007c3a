"""Lists, a page at a time."""

from collections.abc import Callable, Iterable, Sequence
from urllib.parse import urlencode

from . import work
from .store import Doc
from .web import Call, Refusal

LARGEST_PAGE = 1000
FOREIGN_ORIGIN = "https://elsewhere.invalid:8443/behind/a/proxy"


def page(
    call: Call,
    kinds: Sequence[str],
    positions: Iterable[int],
    keep: Callable[[Doc], bool] = lambda doc: True,
    *,
    newest_first: bool = False,
    size: int = LARGEST_PAGE,
    most: int = LARGEST_PAGE,
    bad_marker: int = 400,
    id_prefix: str = "",
) -> tuple[list[Doc], str | None]:
    """The documents of the page that was asked for, and the address of the next if this one is full."""
    db = call.db
    if not call.arg("limit", "0").isdecimal():
        raise Refusal(400, "Invalid input received: limit must be an integer of 0 or more", "BadRequest")
    size = min(int(call.arg("limit", "0")) or size, db.setting("page_size") or most)
    ordered = sorted(positions, reverse=newest_first)
    if marker := call.arg("marker"):
        last = next(filter(None, (db.get(kind, id_prefix + marker) for kind in kinds)), None)
        if not last:
            raise Refusal(bad_marker, f"marker [{marker}] not found", "NotFound")
        ordered = [seq for seq in ordered if (seq < last["_seq"] if newest_first else seq > last["_seq"])]
    hidden = db.setting("hidden", [])
    found: list[Doc] = []
    for seq in ordered:
        doc = db.load(seq)
        if not doc or not ("_work" in doc or keep(doc)):  # work may be what makes it match
            continue
        work.look(db, doc)
        doc = db.load(seq)
        if doc and doc["_kind"] in kinds and hidden is not True and doc["id"] not in hidden and keep(doc):
            found.append(doc)
            if len(found) == size:
                break
    found = [current for doc in found if (current := db.load(doc["_seq"]))]
    if len(found) < size:
        return found, None
    origin = FOREIGN_ORIGIN if db.setting("foreign_links") else call.origin
    query = urlencode({**call.query, "marker": found[-1]["id"].removeprefix(id_prefix)}, doseq=True)
    return found, f"{origin}{call.root}{call.path}?{query}"


def listing(key: str, items: list[Doc], following: str | None) -> Doc:
    return {key: items, **({f"{key}_links": [{"rel": "next", "href": following}]} if following else {})}


def in_scope(call: Call, kind: str) -> list[int]:
    """The caller's objects, or those that an administrator asked for with `all_tenants`."""
    if not (call.admin and call.flag("all_tenants")):
        return call.db.select(kind, "_project", [call.project])
    project = call.arg("project_id") or call.arg("tenant_id")
    return call.db.select(kind, "_project" if project else None, [project])


def has_tags(call: Call, tags: Iterable[str]) -> bool:
    """The four tag filters that Nova, Neutron and Octavia share."""
    present = {tag.lower() for tag in tags}
    for name in ("tags", "tags-any", "not-tags", "not-tags-any"):
        if name in call.query:
            wanted = set(",".join(call.query[name]).lower().split(","))
            matched = bool(wanted & present) if name.endswith("any") else wanted <= present
            if matched == name.startswith("not"):
                return False
    return True
