"""A stack's snapshots. The state knows each by its name, so its id is made from that."""

import re
import time
import uuid

from starlette.responses import Response

from ..ledger import COMPLETE, FAILED, IN_PROGRESS
from ..web.calls import Call, Json, Refusal, missing, moment, reply, route
from .changes import allows_loss, begin
from .places import STACK, Place, located

SNAPSHOTS = STACK + "/snapshots"


def _row(place: Place, name: str, status: str, created: float, copies: Json) -> Json:
    key = str(uuid.uuid5(uuid.UUID(place.entry.id), name))
    reason = {COMPLETE: "Stack SNAPSHOT completed successfully", FAILED: "it is incomplete"}.get(status, "")
    return {
        "id": key,
        "name": name,
        "status": status,
        "status_reason": reason,
        "creation_time": moment(created),
        "data": {"copies": copies},
    }


def _rows(place: Place) -> list[Json]:
    taken = place.stack.snapshots() if place.is_stored and not place.nested else []
    rows = {
        each.name: _row(
            place, each.name, COMPLETE if each.complete else FAILED, each.created, dict(each.copies)
        )
        for each in taken
    }
    for operation in place.entry.operations:
        if operation.action == "SNAPSHOT" and not place.nested:
            name = operation.details["name"]
            rows[name] = _row(place, name, IN_PROGRESS, operation.asked, {})
    return list(rows.values())


def _named(place: Place) -> Json:
    key = place.call.path["snapshot"]
    if found := next((row for row in _rows(place) if key in (row["id"], row["name"])), None):
        return found
    raise missing("Snapshot", key)


@route("GET", SNAPSHOTS)
def listing(call: Call) -> Json:
    return {"snapshots": _rows(located(call))}


@route("POST", SNAPSHOTS)
def create(call: Call) -> Json:
    place = located(call).whole()
    name = call.field("name", str) or time.strftime("snapshot-%Y%m%d-%H%M%S", time.gmtime())
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise Refusal(
            400, f"{name!r} cannot be the name of a snapshot: use at most 64 letters, digits and _ . -"
        )
    if any(row["name"] == name for row in _rows(place)):
        raise Refusal(409, f"the stack has a snapshot '{name}' already")
    return _row(place, name, IN_PROGRESS, begin(place, "SNAPSHOT", name=name).asked, {})


@route("GET", SNAPSHOTS + "/{snapshot}")
def show(call: Call) -> Json:
    return {"snapshot": _named(located(call))}


@route("DELETE", SNAPSHOTS + "/{snapshot}")
def delete(call: Call) -> Response:
    place = located(call).whole()
    begin(place, "DROP_SNAPSHOT", name=_named(place)["name"])
    return reply(None, 204)


@route("POST", SNAPSHOTS + "/{snapshot}/restore")
def restore(call: Call) -> Response:
    place = located(call).whole()
    begin(place, "RESTORE", name=_named(place)["name"], allows_loss=allows_loss(call, place.entry.tags))
    return reply({}, 202)
