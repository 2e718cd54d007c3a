"""A stack's events."""

from hotplate.model.graph import child_address, parent_address
from ..ledger import Nested, Note
from ..ledger.entries import event_id
from ..web.calls import Call, Json, missing, moment, route
from ..work.statuses import STACK as STACK_TYPE
from .paging import filtered, paged, public
from .places import ID, STACK, Place, located, name_of, resource_url, stack_url
from .resources import RESOURCE, depth_asked

FILTERS = {
    "resource_name": "resource_name",
    "resource_type": "_type",
    "resource_action": "_action",
    "resource_status": "_state",
}
ORDERS = {"event_time": "event_time", "resource_type": "_type"}


def _number(event: str) -> int:
    return int(event[-12:], 16) if ID.fullmatch(event) else 0


def _event(place: Place, nested: dict[str, Nested], note: Note) -> Json:
    is_own, inner = note.address == place.address, nested.get(note.address)
    holder = (
        place.url
        if is_own
        else stack_url(place.call, nested.get(parent_address(note.address)) or place.entry)
    )
    name = place.name if is_own else name_of(note.address)
    key = event_id(place.entry.id, note)
    resource = resource_url(holder, child_address("", name))
    links = {"self": f"{resource}/events/{key}", "resource": resource, "stack": holder}
    if (
        "nested_depth" in place.call.query
    ):  # by which clients tell that they need not walk the tree themselves
        links["root_stack"] = stack_url(place.call, place.entry)
    return {
        "id": key,
        "event_time": moment(note.time),
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": place.id if is_own else inner.id if inner else note.id,
        "resource_status": note.status,
        "resource_status_reason": note.reason,
        "links": [{"rel": rel, "href": href} for rel, href in links.items()],
        "_type": STACK_TYPE if is_own else inner.type if inner else note.type,
        "_action": note.status.partition("_")[0],
        "_state": note.status.partition("_")[2],
    }


def _events(call: Call, after: int = 0) -> list[Json]:
    place, most = located(call), depth_asked(call)
    notes = [
        note
        for note in call.service.ledger.notes(place.entry.id, after)
        if note.address == place.address
        or ((depth := place.depth_of(note.address)) is not None and depth <= most)
    ]
    nested = call.service.mirror.nested(place.entry) if notes else {}
    rows = [_event(place, nested, note) for note in notes]
    if (name := call.path.get("resource")) is not None:
        rows = [row for row in rows if row["resource_name"] == name]
        if not (rows or after or name == place.name):
            place.part(place.outline(), name)
    return rows


@route("GET", STACK + "/events")
@route("GET", RESOURCE + "/events")
def listing(call: Call) -> Json:
    marker, is_rising = _number(call.query.get("marker", "")), call.query.get("sort_dir", "asc") == "asc"
    if marker and is_rising and call.query.get("sort_keys", "event_time") == "event_time":
        page = filtered(call, _events(call, marker), FILTERS)[: call.number("limit")]
    else:
        page = paged(call, filtered(call, _events(call), FILTERS), ORDERS, "asc")
    return {"events": list(map(public, page))}


@route("GET", RESOURCE + "/events/{event}")
def show(call: Call) -> Json:
    key = call.path["event"]
    for row in _events(call, max(0, _number(key) - 1))[:1]:
        if row["id"] == key:
            return {"event": public(row) | {"resource_type": row["_type"], "resource_properties": {}}}
    raise missing("Event", key)
