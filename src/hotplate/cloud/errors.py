"""A cloud's refusals, put into words."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from hotplate.model.errors import OperationError

PROXY_TIMEOUTS = (408, 499)  # the service may have had the request all the same
_OWN_404 = re.compile(rb'"(itemNotFound|NeutronError|faultstring)"\s*:|"title"\s*:\s*"Not Found"')


class ApiError(OperationError):
    """The cloud answered with an error. `detail` is its own message, and `fault` its name for it."""

    def __init__(self, service: str, request: str, status: int, body: bytes) -> None:
        self.status = status
        self.had_no_effect = status < 500 and status not in PROXY_TIMEOUTS
        self.fault, self.detail = explain(body)
        super().__init__(f"{service} answered {status} to {request}: {self.detail or 'no reason given'}")


class NotFound(ApiError):
    pass


class Conflict(ApiError):
    pass


class Forbidden(ApiError):
    pass


class Intercepted(OperationError):
    """Something in front of the service answered in its place, which tells nothing about any object."""

    status: int | None = None


class ServesNothing(Intercepted):
    """It answers 404 even for what is always there."""

    status, had_no_effect = 404, True


class Truncated(OperationError):
    """A list was cut short, and has no next page."""

    def __init__(self, service: str, request: str, items: list[Any]) -> None:
        self.items = items
        message = f"{service} cut its answer to {request} short at {len(items)}, and offers no next page"
        super().__init__(message, hint="ask the cloud's operator to raise list_limit")


async def even_if_truncated(
    listing: Awaitable[list[Any]], warn: Callable[[str], None] = lambda text: None
) -> list[Any]:
    """For whoever does not take a list's silence for absence."""
    try:
        return await listing
    except Truncated as error:
        warn(error.problems[0].message)
        return error.items


def is_services_own(
    own_headers: tuple[str, ...], status: int, headers: Mapping[str, str], body: bytes
) -> bool:
    """For the answers that can mean "gone" or "done". A proxy gives those too, when it has lost its way."""
    given = [name.lower() for name, value in headers.items() if value]
    has_id = any(name.endswith(("-openstack-request-id", "-compute-request-id")) for name in given)
    if own_headers:
        return has_id or status not in (200, 204, 404) or any(name.startswith(own_headers) for name in given)
    is_page = body.lstrip()[:1] == b"<"
    if status != 404:
        return not (status == 200 and is_page and "html" in headers.get("Content-Type", ""))
    return not is_page and (has_id or _OWN_404.search(body[:4096]) is not None)


def api_error(service: str, request: str, status: int, body: bytes) -> ApiError:
    kind = {403: Forbidden, 404: NotFound, 409: Conflict}.get(status, ApiError)
    return kind(service, request, status, body)


def explain(body: bytes) -> tuple[str, str]:
    """Each service wraps its message differently, and a proxy sends HTML."""
    text = body[:65536].decode(errors="replace")
    try:
        document: Any = json.loads(text)
    except ValueError:
        return "", _plain(text)
    fault = ""
    if isinstance(document, dict) and len(document) == 1:
        [(fault, document)] = document.items()
    if fault == "errors" and isinstance(document, list) and document and isinstance(document[0], dict):
        fault, document = "", {"message": document[0].get("detail") or document[0].get("title")}
    if isinstance(document, dict) and isinstance(document.get("error"), dict):
        document = document["error"]
    if isinstance(document, dict):
        keys = ("message", "faultstring", "description", "error_message")
        message = next(filter(None, map(document.get, keys)), None)
        return str(document.get("type") or fault), _plain(str(message or text))
    return fault, _plain(str(document))


def _plain(text: str) -> str:
    if re.search(r"<(html|br|body|h1)\b", text, re.IGNORECASE):
        text = re.sub(r"(?is)<(head|script|style)\b.*?</\1>", " ", text)
        import html  # with its table of entities, which few runs need

        text = html.unescape(re.sub(r"<[^<>]*>", " ", text))
    # Not shortened here: half of a secret that the cloud echoes would slip past the scrubber.
    return " ".join(text.split())
