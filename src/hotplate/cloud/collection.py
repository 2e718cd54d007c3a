"""The base of types that are a REST collection, which is nearly all of them."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar

from hotplate.model.abilities import Capturable, Named, Recoverable
from hotplate.model.contents import Contents
from hotplate.model.errors import InputError, OperationError
from hotplate.model.features import is_idle
from hotplate.model.fields import Effect, Feature, Field, Shape, Spec
from hotplate.model.live import Condition, Diff, Health, LiveObject, Marked
from hotplate.model.markers import Marker
from hotplate.model.resource import Resource
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .client import Cloud
from .errors import even_if_truncated
from .markers import InText
from .poller import Fetch
from .rest import Rest

DELETE_ATTEMPTS = 5


class Remote(LiveObject):
    """An object in a cloud. In its body, a key in brackets such as "(ports)" is the type's own."""

    @property
    def cloud(self) -> Cloud:
        cloud: Cloud = self.target
        return cloud

    @property
    def parent(self) -> str | None:
        """Its parent's id, if its path has one and that is known."""
        key = self.resource.api.parent_key
        parent = key and (
            (self.body or {}).get(key) or on_wire(type(self.resource), self.resource.raw).get(key)
        )
        return parent if isinstance(parent, str) else None

    @property
    def api(self) -> Rest:
        api: Rest = self.resource.api
        return api.under(self.parent)

    async def call(self, method: str, *segments: str, **options: Any) -> Json:
        """A request to the object's own address, or to something below it."""
        api = self.api
        options.setdefault("version", api.version)
        return await api.on(self.cloud).call(method, api.path, api.segment(self.id), *segments, **options)

    def take(self, body: Json | None) -> None:
        """Stand for this object, or for none."""
        self.id, self.body = body["id"] if body else "", body

    def note(self, values: Json) -> None:
        self.body = {**self.found, **values}

    async def watch(
        self,
        group: Hashable,
        fetch: Fetch,
        done: Callable[[Json | None], bool],
        what: str,
        seconds: float | None,
        slowness: float = 1,
    ) -> None:
        """Keep `body` up to date, along with the stack's others of this group, until `done` accepts it."""

        def look(body: Json | None) -> bool:
            self.body = body
            return done(body)

        await self.cloud.poller.wait(
            (group, stack_of(self), self.parent), fetch, self.id, look, what, seconds, slowness
        )


class RestResource(Resource[Remote], Recoverable, Named, Capturable):
    """Create is a POST of the fields, update a PUT or a PATCH, delete a DELETE. Override what differs."""

    api: ClassVar[Rest]
    live_class = Remote
    is_for_admins: ClassVar[bool] = False  # nobody else can have made one
    later_attributes: ClassVar[Sequence[str]] = ()  # they tell of objects that are made after it

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        if "api" in vars(cls):
            cls.is_markable = cls.api.marker is not None

    @classmethod
    def features(cls) -> Sequence[Feature]:
        return [*cls.api.features, *cls.requires]

    # Reading

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """As few requests as cover these ids, or with no ids this stack. More than that does no harm."""
        of_stack = cls.api.marker.query(stack_hash) if cls.api.marker and stack_hash else None
        return await cls.api.list(cloud, of_stack or cls.api.own(cloud))

    @classmethod
    async def fetch(
        cls, cloud: Cloud, ids: Sequence[str], stack_hash: str | None, parent: str | None = None
    ) -> dict[str, Json | None]:
        api = cls.api.under(parent)
        if len(ids) < 2:
            return await api.fetch(cloud, ids, ())
        listing = api.list(cloud) if parent else cls.listing(cloud, ids, stack_hash)
        return await api.fetch(cloud, ids, await even_if_truncated(listing))

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        cloud, key = lives[0].cloud, cls.api.parent_key
        families: dict[str | None, list[Remote]] = defaultdict(list)
        for live in lives:
            families[live.parent].append(live)

        async def read(parent: str | None, family: list[Remote]) -> None:
            if key and not parent:  # such as one that is being imported, whose inputs are not known
                bodies: dict[str, Any] = {body["id"]: body for body in await cls.api.list(cloud)}
            else:
                bodies = await cls.fetch(cloud, [live.id for live in family], stack_of(family[0]), parent)
            for live in family:
                live.body = bodies.get(live.id)

        await asyncio.gather(*(read(*entry) for entry in families.items()))
        await gather(*(live.resource.read_more(live) for live in lives if live.body))

    async def read_more(self, live: Remote) -> None:
        """Add to the body of one that exists what no listing tells."""

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return cls.api.marker.find(body.get(cls.api.marker.key)) if cls.api.marker else None

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        if not (
            cls.is_markable
            and (target.is_admin or not cls.is_for_admins)
            and await cls.api.on(target).is_offered()
        ):
            return []
        bodies = await even_if_truncated(
            cls.listing(target, None, stack_hash),
            lambda why: target.notices.append(f"the search for this stack's objects is incomplete: {why}"),
        )
        marked = ((body, cls.marker_of(body)) for body in bodies)
        return [Marked(body["id"], mark, body) for body, mark in marked if mark and mark.stack == stack_hash]

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        if not await cls.api.on(target).is_offered():
            return []
        lives = [
            Remote(cls({}), target, body["id"], body)
            for body in await cls.api.list(target, cls.api.own(target))
        ]
        await gather(*(live.resource.read_more(live) for live in lives))
        return [live.found for live in lives]

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {name: None for name, value in self.raw.items() if self.is_ignored(name, value)}

    async def named(self, cloud: Cloud) -> list[Json]:
        """Candidates for `find`. The name is checked again afterwards."""
        return await self.listing(cloud, None, None)

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        return [body for body in await self.named(cloud) if body.get("name") == self.raw["name"]]

    async def find(self, live: Remote) -> None:
        live.take(self.only_one(await self.namesakes(live.cloud)))

    def only_one(self, matches: Sequence[Json]) -> Json | None:
        if len(matches) > 1:
            ids = ", ".join(sorted(body["id"] for body in matches))
            raise InputError(f"{len(matches)} {self.api.plural} are named '{self.raw['name']}': {ids}")
        return matches[0] if matches else None

    def show(self, live: Remote) -> Json:
        shown = {key: value for key, value in live.found.items() if not key.startswith("(")}
        if (place := self.api.marker) and shown.get(place.key):
            shown[place.key] = place.marked(shown[place.key], None)
        return shown

    async def read_attribute(self, live: Remote, name: str) -> Any:
        if name in self.later_attributes:
            return (await live.api.get(live.cloud, live.id) or live.found)[name]
        return await super().read_attribute(live, name)

    def is_ignored(self, name: str, value: Any) -> bool:
        """Whether a field with this value counts as not given."""
        return False

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if self.is_ignored(diff.name, diff.after) else diff.effect

    def read_field(self, field: Field, live: Remote) -> Any:
        place = self.api.marker
        if place and field.wire == place.key and field.name not in self.readers:
            return place.marked(live.found.get(place.key), None)
        return super().read_field(field, live)

    def status(self, live: Remote) -> str:
        return str(live.found[self.api.statuses.key]) if self.api.statuses else super().status(live)

    def health(self, live: Remote) -> Health:
        return self.api.statuses.health(live.found) if self.api.statuses else Health()

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        place = self.api.marker
        if (
            isinstance(place, InText)
            and isinstance(text := self.raw.get(place.key), str)
            and text != place.clipped(text)
        ):
            live.warn(f"only the first {place.room} characters of the {place.key} are kept")

    # Writing

    def to_send(self, values: Json) -> Json:
        given = {name: value for name, value in values.items() if not self.is_ignored(name, value)}
        return on_wire(type(self), given)

    def request_body(self, live: Remote) -> Json:
        """The create request: each field that is set, but for those that a setter applies afterwards."""
        later = {
            name for names in self.setters.values() for name in names if not self.fields[name].with_create
        }
        body = self.to_send({name: value for name, value in self.raw.items() if name not in later})
        if (place := self.api.marker) and live.marker:
            body[place.key] = place.marked(body.get(place.key), live.marker)
        return body

    async def create(self, live: Remote) -> None:
        body = await without_lacking(type(self), live.cloud, self.request_body(live))
        live.take(await live.api.post(live.cloud, body))

    async def wait_until_ready(self, live: Remote) -> None:
        if not self.api.statuses:
            return
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body is None:
            raise OperationError(f"it was deleted while {self.api.service.name} was working on it")
        if (health := self.health(live)).condition is not Condition.READY:
            raise OperationError(f"{self.api.service.name} could not finish it: {health.reason}")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        body = on_wire(type(self), {name: diff.after for name, diff in diffs.items()})
        if (place := self.api.marker) and place.key in body:
            # Whoever manages it by name must not wipe the marker of a stack that owns it.
            body[place.key] = place.marked(body[place.key], live.marker or self.marker_of(live.found))
        if body:
            await self.put(live, body)

    async def put(self, live: Remote, body: Json) -> None:
        live.note(await live.api.put(live.cloud, live.id, body))
        if self.api.statuses:
            await self.wait_until_ready(live)

    async def write_marker(self, live: Remote) -> None:
        if not (place := self.api.marker) or live.body is None:
            return
        own = place.marked(live.body.get(place.key), None)
        if place.marked(marked := place.marked(own, live.marker), None) != own:
            live.warn(f"its {place.key} leaves no room for a marker, so only the state knows of it")
        else:
            await self.put(live, {place.key: marked})

    async def delete(self, live: Remote) -> None:
        is_leaving = self.api.statuses and self.health(live).condition is Condition.VANISHING
        if (is_leaving or await self._send_delete(live)) and self.api.statuses:
            await self.refresh(live)
            await self.wait_while(live, Condition.UNFINISHED, Condition.VANISHING)
            if live.body is not None:
                raise OperationError(
                    f"{self.api.service.name} could not delete it: it is {self.status(live)}"
                )

    async def _send_delete(self, live: Remote) -> bool:
        """False if it was gone already. A 404 may be about something else, as Designate's are in a busy zone."""
        for _ in range(DELETE_ATTEMPTS):
            if await live.api.delete(live.cloud, live.id):
                return True
            if await live.api.get(live.cloud, live.id) is None:
                return False
        raise OperationError(f"{self.api.service.name} answers each delete with 404, though it still has it")

    async def wait_while(self, live: Remote, *conditions: Condition) -> None:
        def is_over(body: Json | None) -> bool:
            return body is None or self.health(live).condition not in conditions

        if not is_over(live.body):
            await self.wait(
                live, is_over, f"{self.api.service.name} to finish with {self.api.singular} {live.id}"
            )

    async def wait(
        self, live: Remote, done: Callable[[Json | None], bool], what: str, seconds: float | None = 3600
    ) -> None:
        """Poll, together with all others of this collection, until `done` accepts the body. None is "gone"."""
        fetch = partial(self.fetch, live.cloud, stack_hash=stack_of(live), parent=live.parent)
        await live.watch(self.api, fetch, done, what, seconds, self.api.slowness)


def stack_of(live: LiveObject) -> str | None:
    return live.marker.stack if live.marker else None


async def without_lacking(shape: type[Shape], cloud: Cloud, body: Json, shown: Collection[str] = ()) -> Json:
    """A cloud refuses the key of a feature that it lacks, even with a value that asks for nothing.

    It surely knows the keys that it has `shown`.
    """
    lacking = [
        field.wire
        for field in shape.fields.values()
        if isinstance(field.requires, Feature)
        and field.wire in body
        and field.wire not in shown
        and is_idle(field, body[field.wire])
        and await field.requires.lack(cloud)
    ]
    return {key: value for key, value in body.items() if key not in lacking}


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
