"""The stand-in for Keystone."""

from http import HTTPStatus

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.web import Refusal, Reply


def _error(refusal: Refusal) -> Reply:
    title = HTTPStatus(refusal.status).phrase
    return Reply(
        refusal.status, {"error": {"code": refusal.status, "message": refusal.message, "title": title}}
    )


KEYSTONE = Api(
    "identity",
    "keystone",
    "/identity/v3",
    r"/identity/v3",
    _error,
    announce("/identity/v3", "v3.14", "stable"),
    guard=None,
    tokenless=("POST auth/tokens",),
    original=True,
)
