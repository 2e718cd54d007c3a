"""One API of a cloud: addresses, microversions, JSON and paging."""

import json as jsonlib
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qs, quote, urlencode, urlsplit

from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.values import Json, NotKnownYet, has_unknown

from .errors import ApiError, NotFound
from .wire import Reply, Request, Wire

__all__ = ["Reply", "Service"]

Query = Mapping[str, Any]

NAMES = {
    "identity": "Keystone",
    "compute": "Nova",
    "network": "Neutron",
    "image": "Glance",
    "block-storage": "Cinder",
    "object-store": "Swift",
    "load-balancer": "Octavia",
    "orchestration": "Heat",
}
# Asking each service for its versions would cost a round trip, and none of these has changed in a decade.
_VERSION_PATHS = {
    "identity": "/v3",
    "compute": "/v2.1",
    "network": "/v2.0",
    "image": "/v2",
    "block-storage": "/v3",
    "load-balancer": "/v2",
}
_VERSION_IN_PATH = re.compile(r"/v\d+(\.\d+)?(?=/|$)")
_MICROVERSION_NAMES = {"compute": "compute", "block-storage": "volume"}
DEFAULT_VERSIONS = {"compute": "2.61", "block-storage": "3.0"}


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


class Service:
    """Paths are a fixed first part, then segments that are quoted, so users' text cannot alter them."""

    def __init__(self, wire: Wire, kind: str) -> None:
        self._wire = wire
        self.kind = kind
        self._newest: str | None = None
        self._root: str | None = None

    @property
    def available(self) -> bool:
        return self.kind in self._wire.grant.endpoints

    @property
    def root(self) -> str:
        if self._root is None:
            if not self.available:
                raise OperationError(
                    f"this cloud has no {self.kind} service ({NAMES[self.kind]}) in this region"
                )
            url = urlsplit(self._wire.grant.endpoints[self.kind].rstrip("/"))
            path, wanted = url.path, _VERSION_PATHS.get(self.kind)
            if wanted:
                path, found = _VERSION_IN_PATH.subn(wanted, path, count=1)
                project = f"/{self._wire.grant.project_id}" if self.kind == "block-storage" else ""
                path = path if found else path + wanted + project
            self._root = f"{url.scheme}://{url.netloc}{path}"
        return self._root

    async def request(
        self,
        method: str,
        path: str,
        *segments: str,
        query: Query | None = None,
        json: Any = None,
        data: bytes | Callable[[], Any] | None = None,
        headers: Mapping[str, str] | None = None,
        version: str | None = None,
        repeatable: bool | None = None,
        sink: Callable[[Any], None] | None = None,
        anonymous: bool = False,
    ) -> Reply:
        """A POST or PATCH that may have arrived is not sent again unless it is `repeatable`: see Uncertain."""
        if has_unknown([segments, dict(query or {})]):
            raise NotKnownYet
        for segment in segments:
            if segment in ("", ".", ".."):
                raise OperationError(f"'{segment}' cannot be a name or an id in {NAMES[self.kind]}")
        tail = "/".join(filter(None, [path, *(quote(segment, safe="") for segment in segments)]))
        url = f"{self.root}/{tail}" if tail else self.root
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            url += "?" + urlencode(given, doseq=True, quote_via=quote)
        sent = {}
        if json is not None:
            data, sent["Content-Type"] = jsonlib.dumps(json).encode(), "application/json"
        if version := version or DEFAULT_VERSIONS.get(self.kind):
            sent["OpenStack-API-Version"] = f"{_MICROVERSION_NAMES[self.kind]} {version}"
        if repeatable is None:
            repeatable = method not in ("POST", "PATCH")
        label = f"{method} /{tail}"
        request = Request(
            self.kind, method, url, label, {**sent, **(headers or {})}, data, repeatable, sink, anonymous
        )
        return await self._wire.send(request)

    async def call(self, method: str, path: str, *segments: str, **options: Any) -> Json:
        """`request`, for a reply that is JSON or empty."""
        reply = await self.request(method, path, *segments, **options)
        try:
            document: Json = reply.json()
        except ValueError:
            if reply.status == 202:  # older services accept with a sentence
                return {}
            kind = OperationError if method == "GET" else Uncertain
            raise kind(f"{self.kind} answered {method} /{path} with something that is not JSON") from None
        return document

    async def get(self, path: str, *segments: str, **options: Any) -> Json:
        return await self.call("GET", path, *segments, **options)

    async def get_or_none(self, path: str, *segments: str, **options: Any) -> Json | None:
        try:
            return await self.get(path, *segments, **options)
        except NotFound:
            return None

    async def post(self, path: str, *segments: str, **options: Any) -> Json:
        return await self.call("POST", path, *segments, **options)

    async def put(self, path: str, *segments: str, **options: Any) -> Json:
        return await self.call("PUT", path, *segments, **options)

    async def delete(self, path: str, *segments: str, **options: Any) -> bool:
        """False if it was gone already."""
        try:
            await self.request("DELETE", path, *segments, **options)
        except NotFound:
            return False
        return True

    async def list(
        self, path: str, *segments: str, key: str, query: Query | None = None, version: str | None = None
    ) -> list[Json]:
        """Every page. Only the marker is taken from a `next` link, since its host and path may be wrong."""
        items: list[Json] = []
        markers: set[str] = set()
        query = dict(query or {})
        while True:
            page = await self.get(path, *segments, query=query, version=version)
            if not isinstance(page.get(key), list):
                raise OperationError(f"{self.kind} answered GET /{path} without a list of {key}")
            items += page[key]
            marker = _next_marker(page, key)
            if not marker or not page[key] or marker in markers:
                return items
            markers.add(marker)
            query["marker"] = marker

    async def supports(self, version: str) -> bool:
        """Whether the service knows a microversion. Costs one request a run, so ask only when it matters."""
        if self._newest is None:
            base = self.root[: next(_VERSION_IN_PATH.finditer(self.root)).end()] + "/"
            try:
                document = (await self._wire.send(Request(self.kind, "GET", base, "GET /"))).json()
            except ApiError:
                document = {}
            versions = [
                entry.get("version") for entry in document.get("versions") or [document.get("version", {})]
            ]
            self._newest = max(filter(None, versions), key=version_key, default=DEFAULT_VERSIONS[self.kind])
        return version_key(version) <= version_key(self._newest)


def _next_marker(page: Json, key: str) -> str | None:
    links = page.get(f"{key}_links") or page.get("links") or []
    if isinstance(links, dict):
        link = links.get("next")
    else:
        link = page.get("next") or next(
            (entry["href"] for entry in links if entry.get("rel") == "next"), None
        )
    return parse_qs(urlsplit(link).query).get("marker", [None])[0] if link else None
