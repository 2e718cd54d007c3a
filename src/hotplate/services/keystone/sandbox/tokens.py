"""Logging in, and knowing who calls. Tokens are signed rather than stored, so logins add nothing to the file."""

import hashlib
import hmac
import time
from functools import partial
from typing import Any

from hotplate.sandbox import catalog, regions
from hotplate.sandbox import schema as s
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import REGION, Call, Caller, Refusal, Reply, parse_time, stamp
from . import KEYSTONE

_SOURCES = ("user", "project", "role", "grant", "membership", "revoked token", "key", "token epoch")
LIFE_SECONDS = 24 * 3600
IMPLIED = {"admin": "manager", "manager": "member", "member": "reader"}
_REFERENCE = s.shape({"id": s.TEXT, "name": s.TEXT, "domain": s.map_of(s.TEXT, s.TEXT)}, others=True)


def unauthorized() -> Refusal:
    return Refusal(401, "The request you have made requires authentication.")


def digest(secret: Any) -> str:
    return hashlib.sha256(ascii(secret).encode()).hexdigest()


def actors(db: Store, user: str) -> list[str]:
    """The user, and the groups whose roles the user has."""
    return [user, *(doc["group"] for doc in db.find("membership", "_keys", user))]


def roles_of(db: Store, user: str, project: str) -> list[Doc]:
    grants = db.find("grant", "_keys", *(f"{actor}/{project}" for actor in actors(db, user)))
    roles = [db.one("role", role) for role in dict.fromkeys(grant["role"] for grant in grants)]
    for role in roles:
        implied = db.first("role", "name", IMPLIED[role["name"]]) if role["name"] in IMPLIED else None
        if implied and implied not in roles:
            roles.append(implied)
    return roles


def _caller(db: Store, user_id: str, project_id: str, credential_id: str) -> Caller:
    user, project = db.get("user", user_id), db.get("project", project_id)
    roles = tuple(role["name"] for role in roles_of(db, user_id, project_id))
    if credential_id:
        credential = db.get("application_credential", credential_id)
        if not credential or (
            credential["expires_at"] and parse_time(credential["expires_at"]) < time.time()
        ):
            raise unauthorized()
        roles = tuple(role["name"] for role in credential["roles"] if role["name"] in roles)
    if not (user and user["enabled"]) or (project_id and not (project and project["enabled"] and roles)):
        raise unauthorized()
    return Caller(user_id, project_id, roles, credential_id)


def _signed(db: Store, claims: str) -> str:
    password = (db.get("user", claims.partition(".")[0]) or {}).get("_password")
    key = f"{db.setting('key')} {db.setting('token epoch', 0)} {password}"
    return f"{claims}.{hmac.new(key.encode(), ascii(claims).encode(), 'sha256').hexdigest()[:32]}"


def authenticate(db: Store, token: str | None) -> Caller:
    claims = (token or "").rpartition(".")[0]
    is_valid = db.remembered(
        f"valid {token}",
        _SOURCES,
        lambda: token == _signed(db, claims) and not db.get("revoked token", token),
    )
    if not is_valid:
        raise unauthorized()
    user, project, credential, issued = claims.split(".")
    if int(issued) / 1e9 + LIFE_SECONDS < time.time():
        raise unauthorized()
    caller = partial(_caller, db, user, project, credential)
    return caller() if credential else db.remembered(claims, _SOURCES, caller)  # a credential can expire


KEYSTONE.authenticate = authenticate


def _referred(db: Store, kind: str, reference: Any) -> Doc:
    reference = s.checked(kind, reference, _REFERENCE)
    if "id" in reference:
        found = db.find(kind, "id", reference["id"])
    else:
        found = db.find(kind, "name", reference.get("name", ""))
        if kind != "domain":
            domain = _referred(db, "domain", reference.get("domain"))
            found = [doc for doc in found if doc["domain_id"] == domain["id"]]
    if not found:
        raise unauthorized()
    return found[0]


def _by_credential(db: Store, given: Doc) -> Caller:
    if "id" in given:
        found = db.find("application_credential", "id", str(given["id"]))
    else:
        owned = db.find("application_credential", "_parent", _referred(db, "user", given.get("user"))["id"])
        found = [doc for doc in owned if doc["name"] == given.get("name")]
    if not found or found[0]["_secret"] != digest(given.get("secret")):
        raise unauthorized()
    return _caller(db, found[0]["user_id"], found[0]["project_id"], found[0]["id"])


@KEYSTONE.on("POST", "/auth/tokens")
def log_in(call: Call) -> Reply:
    db = call.db
    ways = dict.fromkeys(("password", "token", "application_credential"), s.rule(dict))
    proof = s.shape({"methods": s.list_of(s.TEXT), **ways}, ["methods"], others=True)
    auth = s.body(call, "auth", {"identity": proof}, ["identity"], others=True)
    identity, scope = auth["identity"], auth.get("scope")
    if "application_credential" in identity:
        if scope:
            raise unauthorized()
        caller = _by_credential(db, identity["application_credential"])
    else:
        if "token" in identity:
            user = db.one("user", authenticate(db, str(identity["token"].get("id"))).user)
        else:
            given = identity.get("password", {}).get("user")
            user = _referred(db, "user", given)
            if user.get("_password") != digest(given.get("password")):
                raise unauthorized()
        if isinstance(scope, dict):
            project = _referred(db, "project", scope.get("project", {}))["id"]
        else:
            default = user.get("default_project_id") or ""
            project = default if not scope and roles_of(db, user["id"], default) else ""
        caller = _caller(db, user["id"], project, "")
    token = _signed(db, f"{caller.user}.{caller.project}.{caller.credential}.{time.time_ns()}")
    return Reply(201, _described(call, caller, token, identity["methods"]), {"X-Subject-Token": token})


@KEYSTONE.on("GET HEAD DELETE", "/auth/tokens")
def examine(call: Call) -> Reply:
    token = call.headers.get("x-subject-token", "")
    try:
        subject = authenticate(call.db, token)
    except Refusal:
        raise Refusal(404, "Failed to validate token") from None
    if call.method == "DELETE":
        call.db.add("revoked token", None, {"id": token})
        return Reply(204)
    return Reply(200, _described(call, subject, token, ["password"]), {"X-Subject-Token": token})


def named(db: Store, kind: str, object_id: str) -> Doc:
    doc = db.one(kind, object_id)
    domain = {"domain": named(db, "domain", doc["domain_id"])} if doc.get("domain_id") else {}
    return {"id": object_id, "name": doc["name"], **domain}


def _described(call: Call, caller: Caller, token: str, methods: list[str]) -> Doc:
    issued = int(token.split(".")[3]) / 1e9
    described: Doc = {
        "methods": methods,
        "user": {**named(call.db, "user", caller.user), "password_expires_at": None},
        "audit_ids": [digest(token)[:22]],
        "issued_at": stamp(".000000Z", issued),
        "expires_at": stamp(".000000Z", issued + LIFE_SECONDS),
    }
    if caller.project:
        held = roles_of(call.db, caller.user, caller.project)
        roles = [{"id": role["id"], "name": role["name"]} for role in held if role["name"] in caller.roles]
        scope = {"project": named(call.db, "project", caller.project), "is_domain": False, "roles": roles}
        described |= {**scope, "catalog": _catalog(call, caller.project)}
    if caller.credential:
        credential = call.db.one("application_credential", caller.credential)
        restricted = not credential["unrestricted"]
        described["application_credential"] = {
            "id": credential["id"],
            "name": credential["name"],
            "restricted": restricted,
        }
    return {"token": described}


def _catalog(call: Call, project: str) -> list[Doc]:
    origins = {REGION: call.origin, **regions.origins(call.db, call.origin)}
    return [
        {
            "id": digest(api.name)[:32],
            "type": api.type,
            "name": api.name,
            "endpoints": [
                {
                    "id": digest(api.name + interface + region.removeprefix(REGION))[:32],
                    "interface": interface,
                    "region_id": region,
                    "region": region,
                    "url": (call.origin if api.authenticate else origin)
                    + api.endpoint.format(project=project),
                }
                for region, origin in origins.items()
                for interface in ("public", "internal", "admin")
            ],
        }
        for api in catalog.apis()
    ]
