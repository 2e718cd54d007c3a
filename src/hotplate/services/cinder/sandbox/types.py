"""Volume types."""

from hotplate.sandbox import checks as c
from hotplate.sandbox import paging
from hotplate.sandbox.apis import CINDER
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, Reply, admin_only, new_id

KIND, DEFAULT, PUBLIC = "volume type", "__DEFAULT__", "os-volume-type-access:is_public"
_SPECS = c.map_of(c.text(255, 1, r"[a-zA-Z0-9\-_:. /]+"), c.TEXT)
_SPECS_FOR_ALL = ("multiattach", "RESKEY:availability_zones", "replication_enabled")
_NAME = c.text(255, 1, r"(?s).*\S.*")


def _usable(call: Call, doc: Doc) -> bool:
    return bool(doc["is_public"]) or call.project in doc["_access"]


def need_type(call: Call, text: str, *, by_name: bool = False) -> Doc:
    doc = call.db.get(KIND, text) or (call.db.first(KIND, "name", text) if by_name else None)
    if not doc or not (call.admin or _usable(call, doc)):
        raise Refusal(404, f"Volume type {'with name ' * by_name}{text} could not be found.")
    return doc


def _view(call: Call, doc: Doc) -> Doc:
    specs = {key: value for key, value in doc["extra_specs"].items() if call.admin or key in _SPECS_FOR_ALL}
    return {
        **shown(doc),
        "extra_specs": specs,
        PUBLIC: doc["is_public"],
        **({"qos_specs_id": None} if call.admin and call.method == "GET" else {}),
    }


def _check_name(db: Store, doc: Doc) -> None:
    if (other := db.first(KIND, "name", doc["name"])) and other["id"] != doc["id"]:
        raise Refusal(409, f"Volume Type {doc['name']} already exists.")


def make_type(db: Store, given: Doc) -> Doc:
    doc = {"id": given.get("id") or new_id(), "name": given["name"], "description": given.get("description")}
    _check_name(db, doc)
    return db.add(
        KIND,
        None,
        {
            **doc,
            "is_public": given.get(PUBLIC, True),
            "extra_specs": given.get("extra_specs") or {},
            "_access": [],
        },
    )


@CINDER.on("POST", "/types")
def create(call: Call) -> Doc:
    fields = {"name": _NAME, "description": c.NOTE, "extra_specs": c.optional(_SPECS), PUBLIC: c.boolean}
    given = c.body(call, "volume_type", fields, ["name"], c.anything)
    admin_only(call, "volume_extension:type_create")
    return {"volume_type": _view(call, make_type(call.db, {**given, "id": None}))}


@CINDER.on("GET", "/types")
def list_types(call: Call) -> Doc:
    public = call.arg("is_public", "true").lower() if call.admin else "true"

    def keep(doc: Doc) -> bool:
        return public == "none" or (
            _usable(call, doc) if c.checked("is_public", public, c.boolean) else not doc["is_public"]
        )

    found, following = paging.page(call, [KIND], call.db.select(KIND), keep, newest_first=True)
    links = {"volume_type_links": [{"rel": "next", "href": following}]} if following else {}
    return {"volume_types": [_view(call, doc) for doc in found], **links}


@CINDER.on("GET", "/types/{}")
def show(call: Call, type_id: str) -> Doc:
    default = type_id == "default"
    return {"volume_type": _view(call, need_type(call, DEFAULT if default else type_id, by_name=default))}


@CINDER.on("PUT", "/types/{}")
def update(call: Call, type_id: str) -> Doc:
    given = c.body(
        call,
        "volume_type",
        {"name": c.optional(_NAME), "description": c.NOTE, "is_public": c.optional(c.boolean)},
    )
    admin_only(call, "volume_extension:type_update")
    if not (changes := {key: value for key, value in given.items() if value is not None}):
        raise Refusal(400, "Specify volume type name, description, is_public or a combination thereof.")
    _check_name(call.db, doc := {**need_type(call, type_id), **changes})
    return {"volume_type": _view(call, call.db.put(doc))}


@CINDER.on("DELETE", "/types/{}")
def delete(call: Call, type_id: str) -> Reply:
    admin_only(call, "volume_extension:type_delete")
    doc = need_type(call, type_id)
    if doc["name"] == DEFAULT or call.db.first("volume", "_keys", type_id):
        raise Refusal(400, "Target volume type is still in use.")
    call.db.remove(doc)
    return Reply(202)


@CINDER.on("GET POST", "/types/{}/extra_specs")
def extra_specs(call: Call, type_id: str) -> Doc:
    doc = need_type(call, type_id)
    if call.method == "GET":
        return {"extra_specs": _view(call, doc)["extra_specs"]}
    return {"extra_specs": _change_specs(call, doc, c.member(call, "extra_specs", _SPECS))}


def _change_specs(call: Call, doc: Doc, specs: Doc) -> Doc:
    admin_only(call, "volume_extension:types_extra_specs:update")
    if call.db.first("volume", "_keys", doc["id"]):
        raise Refusal(400, "Volume Type is currently in use.")
    doc["extra_specs"] = {
        key: value for key, value in {**doc["extra_specs"], **specs}.items() if value is not None
    }
    call.db.put(doc)
    return specs


@CINDER.on("GET PUT DELETE", "/types/{}/extra_specs/{}")
def extra_spec(call: Call, type_id: str, key: str) -> Reply:
    doc = need_type(call, type_id)
    if call.method == "PUT":
        return Reply(
            200, _change_specs(call, doc, c.checked("body", call.json(), c.shape({key: c.TEXT}, [key])))
        )
    if key not in _view(call, doc)["extra_specs"]:
        raise Refusal(404, f"Volume Type {type_id} has no extra specs with key {key}.")
    if call.method == "GET":
        return Reply(200, {key: doc["extra_specs"][key]})
    _change_specs(call, doc, {key: None})
    return Reply(202)


@CINDER.on("GET", "/types/{}/os-volume-type-access")
def list_access(call: Call, type_id: str) -> Doc:
    admin_only(call, "volume_extension:volume_type_access:get_all_for_type")
    if (doc := need_type(call, type_id))["is_public"]:
        raise Refusal(404, "Access list not available for public volume types.")
    return {
        "volume_type_access": [
            {"volume_type_id": type_id, "project_id": project} for project in doc["_access"]
        ]
    }


@CINDER.on("POST", "/types/{}/action")
def change_access(call: Call, type_id: str) -> Reply:
    action = c.action(call, ("addProjectAccess", "removeProjectAccess"))
    admin_only(call, f"volume_extension:volume_type_access:{action}")
    doc, project = need_type(call, type_id), c.body(call, action, {"project": c.NAME}, ["project"])["project"]
    adding = action == "addProjectAccess"
    if doc["is_public"]:
        raise Refusal(
            400, "Invalid volume type: Type access modification is not applicable to public volume type."
        )
    if adding == (project in doc["_access"]):
        raise Refusal(
            409 if adding else 404,
            f"Volume type access for {type_id} / {project} {'already exists' if adding else 'not found'}.",
        )
    doc["_access"] = [other for other in doc["_access"] if other != project] + [project] * adding
    call.db.put(doc)
    return Reply(202)
