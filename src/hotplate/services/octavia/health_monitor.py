from collections.abc import Iterable, Mapping

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.declaration import reads
from hotplate.model.fields import Effect, replaces, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json
from hotplate.services.keystone import owner
from . import POOL, POOLS, collection
from .base import OctaviaResource, balancer_of, first_id

HTTP_ONLY = ("http_method", "url_path", "expected_codes")


class HealthMonitor(OctaviaResource, Exclusive, name="OS::Octavia::HealthMonitor"):
    """Probes the members of a pool, which then passes over those that fail."""

    api = collection("healthmonitors")
    example = "pool: {get_resource: pool}\ntype: HTTP\ndelay: 5\ntimeout: 3\nmax_retries: 3"

    pool: str = replaces(required=True, refers=POOL, aliases=["pool_id"], wire="pool_id")
    type: str = replaces(
        required=True, choices=["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT", "TLS-HELLO", "SCTP"]
    )
    delay: int = updates(required=True, min=0, doc="Seconds between probes.")
    timeout: int = updates(required=True, min=0, doc="Seconds to wait for an answer.")
    max_retries: int = updates(required=True, min=1, max=10, doc="Good probes before a member counts as up.")
    max_retries_down: int | None = updates(min=1, max=10, reset=3, doc="Bad probes before it counts as down.")
    http_method: str | None = updates(
        reset="GET", choices=["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"]
    )
    url_path: str | None = updates(reset="/")
    expected_codes: str | None = updates(reset="200", doc="Such as `200`, `200,202` or `200-204`.")
    tenant_id: str | None = owner()

    exposes = {"pools": "Its pool, as a list of maps with `id`."}

    @reads("pool")
    def read_pool(self, live: Remote) -> str | None:
        return first_id(live, "pools")

    async def balancer(self, live: Remote) -> str:
        return await balancer_of(live.cloud, POOLS, self.pool)

    def claims(self) -> Iterable[Claim]:
        yield ("pool", self.pool)

    def _idle_fields(self) -> list[str]:
        """Older clouds took these with any type, so templates have them; Octavia refuses them."""
        return list(HTTP_ONLY) if isinstance(self.type, str) and not self.type.startswith("HTTP") else []

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if given := [name for name in self._idle_fields() if self.raw.get(name)]:
            live.warn(f"a {self.type} monitor has no use for {', '.join(given)}")

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if diff.name in self._idle_fields() else super().effect(diff, live)

    def request_body(self, live: Remote) -> Json:
        return {
            key: value for key, value in super().request_body(live).items() if key not in self._idle_fields()
        }
