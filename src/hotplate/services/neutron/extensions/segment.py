from collections.abc import Iterable, Mapping
from dataclasses import replace

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.coerce import Complaint
from hotplate.model.fields import GENERATED, replaces, updates
from hotplate.model.live import Claim
from hotplate.model.values import Json
from .. import DESCRIPTION, NETWORK, NETWORKS, SEGMENT, collection, extension
from ..base import NeutronResource

TUNNELS = ("vxlan", "gre", "geneve")


class Segment(NeutronResource, Exclusive, name="OS::Neutron::Segment"):
    """One more layer 2 domain of a routed network, for the subnets that name it. Only for administrators."""

    api = replace(collection("segments", extension("segment")), project_filter=None)
    kind = SEGMENT
    is_for_admins = True
    example = (
        "network: {get_resource: net}\nnetwork_type: vlan\nphysical_network: rack2\nsegmentation_id: 120"
    )

    network: str = replaces(required=True, refers=NETWORK, wire="network_id")
    network_type: str = replaces(required=True, choices=["local", "vlan", *TUNNELS, "flat"])
    physical_network: str | None = replaces(doc="Required for flat and vlan.")
    segmentation_id: int | None = replaces(
        min=1, doc="Required for vlan. For a tunnel, Neutron can choose it."
    )
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()

    def check(self) -> Iterable[Complaint]:
        kind, number = self.network_type, self.segmentation_id
        if kind in ("flat", "vlan") and not self.physical_network:
            yield Complaint(("network_type",), f"a {kind} segment needs a physical_network")
        if kind in TUNNELS and self.physical_network and isinstance(self.physical_network, str):
            yield Complaint(("physical_network",), f"a {kind} segment has none")
        if kind in ("flat", "local") and number is not None:
            yield Complaint(("segmentation_id",), f"a {kind} segment has none")
        if kind == "vlan" and (number is None or number > 4094):
            yield Complaint(("network_type",), "a vlan segment needs a segmentation_id from 1 to 4094")

    def is_ignored(self, name: str, value: object) -> bool:
        return name == "physical_network" and value == ""

    def claims(self) -> Iterable[Claim]:
        if self.network_type == "flat" or self.segmentation_id:
            number = self.segmentation_id and str(
                self.segmentation_id + 0
            )  # stops here while it is not known
            yield ("segment", self.network_type, self.physical_network or None, number)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return Segment(live.found).claims()

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {}

    @classmethod
    async def _descriptions(cls, cloud: Cloud, project: str) -> list[Json]:
        return await cls.api.list(cloud, {"fields": ["id", "name", "description"]})  # they are no project's

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        """The one that a network comes with has no name."""
        if not (target.is_admin and cls.api.on(target).available):
            return []
        networks = (network["id"] for network in await NETWORKS.list(target, NETWORKS.own(target)))
        return [body for body in await cls.api.where(target, "network_id", networks) if body["name"]]
