from collections.abc import Iterable, Mapping

from hotplate.cloud.collection import Remote, on_wire
from hotplate.model.abilities import Exclusive
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, Shape, option, replaces, unordered, updates
from hotplate.model.live import Claim, Diff, use_of
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from . import DESCRIPTION, NEUTRON, PORT, collection, extension
from .base import Taggable


class SubPort(Shape):
    port: str = option(required=True, refers=PORT, wire="port_id")
    segmentation_type: str = option(required=True, choices=["vlan"])
    segmentation_id: int = option(required=True, min=1, max=4094)


class Trunk(Taggable, Exclusive, name="OS::Neutron::Trunk"):
    """Carries other ports over one, as VLANs. Give a server its `port_id` attribute, so that it comes first."""

    api = collection("trunks", extension("trunk"))
    example = (
        "port: {get_resource: parent}\nsub_ports:\n"
        "  - {port: {get_resource: child}, segmentation_type: vlan, segmentation_id: 100}"
    )

    port: str = replaces(required=True, refers=PORT, wire="port_id", doc="The parent port.")
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    sub_ports: list[SubPort] = updates(normal=unordered)
    admin_state_up: bool | None = updates(
        reset=True, doc="While false, Neutron allows no change to `sub_ports`."
    )

    exposes = {"port_id": "The parent port."}

    @reads("sub_ports")
    def read_sub_ports(self, live: Remote) -> list[Json]:
        return [
            {field.name: entry[str(field.wire)] for field in SubPort.fields.values()}
            for entry in live.found["sub_ports"]
        ]

    def claims(self) -> Iterable[Claim]:
        yield ("trunk port", self.port)
        yield from (("trunk port", entry.port) for entry in self.sub_ports or [])

    def can_release(self, live: Remote, claim: Claim) -> bool:
        return any(claim in _holds(entry["port"]) for entry in self.read_sub_ports(live))

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        present = self.read_sub_ports(live)
        kept = [entry for entry in present if not claims & _holds(entry["port"])]
        await self.set_sub_ports(live, Diff("sub_ports", present, kept))

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        cloud = live.cloud
        if not await cloud.once("trunks", lambda: NEUTRON.on(cloud).get_or_none("extensions", "trunk")):
            raise InputError("this cloud's Neutron does not offer trunks")

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {}

    def request_body(self, live: Remote) -> Json:
        return {**super().request_body(live), **on_wire(Trunk, {"sub_ports": self.raw.get("sub_ports", [])})}

    async def update(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if self.admin_state_up is False and "sub_ports" in diffs:  # before it is locked
            await self.set_sub_ports(live, diffs["sub_ports"])
            diffs = {name: diff for name, diff in diffs.items() if name != "sub_ports"}
        await super().update(live, diffs)
        if "description" in diffs:
            await self._clear_description(live)

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        await self._clear_description(live)

    async def _clear_description(self, live: Remote) -> None:
        """A description of the user's is left exactly as it was given, with the marker as a tag."""
        if self.description and "tags" in live.found and (marker := Marker.find(live.found["description"])):
            await live.call("PUT", "tags", str(marker))
            await self.put(live, {"description": self.description})
            live.note({"tags": sorted({*live.found["tags"], str(marker)})})

    @sets("sub_ports")
    async def set_sub_ports(self, live: Remote, diff: Diff) -> None:
        for action, entries in (("remove_subports", diff.removed), ("add_subports", diff.added)):
            if entries:
                body = on_wire(Trunk, {"sub_ports": entries})
                live.body = await live.call("PUT", action, json=body, repeatable=False)


def _holds(port: str) -> set[Claim]:
    return {("trunk port", port), use_of(port)}
