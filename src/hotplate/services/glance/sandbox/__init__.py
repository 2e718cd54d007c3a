"""The stand-in for Glance."""

from http import HTTPStatus

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import Refusal, Reply


def _error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    message = f"{refusal.message}<br /><br />\n\n\n"
    return Reply(refusal.status, {"message": message, "code": f"{refusal.status} {title}", "title": title})


GLANCE = Api(
    "image",
    "glance",
    "/image",
    r"/image/v2",
    _error,
    announce("/image/v2", "v2.17"),
    streamed=("/file", "/stage"),
    settings=("web_download",),
    original=True,
)
