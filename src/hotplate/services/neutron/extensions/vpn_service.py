from collections.abc import Iterable

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Ordered
from hotplate.model.fields import Effect, replaces, updates
from hotplate.model.live import Diff, OrderKey
from .. import ROUTER, SUBNET
from ..order import ROUTING, forwarding_word, joint_word
from .base import as_declared
from .vpn import SERVICE, SERVICES, Freezing


class VPNService(Freezing, Connected, Ordered, name="OS::Neutron::VPNService"):
    """This end of IPsec tunnels, on a router that has a gateway.

    It is PENDING_CREATE until it has a connection. Neutron takes no change before then, so one replaces it.
    """

    api = SERVICES
    kind = SERVICE
    example = "router: {get_resource: router}\nsubnet: {get_resource: subnet}"

    router: str = replaces(required=True, refers=ROUTER, formerly="router_id")
    subnet: str | None = replaces(
        refers=SUBNET,
        formerly="subnet_id",
        reset=None,
        doc="What the tunnels reach. Leave it out if the connections have endpoint groups.",
    )
    admin_state_up: bool = updates(True)

    exposes = as_declared(
        "name description admin_state_up",
        router_id="Its router.",
        subnet_id="Its subnet.",
        status="Such as ACTIVE.",
        external_v4_ip="The IPv4 address that peers connect to.",
        external_v6_ip="The IPv6 address that peers connect to.",
    )

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.REPLACE if self.status(live) == "PENDING_CREATE" else super().effect(diff, live)

    def uses(self, live: Remote) -> Iterable[str]:
        router, subnet = live.found["router_id"], live.found["subnet_id"]
        return [router, forwarding_word(router), *([subnet, joint_word(router, subnet)] if subnet else ())]

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING
