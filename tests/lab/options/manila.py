"""Manila, with the back end that its own tests use."""

import time

from kit.places import api, claim_port, tool
from kit.processes import fail, login, request
from kit.settings import render_project

claim_port("manila", 19)

SERVICES = {"manila": api("manila"), **{name: tool(name) for name in ("manila-scheduler", "manila-share")}}
SCHEMA = {"manila": tool("manila-manage", "db", "sync")}
CATALOG = {"manila": ("shared-file-system", "/v2")}
PROBE = {"manila": "/v2/shares"}
QUEUE = {"manila-scheduler": "manila-scheduler", "manila-share": "manila-share.controller@plain"}
# Whether each type's back end makes a share server on the share network.
TYPES = {"default": False, "networked": True}


def configure():
    render_project("manila")


def settle():
    token, _ = login()
    made = {entry["name"] for entry in request("manila", "GET", "/v2/types", token)[1]["share_types"]}
    for name in TYPES.keys() - made:
        specs = {"driver_handles_share_servers": TYPES[name], "create_share_from_snapshot_support": True}
        request("manila", "POST", "/v2/types", token, {"share_type": {"name": name, "extra_specs": specs}})
    # Until the scheduler has heard from a back end, each share that it should get fails.
    deadline = time.monotonic() + 180
    while len(request("manila", "GET", "/v2/scheduler-stats/pools", token)[1]["pools"]) < len(TYPES):
        if time.monotonic() > deadline:
            fail("manila-share", "did not report to the scheduler")
        time.sleep(0.5)
