"""Regions besides the first. Each keeps its objects in a file beside the sandbox's, and shares its Keystone."""

import secrets
from pathlib import Path

from . import catalog
from .store import Store

HOST = "sandbox.invalid"


def codes(db: Store) -> dict[str, str]:
    """By name. A code is in the region's host name and in that of its file."""
    found: dict[str, str] = db.setting("regions", {})
    return found


def origins(db: Store, origin: str) -> dict[str, str]:
    """By name. A sandbox that is served on a port has only the one host, and so no more regions."""
    named = codes(db) if origin == f"http://{HOST}" else {}
    return {name: f"http://{code}.{HOST}" for name, code in named.items()}


def add(home: Store, name: str) -> str:
    with home.transaction() as db:
        if name not in codes(db):
            db.set("regions", {**codes(db), name: secrets.token_hex(4)})
        return codes(db)[name]


def file_of(home: Store, code: str) -> Path:
    return home.path.with_name(f"{home.path.name}.region-{code}")


def store_of(home: Store, code: str) -> Store:
    if code not in home.regions:
        home.regions[code] = store = Store(file_of(home, code), catalog.seed, home.indexed, home)
        with store.transaction() as db:
            catalog.seed(db, fresh=False)
    return home.regions[code]


def serving(home: Store, host: str) -> Store:
    code = host.removesuffix(f".{HOST}")
    if code == host:
        return home
    with home.transaction() as db:
        is_known = code in codes(db).values()
    return store_of(home, code) if is_known else home


def remove_all(home: Store) -> None:
    with home.transaction() as db:
        doomed = codes(db).values()
    for code in doomed:
        if store := home.regions.pop(code, None):
            store.close()
        for end in ("", "-wal", "-shm"):
            Path(f"{file_of(home, code)}{end}").unlink(missing_ok=True)
