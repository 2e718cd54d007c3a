"""A REST collection: where it is, how it wraps and names its objects, and how they tell their progress."""

import asyncio
import builtins
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.fields import Feature
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json, NotKnownYet, has_unknown
from .client import Cloud
from .errors import ApiError, NotFound
from .features import offered
from .markers import MarkerPlace
from .service import Endpoint, Service, as_segment

IDS_PER_REQUEST = 100  # proxies refuse a URL of 8 KiB


@dataclass(frozen=True)
class Statuses:
    """For objects that take time to make, change and delete."""

    busy: Collection[str]
    broken: Collection[str] = ("ERROR",)
    leaving: Collection[str] = ()
    key: str = "status"

    def health(self, body: Json) -> Health:
        status = body[self.key]
        if status in self.leaving:
            return Health(Condition.VANISHING, "it is being deleted")
        conditions = dict.fromkeys(self.busy, Condition.UNFINISHED) | dict.fromkeys(
            self.broken, Condition.BROKEN
        )
        reason = f"its {self.key.replace('_', ' ')} is {status}"
        return Health(conditions[status], reason) if status in conditions else Health()


@dataclass(frozen=True, eq=False)
class Rest:
    """In a path such as `zones/{zone_id}/recordsets`, the parent's id is in each body under that key."""

    service: Service
    path: str
    is_wrapped: bool = True  # one object travels under the key `singular`
    item: str = ""  # that key, if it does not follow from the path
    id_key: str = "id"  # bodies get an `id` from this. One that is a URL ends in the object's segment.
    update_method: str = "PUT"
    marker: MarkerPlace | None = None
    statuses: Statuses | None = None
    version: str | None = None
    list_path: str | None = None  # if listing whole objects has a path of its own
    project_filter: str | None = None  # needed where an administrator's listing has every project's objects
    filters_ids: bool = False  # a listing can be asked for just some ids
    by_offset: bool = False  # see `Endpoint.list`
    query: Mapping[str, Any] = field(default_factory=dict)  # sent with each listing, such as a page size
    parent: Mapping[str, str] = field(default_factory=dict)  # see `under`
    requires: Feature | None = None  # a cloud without this has no such objects, so they list as none
    slowness: float = 1  # a factor on the pause between polls, where no change is quick

    @property
    def features(self) -> tuple[Feature, ...]:
        return (offered(self.service), *filter(None, [self.requires]))

    @cached_property
    def singular(self) -> str:
        return self.item or re.sub("ies$", "ys", self.path.rpartition("/")[2].replace("-", "_")).removesuffix(
            "s"
        )

    @cached_property
    def plural(self) -> str:
        return re.sub("(?<=[^aeiou])ys$", "ies", f"{self.singular.removesuffix('s')}s")

    @cached_property
    def parent_key(self) -> str | None:
        return match[1] if (match := re.search(r"\{(\w+)\}", self.path)) else None

    def under(self, parent_id: str | None) -> "Rest":
        """The part of the collection that one parent has."""
        if not self.parent_key or parent_id is None:
            return self
        path = self.path.format_map({self.parent_key: as_segment(parent_id, self.service)})
        return replace(self, path=path, parent={self.parent_key: parent_id})

    def on(self, cloud: Cloud) -> Endpoint:
        return self.service.on(cloud)

    def own(self, cloud: Cloud) -> Json:
        """A filter for this project's objects."""
        return {self.project_filter: cloud.project_id} if self.project_filter else {}

    def segment(self, object_id: str) -> str:
        return object_id if self.id_key == "id" else object_id.rpartition("/")[2]

    def wrap(self, body: Json) -> Json:
        return {self.singular: body} if self.is_wrapped else body

    def unwrap(self, reply: Json) -> Json:
        return self._completed(reply[self.singular] if self.is_wrapped else reply)

    def _completed(self, body: Json) -> Json:
        object_id = {"id": str(body[self.id_key])} if self.id_key in body else {}
        return {**body, **object_id, **self.parent}

    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        reply = await self.on(cloud).get_or_none(self.path, self.segment(object_id), version=self.version)
        return None if reply is None else self.unwrap(reply)

    async def post(
        self, cloud: Cloud, body: Json, version: str | None = None, beside: Json | None = None
    ) -> Json:
        """What is `beside` the object in the request is sent only if it is not empty."""
        request = self.wrap({key: value for key, value in body.items() if key not in self.parent})
        request |= {key: value for key, value in (beside or {}).items() if value}
        return self.unwrap(
            await self.on(cloud).post(self.path, json=request, version=version or self.version)
        )

    async def put(self, cloud: Cloud, object_id: str, body: Json) -> Json:
        options = {"json": self.wrap(body), "version": self.version, "repeatable": True}
        reply = await self.on(cloud).call(self.update_method, self.path, self.segment(object_id), **options)
        return self.unwrap(reply)

    async def delete(self, cloud: Cloud, object_id: str, **options: Any) -> bool:
        """False if it was gone already."""
        return await self.on(cloud).delete(
            self.path, self.segment(object_id), version=self.version, **options
        )

    async def change_map(self, cloud: Cloud, object_id: str, name: str, diff: Diff) -> None:
        """For a map at an address of its own below the object, such as `metadata`."""
        api, path = self.on(cloud), (self.path, object_id, name)
        if diff.put:
            await api.post(*path, json={name.removeprefix("os-"): diff.put}, repeatable=True)
        for key in diff.removed:
            await api.delete(*path, key)

    async def watch(
        self, cloud: Cloud, object_id: str, done: Callable[[Json], bool], what: str, seconds: float = 3600
    ) -> Json | None:
        """The object once `done` accepts it, or None once it is gone."""

        async def fetch(ids: Sequence[str]) -> dict[str, Json | None]:
            return await self.fetch(
                cloud, ids, await self.where(cloud, "id", ids) if self.filters_ids else ()
            )

        body: Json | None = await cloud.poller.wait(
            self, fetch, object_id, lambda body: body is None or done(body), what, seconds, self.slowness
        )
        return body

    async def fetch(self, cloud: Cloud, ids: Iterable[str], listed: Iterable[Json]) -> dict[str, Json | None]:
        """Each object's body, or None. Lists can leave out live objects, so only a 404 counts as gone."""
        bodies: dict[str, Json | None] = dict.fromkeys(ids)
        bodies.update((body["id"], body) for body in listed if body["id"] in bodies)
        missing = [object_id for object_id, body in bodies.items() if body is None]
        answers = await asyncio.gather(*(self.get(cloud, object_id) for object_id in missing))
        return bodies | dict(zip(missing, answers, strict=True))

    async def where(self, cloud: Cloud, key: str, values: Iterable[str]) -> list[Json]:
        """The objects whose `key` has one of these values. Those who ask together share the requests."""

        async def ask(batch: list[str]) -> Sequence[list[Json]]:
            found: dict[str, list[Json]] = {value: [] for value in batch}
            for body in await self.list(cloud, {key: sorted(found)}):
                found.get(body[key], []).append(body)
            return [found[value] for value in batch]

        if has_unknown(values := [*values]):
            raise NotKnownYet
        group = (self.service, self.path, key)
        asked = (
            cloud.batcher.join(group, value, ask, most=IDS_PER_REQUEST) for value in dict.fromkeys(values)
        )
        return [dict(body) for answer in await asyncio.gather(*asked) for body in answer]

    async def by_id(self, cloud: Cloud, ids: Iterable[str]) -> dict[str, Json]:
        """Those that exist, in a collection that can be filtered by id."""
        wanted = sorted(set(ids))
        found = await self.fetch(cloud, wanted, await self.where(cloud, "id", wanted))
        return {object_id: body for object_id, body in found.items() if body}

    async def _is_lacking(self, cloud: Cloud, error: ApiError) -> bool:
        """Whether a working service turned a listing down because it has no such collection or filter."""
        if not self.requires or error.status not in (400, 404) or await offered(self.service).lack(cloud):
            return False
        return bool(await self.requires.lack(cloud))

    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        """Of every parent, if none is chosen. Those who ask at one moment share a listing, so do not alter it."""
        if self.parent_key:
            parents = Rest(self.service, self.path.partition("/{")[0], query=self.query)
            own = await parents.list(cloud, self.own(cloud))
            pages = await asyncio.gather(*(self.under(parent["id"]).list(cloud, query) for parent in own))
            return [body for page in pages for body in page]
        path, query = self.list_path or self.path, {**self.query, **(query or {})}

        async def ask() -> "builtins.list[Json]":
            try:
                bodies = await self.on(cloud).list(
                    path, key=self.plural, query=query, version=self.version, by_offset=self.by_offset
                )
            except ApiError as error:
                if (self.parent and isinstance(error, NotFound)) or await self._is_lacking(cloud, error):
                    return []
                raise
            return [*map(self._completed, bodies)]

        return await cloud.together((self.service, path, self.version, self.id_key, repr(query)), ask)
