"""A container's ports: at most one on each network."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote
from hotplate.model.errors import HotplateError, InputError, OperationError
from hotplate.model.fields import Shape, option
from hotplate.model.live import Claim
from hotplate.model.values import Json
from hotplate.services.neutron import NETWORK, PORT, PORTS


class Nic(Shape):
    network: str = option(refers=NETWORK, unless="port")
    fixed_ip: str = option(valid=valid_address, excludes="port")
    port: str = option(refers=PORT, doc="An existing port, which outlives the container.")

    def request(self, address_key: str = "") -> Json:
        if self.port:
            return {"port": self.port}
        if not self.fixed_ip:
            return {"network": self.network}
        return {
            "network": self.network,
            address_key or f"v{6 if ':' in self.fixed_ip else 4}-fixed-ip": self.fixed_ip,
        }

    def claims(self) -> Iterable[Claim]:
        if self.port:
            yield ("port", self.port)
        elif self.fixed_ip:
            yield ("address", self.network, normal_address(self.fixed_ip))

    def fits(self, network: str, addresses: Sequence[Json]) -> bool:
        if self.port:
            return any(each["port"] == self.port for each in addresses)
        return network == self.network and any(
            not each["preserve_on_delete"]
            and (not self.fixed_ip or each["addr"] == normal_address(self.fixed_ip))
            for each in addresses
        )


def attached(body: Json) -> dict[str, list[Json]]:
    """The addresses on each network."""
    return body["addresses"] or {}


def own_addresses(body: Json) -> list[tuple[str, Json]]:
    """Those of the ports that Zun made and will delete, each with its network."""
    found = ((network, each) for network, addresses in attached(body).items() for each in addresses)
    return [(network, each) for network, each in found if not each["preserve_on_delete"]]


def compared(body: Json, nics: Sequence[Nic]) -> tuple[list[Nic], list[str]]:
    """The entries that it lacks, and the networks on which it has a port that no entry asks for."""
    spare, lacking = dict(attached(body)), []
    for nic in nics:
        if network := next((key for key in spare if nic.fits(key, spare[key])), None):
            del spare[network]
        else:
            lacking.append(nic)
    return lacking, sorted(spare)


def _entry(network: str, addresses: Sequence[Json]) -> Json:
    """What would give it the same again."""
    first = addresses[0]
    return (
        {"port": first["port"]}
        if first["preserve_on_delete"]
        else {"network": network, "fixed_ip": first["addr"]}
    )


def as_found(body: Json, nics: Sequence[Nic], recorded: Sequence[Nic]) -> list[Json]:
    """An address is told only on a network where one is, or was, declared."""
    lacking, spare = compared(body, nics)
    fixed = {nic.network for nic in (*nics, *recorded) if nic.fixed_ip}
    entries = [nic.raw for nic in nics if nic not in lacking]
    for network in spare:
        entry = _entry(network, attached(body)[network])
        entries.append(entry if "port" in entry or network in fixed else {"network": network})
    return entries


async def refuse_taken(live: Remote, nics: Iterable[Nic], yielding: Sequence[str]) -> None:
    """Unless the port is that of an object among `yielding`. Other projects' ports cannot be seen."""
    for nic in nics:
        if not (isinstance(nic.network, str) and isinstance(nic.fixed_ip, str) and nic.fixed_ip):
            continue
        address = normal_address(nic.fixed_ip)
        query = {"network_id": nic.network, "fixed_ips": f"ip_address={address}"}
        for port in await PORTS.list(live.cloud, query):
            has_it = any(each["ip_address"] == address for each in port["fixed_ips"])
            if has_it and not any(each == port["id"] or each in port["device_id"] for each in yielding):
                raise InputError(f"networks: the port {port['name'] or port['id']} has the address {address}")


async def rewire(live: Remote, nics: Sequence[Nic]) -> None:
    """A port goes as late as it can, and is put back if its successor on that network fails."""
    lacking, spare = compared(live.found, nics)
    for nic in lacking:
        port = await PORTS.get(live.cloud, nic.port) if nic.port else None
        network, old = port["network_id"] if port else nic.network, None
        if network in spare:
            old = Nic(_entry(network, attached(live.found)[network]))
            await change(live, "network_detach", {"network": network})
            spare.remove(network)
        try:
            await change(live, "network_attach", nic.request("fixed_ip"))
        except HotplateError:
            if old and live.body and network not in attached(live.body):
                with suppress(HotplateError):
                    await change(live, "network_attach", old.request("fixed_ip"))
            raise
    for network in spare:
        await change(live, "network_detach", {"network": network})


async def change(live: Remote, action: str, query: Json) -> None:
    """Zun answers first. Only the container's list of actions tells when it is done."""

    async def actions() -> list[Json]:
        listed: list[Json] = (await live.call("GET", "container_actions"))["containerActions"]
        return [each for each in listed if each["action"] == action and each["finish_time"]]

    async def fetch(ids: object) -> Json:
        finished = len(await actions())
        body = await live.api.get(live.cloud, live.id)
        return {live.id: body and {**body, "(finished)": finished}}

    before, networks = len(await actions()), set(attached(live.found))
    await live.call("POST", action, query=query)
    await live.watch(
        (action, live.id), fetch, lambda body: not body or body["(finished)"] > before, f"Zun's {action}", 600
    )
    if live.body is None or set(attached(live.body)) == networks:
        what = ", ".join(f"{key} {value}" for key, value in query.items())
        raise OperationError(
            f"Zun's {action} failed for {what}", hint="check that no other port has the address"
        )
