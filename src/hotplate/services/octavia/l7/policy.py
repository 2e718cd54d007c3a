from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial

from hotplate.cloud import NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads
from hotplate.model.fields import GENERATED, matching, replaces, updates
from hotplate.model.live import Diff
from hotplate.services.octavia import L7_POLICIES, L7_POLICY, LISTENER, LISTENERS, POOL
from hotplate.services.octavia.base import OctaviaResource, balancer_of, in_turn
from .order import arranged, moves, order_of

TARGETS = {"REDIRECT_TO_POOL": "redirect_pool", "REDIRECT_TO_URL": "redirect_url"}


class L7Policy(OctaviaResource, name="OS::Octavia::L7Policy"):
    """What a listener does with the requests that match all of the policy's rules."""

    api = L7_POLICIES
    kind = L7_POLICY
    later_attributes = ("rules",)
    example = (
        "listener: {get_resource: listener}\naction: REDIRECT_TO_URL\nredirect_url: https://example.org/"
    )

    listener: str = replaces(required=True, refers=LISTENER, wire="listener_id")
    action: str = updates(required=True, choices=["REJECT", *TARGETS])
    redirect_pool: str | None = updates(refers=POOL, wire="redirect_pool_id")
    redirect_url: str | None = updates(
        reset=None, max=255, valid=matching(r"https?://\S+", "'{}' is not an http or https URL")
    )
    position: int | None = updates(min=1, doc="The lowest is tried first. By default it goes last.")
    name: str = updates(GENERATED, max=255)
    description: str = updates("", max=255)

    exposes = {"rules": "Its rules, each as a map with `id`."}

    def check(self) -> Iterable[Complaint]:
        for action, name in TARGETS.items():
            if self.action == action and self.raw.get(name) in (None, ""):
                yield Complaint(("action",), f"{action} needs '{name}'")
            if self.action != action and isinstance(self.action, str) and self.raw.get(name):
                yield Complaint((name,), f"only goes with the action {action}")

    async def balancer(self, live: Remote) -> str:
        return await balancer_of(live.cloud, LISTENERS, self.listener)

    async def read_more(self, live: Remote) -> None:
        live.note({"(order)": await order_of(live.cloud, live.found["listener_id"])})

    def _positions(self, live: Remote) -> dict[str, int]:
        planned = {other.id: live.peers.wanted.get(other.id, other.resource) for other in live.neighbours()}
        return _numbered(planned | {live.id: self})

    @reads("position")
    def read_position(self, live: Remote) -> int | None:
        order, found = live.found.get("(order)", ()), int(live.found["position"])
        if self.position is None or live.id not in order:
            return found
        rank = order.index(live.id)
        if arranged(order, self._positions(live))[rank] == live.id:
            return self.position
        # Declared numbers need not be ranks, so it has the number that its place had at the last apply.
        applied = _numbered({other.id: other.resource for other in (*live.neighbours(), live)})
        due = arranged(order, applied)[rank]
        if due == live.id and due in applied:
            return applied[due]  # if it has not changed, the one that has will move it
        numbers = (applied.get(due), found, live.resource.position)
        return next((number for number in numbers if number not in (None, self.position)), None)

    async def _arrange(self, live: Remote) -> None:
        async def nothing_yet() -> dict[str, int]:
            return {}

        cloud, key = live.cloud, ("positions", self.listener)
        # What this run has set, which the records of those that are still at work do not tell.
        written = await cloud.once(key, nothing_yet)
        if self.position:
            written[live.id] = self.position
        async with cloud.lock(key):
            if positions := self._positions(live) | written:
                for policy, position in moves(await order_of(cloud, self.listener), positions):
                    with suppress(NotFound):  # it is being deleted, and the order is seen to after that
                        move = partial(L7_POLICIES.put, cloud, policy, {"position": position})
                        await in_turn(cloud, await self.balancer(live), move)

    async def wait_until_ready(self, live: Remote) -> None:
        await self._arrange(live)
        await super().wait_until_ready(live)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        body = self.to_send({name: diff.after for name, diff in diffs.items() if name != "position"})
        if diffs.keys() & {"action", *TARGETS.values()}:  # Octavia checks these only as a whole
            body |= self.to_send({name: self.raw.get(name) for name in ("action", *TARGETS.values())})
        await (self.put(live, body) if body else self.wait_until_ready(live))

    async def delete(self, live: Remote) -> None:
        with suppress(NotFound):  # it went with its listener
            await super().delete(live)
            await self._arrange(live)


def _numbered(resources: Mapping[str, object]) -> dict[str, int]:
    return {
        policy: resource.position
        for policy, resource in resources.items()
        if isinstance(resource, L7Policy) and isinstance(resource.position, int)
    }


class OldL7Policy(L7Policy, name="OS::Neutron::LBaaS::L7Policy"):
    """An older name for OS::Octavia::L7Policy."""
