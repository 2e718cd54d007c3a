"""Limits for each project. No two services use one name for a resource, so they share a document."""

from collections.abc import Mapping

from . import catalog
from .store import Doc, Store
from .web import Refusal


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


def details(db: Store, project: str, defaults: Mapping[str, int], word: str = "in_use") -> Doc:
    used = db.used(project)
    return {
        name: {"limit": limit, word: used.get(name, 0), "reserved": 0}
        for name, limit in limits(db, project, defaults).items()
    }


def exceeded(db: Store, project: str, wanted: Mapping[str, int]) -> dict[str, tuple[int, int]]:
    """What is used and what is allowed, for each resource of which there is too little left."""
    used = db.used(project)
    return {
        name: (used.get(name, 0), limit)
        for name, limit in limits(db, project, {name: _default(name) for name in wanted}).items()
        if wanted[name] > 0 and 0 <= limit < used.get(name, 0) + wanted[name]
    }
