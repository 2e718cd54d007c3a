"""A server's addresses, in the shapes of Heat's attributes.

They come from Neutron, because Nova hears of a floating IP some seconds late.
"""

import asyncio
import ipaddress
from collections.abc import Sequence

from hotplate.cloud import Cloud
from hotplate.model.values import Json
from hotplate.services import neutron
from hotplate.services.neutron.base import NeutronResource


async def by_network(
    cloud: Cloud, server: Json, ports: Sequence[Json], *, in_full: bool = False
) -> list[tuple[Json, list[Json]]]:
    """Each network with the addresses on it, fixed ones first and otherwise in Nova's order."""
    subnet_ids = [entry["subnet_id"] for port in ports for entry in port["fixed_ips"]] if in_full else []
    networks, floating, subnets = await asyncio.gather(
        neutron.NETWORKS.by_id(cloud, [port["network_id"] for port in ports]),
        neutron.FLOATING_IPS.where(cloud, "port_id", [port["id"] for port in ports]),
        neutron.SUBNETS.by_id(cloud, subnet_ids),
    )
    order = [entry["addr"] for entries in server["addresses"].values() for entry in entries]

    def rank(entry: Json) -> tuple[bool, int]:
        return entry["port"] is None, order.index(entry["addr"]) if entry["addr"] in order else len(order)

    result = []
    for network in networks.values():
        entries = []
        for port in (port for port in ports if port["network_id"] == network["id"]):
            used = {entry["subnet_id"] for entry in port["fixed_ips"]}
            details = {
                "port": port["id"],
                "network": NeutronResource.unmarked(network),
                "subnets": [
                    NeutronResource.unmarked(subnet) for subnet in subnets.values() if subnet["id"] in used
                ],
            }
            entries += [_entry(fixed["ip_address"], "fixed", port) | details for fixed in port["fixed_ips"]]
            entries += [
                _entry(item["floating_ip_address"], "floating", port)
                for item in floating
                if item["port_id"] == port["id"]
            ]
        result.append((network, sorted(entries, key=rank)))
    return result


def _entry(address: str, kind: str, port: Json) -> Json:
    return {
        "addr": address,
        "version": ipaddress.ip_address(address).version,
        "OS-EXT-IPS:type": kind,
        "OS-EXT-IPS-MAC:mac_addr": port["mac_address"],
        "port": None,
    }


def by_name_and_id(networks: Sequence[tuple[Json, list[Json]]]) -> dict[str, list[Json]]:
    result: dict[str, list[Json]] = {}
    for network, entries in networks:
        for key in (network["name"], network["id"]):
            result.setdefault(key, []).extend(entries)
    return result
