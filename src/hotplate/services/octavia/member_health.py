"""Waiting until a pool's monitor finds a member up."""

import time

from hotplate.cloud.collection import Remote
from hotplate.model.errors import OperationError
from hotplate.model.values import Json
from . import POOLS, collection

MONITORS = collection("healthmonitors")
UP = ("ONLINE", "DRAINING")
# Amphorae report every 10 s. A provider that never reports a disabled member must not hold a rollout for good.
NOTICE_SECONDS = 60


async def monitor_of(live: Remote) -> Json | None:
    """None unless one really probes the member."""
    pool = await POOLS.get(live.cloud, live.resource.pool)
    if not (pool and pool.get("healthmonitor_id") and pool["listeners"] and pool["admin_state_up"]):
        return None
    monitor = await MONITORS.get(live.cloud, pool["healthmonitor_id"])
    return monitor if monitor and monitor["admin_state_up"] else None


async def until_noticed(live: Remote) -> None:
    """Until the status from before the member was disabled has gone, so that the next ONLINE is news."""
    deadline = time.monotonic() + NOTICE_SECONDS

    def is_over(body: Json | None) -> bool:
        return body is None or body["operating_status"] not in UP or time.monotonic() > deadline

    if not is_over(live.body) and await monitor_of(live):
        await live.resource.wait(live, is_over, "Octavia to report the member out of its pool")


async def until_up(live: Remote, seconds: float, *, is_doubted: bool) -> None:
    """A balancer takes a new member for up until probes have failed, so a doubted one must stay up that long."""
    if not (monitor := await monitor_of(live)):
        return
    is_instant = live.cloud.route.caveat("health")
    trial = monitor["delay"] * monitor["max_retries_down"] + monitor["timeout"]
    trial, seconds = (0, 0) if is_instant else (trial * is_doubted, seconds)
    began, up_since, reported = time.monotonic(), None, None

    def is_over(body: Json | None) -> bool:
        nonlocal up_since, reported
        if body is None:
            raise OperationError("it was deleted while its health was awaited")
        now, status = time.monotonic(), body["operating_status"]
        if status != reported:
            reported = status
            live.report(
                f"Octavia reports it {status}" + f"; it must stay so for {trial} s" * (trial and status in UP)
            )
        up_since = (up_since or now) if status in UP else None
        if up_since is None and now - began >= seconds:
            raise OperationError(
                f"Octavia reports it {status}, and not ONLINE" + f", after {seconds:g} s" * bool(seconds),
                hint="if it only needs longer, raise `health_timeout` under `hotplate:` in an environment",
            )
        return up_since is not None and now - up_since >= trial

    await live.resource.wait(live, is_over, "Octavia to report the member up", None)
