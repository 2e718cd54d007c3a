from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote, RestResource, stack_of
from hotplate.model.abilities import Cascading, Connected, Exclusive
from hotplate.model.contents import Contents
from hotplate.model.errors import OperationError
from hotplate.model.fields import GENERATED, replaces, updates
from hotplate.model.live import Claim
from hotplate.model.markers import stack_tag
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.keystone import owner
from hotplate.services.neutron import PORT, SUBNET
from . import BALANCER, BALANCER_FLAVOR, BALANCER_ZONE, BALANCERS, LISTENERS, POOLS, PROVIDER, since
from .base import OctaviaResource, at_rest, is_pending


def _parts_named(body: Json | None) -> set[str]:
    """By a balancer, or by any part of one."""
    body, keys = body or {}, ("listeners", "pools", "members", "l7policies", "rules")
    listed = {part["id"] for key in keys for part in body.get(key) or ()}
    return listed | set(filter(None, [body.get("healthmonitor_id")]))


def _is_going(body: Json | None) -> bool:
    return body is None or body["provisioning_status"] in ("PENDING_DELETE", "DELETED")


class LoadBalancer(OctaviaResource, Exclusive, Connected, Cascading, name="OS::Octavia::LoadBalancer"):
    """An address whose listeners spread connections over the members of pools."""

    api = BALANCERS
    kind = BALANCER
    later_attributes = ("pools",)
    usual = {"provider": "amphora"}
    example = "vip_subnet: private-subnet"

    vip_subnet: str = replaces(required=True, refers=SUBNET, formerly="vip_subnet_id")
    vip_address: str | None = replaces(
        valid=valid_address, normal=normal_address, doc="By default, any free one."
    )
    name: str = updates(GENERATED, max=255)
    description: str = updates("", max=255)
    provider: str | None = replaces(
        refers=PROVIDER, normal=lambda name: "amphora" if name == "octavia" else name
    )
    flavor: str | None = replaces(refers=BALANCER_FLAVOR, wire="flavor_id")
    availability_zone: str | None = replaces(refers=BALANCER_ZONE, requires=since("2.14"))
    tenant_id: str | None = owner()

    exposes = {
        "vip_address": "Its address.",
        "vip_port_id": "The port with that address, which can take a floating IP.",
        "vip_subnet_id": "The subnet of that address.",
        "pools": "Its pools, each as a map with `id`.",
        "flavor_id": "Its flavor.",
    }

    async def balancer(self, live: Remote) -> str:
        return live.id

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        return {live.found["vip_port_id"]: "vip_port_id"}

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {} if self.vip_subnet in contents.inside else {"vip_address": None}

    def captured_after(self, live: Remote, contents: Contents) -> Iterable[str]:
        """Its appliances take any free address, which could be one that a port is about to ask for."""
        ports = contents.where(PORT, "network_id", live.found["vip_network_id"])
        return [
            port["id"]
            for port in (ports if self.vip_subnet in contents.inside else ())
            if not (
                contents.where(BALANCER, "vip_port_id", port["id"])
                or port["device_owner"].startswith("network:")
            )
        ]

    def claims(self) -> Iterable[Claim]:
        if self.vip_address:
            yield ("address", self.vip_subnet, normal_address(self.vip_address))

    def holdings(self, live: Remote) -> Iterable[Claim]:
        yield ("address", live.found["vip_subnet_id"], live.found["vip_address"])

    def uses(self, live: Remote) -> Iterable[str]:
        keys = ("vip_subnet_id", "vip_network_id", "flavor_id", "availability_zone")
        return [live.found[key] for key in keys if live.found.get(key)]

    def known_as(self, live: Remote) -> Iterable[str]:
        return (live.id, live.found["vip_port_id"])

    def also_deletes(self, live: Remote) -> Iterable[str]:
        yield live.found["vip_port_id"]
        yield from (part["id"] for key in ("listeners", "pools") for part in live.found.get(key) or ())

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"neutron.port": 1}

    async def create(self, live: Remote) -> None:
        await RestResource.create(self, live)

    def parts_among(self, live: Remote, others: Sequence[Remote]) -> Iterable[Remote]:
        unseen, found = {other.id: other for other in others}, [live]
        for parent in found:
            found += [unseen.pop(part) for part in _parts_named(parent.body) if part in unseen]
        return found[1:]

    async def start_cascade(self, live: Remote, parts: Sequence[Remote]) -> bool:
        cloud = live.cloud
        parents = [live, *(part for part in parts if part.resource.kind)]  # the others have no parts
        async with cloud.lock(("balancer", live.id)):
            if is_pending(live.body):
                await at_rest(cloud, live.id)
            bodies = await gather(*(parent.api.get(cloud, parent.id) for parent in parents))
            if not _is_going(bodies[0]):
                if set().union(*map(_parts_named, bodies)) - {part.id for part in parts}:
                    return False
                try:
                    await self.api.delete(cloud, live.id, query={"cascade": "true"})
                except OperationError:
                    if not _is_going(await self.api.get(cloud, live.id)):  # its reply may have been lost
                        raise
        live.note({"provisioning_status": "PENDING_DELETE"})
        return True

    async def delete(self, live: Remote) -> None:
        if not _is_going(live.body):
            return await super().delete(live)
        live.body = await at_rest(live.cloud, live.id)
        if not _is_going(live.body):
            raise OperationError(
                f"Octavia could not delete it: its provisioning status is {self.status(live)}"
            )
        return None

    async def delete_options(self, live: Remote) -> Mapping[str, Any]:
        """In ERROR its parts cannot be deleted one by one, so they go with it if all are this stack's."""
        stack_hash = stack_of(live)
        if not stack_hash or self.status(live) == "ACTIVE":
            return {}
        for api in (LISTENERS, POOLS):
            parts = await api.list(live.cloud, {"loadbalancer_id": live.id})
            if any(stack_tag(stack_hash) not in part["tags"] for part in parts):
                return {}
        return {"cascade": "true"}
