from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.contents import Contents
from hotplate.model.fields import replaces, updates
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

    pool: str = replaces(required=True, refers=POOL, formerly="pool_id", read=first_id("pools"))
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

    async def balancer(self, live: Remote) -> str:
        return await balancer_of(live.cloud, POOLS, self.pool)

    def captured(self, live: Remote, contents: Contents) -> Json:
        if self.max_retries_down not in (None, self.fields["max_retries_down"].reset):
            live.warn("Heat has no max_retries_down, so remove that before you give it this template")
        return super().captured(live, contents)

    def claims(self) -> Iterable[Claim]:
        yield ("pool", self.pool)

    def is_ignored(self, name: str, value: Any) -> bool:
        """Older clouds took HTTP's fields with any type, so templates have them; Octavia refuses them."""
        is_idle = name in HTTP_ONLY and isinstance(self.type, str) and not self.type.startswith("HTTP")
        return is_idle or super().is_ignored(name, value)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if given := [
            name for name in HTTP_ONLY if self.raw.get(name) and self.is_ignored(name, self.raw[name])
        ]:
            live.warn(f"a {self.type} monitor has no use for {', '.join(given)}")
