import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from typing import Any
from urllib.parse import quote

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.features import offered
from hotplate.cloud.moments import moment, refuse_if_past
from hotplate.model.abilities import (
    Capturable,
    Connected,
    Exclusive,
    Guarded,
    Ordered,
    Predictable,
    Recoverable,
    WithHelpers,
)
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import Attribute, attribute, reads
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Claim, Diff, Marked, OrderKey
from hotplate.model.markers import Marker, digest
from hotplate.model.resource import Resource
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import SWIFT, home
from .container import Container, names_in, object_count, valid_name
from .headers import changes, faulty_keys, head, metadata, normal_metadata, to_wire, valid_value
from .versions import MARKER, VERSION_ID, is_written_by, kept_of, stamp

META = "x-object-meta"
EXPIRY = "expiry"  # in a memo, and as a Diff: the moment that `delete_after` came to
# A PUT or a POST drops each of these that it does not repeat.
KEPT = (f"{META}-", "content-type", "content-disposition", "content-encoding", "content-language")
KEPT_TOO = ("cache-control", "expires", "x-robots-tag", "x-delete-at")
# Only a request for each object tells its marker, and stacks that have none are searched for too.
SEARCHED_IN_OWN, SEARCHED_IN_OTHERS = 2000, 50
CAPTURED_BYTES = 64 * 1024


def _valid_object_name(name: str) -> None:
    if len(name.encode()) > 1024 or "\0" in name or {".", ".."} & {*name.split("/")}:
        raise ValueError("must be at most 1024 bytes long, with no '.' or '..' between slashes")


def _header(name: str, doc: str = "") -> Any:
    return updates(wire=name, read=lambda body: body.get(name), valid=valid_value, normal=str.strip, doc=doc)


def _deleted_at(body: Json) -> str | None:
    return _as_date(body.get("x-delete-at"))


def _as_date(seconds: str | None) -> str | None:
    return seconds and f"{datetime.fromtimestamp(int(seconds), timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def _md5(content: str) -> str:
    return hashlib.md5(content.encode(), usedforsecurity=False).hexdigest()


def _holds(body: Json, content: Any) -> bool:
    return isinstance(content, str) and _md5(content) == body["etag"]


async def _look(cloud: Cloud, object_id: str) -> Json | None:
    container, _, name = object_id.partition("/")
    found = await head(cloud, container, name) if container and name else None
    if not found:
        return None
    if found.get(VERSION_ID, "null") != "null":  # the name is a link to a version, and only the link expires
        link = await head(cloud, container, name, query={"symlink": "get"}) or {}
        found.pop("x-delete-at", None)
        found |= {key: link[key] for key in link.keys() & {"x-delete-at"}}
    return {**found, "etag": found["etag"].strip('"'), "container_name": container, "name": name}


class Object(
    Resource[Remote],
    Recoverable,
    Exclusive,
    Connected,
    Ordered,
    Predictable,
    Guarded,
    WithHelpers,
    Capturable,
    name="Hotplate::Swift::Object",
):
    """A text in a container. Its id is `CONTAINER/NAME`. An object that someone else wrote is never overwritten."""

    live_class = Remote
    requires = [offered(SWIFT)]
    is_markable = is_cloud_wide = True
    holds = "contents that the template did not write"
    example = "container_name: site\nname: index.html\ncontent: <h1>Hello</h1>"

    container_name: str = replaces(required=True, min=1, valid=valid_name)
    name: str = replaces(required=True, min=1, valid=_valid_object_name)
    content: str = updates(
        required=True, affects=["etag", "content_length"], doc="Text, or `get_file`. It is stored as UTF-8."
    )
    content_type: str | None = _header("content-type", "By default, Swift guesses it from the name.")
    content_disposition: str | None = _header("content-disposition")
    content_encoding: str | None = _header("content-encoding")
    metadata: dict[str, str] = updates(valid=valid_value, normal=normal_metadata)
    delete_at: str | None = updates(
        valid=moment, normal=moment, read=_deleted_at, doc="When Swift deletes it: 2040-01-31T12:00:00Z."
    )
    delete_after: int | None = updates(
        min=1,
        reset=None,
        wire=None,
        excludes="delete_at",
        doc="In seconds. An apply after that makes it again.",
    )

    exposes = {
        "etag": "The MD5 of its content.",
        "content_type": Attribute("As declared or guessed.", key="content-type"),
        "content_length": Attribute("In bytes, as text.", key="content-length"),
    }

    @attribute("url")
    async def url(self, live: Remote) -> str:
        """Where it is served."""
        return f"{SWIFT.on(live.cloud).root}/{quote(live.id)}"

    # Planning

    def check(self) -> Iterable[Complaint]:
        yield from faulty_keys("metadata", self.metadata)

    def predicted_id(self) -> Any:
        parts = self.raw["container_name"], self.raw["name"]
        return "/".join(parts) if all(isinstance(part, str) for part in parts) else None

    def claims(self) -> Iterable[Claim]:
        yield (self.type_name, "name", self.raw.get("container_name"), self.raw.get("name"))

    def needs(self) -> Iterable[OrderKey]:
        yield ("container", self.raw.get("container_name"))

    def uses(self, live: Remote) -> Iterable[str]:
        return [live.id.partition("/")[0]]

    def loss(self, live: Remote, successor: Any) -> str | None:
        return None if _holds(live.found, live.resource.content) else self.holds

    def loss_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> str | None:
        return self.loss(live, None) if "content" in diffs else None

    # Reading

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        """A copy or a kept version has the header too, so that names the place where it counts."""
        header = body.get(MARKER, "")
        return (
            Marker.find(header)
            if header.endswith(digest(f"{body['container_name']}/{body['name']}"))
            else None
        )

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await gather(*(live.resource.read(live) for live in lives))

    async def read(self, live: Remote) -> None:
        found = await _look(live.cloud, live.id)
        live.body = found if found and self._is_ours(live, found) else None
        live.supplanted = "someone else has overwritten it" if found and not live.body else ""
        if live.marker:
            home.settle(live.cloud, live.memo, f"object '{live.id}'", is_here=live.body is not None)
        if found and not live.stack and int(found.get("content-length", 0)) <= CAPTURED_BYTES:
            reply = await SWIFT.on(live.cloud).request("GET", "", *live.id.split("/", 1))
            with suppress(UnicodeDecodeError):
                live.note({"(content)": reply.content.decode()})

    def _is_ours(self, live: Remote, found: Json) -> bool:
        """Whoever writes an object's metadata wipes the marker. If they left the content, it is still ours."""
        if not live.marker or not live.memo.get("marked"):
            return True
        marker = self.marker_of(found)
        return marker.token == live.marker.token if marker else _holds(found, self.content)

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in live.found.items() if key not in (MARKER, "(content)")}

    @reads("content")
    def read_content(self, live: Remote) -> str:
        known = (self.content, live.resource.content, live.found.get("(content)"))
        unknown = f"({live.found.get('content-length')} bytes with the MD5 {live.found['etag']})"
        return next((str(text) for text in known if _holds(live.found, text)), unknown)

    @reads("metadata")
    def read_metadata(self, live: Remote) -> Json:
        return metadata(self.show(live), META, [*(live.resource.metadata or ()), *(self.metadata or ())])

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        if live.marker and live.memo.get("marked") and not self.marker_of(live.found):
            yield Diff("marker", None, str(live.marker))
        found, after = _deleted_at(live.found), self.raw.get("delete_after")
        if after is None:
            if found and self.raw.get("delete_at") is None:
                yield Diff("delete_at", found, None)
        elif after == live.resource.delete_after:
            due = _as_date(live.memo.get(EXPIRY))  # an import or a recovery leaves it unknown
            if not found or found != (due or found):
                yield Diff(EXPIRY, found, due if self._is_still_due(live) else f"in {after} seconds")

    def _is_still_due(self, live: Remote) -> bool:
        return int(live.memo.get(EXPIRY) or 0) > time.time() + 1

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        is_text = _holds(live.found, live.found.get("(content)"))
        return None if is_text else f"it is not a text of at most {CAPTURED_BYTES // 1024} KB"

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        ids: list[str] = []
        room = {True: SEARCHED_IN_OWN, False: SEARCHED_IN_OTHERS}
        for container in sorted(await Container.list_existing(target), key=object_count):
            is_own = getattr(Container.marker_of(container), "stack", None) == stack_hash
            room[is_own] -= object_count(container)
            if room[is_own] >= 0 and object_count(container):
                ids += [f"{container['id']}/{name}" for name in await names_in(target, container["id"])]
            elif room[is_own] < 0 and is_own:
                target.notices.append(
                    f"container '{container['id']}' is too large to search for marked objects"
                )
        found = zip(ids, await gather(*(_look(target, each) for each in ids)), strict=True)
        marked = (Marked(each, mark, body) for each, body in found if body and (mark := cls.marker_of(body)))
        return [entry for entry in marked if entry.marker.stack == stack_hash]

    async def locate(self, live: Remote) -> None:
        found = await _look(live.cloud, self.predicted_id())
        if found and (marker := self.marker_of(found)) and live.marker and marker.token == live.marker.token:
            live.id, live.body = self.predicted_id(), found

    async def recall(self, live: Remote) -> None:
        live.memo["marked"] = True

    # Writing

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None or "delete_at" in diffs:
            refuse_if_past(self.delete_at, "delete_at")
        if diffs is not None or not (object_id := self.predicted_id()):
            return
        planned = [each.raw.get("name") for each in live.peers.by_type[Container.type_name].values()]
        is_coming = any(name == self.container_name or not isinstance(name, str) for name in planned)
        if not is_coming and not await head(live.cloud, self.container_name):
            hint = "declare it as an OS::Swift::Container"
            raise InputError(f"container_name: there is no container '{self.container_name}'", hint=hint)
        is_ours = any(other.id == object_id and other.body for other in live.recorded())
        if not is_ours and await _look(live.cloud, object_id):
            raise self._taken()

    def _taken(self) -> Refused:
        return Refused(
            f"the object '{self.predicted_id()}' exists, and this stack did not write it",
            hint="choose another name, delete it, or take it over with `hotplate import`",
        )

    async def prepare(self, live: Remote) -> None:
        if await _look(live.cloud, self.predicted_id()):  # an older Ceph ignores If-None-Match
            raise self._taken()
        home.note(live.cloud, live.memo)
        live.memo["marked"] = live.marker is not None

    async def create(self, live: Remote) -> None:
        declared = {name: Diff(name, None, value) for name, value in self.raw.items()}
        headers = self._headers(live, declared) | {"if-none-match": "*"}
        try:
            await self._send(live, self.predicted_id(), headers, self.content)
        except ApiError as error:
            raise self._taken() if error.status == 412 else error from None
        live.id, live.body = self.predicted_id(), {}

    async def wait_until_ready(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body is None:
            raise OperationError("it was deleted or overwritten as soon as it was made")
        self._note_expiry(live)

    def _note_expiry(self, live: Remote) -> None:
        live.memo.pop(EXPIRY, None)
        if self.delete_after and live.body:
            live.memo[EXPIRY] = live.body.get("x-delete-at")

    def _headers(self, live: Remote, diffs: Mapping[str, Diff]) -> dict[str, str]:
        headers = {key: value for key, value in (live.body or {}).items() if key.startswith(KEPT + KEPT_TOO)}
        for name in diffs.keys() & {"content_type", "content_disposition", "content_encoding"}:
            headers[name.replace("_", "-")] = diffs[name].after
        if "metadata" in diffs:
            headers |= changes(META, diffs["metadata"])
        if EXPIRY in diffs and self._is_still_due(live):
            headers["x-delete-at"] = live.memo[EXPIRY]
        elif diffs.keys() & {"delete_at", "delete_after", EXPIRY}:
            end = moment(self.delete_at or "")
            headers |= {"x-delete-at": end and int(end.timestamp()), "x-delete-after": self.delete_after}
        etag = _md5(self.content) if "content" in diffs or _holds(live.found, self.content) else None
        headers[MARKER] = live.marker and stamp(live.marker, live.id or self.predicted_id(), etag)
        return {key: str(value) for key, value in headers.items() if value}

    async def _send(self, live: Remote, object_id: str, headers: Json, content: str | None) -> None:
        """With no content, only the headers change."""
        method, data = ("POST", None) if content is None else ("PUT", content.encode())
        if content is None and "x-object-manifest" in live.found:
            headers = headers | {"x-object-manifest": live.found["x-object-manifest"]}
        options: Json = {"headers": to_wire(headers), "data": data, "repeatable": False}
        await SWIFT.on(live.cloud).request(method, "", *object_id.split("/", 1), **options)

    async def _read_again(self, live: Remote) -> None:
        """Swift has no write that depends on what is there, so look as late as can be."""
        planned = live.found["etag"]
        await self.refresh(live)
        if live.body and live.body["etag"] != planned:
            raise OperationError("it was written to after the plan was made", hint="apply again")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await self._read_again(live)
        if live.body is None:
            raise OperationError("it was deleted or overwritten after the plan was made", hint="apply again")
        is_guessed_again = (
            "content_type" in diffs and not self.content_type and _holds(live.body, self.content)
        )
        content = self.content if "content" in diffs or is_guessed_again else None
        if content is not None and live.marker and not self.marker_of(live.body):
            await live.resource.write_marker(live)  # or a version that is kept could not be told for ours
        await self._send(live, live.id, self._headers(live, diffs), content)
        if diffs.keys() & {"delete_at", "delete_after", EXPIRY}:
            await self.refresh(live)
            self._note_expiry(live)

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None and (found := await _look(live.cloud, live.id)):
            live.body = found
            await self._send(live, live.id, self._headers(live, {}), None)
            live.memo["marked"] = live.marker is not None

    async def delete(self, live: Remote) -> None:
        await self._read_again(live)
        if live.body and live.marker and not self.marker_of(live.body):
            await self.write_marker(live)  # a history container keeps even what is deleted
        deleted = set()
        # In a container with X-Versions-Location, a delete brings the one before back.
        while live.body and live.body.get("x-timestamp") not in deleted:
            deleted.add(live.body.get("x-timestamp"))
            version = {"version-id": live.body.get(VERSION_ID)}  # without it, the content would be kept
            await SWIFT.on(live.cloud).delete("", *live.id.split("/", 1), query=version)
            found = await _look(live.cloud, live.id)
            live.body = found if found and is_written_by(live.marker, live.id, found) else None

    async def delete_helpers(self, live: Remote) -> None:
        """The versions that the stack wrote, which also outlast someone else's overwrite or delete."""
        kept = await kept_of(live.cloud, live.id) if live.id else []
        are_ours = await gather(*(version.is_by(live.cloud, live.marker, live.id) for version in kept))
        await gather(
            *(each.delete(live.cloud) for each, is_ours in zip(kept, are_ours, strict=True) if is_ours)
        )
