import asyncio
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.rest import Rest
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError
from hotplate.model.fields import Effect, option, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from hotplate.services.neutron import NEUTRON
from . import NOVA

DEFAULT = "the default"  # what a limit returns to once it is no longer declared
DEFAULTS = "(defaults)"  # in the body
_UNIFIED = "if this cloud uses unified limits, they are set in Keystone"


# Nova still stores these, but only Neutron's limits count.
NEUTRONS = {
    "floating_ips": "floatingip",
    "security_groups": "security_group",
    "security_group_rules": "security_group_rule",
}


def _limit(doc: str = "") -> Any:
    return updates(min=-1, reset=DEFAULT, doc=doc)


class Quota(RestResource, name="OS::Nova::Quota"):
    """A project's limits in Nova, where -1 is no limit. Deleting it restores every default. For administrators."""

    # Later versions refuse the old keys.
    api = Rest(NOVA, "os-quota-sets", item="quota_set", version="2.1")
    example = "project: research\ncores: 64\nram: 131072"

    project: str = replaces(required=True, unique=True, refers=PROJECT, wire="id")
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
    fixed_ips: int | None = _limit("Only -1, since no service limits these.")
    floating_ips: int | None = _limit("Set in Neutron.")
    security_groups: int | None = _limit("Set in Neutron.")
    security_group_rules: int | None = _limit("Set in Neutron.")

    @property
    def limits(self) -> Json:
        return {name: value for name, value in self.raw.items() if self.fields[name].reset == DEFAULT}

    def check(self) -> Iterable[Complaint]:
        if not self.limits:
            yield Complaint((), "give at least one limit, such as cores")

        if isinstance(self.fixed_ips, int) and self.fixed_ips != -1:
            hint = "remove it; `openstack quota set --ports` comes closest"
            yield Complaint(
                ("fixed_ips",), "would limit nothing: Nova ignores it, and Neutron has no such quota", hint
            )

    def identity(self) -> Hashable:
        return self.project

    def effect(self, diff: Diff, live: Remote) -> Effect:
        at_default = diff.after == DEFAULT and diff.before == live.found[DEFAULTS].get(diff.name)
        return Effect.NONE if at_default else diff.effect

    @classmethod
    async def _read(cls, cloud: Cloud, project: str) -> Json | None:
        body, (limits, usual) = await asyncio.gather(
            cls._read_nova(cloud, project), _read_neutron(cloud, project)
        )
        return body and {**body, **limits, DEFAULTS: {**body[DEFAULTS], **usual}}

    @classmethod
    async def _read_nova(cls, cloud: Cloud, project: str) -> Json | None:
        async def defaults() -> Json:
            path = (cls.api.path, cloud.project_id, "defaults")
            return cls.api.unwrap(await NOVA.on(cloud).get(*path, version=cls.api.version))

        try:
            body, usual = await asyncio.gather(
                cls.api.get(cloud, project), cloud.once("nova defaults", defaults)
            )
        except ApiError as error:
            if error.status == 400 and project in error.detail:  # the project is gone
                return None
            raise
        return body and {**body, DEFAULTS: {key: value for key, value in usual.items() if key != "id"}}

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        bodies = await asyncio.gather(*(cls._read(live.cloud, live.id) for live in lives))
        for live, body in zip(lives, bodies, strict=True):
            limits = live.resource.limits
            deleted = (
                body and _at_defaults(body, NEUTRONS.keys() - limits) and not limits.items() <= body.items()
            )
            live.body = None if deleted and live.marker and live.was_ready else body

    async def find(self, live: Remote) -> None:
        """Every project has limits to change. Asked with none, it is whether there are any to delete."""
        body = await self._read(live.cloud, self.project)
        live.id, live.body = (
            (self.project, body) if body and (self.limits or not _at_defaults(body)) else ("", None)
        )
        if live.body and not self.limits:
            usual, limits = live.body[DEFAULTS], live.body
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
        usual = live.found[DEFAULTS]
        wanted = {name: usual[name] if diff.after == DEFAULT else diff.after for name, diff in diffs.items()}
        neutrons = {name: live.found[name] for name in NEUTRONS if name in live.found}
        if novas := {name: value for name, value in wanted.items() if name not in NEUTRONS}:
            await self.put(live, {**novas, "force": True} if self.force else novas)
        if changed := {name: value for name, value in wanted.items() if name in NEUTRONS}:
            neutrons = await _write_neutron(live.cloud, live.id, changed, force=bool(self.force))
        live.note(neutrons)
        if ignored := [name for name, value in wanted.items() if live.found.get(name) != value]:
            raise OperationError(f"Nova accepted {', '.join(ignored)}, but changed nothing", hint=_UNIFIED)

    async def delete(self, live: Remote) -> None:
        await super().delete(live)
        # A stack takes back only what it set. Neutron's other limits are never touched.
        usual, names = live.found[DEFAULTS], NEUTRONS.keys() & (self.limits if live.marker else NEUTRONS)
        if reset := {name: usual[name] for name in names if live.found.get(name) != usual.get(name)}:
            await _write_neutron(live.cloud, live.id, reset, force=True)
        body = await self._read(live.cloud, live.id)
        if body and not _at_defaults(body, but_for=NEUTRONS):
            raise OperationError("Nova accepted the reset, but kept the limits", hint=_UNIFIED)


def _at_defaults(body: Json, but_for: Collection[str] = ()) -> bool:
    return all(body[name] == usual for name, usual in body[DEFAULTS].items() if name not in but_for)


def _in_novas_words(reply: Json) -> Json:
    return {name: reply["quota"][key] for name, key in NEUTRONS.items() if key in reply["quota"]}


async def _read_neutron(cloud: Cloud, project: str) -> tuple[Json, Json]:
    """The project's limits, and the defaults."""
    network = NEUTRON.on(cloud)
    if not network.available:
        return {}, {}
    limits, usual = await asyncio.gather(
        network.get_or_none("quotas", project),
        cloud.once("neutron defaults", lambda: network.get_or_none("quotas", cloud.project_id, "default")),
    )
    return (_in_novas_words(limits), _in_novas_words(usual)) if limits and usual else ({}, {})


async def _write_neutron(cloud: Cloud, project: str, limits: Json, *, force: bool) -> Json:
    body = {NEUTRONS[name]: value for name, value in limits.items()}
    if force and await NEUTRON.on(cloud).get_or_none("extensions", "quota-check-limit-default"):
        body["force"] = True
    return _in_novas_words(await NEUTRON.on(cloud).put("quotas", project, json={"quota": body}))
