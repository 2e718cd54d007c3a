"""A server's fields, and all that planning asks about them. No I/O."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hotplate.cloud import signals
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.features import offered
from hotplate.model.abilities import (
    Connected,
    Exclusive,
    Ordered,
    Predictable,
    Snapshottable,
    Suspendable,
    Watched,
)
from hotplate.model.coerce import Complaint, is_surely_given
from hotplate.model.declaration import reads
from hotplate.model.fields import (
    GENERATED,
    UNSET,
    Effect,
    Field,
    option,
    rebuilds,
    replaces,
    resizes,
    unordered,
    updates,
)
from hotplate.model.live import Claim, Diff, Health, OrderKey, use_of
from hotplate.model.markers import is_marker
from hotplate.model.peers import LinkKey
from hotplate.model.values import UNKNOWN, Json, NotKnownYet, has_unknown, leaves
from hotplate.services.glance import IMAGE
from hotplate.services.neutron import NEUTRON, SECURITY_GROUP
from hotplate.services.neutron.fixed_ips import subnets_held
from hotplate.services.neutron.floating_ip import binding_of, path_of
from hotplate.services.neutron.forwarded import ends_of
from hotplate.services.neutron.order import ROUTING, address_word, any_subnet_of, subnets_of
from hotplate.services.swift import polling
from .. import COMPUTE_ZONE, FLAVOR, KEY_PAIR, SERVER
from . import block_devices, nics, port_security, ports, status, user_data
from .block_devices import Device, MappingV2
from .nics import Nic, Wiring
from .user_data import FORMATS

# Beside Nova's own keys in a body. The last is read only for a server that has no declaration yet.
PORTS, FLOATING, BOOT_VOLUME = "(ports)", "(floating)", "(boot volume)"
# In the memo while a rebuild with new user data is under way.
REBUILDING = "rebuilding"
# In the memo, from the last preflight: `vcpus`, `ram` and `ephemeral`, by flavor id.
SIZES = "sizes"
# In the memo: for each snapshot image that it was restored from, the image that it counts as having.
STANDS_FOR = "stands for"
CAN_REWIRE = ("ACTIVE", "PAUSED", "SHUTOFF")
_WORDS = {True: ("true", "yes", "on", "1"), False: ("false", "no", "off", "0", "")}


def truth(value: Any) -> bool:
    for meaning, words in _WORDS.items():
        if str(value).lower() in words:
            return meaning
    raise ValueError("must be true or false")


def as_text(metadata: Json) -> dict[str, str]:
    return {key: value if isinstance(value, str) else json.dumps(value) for key, value in metadata.items()}


def valid_tag(text: str) -> None:
    if not 0 < len(text) <= 60 or re.search("[,/]", text):
        raise ValueError("a tag has 1 to 60 characters, and no comma or slash")
    if is_marker(text):
        raise ValueError("tags of this form are Hotplate's own")


def valid_user(text: str) -> None:
    if not re.fullmatch(r"(\w[\w.@-]*)?", text):
        raise ValueError(f"'{text}' cannot be the name of a user")


def _flavor_of(server: Json) -> Any:
    return server["flavor"].get("id", UNSET)


class ServerDeclaration(
    RestResource, Exclusive, Connected, Ordered, Predictable, Suspendable, Snapshottable, Watched
):
    api = status.SERVERS
    kind = SERVER
    holds = "its disks"
    requires = [offered(NEUTRON)]  # its interfaces are read there

    name: str = updates(GENERATED, max=255, affects=["name"])
    flavor: str = resizes(required=True, refers=FLAVOR, read=_flavor_of)
    flavor_update_policy: str = option("RESIZE", choices=("RESIZE", "REPLACE"))
    image: str = rebuilds(
        refers=IMAGE,
        read=lambda server: (server.get("image") or {}).get("id"),
        doc="Leave it out to boot from a volume.",
    )
    image_update_policy: str = option("REBUILD", choices=("REBUILD", "REPLACE", "REBUILD_PRESERVE_EPHEMERAL"))
    key_name: str = replaces(refers=KEY_PAIR, reset=None)
    admin_user: str = replaces(readable=False, valid=valid_user, doc="A name for cloud-init's default user.")
    admin_pass: str = updates(secret=True, readable=False, doc="Changing it needs an agent in the guest.")
    availability_zone: str = replaces(refers=COMPUTE_ZONE, wire="OS-EXT-AZ:availability_zone")
    scheduler_hints: dict[str, Any] = replaces(readable=False, doc="Such as the `group` to join.")
    networks: list[Nic] = updates(
        affects=["addresses", "first_address"], doc="Its interfaces. By default, one on the only network."
    )
    security_groups: list[str] = updates(
        refers=SECURITY_GROUP, normal=unordered, doc="For the interfaces that have no `port`."
    )
    block_device_mapping: list[block_devices.Mapping] = replaces(readable=False)
    block_device_mapping_v2: list[MappingV2] = replaces(readable=False)
    metadata: dict[str, Any] = updates(
        normal=as_text,
        shared=True,
        doc="Values that are not text become JSON. Keys that others set are left alone.",
    )
    tags: list[str] = updates(valid=valid_tag, max=48, normal=unordered)
    user_data: str = replaces(reset="")
    user_data_format: str = replaces("HEAT_CFNTOOLS", readable=False, choices=FORMATS)
    user_data_update_policy: str = option("REPLACE", choices=("REPLACE", "IGNORE", "REBUILD"))
    config_drive: bool | str = replaces(
        valid=truth,
        normal=truth,
        read=lambda server: str(server.get("config_drive") or "").lower() not in _WORDS[False],
    )
    disk_config: str = replaces(name="diskConfig", wire="OS-DCF:diskConfig", choices=("AUTO", "MANUAL"))
    personality: dict[str, str] = replaces(readable=False, doc="Files to put in the guest, by path.")
    reservation_id: str = option(doc="Nova chooses its own, so a plan warns of this.")
    software_config_transport: str = polling.transport_field()
    deployment_swift_data: polling.SwiftData = polling.swift_data_field()

    @property
    def devices(self) -> list[Device]:
        return [*(self.block_device_mapping or ()), *(self.block_device_mapping_v2 or ())]

    @property
    def boots_from_volume(self) -> bool:
        return any(device.boots() for device in self.devices)

    def check(self) -> Iterable[Complaint]:
        for rule in (self._check_devices, self._check_networks, self._check_metadata, self._check_user_data):
            with suppress(NotKnownYet):
                yield from rule()

    def _check_devices(self) -> Iterator[Complaint]:
        old, new = list(self.block_device_mapping or ()), list(self.block_device_mapping_v2 or ())
        if old and new:
            yield Complaint(("block_device_mapping",), "cannot go with block_device_mapping_v2")
        for name, devices in (("block_device_mapping", old), ("block_device_mapping_v2", new)):
            for at, device in enumerate(devices):
                if all(is_surely_given(device.raw[source]) for source in device.sources()):
                    yield from device.check((name, at))
        if not self.image and not self.boots_from_volume:
            hint = "give `image`, or map a volume as vda or with boot_index 0"
            yield Complaint((), "it has neither an image nor a volume to boot from", hint)
        elif sum(device.boots() for device in new) + is_surely_given(self.image) > 1:
            hint = "give boot_index: -1 to the others, or leave out `image`"
            yield Complaint(("block_device_mapping_v2",), "there is more than one thing to boot from", hint)

    def _check_networks(self) -> Iterator[Complaint]:
        entries = list(self.networks or ())
        for at, nic in enumerate(entries):
            yield from nic.check(("networks", at), len(entries))
        named = [nic.port for nic in entries if is_surely_given(nic.port)]
        if len(set(named)) < len(named):
            yield Complaint(("networks",), "has the same port twice")
        if named and len(self.security_groups or ()):
            yield Complaint(("security_groups",), "cannot go with a `port`", "give the groups to the port")

    def _check_metadata(self) -> Iterator[Complaint]:
        for key, value in (self.metadata or {}).items():
            if not re.fullmatch(r"[a-zA-Z0-9_:. -]{1,255}", key):
                yield Complaint(("metadata", key), "a key has up to 255 letters, digits, spaces and - _ : .")
            elif not has_unknown(value) and len(as_text({key: value})[key]) > 255:
                yield Complaint(("metadata", key), "must be at most 255 characters long")

    def _check_user_data(self) -> Iterator[Complaint]:
        text = self.user_data
        is_binary = isinstance(text, str) and re.search("[\udc80-\udcff]", text)
        if is_binary and self.user_data_format == "HEAT_CFNTOOLS":
            yield Complaint(("user_data",), "is not text", "set user_data_format: RAW")

    def encoded_user_data(self, metadata: Json) -> str:
        if has_unknown([self.user_data, self.user_data_format, self.admin_user, metadata]):
            raise NotKnownYet
        text = user_data.render(self.user_data or "", self.user_data_format, self.admin_user, metadata)
        return user_data.encode(text)

    # Comparing

    def health(self, live: Remote) -> Health:
        return status.health_of(live.found)

    def status(self, live: Remote) -> str:
        return status.status_of(live.found)

    def read_field(self, field: Field, live: Remote) -> Any:
        value = UNSET if status.is_sketch(live.found) else super().read_field(field, live)
        return live.memo.get(STANDS_FOR, {}).get(value, value) if field.name == "image" else value

    @reads("user_data")
    def read_user_data(self, live: Remote) -> Any:
        return "(not certain, since a rebuild was cut short)" if live.memo.get(REBUILDING) else UNSET

    @reads("block_device_mapping_v2")
    def read_boot_volume(self, live: Remote) -> Any:
        return [live.found[BOOT_VOLUME]] if BOOT_VOLUME in live.found and not self.raw else UNSET

    @reads("networks")
    def read_networks(self, live: Remote) -> Any:
        if PORTS not in live.found:
            return UNSET
        if self.networks is None:
            return [nics.describe(port) for port in live.found[PORTS]]
        seen = self.wiring(live).seen(live.found[FLOATING])
        return seen or [nic.raw for nic in self.networks if nic.allocate_network == "none"]

    @reads("security_groups")
    def read_security_groups(self, live: Remote) -> Any:
        if self.security_groups == [] and not live.resource.security_groups:
            return []  # Neutron then chooses
        found = [unordered(port["security_groups"]) for port in self.guarded_ports(live)]
        wanted = unordered(self.security_groups or [])
        return next((groups for groups in found if groups != wanted), wanted) if found else UNSET

    def wiring(self, live: Remote) -> Wiring:
        found = live.found.get(PORTS, ())
        recorded = live.resource.networks
        recorded = None if has_unknown(live.resource.raw.get("networks")) else recorded
        wanted = recorded if has_unknown(self.raw.get("networks")) else self.networks
        return Wiring(
            nics.interfaces(wanted),
            nics.interfaces(recorded),
            found,
            ports.made_for(live, found),
            live.memo.get(ports.LENT, ()),
        )

    def guarded_ports(self, live: Remote) -> list[Json]:
        """The ports that `security_groups` is for. On a cloud with no such groups, there are none."""
        pairs = self.wiring(live).pairs.items()
        return [
            port
            for nic, port in pairs
            if not nic.port and "security_groups" in port and port.get("port_security_enabled") is not False
        ]

    def effect(self, diff: Diff, live: Remote) -> Effect:
        name = diff.name
        if name in polling.FIELDS:
            return polling.effect(diff, live) if self.user_data_format == "SOFTWARE_CONFIG" else Effect.NONE
        if name in ("user_data", "personality") and user_data.is_same_once_clean(diff.before, diff.after):
            return Effect.NONE
        if name == "flavor":
            return Effect.RESIZE if self.flavor_update_policy == "RESIZE" else Effect.REPLACE
        if name == "image":
            if self.boots_from_volume:
                return Effect.NONE
            rebuild = str(self.image_update_policy).startswith("REBUILD") and live.found.get("image")
            return Effect.REBUILD if rebuild else Effect.REPLACE
        if name == "user_data":
            # Nova's rebuild takes new user data or personality files, and not both.
            if self.user_data_update_policy == "REBUILD" and not (self.boots_from_volume or self.personality):
                return Effect.REBUILD
            return Effect.NONE if self.user_data_update_policy == "IGNORE" else Effect.REPLACE
        if name == "user_data_format" and not (self.user_data or self.admin_user or live.metadata):
            return Effect.NONE
        if name == "admin_pass" and not diff.after:
            return Effect.NONE
        if name.startswith("block_device_mapping"):
            return (
                Effect.UPDATE if block_devices.changes_in_place(diff.before, diff.after) else Effect.REPLACE
            )
        # A cloud may force a config drive, or move a server to another zone. That is no reason to destroy it.
        if diff.effect is Effect.REPLACE and (live.resource.raw.get(name) or None) == (diff.after or None):
            return Effect.NONE
        return diff.effect

    def loss(self, live: Remote, successor: Any) -> str | None:
        body = live.found
        lost = ["its root disk"] if status.is_sketch(body) or body.get("image") else []
        if doomed := block_devices.doomed_volumes(body):
            lost.append(f"its volume {', '.join(doomed)}, which Nova deletes with it")
        if lost:
            return " and ".join(lost)
        size = live.memo.get(SIZES, {}).get(_flavor_of(live.found))
        if size is None or size["ephemeral"] > 0:
            return "its ephemeral disk"
        if any(device.is_made for device in self.devices):
            return "the use of the volumes that Nova made for it, which stay behind"
        if successor and (not isinstance(successor, ServerDeclaration) or successor.root != self.root):
            return "the use of its root volume, which the new one does not boot from"
        return None

    @property
    def root(self) -> Any:
        """The existing volume that it boots from, if it does."""
        return next((device.volume_id for device in self.devices if device.boots()), None)

    def outage(self, live: Remote) -> str | None:
        now = self.status(live)
        if verb := status.WAKING.get(now):
            return (
                f"it is {now}, and an apply leaves it so; `openstack server {verb} {live.id}` brings it back"
            )
        return None

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        if wrong := self.wrongly_secured(live):
            before = {port["id"]: not expected for port, expected in wrong}
            yield Diff(port_security.NAME, before, {port["id"]: expected for port, expected in wrong})

    def wrongly_secured(self, live: Remote) -> list[tuple[Json, bool]]:
        if not any(live.found.get(PORTS, ())):
            return []
        return list(port_security.astray(live, self.wiring(live), bool(self.security_groups)))

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        return (("", binding_of(nic.floating_ip)) for nic in self.networks or () if nic.floating_ip)

    def snapshot_is_whole(self, live: Remote) -> bool:
        return not live.memo.get(SIZES, {}).get(_flavor_of(live.found), {}).get("ephemeral")

    def is_suspended(self, live: Remote) -> bool:
        return self.status(live) == "SUSPENDED"

    # Order

    def claims(self) -> Iterable[Claim]:
        for nic in self.networks or ():
            yield from nic.claims()
        yield from (("volume", device.volume_id) for device in self.devices if device.volume_id)
        if self.user_data_format == "SOFTWARE_CONFIG":
            yield from polling.claims(self.deployment_swift_data)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        for nic, port in self.wiring(live).pairs.items():
            if not nic.port:
                yield from nics.held_by(port)
        yield from (("port", port["id"]) for port in live.found.get(PORTS, ()))
        # Ports are not attached until late in a build, or at all if it fails. A floating IP simply moves on.
        kept = ("volume",) if self.status(live) in CAN_REWIRE else ("volume", "port", "address", "mac")
        yield from (claim for claim in self.claims() if claim[0] in (*kept, polling.CLAIM))

    def uses(self, live: Remote) -> Iterable[str]:
        for nic in self.networks or ():
            yield from filter(None, (nic.network, nic.subnet, nic.port))
        for port in self.wiring(live).pairs.values():
            yield from _places(port)
        for floating_ip in self.floating_ips(live):
            yield from path_of(floating_ip)
        yield from self.security_groups or ()
        yield from (group for port in self.guarded_ports(live) for group in port["security_groups"])
        yield from (device.volume_id for device in self.devices if device.volume_id)
        yield from (entry["id"] for entry in live.found.get(block_devices.ATTACHED) or ())

    def also_deletes(self, live: Remote) -> Iterable[str]:
        yield from block_devices.doomed_volumes(live.found)
        yield from (port["id"] for port in self.own_ports(live))

    def own_ports(self, live: Remote) -> list[Json]:
        """Those that go with it."""
        return [port for nic, port in self.wiring(live).pairs.items() if not nic.port]

    def ports_given_up(self, live: Remote, diffs: Mapping[str, Diff]) -> list[Json]:
        """Its own ports that an update deletes, or may."""
        if "networks" not in diffs:
            return []
        wiring, entries = self.wiring(live), self.raw.get("networks")
        if not has_unknown(entries):
            own = {port["id"] for port in live.resource.own_ports(live)}
            return [port for port in wiring.surplus if port["id"] in own]
        known = [Nic(e) for e in entries if not has_unknown(e)] if isinstance(entries, list) else []
        return [port for port in self.own_ports(live) if not any(nic.fits(port) for nic in known)]

    def has_certain_networks(self) -> bool:
        return UNKNOWN not in leaves(self.raw.get("networks"))

    def known_as(self, live: Remote) -> Iterable[str]:
        return (live.id, *(address_word(*end) for end in ends_of(self.own_ports(live))))

    def ended_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        ends = ends_of(self.ports_given_up(live, diffs))
        return {address_word(*end): not self.has_certain_networks() for end in ends}

    def floating_ips(self, live: Remote) -> list[Json]:
        """Those that it declares and has."""
        known = live.found.get(FLOATING, {})
        pairs = self.wiring(live).pairs.items()
        return [
            known[nic.floating_ip]
            for nic, port in pairs
            if known.get(nic.floating_ip, {}).get("port_id") == port["id"]
        ]

    def can_release(self, live: Remote, claim: Claim) -> bool:
        if claim[0] == polling.CLAIM or claim[1] in [device.volume_id for device in self.devices]:
            return False
        needs_nova = claim[0] != "use" or self.ports_holding(live, {claim})
        return self.status(live) in CAN_REWIRE or not (needs_nova or self.status(live) == "ERROR")

    def ended_by_release(self, live: Remote, claim: Claim) -> Iterable[str]:
        deleted = (port for port in self.ports_holding(live, {claim}) if port in self.own_ports(live))
        return [address_word(*end) for end in ends_of(deleted)]

    def ports_holding(self, live: Remote, claims: set[Claim]) -> list[Json]:
        ours = {port["id"] for port in self.wiring(live).pairs.values()}
        return [
            port
            for port in live.found.get(PORTS, ())
            if ("port", port["id"]) in claims
            or (
                port["id"] in ours
                and not claims.isdisjoint([*nics.held_by(port), *map(use_of, _places(port))])
            )
        ]

    def provides(self) -> Iterable[OrderKey]:
        return signals.order_keys(self.guest_inputs())

    def watched_as(self, live: Remote) -> Iterable[Hashable]:
        yield "server", live.id
        yield from (("signals", token) for token in signals.tokens_in(self.guest_inputs()))
        ports = [entry["ip_address"] for port in live.found.get(PORTS, ()) for entry in port["fixed_ips"]]
        # Nova's own list lags behind Neutron, but has the floating addresses too.
        listed = [entry["addr"] for entries in live.found.get("addresses", {}).values() for entry in entries]
        yield from (("address", address) for address in (*ports, *listed))

    def guest_inputs(self) -> list[Any]:
        """Everything through which a template can tell the guest how to signal."""
        return [self.raw.get(name) for name in ("user_data", "metadata", "personality")]

    def needs(self) -> Iterable[OrderKey]:
        for nic in self.networks or ():
            if nic.network:
                yield subnets_of(nic.network)
            if nic.floating_ip:
                yield ROUTING

    def picks(self) -> Iterable[OrderKey]:
        vague = (nic for nic in self.networks or () if not (nic.port or nic.subnet or nic.fixed_ip))
        return (any_subnet_of(nic.network) for nic in vague if nic.network)

    def quota(self, live: Remote) -> Mapping[str, int]:
        needed = {"nova.instances": 1}
        is_as_now = self is live.resource and live.body and not status.is_sketch(live.body)
        if size := live.memo.get(SIZES, {}).get(_flavor_of(live.found) if is_as_now else self.flavor):
            needed |= {"nova.cores": size["vcpus"], "nova.ram": size["ram"]}
        with suppress(NotKnownYet):
            needed["neutron.port"] = sum(not nic.port for nic in nics.interfaces(self.networks))
            made = [device for device in self.devices if device.is_made]
            needed["cinder.volumes"] = len(made)
            needed["cinder.gigabytes"] = sum(int(device.volume_size or 0) for device in made)
        return {key: amount for key, amount in needed.items() if amount}


def _places(port: Json) -> list[str]:
    return [port["id"], port["network_id"], *subnets_held(port)]
