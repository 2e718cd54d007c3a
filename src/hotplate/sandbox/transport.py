"""A requests adapter that answers from the sandbox, inside the process."""

import io
from collections.abc import Iterator
from http.client import responses
from typing import Any

import requests

from .dispatch import Dropped, TimedOut, exchange
from .store import Store

CHUNK_BYTES = 2**20


class Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, db: Store, *, plain: bool = False) -> None:
        super().__init__()
        self._db, self._plain = db, plain

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, stream: bool = False, timeout: Any = None, **_: Any
    ) -> requests.Response:
        patience = timeout[1] if isinstance(timeout, tuple) else timeout
        headers = {
            name: value.decode("latin-1") if isinstance(value, bytes) else value
            for name, value in request.headers.items()
        }
        try:
            reply = exchange(
                self._db,
                request.method or "GET",
                request.url or "",
                headers,
                _chunks(request.body),
                patience,
                plain=self._plain,
            )
        except TimedOut:
            raise requests.ReadTimeout("the sandbox was told to answer late", request=request) from None
        except Dropped:
            raise requests.ConnectionError(
                "the sandbox was told to drop the reply", request=request
            ) from None
        response = requests.Response()
        response.status_code, response.reason = reply.status, responses.get(reply.status, "")
        response.headers.update(reply.headers)
        response.request, response.url, response.raw = request, request.url or "", io.BytesIO(reply.body)
        return response


def _chunks(body: Any) -> Iterator[bytes]:
    if isinstance(body, str | bytes | bytearray | memoryview):
        body = [body]
    elif hasattr(body, "read"):
        read = body.read
        body = iter(lambda: read(CHUNK_BYTES) or None, None)
    for chunk in body or ():
        yield chunk.encode() if isinstance(chunk, str) else bytes(chunk)
