"""Subnets, and the pools that they can be cut from."""

import ipaddress
from itertools import pairwise
from typing import Any

from hotplate.sandbox import schema as s
from hotplate.sandbox.collection import BY_KIND, REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal
from .addresses import Network, hand_out, holder, in_pools, number
from .collection import NAME, Resource, bad, forbidden, invalid, many, needs
from .networks import NETWORKS, inherited_from

ROUTE = s.shape({"destination": s.cidr, "nexthop": s.address}, ["destination", "nexthop"])
_MODE = fixed(s.one_of("slaac", "dhcpv6-stateful", "dhcpv6-stateless"))
_LENGTH = Field(s.integer(0, 128))


def _with_length(value: Any) -> Any:
    if "/" not in s.TEXT(value):
        raise invalid(f"'{value}' isn't a recognized IP subnet cidr, '{s.cidr(value)}' is recommended")
    return s.cidr(value)


def _collapsed(prefixes: list[str]) -> list[Network]:
    networks: list[Any] = [ipaddress.ip_network(prefix) for prefix in prefixes]
    if len({network.version for network in networks}) > 1:
        raise Refusal(400, "Cannot mix IPv4 and IPv6 prefixes in a subnet pool.", "PrefixVersionMismatch")
    return list(ipaddress.collapse_addresses(networks))


def _within(inner: Any, outers: list[Network]) -> bool:
    return any(inner.version == outer.version and inner.subnet_of(outer) for outer in outers)


class Pools(Resource):
    shareable = needy = True
    kind, title = "subnetpool", "SubnetPool"
    made_up = "subnet pool", {"prefixes": ["10.0.0.0/8"], "default_prefixlen": 24}
    fields = {
        "name": Field(s.TEXT, REQUIRED),
        "prefixes": Field(s.list_of(s.cidr), REQUIRED),
        "default_prefixlen": _LENGTH,
        "min_prefixlen": _LENGTH,
        "max_prefixlen": _LENGTH,
        "default_quota": Field(s.optional(s.integer()), None),
        "address_scope_id": Field(s.optional(s.uuid), None),
        "is_default": Field(s.boolean, False, admin=True),
        "shared": Field(s.boolean, False, put=False, admin=True),
    }
    computed = {"ip_version": 4, "revision_number": 0}

    def check(self, call: Call, doc: Doc) -> None:
        if not (prefixes := _collapsed(doc["prefixes"])):
            raise Refusal(400, "Empty subnet pool prefix list.", "EmptySubnetPoolPrefixList")
        if scope := doc["address_scope_id"]:
            self._check_scope(call, doc, BY_KIND["address_scope"].need(call, scope), prefixes)
        doc["_keys"] = needs(scope)
        version, bits = prefixes[0].version, prefixes[0].max_prefixlen
        doc.update(prefixes=list(map(str, prefixes)), ip_version=version, _public=doc["shared"])
        least = doc.setdefault("min_prefixlen", 8 if version == 4 else 64)
        if (
            not least
            <= doc.setdefault("default_prefixlen", least)
            <= doc.setdefault("max_prefixlen", bits)
            <= bits
        ):
            raise Refusal(400, "Illegal prefix bounds.", "IllegalSubnetPoolPrefixBounds")

    def _check_scope(self, call: Call, doc: Doc, scope: Doc, prefixes: list[Network]) -> None:
        if scope["ip_version"] != prefixes[0].version and not scope.get("_made_up"):
            message = (
                f"Illegal subnetpool association: its ip_version is not that of the scope {scope['id']}."
            )
            raise Refusal(400, message, "IllegalSubnetPoolIpVersionAssociationToAddressScope")
        others = (
            pool for pool in call.db.find(self.kind, "_keys", *needs(scope["id"])) if pool["id"] != doc["id"]
        )
        if any(
            ours.overlaps(theirs)
            for pool in others
            for theirs in _collapsed(pool["prefixes"])
            for ours in prefixes
        ):
            message = "Failed to associate address scope: subnetpools within an address scope must have unique prefixes."
            raise Refusal(409, message, "AddressScopePrefixConflict")

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {key: str(doc[key]) for key in ("default_prefixlen", "min_prefixlen", "max_prefixlen")}

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        after = _collapsed({**doc, **given}["prefixes"])
        if not all(_within(prefix, after) for prefix in _collapsed(doc["prefixes"])):
            message = "Illegal update to prefixes: Existing prefixes must be a subset of the new prefixes."
            raise Refusal(400, message, "IllegalSubnetPoolPrefixUpdate")
        doc.update(given)

    def release(self, call: Call, doc: Doc) -> None:
        if call.db.first("subnet", "subnetpool_id", doc["id"]):
            message = "Unable to delete subnet pool: Subnet pool has existing allocations."
            raise Refusal(400, message, "SubnetPoolDeleteError")

    def cut(self, call: Call, subnet: Doc) -> str:
        pool = self.need(call, subnet["subnetpool_id"])
        unused = pool.get("_made_up") and not call.db.first("subnet", "subnetpool_id", pool["id"])
        if unused and subnet["ip_version"] == 6:  # its name did not tell which version was meant
            lengths = {"min_prefixlen": 48, "default_prefixlen": 64, "max_prefixlen": 128}
            pool = call.db.put({**pool, **lengths, "ip_version": 6, "prefixes": ["fd00::/32"]})
        if pool["ip_version"] != subnet["ip_version"]:
            raise bad(
                "subnets",
                f"Cannot allocate IPv{subnet['ip_version']} subnet from IPv{pool['ip_version']} subnet pool",
            )
        wanted = ipaddress.ip_network(subnet["cidr"]) if subnet.get("cidr") else None
        length = wanted.prefixlen if wanted else subnet.get("prefixlen", pool["default_prefixlen"])
        if not pool["min_prefixlen"] <= length <= pool["max_prefixlen"]:
            end = "Min" if length < pool["min_prefixlen"] else "Max"
            message = f"Unable to allocate subnet with prefix length {length}, outside the pool's bounds."
            raise Refusal(400, message, f"{end}PrefixSubnetAllocationError")
        free: list[Any] = _collapsed(pool["prefixes"])
        for used in _collapsed(
            [other["cidr"] for other in call.db.find("subnet", "subnetpool_id", pool["id"])]
        ):
            free = [
                part
                for block in free
                for part in (block.address_exclude(used) if block.overlaps(used) else [block])
            ]
        if wanted and _within(wanted, free):
            return str(wanted)
        fitting = [] if wanted else [block for block in free if block.prefixlen <= length]
        if not fitting:
            message = (
                f"Failed to allocate subnet: Insufficient prefix space to allocate subnet size /{length}."
            )
            raise Refusal(500, message, "SubnetAllocationError")
        return f"{min(fitting, key=lambda block: (-block.prefixlen, block)).network_address}/{length}"


class Subnets(Resource):
    kind, title, shareable = "subnet", "Subnet", True
    fields = {
        "name": NAME,
        "network_id": fixed(s.uuid, REQUIRED),
        "ip_version": fixed(lambda value: s.one_of(4, 6)(s.integer()(value)), REQUIRED),
        "cidr": fixed(s.optional(_with_length)),
        "subnetpool_id": fixed(s.optional(s.uuid), None),
        "use_default_subnetpool": fixed(s.boolean),
        "prefixlen": fixed(s.integer(0, 128)),
        "segment_id": Field(s.optional(s.uuid), None, admin=True, private=True),
        "gateway_ip": Field(s.optional(s.address)),
        "allocation_pools": Field(
            s.list_of(s.shape({"start": s.address, "end": s.address}, ["start", "end"]))
        ),
        "enable_dhcp": Field(s.boolean, True),
        "dns_nameservers": many(s.address),
        "host_routes": many(ROUTE),
        "service_types": many(s.TEXT),
        "ipv6_ra_mode": _MODE,
        "ipv6_address_mode": _MODE,
        "shared": Field(s.boolean, False, post=False, put=False, hidden=True),
    }
    computed = {"router:external": False}

    def prepare(self, call: Call, doc: Doc) -> None:
        network = NETWORKS.need(call, doc["network_id"])
        if not (call.owns(network) or network.get("_made_up")):
            raise forbidden("rule:create_subnet")
        block = self._block(call, doc)
        if not doc.get("_made_up"):
            for other in call.db.find("subnet", "network_id", network["id"]):
                same_version = other["ip_version"] == doc["ip_version"] and not other.get("_made_up")
                if same_version and other["subnetpool_id"] != doc["subnetpool_id"]:
                    message = (
                        "Subnets hosted on the same network must be allocated from the same subnet pool."
                    )
                    raise Refusal(400, message, "NetworkSubnetPoolAffinityError")
                if not other.get("_made_up") and block.overlaps(ipaddress.ip_network(other["cidr"])):
                    raise invalid(
                        f"Requested subnet with cidr: {block} for network: {network['id']} overlaps with another subnet"
                    )
        modes = {doc.setdefault(key, None) for key in ("ipv6_ra_mode", "ipv6_address_mode")} - {None}
        if modes and (block.version == 4 or len(modes) > 1 or not doc["enable_dhcp"]):
            raise invalid("ipv6_ra_mode and ipv6_address_mode must agree, and need IPv6 and DHCP")
        doc["_automatic"] = bool(modes - {"dhcpv6-stateful"})
        if doc["_automatic"] and block.prefixlen != 64:
            raise invalid(f"Invalid CIDR {block} for IPv6 address mode. It requires the prefix to be /64")
        doc.setdefault("gateway_ip", str(block[min(block.version == 4, block.num_addresses - 1)]))
        doc["allocation_pools"] = doc.get("allocation_pools") or _whole(block, doc["gateway_ip"])
        doc.update(inherited_from(network), revision_number=0)
        self._check(doc)
        self._check_segment(call, doc)
        NETWORKS.list_subnet(call, doc, present=True)

    def _check_segment(self, call: Call, doc: Doc) -> None:
        others = [
            other
            for other in call.db.find("subnet", "network_id", doc["network_id"])
            if other["id"] != doc["id"]
        ]
        segment = doc["segment_id"] and BY_KIND["segment"].need(call, doc["segment_id"])
        if segment and segment.get("_made_up"):
            return
        if segment and segment["network_id"] != doc["network_id"]:
            raise Refusal(
                400, "The subnet's network id doesn't match that of the segment.", "NetworkIdsDontMatch"
            )
        if any(
            bool(other.get("segment_id")) != bool(segment) for other in others if not other.get("_made_up")
        ):
            message = (
                "All of the subnets on a network must either all be associated with segments or all not."
            )
            raise Refusal(400, message, "SubnetsNotAllAssociatedWithSegments")

    def created(self, call: Call, doc: Doc) -> None:
        if doc["_automatic"]:
            hand_out(call.db, doc)

    def _block(self, call: Call, doc: Doc) -> Network:
        if doc.get("cidr") and "prefixlen" in doc:
            raise bad("subnets", "cidr and prefixlen must not be supplied together")
        if doc.pop("use_default_subnetpool", False):
            usable = [
                pool
                for pool in call.db.find("subnetpool")
                if pool["is_default"] and pool["ip_version"] == doc["ip_version"]
            ]
            if not usable:
                raise bad("subnets", f"No default subnetpool found for IPv{doc['ip_version']}")
            doc["subnetpool_id"] = usable[0]["id"]
        if doc["subnetpool_id"]:
            doc["cidr"] = POOLS.cut(call, doc)
        doc.pop("prefixlen", None)
        if not doc.get("cidr"):
            raise bad("subnets", "a subnetpool must be specified in the absence of a cidr")
        block = ipaddress.ip_network(doc["cidr"])
        if block.version != doc["ip_version"]:
            raise invalid(f"cidr '{block}' does not match the ip_version '{doc['ip_version']}'")
        if not block.prefixlen:
            raise bad("subnets", "0 is not allowed as CIDR prefix length")
        return block

    def _check(self, doc: Doc) -> None:
        block, gateway = ipaddress.ip_network(doc["cidr"]), doc["gateway_ip"]
        if doc["enable_dhcp"] and (block.num_addresses < 4 or block.is_multicast or block.is_loopback):
            raise invalid("Subnet has a prefix length that is incompatible with DHCP service enabled")
        routes = [value for route in doc["host_routes"] for value in route.values()]
        if any((":" in value) != (block.version == 6) for value in filter(None, [gateway, *routes])):
            raise invalid(f"An address does not match the ip_version '{block.version}'")
        if len(doc["dns_nameservers"]) > 5:
            message = f"Unable to complete operation for {doc['id']}. The number of DNS nameservers exceeds the limit 5."
            raise Refusal(400, message, "DNSNameServersExhausted")
        first, last = _usable(block)
        if (
            gateway
            and block.version == 4
            and ipaddress.ip_address(gateway) in block
            and not first <= number(gateway) <= last
        ):
            raise invalid("Gateway is not valid on subnet")
        spans = sorted((number(pool["start"]), number(pool["end"])) for pool in doc["allocation_pools"])
        for start, end in spans:
            if start > end:
                raise Refusal(400, "The allocation pool is not valid.", "InvalidAllocationPool")
            if start < first or end > last:
                raise Refusal(
                    400,
                    f"The allocation pool spans beyond the subnet cidr {block}.",
                    "OutOfBoundsAllocationPool",
                )
        if any(earlier[1] >= later[0] for earlier, later in pairwise(spans)):
            raise Refusal(
                409, f"Found overlapping allocation pools for subnet {block}.", "OverlappingAllocationPools"
            )
        if gateway and in_pools(doc, gateway):
            message = f"Gateway ip {gateway} conflicts with an allocation pool."
            raise Refusal(409, message, "GatewayConflictWithAllocationPools")

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        gateway = doc["gateway_ip"]
        if given.get("segment_id", doc.get("segment_id")) != doc.get("segment_id"):
            if doc.get("segment_id") or call.db.find("segment", "network_id", doc["network_id"])[1:]:
                message = (
                    "The network has multiple segments, so a subnet cannot be associated with one later."
                )
                raise Refusal(400, message, "NoUpdateSubnetWhenMultipleSegmentsOnNetwork")
            self._check_segment(call, doc | given)
        doc.update(given)
        self._check(doc)
        port = holder(call.db, doc, gateway) if gateway and gateway != doc["gateway_ip"] else None
        if port and port["device_owner"].startswith("network:router"):
            message = f"Current gateway ip {gateway} already in use by port {port['id']}. Unable to update."
            raise Refusal(409, message, "GatewayIpInUse")

    def release(self, call: Call, doc: Doc) -> None:
        super().release(call, doc)
        for port in call.db.find("port", "_keys", doc["id"], most=-1 if doc["_automatic"] else 1):
            if not doc["_automatic"] or port["device_owner"].startswith("network:router"):
                raise Refusal(
                    409,
                    f"Unable to complete operation on subnet {doc['id']}: One or more ports have an IP allocation from this subnet.",
                    "SubnetInUse",
                )
            port["fixed_ips"] = [entry for entry in port["fixed_ips"] if entry["subnet_id"] != doc["id"]]
            call.db.put({**port, "_keys": [key for key in port["_keys"] if not key.startswith(doc["id"])]})
        NETWORKS.list_subnet(call, doc, present=False)


def _usable(block: Network) -> tuple[int, int]:
    first, last = int(block[0]), int(block[-1])
    return (first, last) if block.num_addresses <= 2 else (first + 1, last - (block.version == 4))


def _whole(block: Network, gateway: str | None) -> list[Doc]:
    first, last = _usable(block)
    spans = [(first, last)]
    if gateway and first <= number(gateway) <= last:
        spans = [(first, number(gateway) - 1), (number(gateway) + 1, last)]
    address = type(block[0])
    return [{"start": str(address(start)), "end": str(address(end))} for start, end in spans if start <= end]


POOLS = Pools()
SUBNETS = Subnets()
