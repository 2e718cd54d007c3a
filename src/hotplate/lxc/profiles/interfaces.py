"""A profile's many ways to describe the network, as one map of interfaces."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

from hotplate.model.coerce import describe
from hotplate.model.errors import Place, Problem
from hotplate.model.values import Json, Path
from ..container import values
from .layers import Settings

_SHORT = ("ip", "netmask", "mac", "bridge", "gateway")  # for the first interface
OPTIONS = (*_SHORT, "default_nic", "additional_ips", "nic_opts", "network_profile")
_TYPES = ("veth", "macvlan", "ipvlan", "vlan", "phys", "empty", "none")
_SPELLINGS = {
    "mac": "hwaddr",
    "bridge": "link",
    "ip": "ipv4.address",
    "ipv4": "ipv4.address",
    "ipv6": "ipv6.address",
}
_MAC = re.compile(r"[0-9a-fx][02468acex](:[0-9a-fx]{2}){5}", re.IGNORECASE)

Origin = tuple[Callable[[Path], Place], Path]


class Interfaces:
    """From the weakest to the strongest: network_profile, nic_opts, additional_ips, and the short options."""

    def __init__(self, settings: Settings, profile: Settings) -> None:
        self.problems: list[Problem] = []
        self._written: dict[str, dict[str, tuple[Any, Origin]]] = {}
        self._gateways: dict[str, str] = {}
        first = str(settings.get("default_nic", "eth0"))
        at = settings.locate
        for name, options in profile.values.items():
            if name != "name":
                locate = lambda path: profile.locate(path[1:])  # noqa: E731
                self._add(name, options, (locate, ("network_profile", name)))
        if self._is(dict, nic_opts := settings.get("nic_opts", {}), (at, ("nic_opts",))):
            for name, options in nic_opts.items():
                self._add(name, options, (at, ("nic_opts", name)))
        if self._is(list, more := settings.get("additional_ips", []), (at, ("additional_ips",))):
            for index, options in enumerate(more):
                self._add(f"eth{index + 1}", options, (at, ("additional_ips", index)))
        short = {key: settings.get(key) for key in _SHORT if settings.get(key) not in (None, "")}
        if "ip" in short:
            short.setdefault("netmask", None if re.search("[/:]", str(short["ip"])) else 24)
        if short:
            self._add(first, short, (at, ()))
        self.result = {name: self._interface(written) for name, written in self._written.items()}

    def _complain(self, origin: Origin, message: str, hint: str | None = None) -> None:
        locate, path = origin
        label = ".".join(map(str, path)) or "default_nic"
        self.problems.append(Problem(f"{label}: {message}", locate(path or (label,)), hint=hint))

    def _is(self, kind: type, value: Any, origin: Origin) -> bool:
        if not isinstance(value, kind):
            self._complain(origin, f"must be {describe(kind())}, not {describe(value)}")
        return isinstance(value, kind)

    def _add(self, name: Any, options: Any, origin: Origin) -> None:
        try:
            values.device(name)
        except ValueError as error:
            self._complain(origin, str(error))
            return
        if self._is(dict, {} if options is None else options, origin):
            written = self._written.setdefault(str(name), {})
            for key, value in (options or {}).items():
                if value is not None and value != "":
                    written[_SPELLINGS.get(key, str(key))] = value, (origin[0], (*origin[1], key))

    def _interface(self, written: dict[str, tuple[Any, Origin]]) -> Json:
        disable, origin = written.pop("disable", (False, None))
        if origin and str(disable).lower() not in ("true", "false", "1", "0"):
            self._complain(origin, "must be true or false")
        if str(disable).lower() in ("true", "1") or written.get("type", [None])[0] == "empty":
            for _, origin in written.values():
                if len(origin[1]) == 1 and origin[1] != ("netmask",):
                    self._complain(origin, "cannot be honoured, since that interface is disabled")
            return {"disable": True}
        netmask, origin = written.pop("netmask", (None, None))
        if origin and "ipv4.address" not in written:
            self._complain(origin, "means nothing without an address")
        interface: Json = {}
        for key, (value, origin) in written.items():
            try:
                for item in value if isinstance(value, list) else [value]:
                    name, text = self._setting(key, item, netmask)
                    interface[name] = [*interface.get(name, ()), text]
            except ValueError as error:
                self._complain(origin, *error.args[:2])
        return {key: items[0] if len(items) == 1 else items for key, items in interface.items()}

    def _setting(self, key: str, value: Any, netmask: Any) -> tuple[str, str]:
        if isinstance(value, list | dict) or value is None:
            raise ValueError(f"must be text, not {describe(value)}")
        text = str(int(value) if isinstance(value, bool) else value).strip()
        values.line(text)
        if key.endswith(".address") and key.startswith("ip"):
            return _address(text, netmask if key == "ipv4.address" else None)
        if key in ("gateway", "ipv4.gateway", "ipv6.gateway"):
            return self._gateway(key, text)
        if key == "hwaddr" and not _MAC.fullmatch(text):
            hint = "put it in quotes, or YAML takes it for a number" if isinstance(value, int) else None
            raise ValueError(
                f"{describe(value)} is not a unicast MAC address, such as '00:16:3e:01:29:40'", hint
            )
        if key == "type" and text == "none":
            raise ValueError(
                "none would hand it the host's network", "to do that, set lxc.net.0.type in lxc_conf"
            )
        if key == "type" and text not in _TYPES:
            raise ValueError(f"must be one of {', '.join(_TYPES[:-1])}")
        if key == "name":
            raise ValueError("cannot be honoured: an interface is named by its key")
        if key == "link":
            values.device(text)
        if not re.fullmatch(r"[a-z0-9_]+(\.[a-z0-9_]+)*", key):
            raise ValueError("is not a setting of an interface")
        return key, text

    def _gateway(self, key: str, text: str) -> tuple[str, str]:
        if text not in ("auto", "dev"):
            values.address(text)
            key = f"ipv{ipaddress.ip_address(text).version}.gateway"
        key = "ipv4.gateway" if key == "gateway" else key
        if key in self._gateways:
            raise ValueError(f"there can be only one gateway, and {self._gateways[key]} is given already")
        self._gateways[key] = text
        return key, text


def _address(text: str, netmask: Any) -> tuple[str, str]:
    text, *broadcast = text.split() or [""]
    written = text if "/" in text or netmask is None else f"{text}/{netmask}"
    try:
        address = ipaddress.ip_interface(written)
        other = address if netmask is None else ipaddress.ip_interface(f"{address.ip}/{netmask}")
        for extra in broadcast:
            ipaddress.IPv4Address(extra)
    except ValueError:
        raise ValueError(f"{describe(written)} is not an address, such as 10.0.3.9/24") from None
    if other != address:
        raise ValueError(f"{text} contradicts the netmask {netmask}")
    length = address.network.prefixlen
    if "/" not in written:  # as LXC would have it
        first = address.packed[0]
        length = 64 if address.version == 6 else 8 if first < 128 else 16 if first < 192 else 24
    return f"ipv{address.version}.address", " ".join([f"{address.ip}/{length}", *broadcast[:1]])
