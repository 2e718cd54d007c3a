from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.addresses import normal_address, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Ordered
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute, reads
from hotplate.model.errors import InputError
from hotplate.model.fields import UNSET, Shape, matching, option, replaces, updates
from hotplate.model.live import Diff, OrderKey
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from ..order import ROUTING, joint_word
from .base import Awaited, as_declared
from .vpn import CONNECTIONS, GROUP, GROUPS, IKE_POLICY, IPSEC_POLICY, SERVICE, SERVICES, VpnResource
from .vpn_endpoint_group import ranges

JOINTS = "(joints)"  # in the body: the words for the router's interfaces that its local group needs
IDENTITY = matching(r"[a-zA-Z0-9.@_:/-]*", "'{}' may have only letters, digits and . @ _ : / -")


class DeadPeerDetection(Shape):
    actions: str = option(
        "hold", choices=["clear", "disabled", "hold", "restart", "restart-by-peer"], wire="action"
    )
    interval: int = option(30, min=0, doc="In seconds.")
    timeout: int = option(120, min=1, doc="In seconds, and more than `interval`.")


def _detection(body: Json) -> Json:
    return {name: body["dpd"][field.wire] for name, field in DeadPeerDetection.fields.items()}


class IPsecSiteConnection(Awaited, VpnResource, Connected, Ordered, name="OS::Neutron::IPsecSiteConnection"):
    """A tunnel to a peer. It counts as made while it is DOWN, since the peer may be set up later."""

    api = CONNECTIONS
    example = (
        "vpnservice_id: edge\nikepolicy_id: ike-v2\nipsecpolicy_id: esp-aes\n"
        "peer_address: 192.0.2.1\npeer_id: 192.0.2.1\npeer_cidrs: [10.9.0.0/16]\npsk: {get_param: psk}"
    )

    vpnservice_id: str = replaces(required=True, refers=SERVICE)
    ikepolicy_id: str = replaces(required=True, refers=IKE_POLICY)
    ipsecpolicy_id: str = replaces(required=True, refers=IPSEC_POLICY)
    peer_address: str = updates(required=True, min=1, doc="An address, or a name that Neutron looks up once.")
    peer_id: str = updates(required=True, valid=IDENTITY)
    local_id: str | None = updates(valid=IDENTITY, doc="By default, the router's address.")
    psk: str | None = updates(secret=True, doc="The pre-shared key. Only an imported one can do without it.")
    peer_cidrs: list[str] = updates(
        valid=valid_cidr, normal=ranges, unless="peer_ep_group_id", doc="For a service that has a `subnet`."
    )
    peer_ep_group_id: str | None = updates(refers=GROUP, needs="local_ep_group_id", excludes="peer_cidrs")
    local_ep_group_id: str | None = updates(refers=GROUP, needs="peer_ep_group_id")
    mtu: int = updates(1500, min=68)
    initiator: str = updates("bi-directional", choices=["bi-directional", "response-only"])
    dpd: DeadPeerDetection = updates({"actions": "hold", "interval": 30, "timeout": 120}, read=_detection)
    admin_state_up: bool = updates(True)

    exposes = as_declared(
        "name description vpnservice_id ikepolicy_id ipsecpolicy_id peer_address peer_id peer_cidrs mtu"
        " initiator dpd admin_state_up",
        auth_mode="Always `psk`.",
        route_mode="Always `static`.",
        status="ACTIVE, or DOWN while the peer does not answer.",
    )

    @attribute("psk", secret=True)
    async def key(self, live: Remote) -> Any:
        """The pre-shared key."""
        return live.found.get("psk")

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in super().show(live).items() if key != "psk"}

    @reads("peer_address")
    def read_peer_address(self, live: Remote) -> Any:
        try:
            is_same = normal_address(self.peer_address) == normal_address(live.found["peer_address"])
        except ValueError:  # Neutron keeps only the address that the name had
            return UNSET
        return self.peer_address if is_same else live.found["peer_address"]

    def is_ignored(self, name: str, value: Any) -> bool:
        return name == "psk" and value == ""

    def check(self) -> Iterable[Complaint]:
        if self.dpd.timeout <= self.dpd.interval:
            yield Complaint(("dpd",), "its timeout must be more than its interval")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None and not self.psk:
            raise InputError("a new connection needs a psk", hint="give it from a hidden parameter")
        service = live.peers.wanted.get(self.vpnservice_id)
        if service and bool(service.subnet) == bool(self.peer_ep_group_id):
            raise InputError(
                "peer_cidrs goes with a service that has a subnet, and endpoint groups with one that has none"
            )

    async def read_more(self, live: Remote) -> None:
        if group := live.found.get("local_ep_group_id"):
            services, groups = await gather(
                SERVICES.where(live.cloud, "id", [live.found["vpnservice_id"]]),
                GROUPS.where(live.cloud, "id", [group]),
            )
            subnets = [subnet for each in groups for subnet in each["endpoints"]]
            live.note(
                {JOINTS: [joint_word(each["router_id"], subnet) for each in services for subnet in subnets]}
            )

    def uses(self, live: Remote) -> Iterable[str]:
        return [*super().uses(live), *live.found.get(JOINTS, ())]

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    def adjust(self, body: Json, live: Remote) -> None:
        if body.get("peer_cidrs"):
            body["peer_cidrs"] = ranges(body["peer_cidrs"])

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        await self.read_more(live)
