"""Software configs and deployments: those that are made here, and those of stacks, which can only be read."""

import time
from collections.abc import Iterator, Mapping

from starlette.responses import Response

from hotplate import Part
from ..faces import shown
from ..ledger.entries import new_id
from ..web.calls import Call, Json, Refusal, missing, moment, reply, route
from .paging import paged
from .places import ID, Place

CONFIG, DEPLOYMENT = "Software Config", "Deployment"
OF_CONFIG = {
    "name": (str,),
    "group": (str,),
    "config": (str, dict),
    "inputs": (list,),
    "outputs": (list,),
    "options": (dict,),
}
OF_DEPLOYMENT = {
    "config_id": (str,),
    "action": (str,),
    "status": (str,),
    "status_reason": (str,),
    "input_values": (dict,),
    "output_values": (dict,),
}
MOST_BYTES = 32 << 20
EACH_STACK = 10  # a project may keep this many of either for each stack that it may have


def _given(call: Call, fields: Mapping[str, tuple[type, ...]]) -> Json:
    return {name: value for name, kinds in fields.items() if (value := call.field(name, *kinds)) is not None}


def _stored(call: Call, kind: str) -> list[Json]:
    return sorted(call.service.ledger.objects(call.project, kind), key=lambda each: each["creation_time"])


def _find(call: Call, kind: str, key: str) -> Json | None:
    return (
        next(iter(call.service.ledger.objects(call.project, kind, id=key)), None)
        if ID.fullmatch(key)
        else None
    )


def _own(call: Call, kind: str, key: str) -> Json:
    if found := _find(call, kind, key):
        return found
    raise missing(kind, key)


def _refuse_if_full(call: Call, kind: str) -> None:
    (count, size), most = (
        call.service.ledger.usage(call.project, kind),
        call.service.options.max_stacks * EACH_STACK,
    )
    if count >= most or size + len(call.data) > MOST_BYTES:
        raise Refusal(
            400,
            f"a project can keep {most} of these, with {MOST_BYTES >> 20} MiB in all",
            "RequestLimitExceeded",
        )


def _add(call: Call, kind: str, document: Json) -> Json:
    _refuse_if_full(call, kind)
    document = {**document, "id": new_id(), "creation_time": moment(time.time())}
    call.service.ledger.put(call.project, kind, {document["id"]: document})
    return document


def _for_caller(call: Call, document: Json) -> Json:
    """Scripts and their values often hold secrets."""
    hidden: Json = (
        {}
        if call.sees_secrets
        else {"config": None, "inputs": [], "input_values": {}, "output_values": {}, "options": {}}
    )
    return {**document, **{key: value for key, value in hidden.items() if key in document}}


def _of_stacks(call: Call) -> Iterator[tuple[Json, Json]]:
    """Each deployment, with its config."""
    for entry in call.service.mirror.of_project(call.caller):
        place = Place(call, entry)
        if any(note.type.endswith("Deployment") for note in place.statuses.values()):
            own = [
                at
                for at, part in place.outline().parts.items()
                if part.id and "deploy_stdout" in part.attributes
            ]
            parts = place.outline(attributes_of=own).parts
            yield from (_deployed(place, parts[address]) for address in own if address in parts)


def _deployed(place: Place, part: Part) -> tuple[Json, Json]:
    note, given = place.status_of(part), shown(dict(part.properties), with_secrets=False)
    config = given["config"] if isinstance(given.get("config"), dict) else {}
    both = {"id": part.id, "creation_time": moment(part.created)}
    deployment = {
        "server_id": given.get("server"),
        "config_id": part.id,
        "action": note.status.partition("_")[0],
        "status": note.status.partition("_")[2],
        "status_reason": note.reason,
        "input_values": given.get("input_values") or {},
        "output_values": shown(part.attributes.get("run"), with_secrets=False) or {},
        "updated_time": moment(note.time),
    }
    usual = {
        "name": part.address,
        "group": "Heat::Ungrouped",
        "config": "",
        "inputs": [],
        "outputs": [],
        "options": {},
    }
    return deployment | both, {key: config.get(key, value) for key, value in usual.items()} | both


def _shown(call: Call, kind: str) -> Json:
    """The one that the path names, whether it was made through the API or by a stack."""
    key = call.path["id"]
    found = _find(call, kind, key)
    if not found:
        declared = (config if kind == CONFIG else deployment for deployment, config in _of_stacks(call))
        found = next((each for each in declared if each["id"] == key), None)
    return _for_caller(call, found or _own(call, kind, key))


@route("GET", "/software_configs")
def configs(call: Call) -> Json:
    rows = [
        {key: each[key] for key in ("id", "name", "group", "creation_time")} for each in _stored(call, CONFIG)
    ]
    return {"software_configs": paged(call, rows, {}, "asc")}


@route("POST", "/software_configs")
def create_config(call: Call) -> Json:
    usual: Json = {
        "name": None,
        "group": "Heat::Ungrouped",
        "config": "",
        "inputs": [],
        "outputs": [],
        "options": {},
    }
    return {"software_config": _add(call, CONFIG, usual | _given(call, OF_CONFIG))}


@route("GET", "/software_configs/{id}")
def config(call: Call) -> Json:
    return {"software_config": _shown(call, CONFIG)}


@route("DELETE", "/software_configs/{id}")
def delete_config(call: Call) -> Response:
    key = _own(call, CONFIG, call.path["id"])["id"]
    if any(each["config_id"] == key for each in _stored(call, DEPLOYMENT)):
        raise Refusal(
            400,
            f"Software config with id {key} can not be deleted as it is referenced.",
            "InvalidRestrictedAction",
        )
    call.service.ledger.drop(call.project, key)
    return reply(None, 204)


@route("GET", "/software_deployments")
def deployments(call: Call) -> Json:
    server, rows = (
        call.query.get("server_id"),
        [*_stored(call, DEPLOYMENT), *(each for each, _ in _of_stacks(call))],
    )
    return {
        "software_deployments": [_for_caller(call, row) for row in rows if server in (None, row["server_id"])]
    }


@route("GET", "/software_deployments/metadata/{server}")
def metadata(call: Call) -> Json:
    own = (each for each in _stored(call, DEPLOYMENT) if each["server_id"] == call.path["server"])
    found = [_own(call, CONFIG, each["config_id"]) for each in own]
    found += [config for each, config in _of_stacks(call) if each["server_id"] == call.path["server"]]
    return {
        "metadata": [_for_caller(call, each) for each in sorted(found, key=lambda each: each["name"] or "")]
    }


@route("POST", "/software_deployments")
def create_deployment(call: Call) -> Json:
    given, server = _given(call, OF_DEPLOYMENT), call.field("server_id", str)
    if not (server and "config_id" in given):
        raise Refusal(400, "a deployment needs a server_id and a config_id")
    _own(call, CONFIG, given["config_id"])
    usual: Json = {
        "action": "INIT",
        "status": "COMPLETE",
        "status_reason": "",
        "input_values": {},
        "output_values": None,
    }
    return {
        "software_deployment": _add(
            call, DEPLOYMENT, usual | given | {"server_id": server, "updated_time": None}
        )
    }


@route("GET", "/software_deployments/{id}")
def deployment(call: Call) -> Json:
    return {"software_deployment": _shown(call, DEPLOYMENT)}


@route("PUT", "/software_deployments/{id}")
def update_deployment(call: Call) -> Json:
    changed: Json = (
        _own(call, DEPLOYMENT, call.path["id"])
        | _given(call, OF_DEPLOYMENT)
        | {"updated_time": moment(time.time())}
    )
    _own(call, CONFIG, changed["config_id"])
    _refuse_if_full(call, DEPLOYMENT)
    call.service.ledger.put(call.project, DEPLOYMENT, {changed["id"]: changed})
    return {"software_deployment": changed}


@route("DELETE", "/software_deployments/{id}")
def delete_deployment(call: Call) -> Response:
    call.service.ledger.drop(call.project, _own(call, DEPLOYMENT, call.path["id"])["id"])
    return reply(None, 204)
