"""Limits on the I/O of volumes, and the volume types that have them."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence

from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.keyed import Keyed
from hotplate.model.abilities import Exclusive, Joining, Named
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import GENERATED, replaces, unordered, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import CINDER, QOS_SPECS, QOS_SPECS_API, VOLUME_TYPE

USUAL = {"consumer": "back-end"}


class QoSSpecs(Keyed, RestResource, name="OS::Cinder::QoSSpecs"):
    """Limits on the I/O of volumes, for volume types to take. For administrators."""

    api = QOS_SPECS_API
    kind = QOS_SPECS
    key_fields = ("name",)
    is_for_admins = is_cloud_wide = True
    example = "name: slow\nspecs: {consumer: front-end, total_iops_sec: 500}"

    name: str = replaces(GENERATED, min=1, max=255)
    specs: dict[str, str] = updates(
        required=True,
        normal=lambda specs: USUAL | specs,
        doc="`consumer` is `front-end`, `back-end` (the default) or `both`.",
    )

    def check(self) -> Iterable[Complaint]:
        if "name" in self.specs:
            yield Complaint(("specs", "name"), "Cinder would take this key for the name of the specs")

    @reads("specs")
    def read_specs(self, live: Remote) -> Json:
        return {"consumer": live.found["consumer"], **live.found["specs"]}

    def request_body(self, live: Remote) -> Json:
        return {**self.specs, "name": self.name}

    @sets("specs")
    async def set_specs(self, live: Remote, diff: Diff) -> None:
        diff = Diff(diff.name, diff.before, wanted := USUAL | diff.after)
        if diff.put:
            await self.api.put(live.cloud, live.id, diff.put)
        if diff.removed:
            await live.call("PUT", "delete_keys", json={"keys": diff.removed}, repeatable=False)
        live.note({"consumer": wanted.pop("consumer"), "specs": wanted})

    async def delete(self, live: Remote) -> None:
        """A state takes it from its volume types too. A stack leaves the associations of others to refuse."""
        await self.api.delete(live.cloud, live.id, query={"force": not live.marker})


class QoSAssociation(Resource[Remote], Joining, Named, Exclusive, name="OS::Cinder::QoSAssociation"):
    """Gives QoS specs to volume types. Other types that have them are left alone. For administrators."""

    live_class = Remote
    example = "qos_specs: slow\nvolume_types: [bulk]"

    qos_specs: str = replaces(required=True, refers=QOS_SPECS)
    volume_types: list[str] = updates(required=True, min=1, refers=VOLUME_TYPE, normal=unordered)

    def identity(self) -> Hashable:
        return (self.qos_specs, *self.volume_types)

    def claims(self) -> Iterable[Claim]:
        return (("volume type", "QoS specs", volume_type) for volume_type in self.volume_types)

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        async def read(live: Remote) -> None:
            specs = live.id.partition(":")[0]
            reply = await CINDER.on(live.cloud).get_or_none(QOS_SPECS_API.path, specs, "associations")
            types = [entry["id"] for entry in reply["qos_associations"]] if reply else []
            live.body = reply and {"id": live.id, "qos_specs": specs, "volume_types": types}
            if live.body and live.was_ready and not live.resource.read_types(live):
                live.body = None

        await asyncio.gather(*map(read, lives))

    @reads("volume_types")
    def read_types(self, live: Remote) -> list[str]:
        ours = [*(self.volume_types or ()), *(live.resource.volume_types or ())]
        return [kind for kind in live.found["volume_types"] if kind in ours or not ours]

    async def locate_existing(self, live: Remote) -> None:
        await self.create(live)
        if not (live.body and self.read_types(live)):
            live.take(None)

    async def find(self, live: Remote) -> None:
        await self.locate_existing(live)

    async def create(self, live: Remote) -> None:
        """The update that follows makes the associations."""
        live.id = f"{self.qos_specs}:{self.volume_types[0]}"
        await self.refresh(live)

    @sets("volume_types")
    async def set_types(self, live: Remote, diff: Diff) -> None:
        for action, types in (("associate", diff.added), ("disassociate", diff.removed)):
            for volume_type in types:  # Cinder takes these changes as a GET
                query = {"vol_type_id": volume_type}
                await CINDER.on(live.cloud).get(QOS_SPECS_API.path, self.qos_specs, action, query=query)
        live.note({"volume_types": diff.after})

    async def delete(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body:
            await self.set_types(live, Diff("volume_types", self.read_types(live), []))
