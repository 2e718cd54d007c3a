from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import WithHelpers
from hotplate.model.declaration import sets
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, refused, replaces, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from hotplate.services.neutron import NETWORK, NEUTRON, SUBNET
from . import DESCRIPTION, SECURITY_SERVICE, SECURITY_SERVICES, SHARE_NETWORK, SHARE_NETWORKS
from .common import refuse_while_serving


class ShareNetwork(RestResource, WithHelpers, name="OS::Manila::ShareNetwork"):
    """The subnet on which Manila serves shares, for share types that make a server."""

    api = SHARE_NETWORKS
    kind = SHARE_NETWORK
    later_attributes = ("segmentation_id", "cidr", "ip_version", "network_type")
    example = "neutron_subnet: private-subnet"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    neutron_subnet: str | None = replaces(refers=SUBNET, wire="neutron_subnet_id")
    neutron_network: str | None = replaces(
        refers=NETWORK, wire="neutron_net_id", needs="neutron_subnet", doc="By default, the subnet's."
    )
    security_services: list[str] = updates(
        refers=SECURITY_SERVICE, normal=unordered, read=lambda body: body.get("(services)", [])
    )
    nova_network: str | None = refused("no cloud has nova-network now; give neutron_subnet")

    exposes = dict.fromkeys(later_attributes, "That of its subnet, once it has served a share.")

    def is_ignored(self, name: str, value: Any) -> bool:
        return name == "nova_network" or bool(value == "" and self.fields[name].refers)

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"manila.share_networks": 1}

    async def read_more(self, live: Remote) -> None:
        services = await SECURITY_SERVICES.list(live.cloud)
        live.note({"(services)": [each["id"] for each in services if live.id in each["share_networks"]]})

    async def _network(self, live: Remote) -> Json:
        if self.neutron_subnet in (None, ""):
            return {}
        subnet = (await NEUTRON.on(live.cloud).get("subnets", self.raw["neutron_subnet"]))["subnet"]
        if isinstance(self.neutron_network, str) and self.neutron_network not in ("", subnet["network_id"]):
            raise InputError(f"neutron_subnet: {subnet['id']} is not on the network {self.neutron_network}")
        return {"neutron_net_id": subnet["network_id"]}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None:
            await self._network(live)
        else:
            await refuse_while_serving(live.cloud, [live.id], diffs.keys() & {"security_services"})

    async def create(self, live: Remote) -> None:
        live.take(await self.api.post(live.cloud, self.request_body(live) | await self._network(live)))

    @sets("security_services")
    async def set_services(self, live: Remote, diff: Diff) -> None:
        for verb, services in (("remove", diff.removed), ("add", diff.added)):  # it takes one of each type
            for service in dict.fromkeys(services):
                await live.call(
                    "POST", "action", json={f"{verb}_security_service": {"security_service_id": service}}
                )
        live.note({"(services)": diff.after})

    async def delete_helpers(self, live: Remote) -> None:
        """Manila takes its servers down afterwards, and until then their ports hold the subnet."""
        cloud, query = live.cloud, {"device_owner": "manila:share", "project_id": live.cloud.project_id}

        async def held(subnets: Sequence[str]) -> dict[str, bool]:
            ports = await NEUTRON.on(cloud).list("ports", key="ports", query=query)
            taken = {entry["subnet_id"] for port in ports for entry in port["fixed_ips"]}
            taken -= {other["neutron_subnet_id"] for other in await self.api.list(cloud)}
            return {subnet: subnet in taken for subnet in subnets}

        if (subnet := self.neutron_subnet) and (await held([subnet]))[subnet]:
            what = "Manila to take its ports off the subnet"
            await cloud.poller.wait("share servers", held, subnet, lambda is_held: not is_held, what, 900)
