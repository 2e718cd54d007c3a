"""Domains, projects, users, groups, roles, their assignments, and application credentials."""

import secrets
from functools import partial
from typing import Any

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, REQUIRED, Collection, Field
from hotplate.sandbox.store import Doc, Store, shown
from hotplate.sandbox.web import REGION, Call, Refusal, Reply, parse_time, stamp
from . import KEYSTONE
from .tokens import actors, digest, named, roles_of

_ENABLED = Field(s.rule(bool), True)
_TAGS = Field(s.list_of(s.text(255, 1, r"[^,/]*"), 80, unique=True), [])
_NAME, _SHORT_NAME = Field(s.NAME, REQUIRED), Field(s.text(64, 1, r"\s*\S[\s\S]*"), REQUIRED)
_DESCRIPTION = s.optional(s.text(65535))
_IN_DOMAIN = {"domain_id": Field(s.NOTE, "default"), "enabled": _ENABLED}


def _allow(call: Call, action: str, own: bool = False) -> None:
    if not (call.admin or own):
        raise Refusal(403, f"You are not authorized to perform the requested action: identity:{action}.")


def _view(call: Call, doc: Doc) -> Doc:
    return {**shown(doc), "links": {"self": call.url(doc["_kind"].rpartition(" ")[2] + "s", doc["id"])}}


def _listing(call: Call, key: str, items: list[Doc]) -> Doc:
    return {key: items, "links": {"next": None, "self": call.url() + call.path, "previous": None}}


class Entry(Collection):
    api, update_method = KEYSTONE, "PATCH"
    owned, others = False, True
    unique: tuple[str, ...] = ("name", "domain_id")
    filters: tuple[str, ...] = ("name", "domain_id", "parent_id", "enabled")
    pages = paging.Style(by="nothing")

    def __init__(self, kind: str, fields: dict[str, Field], **computed: Any) -> None:
        self.kind, self.key = kind, kind.rpartition(" ")[2]
        self.title, self.path = self.key.title(), f"{self.key}s"
        self.fields, self.computed = {"options": Field(s.rule(dict), {}), **fields}, computed
        super().__init__()

    def allow(self, call: Call, action: str, *ids: str) -> None:
        domain = (call.db.get("project", call.project) or {}).get("domain_id")
        _allow(
            call,
            f"{action}_{self.kind}",
            action == "show" and ids[0] in (call.project, call.caller.user, domain),
        )

    def own(self, call: Call, *ids: str) -> Doc:
        doc = self.need(call, *ids)
        if doc["options"].get("immutable") and b'"immutable"' not in call.content.data:
            raise Refusal(403, f"Unable to change or delete immutable {self.kind} resource: `{doc['id']}.")
        return doc

    def checked(self, call: Call, sent: Any, action: str) -> Doc:
        given = super().checked(call, sent, action)
        if action == "update":
            return {**given, **({"id": sent["id"]} if "id" in sent else {})}
        return {
            "id": secrets.token_hex(16),
            **{key: value for key, value in given.items() if value is not None},
        }

    def prepare(self, call: Call, doc: Doc) -> None:
        if self.kind == "project" and doc.setdefault("parent_id", doc["domain_id"]) != doc["domain_id"]:
            doc["_parent"] = self.need(call, doc["parent_id"])["id"]

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        for key in ("id", "domain_id", "parent_id"):
            if given.get(key, doc.get(key)) != doc.get(key):
                raise Refusal(403 if key == "parent_id" else 400, f"Cannot change {key} of a {self.kind}.")
        doc.update(given)

    def check(self, call: Call, doc: Doc) -> None:
        if "password" in doc:
            password = doc.pop("password")
            doc["_password"] = digest(password) if password else None
        if doc.get("domain_id"):
            DOMAINS.need(call, doc["domain_id"])

    def view(self, call: Call, doc: Doc) -> Doc:
        if call.method != "PATCH" or self.kind not in ("project", "user"):
            return _view(call, doc)
        return {**_view(call, doc), "extra": {key: doc[key] for key in shown(doc).keys() - self.known}}

    def listed(self, call: Call, doc: Doc) -> bool:
        return self.kind != "role" or "domain_id" in call.query or not doc["domain_id"]

    def list_page(self, call: Call, *parents: str) -> Doc:
        return _listing(call, self.plural, super().list_page(call)[self.plural])

    def remove(self, db: Store, doc: Doc) -> None:
        if db.first("project", "_parent", doc["id"]):
            raise Refusal(
                403, f"Cannot delete the project {doc['id']} since it is not a leaf in the hierarchy."
            )
        doomed = [doc]
        if self.kind == "domain":
            if doc["enabled"]:
                raise Refusal(403, "Cannot delete a domain that is enabled, please disable it first.")
            doomed += [
                one
                for kind in ("project", "user", "group", "role")
                for one in db.find(kind)
                if one["domain_id"] == doc["id"]
            ]
        for one in doomed:
            db.remove(one, *db.find("grant", "_keys", one["id"]))
            for kind in ("application_credential", "ec2 credential", "membership"):
                db.remove(*db.find(kind, "_keys", one["id"]))


_PLACE = {"name": _SHORT_NAME, "description": Field(_DESCRIPTION, ""), "enabled": _ENABLED, "tags": _TAGS}
_USER = {"name": _NAME, "description": Field(_DESCRIPTION), "default_project_id": Field(s.NOTE)}
DOMAINS = Entry("domain", _PLACE)
PROJECTS = Entry("project", {**_PLACE, **_IN_DOMAIN, "parent_id": Field(s.NOTE)}, is_domain=False)
USERS = Entry("user", {**_USER, **_IN_DOMAIN}, password_expires_at=None)
GROUPS = Entry(
    "group",
    {"name": _SHORT_NAME, "description": Field(_DESCRIPTION, ""), "domain_id": _IN_DOMAIN["domain_id"]},
)
ROLES = Entry(
    "role", {"name": _NAME, "description": Field(_DESCRIPTION, None), "domain_id": Field(s.NOTE, None)}
)


def grant(db: Store, scope: str, target: str, user: str, role: str) -> None:
    if not db.get("grant", f"{target}/{user}/{role}"):
        doc = {"id": f"{target}/{user}/{role}", "scope": scope, "target": target, "user": user, "role": role}
        db.add("grant", None, {**doc, "_keys": [f"{user}/{target}", user, target, role]})


def _assignment(scope: str, actor: str, call: Call, target: str, user: str, role: str) -> None:
    db = call.db
    _allow(call, {"PUT": "create_grant", "DELETE": "revoke_grant"}.get(call.method, "check_grant"))
    for kind, object_id in (("role", role), (actor, user), (scope, target)):
        BY_KIND[kind].need(call, object_id)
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


for _kind in ("project", "domain"):
    for _actor in ("user", "group"):
        _path = f"/{_kind}s/{{}}/{_actor}s/{{}}/roles"
        KEYSTONE.on("PUT GET HEAD DELETE", _path + "/{}")(partial(_assignment, _kind, _actor))
        KEYSTONE.on("GET", _path)(_granted)


@KEYSTONE.on("PUT GET HEAD DELETE", "/groups/{}/users/{}")
def membership(call: Call, group: str, user: str) -> None:
    _allow(call, "add_user_to_group")
    GROUPS.need(call, group)
    USERS.need(call, user)
    found = call.db.get("membership", f"{group}/{user}")
    if call.method == "PUT":
        if not found:
            doc = {"id": f"{group}/{user}", "group": group, "user": user, "_keys": [group, user]}
            call.db.add("membership", None, doc)
    elif not found:
        raise Refusal(404, f"User '{user}' not found in group '{group}'")
    elif call.method == "DELETE":
        call.db.remove(found)


@KEYSTONE.on("GET", "/groups/{}/users")
@KEYSTONE.on("GET", "/users/{}/groups")
def memberships(call: Call, object_id: str) -> Doc:
    _allow(call, "list_users_in_group", object_id == call.caller.user)
    own, other = (GROUPS, USERS) if call.path.endswith("users") else (USERS, GROUPS)
    found = call.db.find("membership", "_keys", own.need(call, object_id)["id"])
    items = [_view(call, call.db.one(other.kind, doc[other.kind])) for doc in found]
    return _listing(call, other.plural, items)


@KEYSTONE.on("GET", "/role_assignments")
def list_assignments(call: Call) -> Doc:
    _allow(call, "list_role_assignments")

    def reference(kind: str, object_id: str) -> Doc:
        return named(call.db, kind, object_id) if call.flag("include_names") else {"id": object_id}

    filters = ("user.id", "scope.project.id", "scope.domain.id", "role.id", "group.id")
    wanted = [call.arg(key) for key in filters if key in call.query]
    items = [
        {
            actor: reference(actor, doc["user"]),
            "role": reference("role", doc["role"]),
            "scope": {doc["scope"]: reference(doc["scope"], doc["target"])},
            "links": {
                "assignment": call.url(
                    doc["scope"] + "s", doc["target"], f"{actor}s", doc["user"], "roles", doc["role"]
                )
            },
        }
        for doc in call.db.find("grant", "_keys" if wanted else None, *wanted[:1])
        if set(wanted) <= set(doc["_keys"])
        for actor in ["group" if call.db.get("group", doc["user"]) else "user"]
    ]
    return _listing(call, "role_assignments", items)


@KEYSTONE.on("GET", "/auth/projects")
@KEYSTONE.on("GET", "/users/{}/projects")
def projects_of(call: Call, user: str = "") -> Doc:
    _allow(call, "list_user_projects", user in ("", call.caller.user))
    targets = [
        doc["target"] for doc in call.db.find("grant", "_keys", *actors(call.db, user or call.caller.user))
    ]
    return _listing(call, "projects", [_view(call, doc) for doc in call.db.find("project", "id", *targets)])


def _expiry(value: Any) -> str:
    return stamp(".000000", parse_time(s.TEXT(value)))


@KEYSTONE.on("POST", "/users/{}/application_credentials")
def create_credential(call: Call, user: str) -> Reply:
    db, kind = call.db, "application_credential"
    if user != call.caller.user:
        raise Refusal(403, "Cannot create an application credential for another user.")
    if call.caller.credential and not db.one(kind, call.caller.credential)["unrestricted"]:
        raise Refusal(
            403, "Using method 'application_credential' is not allowed for managing additional ones."
        )
    fields = {"name": s.NAME, "expires_at": s.optional(_expiry), "roles": s.list_of(s.map_of(s.TEXT, s.TEXT))}
    fields["access_rules"] = s.list_of(s.map_of(s.TEXT, s.TEXT))
    given = s.body(call, kind, fields, ["name"], others=True)
    if any(other["name"] == given["name"] for other in db.find(kind, "_parent", user)):
        raise Refusal(409, f"Conflict occurred attempting to store {kind} - Duplicate entry.")
    held = {role["id"]: role["name"] for role in roles_of(db, user, call.project)}
    asked = {role.get("name") or held.get(role.get("id")) for role in given.get("roles", [])}
    if not asked <= set(held.values()):
        raise Refusal(400, f"Invalid application credential: Could not find role assignment for user {user}.")
    names = {*asked, "reader"} if asked else held.values()
    rules = [{"id": secrets.token_hex(16), **rule} for rule in given.get("access_rules", [])]
    secret = given.get("secret") or secrets.token_urlsafe(48)
    doc = {
        **{key: given.get(key) for key in ("name", "description", "expires_at")},
        "id": secrets.token_hex(16),
        "user_id": user,
        "project_id": call.project,
        "system": None,
        "unrestricted": given.get("unrestricted"),
        "roles": [shown(db.one("role", key)) for key, name in held.items() if name in names],
        **({"access_rules": rules} if rules else {}),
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
    if not (doc := call.db.get("application_credential", credential)):
        raise Refusal(404, f"Could not find application credential: {credential}.")
    _allow(call, "get_application_credential", doc["user_id"] == user == call.caller.user)
    if call.method == "GET":
        return {"application_credential": _view(call, doc)}
    call.db.remove(doc)
    return None


@KEYSTONE.seeds
def _seed(db: Store) -> None:
    db.set("key", secrets.token_hex(16))
    call = Call(db)
    DOMAINS.make(call, {"name": "Default", "description": "The default domain"}, id="default")
    BY_KIND["region"].make(call, {"id": REGION})
    roles = {
        name: ROLES.make(call, {"name": name, "options": {"immutable": True}})["id"]
        for name in ("reader", "member", "manager", "admin", "service")
    }
    projects = {name: PROJECTS.make(call, {"name": name})["id"] for name in ("admin", "demo", "service")}
    passwords = {name: secrets.token_hex(12) for name in ("admin", "demo")}
    for name, role in (("admin", "admin"), ("demo", "member")):
        user = USERS.make(call, {"name": name, "password": passwords[name]})
        grant(db, "project", projects[name], user["id"], roles[role])
    db.set("passwords", passwords)
    # What is public belongs to a project of its own, so that "admin" has one network to boot on, like any user.
    db.set("provider", projects["service"])
