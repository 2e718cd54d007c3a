import asyncio
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, Rest, on_wire
from hotplate.cloud.errors import NotFound
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.markers import Marker, is_marker
from hotplate.model.resource import reads
from hotplate.model.values import Json
from hotplate.services import kinds
from hotplate.services.neutron.addresses import normal_address, valid_address
from hotplate.services.neutron.base import unordered

from .base import POOL, POOLS, OctaviaResource, balancer_of


async def _members(cloud: Cloud, pool: str) -> list[Json]:
    try:
        found = await cloud.together(
            ("members", pool), lambda: cloud.load_balancer.list(POOLS.path, pool, "members", key="members")
        )
    except NotFound:
        return []
    return [{**body, "pool_id": pool} for body in found]


async def _pools(cloud: Cloud) -> list[Json]:
    return await POOLS.list(cloud, {"project_id": cloud.project_id})


class PoolMember(OctaviaResource, name="OS::Octavia::PoolMember"):
    """An address and port that a pool sends connections to."""

    api = Rest("load_balancer", POOLS.path, "member", "members")
    example = "pool: {get_resource: pool}\naddress: {get_attr: [server, first_address]}\nprotocol_port: 8080"

    pool: str = replaces(required=True, refers=POOL, aliases=["pool_id"], wire=None)
    address: str = replaces(required=True, min=1, valid=valid_address, normal=normal_address)
    protocol_port: int = replaces(required=True, min=1, max=65535)
    subnet: str | None = replaces(
        refers=kinds.SUBNET, aliases=["subnet_id"], wire="subnet_id", doc="By default, the balancer's own."
    )
    weight: int = updates(1, min=0, max=256, doc="Its share of connections. With 0 it gets no new ones.")
    monitor_address: str | None = updates(valid=valid_address, normal=normal_address, reset=None)
    monitor_port: int | None = updates(min=1, max=65535, reset=None)
    tags: list[str] = updates(normal=unordered)

    def segments(self, live: Remote) -> tuple[str, ...]:
        return (self.pool, "members")

    async def balancer(self, live: Remote) -> str:
        return await balancer_of(live.cloud, POOLS, self.pool)

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        pages = (_members(cloud, pool["id"]) for pool in await _pools(cloud) if pool["members"])
        return [body for page in await asyncio.gather(*pages) for body in page]

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        """A member's address holds its pool, which is searched for if the inputs do not give it."""
        cloud = lives[0].cloud
        pools = {live.id: live.resource.raw.get("pool") for live in lives}
        if not all(isinstance(pool, str) for pool in pools.values()):
            homes = {member["id"]: pool["id"] for pool in await _pools(cloud) for member in pool["members"]}
            pools = {
                member: pool if isinstance(pool, str) else homes.get(member) for member, pool in pools.items()
            }
        by_pool: dict[Any, list[Remote]] = defaultdict(list)
        for live in lives:
            live.body = None if pools[live.id] is None else live.body
            by_pool[pools[live.id]].append(live)
        await asyncio.gather(*(_read_pool(cloud, pool, group) for pool, group in by_pool.items() if pool))

    @reads("pool")
    def read_pool(self, live: Remote) -> str:
        return str(live.found.get("pool_id", self.pool))

    @reads("tags")
    def read_tags(self, live: Remote) -> list[str]:
        return list(self.show(live)["tags"])

    def claims(self) -> Iterable[Claim]:
        yield ("address and port", self.pool, normal_address(self.address), self.protocol_port)

    def tags_for(self, live: Remote, marker: Marker | None) -> list[str]:
        tags = super().tags_for(live, marker)
        return tags if live.body else [*unordered(self.tags or []), *tags]

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        body = on_wire(PoolMember, {name: diff.after for name, diff in diffs.items()})
        if "tags" in body:
            body["tags"] = [*unordered(body["tags"]), *filter(is_marker, live.found["tags"])]
        await self.put(live, body)


async def _read_pool(cloud: Cloud, pool: str, lives: list[Remote]) -> None:
    listed = {body["id"]: body for body in await _members(cloud, pool)} if len(lives) > 1 else {}
    for live in lives:
        if live.id in listed:
            live.body = listed[live.id]
        else:
            reply = await cloud.load_balancer.get_or_none(POOLS.path, pool, "members", live.id)
            live.body = {**reply["member"], "pool_id": pool} if reply else None
