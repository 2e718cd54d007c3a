"""What Nova has in a fresh sandbox."""

from hotplate.sandbox.store import Store
from hotplate.sandbox.web import long_stamp, new_id, provider
from . import NOVA
from .flavors import FLAVORS

SIZES = [("1", "m1.tiny", 1, 512, 1), ("2", "m1.small", 1, 2048, 20), ("3", "m1.medium", 2, 4096, 40)]
SERVICES = [
    ("conductor", "controller"),
    ("scheduler", "controller"),
    ("compute", "compute1"),
    ("compute", "compute2"),
]


@NOVA.seeds
def _seed(db: Store) -> None:
    for size in SIZES:
        FLAVORS.make(provider(db), dict(zip(("id", "name", "vcpus", "ram", "disk"), size, strict=True)))
    state = {"status": "enabled", "state": "up", "disabled_reason": None, "forced_down": False}
    for binary, host in SERVICES:
        place = {"id": new_id(), "binary": f"nova-{binary}", "host": host}
        db.add("service", None, {**place, "updated_at": long_stamp(), **state})
