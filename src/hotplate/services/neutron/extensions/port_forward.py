from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Connected, Exclusive, Ordered, Predictable
from hotplate.model.contents import Contents
from hotplate.model.errors import InputError
from hotplate.model.fields import Effect, replaces, updates
from hotplate.model.live import Claim, Diff, OrderKey, wish
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .. import FLOATING_IP, FLOATING_IPS, PORT, PORTS, collection, extension
from ..floating_ip import BOUND, ON_PORT
from ..order import FORWARDING, ROUTING, address_word, forwarding_word, joint_word, unbound_word

PATH = "(path)"  # in the body: the words for what it needs of its router
FORWARDS = collection(
    "floatingips/{floatingip_id}/port_forwardings", extension("floating-ip-port-forwarding")
)


class PortForward(
    RestResource, Exclusive, Connected, Ordered, Predictable, name="OS::Neutron::FloatingIPPortForward"
):
    """Forwards one TCP or UDP port of a floating IP, which must not be bound to a port as a whole."""

    api = replace(FORWARDS, filters_ids=False)
    requires = [extension("floating-ip-port-forwarding-description")]  # for the marker
    undone_by = {"fixed_ips": "it is made again if its port gives up the address meanwhile"}
    example = (
        "floating_ip: {get_resource: address}\nprotocol: tcp\nexternal_port: 2222\n"
        "internal_port: {get_resource: port}\ninternal_ip_address: 10.0.0.10\ninternal_port_number: 22"
    )

    floating_ip: str = replaces(
        required=True, refers=FLOATING_IP, wire="floatingip_id", doc="Its id or its address."
    )
    protocol: str = updates(required=True, choices=["tcp", "udp", "icmp", "icmp6", "sctp", "dccp"])
    external_port: int = updates(required=True, min=1, max=65535)
    internal_port: str = updates(required=True, refers=PORT, wire="internal_port_id")
    internal_ip_address: str = updates(required=True, min=1, valid=valid_address, normal=normal_address)
    internal_port_number: int | None = updates(
        min=1, max=65535, wire="internal_port", doc="By default, the same as `external_port`."
    )

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """A floating IP tells whether it has any."""
        addresses = await FLOATING_IPS.list(cloud, FLOATING_IPS.own(cloud))
        asked = (cls.api.under(each["id"]).list(cloud) for each in addresses if each.get("port_forwardings"))
        return [body for page in await gather(*asked) for body in page]

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        bodies = await cls.listing(target, None, None) if cls.api.on(target).available else []
        lives = [Remote(cls({}), target, body["id"], body) for body in bodies]
        await gather(*(live.resource.read_more(live) for live in lives))
        return [live.found for live in lives]

    async def read_more(self, live: Remote) -> None:
        addresses, ports = await gather(
            FLOATING_IPS.where(live.cloud, "id", [live.found["floatingip_id"]]),
            PORTS.where(live.cloud, "id", [live.found["internal_port_id"]]),
        )
        held = (ip for port in ports for ip in port["fixed_ips"])
        subnets = [ip["subnet_id"] for ip in held if ip["ip_address"] == live.found["internal_ip_address"]]
        words = (
            (router, forwarding_word(router), *(joint_word(router, subnet) for subnet in subnets))
            for router in filter(None, (address["router_id"] for address in addresses))
        )
        live.note({PATH: next(words, ())})

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        return None if live.found["external_port"] else "no template can forward a range of ports"

    def _number(self) -> int:
        return self.internal_port_number or self.external_port

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        if self.internal_port_number is None and live.found["internal_port"] != self.external_port:
            diff = Diff("internal_port_number", live.found["internal_port"], self.external_port)
            yield replace(diff, effect=self.effect(diff, live))

    def _ends(self) -> list[Claim]:
        inside = self.internal_port, normal_address(self.internal_ip_address), self._number()
        return [
            ("external port", self.floating_ip, self.protocol, self.external_port),
            ("internal port", *inside, self.protocol),
        ]

    def effect(self, diff: Diff, live: Remote) -> Effect:
        """Two cannot swap their ports in place."""
        others = (other for other in live.neighbours() if other.id != live.id and other.body)
        taken = {
            end
            for other in others
            if isinstance(other.resource, PortForward)
            for end in other.resource._ends()
        }
        return Effect.REPLACE if taken.intersection(self._ends()) else diff.effect

    def claims(self) -> Iterable[Claim]:
        yield from self._ends()
        yield wish(BOUND, self.floating_ip)
        yield wish(ON_PORT, self.internal_port, None)
        yield wish(ON_PORT, self.internal_port, self.internal_ip_address)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [*self._ends(), ("floating IP", self.floating_ip)]

    def uses(self, live: Remote) -> Iterable[str]:
        inside = address_word(live.found["internal_port_id"], live.found["internal_ip_address"])
        return [*super().uses(live), inside, unbound_word(self.floating_ip), *live.found.get(PATH, ())]

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    def provides(self) -> Iterable[OrderKey]:
        yield FORWARDING

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        for reference, other in live.peers.wanted.items():
            address = reference if other.kind is FLOATING_IP else other.raw.get("floatingip_id")
            if address and (port := other.raw.get("port_id")):
                if address == self.floating_ip:
                    raise InputError("floating_ip: it is bound to a port, so it can forward no single ports")
                if port == self.internal_port:
                    raise InputError(
                        "internal_port: it has a floating IP of its own, so Neutron refuses this"
                    )

    def request_body(self, live: Remote) -> Json:
        return super().request_body(live) | {"internal_port": self._number()}

    async def wait_until_ready(self, live: Remote) -> None:
        await self.read_more(live)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        """Neutron checks the fields against each other, but only those that it is sent."""
        body = self.request_body(live)
        await self.put(live, {key: body[key] for key in body.keys() - {"floatingip_id", "description"}})
        await self.read_more(live)
