import asyncio
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from ...cloud import ApiError, Cloud
from ...model.coerce import Complaint
from ...model.errors import OperationError
from ...model.fields import Effect, option, replaces, updates
from ...model.live import Diff
from ...model.values import Json
from .. import kinds
from ..rest import Remote, Rest, RestResource

DEFAULT = "the default"  # what a limit returns to once it is no longer declared
_UNIFIED = "if this cloud uses unified limits, they are set in Keystone"


def _limit(doc: str = "") -> Any:
    return updates(min=-1, reset=DEFAULT, doc=doc)


class Quota(RestResource, name="OS::Nova::Quota"):
    """A project's limits in Nova, where -1 is no limit. Deleting it restores every default. For administrators."""

    # Later versions refuse the old keys.
    api = Rest("compute", "os-quota-sets", "quota_set", "quota_sets", version="2.1")
    example = "project: research\ncores: 64\nram: 131072"

    project: str = replaces(required=True, unique=True, refers=kinds.PROJECT, wire="id")
    force: bool = option(False, doc="Allow a limit below what is in use.")
    cores: int | None = _limit()
    instances: int | None = _limit()
    ram: int | None = _limit("In MB.")
    key_pairs: int | None = _limit("For each user.")
    metadata_items: int | None = _limit("For each server.")
    server_groups: int | None = _limit()
    server_group_members: int | None = _limit()
    injected_files: int | None = _limit()
    injected_file_content_bytes: int | None = _limit()
    injected_file_path_bytes: int | None = _limit()
    fixed_ips: int | None = _limit("Kept by Nova, but Neutron's quota applies.")
    floating_ips: int | None = _limit("Kept by Nova, but Neutron's quota applies.")
    security_groups: int | None = _limit("Kept by Nova, but Neutron's quota applies.")
    security_group_rules: int | None = _limit("Kept by Nova, but Neutron's quota applies.")

    @property
    def limits(self) -> Json:
        return {name: value for name, value in self.raw.items() if self.fields[name].reset == DEFAULT}

    def check(self) -> Iterable[Complaint]:
        if not self.limits:
            yield Complaint((), "give at least one limit, such as cores")

    def identity(self) -> Hashable:
        return self.project

    def effect(self, diff: Diff, live: Remote) -> Effect:
        at_default = diff.after == DEFAULT and diff.before == live.found["defaults"].get(diff.name)
        return Effect.NONE if at_default else diff.effect

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in live.found.items() if key != "defaults"}

    @classmethod
    async def _read(cls, cloud: Cloud, project: str) -> Json | None:
        async def defaults() -> Json:
            path = (cls.api.path, cloud.project_id, "defaults")
            return cls.api.unwrap(await cloud.compute.get(*path, version=cls.api.version))

        try:
            body, usual = await asyncio.gather(
                cls.api.get(cloud, project), cloud.once("nova defaults", defaults)
            )
        except ApiError as error:
            if error.status == 400 and project in error.detail:  # the project is gone
                return None
            raise
        return body and {**body, "defaults": {key: value for key, value in usual.items() if key != "id"}}

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        bodies = await asyncio.gather(*(cls._read(live.cloud, live.id) for live in lives))
        for live, body in zip(lives, bodies, strict=True):
            deleted = body and _at_defaults(body) and not live.resource.limits.items() <= body.items()
            live.body = None if deleted and live.marker and live.was_ready else body

    async def find(self, live: Remote) -> None:
        """Every project has limits to change. Asked with none, it is whether there are any to delete."""
        body = await self._read(live.cloud, self.project)
        live.id, live.body = (
            (self.project, body) if body and (self.limits or not _at_defaults(body)) else ("", None)
        )
        if live.body and not self.limits:
            usual, limits = live.body["defaults"], live.body
            live.findings = {
                key: {"old": limits[key], "new": new} for key, new in usual.items() if limits[key] != new
            }

    async def create(self, live: Remote) -> None:
        """The update that follows sets the limits."""
        live.body = await self._read(live.cloud, self.project)
        if live.body is None:
            raise OperationError(f"the project {self.project} is gone")
        live.id = self.project

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        usual = live.found["defaults"]
        wanted = {name: usual[name] if diff.after == DEFAULT else diff.after for name, diff in diffs.items()}
        await self.put(live, {**wanted, "force": True} if self.force else wanted)
        if ignored := [name for name, value in wanted.items() if live.found.get(name) != value]:
            raise OperationError(f"Nova accepted {', '.join(ignored)}, but changed nothing", hint=_UNIFIED)

    async def delete(self, live: Remote) -> None:
        await super().delete(live)
        body = await self._read(live.cloud, live.id)
        if body and not _at_defaults(body):
            raise OperationError("Nova accepted the reset, but kept the limits", hint=_UNIFIED)


def _at_defaults(body: Json) -> bool:
    return bool(body["defaults"].items() <= body.items())
