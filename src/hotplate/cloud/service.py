"""One API of a cloud: addresses, microversions, JSON and paging."""

import json as jsonlib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.values import Json, NotKnownYet, has_unknown
from .errors import ApiError, NotFound
from .wire import Reply, Request, Wire

Query = Mapping[str, Any]

_VERSION_IN_PATH = re.compile(r"/v\d+(\.\d+)?(?=/|$)")


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


class Connection(Protocol):
    def endpoint(self, service: "Service") -> "Endpoint": ...


@dataclass(frozen=True)
class Service:
    """What a service's folder declares about its API."""

    name: str
    catalog_type: str
    version_path: str = (
        ""  # such as "/v2.1". Asking would cost a round trip, and none has changed in a decade.
    )
    has_project_in_path: bool = False
    microversion: str = ""  # the header to send, unless a call names another version: "compute 2.61"
    redirects: bool = False  # its redirects are answers, and no sign of a proxy
    own_headers: tuple[str, ...] = ()  # if its errors are web pages, as a proxy's are: how its headers start
    probe: str | None = None  # a collection that every user may list, to tell whether the service serves them

    def on(self, cloud: Connection) -> "Endpoint":
        return cloud.endpoint(self)

    @property
    def is_missing(self) -> str:
        return f"this cloud has no {self.catalog_type} service ({self.name}) in this region"


class Endpoint:
    """Paths are a fixed first part, then segments that are quoted, so users' text cannot alter them."""

    def __init__(self, wire: Wire, service: Service) -> None:
        self._wire, self.service, self.kind = wire, service, service.catalog_type
        self._version_name, _, self._usual_version = service.microversion.partition(" ")
        self._newest: str | None = None
        self._root: str | None = None
        self.has_answered = False  # a request of this run has succeeded

    @property
    def available(self) -> bool:
        return self.kind in self._wire.grant.endpoints

    @property
    def root(self) -> str:
        if self._root is None:
            if not self.available:
                raise OperationError(self.service.is_missing)
            url = urlsplit(self._wire.grant.endpoints[self.kind].rstrip("/"))
            path, wanted = url.path, self.service.version_path
            if wanted:
                path, found = _VERSION_IN_PATH.subn(wanted, path, count=1)
                project = f"/{self._wire.grant.project_id}" if self.service.has_project_in_path else ""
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
        if has_unknown(dict(query or {})):
            raise NotKnownYet
        tail = "/".join(filter(None, [path, *(as_segment(segment, self.service) for segment in segments)]))
        url = f"{self.root}/{tail}" if tail else self.root
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            url += "?" + urlencode(given, doseq=True, quote_via=quote)
        sent = {}
        if json is not None:
            data, sent["Content-Type"] = jsonlib.dumps(json).encode(), "application/json"
        if version := version or self._usual_version:
            sent["OpenStack-API-Version"] = f"{self._version_name} {version}"
        if repeatable is None:
            repeatable = method not in ("POST", "PATCH")
        label = f"{method} /{tail}"
        handling = repeatable, sink, anonymous, self.service.redirects, self.service.own_headers
        request = Request(self.kind, method, url, label, {**sent, **(headers or {})}, data, *handling)
        reply = await self._wire.send(request)
        self.has_answered = True
        return reply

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
        """Every page. Only the position is taken from a `next` link, since its host and path may be wrong."""
        items: list[Json] = []
        seen: list[Json] = []
        query = dict(query or {})
        while True:
            page = await self.get(path, *segments, query=query, version=version)
            if not isinstance(page.get(key), list):
                raise OperationError(f"{self.kind} answered GET /{path} without a list of {key}")
            items += page[key]
            position = _next_position(page, key)
            if not position or not page[key] or position in seen:
                return items
            seen.append(position)
            query.update(position)

    async def revisions(self) -> Sequence[str]:
        """Those that the document above the API's version names, such as "2.5"."""
        base = self.root[: next(_VERSION_IN_PATH.finditer(self.root)).start()] + "/"
        document = (await self._wire.send(Request(self.kind, "GET", base, "GET /"))).json()
        return [str(entry.get("id")).removeprefix("v") for entry in document.get("versions") or ()]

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
            self._newest = max(filter(None, versions), key=version_key, default=self._usual_version)
        return version_key(version) <= version_key(self._newest)


def as_segment(text: str, service: Service) -> str:
    if has_unknown(text):
        raise NotKnownYet
    if text in ("", ".", ".."):
        raise OperationError(f"'{text}' cannot be a name or an id in {service.name}")
    return quote(text, safe="")


def _next_position(page: Json, key: str) -> Json:
    """The `marker` or the `offset` of the next page."""
    # Cinder has `volume_types` beside `volume_type_links`.
    links = page.get(f"{key}_links") or page.get(f"{key[:-1]}_links") or page.get("links") or []
    if isinstance(links, dict):
        link = links.get("next")
    else:
        link = page.get("next") or next(
            (entry["href"] for entry in links if entry.get("rel") == "next"), None
        )
    return {
        name: value for name, value in parse_qsl(urlsplit(link or "").query) if name in ("marker", "offset")
    }
