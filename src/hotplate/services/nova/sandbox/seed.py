"""What Nova has in a fresh sandbox, and the servers that it makes up."""

import json
from dataclasses import replace

from hotplate.sandbox import work
from hotplate.sandbox.store import Store
from hotplate.sandbox.web import Call, Content, long_stamp, new_id, provider
from hotplate.services.glance.sandbox import GLANCE
from hotplate.services.neutron.sandbox import NEUTRON
from . import NOVA, boot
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


@NOVA.invents("server")
def _server(call: Call, name: str, object_id: str) -> None:
    """With a port on a made-up subnet, so that it takes a floating IP as well as volumes."""
    parts = {kind: new_id() for kind in ("image", "flavor", "port")}
    for api, (kind, part) in zip((GLANCE, NOVA, NEUTRON), parts.items(), strict=True):
        api.makers[kind][0](call, f"of server {name}"[:255].strip(), part)
    given = {"name": name, "imageRef": parts["image"], "flavorRef": parts["flavor"]}
    request = json.dumps({"server": {**given, "networks": [{"port": parts["port"]}]}}).encode()
    boot.make(replace(call, content=Content(request, len(request))), object_id)
    work.finish(call.db, call.db.one("server", object_id))
