"""The stand-in for Keystone."""

from http import HTTPStatus

from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.api import check_roles as check_roles
from hotplate.sandbox.web import Call as Call
from hotplate.sandbox.web import Refusal, Reply
from hotplate.sandbox.web import named_fault as named_fault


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
