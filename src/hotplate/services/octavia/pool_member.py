from collections.abc import Iterable

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.fields import replaces, unordered, updates
from hotplate.model.live import Claim
from hotplate.services.neutron import SUBNET
from . import POOL, POOLS, collection
from .base import OctaviaResource, balancer_of


class PoolMember(OctaviaResource, Exclusive, name="OS::Octavia::PoolMember"):
    """An address and port that a pool sends connections to."""

    api = collection("pools/{pool_id}/members")
    example = "pool: {get_resource: pool}\naddress: {get_attr: [server, first_address]}\nprotocol_port: 8080"

    pool: str = replaces(required=True, refers=POOL, formerly="pool_id")
    address: str = replaces(required=True, min=1, valid=valid_address, normal=normal_address)
    protocol_port: int = replaces(required=True, min=1, max=65535)
    subnet: str | None = replaces(refers=SUBNET, formerly="subnet_id", doc="By default, the balancer's own.")
    weight: int = updates(1, min=0, max=256, doc="Its share of connections. With 0 it gets no new ones.")
    monitor_address: str | None = updates(valid=valid_address, normal=normal_address, reset=None)
    monitor_port: int | None = updates(min=1, max=65535, reset=None)
    tags: list[str] = updates(normal=unordered)

    async def balancer(self, live: Remote) -> str:
        return await balancer_of(live.cloud, POOLS, self.pool)

    def claims(self) -> Iterable[Claim]:
        yield ("address and port", self.pool, normal_address(self.address), self.protocol_port)
