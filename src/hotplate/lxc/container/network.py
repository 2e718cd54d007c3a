"""A container's interfaces, as `lxc.net.N` keys. What a profile does not mention is left alone."""

import hashlib
import ipaddress
import itertools
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from .config import Config

Interface = dict[str, list[str]]  # by the part of the key after the index
_KEY = re.compile(r"lxc\.net\.(0|[1-9][0-9]{0,5})\.(.+)")
FAMILIES = {"ipv4": "-4", "ipv6": "-6"}
_ADDRESSING = {f"{family}.{part}" for family in FAMILIES for part in ("address", "gateway")}
_NEED_A_LINK = ("veth", "macvlan", "ipvlan", "vlan", "phys")


def as_list(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _by_index(config: Config) -> dict[int, Interface]:
    found: dict[int, Interface] = {}
    for key, values in config.settings().items():
        if match := _KEY.fullmatch(key):
            found.setdefault(int(match[1]), {})[match[2]] = values
    return dict(sorted(found.items()))


def _name(index: int, interface: Interface) -> str:
    return interface.get("name", [f"eth{index}"])[-1]


def _is_real(interface: Interface) -> bool:
    return interface.get("type", [""])[-1] not in ("empty", "none")


def describe(config: Config) -> dict[str, dict[str, Any]]:
    return {
        _name(index, interface): {
            key: values[0] if len(values) == 1 else values
            for key, values in interface.items()
            if key != "name"
        }
        for index, interface in _by_index(config).items()
        if _is_real(interface)
    }


def _hardware_address(seed: str, name: str) -> str:
    """Locally administered, and the same at every start."""
    return "02:" + hashlib.sha256(f"{seed}/{name}".encode(errors="replace")).digest()[:5].hex(":")


def configure(config: Config, wanted: Mapping[str, Mapping[str, Any]], bridge: str, seed: str) -> None:
    """`bridge` is for a new interface that names none."""
    before = _by_index(config)
    after = {index: dict(interface) for index, interface in before.items() if _is_real(interface)}
    for name, declared in wanted.items():
        index = next((at for at, interface in after.items() if _name(at, interface) == name), None)
        if declared.get("disable"):
            after.pop(-1 if index is None else index, None)
            continue
        settings = {key: as_list(value) for key, value in declared.items()}
        if index is None:
            usual = [int(name[3:])] if re.fullmatch("eth[0-9]{1,3}", name) else []
            index = next(at for at in itertools.chain(usual, itertools.count()) if at not in after)
            after[index] = {"type": ["veth"]}
            if (kind := settings.get("type", ["veth"])[0]) in _NEED_A_LINK:
                after[index] |= {"name": [name], "flags": ["up"], "link": [bridge]}
            if kind in ("veth", "macvlan"):
                after[index]["hwaddr"] = [_hardware_address(seed, name)]
        for gateway in settings.keys() & {"ipv4.gateway", "ipv6.gateway"}:
            for other in after.values():
                other.pop(gateway, None)
        after[index] |= settings
    after = after or {0: {"type": ["empty"]}}
    # Salt's own driver wrote these, and LXC no longer loads a config that has them.
    config.remove(lambda key: key.startswith("lxc.network."))
    for index in sorted(before.keys() | after.keys()):
        if before.get(index) != after.get(index):
            config.remove({f"lxc.net.{index}.{key}" for key in before.get(index, ())}.__contains__)
            for key, values in sorted(after.get(index, {}).items(), key=lambda item: item[0] != "type"):
                config.set(f"lxc.net.{index}.{key}", values)


def _address(value: str) -> Any:
    with suppress(ValueError, IndexError):
        return ipaddress.ip_interface(value.split()[0]).ip
    return None


def as_held(config: Config, held: Collection[tuple[str, bool, Any]]) -> Config:
    """Without what is not among `held`: each a device, whether it is a gateway, and an address."""
    actual = config.copy()
    for index, interface in _by_index(config).items():
        for key in _ADDRESSING & interface.keys():
            place = _name(index, interface), key.endswith("gateway")
            kept = [
                value for value in interface[key] if not _address(value) or (*place, _address(value)) in held
            ]
            actual.set(f"lxc.net.{index}.{key}", kept)
    return actual


def links(config: Config) -> set[str]:
    """The host's interfaces that it cannot start without."""
    needy = (interface for interface in _by_index(config).values() if _is_real(interface))
    return {interface["link"][-1] for interface in needy if interface.get("link", [""])[-1]}


def places(config: Config) -> set[tuple[str, str]]:
    """Its addresses, each with the link that it is on."""
    return {
        (interface.get("link", [""])[-1], str(_address(value)))
        for interface in _by_index(config).values()
        for family in FAMILIES
        for value in interface.get(f"{family}.address", ())
        if _address(value) and not _address(value).is_unspecified
    }


def is_addressed(wanted: Mapping[str, Mapping[str, Any]] | None) -> bool:
    return any(_ADDRESSING & interface.keys() for interface in (wanted or {}).values())


def can_change_live(key: str, before: Config, after: Config) -> bool:
    match = _KEY.fullmatch(key)
    if not match or match[2] not in _ADDRESSING:
        return False
    values = {*before.values(key), *after.values(key)}
    has_prefixes = all("/" in value for value in values) or match[2].endswith("gateway")
    return has_prefixes and not values & {"auto", "dev", ""}


def live_commands(before: Config, after: Config) -> list[tuple[list[str], bool]]:
    """Arguments for `ip` in the container's namespace, each with whether it has to succeed."""
    old, new = _by_index(before), _by_index(after)
    removals, additions, routes = [], [], []
    for (index, interface), (family, flag) in itertools.product(new.items(), FAMILIES.items()):
        device = ["dev", _name(index, interface)]
        had = old.get(index, {})
        addresses, gateway = f"{family}.address", f"{family}.gateway"
        if all(had.get(key) == interface.get(key) for key in (addresses, gateway)):
            continue
        if had.get(gateway):
            removals.append([flag, "route", "del", "default", *device])
        for address in had.get(addresses, ()):
            if address not in interface.get(addresses, ()):
                removals.append([flag, "addr", "del", *address.split()[:1], *device])
        for address in interface.get(addresses, ()):
            broadcast = ["broadcast", "+"] if family == "ipv4" else []
            additions.append([flag, "addr", "replace", *address.split()[:1], *broadcast, *device])
        for via in interface.get(gateway, [])[-1:]:
            if via not in ("auto", "dev"):
                routes.append([flag, "route", "replace", "default", "via", via, *device, "onlink"])
    return [(command, False) for command in removals] + [(command, True) for command in additions + routes]


def has_unusual_keys(wanted: Mapping[str, Mapping[str, Any]]) -> bool:
    """Those that only LXC can judge."""
    usual = {*_ADDRESSING, "disable", "link", "hwaddr", "type", "flags"}
    return any(interface.keys() - usual for interface in wanted.values())
