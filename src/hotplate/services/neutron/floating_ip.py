from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import Conflict, NotFound
from hotplate.model.abilities import Connected, Exclusive, Guarded, Ordered
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.fields import Effect, replaces, updates
from hotplate.model.live import Claim, Diff, OrderKey, held, use_of, wish
from hotplate.model.peers import WHOLE, LinkKey
from hotplate.model.values import Json
from . import DNS, FLOATING_IP, FLOATING_IPS, NETWORK, PORT, SUBNET, forwarded
from .base import PROJECT_ATTRIBUTE, Extensible, NeutronResource
from .link import Link
from .order import FORWARDING, ROUTING, forwarding_word, interface_word, subnets_of, unbound_word
from .reach import place_of_port, warn_of_no_route

T = TypeVar("T")

ON_PORT = "floating IP on a port"  # Neutron allows one for each address and external network
BOUND = "binding of a floating IP"  # it cannot forward single ports meanwhile


def path_of(floating_ip: Json) -> list[str]:
    """All that an associated address needs to stay so."""
    if not floating_ip["port_id"]:
        return []
    router, network = floating_ip["router_id"], (floating_ip.get("port_details") or {}).get("network_id")
    return [floating_ip["port_id"], router, forwarding_word(router), interface_word(router, network)]


def binding_of(floating_ip: Hashable) -> LinkKey:
    return ("floating IP", floating_ip)


async def point(cloud: Cloud, floating_ip: str, port: str | None, address: str | None = None) -> Json:
    body = {"port_id": port, **({"fixed_ip_address": address} if port and address else {})}
    return await FLOATING_IPS.put(cloud, floating_ip, body)


async def unbind(cloud: Cloud, floating_ip: str) -> None:
    """Another step may be deleting it."""
    with suppress(NotFound):
        await point(cloud, floating_ip, None)


async def making_way(
    live: Remote, port: str | None, write: Callable[[], Awaitable[T]], floating_ip: str = ""
) -> T:
    """An address takes one floating IP. One that this run is about to move or unbind steps off first."""
    try:
        return await write()
    except Conflict as error:
        if error.fault in ("FipInUseByPortForwarding", "PortHasPortForwarding"):
            await forwarded.refuse_to_bind(live, await forwarded.all_forwards(live), floating_ip, port)
        if error.fault != "FloatingIPPortAlreadyAssociated":
            raise
    async with live.cloud.lock("floating IPs step off"):
        for other in await FLOATING_IPS.list(live.cloud, {"port_id": port}):
            if binding_of(other["id"]) in live.peers.moving:
                live.peers.moving.discard(binding_of(other["id"]))
                await unbind(live.cloud, other["id"])
    return await write()


async def bind(live: Remote, floating_ip: str, port: str, address: str | None = None) -> Json:
    async def write() -> Json:
        async with live.cloud.lock("floating IPs step off"):  # or it could be unbound just after it has moved
            live.peers.moving.discard(binding_of(floating_ip))
        return await point(live.cloud, floating_ip, port, address)

    return await making_way(live, port, write, floating_ip)


def _fixed_address() -> Any:
    doc = "Which of the port's addresses, if it has several."
    return updates(needs="port_id", valid=valid_address, normal=normal_address, doc=doc)


class Allocation(NeutronResource, Guarded):
    """An address on an external network."""

    api = FLOATING_IPS
    kind = FLOATING_IP
    holds = "its address"

    def loss(self, live: Remote, successor: Any) -> str | None:
        address = live.found["floating_ip_address"]
        is_asked_for_again = successor and successor.raw.get("floating_ip_address") == address
        return None if is_asked_for_again else f"{self.holds} {address}"

    async def preflight_delete(self, live: Remote) -> None:
        await forwarded.refuse_foreign(live, forwarded.forwards_of([live.found]), "it still carries")


class FloatingIP(Allocation, Extensible, Exclusive, Connected, Ordered, name="OS::Neutron::FloatingIP"):
    """A public address that forwards to a port."""

    example = "floating_network: public\nport_id: {get_resource: port}"
    usual = {"floating_ip_address": CHOSEN, "floating_subnet": CHOSEN}

    floating_network: str = replaces(required=True, refers=NETWORK, formerly="floating_network_id")
    floating_subnet: str | None = replaces(refers=SUBNET, wire="subnet_id", readable=False)
    floating_ip_address: str | None = replaces(
        valid=valid_address,
        normal=normal_address,
        doc="The address to ask for. Usually only for administrators.",
    )
    port_id: str | None = updates(refers=PORT, affects=["fixed_ip_address", "router_id"])
    fixed_ip_address: str | None = _fixed_address()
    dns_name: str | None = replaces(normal=str.lower, requires=DNS)
    dns_domain: str | None = replaces(normal=str.lower, requires=DNS)

    exposes = {
        "floating_ip_address": "The public address.",
        "floating_network_id": "The external network.",
        "fixed_ip_address": "The address that it forwards to.",
        "port_id": "The port that it forwards to.",
        "router_id": "The router that does the forwarding.",
        "tenant_id": PROJECT_ATTRIBUTE,
    }

    def effect(self, diff: Diff, live: Remote) -> Effect:
        effect = super().effect(diff, live)
        if diff.name == "value_specs" and effect and diff.put.keys() - {"description", "qos_policy_id"}:
            return Effect.REPLACE
        return effect

    def captured(self, live: Remote, contents: Contents) -> Json:
        said, part = super().captured(live, contents), contents.parts.get(self.port_id or "")
        if part and not part.attribute:  # a server's own port, whose entry in `networks` names this
            said["port_id"] = None
        if (
            sum("." in entry["ip_address"] for entry in contents.get(PORT, self.port_id).get("fixed_ips", ()))
            < 2
        ):
            said["fixed_ip_address"] = None
        return said

    def claims(self) -> Iterable[Claim]:
        if self.floating_ip_address:
            yield ("address", self.floating_network, normal_address(self.floating_ip_address))
        if self.port_id:
            yield wish(ON_PORT, self.port_id, self.fixed_ip_address or None)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        yield ("address", live.found["floating_network_id"], live.found["floating_ip_address"])
        if self.port_id and live.found["port_id"]:
            yield held(ON_PORT, live.found["port_id"], self.fixed_ip_address or None)

    def uses(self, live: Remote) -> Iterable[str]:
        # Without `port_id`, the association is another resource's business.
        return [*super().uses(live), *(path_of(live.found) if self.port_id else ())]

    def ended_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        return {unbound_word(live.id): False} if "port_id" in diffs and self.port_id else {}

    def can_release(self, live: Remote, claim: Claim) -> bool:
        return claim[0] == ON_PORT or claim in [
            use_of(word) for word in (self.port_id, *path_of(live.found)) if word
        ]

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        live.body = await point(live.cloud, live.id, None)

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        if self.port_id:
            yield "port_id", binding_of(own_id)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if self.port_id and (diffs is None or "port_id" in diffs):
            await forwarded.refuse_to_bind(live, await forwarded.known_forwards(live), live.id, self.port_id)
        warn_of_no_route(live, [place_of_port(live.peers, self.port_id)])

    async def create(self, live: Remote) -> None:
        await making_way(live, self.port_id, partial(super().create, live))

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if self.port_id and diffs.keys() & {"port_id", "fixed_ip_address"}:
            live.body = await bind(live, live.id, self.port_id, self.fixed_ip_address)
            diffs = {
                name: diff for name, diff in diffs.items() if name not in ("port_id", "fixed_ip_address")
            }
        elif live.peers.heirs(binding_of(live.id), live.address):
            diffs = {name: diff for name, diff in diffs.items() if name != "fixed_ip_address"}
        await super().update_fields(live, diffs)

    def provides(self) -> Iterable[OrderKey]:
        return [FORWARDING] if self.port_id else []

    def needs(self) -> Iterable[OrderKey]:
        yield subnets_of(self.floating_network)
        if self.port_id:
            yield ROUTING

    def adjust(self, body: Json, live: Remote) -> None:
        if body.keys() & {"port_id", "fixed_ip_address"}:  # Neutron takes them only as a pair
            body["port_id"] = self.port_id
            if self.fixed_ip_address:
                body["fixed_ip_address"] = self.fixed_ip_address


class Association(Link, Exclusive, Connected, Ordered):
    """Its id is that of the floating IP, and it exists while that forwards anywhere."""

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        found = await FLOATING_IPS.by_id(lives[0].cloud, [live.id for live in lives])
        for live in lives:
            body = found.get(live.id)
            live.body = body if body and body["port_id"] else None

    def show(self, live: Remote) -> Json:
        return NeutronResource.unmarked(live.found)

    def claims(self) -> Iterable[Claim]:
        yield ("floating IP", self.link_id())

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [*self.claims(), held(BOUND, live.id)]

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        yield WHOLE, binding_of(self.link_id())

    def known_as(self, live: Remote) -> Iterable[str]:
        return ()  # whoever names its id means the floating IP

    def uses(self, live: Remote) -> Iterable[str]:
        return [*super().uses(live), *path_of(live.found)]

    def provides(self) -> Iterable[OrderKey]:
        yield FORWARDING

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    async def associate(self, live: Remote) -> Json:
        raise NotImplementedError

    async def prepare(self, live: Remote) -> None:
        """Nothing to look at: a create points the address here whatever it did before."""

    async def create(self, live: Remote) -> None:
        live.take(await self.associate(live))

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        live.body = await self.associate(live)

    async def delete(self, live: Remote) -> None:
        """An address that has since been pointed elsewhere is left so."""
        await self.refresh(live)
        if live.body is not None and self.is_as_declared(live):
            await unbind(live.cloud, live.id)


class FloatingIPAssociation(Association, name="OS::Neutron::FloatingIPAssociation"):
    """Points a floating IP, which may belong to no stack, at a port."""

    example = "floatingip_id: {get_resource: address}\nport_id: {get_resource: port}"

    floatingip_id: str = replaces(required=True, refers=FLOATING_IP, wire="id", doc="Its id or its address.")
    port_id: str = updates(required=True, refers=PORT)
    fixed_ip_address: str | None = _fixed_address()

    def link_id(self) -> str:
        return self.floatingip_id

    def is_as_declared(self, live: Remote) -> bool:
        return bool(live.found["port_id"] == self.port_id)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return diff.effect if diff.after else Effect.NONE

    def claims(self) -> Iterable[Claim]:
        return [*super().claims(), wish(ON_PORT, self.port_id, self.fixed_ip_address or None)]

    def holdings(self, live: Remote) -> Iterable[Claim]:
        on_port = held(ON_PORT, live.found["port_id"], self.fixed_ip_address or None)
        return [*super().claims(), held(BOUND, live.id), on_port]

    async def associate(self, live: Remote) -> Json:
        return await bind(live, self.floatingip_id, self.port_id, self.fixed_ip_address)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await forwarded.refuse_to_bind(
            live, await forwarded.known_forwards(live), self.floatingip_id, self.port_id
        )
        warn_of_no_route(live, [place_of_port(live.peers, self.port_id)])
