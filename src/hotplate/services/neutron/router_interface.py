import ipaddress
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import Conflict, NotFound
from hotplate.model.abilities import Capturable, Connected, Exclusive, Guarded, Ordered
from hotplate.model.contents import Contents
from hotplate.model.errors import Refused
from hotplate.model.fields import replaces
from hotplate.model.live import Claim, Diff, OrderKey, held, wish
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import FLOATING_IPS, NEUTRON, PORT, PORTS, ROUTER, ROUTERS, SUBNET, SUBNETS, forwarded
from .base import patiently
from .extra_route import normal_route
from .link import Link
from .order import ROUTING, gateway_address_word, interface_word, joint_word

INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)


class OverInterfaces:
    """A type whose objects are on every interface of some routers, and so on each new one too."""

    def covers(self, router: str) -> bool:
        raise NotImplementedError

    async def take_interface(self, live: Remote, port: str) -> None:
        raise NotImplementedError


def routing_words(router: str, network: str) -> tuple[str, str]:
    return interface_word(router), interface_word(router, network)


def carrier_word(port: str) -> str:
    """Neutron deletes a port along with the interface that it is, so the port `uses` the interface."""
    return f"interface at {port}"


async def detach(live: Remote, router: str, end: Json) -> None:
    try:
        with suppress(NotFound):
            await patiently(live.cloud, lambda: _change(live, router, "remove_router_interface", end))
    except Conflict:
        await _name_what_needs(live, router, end)
        raise


async def _name_what_needs(live: Remote, router: str, end: Json) -> None:
    """Neutron's refusal does not."""
    ports = await PORTS.where(live.cloud, "id", [end["port_id"]] if "port_id" in end else [])
    ids = [entry["subnet_id"] for port in ports for entry in port["fixed_ips"]] or [end.get("subnet_id", "")]
    subnets = await SUBNETS.where(live.cloud, "id", filter(None, ids))
    await _refuse_foreign_routes(live, router, subnets)
    addresses = await FLOATING_IPS.list(live.cloud, {"router_id": router})
    await _refuse_foreign_forwards(live, forwarded.forwards_of(addresses), router, subnets)
    bound = [a["floating_ip_address"] for a in addresses if _is_on(a["fixed_ip_address"], subnets)]
    if bound:
        raise Refused(
            f"the router's interface is needed by the floating IPs {', '.join(bound)}",
            hint=f"first unbind each, as with `openstack floating ip unset --port {bound[0]}`",
        )


def _is_on(address: str | None, subnets: Iterable[Json]) -> bool:
    ranges = (ipaddress.ip_network(subnet["cidr"], strict=False) for subnet in subnets)
    return address is not None and any(ipaddress.ip_address(address) in each for each in ranges)


async def _refuse_foreign_forwards(
    live: Remote, forwards: list[Json], router: str, subnets: list[Json]
) -> None:
    through = (each for each in forwards if each["on"]["router_id"] == router)
    found = (each for each in through if _is_on(each["internal_ip_address"], subnets))
    await forwarded.refuse_foreign(live, found, "the router's interface is needed by")


def _foreign_routes(live: Remote, router: Json, subnets: list[Json]) -> list[Json]:
    routes = [
        normal_route(route) for route in router.get("routes") or () if _is_on(route["nexthop"], subnets)
    ]
    others = [o for o in live.recorded() if o.body and forwarded.is_managed(o)] if routes else []
    ours = {claim for other in others for claim in Exclusive.of(other.resource).holdings(other)}
    for other in (other for other in others if other.id == router["id"]):
        listed = (other.resource.raw.get("value_specs") or {}).get("routes") or ()
        ours.update(("route", other.id, *normal_route(route).values()) for route in listed)
    return [route for route in routes if ("route", router["id"], *route.values()) not in ours]


async def _refuse_foreign_routes(live: Remote, router: str, subnets: list[Json]) -> None:
    if foreign := _foreign_routes(live, await ROUTERS.get(live.cloud, router) or {}, subnets):
        named = ", ".join("to {destination} through {nexthop}".format_map(route) for route in foreign)
        first = "destination={destination},gateway={nexthop}".format_map(foreign[0])
        raise Refused(
            f"the router's interface is needed by routes that this stack does not manage: {named}",
            hint="first take each out of the stack that has it, or remove it, "
            f"as with `openstack router remove route --route {first} {router}`",
        )


async def _change(live: Remote, router: str, action: str, end: Json, **options: Any) -> Json:
    """A network's IPv6 subnets share one port, whose addresses Neutron reads and writes back."""
    subnets = (other.found for other in live.neighbours() if other.id == end.get("subnet_id"))
    may_share = next(subnets, {}).get("ip_version") != 4
    async with live.cloud.lock(("interfaces", router)) if may_share else nullcontext():
        return await NEUTRON.on(live.cloud).put("routers", router, action, json=end, **options)


def _parse(link_id: str) -> tuple[str, str, str]:
    router, _, end = link_id.partition(":")
    key, found, value = end.partition("=")
    return (router, key, value) if found else (router, "subnet_id", end)  # as older Heats wrote it


class RouterInterface(
    Link, Exclusive, Connected, Ordered, Capturable, Guarded, name="OS::Neutron::RouterInterface"
):
    """Connects a router to a subnet. Its id is `ROUTER:subnet_id=ID` or `ROUTER:port_id=ID`."""

    example = "router: {get_resource: router}\nsubnet: {get_resource: subnet}"

    router: str = replaces(required=True, refers=ROUTER, formerly="router_id")
    subnet: str | None = replaces(
        refers=SUBNET, formerly="subnet_id", unless="port", doc="The router takes its gateway address."
    )
    port: str | None = replaces(
        refers=PORT,
        formerly="port_id",
        excludes="subnet",
        doc="Instead of `subnet`. Neutron deletes the port when the interface is removed.",
    )

    def _end(self) -> Json:
        return {"subnet_id": self.subnet} if self.subnet else {"port_id": self.port}

    def link_id(self) -> str:
        [(key, value)] = self._end().items()
        return f"{self.router}:{key}={value}"

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        cloud = lives[0].cloud
        ports = await PORTS.where(cloud, "device_id", (_parse(live.id)[0] for live in lives))
        for live in lives:
            live.body = _find(live.id, ports)
            if live.body is None and "port" in live.memo:  # lists can leave out a live port
                port = await PORTS.get(cloud, live.memo["port"])
                live.body = _find(live.id, [port] if port else [])

    @classmethod
    async def blocking(cls, target: Cloud, doomed: Sequence[Remote]) -> list[Json]:
        networks = {
            live.id: live.found["network_id"] for live in doomed if live.resource.kind in (SUBNET, PORT)
        }
        links = []
        for port in await PORTS.where(target, "network_id", networks.values()):
            subnets = [{"subnet": ip["subnet_id"]} for ip in port["fixed_ips"] if ip["subnet_id"] in networks]
            ends = [{"port": port["id"]}] if port["id"] in networks else subnets
            if port["device_owner"] in INTERFACE_OWNERS:
                links += [{"router": port["device_id"], **end} for end in ends]
        return links

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        """Neutron gives the port that it makes for a subnet the gateway's address, and no name."""
        if not NEUTRON.on(target).available:
            return []
        ports, subnets = await gather(*(api.list(target, api.own(target)) for api in (PORTS, SUBNETS)))
        gateways, found = {subnet["id"]: subnet["gateway_ip"] for subnet in subnets}, []
        for port in (port for port in ports if port["device_owner"] in INTERFACE_OWNERS):
            held = {entry["subnet_id"]: entry["ip_address"] for entry in port["fixed_ips"]}
            is_given = port["name"] or any(gateways.get(subnet, ip) != ip for subnet, ip in held.items())
            ends = [{"port": port["id"]}] if is_given else [{"subnet": subnet} for subnet in held]
            found += [_find(cls({"router": port["device_id"], **end}).link_id(), [port]) for end in ends]
        return [body for body in found if body]

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        return {live.found["port"]: None} if live.found["subnet_id"] else {}

    def claims(self) -> Iterable[Claim]:
        yield ("gateway address", self.subnet) if self.subnet else ("port", self.port)
        # A router refuses a range that overlaps one that it has, and ranges are not known here.
        yield wish("interface", self.router)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        yield ("gateway address", self.subnet) if self.subnet else ("port", self.port)
        yield held("interface", self.router)

    def uses(self, live: Remote) -> Iterable[str]:
        subnets = [gateway_address_word(self.subnet)] if self.subnet else live.found["subnet_ids"]
        return [*super().uses(live), *subnets]

    def known_as(self, live: Remote) -> Iterable[str]:
        joints = (joint_word(self.router, subnet) for subnet in live.found["subnet_ids"])
        return (live.id, carrier_word(live.found["port"]), *self._words(live), *joints)

    def _words(self, live: Remote) -> Iterable[str]:
        """Floating IPs need only an interface that has IPv4."""
        router, on_network = routing_words(self.router, live.found["network_id"])
        return (router,) if live.found.get("is_ipv6") else (router, on_network)

    def provides(self) -> Iterable[OrderKey]:
        yield ROUTING

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"neutron.port": 1} if self.subnet else {}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        firewalls = live.peers.by_type.get("OS::Neutron::Firewall", {})
        if any(isinstance(made, str) and other.covers(self.router) for made, other in firewalls.items()):
            live.warn("it joins the firewall of its router")

    async def preflight_delete(self, live: Remote) -> None:
        """As far as what the stack has read tells."""
        read = {other.id: other.body for other in live.recorded() if other.body}
        subnets = [
            read[each]
            for each in ([self.subnet] if self.subnet else live.found["subnet_ids"])
            if each in read
        ]
        if _foreign_routes(live, read.get(self.router, {}), subnets):
            await _refuse_foreign_routes(live, self.router, subnets)
        await _refuse_foreign_forwards(live, await forwarded.known_forwards(live), self.router, subnets)

    async def create(self, live: Remote) -> None:
        made = await _change(live, self.router, "add_router_interface", self._end(), repeatable=False)
        live.id, live.memo["port"] = self.link_id(), made["port_id"]
        live.body = _body(live.id, made["port_id"], made["network_id"], made["subnet_ids"])

    async def wait_until_ready(self, live: Remote) -> None:
        for other in list(live.neighbours()):
            is_declared = other.body and other.resource.raw and isinstance(other.resource, OverInterfaces)
            if is_declared and isinstance(other, Remote):
                declared = live.peers.wanted.get(other.id, other.resource)
                if declared.covers(self.router) and other.resource.covers(self.router):
                    await other.resource.take_interface(other, live.found["port"])

    async def delete(self, live: Remote) -> None:
        router, key, value = _parse(live.id)
        await detach(live, router, {key: value})


def _body(link_id: str, port: str, network: str, subnets: list[str]) -> Json:
    router, key, value = _parse(link_id)
    ends = {"router_id": router, "subnet_id": None, "port_id": None, key: value}
    return {"id": link_id, **ends, "port": port, "network_id": network, "subnet_ids": subnets}


def _find(link_id: str, ports: Iterable[Json]) -> Json | None:
    router, key, value = _parse(link_id)
    for port in ports:
        subnets = [entry["subnet_id"] for entry in port["fixed_ips"]]
        is_interface = port["device_id"] == router and port["device_owner"] in INTERFACE_OWNERS
        if is_interface and value in (subnets if key == "subnet_id" else [port["id"]]):
            is_ipv6 = all(":" in entry["ip_address"] for entry in port["fixed_ips"])
            return {**_body(link_id, port["id"], port["network_id"], subnets), "is_ipv6": is_ipv6}
    return None
