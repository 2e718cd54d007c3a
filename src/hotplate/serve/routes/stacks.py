"""Looking at stacks."""

from typing import Any

from hotplate import HotplateError, Section
from ..faces import face_of, shown
from ..ledger import COMPLETE, IN_PROGRESS, Entry, Nested
from ..web.calls import Call, Json, Refusal, missing, moment, route
from ..wording import explain, in_heats_words, path_to
from .paging import filtered, next_links, paged, public
from .places import STACK, Place, located, name_of

FILTERS = {
    "id": "id",
    "name": "stack_name",
    "action": "_action",
    "status": "_state",
    "owner_id": "parent",
    "username": "stack_owner",
    "tenant": "_project",
}
ORDERS = {
    "stack_name": "stack_name",
    "stack_status": "stack_status",
    "creation_time": "creation_time",
    "updated_time": "updated_time",
}
ORDERS |= {
    "name": "stack_name",
    "status": "stack_status",
    "created_at": "creation_time",
    "updated_at": "updated_time",
}


def summary(place: Place) -> Json:
    entry, nested = place.entry, place.nested
    status, reason, updated = entry.status, entry.reason, entry.updated
    if nested:
        note = place.statuses.get(nested.address)
        status, reason = (
            (note.status, note.reason)
            if note
            else (f"INIT_{COMPLETE}" if entry.operations else f"CREATE_{COMPLETE}", "")
        )
        status = f"DELETE_{COMPLETE}" if place.deleted else status
        updated = note.time if note and not status.startswith("CREATE") else None
    return {
        "id": place.id,
        "stack_name": place.name,
        "description": "No description" if nested else entry.face.get("description", ""),
        "stack_status": status,
        "stack_status_reason": reason,
        "stack_owner": entry.owner or None,
        "stack_user_project_id": entry.project,
        "parent": nested.parent if nested else None,
        "tags": [] if nested else entry.tags,
        "creation_time": moment((nested or entry).created),
        "updated_time": moment(updated),
        "deletion_time": moment(place.deleted),
        "links": [{"rel": "self", "href": place.url}],
        "_action": status.partition("_")[0],
        "_state": status.partition("_")[2],
        "_project": entry.project,
    }


def details(entry: Entry, face: Json) -> Json:
    description = face.get("description", "")
    return {
        "description": description,
        "template_description": description,
        "parameters": face.get("parameters", {}),
        "disable_rollback": not entry.rolls_back,
        "timeout_mins": entry.minutes,
        "capabilities": [],
        "notification_topics": [],
    }


def _has_tags(call: Call, tags: list[str]) -> bool:
    for name, test, is_wanted in (
        ("tags", all, True),
        ("tags_any", any, True),
        ("not_tags", all, False),
        ("not_tags_any", any, False),
    ):
        named = [tag for given in call.query.getlist(name) for tag in given.split(",") if tag]
        if named and test(tag in tags for tag in named) != is_wanted:
            return False
    return call.flag("show_hidden") or set(tags).isdisjoint(call.service.options.hidden_tags)


def _listed(call: Call, *, in_detail: bool) -> Json:
    if call.flag("global_tenant"):
        raise Refusal(
            403, "a request sees only its own project, so global_tenant cannot be given", "Forbidden"
        )
    ledger, with_deleted = call.service.ledger, call.flag("show_deleted")
    entries = call.service.mirror.of_project(call.caller)
    entries += ledger.of_project(call.project, deleted=True) if with_deleted else []
    places = {entry.id: Place(call, entry) for entry in entries}
    for nested in (
        Nested(**each) for each in ledger.objects(call.project, "nested") if call.flag("show_nested")
    ):
        if (root := places.get(nested.stack)) and (with_deleted or not nested.deleted):
            places[nested.id] = place = Place(call, root.entry, nested)
            place.statuses = root.statuses
    chosen = [place for place in places.values() if _has_tags(call, [] if place.nested else place.entry.tags)]
    chosen.sort(key=lambda place: (place.nested or place.entry).created)
    rows = [
        summary(each) | (details(each.entry, {} if each.nested else each.entry.face) if in_detail else {})
        for each in chosen
    ]
    if wanted := call.query.getlist("status"):  # a whole status will do too
        rows = [
            row | {"_state": row["stack_status"]} if row["stack_status"] in wanted else row for row in rows
        ]
    rows = filtered(call, rows, FILTERS)
    page = list(map(public, paged(call, rows, ORDERS, "desc")))
    count = {"count": len(rows)} if call.flag("with_count") else {}
    return {"stacks": page, **next_links(call, f"{call.root}/stacks", page), **count}


@route("GET", "/stacks")
def listing(call: Call) -> Json:
    return _listed(call, in_detail=False)


@route("GET", "/stacks/detail")
def listing_in_detail(call: Call) -> Json:
    return _listed(call, in_detail=True)


def _face(place: Place) -> Json:
    return face_of(place.section(place.outline())) if place.nested else place.entry.face


@route("GET", STACK)
def show(call: Call) -> Json:
    place = located(call)
    face = _face(place)
    stack = public(summary(place)) | details(place.entry, face)
    if call.flag("resolve_outputs", True) and not place.deleted:
        # Clients poll this, and outputs cost requests to the cloud.
        is_read = not stack["stack_status"].endswith(IN_PROGRESS)
        stack["outputs"] = _outputs(place, face.get("outputs", {}), is_read=is_read)
    return {"stack": stack}


@route("GET", STACK + "/outputs")
def output_list(call: Call) -> Json:
    texts = _face(located(call)).get("outputs", {})
    return {"outputs": [{"output_key": key, "description": text} for key, text in texts.items()]}


@route("GET", STACK + "/outputs/{key:path}")
def output(call: Call) -> Json:
    place, key = located(call), call.path["key"]
    if key not in (texts := _face(place).get("outputs", {})):
        raise missing("Output", key)
    return {"output": _outputs(place, {key: texts[key]}, is_read=True)[0]}


def _outputs(place: Place, descriptions: Json, *, is_read: bool) -> list[Json]:
    section, faults = Section("", ""), dict[str, Any]()
    try:
        if is_read and descriptions:
            section = place.section(place.outline(outputs_of=place.address))
            faults = {key: _fault(place, section, key) for key in section.faults}
    except HotplateError as error:  # the stack's status is worth having, even so
        faults = dict.fromkeys(descriptions, explain(error.problems))
    return [
        {
            "output_key": key,
            "description": text,
            "output_value": shown(section.outputs.get(key), with_secrets=place.call.sees_secrets),
            **({"output_error": faults[key]} if key in faults else {}),
        }
        for key, text in descriptions.items()
    ]


def _fault(place: Place, section: Section, key: str) -> str:
    problem = section.faults[key][0]
    if problem.address and place.depth_of(problem.address) is not None:
        path = path_to(problem, place.stack.inputs(reveal=True).files)
        if path[:1] == ["outputs"] and path[1:]:
            return f"Error in {name_of(problem.address)} output {path[1]}: {in_heats_words(problem)}"
    return in_heats_words(problem)
