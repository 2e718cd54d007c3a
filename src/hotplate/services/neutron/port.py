from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud.addresses import normal_address, normal_cidr, normal_mac, valid_cidr, valid_mac
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import ApiError
from hotplate.model.abilities import Connected, Exclusive, Guarded, Ordered, Predictable
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute, reads
from hotplate.model.errors import OperationError
from hotplate.model.fields import GENERATED, UNSET, Effect, Field, Shape, option, replaces, unordered, updates
from hotplate.model.live import Claim, Condition, Diff, Health, OrderKey
from hotplate.model.peers import Peers
from hotplate.model.values import UNKNOWN, Json, Unknown, has_unknown, leaves
from hotplate.services.nova import SERVER
from . import (
    ADDRESS_PAIRS,
    DNS,
    FILTERING,
    FLOATING_IPS,
    NETWORK,
    NETWORKS,
    PORT,
    PORT_SECURITY,
    PORTS,
    QOS_POLICY,
    SECURITY_GROUP,
    SUBNETS,
    extension,
    forwarded,
)
from .base import PROJECT_ATTRIBUTE, Extensible, Tagged
from .capture import port_properties
from .fixed_ips import FixedIp, addresses_as_declared, addresses_to_request, pair_up, subnets_held
from .floating_ip import point, unbind
from .net import Network
from .order import address_word, any_subnet_of, subnets_of
from .reach import subnets_on
from .router_interface import INTERFACE_OWNERS, carrier_word, detach, routing_words

DEFAULT_GROUP = ["default"]
SET_ASIDE = "set aside"  # in the memo: it has given an address to another port, and has yet to get its own


class AddressPair(Shape):
    ip_address: str = option(required=True, valid=valid_cidr, doc="An address or a range.")
    mac_address: str | None = option(valid=valid_mac, doc="By default, the port's own.")


def normal_pair(pair: Json, port: Json) -> tuple[str, str]:
    return normal_cidr(pair["ip_address"]), normal_mac(pair.get("mac_address") or port["mac_address"])


def _in_any_order(entries: list[Json]) -> list[str]:
    return sorted(repr(sorted(entry.items())) for entry in entries)


class Port(Tagged, Extensible, Exclusive, Connected, Ordered, Predictable, Guarded, name="OS::Neutron::Port"):
    """A connection to a network, with addresses that outlive the server that uses it."""

    api = PORTS
    kind = PORT
    in_bulk = True
    example = "network: private\nfixed_ips: [{ip_address: 10.0.0.10}]\nsecurity_groups: [default]"

    network: str = replaces(required=True, refers=NETWORK, formerly="network_id")
    name: str = updates(GENERATED, max=255)
    fixed_ips: list[FixedIp] = updates(
        normal=_in_any_order,
        affects=["subnets", "dns_assignment"],
        doc="By default, any address. A port keeps its addresses when this is dropped.",
    )
    no_fixed_ips: bool = updates(
        False, excludes="fixed_ips", affects=["fixed_ips", "subnets"], doc="Give it no address at all."
    )
    mac_address: str | None = replaces(valid=valid_mac, normal=normal_mac)
    security_groups: list[str] = updates(
        refers=SECURITY_GROUP,
        normal=unordered,
        reset=DEFAULT_GROUP,
        doc="By default, the group `default`. An empty list means none.",
        requires=FILTERING,
    )
    port_security_enabled: bool | None = updates(
        reset=True,
        affects=["security_groups"],
        doc="By default, as its network says.",
        requires=PORT_SECURITY,
    )
    allowed_address_pairs: list[AddressPair] = updates(
        normal=_in_any_order, doc="Other addresses that it may send from.", requires=ADDRESS_PAIRS
    )
    admin_state_up: bool = updates(True)
    device_id: str | None = updates()
    device_owner: str | None = updates()
    dns_name: str | None = updates(normal=str.lower, affects=["dns_assignment"], requires=DNS)
    qos_policy: str | None = updates(refers=QOS_POLICY, wire="qos_policy_id", affects=["qos_policy_id"])
    propagate_uplink_status: bool | None = updates(requires=extension("uplink-status-propagation"))
    vnic_type: str | None = updates(
        name="binding:vnic_type",
        reset="normal",
        choices=[
            *("normal", "direct", "macvtap", "direct-physical", "baremetal", "virtio-forwarder"),
            *("smart-nic", "vdpa", "remote-managed"),
        ],
    )
    replacement_policy: str = option(
        "AUTO",
        choices=["AUTO", "REPLACE_ALWAYS"],
        wire=None,
        doc="REPLACE_ALWAYS replaces it at every apply.",
    )

    exposes = {
        "admin_state_up": "Whether it is switched on.",
        "device_id": "The server or router that uses it.",
        "device_owner": "The kind of device that uses it.",
        "fixed_ips": "Its addresses, each with `ip_address` and `subnet_id`.",
        "mac_address": "Its MAC address.",
        "name": "Its name.",
        "network_id": "Its network.",
        "security_groups": "The ids of its security groups.",
        "status": "Such as ACTIVE or DOWN.",
        "tenant_id": PROJECT_ATTRIBUTE,
        "allowed_address_pairs": "Other addresses that it may send from.",
        "port_security_enabled": "Whether its traffic is filtered.",
        "qos_policy_id": "Its QoS policy.",
        "dns_assignment": "Its DNS names.",
        "propagate_uplink_status": "Whether it follows the state of the physical link.",
    }

    @attribute("subnets")
    async def subnet_bodies(self, live: Remote) -> list[Json]:
        """The subnet of each of its addresses, in full."""
        ids = [entry["subnet_id"] for entry in live.found["fixed_ips"]]
        found = {body["id"]: body for body in await SUBNETS.where(live.cloud, "id", ids)}
        return [self.unmarked(found[subnet]) for subnet in ids if subnet in found]

    @attribute("network")
    async def network_body(self, live: Remote) -> Json | None:
        """Its network, in full."""
        found = await NETWORKS.where(live.cloud, "id", [live.found["network_id"]])
        return self.unmarked(found[0]) if found else None

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        owner, device = live.found["device_owner"], live.found["device_id"]
        if owner.startswith(("compute:", "baremetal:")):
            return (
                "it serves a server of another project"
                if device and not contents.get(SERVER, device)
                else None
            )
        is_lent = owner.startswith(("trunk:", *INTERFACE_OWNERS))
        is_the_clouds = not is_lent and (owner.startswith("network:") or (owner and device))
        return f"the cloud made it, for {owner}" if is_the_clouds else None

    def captured(self, live: Remote, contents: Contents) -> Json:
        return super().captured(live, contents) | port_properties(live.found, contents)

    def forced_replacement(self) -> str | None:
        return (
            "its replacement_policy is REPLACE_ALWAYS"
            if self.replacement_policy == "REPLACE_ALWAYS"
            else None
        )

    def implied(self, peers: Peers) -> Json:
        network = peers.wanted.get(self.network)
        needs_filter = self.security_groups or self.allowed_address_pairs
        is_open = isinstance(network, Network) and network.is_open and not needs_filter
        return {"port_security_enabled": False} if is_open else {}

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        """A port that names no address has any, once its network has some to give."""
        is_due = live.memo.get(SET_ASIDE) or (
            not subnets_held(live.found) and subnets_on(live.peers, self.network)
        )
        if is_due and any(self.picks()):
            yield Diff("no_fixed_ips", True, False)

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name in ("device_id", "device_owner"):
            # Whoever attaches the port writes these, and must not be undone.
            attached = live.found["device_id"] and live.found["device_owner"].startswith(
                ("compute:", "trunk:", *INTERFACE_OWNERS)
            )
            if attached or not self.raw.get(field.name):
                return UNSET
        return super().read_field(field, live)

    @reads("fixed_ips")
    def read_fixed_ips(self, live: Remote) -> list[Json]:
        return addresses_as_declared(self.fixed_ips or [], live.found["fixed_ips"])

    @reads("no_fixed_ips")
    def read_no_fixed_ips(self, live: Remote) -> Any:
        return not live.found["fixed_ips"] if self.no_fixed_ips else UNSET

    @reads("allowed_address_pairs")
    def read_pairs(self, live: Remote) -> list[Json]:
        port = live.found
        written = {normal_pair(pair.raw, port): pair.raw for pair in self.allowed_address_pairs or []}
        return [
            written.get(normal_pair(pair, port), pair) for pair in port.get("allowed_address_pairs") or []
        ]

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "fixed_ips" and not any(entry.request() for entry in self.fixed_ips or []):
            return Effect.NONE
        if diff.name == "security_groups" and diff.name not in live.found and not self.security_groups:
            return Effect.NONE  # the cloud has no such groups
        if diff.name == "security_groups" and self.security_groups is None and not self._is_filtered(live):
            return Effect.NONE if not diff.before else diff.effect
        return super().effect(diff, live)

    def _is_filtered(self, live: Remote) -> bool:
        if self.port_security_enabled is None:
            was_declared = "port_security_enabled" in live.resource.raw
            return was_declared or live.found.get("port_security_enabled") is not False
        return self.port_security_enabled

    def claims(self) -> Iterable[Claim]:
        if self.mac_address:
            yield ("mac", self.network, normal_mac(self.mac_address))
        for entry in self.fixed_ips or []:
            if entry.ip_address:
                yield ("address", self.network, normal_address(entry.ip_address))

    def holdings(self, live: Remote) -> Iterable[Claim]:
        network = live.found["network_id"]
        yield ("mac", network, live.found["mac_address"])
        yield from (("address", network, entry["ip_address"]) for entry in live.found["fixed_ips"])

    def uses(self, live: Remote) -> Iterable[str]:
        yield from super().uses(live)
        yield from live.found.get("security_groups") or []
        yield from subnets_held(live.found)
        if live.found["device_owner"] in INTERFACE_OWNERS:
            yield carrier_word(live.id)

    def can_set_aside(self, live: Remote, claim: Claim) -> bool:
        return claim[0] == "address"

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        leaving = [claim[2] for claim in claims]
        await forwarded.refuse_to_give_up(live, [(live.id, str(ip)) for ip in leaving], is_certain=False)
        live.memo[SET_ASIDE] = True
        await live.save()
        await self._step_off(live, await _floating_ips_on(live, leaving))
        kept = [entry for entry in live.found["fixed_ips"] if entry["ip_address"] not in leaving]
        await self.put(live, {"fixed_ips": kept})

    def known_as(self, live: Remote) -> Iterable[str]:
        yield live.id
        if live.found["device_owner"] in INTERFACE_OWNERS:
            yield from routing_words(live.found["device_id"], live.found["network_id"])

    def needs(self) -> Iterable[OrderKey]:
        yield subnets_of(self.network)

    def picks(self) -> Iterable[OrderKey]:
        if not (self.no_fixed_ips or any(entry.request() for entry in self.fixed_ips or ())):
            yield any_subnet_of(self.network)

    def adjust(self, body: Json, live: Remote) -> None:
        body.pop("no_fixed_ips", None)
        if self.no_fixed_ips:
            body["fixed_ips"] = []
        elif "fixed_ips" in body:
            body["fixed_ips"] = addresses_to_request(
                self.fixed_ips, live.body["fixed_ips"] if live.body else []
            )
            if not body["fixed_ips"]:
                del body["fixed_ips"]
        if "allowed_address_pairs" in body:
            body["allowed_address_pairs"] = [
                {key: normal_mac(value) for key, value in pair.items() if value}
                for pair in body["allowed_address_pairs"]
            ]
        if "mac_address" in body:
            body["mac_address"] = normal_mac(body["mac_address"])
        if body.get("security_groups"):
            body["security_groups"] = unordered(body["security_groups"])

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        diffs, lacks_address = dict(diffs), "no_fixed_ips" in diffs and not self.no_fixed_ips
        is_regrouped = diffs.keys() & {"security_groups", "port_security_enabled"}
        if self.security_groups is None and is_regrouped and "security_groups" in live.found:
            # Neutron refuses groups without port security, and with it a port in no group is cut off.
            filtered = self._is_filtered(live)
            groups = [await SECURITY_GROUP.resolve(live.cloud, "default")] if filtered else []
            diffs["security_groups"] = Diff("security_groups", live.found["security_groups"], groups)
        await self._step_off(live, await self._stranded(live, diffs))
        try:
            await super().update_fields(live, diffs)
            if lacks_address and not subnets_held(live.found):
                await self._take_any_address(live)
            live.memo.pop(SET_ASIDE, None)
        finally:
            await self._return_floating_ips(live)

    async def _stranded(self, live: Remote, diffs: Mapping[str, Diff]) -> list[Json]:
        """The floating IPs on addresses that it is about to give up. They have to step off meanwhile."""
        if "fixed_ips" not in diffs:
            return []
        _, spare = pair_up(self.fixed_ips or [], live.found["fixed_ips"])
        return await _floating_ips_on(live, [entry["ip_address"] for entry in spare])

    async def _step_off(self, live: Remote, floating_ips: list[Json]) -> None:
        if floating_ips:
            live.memo["floating"] = [*live.memo.get("floating", ()), *(body["id"] for body in floating_ips)]
            await live.save()
        for body in floating_ips:
            await unbind(live.cloud, body["id"])

    async def _return_floating_ips(self, live: Remote) -> None:
        if live.memo.get(SET_ASIDE):
            return
        for floating_ip in live.memo.get("floating", ()):
            try:
                body = await FLOATING_IPS.get(live.cloud, floating_ip)
                if body and not body["port_id"]:
                    await point(live.cloud, floating_ip, live.id)
            except ApiError as error:
                if not error.had_no_effect:
                    raise
                live.warn(f"floating IP {floating_ip} could not follow it to its new address: {error.detail}")
        live.memo.pop("floating", None)

    def _given_up(self, live: Remote, diffs: Mapping[str, Diff]) -> list[forwarded.End]:
        """The addresses that an update takes away, or may."""
        if "fixed_ips" not in diffs and not ("no_fixed_ips" in diffs and self.no_fixed_ips):
            return []
        entries = self.raw.get("fixed_ips") or []
        known = []
        for entry in () if isinstance(entries, Unknown) else entries:
            if not has_unknown(entry):
                known.append(FixedIp(entry))
            elif isinstance(entry, dict) and isinstance(entry.get("ip_address"), str):
                known.append(FixedIp({"ip_address": entry["ip_address"]}))
        return [(live.id, entry["ip_address"]) for entry in pair_up(known, live.found["fixed_ips"])[1]]

    def _is_certain(self) -> bool:
        return UNKNOWN not in leaves(self.raw.get("fixed_ips"))

    def ended_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        return {address_word(*end): not self._is_certain() for end in self._given_up(live, diffs)}

    async def preflight_delete(self, live: Remote) -> None:
        await forwarded.refuse_to_delete(live, [live.found])

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await forwarded.refuse_to_give_up(
            live, self._given_up(live, diffs or {}), is_certain=self._is_certain()
        )
        for body in await self._stranded(live, diffs or {}):
            live.warn(
                f"floating IP {body['floating_ip_address']} is briefly cut off, and follows it to its new address"
            )

    def health(self, live: Remote) -> Health:
        if live.memo.get("floating"):
            return Health(Condition.UNFINISHED, "a floating IP has yet to follow it to its new address")
        return super().health(live)

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        await self._return_floating_ips(live)

    async def _take_any_address(self, live: Remote) -> None:
        subnets = await SUBNETS.list(live.cloud, {"network_id": live.found["network_id"]})
        if not subnets:
            raise OperationError("its network has no subnet to take an address from")
        held = live.found["fixed_ips"]
        unused = (subnet for subnet in subnets if subnet["id"] not in {entry["subnet_id"] for entry in held})
        one_of_each_version = {subnet["ip_version"]: {"subnet_id": subnet["id"]} for subnet in unused}
        await self.put(live, {"fixed_ips": [*held, *one_of_each_version.values()]})

    async def delete(self, live: Remote) -> None:
        if live.found["device_owner"] in INTERFACE_OWNERS:
            await detach(live, live.found["device_id"], {"port_id": live.id})
        await super().delete(live)


async def _floating_ips_on(live: Remote, addresses: Sequence[object]) -> list[Json]:
    found = await FLOATING_IPS.list(live.cloud, {"port_id": live.id}) if addresses else []
    return [body for body in found if body["fixed_ip_address"] in addresses]
