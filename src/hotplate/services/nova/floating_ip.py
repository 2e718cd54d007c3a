"""Nova no longer serves floating IPs, so these old types go through Neutron."""

from collections.abc import Iterable, Mapping, Sequence

from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import NotFound
from hotplate.model.abilities import Ordered
from hotplate.model.declaration import Attribute
from hotplate.model.errors import InputError, OperationError
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Claim, Diff, OrderKey, held, wish
from hotplate.model.values import Json
from hotplate.services.neutron import FLOATING_IP, NETWORK, NETWORKS, PORTS
from hotplate.services.neutron.floating_ip import Allocation, Association, bind
from hotplate.services.neutron.forwarded import known_forwards, refuse_to_bind
from hotplate.services.neutron.order import subnets_of
from hotplate.services.neutron.reach import warn_of_no_route
from . import SERVER


class FloatingIP(Allocation, Ordered, name="OS::Nova::FloatingIP"):
    """An older form of OS::Neutron::FloatingIP."""

    example = "pool: public"

    pool: str | None = replaces(
        refers=NETWORK,
        wire="floating_network_id",
        doc="The external network, if there is more than one.",
    )

    exposes = {
        "ip": Attribute("The public address.", key="floating_ip_address"),
        "pool": Attribute("The id of the external network.", key="floating_network_id"),
    }

    def needs(self) -> Iterable[OrderKey]:
        yield subnets_of(self.pool)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None:
            await self.prepare(live)

    async def prepare(self, live: Remote) -> None:
        if self.pool:
            return
        cloud, query = live.cloud, {"router:external": True}
        found = await cloud.once("external networks", lambda: NETWORKS.list(cloud, query))
        if len(found) != 1:
            names = ", ".join(sorted(network["name"] or network["id"] for network in found))
            raise InputError(
                f"'pool' is required, since the cloud has {len(found)} external networks",
                hint=f"there are: {names}" if names else None,
            )
        live.memo["network"] = found[0]["id"]

    def adjust(self, body: Json, live: Remote) -> None:
        if "network" in live.memo:
            body["floating_network_id"] = live.memo["network"]


class FloatingIPAssociation(Association, name="OS::Nova::FloatingIPAssociation"):
    """Points a floating IP at the first port of a server that has a route to it."""

    example = "floating_ip: {get_resource: address}\nserver_id: {get_resource: server}"

    floating_ip: str = replaces(required=True, refers=FLOATING_IP, wire="id", doc="Its id or its address.")
    server_id: str = updates(required=True, refers=SERVER)

    def link_id(self) -> str:
        return self.floating_ip

    undone_by = {"networks": "it is put back if the change to its server's networks undoes it"}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await refuse_to_bind(live, await known_forwards(live), self.floating_ip, None)
        server = live.peers.wanted.get(self.server_id)
        warn_of_no_route(live, [nic.place(live.peers) for nic in getattr(server, "networks", None) or ()])

    def is_as_declared(self, live: Remote) -> bool:
        return bool(live.found["server_id"] == self.server_id)

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        terse = [live.body["port_id"] for live in lives if live.body and not live.body.get("port_details")]
        ports = await PORTS.by_id(lives[0].cloud, terse)
        for live in lives:
            if live.body:
                port = live.body.get("port_details") or ports.get(live.body["port_id"], {})
                live.note({"server_id": port.get("device_id")})

    def claims(self) -> Iterable[Claim]:
        return [*super().claims(), wish("floating IP on a server", self.server_id)]

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [*super().claims(), held("floating IP on a server", live.found["server_id"])]

    async def associate(self, live: Remote) -> Json:
        problem = OperationError(f"server {self.server_id} has no IPv4 address")
        problem.had_no_effect = True
        ports = await PORTS.list(live.cloud, {"device_id": self.server_id})
        for port in sorted(ports, key=lambda port: port.get("created_at", "")):
            for address in (entry["ip_address"] for entry in port["fixed_ips"] if "." in entry["ip_address"]):
                try:
                    body = await bind(live, self.floating_ip, port["id"], address)
                except NotFound as error:  # no router joins this subnet to the external network
                    problem = error
                else:
                    return {**body, "server_id": self.server_id}
        raise problem
