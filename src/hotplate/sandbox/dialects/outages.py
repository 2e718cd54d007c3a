"""A service that is not in the catalog, or that is there and serves nobody."""

from ..web import Refusal, Reply
from .rewriting import Dialect, Forward, Request, not_found, objects

ANSWERS = {
    403: "Policy doesn't allow this to be performed.",
    404: "The resource could not be found.",
    503: "The server is currently unavailable. Please try again at a later time.",
}
_OTHER_TYPES = {
    "block-storage": ("volume", "volumev2", "volumev3"),
    "shared-file-system": ("share", "sharev2"),
}


def absent(title: str, service: str) -> Dialect:
    types = (service, *_OTHER_TYPES.get(service, ()))

    def rule(request: Request, forward: Forward) -> Reply:
        if request.service in types:
            raise not_found()
        reply = forward(request)
        for holder in (reply.body, *objects(reply.body, "token")) if request.service == "identity" else ():
            if entries := list(objects(holder, "catalog")):
                holder["catalog"] = [entry for entry in entries if entry["type"] not in types]
        return reply

    return Dialect(f"{title} is not in the catalog", [rule])


def answering(title: str, service: str, status: int) -> Dialect:
    def rule(request: Request, forward: Forward) -> Reply:
        if request.service == service:
            raise Refusal(status, ANSWERS[status])
        return forward(request)

    return Dialect(f"{title} is in the catalog, and answers {status} to everything", [rule])
