from collections.abc import Iterable

from ...model.coerce import Complaint
from ...model.fields import GENERATED, Shape, option, replaces, updates
from ...model.live import Claim
from ...model.resource import reads
from ...model.values import Json
from ..rest import Remote
from .base import BALANCER, LISTENER, LISTENERS, POOL, POOLS, OctaviaResource, balancer_of, first_id
from .listener import PROTOCOLS


class Persistence(Shape):
    type: str = option(required=True, choices=["SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"])
    cookie_name: str | None = option(doc="For APP_COOKIE.")


def _without_blanks(persistence: Json) -> Json:
    return {name: persistence[name] for name in Persistence.fields if persistence.get(name)}


class Pool(OctaviaResource, name="OS::Octavia::Pool"):
    """Members, and the way that connections are spread over them."""

    api = POOLS
    kind = POOL
    later_attributes = ("members", "healthmonitor_id", "listeners")
    example = "listener: {get_resource: listener}\nprotocol: HTTP\nlb_algorithm: ROUND_ROBIN"

    listener: str | None = replaces(
        refers=LISTENER,
        aliases=["listener_id"],
        wire="listener_id",
        doc="It becomes this listener's default pool.",
    )
    loadbalancer: str | None = replaces(
        refers=BALANCER,
        aliases=["loadbalancer_id"],
        wire="loadbalancer_id",
        doc="Required without `listener`.",
    )
    protocol: str = replaces(required=True, choices=[*PROTOCOLS, "PROXYV2"])
    lb_algorithm: str = updates(
        required=True, choices=["ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"]
    )
    name: str = updates(GENERATED, max=255)
    description: str = updates("", max=255)
    session_persistence: Persistence | None = updates(
        normal=_without_blanks, doc="Keeps a client on one member."
    )
    tls_enabled: bool = updates(False, doc="Whether connections to members use TLS.")

    exposes = {
        "healthmonitor_id": "Its health monitor.",
        "listeners": "Its listeners, each as a map with `id`.",
        "members": "Its members, each as a map with `id`.",
    }

    def check(self) -> Iterable[Complaint]:
        if not self.listener and not self.loadbalancer:
            yield Complaint((), "either 'listener' or 'loadbalancer' is required")
        if persistence := self.session_persistence:
            if persistence.type == "APP_COOKIE" and not persistence.cookie_name:
                yield Complaint(("session_persistence",), "APP_COOKIE needs 'cookie_name'")
            if persistence.type == "SOURCE_IP" and persistence.cookie_name and len(persistence.cookie_name):
                yield Complaint(("session_persistence", "cookie_name"), "cannot be given with SOURCE_IP")

    @reads("listener")
    def read_listener(self, live: Remote) -> str | None:
        return (
            self.listener if {"id": self.listener} in live.found["listeners"] else first_id(live, "listeners")
        )

    @reads("loadbalancer")
    def read_balancer(self, live: Remote) -> str | None:
        return first_id(live, "loadbalancers")

    @reads("session_persistence")
    def read_persistence(self, live: Remote) -> Json | None:
        return _without_blanks(live.found["session_persistence"] or {}) or None

    async def balancer(self, live: Remote) -> str:
        known = self.read_balancer(live) if live.body else self.loadbalancer
        return known or await balancer_of(live.cloud, LISTENERS, str(self.listener))

    def claims(self) -> Iterable[Claim]:
        if self.listener:
            yield ("listener", self.listener)
