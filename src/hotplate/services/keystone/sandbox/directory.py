"""Domains, projects, users, roles, their assignments, and application credentials."""

import secrets
from functools import partial
from typing import Any

from hotplate.sandbox import checks as c
from hotplate.sandbox.apis import KEYSTONE
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import Call, Refusal, Reply, parse_time, stamp

from .tokens import digest, roles_of

_FLAG = c.exactly(bool)
_COMMON = {"description": c.optional(c.text(65535)), "options": c.exactly(dict), "domain_id": c.NOTE}
_TAGS = c.list_of(c.text(255, 1, r"[^,/]*"), 80, unique=True)
_SHORT_NAME = c.text(64, 1, r"(?s).*\S.*")
FIELDS: dict[str, dict[str, c.Check]] = {
    "domain": {**_COMMON, "name": _SHORT_NAME, "enabled": _FLAG, "tags": _TAGS},
    "project": {**_COMMON, "name": _SHORT_NAME, "enabled": _FLAG, "tags": _TAGS, "parent_id": c.NOTE},
    "user": {**_COMMON, "name": c.NAME, "enabled": _FLAG, "default_project_id": c.NOTE},
    "role": {**_COMMON, "name": c.NAME},
}
DEFAULTS: dict[str, Doc] = {
    "domain": {"description": "", "enabled": True, "tags": []},
    "project": {"domain_id": "default", "description": "", "enabled": True, "is_domain": False, "tags": []},
    "user": {"domain_id": "default", "enabled": True, "password_expires_at": None},
    "role": {"domain_id": None, "description": None},
}


def _allow(call: Call, action: str, own: bool = False) -> None:
    if not (call.admin or own):
        raise Refusal(403, f"You are not authorized to perform the requested action: identity:{action}.")


def _need(db: Store, kind: str, object_id: str) -> Doc:
    if not (doc := db.get(kind, object_id)):
        raise Refusal(404, f"Could not find {kind.replace('_', ' ')}: {object_id}.")
    return doc


def _view(call: Call, doc: Doc) -> Doc:
    return {**shown(doc), "links": {"self": call.url(doc["_kind"] + "s", doc["id"])}}


def _listing(call: Call, key: str, items: list[Doc]) -> Doc:
    return {key: items, "links": {"next": None, "self": call.url() + call.path, "previous": None}}


def _apply(db: Store, kind: str, doc: Doc, given: Doc) -> None:
    doc.update(shown(given))
    if "password" in doc:
        password = doc.pop("password")
        doc["_password"] = digest(password) if password else None
    if doc.get("domain_id"):
        _need(db, "domain", doc["domain_id"])
    for other in db.find(kind, "name", doc["name"]):
        if other["id"] != doc["id"] and other.get("domain_id") == doc.get("domain_id"):
            raise Refusal(
                409,
                f"Conflict occurred attempting to store {kind} - Duplicate entry found with name {doc['name']}.",
            )


def make(db: Store, kind: str, given: Doc, object_id: str | None = None) -> Doc:
    doc = {"options": {}, **DEFAULTS[kind], "id": object_id or secrets.token_hex(16)}
    _apply(db, kind, doc, {key: value for key, value in given.items() if value is not None and key != "id"})
    if kind == "project" and doc.setdefault("parent_id", doc["domain_id"]) != doc["domain_id"]:
        doc["_parent"] = _need(db, "project", doc["parent_id"])["id"]
    return db.add(kind, None, doc)


def grant(db: Store, scope: str, target: str, user: str, role: str) -> None:
    if not db.get("grant", f"{target}/{user}/{role}"):
        doc = {"id": f"{target}/{user}/{role}", "scope": scope, "target": target, "user": user, "role": role}
        db.add("grant", None, {**doc, "_keys": [f"{user}/{target}", user, target, role]})


def _create(kind: str, call: Call) -> Reply:
    _allow(call, f"create_{kind}")
    given = c.body(call, kind, FIELDS[kind], ["name"], c.anything)
    return Reply(201, {kind: _view(call, make(call.db, kind, given))})


def _list(kind: str, call: Call) -> Doc:
    _allow(call, f"list_{kind}s")
    found = call.db.find(kind, "name" if "name" in call.query else None, call.arg("name"))
    for key in call.query.keys() & {"domain_id", "parent_id", "enabled"}:
        found = [doc for doc in found if str(doc.get(key)).lower() == call.arg(key).lower()]
    if kind == "role" and "domain_id" not in call.query:
        found = [doc for doc in found if not doc["domain_id"]]
    return _listing(call, f"{kind}s", [_view(call, doc) for doc in found])


def _show(kind: str, call: Call, object_id: str) -> Doc:
    domain = (call.db.get("project", call.project) or {}).get("domain_id")
    _allow(call, f"get_{kind}", object_id in (call.project, call.caller.user, domain))
    return {kind: _view(call, _need(call.db, kind, object_id))}


def _changeable(call: Call, action: str, kind: str, object_id: str) -> Doc:
    _allow(call, f"{action}_{kind}")
    doc = _need(call.db, kind, object_id)
    if doc["options"].get("immutable") and (action == "delete" or b'"immutable"' not in call.content.data):
        raise Refusal(403, f"Unable to {action} immutable {kind} resource: `{object_id}.")
    return doc


def _update(kind: str, call: Call, object_id: str) -> Doc:
    doc = _changeable(call, "update", kind, object_id)
    given = c.body(call, kind, FIELDS[kind], others=c.anything)
    for key in ("id", "domain_id", "parent_id"):
        if given.get(key, doc.get(key)) != doc.get(key):
            raise Refusal(403 if key == "parent_id" else 400, f"Cannot change {key} of a {kind}.")
    _apply(call.db, kind, doc, given)
    known = {"id", "options", *FIELDS[kind], *DEFAULTS[kind]}
    extra = {"extra": {key: value for key, value in shown(doc).items() if key not in known}}
    return {kind: {**_view(call, call.db.put(doc)), **(extra if kind in ("project", "user") else {})}}


def _delete(kind: str, call: Call, object_id: str) -> None:
    db = call.db
    doomed = [_changeable(call, "delete", kind, object_id)]
    if kind == "project" and db.first("project", "_parent", object_id):
        raise Refusal(403, f"Cannot delete the project {object_id} since it is not a leaf in the hierarchy.")
    if kind == "domain":
        if doomed[0]["enabled"]:
            raise Refusal(403, "Cannot delete a domain that is enabled, please disable it first.")
        doomed += [doc for inner in FIELDS for doc in db.find(inner) if doc.get("domain_id") == object_id]
    for doc in doomed:
        db.remove(doc, *db.find("grant", "_keys", doc["id"]))
        db.remove(*db.find("application_credential", "_keys", doc["id"]))


def _assignment(scope: str, call: Call, target: str, user: str, role: str) -> None:
    db = call.db
    _allow(call, {"PUT": "create_grant", "DELETE": "revoke_grant"}.get(call.method, "check_grant"))
    for kind, object_id in (("role", role), ("user", user), (scope, target)):
        _need(db, kind, object_id)
    if call.method == "PUT":
        grant(db, scope, target, user, role)
    elif not (found := db.get("grant", f"{target}/{user}/{role}")):
        raise Refusal(404, f"Could not find role assignment with role: {role}, user or group: {user}.")
    elif call.method == "DELETE":
        db.remove(found)


def _granted(call: Call, target: str, user: str) -> Doc:
    _allow(call, "list_grants")
    grants = call.db.find("grant", "_keys", f"{user}/{target}")
    return _listing(call, "roles", [_view(call, call.db.one("role", doc["role"])) for doc in grants])


for _kind in FIELDS:
    KEYSTONE.on("POST", f"/{_kind}s")(partial(_create, _kind))
    KEYSTONE.on("GET", f"/{_kind}s")(partial(_list, _kind))
    KEYSTONE.on("GET", f"/{_kind}s/{{}}")(partial(_show, _kind))
    KEYSTONE.on("PATCH", f"/{_kind}s/{{}}")(partial(_update, _kind))
    KEYSTONE.on("DELETE", f"/{_kind}s/{{}}")(partial(_delete, _kind))
for _kind in ("project", "domain"):
    KEYSTONE.on("PUT GET HEAD DELETE", f"/{_kind}s/{{}}/users/{{}}/roles/{{}}")(partial(_assignment, _kind))
    KEYSTONE.on("GET", f"/{_kind}s/{{}}/users/{{}}/roles")(_granted)


@KEYSTONE.on("GET", "/role_assignments")
def list_assignments(call: Call) -> Doc:
    _allow(call, "list_role_assignments")

    def reference(kind: str, object_id: str) -> Doc:
        if not call.flag("include_names"):
            return {"id": object_id}
        doc = call.db.one(kind, object_id)
        domain = {"domain": reference("domain", doc["domain_id"])} if doc.get("domain_id") else {}
        return {"id": object_id, "name": doc["name"], **domain}

    filters = ("user.id", "scope.project.id", "scope.domain.id", "role.id", "group.id")
    wanted = [call.arg(key) for key in filters if key in call.query]
    items = [
        {
            "user": reference("user", doc["user"]),
            "role": reference("role", doc["role"]),
            "scope": {doc["scope"]: reference(doc["scope"], doc["target"])},
            "links": {
                "assignment": call.url(
                    doc["scope"] + "s", doc["target"], "users", doc["user"], "roles", doc["role"]
                )
            },
        }
        for doc in call.db.find("grant", "_keys" if wanted else None, *wanted[:1])
        if set(wanted) <= set(doc["_keys"])
    ]
    return _listing(call, "role_assignments", items)


@KEYSTONE.on("GET", "/auth/projects")
@KEYSTONE.on("GET", "/users/{}/projects")
def projects_of(call: Call, user: str = "") -> Doc:
    _allow(call, "list_user_projects", user in ("", call.caller.user))
    targets = [doc["target"] for doc in call.db.find("grant", "_keys", user or call.caller.user)]
    return _listing(call, "projects", [_view(call, doc) for doc in call.db.find("project", "id", *targets)])


def _expiry(value: Any) -> str:
    return stamp(".000000", parse_time(c.TEXT(value)))


@KEYSTONE.on("POST", "/users/{}/application_credentials")
def create_credential(call: Call, user: str) -> Reply:
    db, kind = call.db, "application_credential"
    if user != call.caller.user:
        raise Refusal(403, "Cannot create an application credential for another user.")
    if call.caller.credential and not db.one(kind, call.caller.credential)["unrestricted"]:
        raise Refusal(
            403, "Using method 'application_credential' is not allowed for managing additional ones."
        )
    fields = {"name": c.NAME, "expires_at": c.optional(_expiry), "roles": c.list_of(c.map_of(c.TEXT, c.TEXT))}
    given = c.body(call, kind, fields, ["name"], c.anything)
    if any(other["name"] == given["name"] for other in db.find(kind, "_parent", user)):
        raise Refusal(409, f"Conflict occurred attempting to store {kind} - Duplicate entry.")
    held = {role["id"]: role["name"] for role in roles_of(db, user, call.project)}
    asked = {role.get("name") or held.get(role.get("id")) for role in given.get("roles", [])}
    if not asked <= set(held.values()):
        raise Refusal(400, f"Invalid application credential: Could not find role assignment for user {user}.")
    names = {*asked, "reader"} if asked else held.values()
    secret = given.get("secret") or secrets.token_urlsafe(48)
    doc = {
        **{key: given.get(key) for key in ("name", "description", "expires_at")},
        "id": secrets.token_hex(16),
        "user_id": user,
        "project_id": call.project,
        "system": None,
        "unrestricted": given.get("unrestricted"),
        "roles": [shown(db.one("role", key)) for key, name in held.items() if name in names],
        "_secret": digest(secret),
        "_parent": user,
        "_keys": [user, call.project],
    }
    return Reply(201, {kind: {**_view(call, db.add(kind, None, doc)), "secret": secret}})


@KEYSTONE.on("GET", "/users/{}/application_credentials")
def list_credentials(call: Call, user: str) -> Doc:
    _allow(call, "list_application_credentials", user == call.caller.user)
    found = call.db.find("application_credential", "_parent", user)
    items = [_view(call, doc) for doc in found if call.arg("name", doc["name"]) == doc["name"]]
    return _listing(call, "application_credentials", items)


@KEYSTONE.on("GET DELETE", "/users/{}/application_credentials/{}")
def one_credential(call: Call, user: str, credential: str) -> Doc | None:
    doc = _need(call.db, "application_credential", credential)
    _allow(call, "get_application_credential", doc["user_id"] == user == call.caller.user)
    if call.method == "GET":
        return {"application_credential": _view(call, doc)}
    call.db.remove(doc)
    return None
