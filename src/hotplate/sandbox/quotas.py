"""Limits for each project. No two services use one name for a resource, so they share a document."""

from collections.abc import Mapping

from . import catalog
from . import schema as s
from .store import Doc, Store
from .web import Call, Refusal


def _default(name: str) -> int:
    return next((api.quotas[name] for api in catalog.apis() if name in api.quotas), -1)


def limit(db: Store, project: str, name: str) -> int:
    return limits(db, project, {name: _default(name)})[name]


def limits(db: Store, project: str, defaults: Mapping[str, int]) -> dict[str, int]:
    own = (db.get("quota", project) or {}).get("limits", {})
    return {name: own.get(name, default) for name, default in defaults.items()}


def change(db: Store, project: str, values: Mapping[str, int | None], *, force: bool = False) -> None:
    """None restores the default. Only `force` sets a limit below what is in use."""
    used = db.used(project)
    for name, most in values.items():
        if not force and most is not None and 0 <= most < used.get(name, 0):
            raise Refusal(
                400,
                f"Quota limit {most} for {name} must be greater than or equal to already used {used[name]}.",
            )
    doc = db.get("quota", project) or db.add("quota", project, {"id": project, "limits": {}})
    doc["limits"] = {name: value for name, value in {**doc["limits"], **values}.items() if value is not None}
    db.put(doc)


def answer(
    call: Call, project: str, key: str, defaults: Mapping[str, int], word: str, **options: s.Check
) -> Doc:
    """Read, change or reset a project's quotas. `word` is for what is used, and `options` may come with a change."""
    db, view = call.db, call.path.rpartition("/")[2]
    if call.method == "DELETE":
        change(db, project, dict.fromkeys(defaults))
    elif call.method == "PUT":
        given = s.body(call, key, {**dict.fromkeys(defaults, s.integer(-1)), **options})
        wanted = {name: given[name] for name in given.keys() & defaults}
        change(db, project, wanted, force=given.get("force", False))
    most, used = limits(db, project, defaults), db.used(project)
    if view.startswith("default"):
        return dict(defaults)
    if view.startswith("detail") or call.flag("usage"):
        return {name: {"limit": most[name], word: used.get(name, 0), "reserved": 0} for name in most}
    return most


def exceeded(db: Store, project: str, wanted: Mapping[str, int]) -> dict[str, tuple[int, int]]:
    """What is used and what is allowed, for each resource of which there is too little left."""
    used = db.used(project)
    return {
        name: (used.get(name, 0), limit)
        for name, limit in limits(db, project, {name: _default(name) for name in wanted}).items()
        if wanted[name] > 0 and 0 <= limit < used.get(name, 0) + wanted[name]
    }
