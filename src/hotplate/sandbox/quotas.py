"""Limits for each project. No two services use one name for a resource, so they share a document."""

from collections.abc import Mapping

from .store import Doc, Store

COMPUTE = {
    "cores": 80_000,
    "instances": 20_000,
    "key_pairs": 20_000,
    "metadata_items": 128,
    "ram": 81_920_000,
    "server_group_members": 20_000,
    "server_groups": 20_000,
    "injected_files": 5,
    "injected_file_content_bytes": 10240,
    "injected_file_path_bytes": 255,
}
NETWORK = {
    "network": 20_000,
    "subnet": 20_000,
    "subnetpool": -1,
    "port": 100_000,
    "router_route": 30,
    "router": 20_000,
    "floatingip": 20_000,
    "rbac_policy": 10,
    "security_group": 20_000,
    "security_group_rule": 200_000,
    "trunk": -1,
}
VOLUME = {
    "volumes": 20_000,
    "per_volume_gigabytes": -1,
    "snapshots": 20_000,
    "gigabytes": 2_000_000,
    "backups": 10,
    "backup_gigabytes": 1000,
    "groups": 10,
}
_DEFAULTS = {**COMPUTE, **NETWORK, **VOLUME}


def limits(db: Store, project: str, defaults: Mapping[str, int] = _DEFAULTS) -> dict[str, int]:
    own = (db.get("quota", project) or {}).get("limits", {})
    return {name: own.get(name, default) for name, default in defaults.items()}


def change(db: Store, project: str, values: Mapping[str, int | None]) -> None:
    """None restores the default."""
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
        for name, limit in limits(db, project, {name: _DEFAULTS.get(name, -1) for name in wanted}).items()
        if wanted[name] > 0 and 0 <= limit < used.get(name, 0) + wanted[name]
    }
