from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from hotplate.cloud import NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Exclusive, Switchable
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, Effect, Shape, option, replaces, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.peers import LinkKey
from hotplate.model.values import Json
from . import BALANCER, LISTENER, LISTENERS, POOL, POOLS, since
from .base import OctaviaResource, balancer_of, in_turn, its_balancer
from .listener import PROTOCOLS


class Persistence(Shape):
    type: str = option(required=True, choices=["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])
    cookie_name: str | None = option(doc="For APP_COOKIE.")


def _without_blanks(persistence: Json) -> Json:
    return {name: persistence[name] for name in Persistence.fields if persistence.get(name)}


class Pool(OctaviaResource, Exclusive, Connected, Switchable, name="OS::Octavia::Pool"):
    """Members, and the way that connections are spread over them."""

    api = POOLS
    kind = POOL
    later_attributes = ("members", "healthmonitor_id", "listeners")
    example = "listener: {get_resource: listener}\nprotocol: HTTP\nlb_algorithm: ROUND_ROBIN"

    listener: str | None = updates(
        refers=LISTENER,
        formerly="listener_id",
        affects=["listeners"],
        doc="It becomes this listener's default pool.",
    )
    loadbalancer: str | None = replaces(
        refers=BALANCER, formerly="loadbalancer_id", unless="listener", read=its_balancer
    )
    protocol: str = replaces(
        required=True,
        choices=[*PROTOCOLS, "PROXYV2"],
        requires={"PROXYV2": since("2.22"), "SCTP": since("2.23")},
    )
    lb_algorithm: str = updates(
        required=True,
        choices=["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"],
        requires={"SOURCE_IP_PORT": since("2.13")},
    )
    name: str = updates(GENERATED, max=255)
    description: str = updates("", max=255)
    session_persistence: Persistence | None = updates(
        normal=_without_blanks, doc="Keeps a client on one member."
    )
    tls_enabled: bool = updates(False, requires=since("2.8"), doc="Whether connections to members use TLS.")

    exposes = {
        "healthmonitor_id": "Its health monitor.",
        "listeners": "Its listeners, each as a map with `id`.",
        "members": "Its members, each as a map with `id`.",
    }

    def check(self) -> Iterable[Complaint]:
        if persistence := self.session_persistence:
            if persistence.type == "APP_COOKIE" and not persistence.cookie_name:
                yield Complaint(("session_persistence",), "APP_COOKIE needs 'cookie_name'")
            if persistence.type == "SOURCE_IP" and persistence.cookie_name and len(persistence.cookie_name):
                yield Complaint(("session_persistence", "cookie_name"), "cannot be given with SOURCE_IP")

    @reads("listener")
    def read_listener(self, live: Remote) -> str | None:
        """Other listeners may name it too, which is their business."""
        served = [entry["id"] for entry in live.found["listeners"]]
        return next((one for one in (self.listener, live.resource.listener) if one in served), None)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        """It can serve any listener of its own balancer."""
        if diff.name != "listener" or not diff.after or diff.after == live.resource.listener:
            return super().effect(diff, live)
        balancer = getattr(live.peers.wanted.get(diff.after), "loadbalancer", self.loadbalancer)
        is_served = {"id": diff.after} in live.found["listeners"]
        return Effect.UPDATE if is_served or balancer == its_balancer(live.found) else Effect.REPLACE

    @reads("session_persistence")
    def read_persistence(self, live: Remote) -> Json | None:
        return _without_blanks(live.found["session_persistence"] or {}) or None

    async def balancer(self, live: Remote) -> str:
        known = its_balancer(live.found) if live.body else self.loadbalancer
        return known or await balancer_of(live.cloud, LISTENERS, str(self.listener))

    def claims(self) -> Iterable[Claim]:
        if self.listener:
            yield ("listener", self.listener)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return ()  # a listener is switched from one pool to the next

    def uses(self, live: Remote) -> Iterable[str]:
        return [entry["id"] for entry in live.found["loadbalancers"]]

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        if self.listener:
            yield "listener", ("default pool", self.listener)

    async def _rival(self, live: Remote) -> str | None:
        """The pool that its listener has now, which must be the stack's own if there is one."""
        rival = ((await LISTENERS.get(live.cloud, str(self.listener))) or {}).get("default_pool_id")
        is_ours = ("default pool", self.listener) in live.peers.moving or any(
            other.id == rival for other in (*live.neighbours(), *filter(None, [live.replaces]))
        )
        if rival and not is_ours and not live.was_ready:
            raise Refused(
                f"listener {self.listener} already has the default pool {rival}, which is not this stack's",
                hint="take that pool over with `hotplate import`, or give `loadbalancer` in place of `listener`",
            )
        return rival

    async def create(self, live: Remote) -> None:
        """One that takes another's place is made unattached, since it has no members yet."""
        if self.listener and live.peers.moving and await self._rival(live):
            inputs = {name: value for name, value in self.raw.items() if name != "listener"}
            return await type(self)({**inputs, "loadbalancer": await self.balancer(live)}).create(live)
        return await super().create(live)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await super().update_fields(live, {name: diff for name, diff in diffs.items() if name != "listener"})
        former = diffs["listener"].before if "listener" in diffs else None
        if former and not live.peers.heirs(("default pool", former), live.address):
            with suppress(NotFound):
                await self._set_default_pool(live, former, None)

    async def switch_over(self, live: Remote) -> None:
        if self.listener and {"id": self.listener} not in live.found["listeners"]:
            await self._set_default_pool(live, self.listener, live.id)

    async def _set_default_pool(self, live: Remote, listener: str, pool: str | None) -> None:
        body = {"default_pool_id": pool}
        await in_turn(
            live.cloud, await self.balancer(live), lambda: LISTENERS.put(live.cloud, listener, body)
        )
        await self.wait_until_ready(live)
