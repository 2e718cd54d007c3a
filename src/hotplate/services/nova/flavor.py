import asyncio
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotplate.cloud import Forbidden
from hotplate.cloud.access_lists import AccessList, Restricted
from hotplate.cloud.collection import Remote
from hotplate.cloud.markers import InText
from hotplate.model.abilities import Exclusive, Predictable, WithHelpers
from hotplate.model.declaration import Attribute, sets
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, UNSET, Effect, matching, replaces, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT
from . import FLAVOR, FLAVORS, NOVA, flavor_trial
from .flavor_trial import TRIAL

valid_id = matching(r"(?! )[a-zA-Z0-9. _-]*(?<! )", "may hold only letters, digits, inner spaces and . _ -")


class Flavor(Restricted, Exclusive, Predictable, WithHelpers, name="OS::Nova::Flavor"):
    """Virtual hardware for servers. By default only administrators may make one."""

    api = replace(FLAVORS, marker=InText(), query={"is_public": "None"})
    access = AccessList(
        "tenants", "os-flavor-access:is_public", "os-flavor-access", "flavor_access", "tenant"
    )
    kind = FLAVOR
    is_cloud_wide = True
    busy_while_used = False
    example = "ram: 2048\nvcpus: 2\ndisk: 20\nextra_specs: {'hw:cpu_policy': shared}"

    name: str = replaces(GENERATED, unique=True, max=255)
    flavorid: str | None = replaces(unique=True, wire="id", valid=valid_id, doc="Its id. By default, a UUID.")
    ram: int = replaces(required=True, min=1, doc="Memory in MB.")
    vcpus: int = replaces(required=True, min=1)
    disk: int = replaces(0, min=0, doc="Root disk in GB. 0 means the size of the image.")
    swap: int = replaces(0, min=0, normal=lambda size: size or 0, doc="Swap space in MB.")
    ephemeral: int = replaces(0, min=0, wire="OS-FLV-EXT-DATA:ephemeral", doc="A second disk, in GB.")
    rxtx_factor: float = replaces(1.0, normal=lambda factor: factor or 1.0)
    is_public: bool = replaces(True, wire="os-flavor-access:is_public")
    extra_specs: dict[str, str] = updates()
    tenants: list[str] = updates(refers=PROJECT, normal=sorted, doc="Projects that may use a private flavor.")

    exposes = {
        "extra_specs": "Its extra specs.",
        "is_public": Attribute("Whether every project may use it.", key="os-flavor-access:is_public"),
    }

    def predicted_id(self) -> Any:
        return self.flavorid or None

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "flavorid" and not diff.after:
            return Effect.NONE
        only_its_maker = diff.name == "tenants" and live.marker and diff.before == [live.cloud.project_id]
        return Effect.NONE if only_its_maker and not self.tenants else diff.effect

    def replacement_inputs(self, old: Remote) -> Json:
        """Whatever is not declared carries over: its id, its extra specs, who may use it, and the rest."""
        had = {name: self.read_field(field, old) for name, field in self.fields.items()}
        had["description"] = old.found.get("description")
        if flavor_trial.stands_in(old):
            had = flavor_trial.noted_inputs(old)
        if self.is_public:
            had.pop("tenants", None)
        return {name: value for name, value in had.items() if value not in (UNSET, None, "")} | self.raw

    def health(self, live: Remote) -> Health:
        if TRIAL not in live.memo:
            return Health()
        condition = Condition.BROKEN if flavor_trial.stands_in(live) else Condition.UNFINISHED
        return Health(condition, "its replacement was cut short")

    async def find(self, live: Remote) -> None:
        _, listed = await asyncio.gather(super().find(live), self.named(live.cloud))
        if trial := flavor_trial.among(listed, self.name):
            live.memo[TRIAL] = trial
            live.id, live.body = live.id or trial["id"], live.body or trial
        await self._read_extra_specs(live)

    async def read_more(self, live: Remote) -> None:
        await super().read_more(live)
        await self._read_extra_specs(live)

    async def _read_extra_specs(self, live: Remote) -> None:
        """Before microversion 2.61 they are not in the body."""
        if live.body and "extra_specs" not in live.body:
            with suppress(Forbidden):
                live.note(await live.call("GET", "os-extra_specs"))

    async def try_create(self, old: Remote) -> None:
        if not flavor_trial.stands_in(old) and {"ram", "vcpus"} <= self.raw.keys():
            await flavor_trial.make(self, old)

    async def delete(self, live: Remote) -> None:
        if not flavor_trial.stands_in(live):
            await super().delete(live)

    async def delete_helpers(self, live: Remote) -> None:
        await flavor_trial.remove(live)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        """A named flavor is deleted before its successor is made, so that must not fail for its id."""
        old = live.replaces
        if diffs is None and (live.stack or old):  # its marker, or a trial's notes, go in its description
            await NOVA.on(live.cloud).require(
                "2.55", "a flavor in a stack" if live.stack else "replacing a flavor"
            )
        if live.stack or not isinstance(old, Remote):
            return
        await self.read_more(old)  # for `replacement_inputs`
        if (
            self.flavorid
            and self.flavorid != old.id
            and (other := await self.api.get(live.cloud, self.flavorid))
        ):
            raise Refused(f"the id '{self.flavorid}' belongs to flavor '{other['name']}'")

    def request_body(self, live: Remote) -> Json:
        return {**super().request_body(live), "id": self.flavorid or str(uuid.uuid4())}

    async def wait_until_ready(self, live: Remote) -> None:
        await self._read_extra_specs(live)
        if TRIAL in live.memo:
            await flavor_trial.finish(live)
        # As in Heat: without this, not even its maker could boot from a private flavor.
        if live.marker and self.is_public is False and not self.tenants and not self.allowed(live):
            await self.set_tenants(live, Diff("tenants", [], [live.cloud.project_id]))

    @sets("extra_specs")
    async def set_extra_specs(self, live: Remote, diff: Diff) -> None:
        await self.api.change_map(live.cloud, live.id, "os-extra_specs", diff)
        live.note({"extra_specs": diff.after})

    @sets("tenants")
    async def set_tenants(self, live: Remote, diff: Diff) -> None:
        if live.marker and self.is_public is False and not diff.after:  # as for a new one
            diff = replace(diff, after=[live.cloud.project_id])
        await self.write_access(live, diff)
