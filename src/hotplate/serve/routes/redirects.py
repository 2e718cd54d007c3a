"""A stack that is named by one word is redirected to the path with its name and its id."""

from starlette.responses import Response

from ..web.calls import Call, reply, route
from .places import looked_up

PARTS = ("resources", "events", "template", "actions", "environment", "files", "outputs", "snapshots")


def _redirect(part: str) -> None:
    @route("GET POST PUT PATCH DELETE", "/stacks/{name}" + part, writes=False)
    def look_up(call: Call) -> Response:
        url = looked_up(call, call.path["name"]).url + part + (f"?{call.query}" if call.query else "")
        return reply({"location": url}, 302, {"Location": url})


for each in ("", *(f"/{part}" for part in PARTS)):
    _redirect(each)
