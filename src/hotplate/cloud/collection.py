"""The base of types that are a REST collection, which is nearly all of them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from hotplate.model.errors import InputError
from hotplate.model.fields import Shape, Spec
from hotplate.model.live import Diff, LiveObject, Marked
from hotplate.model.markers import Marker, with_suffix, without_suffix
from hotplate.model.resource import Resource
from hotplate.model.values import Json

from . import Cloud, Service


class Remote(LiveObject):
    """An object in a cloud."""

    @property
    def cloud(self) -> Cloud:
        cloud: Cloud = self.target
        return cloud

    async def call(self, method: str, *segments: str, **options: Any) -> Json:
        """A request to the object's own address, or to something below it."""
        api: Rest = self.resource.api
        options.setdefault("version", api.version)
        return await api.on(self.cloud).call(method, api.path, self.id, *segments, **options)


@dataclass(frozen=True)
class Rest:
    service: str  # an attribute of Cloud
    path: str
    singular: str | None  # the key around one object in requests and replies, if there is one
    plural: str
    version: str | None = None
    list_path: str | None = None  # if listing whole objects has a path of its own
    marker: str | None = None  # a text field that can end in the marker

    def on(self, cloud: Cloud) -> Service:
        return cloud.service(self.service)

    def wrap(self, body: Json) -> Json:
        return {self.singular: body} if self.singular else body

    def unwrap(self, reply: Json) -> Json:
        body: Json = reply[self.singular] if self.singular else reply
        return body

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        reply = await self.on(cloud).get_or_none(self.path, object_id, version=self.version)
        return None if reply is None else self.unwrap(reply)

    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        """Callers that ask the same at the same moment share one listing, so do not alter it."""
        path = self.list_path or self.path
        return await cloud.together(
            (self.service, path, self.version, repr(query)),
            lambda: self.on(cloud).list(path, key=self.plural, query=query, version=self.version),
        )


class RestResource(Resource[Remote]):
    """Create is a POST of the fields, update a PUT, delete a DELETE. Override what differs."""

    api: ClassVar[Rest]
    live_class = Remote

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """As few requests as cover these ids, or with no ids this stack. More than that does no harm."""
        return await cls.api.list(cloud)

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(body.get(cls.api.marker)) if cls.api.marker else None

    @classmethod
    async def fetch(cls, cloud: Cloud, ids: Sequence[str], stack_hash: str | None) -> dict[str, Json | None]:
        """Each object's body, or None. Lists can leave out live objects, so only a 404 counts as gone."""
        listed = await cls.listing(cloud, ids, stack_hash) if len(ids) > 1 else []
        wanted = set(ids)
        bodies: dict[str, Json | None] = {body["id"]: body for body in listed if body["id"] in wanted}
        missing = [object_id for object_id in ids if object_id not in bodies]
        answers = await asyncio.gather(*(cls.api.get(cloud, object_id) for object_id in missing))
        return bodies | dict(zip(missing, answers, strict=True))

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        bodies = await cls.fetch(lives[0].cloud, [live.id for live in lives], stack_of(lives[0]))
        for live in lives:
            live.body = bodies[live.id]

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        if not cls.is_markable() or not cls.api.on(target).available:
            return []
        marked = ((body, cls.marker_of(body)) for body in await cls.listing(target, None, stack_hash))
        return [Marked(body["id"], mark, body) for body, mark in marked if mark and mark.stack == stack_hash]

    @classmethod
    def is_markable(cls) -> bool:
        return cls.api.marker is not None

    async def named(self, cloud: Cloud) -> list[Json]:
        """Candidates for `find`. The name is checked again afterwards."""
        return await self.listing(cloud, None, None)

    async def find(self, live: Remote) -> None:
        name = self.raw["name"]
        matches = [body for body in await self.named(live.cloud) if body.get("name") == name]
        if len(matches) > 1:
            ids = ", ".join(sorted(body["id"] for body in matches))
            raise InputError(f"{len(matches)} {self.api.plural} are named '{name}': {ids}")
        live.id, live.body = (matches[0]["id"], matches[0]) if matches else ("", None)

    def show(self, live: Remote) -> Json:
        key = self.api.marker
        if key and live.found.get(key):
            return {**live.found, key: without_suffix(live.found[key])}
        return live.found

    def read_field(self, field: Any, live: Remote) -> Any:
        if field.wire and field.wire == self.api.marker and field.name not in self.readers:
            return without_suffix(live.found.get(field.wire))
        return super().read_field(field, live)

    def request_body(self, live: Remote) -> Json:
        """The create request: each field that is set, but for those that a setter applies afterwards."""
        later = {
            name for names in self.setters.values() for name in names if not self.fields[name].with_create
        }
        body = on_wire(type(self), {name: value for name, value in self.raw.items() if name not in later})
        if self.api.marker and live.marker:
            body[self.api.marker] = with_suffix(body.get(self.api.marker), live.marker)
        return body

    async def create(self, live: Remote) -> None:
        api = self.api
        reply = await api.on(live.cloud).post(
            api.path, json=api.wrap(self.request_body(live)), version=api.version
        )
        live.body = api.unwrap(reply)
        live.id = live.body["id"]

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        body = on_wire(type(self), {name: diff.after for name, diff in diffs.items()})
        if self.api.marker in body:
            # Whoever manages it by name must not wipe the marker of a stack that owns it.
            body[self.api.marker] = with_suffix(
                body[self.api.marker], live.marker or self.marker_of(live.found)
            )
        if body:
            await self.put(live, body)

    async def put(self, live: Remote, body: Json) -> None:
        live.body = {**live.found, **self.api.unwrap(await live.call("PUT", json=self.api.wrap(body)))}

    async def write_marker(self, live: Remote) -> None:
        if key := self.api.marker:
            await self.put(live, {key: with_suffix(without_suffix(live.found.get(key)), live.marker)})

    async def delete(self, live: Remote) -> None:
        await self.api.on(live.cloud).delete(self.api.path, live.id, version=self.api.version)

    async def wait(
        self, live: Remote, done: Callable[[Json | None], bool], what: str, seconds: float | None = 3600
    ) -> None:
        """Poll, together with all others of this type, until `done` accepts the body. None is "gone"."""
        cloud, stack_hash = live.cloud, stack_of(live)

        def note(body: Json | None) -> bool:
            live.body = body
            return done(body)

        await cloud.poller.wait(
            (self.type_name, stack_hash),
            lambda ids: self.fetch(cloud, ids, stack_hash),
            live.id,
            note,
            what=what,
            seconds=seconds,
        )


def stack_of(live: LiveObject) -> str | None:
    return live.marker.stack if live.marker else None


def on_wire(shape: type[Shape], values: Json) -> Json:
    """Values under the API's own keys, nested ones too."""

    def rename(spec: Spec, value: Any) -> Any:
        if spec.shape and isinstance(value, dict):
            return on_wire(spec.shape, value)
        if spec.item and isinstance(value, list):
            return [rename(spec.item, item) for item in value]
        return value

    body = {}
    for name, value in values.items():
        field = shape.fields.get(name)
        if field is None:
            body[name] = value
        elif field.wire:
            body[field.wire] = rename(field.spec, value)
    return body
