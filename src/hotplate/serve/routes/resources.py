"""A stack's resources."""

import json
from collections import defaultdict
from contextlib import suppress

from hotplate import HotplateError, Outline, Part
from hotplate.model.graph import ancestry, parent_address
from ..faces import shown
from ..ledger import COMPLETE, FAILED, Note
from ..web.calls import Call, Json, Refusal, moment, route
from .alarms import postable
from .paging import filtered, public
from .places import STACK, Place, holder_of, located, name_of, resource_url, stack_url

RESOURCE = STACK + "/resources/{resource:path}"
FILTERS = {
    "name": "resource_name",
    "type": "resource_type",
    "status": "_state",
    "action": "_action",
    "id": "resource_name",
    "physical_resource_id": "physical_resource_id",
}
DEEPEST = 100


def depth_asked(call: Call) -> int:
    return DEEPEST if call.query.get("nested_depth") == "MAX" else call.number("nested_depth") or 0


def required_by(outline: Outline) -> dict[str, list[str]]:
    """For each address, the names of those beside it that need it, or something inside it."""
    found: dict[str, list[str]] = defaultdict(list)
    for address, part in outline.parts.items():
        needed = {each for other in part.requires for each in ancestry(other.rstrip("/"))}
        for other in needed - {address}:
            if parent_address(other) == parent_address(address):
                found[other].append(name_of(address))
    return found


def _resource(place: Place, outline: Outline, part: Part, needed_by: list[str]) -> Json:
    call, note, name = place.call, place.status_of(part), name_of(part.address)
    holder = stack_url(call, holder_of(outline, part.address) if "/" in part.address else place.entry)
    links = [{"rel": "self", "href": resource_url(holder, part.address)}, {"rel": "stack", "href": holder}]
    is_nested = part.inside and note.status != f"INIT_{COMPLETE}"
    return {
        "resource_name": name,
        "logical_resource_id": name,
        "physical_resource_id": part.inside.id if part.inside and is_nested else part.id or "",
        "resource_type": part.type,
        "resource_status": note.status,
        "resource_status_reason": note.reason,
        "creation_time": moment(part.created or place.entry.created),
        "updated_time": moment(note.time),
        "required_by": needed_by,
        "links": links
        + ([{"rel": "nested", "href": stack_url(call, part.inside)}] if part.inside and is_nested else []),
        **({"parent_resource": name_of(parent)} if (parent := parent_address(part.address)) else {}),
        "_action": note.status.partition("_")[0],
        "_state": note.status.partition("_")[2],
    }


def _detail(place: Place, part: Part) -> Json:
    return {
        "description": "",
        "attributes": shown(dict(part.attributes), with_secrets=place.call.sees_secrets),
    }


def _with_attributes(place: Place, outline: Outline, parts: list[Part]) -> Outline:
    with suppress(HotplateError):  # their statuses are worth having, even so
        return place.outline(attributes_of=[part.address for part in parts if part.status != "absent"])
    return outline


@route("GET", STACK + "/resources")
def listing(call: Call) -> Json:
    place, most = located(call), depth_asked(call)
    if unknown := call.query.keys() - {*FILTERS, "nested_depth", "with_detail"}:
        raise Refusal(400, f"resources cannot be filtered by {min(unknown)}, only by {', '.join(FILTERS)}")
    outline = place.outline()
    needs = required_by(outline)
    parts = [
        part
        for at, part in outline.parts.items()
        if (depth := place.depth_of(at)) is not None and depth <= most
    ]
    rows = [_resource(place, outline, part, needs[part.address]) for part in parts]
    if call.flag("with_detail"):
        read = _with_attributes(place, outline, parts).parts
        rows = [
            row | _detail(place, read.get(part.address, part)) for row, part in zip(rows, parts, strict=True)
        ]
    return {"resources": list(map(public, filtered(call, rows, FILTERS)))}


@route("GET", RESOURCE + "/metadata")
def metadata(call: Call) -> Json:
    place = located(call)
    address = place.part(place.outline(), call.path["resource"]).address
    part = place.part(place.outline(attributes_of=[address]), call.path["resource"])
    found = shown(dict(part.metadata), with_secrets=call.sees_secrets)
    if part.polled and call.sees_secrets:
        found |= shown(part.polled, with_secrets=True)
        found["deployments"] = [postable(call, each) for each in found.get("deployments", ())]
    for policy in place.stack.policies() if "alarm_url" in part.attributes or part.inside else ():
        if address in (policy.address, policy.group):
            found["scaling_in_progress"] = any(each.action == "SIGNAL" for each in place.entry.operations)
            found |= (
                {"cooldown_end": {end.replace(tzinfo=None).isoformat(timespec="microseconds"): "scaled"}}
                if (end := policy.cooldown_end)
                else {}
            )
    return {"metadata": found}


@route("GET", RESOURCE)
def show(call: Call) -> Json:
    place = located(call)
    part = place.part(outline := place.outline(), call.path["resource"])
    row = _resource(place, outline, part, required_by(outline)[part.address])
    read = _with_attributes(place, outline, [part]).parts.get(part.address, part)
    return {"resource": public(row) | _detail(place, read)}


@route("PATCH", RESOURCE)
def mark(call: Call) -> None:
    """The next update replaces it, with all that is inside it."""
    place = located(call)
    if unknown := call.body.keys() - {"mark_unhealthy", "resource_status_reason"}:
        raise Refusal(400, f"a resource's {json.dumps(min(unknown))} cannot be set")
    if "mark_unhealthy" not in call.body:
        raise Refusal(400, "the body needs mark_unhealthy")
    part = place.part(outline := place.outline(), call.path["resource"])
    is_unhealthy, was = call.flag("mark_unhealthy"), place.status_of(part).status
    reason = call.field("resource_status_reason", str) or "state changed by resource_mark_unhealthy api"
    inside = (each for each in outline.parts.values() if part.address in ancestry(each.address))
    objects = {each.address: each.id for each in inside if each.id and not each.inside}
    with call.service.ledger.changing(place.entry.id) as change:
        entry = change.entry
        if entry.operations:
            raise Refusal(409, f"Stack {entry.name} already has an action in progress.", "ActionInProgress")
        others = {address: old for address, old in entry.unhealthy.items() if address not in objects}
        entry.unhealthy = others | (objects if is_unhealthy else {})
        if is_unhealthy or was == f"CHECK_{FAILED}":
            status = f"CHECK_{FAILED if is_unhealthy else COMPLETE}"
            change.notes.append(Note(part.address, status, reason[:255], part.id or "", part.type))
