"""Requests, replies and routes, as every service of the sandbox sees them."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, TypeVar

from .store import Doc, Store

REGION = "RegionOne"
# Of an image, no more than this is stored. Its size and checksums are those of the whole.
KEPT_IMAGE_BYTES = 8 * 2**20

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Refusal(Exception):
    """An error reply. `kind` is the name that Neutron gives it."""

    def __init__(self, status: int, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.status, self.message, self.kind = status, message, kind


@dataclass
class Reply:
    status: int = 200
    body: Any = None  # bytes, or anything else to send as JSON
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Content:
    data: bytes = b""
    size: int = 0
    md5: str = ""
    sha512: str = ""

    @classmethod
    def of_image(cls, chunks: Iterable[bytes]) -> "Content":
        md5, sha512, kept, size = hashlib.md5(usedforsecurity=False), hashlib.sha512(), bytearray(), 0
        for chunk in chunks:
            md5.update(chunk)
            sha512.update(chunk)
            kept += chunk[: KEPT_IMAGE_BYTES - len(kept)]
            size += len(chunk)
        return cls(bytes(kept), size, md5.hexdigest(), sha512.hexdigest())


@dataclass(frozen=True)
class Caller:
    user: str = ""
    project: str = ""
    roles: tuple[str, ...] = ()
    credential: str = ""  # the application credential that logged in, if one did


@dataclass
class Call:
    db: Store
    method: str = "GET"
    origin: str = ""  # scheme and host
    root: str = ""  # the path up to and including the API's version
    path: str = ""  # the rest of it, still quoted
    query: dict[str, list[str]] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)  # names in lower case
    content: Content = Content()
    caller: Caller = Caller()
    version: int = 0  # the minor part of the microversion

    @property
    def project(self) -> str:
        return self.caller.project

    @property
    def admin(self) -> bool:
        return "admin" in self.caller.roles

    def owns(self, doc: Doc) -> bool:
        return self.admin or doc["_project"] == self.project

    def arg(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]

    def flag(self, name: str) -> bool:
        return name in self.query and self.arg(name).lower() in ("", "1", "t", "true", "y", "yes", "on")

    def json(self) -> Any:
        try:
            return json.loads(self.content.data)
        except (ValueError, RecursionError):
            raise Refusal(400, "Malformed request body", "MalformedRequestBody") from None

    def url(self, *segments: str) -> str:
        return "/".join([self.origin + self.root, *segments])

    def links(self, *segments: str) -> list[Doc]:
        bookmark = "/".join([self.origin + re.sub(r"/v[\d.]+", "", self.root), *segments])
        return [{"rel": "self", "href": self.url(*segments)}, {"rel": "bookmark", "href": bookmark}]


@dataclass
class Api:
    """One service. In a route, `{}` stands for a segment that is passed to the handler."""

    type: str
    name: str
    endpoint: str  # its path in the catalog
    root: str  # a pattern for the path up to and including the version
    error: Callable[[Refusal], Reply]
    versions: Callable[[Call], Reply]
    microversions: tuple[str, int, int, int] | None = None  # name, major, oldest and newest minor
    routes: dict[int, list[tuple[str, list[str], Callable[..., Any]]]] = field(default_factory=dict)

    def on(self, methods: str, path: str) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            parts = path.strip("/").split("/")
            routes = self.routes.setdefault(len(parts), [])
            routes += [(method, parts, handler) for method in methods.split()]
            routes.sort(key=lambda route: route[1].count("{}"))
            return handler

        return register

    def handle(self, call: Call, segments: list[str]) -> Reply:
        known = False
        for method, parts, handler in self.routes.get(len(segments), ()):
            pairs = list(zip(parts, segments, strict=True))
            if all(part in ("{}", segment) for part, segment in pairs):
                known = True
                if method == call.method:
                    result = handler(call, *(segment for part, segment in pairs if part == "{}"))
                    return result if isinstance(result, Reply) else Reply(200 if result else 204, result)
        if known:
            raise Refusal(405, f"The method {call.method} is not allowed for this resource.")
        raise Refusal(404, "The resource could not be found.")


def named_fault(refusal: Refusal) -> Reply:
    """The shape of Nova's and Cinder's errors."""
    names = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 405: "badMethod"}
    name = {**names, 409: "conflictingRequest", 413: "overLimit"}.get(refusal.status, "computeFault")
    retry = {"retryAfter": "0"} if refusal.status == 413 else {}
    return Reply(refusal.status, {name: {"code": refusal.status, "message": refusal.message, **retry}})


def admin_only(call: Call, rule: str) -> None:
    if not call.admin:
        raise Refusal(403, f"Policy doesn't allow {rule} to be performed.")


def new_id() -> str:
    return str(uuid.uuid4())


def is_uuid(text: Any) -> bool:
    return isinstance(text, str) and bool(re.fullmatch(r"[0-9a-fA-F]{32}", text.replace("-", "")))


def stamp(suffix: str = "Z", moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + suffix


def long_stamp() -> str:
    return stamp(".000000")


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
