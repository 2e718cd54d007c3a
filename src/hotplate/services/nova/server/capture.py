"""A server that exists, as a template would declare it: which ports and volumes are its own."""

import re
from collections.abc import Mapping

from hotplate.cloud.collection import Remote
from hotplate.model.contents import Contents
from hotplate.model.values import Json
from hotplate.services.cinder import VOLUME
from hotplate.services.neutron import FLOATING_IP, NETWORK, PORT
from hotplate.services.neutron.capture import is_default_group, is_secured_as_usual, other_pairs
from hotplate.services.neutron.fixed_ips import is_automatic
from hotplate.services.neutron.trunk import Trunk
from .. import SERVER_GROUP
from .block_devices import ATTACHED, doomed_volumes
from .declaration import FLOATING, PORTS
from .nics import PORT_DEFAULTS
from .port_security import KEY as IS_SECURED


def parts(live: Remote, contents: Contents) -> Mapping[str, None]:
    if live.id not in contents.owners:
        attachments = (f"{live.id}:{device['volume_id']}" for device in _devices(live, contents))
        return dict.fromkeys([*attachments, *(port["id"] for port in _own_ports(live, contents))])
    # What Nova or Heat made for a stack's server is in no list of that stack's.
    ports = [port for port in _ports(live, contents) if re.fullmatch(r"(.+-port-\d+)?", port["name"])]
    volumes = [volume for volume in _volumes(live, contents) if not volume["name"]]
    return dict.fromkeys(body["id"] for body in (*ports, *volumes))


def trunks(live: Remote, contents: Contents) -> list[str]:
    """A port cannot become a trunk's parent while a server has it."""
    return [
        trunk["id"]
        for port in _ports(live, contents)
        for trunk in contents.where(Trunk, "port_id", port["id"])
    ]


def properties(live: Remote, contents: Contents) -> Json:
    attached, own = _ports(live, contents), _own_ports(live, contents)
    floating = {
        body["id"]: body for port in own for body in contents.where(FLOATING_IP, "port_id", port["id"])
    }
    live.note({PORTS: attached, FLOATING: floating})
    for port in attached:
        if not port["name"] and port not in own:
            live.warn(
                f"if Nova made port {port['id']}, it deletes that with the server, though it is a resource"
            )
        elif port in own and (
            unsaid := [e for e in _addresses(port) if e["subnet_id"] not in contents.inside]
        ):
            live.warn(
                f"a replacement would not have {unsaid[0]['ip_address']}; to keep it, add it as fixed_ip"
            )
    if live.found.get("description") not in (None, "", live.found["name"]):
        live.warn("its description is not written, since no property has it")
    if live.found["status"] != "ACTIVE":
        live.warn(f"it is {live.found['status']}, and a copy would run")
    groups = next(iter(_group_sets(own)), ())
    joined = [group["id"] for group in contents.all(SERVER_GROUP) if live.id in group["members"]]
    nics = [_nic(port, contents) if port in own else {"port": port["id"]} for port in attached]
    return {
        "networks": nics or [{"allocate_network": "none"}],
        "security_groups": list(groups) if groups and not is_default_group(groups, contents) else None,
        "block_device_mapping_v2": _devices(live, contents) or None,
        **({"scheduler_hints": {"group": joined[0]}} if joined else {}),
    }


def _ports(live: Remote, contents: Contents) -> list[Json]:
    """In the order of the guest's interfaces, as far as Nova tells it."""
    macs = [
        entry.get("OS-EXT-IPS-MAC:mac_addr") for each in live.found["addresses"].values() for entry in each
    ]
    return sorted(
        contents.where(PORT, "device_id", live.id),
        key=lambda port: [*macs, port["mac_address"]].index(port["mac_address"]),
    )


def _own_ports(live: Remote, contents: Contents) -> list[Json]:
    """Those that Nova made, which have no name, if `networks` and `security_groups` can say all about them."""
    attached = _ports(live, contents)
    plain = [
        port
        for port in attached
        if not (port["name"] or port.get("description") or port.get("tags"))
        and port["fixed_ips"]
        and (len(_addresses(port)) <= 1 or not contents.get(NETWORK, port["network_id"]))
        and len(contents.where(FLOATING_IP, "port_id", port["id"])) <= 1
        and not contents.where(Trunk, "port_id", port["id"])
    ]
    sets = _group_sets(plain)
    if len(sets) > 1 or () in sets:
        return []
    # `security_groups` cannot go with a `port`.
    return plain if plain == attached or all(is_default_group(each, contents) for each in sets) else []


def _group_sets(ports: list[Json]) -> set[tuple[str, ...]]:
    return {
        tuple(sorted(port["security_groups"]))
        for port in ports
        if "security_groups" in port and port.get(IS_SECURED) is not False
    }


def _addresses(port: Json) -> list[Json]:
    return [entry for entry in port["fixed_ips"] if not is_automatic(entry["ip_address"])]


def _nic(port: Json, contents: Contents) -> Json:
    address = (_addresses(port) or port["fixed_ips"])[0]
    floating = [body["id"] for body in contents.where(FLOATING_IP, "port_id", port["id"])]
    nic: Json = {"network": port["network_id"]}
    if floating and floating[0] in contents.inside:  # Heat takes one only along with the subnet
        nic |= {"subnet": address["subnet_id"], "floating_ip": floating[0]}
    if _addresses(port) and address["subnet_id"] in contents.inside:
        nic["fixed_ip"] = address["ip_address"]
    settings = {key: port[key] for key, usual in PORT_DEFAULTS.items() if port.get(key, usual) != usual}
    settings |= {"allowed_address_pairs": pairs} if (pairs := other_pairs(port)) else {}
    settings |= {} if is_secured_as_usual(port, contents) else {IS_SECURED: port[IS_SECURED]}
    return {**nic, "port_extra_properties": settings}


def _volumes(live: Remote, contents: Contents) -> list[Json]:
    """In the order of the guest's disks."""

    def rank(volume: Json) -> tuple[int, str]:
        devices = (entry["device"] for entry in volume["attachments"] if entry["server_id"] == live.id)
        device = next(devices, None) or "~" * 99
        return len(device), device

    attached = (contents.get(VOLUME, entry["id"]) for entry in live.found.get(ATTACHED) or ())
    return sorted(filter(None, attached), key=rank)


def _devices(live: Remote, contents: Contents) -> list[Json]:
    """The volume that it boots from, and those that go with it. Any other is an attachment."""
    doomed, devices = doomed_volumes(live.found), []
    for at, volume in enumerate(_volumes(live, contents)):
        boots = at == 0 and not live.found["image"]
        if boots or volume["id"] in doomed:
            fate = {"delete_on_termination": True} if volume["id"] in doomed else {}
            devices.append({"volume_id": volume["id"], "boot_index": 0 if boots else -1, **fate})
    return devices
