"""Giving addresses to ports."""

import ipaddress

from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Refusal
from .collection import invalid

Network = ipaddress.IPv4Network | ipaddress.IPv6Network


def number(address: str) -> int:
    return int(ipaddress.ip_address(address))


def contains(subnet: Doc, address: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(subnet["cidr"])


def in_pools(subnet: Doc, address: str) -> bool:
    return any(
        number(pool["start"]) <= number(address) <= number(pool["end"]) for pool in subnet["allocation_pools"]
    )


def holder(db: Store, subnet: Doc, address: str) -> Doc | None:
    return db.first("port", "_keys", f"{subnet['id']} {address}")


def subnet_for(subnets: list[Doc], address: str) -> Doc | None:
    """A made-up subnet stands for whichever the template's author had, so it takes any address."""
    fitting = [subnet for subnet in subnets if contains(subnet, address)]
    return next(iter(fitting or [subnet for subnet in subnets if subnet.get("_made_up")]), None)


def assign(db: Store, port: Doc, wanted: list[Doc] | None) -> None:
    """Set a port's `fixed_ips` to what was asked for, or to an address of each version if nothing was."""
    subnets = db.find("subnet", "network_id", port["network_id"])
    earlier = list(port.get("fixed_ips") or []) if "_seq" in port else []
    port["fixed_ips"] = []
    if wanted is None:
        for version in (4, 6):
            if choices := [s for s in subnets if s["ip_version"] == version and not s["_automatic"]]:
                _take_any(db, port, choices)
    for entry in sorted(wanted or [], key=lambda entry: "ip_address" not in entry):
        subnet = _subnet_of(db, port, subnets, entry)
        kept = [old for old in earlier if old["subnet_id"] == subnet["id"] and old not in port["fixed_ips"]]
        if "ip_address" in entry:
            _take(db, port, subnet, entry["ip_address"])
        elif kept:
            port["fixed_ips"].append(kept[0])
        elif subnet["_automatic"]:
            _take(db, port, subnet, _from_mac(subnet, port["mac_address"]))
        else:
            _take_any(db, port, [subnet])
    if wanted != [] and takes_automatic(port):
        for subnet in subnets:
            if subnet["_automatic"] and all(
                entry["subnet_id"] != subnet["id"] for entry in port["fixed_ips"]
            ):
                _take(db, port, subnet, _from_mac(subnet, port["mac_address"]))
    index(port)


def takes_automatic(port: Doc) -> bool:
    return not port["device_owner"].startswith("network:")


def hand_out(db: Store, subnet: Doc) -> None:
    """A new SLAAC subnet gives an address to each port that is on its network already."""
    for port in filter(takes_automatic, db.find("port", "network_id", subnet["network_id"])):
        _take(db, port, subnet, _from_mac(subnet, port["mac_address"]))
        index(port)
        db.put(port)


def index(port: Doc) -> None:
    port["_keys"] = [
        key
        for entry in port["fixed_ips"]
        for key in (entry["subnet_id"], f"{entry['subnet_id']} {entry['ip_address']}")
    ]


def _subnet_of(db: Store, port: Doc, subnets: list[Doc], entry: Doc) -> Doc:
    if "subnet_id" in entry:
        if not (subnet := db.get("subnet", entry["subnet_id"])):
            raise Refusal(404, f"Subnet {entry['subnet_id']} could not be found.", "SubnetNotFound")
        if subnet["network_id"] != port["network_id"] and not subnet.get("_made_up"):
            raise invalid(
                f"Failed to create port on network {port['network_id']}, because fixed_ips included invalid subnet {subnet['id']}"
            )
        return subnet
    if "ip_address" not in entry:
        raise invalid("IP allocation requires subnet_id or ip_address")
    if not (subnet := subnet_for(subnets, entry["ip_address"])):
        message = f"IP address {entry['ip_address']} is not a valid IP for any of the subnets on the specified network."
        raise Refusal(400, message, "InvalidIpForNetwork")
    return subnet


def _is_free(db: Store, port: Doc, subnet: Doc, address: str) -> bool:
    mine = {"subnet_id": subnet["id"], "ip_address": address} in port["fixed_ips"]
    return not mine and (holder(db, subnet, address) or port)["id"] == port["id"]


def _take(db: Store, port: Doc, subnet: Doc, address: str) -> None:
    block = ipaddress.ip_network(subnet["cidr"])
    edge = block.version == 4 and block.num_addresses > 2 and address in (str(block[0]), str(block[-1]))
    if (edge or not contains(subnet, address)) and not subnet.get("_made_up"):
        raise Refusal(
            400, f"IP address {address} is not a valid IP for the specified subnet.", "InvalidIpForSubnet"
        )
    if not _is_free(db, port, subnet, address):
        raise Refusal(
            409,
            f"IP address {address} already allocated in subnet {subnet['id']}",
            "IpAddressAlreadyAllocated",
        )
    port["fixed_ips"].append({"subnet_id": subnet["id"], "ip_address": address})


def _take_any(db: Store, port: Doc, subnets: list[Doc]) -> None:
    for subnet in subnets:
        spans = [(number(pool["start"]), number(pool["end"])) for pool in subnet["allocation_pools"]]
        size = sum(end - start + 1 for start, end in spans)
        kind = ipaddress.IPv4Address if subnet["ip_version"] == 4 else ipaddress.IPv6Address
        # Neutron picks at random. Going round from past the middle is repeatable, needs no search, and
        # keeps as clear of the low addresses that templates ask for by name.
        cursor = subnet.get("_cursor", min(size * 5 // 8, 2**15))
        for position in range(cursor, cursor + size):
            offset = position % size
            for start, end in spans:
                if offset <= end - start:
                    break
                offset -= end - start + 1
            address = str(kind(start + offset))
            if _is_free(db, port, subnet, address):
                subnet["_cursor"] = (position + 1) % size
                db.put(subnet)
                port["fixed_ips"].append({"subnet_id": subnet["id"], "ip_address": address})
                return
    message = f"No more IP addresses available on network {port['network_id']}."
    raise Refusal(409, message, "IpAddressGenerationFailure")


def _from_mac(subnet: Doc, mac: str) -> str:
    digits = mac.replace(":", "")
    return str(ipaddress.ip_network(subnet["cidr"])[int(f"{digits[:6]}fffe{digits[6:]}", 16) ^ (1 << 57)])
