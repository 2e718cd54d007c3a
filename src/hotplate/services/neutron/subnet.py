import ipaddress
from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.addresses import Block, block, normal_address, normal_cidr, valid_address, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Exclusive, Ordered
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, Effect, Shape, option, replaces, updates
from hotplate.model.live import Claim, Diff, OrderKey
from hotplate.model.values import Json, Unknown
from hotplate.services.keystone import owner
from . import NETWORK, SEGMENT, SUBNET, SUBNET_POOL, SUBNETS
from .base import PROJECT_ATTRIBUTE, Extensible, Tagged
from .order import any_subnet_of, gateway_address_word, subnets_of

AUTO = "auto"
IPV6_MODES = ["dhcpv6-stateful", "dhcpv6-stateless", "slaac"]


class Pool(Shape):
    start: str = option(required=True, valid=valid_address)
    end: str = option(required=True, valid=valid_address)


class Route(Shape):
    destination: str = option(required=True, valid=valid_cidr)
    nexthop: str = option(required=True, valid=valid_address)


def _valid_gateway(text: str) -> None:
    if text not in (AUTO, "~"):
        valid_address(text)


def _normal_gateway(text: str) -> Any:
    return text if text == AUTO else normal_address(text.strip("~"))


def _normal_pools(pools: Any) -> Any:
    if pools == AUTO:
        return pools
    return {(normal_address(pool["start"]), normal_address(pool["end"])) for pool in pools}


def _normal_routes(routes: list[Json]) -> Any:
    return {(normal_cidr(route["destination"]), normal_address(route["nexthop"])) for route in routes}


class _Overlapping:
    """A range that equals any that it overlaps, which is what a claim on it means."""

    def __init__(self, addresses: Block) -> None:
        self.addresses = addresses

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Overlapping) and self.addresses.overlaps(other.addresses)

    def __hash__(self) -> int:
        return self.addresses.version


class Subnet(Tagged, Extensible, Exclusive, Connected, Ordered, name="OS::Neutron::Subnet"):
    """A range of addresses on a network."""

    api = SUBNETS
    kind = SUBNET
    in_bulk = True
    is_picked = True
    example = "network: {get_resource: net}\ncidr: 10.0.0.0/24\ndns_nameservers: [192.0.2.53]"

    network: str = replaces(required=True, refers=NETWORK, formerly="network_id")
    name: str = updates(GENERATED, max=255)
    cidr: str | None = replaces(valid=valid_cidr, normal=normal_cidr, unless="subnetpool")
    subnetpool: str | None = replaces(refers=SUBNET_POOL, wire="subnetpool_id")
    prefixlen: int | None = replaces(
        min=0, max=128, excludes="cidr", doc="The size to take from `subnetpool`."
    )
    ip_version: int = replaces(4, choices=[4, 6])
    gateway_ip: str | None = updates(
        nullable=True,
        valid=_valid_gateway,
        normal=_normal_gateway,
        reset=AUTO,
        affects=["allocation_pools"],
        doc="By default, or with `auto`, the first address. Null or '' means no gateway.",
    )
    enable_dhcp: bool = updates(True)
    dns_nameservers: list[str] = updates([], doc="In order of preference.")
    allocation_pools: list[Pool] = updates(
        normal=_normal_pools, reset=AUTO, doc="The addresses to hand out. By default, all but the gateway."
    )
    host_routes: list[Route] = updates(normal=_normal_routes, doc="Routes that DHCP gives to servers.")
    ipv6_ra_mode: str | None = replaces(choices=IPV6_MODES, reset=None)
    ipv6_address_mode: str | None = replaces(choices=IPV6_MODES, reset=None)
    segment: str | None = updates(refers=SEGMENT, wire="segment_id", doc="Its segment of a routed network.")
    tenant_id: str | None = owner()

    exposes = {
        "name": "Its name.",
        "network_id": "Its network.",
        "tenant_id": PROJECT_ATTRIBUTE,
        "allocation_pools": "The ranges that it hands out.",
        "gateway_ip": "Its gateway's address.",
        "host_routes": "The routes that DHCP gives.",
        "ip_version": "4 or 6.",
        "cidr": "Its range.",
        "dns_nameservers": "The name servers that DHCP gives.",
        "enable_dhcp": "Whether DHCP is on.",
    }

    def check(self) -> Iterable[Complaint]:
        modes = {name: self.raw[name] for name in ("ipv6_ra_mode", "ipv6_address_mode") if name in self.raw}
        if modes and self.ip_version == 4:
            yield Complaint((next(iter(modes)),), "is only for IPv6", "set ip_version: 6")
        elif len({mode for mode in modes.values() if isinstance(mode, str)}) > 1:
            yield Complaint(("ipv6_ra_mode",), "must be the same as 'ipv6_address_mode'")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if self.cidr and isinstance(self.cidr, str) and isinstance(self.ip_version, int):
            version = block(self.cidr).version
            if version != self.ip_version:
                raise InputError(
                    f"cidr: {self.cidr} is not IPv{self.ip_version}", hint=f"set ip_version: {version}"
                )

    @reads("prefixlen")
    def read_prefixlen(self, live: Remote) -> int:
        return block(live.found["cidr"]).prefixlen

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "prefixlen" and not diff.after:
            return Effect.NONE
        if diff.name == "gateway_ip" and diff.after == AUTO:
            addresses = block(live.found["cidr"])
            if diff.before in (str(addresses[0]), _first_host(addresses)):
                return Effect.NONE
        if diff.name == "segment" and diff.before:  # Neutron lets it be set only once
            return Effect.REPLACE if diff.after else Effect.NONE
        return super().effect(diff, live)

    def captured(self, live: Remote, contents: Contents) -> Json:
        addresses, gateway, pools = block(live.found["cidr"]), self.gateway_ip, live.found["allocation_pools"]
        return super().captured(live, contents) | {
            "gateway_ip": None if gateway in (str(addresses[0]), _first_host(addresses)) else gateway or "",
            "allocation_pools": None
            if _normal_pools(pools) == _normal_pools(all_but(addresses, gateway))
            else pools,
        }

    def claims(self) -> Iterable[Claim]:
        if self.cidr:
            addresses = block(self.cidr.strip())  # stops here while it is not known
            yield ("address range", self.network, _Overlapping(addresses))
            yield ("address range", self.network, str(addresses))

    def holdings(self, live: Remote) -> Iterable[Claim]:
        network, addresses = live.found["network_id"], block(live.found["cidr"])
        yield ("address range", network, _Overlapping(addresses))
        # A look-up by overlap finds one holder, but a wider range may cover several.
        for length in range(addresses.prefixlen):
            yield ("address range", network, str(addresses.supernet(new_prefix=length)))

    def ended_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        diff = diffs.get("gateway_ip")
        if not diff or isinstance(diff.after, Unknown):
            return {}
        return {gateway_address_word(live.id): bool(diff.after and _normal_gateway(diff.after))}

    def provides(self) -> Iterable[OrderKey]:
        yield subnets_of(self.network)
        if not {self.ipv6_address_mode, self.ipv6_ra_mode} & {"slaac", "dhcpv6-stateless"}:
            yield any_subnet_of(self.network)

    def ports_on(self, live: Remote) -> Json:
        return {"fixed_ips": f"subnet_id={live.id}"}

    def adjust(self, body: Json, live: Remote) -> None:
        if body.get("gateway_ip"):
            body["gateway_ip"] = _normal_gateway(body["gateway_ip"])
        elif "gateway_ip" in body:
            body["gateway_ip"] = None
        if not body.get("prefixlen"):
            body.pop("prefixlen", None)
        if live.body is None:
            if body.get("gateway_ip") == AUTO:
                del body["gateway_ip"]
            return
        addresses = block(live.body["cidr"])
        if body.get("gateway_ip") == AUTO:
            body["gateway_ip"] = _first_host(addresses)
        # Neutron refuses a gateway inside a pool, so pools that nobody chose move out of its way.
        if self.allocation_pools is None and body.keys() & {"gateway_ip", "allocation_pools"}:
            body["allocation_pools"] = all_but(addresses, body.get("gateway_ip", live.body["gateway_ip"]))


def _first_host(addresses: Block) -> str:
    return str(addresses[min(1, addresses.num_addresses - 1)])


def all_but(addresses: Block, gateway: str | None) -> list[Json]:
    first, last = int(addresses[0]) + 1, int(addresses[-1]) - (addresses.version == 4)
    taken = int(ipaddress.ip_address(gateway)) if gateway else -1
    ranges = [(first, taken - 1), (taken + 1, last)] if first <= taken <= last else [(first, last)]
    address = type(addresses[0])
    return [{"start": str(address(start)), "end": str(address(end))} for start, end in ranges if start <= end]
