"""A container's ports: at most one on each network."""

from collections.abc import Iterable, Sequence

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError
from hotplate.model.fields import Shape, option
from hotplate.model.live import Claim
from hotplate.model.values import Json
from hotplate.services.neutron import NETWORK, PORT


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


def as_found(body: Json, nics: Sequence[Nic]) -> list[Json]:
    lacking, spare = compared(body, nics)
    entries = [nic.raw for nic in nics if nic not in lacking]
    for network in spare:
        lent = (each["port"] for each in attached(body)[network] if each["preserve_on_delete"])
        entries.append({"port": port} if (port := next(lent, None)) else {"network": network})
    return entries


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
