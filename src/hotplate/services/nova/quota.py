import asyncio
from collections.abc import Collection, Iterable, Mapping

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.project_limits import DEFAULTS, ProjectLimits, changed_limits, limit, project_field
from hotplate.cloud.rest import Rest
from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError, OperationError
from hotplate.model.fields import option
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from hotplate.services.neutron import FILTERING, NEUTRON, ROUTING_API, forcing
from . import NOVA

_UNIFIED = "if this cloud uses unified limits, they are set in Keystone"


# Nova still stores these, but only Neutron's limits count.
NEUTRONS = {
    "floating_ips": "floatingip",
    "security_groups": "security_group",
    "security_group_rules": "security_group_rule",
}


class Quota(ProjectLimits, name="OS::Nova::Quota"):
    """A project's limits in Nova, where -1 is no limit. Deleting it restores every default. For administrators."""

    # Later versions refuse the old keys.
    api = Rest(NOVA, "os-quota-sets", item="quota_set", version="2.1")
    example = "project: research\ncores: 64\nram: 131072"

    project: str = project_field(PROJECT)
    force: bool = option(False, doc="Allow a limit below what is in use.")
    cores: int | None = limit()
    instances: int | None = limit()
    ram: int | None = limit("In MB.")
    key_pairs: int | None = limit("For each user.")
    metadata_items: int | None = limit("For each server.")
    server_groups: int | None = limit()
    server_group_members: int | None = limit()
    injected_files: int | None = limit()
    injected_file_content_bytes: int | None = limit()
    injected_file_path_bytes: int | None = limit()
    fixed_ips: int | None = limit("Only -1, since no service limits these.")
    floating_ips: int | None = limit("Set in Neutron.", ROUTING_API)
    security_groups: int | None = limit("Set in Neutron.", FILTERING)
    security_group_rules: int | None = limit("Set in Neutron.", FILTERING)

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        if isinstance(self.fixed_ips, int) and self.fixed_ips != -1:
            hint = "remove it; `openstack quota set --ports` comes closest"
            yield Complaint(
                ("fixed_ips",), "would limit nothing: Nova ignores it, and Neutron has no such quota", hint
            )

    @classmethod
    async def read(cls, cloud: Cloud, project: str, only: Collection[str] = ()) -> Json | None:
        of_nova = super().read(cloud, project)
        try:
            if only and NEUTRONS.keys().isdisjoint(only):
                return await of_nova
            body, (limits, usual) = await asyncio.gather(of_nova, _read_neutron(cloud, project))
        except ApiError as error:
            if error.status == 400 and project in error.detail:  # the project is gone
                return None
            raise
        return body and {**body, **limits, DEFAULTS: {**body[DEFAULTS], **usual}}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if not (self.limits if diffs is None else diffs).keys() - NEUTRONS.keys():
            return
        usual = await self.defaults(live.cloud)
        # Nothing tells which driver Nova has, but nobody would make 0 the default of all of these.
        if all(usual.get(name) == 0 for name in ("metadata_items", "key_pairs", "server_group_members")):
            raise InputError(
                "this cloud's Nova has unified limits, and would ignore these",
                hint="set them in Keystone, with `openstack limit create`",
            )

    async def write(self, live: Remote, limits: Json, *, force: bool) -> None:
        neutrons = {name: live.found[name] for name in NEUTRONS if name in live.found}
        if novas := {name: value for name, value in limits.items() if name not in NEUTRONS}:
            await self.put(live, {**novas, "force": True} if force else novas)
        if changed := {name: value for name, value in limits.items() if name in NEUTRONS}:
            neutrons = await _write_neutron(live.cloud, live.id, changed, force=force)
        live.note(neutrons)
        if ignored := [name for name, value in limits.items() if live.found.get(name) != value]:
            raise OperationError(f"Nova accepted {', '.join(ignored)}, but changed nothing", hint=_UNIFIED)

    async def delete(self, live: Remote) -> None:
        await self.api.delete(live.cloud, live.id)
        # A stack takes back only what it set. Neutron's other limits are never touched.
        usual, names = live.found[DEFAULTS], NEUTRONS.keys() & (self.limits if live.marker else NEUTRONS)
        if reset := {name: usual[name] for name in names if live.found.get(name) != usual.get(name)}:
            await _write_neutron(live.cloud, live.id, reset, force=True)
        body = await self.read(live.cloud, live.id)
        if body and changed_limits(body) - NEUTRONS.keys():
            raise OperationError("Nova accepted the reset, but kept the limits", hint=_UNIFIED)


def _in_novas_words(reply: Json) -> Json:
    return {name: reply["quota"][key] for name, key in NEUTRONS.items() if key in reply["quota"]}


async def _read_neutron(cloud: Cloud, project: str) -> tuple[Json, Json]:
    """The project's limits, and the defaults."""
    network = NEUTRON.on(cloud)
    if not await network.is_offered():
        return {}, {}
    limits, usual = await asyncio.gather(
        network.get_or_none("quotas", project),
        cloud.once("neutron defaults", lambda: network.get_or_none("quotas", cloud.project_id, "default")),
    )
    return (_in_novas_words(limits), _in_novas_words(usual)) if limits and usual else ({}, {})


async def _write_neutron(cloud: Cloud, project: str, limits: Json, *, force: bool) -> Json:
    body = {NEUTRONS[name]: value for name, value in limits.items()}
    body |= await forcing(cloud) if force else {}
    return _in_novas_words(await NEUTRON.on(cloud).put("quotas", project, json={"quota": body}))
