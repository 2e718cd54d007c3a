"""The addresses that a port asks for, and those that it holds."""

import ipaddress
from collections.abc import Sequence

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.model.fields import Shape, option
from hotplate.model.values import Json
from . import SUBNET


class FixedIp(Shape):
    subnet: str | None = option(refers=SUBNET, formerly="subnet_id")
    ip_address: str | None = option(valid=valid_address, doc="By default, any free address.")

    def request(self) -> Json:
        wanted = {"subnet_id": self.subnet, "ip_address": normal_address(self.ip_address)}
        return {key: value for key, value in wanted.items() if value}


def pair_up(wanted: Sequence[FixedIp], held: Sequence[Json]) -> tuple[list[Json | None], list[Json]]:
    """For each wanted entry the held address that satisfies it, if any; and the held ones left over."""
    spare = list(held)
    found: list[Json | None] = [None] * len(wanted)
    # An entry that takes any address must not take the one that another names.
    for at in sorted(range(len(wanted)), key=lambda at: not wanted[at].ip_address):
        request = wanted[at].request()
        if match := next((entry for entry in spare if request.items() <= entry.items()), None):
            spare.remove(match)
            found[at] = match
    return found, spare


def addresses_to_request(wanted: Sequence[FixedIp], held: Sequence[Json]) -> list[Json]:
    """An entry that is already satisfied keeps its address."""
    found, _ = pair_up(wanted, held)
    return [match or entry.request() for entry, match in zip(wanted, found, strict=True) if entry.request()]


def addresses_as_declared(wanted: Sequence[FixedIp], held: Sequence[Json]) -> list[Json]:
    found, spare = pair_up(wanted, held)
    satisfied = [
        entry.raw for entry, match in zip(wanted, found, strict=True) if match or not entry.request()
    ]
    return satisfied + [
        {"subnet": entry["subnet_id"], "ip_address": entry["ip_address"]}
        for entry in spare
        if not is_automatic(entry["ip_address"])
    ]


def is_automatic(address: str) -> bool:
    """Neutron gives every port an address made from its MAC on each SLAAC subnet, asked for or not."""
    return ipaddress.ip_address(address).packed[11:13] == b"\xff\xfe"


def subnets_held(port: Json) -> list[str]:
    """Those that cannot be deleted under it. Neutron takes an automatic address away by itself."""
    return [entry["subnet_id"] for entry in port["fixed_ips"] if not is_automatic(entry["ip_address"])]
