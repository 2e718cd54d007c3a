"""The base of types that set a project's quotas in one service. Its id is the project's."""

import asyncio
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from hotplate.model.abilities import Joining
from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError, OperationError
from hotplate.model.fields import Effect, Feature, Kind, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .client import Cloud
from .collection import Remote, RestResource

DEFAULT = "the default"  # what a limit returns to once it is no longer declared
DEFAULTS = "(defaults)"  # in the body


def limit(doc: str = "", requires: Feature | None = None) -> Any:
    return updates(min=-1, reset=DEFAULT, doc=doc, requires=requires)


def project_field(project: Kind) -> Any:
    return replaces(required=True, unique=True, refers=project, wire="id")


def changed_limits(body: Json) -> list[str]:
    """Those that are not at their defaults."""
    return [name for name, usual in body[DEFAULTS].items() if body[name] != usual]


class ProjectLimits(RestResource, Joining):
    is_for_admins = True
    defaults_segment: ClassVar[str] = "defaults"
    is_listed: ClassVar[bool] = False  # one request gives the limits of all projects that have their own

    project: str

    @property
    def limits(self) -> Json:
        return {name: value for name, value in self.raw.items() if self.fields[name].reset == DEFAULT}

    def check(self) -> Iterable[Complaint]:
        if not self.limits:
            first = next(name for name, field in self.fields.items() if field.reset == DEFAULT)
            yield Complaint((), f"give at least one limit, such as {first}")

    def identity(self) -> Hashable:
        return self.project

    def effect(self, diff: Diff, live: Remote) -> Effect:
        at_default = diff.after == DEFAULT and diff.before == live.found[DEFAULTS].get(diff.name)
        return Effect.NONE if at_default else diff.effect

    # Reading

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        """Every project has limits, and none made them."""
        return []

    @classmethod
    def limits_in(cls, body: Json) -> Json:
        return {name: value for name, value in body.items() if isinstance(value, int)}

    @classmethod
    async def defaults(cls, cloud: Cloud) -> Json:
        async def ask() -> Json:
            api, path = cls.api, (cls.api.path, cloud.project_id, cls.defaults_segment)
            return cls.limits_in(api.unwrap(await api.on(cloud).get(*path, version=api.version)))

        return await cloud.once((cls.api, DEFAULTS), ask)

    @classmethod
    async def read(cls, cloud: Cloud, project: str, only: Collection[str] = ()) -> Json | None:
        """The limits and their defaults. With `only`, the others may be left out."""
        api = cls.api

        async def listed(projects: list[str]) -> list[Json | None]:
            bodies = await api.list(cloud) if cls.is_listed and len(projects) > 2 else []
            return [*map({body["project_id"]: body for body in bodies}.get, projects)]

        async def own() -> Json | None:
            return await cloud.batcher.join(api, project, listed, most=10**6) or await api.get(cloud, project)

        body, usual = await asyncio.gather(own(), cls.defaults(cloud))
        return body and {**usual, **cls.limits_in(body), "id": project, DEFAULTS: usual}

    def _are_set(self, body: Json | None) -> bool:
        """Limits that are all back at their defaults count as deleted."""
        return body is not None and (
            self.limits.items() <= body.items() or not self.limits.keys().isdisjoint(changed_limits(body))
        )

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        bodies = await asyncio.gather(*(cls.read(live.cloud, live.id) for live in lives))
        for live, body in zip(lives, bodies, strict=True):
            is_deleted = live.marker and live.was_ready and not live.resource._are_set(body)
            live.body = None if is_deleted else body

    async def locate_existing(self, live: Remote) -> None:
        body = await self.read(live.cloud, self.project)
        live.take(body if self._are_set(body) else None)

    async def find(self, live: Remote) -> None:
        """Every project has limits to change. Asked with none, it is whether there are any to delete."""
        body = await self.read(live.cloud, self.project, self.limits)
        live.take(body if body and (self.limits or changed_limits(body)) else None)
        if body and (unknown := sorted(self.limits.keys() - body)):
            raise InputError(f"{unknown[0]}: this cloud's {self.api.service.name} has no such quota")
        if body and live.body and not self.limits:
            live.findings = {
                name: {"old": body[name], "new": body[DEFAULTS][name]} for name in changed_limits(body)
            }

    # Writing

    async def create(self, live: Remote) -> None:
        """The update that follows sets the limits."""
        live.take(await self.read(live.cloud, self.project))
        if live.body is None:
            raise OperationError(f"the project {self.project} is gone")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        usual = live.found[DEFAULTS]
        wanted = {name: usual[name] if diff.after == DEFAULT else diff.after for name, diff in diffs.items()}
        await self.write(live, wanted, force=bool(self.raw.get("force")))

    async def write(self, live: Remote, limits: Json, *, force: bool) -> None:
        """`force` allows a limit below what is in use, where the service has such a thing."""
        live.note(self.limits_in(await self.api.put(live.cloud, live.id, limits)))

    async def delete(self, live: Remote) -> None:
        """A stack takes back only what it set."""
        changed = set(changed_limits(live.found))
        if not live.marker or changed <= self.limits.keys():
            await self.api.delete(live.cloud, live.id)
        elif ours := changed & self.limits.keys():
            await self.write(live, {name: live.found[DEFAULTS][name] for name in ours}, force=True)
