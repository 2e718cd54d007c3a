"""What Cinder has in a fresh sandbox, and what it makes up."""

from hotplate.sandbox import work
from hotplate.sandbox.store import Store
from hotplate.sandbox.web import Call, new_id, provider
from . import CINDER
from .backups import BACKUPS
from .snapshots import SNAPSHOTS
from .types import DEFAULT, TYPES
from .volumes import VOLUMES


@CINDER.seeds
def _seed(db: Store) -> None:
    TYPES.make(provider(db), {"name": DEFAULT, "description": "Default Volume Type"})


@CINDER.invents("volume")
def _volume(call: Call, name: str, object_id: str) -> None:
    volume = VOLUMES.make(call, {"name": name, "size": 1}, id=object_id)
    del volume["_work"]
    call.db.put({**volume, "status": "available", "bootable": "true"})


@CINDER.invents("snapshot")
def _snapshot(call: Call, name: str, object_id: str) -> None:
    _volume(call, f"source of {name}"[:255], source := new_id())
    work.finish(call.db, SNAPSHOTS.make(call, {"name": name, "volume_id": source}, id=object_id))


@CINDER.invents("backup")
def _backup(call: Call, name: str, object_id: str) -> None:
    _volume(call, f"source of {name}"[:255], source := new_id())
    work.finish(call.db, BACKUPS.make(call, {"name": name, "volume_id": source}, id=object_id))
    call.db.remove(call.db.one("volume", source))
