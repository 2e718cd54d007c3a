"""Addresses as people write them, and as Neutron gives them back."""

import ipaddress
import re
from collections.abc import Sequence
from typing import Any

from hotplate.model.fields import Shape, option
from hotplate.model.values import Json
from hotplate.services import kinds

Block = ipaddress.IPv4Network | ipaddress.IPv6Network

# Templates give an optional address the default '', so each check lets that pass.


def valid_address(text: str) -> None:
    try:
        ipaddress.ip_address(text or "::")
    except ValueError:
        raise ValueError(f"'{text}' is not an IP address") from None


def valid_cidr(text: str) -> None:
    try:
        block(text or "::/0")
    except ValueError:
        raise ValueError(f"'{text}' is not an address range such as 10.0.0.0/24") from None


def valid_mac(text: str) -> None:
    if text and not re.fullmatch(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", normal_mac(text)):
        raise ValueError(f"'{text}' is not a MAC address such as 'fa:16:3e:00:00:01'")


def block(text: str) -> Block:
    return ipaddress.ip_network(text, strict=False)


def normal_address(text: Any) -> Any:
    return (str(ipaddress.ip_address(text)) if text else None) if isinstance(text, str) else text


def normal_cidr(text: Any) -> Any:
    return (str(block(text)) if text else None) if isinstance(text, str) else text


def normal_mac(text: Any) -> Any:
    if not isinstance(text, str):
        return text
    if re.fullmatch(r"[0-9a-fA-F]{4}(\.[0-9a-fA-F]{4}){2}", text):
        return ":".join(re.findall(r"\w\w", text.lower()))
    return text.lower().replace("-", ":")


class FixedIp(Shape):
    subnet: str | None = option(refers=kinds.SUBNET, aliases=["subnet_id"], wire="subnet_id")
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
