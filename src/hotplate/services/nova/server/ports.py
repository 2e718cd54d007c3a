"""What a server needs of Neutron: reading its ports, making some, and attaching and detaching them."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote, without_lacking
from hotplate.model.errors import InputError
from hotplate.model.markers import Marker, with_suffix, without_suffix
from hotplate.model.values import Json
from hotplate.services import neutron
from hotplate.services.neutron import SECURITY_GROUP
from hotplate.services.neutron.floating_ip import bind, binding_of, unbind
from .. import NOVA
from . import status
from .nics import PORT_DEFAULTS, Nic, PortSettings, Wiring, has_setting

# In the memo: the ports that we made. It is there, if empty, from before the first is asked for.
MADE = "ports"
# In the memo: ports that an entry names, from before each is attached to the running server.
LENT = "lent_ports"
DETACH_SECONDS = 600


async def unlisted(live: Remote, listed: Sequence[Json]) -> list[Json]:
    """The ports of a server that there is reason to expect, though Neutron's list left them out."""
    expected = {nic.port for nic in live.resource.networks or () if isinstance(nic.port, str)}
    expected.update(live.memo.get(MADE, ()), live.memo.get(LENT, ()))
    if _macs(live.found) - {port["mac_address"] for port in listed}:
        with suppress(ApiError):  # Nova does not tell in every status
            attached = (await live.call("GET", "os-interface"))["interfaceAttachments"]
            expected.update(entry["port_id"] for entry in attached)
    found = await neutron.PORTS.by_id(live.cloud, expected - {port["id"] for port in listed})
    return [port for port in found.values() if port["device_id"] == live.id]


def made_for(live: Remote, ports: Iterable[Json]) -> set[str]:
    def is_part(port: Json) -> bool:
        marker = Marker.find(port.get("description"))
        return bool(marker and live.marker and marker.part and marker.token == live.marker.token)

    return {*live.memo.get(MADE, ()), *(port["id"] for port in ports if is_part(port))}


async def only_network(cloud: Cloud) -> str | None:
    """The network that Nova would choose by itself."""

    async def ask() -> list[list[Json]]:
        queries: list[Json] = [{"project_id": cloud.project_id}, {"shared": True}]
        return await asyncio.gather(*(neutron.NETWORKS.list(cloud, query) for query in queries))

    found = {
        item["id"]: item["name"] for items in await cloud.together("own networks", ask) for item in items
    }
    if len(found) > 1:
        names = ", ".join(sorted(name or network for network, name in found.items())[:8])
        raise InputError(
            f"networks: the project can use {len(found)} networks, so Nova cannot choose",
            hint=f"name one of: {names}",
        )
    return next(iter(found), None)


async def network_of(cloud: Cloud, nic: Nic) -> str:
    if not nic.subnet:
        return nic.network
    subnet = (await neutron.SUBNETS.by_id(cloud, [nic.subnet])).get(nic.subnet)
    if not subnet:
        raise InputError(f"networks: subnet {nic.subnet} no longer exists")
    if isinstance(nic.network, str) and nic.network != subnet["network_id"]:
        raise InputError(f"networks: subnet '{subnet['name'] or nic.subnet}' is not on network {nic.network}")
    return str(subnet["network_id"])


def _description(live: Remote, text: str = "") -> str:
    return with_suffix(without_suffix(text), live.marker and live.marker.for_part())


async def make(live: Remote, nic: Nic, name: str, groups: Sequence[str]) -> Json:
    address = {"subnet_id": nic.subnet, "ip_address": nic.fixed_ip}
    body: Json = {"network_id": await network_of(live.cloud, nic), "name": name[-255:]}
    if nic.settings.no_fixed_ips:
        body["fixed_ips"] = []
    elif any(address.values()):
        body["fixed_ips"] = [{key: value for key, value in address.items() if value}]
    if groups and nic.settings.port_security_enabled is not False:
        body["security_groups"] = list(groups)
    body |= await without_lacking(PortSettings, live.cloud, nic.settings.request())
    body["description"] = _description(live, body.get("description", ""))
    if MADE not in live.memo:
        live.memo[MADE] = []
        await live.save()
    port = await neutron.PORTS.post(live.cloud, body)
    live.memo[MADE].append(port["id"])
    return port


async def parts(live: Remote) -> list[Json]:
    """Every port that we made, also one whose id a crash kept us from hearing."""
    if MADE not in live.memo:
        return []
    marked, recorded = await asyncio.gather(
        neutron.PORTS.where(live.cloud, "description", filter(None, [_description(live)])),
        neutron.PORTS.by_id(live.cloud, live.memo[MADE]),
    )
    return list({port["id"]: port for port in (*marked, *recorded.values())}.values())


async def delete_helpers(live: Remote, *, server_stays: bool = False) -> None:
    """Delete our ports that are not in use. One that another server has taken since is no longer ours."""
    found = await parts(live)
    idle = ("",) if server_stays else ("", live.id)
    for port in found:
        if port["device_id"] in idle:
            await neutron.PORTS.delete(live.cloud, port["id"])
    if MADE in live.memo:
        live.memo[MADE] = [port["id"] for port in found if server_stays and port["device_id"] == live.id]


async def write_marker(live: Remote) -> None:
    for port in await parts(live):
        if (text := _description(live, port.get("description", ""))) != port.get("description"):
            await change(live.cloud, port, {"description": text})


async def change(cloud: Cloud, port: Json, body: Json) -> None:
    port.update(await neutron.PORTS.put(cloud, port["id"], body))


async def detach(live: Remote, ports: Collection[Json]) -> None:
    """Nova answers first and works later. It deletes the ports that it made, and we delete ours."""
    for port in ports:
        live.report(f"detaching port {port['id']}")
        await NOVA.on(live.cloud).delete("servers", live.id, "os-interface", port["id"])
        what = f"port {port['id']} to be detached"
        await neutron.PORTS.watch(
            live.cloud, port["id"], lambda body: body["device_id"] != live.id, what, DETACH_SECONDS
        )
    if macs := {port["mac_address"] for port in ports}:
        # Until Nova has rewritten its own list of interfaces, it could overwrite the next one attached.
        await status.until(live, lambda body: macs.isdisjoint(_macs(body)), "Nova to let go of the ports")


def _macs(body: Json) -> set[str]:
    return {
        entry.get("OS-EXT-IPS-MAC:mac_addr")
        for entries in body.get("addresses", {}).values()
        for entry in entries
    }


async def rewire(live: Remote, wiring: Wiring, name: str, groups: Sequence[str]) -> None:
    """Detach first, since a new entry may want the address of an old one."""
    cloud = live.cloud
    staying = {(nic.floating_ip, port["id"]) for nic, port in wiring.pairs.items()}
    for port_id, nic in wiring.was.items():
        if nic.floating_ip and (nic.floating_ip, port_id) not in staying:
            await dissociate(live, nic.floating_ip, port_id)
    await detach(live, wiring.surplus)
    await delete_helpers(live, server_stays=True)
    for nic, port in wiring.pairs.items():
        await _adjust(cloud, port, nic, wiring.was.get(port["id"], nic), groups)
        await _associate(live, nic, port["id"])
    lent = [nic.port for nic in (*wiring.pairs, *wiring.missing) if nic.port]
    if lent != live.memo.get(LENT, []):
        live.memo[LENT] = lent
        await live.save()
    for number, nic in enumerate(wiring.missing, len(wiring.pairs)):
        if not (nic.port or nic.network or nic.subnet):
            if not (network := await only_network(cloud)):
                continue
            nic = Nic({"network": network})
        # A port of our own carries the marker and the groups, which one that Nova makes here would not.
        port_id = nic.port or (await make(live, nic, f"{name}-port-{number}", groups))["id"]
        live.report(f"attaching port {port_id}")
        attachment = {"port_id": port_id, **({"tag": nic.tag} if nic.tag else {})}
        try:
            await live.call("POST", "os-interface", json={"interfaceAttachment": attachment}, version="2.61")
        except ApiError:
            await delete_helpers(live, server_stays=True)
            raise
        await _associate(live, nic, port_id)


async def _adjust(cloud: Cloud, port: Json, nic: Nic, before: Nic, groups: Sequence[str]) -> None:
    if nic.port:
        return
    resets = {key: PORT_DEFAULTS[key] for key in before.settings.request() if key in PORT_DEFAULTS}
    wanted = resets | nic.settings.request()
    body = {key: value for key, value in wanted.items() if not has_setting(port, key, value)}
    body = await without_lacking(PortSettings, cloud, body, port)
    if body.get("allowed_address_pairs") and port.get("port_security_enabled") is False:
        body.setdefault("port_security_enabled", True)  # Neutron takes no pairs without it
    if "port_security_enabled" in body:
        body |= await secured(cloud, port, body["port_security_enabled"], groups)
    if body:
        await change(cloud, port, body)


async def default_group(cloud: Cloud) -> list[str]:
    return [await cloud.once("default security group", lambda: SECURITY_GROUP.resolve(cloud, "default"))]


async def secured(cloud: Cloud, port: Json, is_on: bool, groups: Sequence[str]) -> Json:
    """Neutron refuses groups without port security, and with it a port in no group is cut off."""
    if "security_groups" not in port:
        return {"port_security_enabled": is_on}
    wanted = (groups or await default_group(cloud)) if is_on else []
    return {"port_security_enabled": is_on, "security_groups": list(wanted)}


async def _associate(live: Remote, nic: Nic, port_id: str) -> None:
    if nic.floating_ip:
        await bind(live, nic.floating_ip, port_id, nic.fixed_ip)


async def dissociate(live: Remote, floating_ip: str, port_id: str) -> None:
    """Only if it has not moved on to another port, and no other resource now says where it is."""
    if live.peers.heirs(binding_of(floating_ip), live.address):
        return
    for found in (await neutron.FLOATING_IPS.by_id(live.cloud, [floating_ip])).values():
        if found["port_id"] == port_id:
            await unbind(live.cloud, floating_ip)
