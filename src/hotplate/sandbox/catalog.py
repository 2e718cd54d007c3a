"""Finds the stand-in of every service: a module or a package named `sandbox` in its folder, with an `Api`."""

import pkgutil
from contextlib import nullcontext
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from hotplate import services
from .api import Api
from .store import Store
from .web import Call, Caller, Refusal, is_uuid, new_id


@cache
def apis() -> list[Api]:
    """The one that gives tokens comes first. Importing their modules adds their routes."""
    found: dict[str, Api] = {}
    for service in services.names():
        if find_spec(name := f"{services.__name__}.{service}.sandbox"):
            package = import_module(name)
            for module in pkgutil.iter_modules(getattr(package, "__path__", [])):
                import_module(f"{name}.{module.name}")
            found |= {api.name: api for api in vars(package).values() if isinstance(api, Api)}
    return sorted(found.values(), key=lambda api: not api.authenticate)


def identity() -> Api:
    return apis()[0]


def authenticate(call: Call) -> Caller:
    check = identity().authenticate
    assert check
    with call.db.home.transaction() if call.db.home else nullcontext(call.db) as db:
        return check(db, call.headers.get("x-auth-token"))


def at(segment: str) -> Api | None:
    return next((api for api in apis() if segment in (api.endpoint.split("/")[1], *api.also_at)), None)


def seed(db: Store, *, fresh: bool = True) -> None:
    """Each service gets one turn in a file, even one that was made before the service was."""
    done = [] if fresh else db.setting("seeded", [api.name for api in apis() if api.original])
    for api in apis():
        if api.seed and api.name not in done and not (db.home and api.authenticate):
            api.seed(db)
            done.append(api.name)
            db.set("seeded", done)


def _exists(call: Call, stored: str, name: str) -> bool:
    owners = (None, call.project, call.caller.user)
    named = [doc for doc in call.db.find(stored, "name", name) if doc["name"] == name]
    return any(doc["_project"] in owners or doc.get("_public") for doc in named)


def invent(db: Store, kind: str, name: str, project: str, user: str) -> str | None:
    """Make up what a template only refers to, so that one written for another cloud can be tried as it is."""
    maker = next((api.makers[kind] for api in apis() if kind in api.makers), None)
    if not maker or not name:
        return None
    make, stored, exists = maker
    call = Call(db, caller=Caller(user, project, ("member",)))
    # Another process may have made it up since this one looked.
    if not (exists(call, name) if exists else _exists(call, stored, name)):
        if is_uuid(name) and db.get(stored, name):
            return None  # it is another project's
        try:
            with db.attempt():
                make(call, name, name if is_uuid(name) else new_id())
        except Refusal:
            return None  # no cloud could have it
    return f"the sandbox made up the {kind} '{name}'"
