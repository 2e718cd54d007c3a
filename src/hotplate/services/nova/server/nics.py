"""The entries of `networks`, and which of a server's ports answers to which. No I/O."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from hotplate.cloud.addresses import normal_address, normal_mac, valid_address, valid_mac
from hotplate.cloud.collection import on_wire
from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option
from hotplate.model.live import Claim
from hotplate.model.peers import Peers
from hotplate.model.values import Json, Path
from hotplate.services.neutron import (
    ADDRESS_PAIRS,
    FLOATING_IP,
    NETWORK,
    PORT,
    PORT_SECURITY,
    QOS_POLICY,
    SUBNET,
    extension,
    reach,
)
from hotplate.services.neutron.port import AddressPair, Port, normal_pair

# What a port's settings go back to once they are no longer declared.
PORT_DEFAULTS: Json = {
    "admin_state_up": True,
    "allowed_address_pairs": [],
    "qos_policy_id": None,
    "binding:vnic_type": "normal",
}


class PortSettings(Shape):
    admin_state_up: bool = option()
    allowed_address_pairs: list[AddressPair] = option(requires=ADDRESS_PAIRS)
    mac_address: str = option(valid=valid_mac)
    vnic_type: str = option(name="binding:vnic_type", choices=Port.fields["binding:vnic_type"].choices)
    port_security_enabled: bool = option(reset=True, requires=PORT_SECURITY)
    qos_policy: str = option(refers=QOS_POLICY, wire="qos_policy_id")
    propagate_uplink_status: bool = option(requires=extension("uplink-status-propagation"))
    no_fixed_ips: bool = option(wire=None, doc="Give the port no address.")
    value_specs: dict[str, Any] = option(wire=None, doc="More keys for Neutron's request.")

    def request(self) -> Json:
        body = {**(self.value_specs or {}), **on_wire(PortSettings, self.raw)}
        if pairs := self.allowed_address_pairs:
            body["allowed_address_pairs"] = [{k: v for k, v in pair.raw.items() if v} for pair in pairs]
        return {key: value for key, value in body.items() if value != ""}

    def as_on(self, port: Json) -> Json:
        """These settings, with the port's own value for each that differs."""
        seen = dict(self.raw)
        for name, value in self.raw.items():
            key = self.fields[name].wire
            if key in port and value != "" and not has_setting(port, key, value):
                seen[name] = port[key]
        if self.value_specs:
            seen["value_specs"] = {key: port.get(key, value) for key, value in self.value_specs.items()}
        return seen


def has_setting(port: Json, key: str, value: Any) -> bool:
    if key == "mac_address":
        return bool(normal_mac(port[key]) == normal_mac(value))
    if key != "allowed_address_pairs":
        return bool(port.get(key) == value)
    present = {normal_pair(pair, port) for pair in port.get(key) or ()}
    return present == {normal_pair(pair, port) for pair in value}


class Nic(Shape):
    network: str = option(refers=NETWORK, aliases=["uuid"])
    subnet: str = option(refers=SUBNET, doc="The subnet to take an address from.")
    port: str = option(refers=PORT, doc="An existing port, which outlives the server.")
    fixed_ip: str = option(valid=valid_address)
    floating_ip: str = option(refers=FLOATING_IP, doc="A floating IP to associate.")
    allocate_network: str = option(choices=("none", "auto"), doc="No interface, or one that Nova chooses.")
    port_extra_properties: PortSettings = option(doc="Settings for the port that is made.")
    tag: str = option(max=60, doc="A device tag for the guest. Changing it attaches the interface anew.")

    @property
    def settings(self) -> PortSettings:
        return self.port_extra_properties or PortSettings({})

    @property
    def needs_own_port(self) -> bool:
        """Nova can make a port from a network and an address, and no more."""
        return not self.port and bool(self.subnet or self.settings.raw or self.floating_ip)

    def check(self, path: Path, entries: int) -> Iterable[Complaint]:
        if self.allocate_network:
            if entries > 1 or sum(map(bool, self.raw.values())) > 1:
                yield Complaint((*path, "allocate_network"), "cannot go with other keys or other networks")
        elif not (self.network or self.subnet or self.port):
            yield Complaint(path, "needs one of network, subnet, port or allocate_network")
        elif self.port and isinstance(self.fixed_ip, str) and self.fixed_ip:
            yield Complaint((*path, "fixed_ip"), "cannot go with port", "give the address to the port")

    def claims(self) -> Iterator[Claim]:
        if self.floating_ip:
            yield ("floating IP", self.floating_ip)
        if self.port:
            yield ("port", self.port)
            return
        if self.fixed_ip:
            yield ("address", self.network or self.subnet, normal_address(self.fixed_ip))
        if mac := self.settings.mac_address:
            yield ("mac", self.network or self.subnet, normal_mac(mac))

    def place(self, peers: Peers) -> reach.Place:
        if self.port:
            return reach.place_of_port(peers, self.port)
        return [self.subnet] if self.subnet else reach.subnets_on(peers, self.network)

    def fits(self, port: Json) -> bool:
        if self.port:
            return bool(port["id"] == self.port)
        if self.network and port["network_id"] != self.network:
            return False
        if (mac := self.settings.mac_address) and not has_setting(port, "mac_address", mac):
            return False
        if self.settings.no_fixed_ips:
            return not port["fixed_ips"]
        return not (self.subnet or self.fixed_ip) or any(
            (not self.subnet or entry["subnet_id"] == self.subnet)
            and (not self.fixed_ip or entry["ip_address"] == normal_address(self.fixed_ip))
            for entry in port["fixed_ips"]
        )

    def vagueness(self) -> list[bool]:
        return [
            not key
            for key in (self.port, self.fixed_ip, self.settings.mac_address, self.subnet, self.network)
        ]


def interfaces(entries: Sequence[Nic] | None) -> list[Nic]:
    """The entries that stand for a port. With no entries Nova chooses a network, so any port will do."""
    return [nic for nic in entries or [Nic({})] if nic.allocate_network != "none"]


def held_by(port: Json) -> Iterator[Claim]:
    """What a port that goes with its server holds, under either name that an entry may give its place."""
    places = {port["network_id"], *(entry["subnet_id"] for entry in port["fixed_ips"])}
    for place in places:
        yield ("mac", place, port["mac_address"])
        yield from (("address", place, entry["ip_address"]) for entry in port["fixed_ips"])


class Wiring:
    """How a server's ports stand to the entries that are wanted, and to those that it was last given.

    A port that answers to neither, and that we did not make, is someone else's and is left alone.
    """

    def __init__(
        self,
        wanted: Sequence[Nic],
        recorded: Sequence[Nic],
        ports: Sequence[Json],
        made: Collection[str],
        lent: Collection[str],
    ) -> None:
        """`lent` are others' ports that we attached, perhaps in an update that was never recorded."""
        self._named = {*lent, *(nic.port for nic in (*wanted, *recorded) if nic.port)}
        ports = sorted(
            ports, key=lambda port: (port["id"] not in made, port.get("created_at") or "", port["id"])
        )
        self.was = {port["id"]: nic for nic, port in self._pair(recorded, ports).items()}
        ours = sorted(ports, key=lambda port: port["id"] not in self.was)
        self.pairs = self._pair(wanted, ours, self.was)
        self.missing = [nic for nic in wanted if nic not in self.pairs]
        kept = {port["id"] for port in self.pairs.values()}
        self.surplus = [port for port in ports if port["id"] in {*self.was, *made, *lent} - kept]

    def _pair(
        self, entries: Sequence[Nic], ports: Sequence[Json], was: dict[str, Nic] | None = None
    ) -> dict[Nic, Json]:
        def suits(nic: Nic, port: Json) -> bool:
            before = (was or {}).get(port["id"], nic)
            same_tag = (before.tag or None) == (nic.tag or None)
            return same_tag and nic.fits(port) and bool(nic.port or port["id"] not in self._named)

        free, pairs = list(ports), {}
        # An entry that has not changed keeps its own port, before the others choose.
        for unchanged in (True, False):
            for nic in sorted(entries, key=Nic.vagueness):
                for port in free if nic not in pairs else ():
                    before = (was or {}).get(port["id"])
                    first_choice = nic.fixed_ip or (before and before.raw == nic.raw)
                    if suits(nic, port) and (first_choice or not unchanged):
                        pairs[nic] = port
                        free.remove(port)
                        break
        return {nic: pairs[nic] for nic in entries if nic in pairs}

    def seen(self, floating: dict[str, Json]) -> list[Json]:
        """What is there, as entries. `floating` has the floating IPs by id."""
        entries = []
        for nic, port in self.pairs.items():
            entry, before = dict(nic.raw), self.was.get(port["id"], nic)
            entry.pop("floating_ip", None)
            for address in (nic.floating_ip, before.floating_ip):
                if floating.get(address, {}).get("port_id") == port["id"]:
                    entry["floating_ip"] = address
            dropped = {
                key: value for key, value in before.settings.raw.items() if key not in nic.settings.raw
            }
            if not nic.port and (nic.settings.raw or dropped):
                entry["port_extra_properties"] = {**dropped, **nic.settings.as_on(port)}
            entries.append(entry)
        for port in self.surplus:
            entries.append((self.was[port["id"]].raw if port["id"] in self.was else None) or describe(port))
        return [entry for entry in entries if entry]


def describe(port: Json) -> Json:
    address = {"fixed_ip": port["fixed_ips"][0]["ip_address"]} if port["fixed_ips"] else {}
    return {"network": port["network_id"], **address}
