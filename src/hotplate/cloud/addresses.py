"""Addresses as people write them, and as clouds give them back."""

import ipaddress
import re
from typing import Any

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
