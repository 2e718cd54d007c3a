from collections.abc import Iterable, Mapping
from typing import ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import Attribute, attribute, sets
from hotplate.model.fields import GENERATED, replaces, unordered, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json
from hotplate.services.keystone import owner
from . import DNS, NETWORK, NETWORKS, NEUTRON, PORT_SECURITY, QOS_POLICY, extension
from .base import PROJECT_ATTRIBUTE, Extensible, Tagged, place_on_agents


class Network(Tagged):
    api = NETWORKS
    kind = NETWORK
    in_bulk = True
    later_attributes = ("subnets",)

    name: str = updates(GENERATED, max=255)
    admin_state_up: bool = updates(True)
    port_security_enabled: bool | None = updates(
        reset=True, doc="The default for ports that are made later.", requires=PORT_SECURITY
    )
    dns_domain: str | None = updates(doc="The domain of its ports' DNS names, ending in a dot.", requires=DNS)
    availability_zone_hints: list[str] = replaces(
        normal=unordered, requires=extension("network_availability_zone")
    )
    tenant_id: str | None = owner()

    exposes: ClassVar[Mapping[str, str | Attribute]] = {
        "status": "Such as ACTIVE.",
        "subnets": "The ids of its subnets.",
    }

    @attribute("segments")
    async def segments(self, live: Remote) -> list[Json]:
        """Its segments, the unnamed one first. Empty if the cloud does not show them."""
        reply = await NEUTRON.on(live.cloud).get_or_none("segments", query={"network_id": live.id})
        return sorted(reply["segments"] if reply else [], key=lambda segment: segment["name"] is not None)

    @property
    def is_open(self) -> bool:
        """Whether it declares that its ports have no port security."""
        specs = self.raw.get("value_specs") or {}
        return str(specs.get("port_security_enabled", self.port_security_enabled)).lower() == "false"

    def ports_on(self, live: Remote) -> Json:
        return {"network_id": live.id}


class Net(Network, Extensible, name="OS::Neutron::Net"):
    """A layer 2 network. Its addresses come from subnets."""

    example = "name: backend"

    shared: bool = updates(False, doc="Whether every project may use it. Only for administrators.")
    qos_policy: str | None = updates(refers=QOS_POLICY, wire="qos_policy_id", affects=["qos_policy_id"])
    dhcp_agent_ids: list[str] = updates(
        wire=None,
        normal=unordered,
        doc="The DHCP agents to serve it. Only for administrators.",
        requires=extension("dhcp_agent_scheduler"),
    )

    exposes = {
        "name": "Its name.",
        "admin_state_up": "Whether it is switched on.",
        "tenant_id": PROJECT_ATTRIBUTE,
        "port_security_enabled": "The default for its ports.",
        "mtu": "The largest packet, in bytes.",
        "qos_policy_id": "Its QoS policy.",
        "l2_adjacency": "Whether all of its ports share one layer 2 domain.",
    }

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        if self.dhcp_agent_ids:
            await place_on_agents(live, "dhcp", self.dhcp_agent_ids)

    @sets("dhcp_agent_ids")
    async def set_agents(self, live: Remote, diff: Diff) -> None:
        await place_on_agents(live, "dhcp", diff.after)


class ProviderNet(Network, Exclusive, name="OS::Neutron::ProviderNet"):
    """A network that maps onto a physical one. Only administrators may make one."""

    example = "network_type: vlan\nphysical_network: physnet1\nsegmentation_id: 120"

    network_type: str = replaces(
        required=True,
        choices=["local", "vlan", "vxlan", "gre", "geneve", "flat"],
        wire="provider:network_type",
        requires=extension("provider"),
    )
    physical_network: str | None = replaces(
        wire="provider:physical_network", normal=lambda name: name or None
    )
    segmentation_id: str | None = updates(
        wire="provider:segmentation_id",
        normal=str,
        valid=lambda text: int(text or 0),
        doc="The VLAN or tunnel id. Neutron may refuse to change it while ports are bound.",
    )
    shared: bool = updates(True, doc="Whether every project may use it.")
    router_external: bool = updates(
        False, wire="router:external", doc="Whether routers may use it as a gateway."
    )

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        """Any other is a Net, whose segment Neutron chooses."""
        listed = await super().list_existing(target)
        return [
            body
            for body in listed
            if body.get("router:external") or body.get("provider:network_type") == "flat"
        ]

    def check(self) -> Iterable[Complaint]:
        if self.network_type == "flat" and self.segmentation_id:
            yield Complaint(("segmentation_id",), "a flat network has none", "use network_type: vlan")

    def claims(self) -> Iterable[Claim]:
        if self.network_type == "flat" or self.segmentation_id:
            yield ("segment", self.network_type, self.physical_network or None, self.segmentation_id or None)

    def adjust(self, body: Json, live: Remote) -> None:
        if body.get("provider:physical_network") == "":
            del body["provider:physical_network"]
