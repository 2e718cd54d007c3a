"""Whether a floating IP will have a route to its port, as far as the plan alone can tell."""

from collections.abc import Hashable, Sequence
from typing import Any

from hotplate.model.live import LiveObject
from hotplate.model.peers import Peers
from hotplate.model.values import UNKNOWN, Unknown

Place = Sequence[Hashable]  # the subnets that a port may get its address from. Empty if that is not known.


def _planned(peers: Peers, type_name: str) -> list[tuple[Hashable, Any]]:
    return list(peers.by_type[f"OS::Neutron::{type_name}"].items())


def subnets_on(peers: Peers, network: Hashable) -> Place:
    """Only of a network that the stack declares: another may have more."""
    subnets = _planned(peers, "Subnet") if network in peers.wanted else []
    return [key for key, subnet in subnets if subnet.network == network and subnet.ip_version == 4]


def place_of_port(peers: Peers, port: Hashable) -> Place:
    if (planned := peers.wanted.get(port)) is None:
        return []
    named = [entry.subnet for entry in planned.fixed_ips or () if entry.subnet]
    return named or subnets_on(peers, planned.network)


def warn_of_no_route(live: LiveObject, places: Sequence[Place]) -> None:
    """Only of subnets that are yet to be made, since nobody else can have put those on a router."""
    peers, subnets = live.peers, [subnet for place in places for subnet in place]
    if not (places and all(places) and all(isinstance(key, Unknown) and key.origin for key in subnets)):
        return
    gateways = {link[1] for link in peers.setters if link[0] == "gateway"}
    routers = [
        interface.router
        for _, interface in _planned(peers, "RouterInterface")
        if {UNKNOWN, *subnets} & {interface.subnet, *place_of_port(peers, interface.port)}
    ]
    if not any(
        router in gateways or not isinstance(router, Unknown) or router == UNKNOWN for router in routers
    ):
        names = ", ".join(str(key.origin) for key in subnets if isinstance(key, Unknown))
        lack = "is on a router that has no gateway" if routers else "is on no router"
        remedy = "give the router external_gateway_info" if routers else "add an OS::Neutron::RouterInterface"
        live.warn(f"the subnet {names} {lack}, so Neutron will refuse to bind a floating IP there; {remedy}")
