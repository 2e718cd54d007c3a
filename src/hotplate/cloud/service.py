"""One API of a cloud: addresses, microversions, JSON and paging."""

import asyncio
import json as jsonlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError, Refused, Uncertain
from hotplate.model.values import Json, NotKnownYet, has_unknown
from .errors import ApiError, Forbidden, NotFound, ServesNothing, Truncated
from .versions import NOT_ACCEPTABLE, Places, Versions
from .wire import Reply, Request, Wire

Query = Mapping[str, Any]

# Only a project may follow the version. One that comes earlier is part of a proxy's prefix.
_VERSION_IN_PATH = re.compile(r"/v\d+(\.\d+)?(?=(/[^/]*([0-9a-f-]{32}|\d{6})[^/]*)?$)")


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
    # Such as "compute 2.61": what calls are sent at, unless they name another. An older cloud gets its newest,
    # down to `oldest`. A call that names a later one than this needs it: see `Endpoint.require`.
    microversion: str = ""
    own_version_header: str = ""  # if it reads the bare number from a header of its own
    redirects: bool = False  # its redirects are answers, and no sign of a proxy
    own_headers: tuple[str, ...] = ()  # if its errors are web pages, as a proxy's are: how its headers start
    probe: str | None = None  # a collection that every user may list, to tell whether the service serves them
    oldest: str = ""  # the oldest microversion that will do, if that is before `microversion`
    witness: str | None = None  # in place of a `probe`, for telling only whether a 404 can be believed
    demands: tuple[tuple[str, str], ...] = ()  # headers that it wants with every request

    def on(self, cloud: Connection) -> "Endpoint":
        return cloud.endpoint(self)

    @property
    def is_missing(self) -> str:
        return f"this cloud has no {self.catalog_type} service ({self.name}) in this region"


class Endpoint:
    """Paths are a fixed first part, then segments that are quoted, so users' text cannot alter them."""

    def __init__(self, wire: Wire, service: Service) -> None:
        self._wire, self.service, self.kind = wire, service, service.catalog_type
        self._roots: dict[str, str] = {}
        self._serves_nothing: bool | None = None
        self._doubting = asyncio.Lock()
        self.versions = Versions(wire, self.kind, service.microversion, service.oldest, self._locate)

    @property
    def available(self) -> bool:
        """By the catalog in hand. Whoever acts on a service's absence asks `is_offered`."""
        return self.kind in self._wire.grant.endpoints

    async def is_offered(self) -> bool:
        """Logs in afresh before it says no, since a cached catalog may be out of date."""
        if not self.available:
            await self._wire.refresh_catalog()
        return self.available

    @property
    def has_answered(self) -> bool:
        """Whether it has granted any request of this run."""
        return self.kind in self._wire.has_served

    @property
    def root(self) -> str:
        if not self.available:
            raise OperationError(self.service.is_missing)
        if (listed := self._wire.grant.endpoints[self.kind]) not in self._roots:
            url, project = urlsplit(listed.rstrip("/")), f"/{self._wire.grant.project_id}"
            path, wanted = url.path, self.service.version_path
            if wanted:
                start = path.removesuffix(project)
                path, found = _VERSION_IN_PATH.subn(wanted, start, count=1)
                has_project = start != url.path or (self.service.has_project_in_path and not found)
                path += ("" if found else wanted) + (project if has_project else "")
            self._roots[listed] = f"{url.scheme}://{url.netloc}{path}"
        return self._roots[listed]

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
        end = f"/{tail}" if tail else ""
        if given := {key: value for key, value in (query or {}).items() if value is not None}:
            end += "?" + urlencode(given, doseq=True, quote_via=quote)
        await self.is_offered()
        sent = dict(self.service.demands)
        if json is not None:
            data, sent["Content-Type"] = jsonlib.dumps(json).encode(), "application/json"
        if repeatable is None:
            repeatable = method not in ("POST", "PATCH")
        label = f"{method} /{tail}"
        handling = repeatable, sink, anonymous, self.service.redirects, self.service.own_headers

        async def send(version_header: Mapping[str, str]) -> Reply:
            every = {**sent, **version_header, **(headers or {})}
            if self.service.own_version_header and version_header:
                every[self.service.own_version_header] = version_header["OpenStack-API-Version"].split()[1]
            request = Request(self.kind, method, lambda: self.root + end, label, every, data, *handling)
            return await self._wire.send(request)

        try:
            return await self.versions.negotiate(send, version)
        except ApiError as error:
            if error.status == NOT_ACCEPTABLE and (needed := self.versions.lacking_for(version)):
                error.problems = self._lack(needed, label if needed == version else "Hotplate").problems
            if error.status == 404 and segments and not anonymous:
                await self._doubt_404(label)
            raise

    async def _doubt_404(self, label: str) -> None:
        """It means "gone" only from a service that has something else to say."""
        path = self.service.witness or self.service.probe
        async with self._doubting:
            if path is None or self.has_answered:
                return
            if self._serves_nothing is None:
                try:
                    await self.request("GET", path, query={"limit": 1})
                    return
                except (NotFound, Forbidden) as error:
                    self._serves_nothing = isinstance(error, NotFound)
        if self._serves_nothing:
            raise ServesNothing(
                f"{self.service.name} at {self.root} answers 404 to everything, "
                f"so its 404 to {label} does not show that anything is gone",
                hint="correct its endpoint, or try again later; if it is gone for good, `hotplate forget` drops a record",
            ) from None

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
        self,
        path: str,
        *segments: str,
        key: str,
        query: Query | None = None,
        version: str | None = None,
        by_offset: bool = False,
    ) -> list[Json]:
        """Every page. Only the position is taken from a `next` link, since its host and path may be wrong.

        A list that goes `by_offset` has no links, and does not tell how long a full page is.
        """
        items: list[Json] = []
        seen: list[Json] = []
        query = dict(query or {})
        while True:
            page = await self.get(path, *segments, query=query, version=version)
            if not isinstance(page.get(key), list):
                raise OperationError(f"{self.kind} answered GET /{path} without a list of {key}")
            if by_offset:
                known = {item["id"] for item in items}
                items += (new := [item for item in page[key] if item["id"] not in known])
                position = {"offset": query.get("offset", 0) + len(page[key])} if new else {}
            else:
                items += page[key]
                position = _next_position(page, key)
            if page.get("truncated") and not position:  # an older Keystone with a list_limit
                raise Truncated(self.service.name, f"GET /{path}", items)
            if not position or not page[key] or position in seen:
                return items
            seen.append(position)
            query.update(position)

    @property
    def proxy(self) -> str | None:
        return self._wire.proxy_for(self.root)

    async def published(self, url: str) -> Json:
        """A document of the service's that lies outside its root. Nothing if it is hidden."""
        return await self._wire.published(self.kind, url)

    async def revisions(self) -> Sequence[str]:
        """Those that the document above the API's version names, such as "2.5"."""
        return await self.versions.revisions()

    async def supports(self, version: str) -> bool:
        """Whether the service has a microversion. It may cost a request, so ask only when it matters."""
        await self.is_offered()
        return await self.versions.has(version)

    async def require(self, version: str, what: str, hint: str | None = None) -> None:
        """For a `preflight`: refuses `what`, such as a property, if the service lacks the microversion."""
        if not await self.supports(version):
            raise self._lack(version, what, hint)

    def _lack(self, version: str, what: str, hint: str | None = None) -> Refused:
        has = f"has {span[1]}" if (span := self.versions.span) else "lacks it"
        message = f"{what} needs {self.service.name}'s microversion {version}, and this cloud {has}"
        return Refused(message, hint=hint)

    def _locate(self) -> Places:
        top = self.root.rpartition(self.service.version_path)[0] if self.service.version_path else self.root
        return Places(f"{top}/", f"{top}{self.service.version_path}/", self.root)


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
