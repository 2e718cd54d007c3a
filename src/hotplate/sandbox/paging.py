"""Lists, a page at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal
from urllib.parse import urlencode

from hotplate.model.classes import dataclass
from . import work
from .store import Doc, Store
from .web import Call, Refusal

LARGEST_PAGE = 1000
FOREIGN_ORIGIN = "https://elsewhere.invalid:8443/behind/a/proxy"


@dataclass(frozen=True)
class Style:
    by: Literal["marker", "offset", "nothing"] = "marker"
    # The next page is named in `THINGS_links: [{rel, href}]`, in `links: {next}`, or in `next`.
    links: Literal["list", "object", "top", "none"] = "list"
    size: int = LARGEST_PAGE  # unless a limit is asked for
    most: int = LARGEST_PAGE
    newest_first: bool = False
    bad_marker: int = 400
    id_prefix: str = ""  # what the stored ids have before a marker


PLAIN = Style()


def is_shown(db: Store, doc: Doc) -> bool:
    hidden = db.setting("hidden", [])
    return hidden is not True and doc["id"] not in hidden


def _number(call: Call, name: str) -> int:
    if not call.arg(name, "0").isdecimal():
        raise Refusal(400, f"Invalid input received: {name} must be an integer of 0 or more", "BadRequest")
    return int(call.arg(name, "0"))


def page(
    call: Call,
    kinds: Sequence[str],
    positions: Iterable[int],
    keep: Callable[[Doc], bool],
    style: Style = PLAIN,
) -> tuple[list[Doc], str | None]:
    """The documents of the page that was asked for, and the address of the next if there may be one."""
    db, ordered = call.db, sorted(positions, reverse=style.newest_first)

    def matching() -> Iterator[Doc]:
        for seq in ordered:
            if (doc := db.load(seq)) and ("_work" in doc or keep(doc)):  # work may be what makes it match
                work.look(db, doc)
                doc = db.load(seq)
                if (
                    doc
                    and doc["_kind"] in kinds
                    and (style.by == "nothing" or is_shown(db, doc))
                    and keep(doc)
                ):
                    yield doc

    if style.by == "nothing":
        return list(matching()), None
    # Without a link, a client could not tell a page that was cut short from the last.
    most = (style.links != "none" and db.setting("page_size")) or style.most
    size, start = min(_number(call, "limit") or style.size, most), 0
    if style.by == "offset":
        start = _number(call, "offset")
    elif marker := call.arg("marker"):
        if not (last := next(filter(None, (db.get(kind, style.id_prefix + marker) for kind in kinds)), None)):
            raise Refusal(style.bad_marker, f"marker [{marker}] not found", "NotFound")
        ordered = [
            seq for seq in ordered if (seq < last["_seq"] if style.newest_first else seq > last["_seq"])
        ]
    rest = matching()
    taken = list(islice(rest, min(start, len(ordered)), min(start + size, len(ordered))))
    found = [current for doc in taken if (current := db.load(doc["_seq"]))]
    if len(found) < size or (style.by == "offset" and not next(rest, None)):
        return found, None
    place = start + size if style.by == "offset" else found[-1]["id"].removeprefix(style.id_prefix)
    origin = FOREIGN_ORIGIN if db.setting("foreign_links") else call.origin
    return found, f"{origin}{call.root}{call.path}?{urlencode({**call.query, style.by: place}, doseq=True)}"


def listing(call: Call, key: str, items: list[Doc], following: str | None, style: Style = PLAIN) -> Doc:
    onward = {"next": following} if following else {}
    links: dict[str, Doc] = {
        "list": {f"{key}_links": [{"rel": "next", "href": following}]} if following else {},
        "object": {"links": {"self": call.url() + call.path, **onward}},
        "top": onward,
    }
    return {key: items, **links.get(style.links, {})}


def in_scope(call: Call, kind: str) -> list[int]:
    """The caller's objects, or those that an administrator asked for with `all_tenants`."""
    if not (call.admin and call.flag("all_tenants")):
        return call.db.select(kind, "_project", [call.project])
    project = call.arg("project_id") or call.arg("tenant_id")
    return call.db.select(kind, "_project" if project else None, [project])


def has_tags(call: Call, tags: Iterable[str]) -> bool:
    """The four tag filters that several services share."""
    present = {tag.lower() for tag in tags}
    for name in ("tags", "tags-any", "not-tags", "not-tags-any"):
        if name in call.query:
            wanted = set(",".join(call.query[name]).lower().split(","))
            matched = bool(wanted & present) if name.endswith("any") else wanted <= present
            if matched == name.startswith("not"):
                return False
    return True
