"""A plan in the form of Heat's previews."""

from collections import defaultdict
from typing import Any

from hotplate import Action, Outline, Part
from hotplate.model.graph import ancestry, parent_address
from ..faces import face_of, shown
from ..ledger import Entry
from ..web.calls import Call, Json, moment
from .places import Place, holder_of, name_of
from .resources import required_by
from .stacks import details

NO_ID = "None"
KINDS = {Action.CREATE: "added", Action.IMPORT: "added", Action.REPLACE: "replaced"}
KINDS |= dict.fromkeys((Action.DELETE, Action.RETAIN), "deleted")


def _resource(call: Call, part: Part, stack_name: str, stack_id: str, needed_by: list[str]) -> Json:
    name, identity = (
        name_of(part.address),
        {"stack_name": stack_name, "stack_id": stack_id, "tenant": call.project},
    )
    is_new = part.status == "absent"
    return {
        "resource_name": name,
        "resource_type": part.type,
        "resource_action": "INIT" if is_new else "CREATE",
        "resource_status": "COMPLETE",
        "resource_status_reason": "",
        "resource_identity": {**identity, "path": f"/resources/{name}"},
        "stack_identity": {**identity, "path": ""},
        "stack_name": stack_name,
        "physical_resource_id": part.id or "",
        "description": "",
        "creation_time": moment(part.created),
        "updated_time": None,
        "required_by": needed_by,
        "metadata": shown(dict(part.metadata), with_secrets=False),
        "properties": shown(dict(part.properties), with_secrets=False),
        "attributes": dict.fromkeys(part.attributes),
        **({"parent_resource": name_of(parent)} if (parent := parent_address(part.address)) else {}),
    }


def of_create(call: Call, entry: Entry, outline: Outline) -> Json:
    """What is inside a resource stands in its place, as a list."""
    needs, lists = required_by(outline), defaultdict[str, list[Any]](list)
    for address, part in outline.parts.items():
        parent = parent_address(address)
        name = "-".join([entry.name, *map(name_of, reversed(list(ancestry(parent))))])
        lists[parent].append(
            lists[address] if part.inside else _resource(call, part, name, NO_ID, needs[address])
        )
    face = face_of(outline.top)
    face["parameters"]["OS::stack_id"] = NO_ID
    own = {
        "id": NO_ID,
        "stack_name": entry.name,
        "parent": None,
        "tags": entry.tags,
        "stack_owner": entry.owner,
    }
    times = {"creation_time": moment(entry.created), "updated_time": None, "deletion_time": None}
    links = [{"rel": "self", "href": f"{call.root}/stacks/{entry.name}/{NO_ID}"}]
    outputs = [{"output_key": key, "description": text} for key, text in face["outputs"].items()]
    return {
        **own,
        **times,
        **details(entry, face),
        "links": links,
        "outputs": outputs,
        "resources": lists[""],
    }


def of_update(place: Place, outline: Outline) -> Json:
    """Beyond Heat's keys, each resource has `erases`: what data the update would cost it."""
    assert outline.plan
    kinds: dict[str, set[str]] = defaultdict(set)
    losses: dict[str, list[str]] = defaultdict(list)
    for change in outline.plan.changes:
        kinds[change.address].add(KINDS.get(change.action, "updated"))
        for address in ancestry(change.address):
            kinds[address] |= set() if address == change.address else {"updated"}
            losses[address] += [f"{change.address}: {change.loses}"] if change.loses else []
    needs, found = required_by(outline), dict[str, list[Json]]()
    for kind in ("added", "deleted", "replaced", "updated", "unchanged"):
        found[kind] = []
    for address, part in outline.parts.items():
        if place.depth_of(address) and not place.call.flag("show_nested"):
            continue
        kind = "added" if part.status == "absent" else "" if part.is_declared else "deleted"
        kind = kind or next((each for each in found if each in kinds[address]), "unchanged")
        holder = holder_of(outline, address)
        found[kind].append(
            _resource(place.call, part, holder.name, holder.id, needs[address]) | {"erases": losses[address]}
        )
    return found
