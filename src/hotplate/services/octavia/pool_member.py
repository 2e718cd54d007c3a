from collections.abc import Hashable, Iterable, Mapping, Sequence

from hotplate.cloud.addresses import normal_address, valid_address
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive, Watching
from hotplate.model.declaration import reads
from hotplate.model.fields import replaces, unordered, updates
from hotplate.model.live import Claim, Diff
from hotplate.services.neutron import SUBNET
from . import POOL, POOLS, collection, member_batches, member_health
from .base import OctaviaResource, balancer_of

# In the memo: a rollout has disabled it; and has not seen it up since.
OUT, DOUBTED = "out", "doubted"


class PoolMember(OctaviaResource, Exclusive, Watching, name="OS::Octavia::PoolMember"):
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

    async def create(self, live: Remote) -> None:
        await member_batches.add(live, self.pool, await self.balancer(live))

    def claims(self) -> Iterable[Claim]:
        yield ("address and port", self.pool, normal_address(self.address), self.protocol_port)

    # In a rollout

    def watches(self) -> Iterable[Hashable]:
        yield "address", normal_address(self.address)

    def shares_load_in(self) -> str:
        return self.pool

    def ailment(self, live: Remote) -> str | None:
        return "Octavia reports it down" if live.found["operating_status"] == "ERROR" else None

    @reads("admin_state_up")
    def read_admin_state(self, live: Remote) -> bool:
        """It is for the rollout to enable it again, and not for an update that may come too soon."""
        return bool(live.resource.admin_state_up if OUT in live.memo else live.found["admin_state_up"])

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        waiting = {"admin_state_up"} if OUT in live.memo else ()
        await super().update_fields(live, {name: diff for name, diff in diffs.items() if name not in waiting})

    async def step_out(self, live: Remote) -> None:
        live.memo.update({OUT: True, DOUBTED: True})
        await live.save()
        if live.found["admin_state_up"]:
            live.report("leaving its pool")
            await self.put(live, {"admin_state_up": False})

    async def step_in(self, live: Remote) -> None:
        if OUT not in live.memo:
            return
        if self.admin_state_up and not live.found["admin_state_up"]:
            await member_health.until_noticed(live)
            live.report("joining its pool")
        if live.found["admin_state_up"] != self.admin_state_up:
            await self.put(live, {"admin_state_up": self.admin_state_up})
        del live.memo[OUT]
        await live.save()

    async def prove_healthy(self, live: Remote, renewed: Sequence[Remote], seconds: float) -> None:
        if self.admin_state_up:
            await member_health.until_up(live, seconds, is_doubted=DOUBTED in live.memo or bool(renewed))
        if live.memo.pop(DOUBTED, None):
            await live.save()
