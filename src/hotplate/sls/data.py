"""Pillar and grains: nested maps, with Salt's ways to merge them and to look inside."""

import os
import platform
import re
import socket
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hotplate.files import Map, Seq, place_of
from hotplate.model.errors import Problem
from hotplate.model.values import Json, Secret

_FAMILIES = {"debian": "Debian", "ubuntu": "Debian", "rhel": "RedHat", "fedora": "RedHat", "centos": "RedHat"}
_FAMILIES |= {"suse": "Suse", "opensuse": "Suse", "arch": "Arch", "alpine": "Alpine", "gentoo": "Gentoo"}
_RECLASS = re.compile(r"\$\{_param:[^}\s]*\}?")
_SECRET_KEY = re.compile("passw|secret|token", re.IGNORECASE)


def traverse(data: Any, key: Any, default: Any = None, delimiter: str = ":") -> Any:
    """Follows `a:b:0`. In a list, a word finds the first map that has it."""
    for step in key if isinstance(key, list) else str(key).split(delimiter):
        number = int(step) if re.fullmatch("-?[0-9]{1,18}", str(step)) else None
        if isinstance(data, dict) and (step in data or (number is not None and number in data)):
            data = data[step if step in data else number]
        elif isinstance(data, list) and number is not None and -len(data) <= number < len(data):
            data = data[number]
        elif isinstance(data, list) and (found := [e for e in data if isinstance(e, dict) and step in e]):
            data = found[0][step]
        else:
            return default
    return data


def entries(data: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Every (container, key, value) inside `data`, once even if aliases share it."""
    pending, seen = [data], set()
    while pending:
        container = pending.pop()
        if isinstance(container, dict | list) and id(container) not in seen:
            seen.add(id(container))
            for key, value in container.items() if isinstance(container, dict) else enumerate(container):
                yield container, key, value
                pending.append(value)


def unexpanded(data: Map | Seq) -> Iterator[Problem]:
    """Reclass references, which would otherwise reach the cloud as names and passwords."""
    hint = "expand the model first, with `reclass --nodeinfo NODE` or `salt-call pillar.items`"
    for container, key, value in entries(data):
        for text in (key, value):
            if isinstance(text, str) and "${_param:" in text and (match := _RECLASS.search(text)):
                yield Problem(f"{match[0]} was never expanded", place_of(container, (key,)), hint=hint)


def secrets_in(data: Any) -> list[Secret]:
    return [
        Secret(value)
        for _, key, value in entries(data)
        if isinstance(key, str) and not isinstance(value, dict | list) and _SECRET_KEY.search(key)
    ]


def local_grains() -> Json:
    """Those that need no network."""
    release: dict[str, str] = {}
    with suppress(OSError):
        release = platform.freedesktop_os_release()
    system = os.uname()
    kinds = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    fallback = "MacOS" if system.sysname == "Darwin" else system.sysname
    name = socket.gethostname()
    return {
        "id": name,
        "fqdn": name,
        "nodename": system.nodename,
        "host": name.partition(".")[0],
        "domain": name.partition(".")[2],
        "kernel": system.sysname,
        "cpuarch": system.machine,
        "num_cpus": os.cpu_count(),
        "os": (release.get("NAME", "").split() or [fallback])[0],
        "os_family": next((_FAMILIES[kind] for kind in kinds if kind in _FAMILIES), fallback),
        "osrelease": release.get("VERSION_ID", system.release),
        "oscodename": release.get("VERSION_CODENAME", ""),
    }
