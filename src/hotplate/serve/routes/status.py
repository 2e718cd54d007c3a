"""The server itself: its versions, its health and its figures."""

import os
import socket
import time

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.responses import Response

import hotplate
from .. import metrics
from ..web.calls import Call, Json, Refusal, moment, reply, route


def _version(call: Call) -> Json:
    return {"id": "v1.0", "status": "CURRENT", "links": [{"rel": "self", "href": f"{call.origin}/v1/"}]}


@route("GET", "/", is_open=True)
def versions(call: Call) -> Response:
    return reply({"versions": [_version(call)]}, 300)


@route("GET", "/v1", is_open=True)
@route("GET", "/v1/", is_open=True)
def version(call: Call) -> Json:
    return {"version": _version(call)}


@route("GET", "/healthz", is_open=True)
@route("GET", "/healthcheck", is_open=True)
def health(call: Call) -> Json:
    call.service.ledger.busy()
    if not call.service.jobs.is_healthy:
        raise Refusal(503, "the server cannot take jobs")
    return {"status": "ok"}


@route("GET", "/metrics", is_open=True)
def figures(call: Call) -> Response:
    metrics.BUSY.set(len(call.service.ledger.busy()))
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@route("GET", "/build_info")
def build(call: Call) -> Json:
    return {part: {"revision": f"Hotplate {hotplate.__version__}"} for part in ("api", "engine")}


@route("GET", "/services")
def services(call: Call) -> Json:
    if "admin" not in call.caller.roles:
        raise Refusal(403, "this takes the role admin", "Forbidden")
    host, status = socket.gethostname(), "up" if call.service.jobs.is_healthy else "down"
    own = {"hostname": host, "host": host, "binary": "hotplate", "topic": "engine", "status": status}
    return {"services": [{**own, "engine_id": str(os.getpid()), "updated_at": moment(time.time())}]}
