"""Requests and replies, as every service of the sandbox sees them."""

import hashlib
import json
import re
import time
import uuid
from collections.abc import Callable, Iterable, Mapping
from dataclasses import field
from datetime import datetime, timezone
from typing import Any, TypeVar

from hotplate.model.classes import dataclass
from .store import Doc, Store

REGION = "RegionOne"
UUID = re.compile(r"-*(?:[0-9a-fA-F]-*){32}\Z")
# Of an image, no more than this is stored. Its size and checksums are those of the whole.
KEPT_IMAGE_BYTES = 8 * 2**20

Handler = TypeVar("Handler", bound=Callable[..., Any])


class Refusal(Exception):
    """An error reply. `kind` is its name, in the services that name their errors."""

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


def acting_for(db: Store, project: str, *, admin: bool = True) -> Call:
    """For what one service asks of another."""
    return Call(db, caller=Caller(project=project, roles=("admin",) if admin else ("member",)))


def provider(db: Store) -> Call:
    """For the project that owns what is public."""
    return acting_for(db, db.setting("provider"))


def named_fault(refusal: Refusal) -> Reply:
    """A shape of error that several services share."""
    names = {400: "badRequest", 403: "forbidden", 404: "itemNotFound", 405: "badMethod"}
    name = {**names, 409: "conflictingRequest", 413: "overLimit"}.get(refusal.status, "computeFault")
    retry = {"retryAfter": "0"} if refusal.status == 413 else {}
    return Reply(refusal.status, {name: {"code": refusal.status, "message": refusal.message, **retry}})


def listed_fault(refusal: Refusal) -> Reply:
    """Another, with a list of errors."""
    entry = {"status": refusal.status, "code": "client", "title": refusal.message, "detail": refusal.message}
    return Reply(refusal.status, {"errors": [entry]})


def admin_only(call: Call, rule: str) -> None:
    if not call.admin:
        raise Refusal(403, f"Policy doesn't allow {rule} to be performed.")


def new_id() -> str:
    return str(uuid.uuid4())


def is_uuid(text: Any) -> bool:
    return isinstance(text, str) and bool(UUID.match(text))


def stamp(suffix: str = "Z", moment: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) + suffix


def long_stamp() -> str:
    return stamp(".000000")


def parse_time(text: str) -> float:
    moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    return moment.replace(tzinfo=moment.tzinfo or timezone.utc).timestamp()
