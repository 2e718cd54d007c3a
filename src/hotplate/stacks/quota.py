"""Whether a plan fits the project's quotas at its peak, when old and new objects exist side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from hotplate import engine
from hotplate.cloud import Cloud
from hotplate.engine.decision import Decision
from hotplate.model.errors import OperationError, Refused
from hotplate.model.live import LiveObject
from hotplate.model.plan import Order
from hotplate.model.records import Phase
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import NotKnownYet

from .session import Session

LABELS = {
    "compute.instances": "instances",
    "compute.cores": "cores",
    "compute.ram": "ram (MB)",
    "volume.volumes": "volumes",
    "volume.gigabytes": "gigabytes",
    "network.network": "networks",
    "network.subnet": "subnets",
    "network.router": "routers",
    "network.port": "ports",
    "network.floatingip": "floating IPs",
    "network.security_group": "security groups",
    "network.security_group_rule": "security group rules",
}
UNLIMITED = -1


@dataclass(frozen=True)
class Allowance:
    limit: int
    used: int

    @property
    def free(self) -> int:
        return max(0, self.limit - self.used)


async def check(session: Session, work_plan: engine.WorkPlan) -> None:
    """One request for each service from which the plan takes something."""
    needs = peak(work_plan)
    services = sorted({key.partition(".")[0] for key in needs})
    allowances: dict[str, Allowance] = {}

    async def read(service: str) -> None:
        try:
            allowances.update(await _allowances(session.cloud, service))
        except (OperationError, LookupError, TypeError, ValueError, AttributeError):
            session.tracker.notice(
                f"the cloud does not show its {service} quotas, so the plan may not fit them"
            )

    await gather(*map(read, services))
    short = [key for key, need in needs.items() if key in allowances and need > allowances[key].free]
    if not short:
        return
    rows = [("Quota", "Needed", "Free", "In use", "Limit")]
    for key in sorted(short):
        numbers = needs[key], allowances[key].free, allowances[key].used, allowances[key].limit
        rows.append((LABELS.get(key, key), *map(str, numbers)))  # type: ignore[arg-type]
    hint = "free something or have the quota raised; --no-quota-check tries anyway"
    if any(item.order in (Order.CREATE_FIRST, Order.RELEASE_FIRST) for item in work_plan.planner.changing):
        hint = f"a replacement needs room for both the old and the new; {hint}"
    raise Refused("\n".join(["the plan does not fit the project's quotas", *_table(rows)]), hint=hint)


def peak(work_plan: engine.WorkPlan) -> Counter[str]:
    """A delete makes room only for a create that waits for it. Any other may come too late."""
    planned = {step.address for step in work_plan.changes}
    freed: dict[str, Counter[str]] = defaultdict(Counter)
    for tracked, takers in work_plan.conflicts.early.items():
        address = tracked.record.address
        heir = address if address in work_plan.planner.items else min(takers)
        freed[heir] += _taken(tracked.resource, tracked.live)
    total: Counter[str] = Counter()
    for decision in work_plan.planner.changing:
        if decision.address in planned and decision.address not in work_plan.conflicts.postponed:
            total += _growth(work_plan.tracker, decision) - freed[decision.address]
    return total


def _growth(tracker: engine.Tracker, decision: Decision) -> Counter[str]:
    assert decision.wanted
    if kept := decision.keep:
        before = _taken(kept.resource, kept.live) if decision.diffs else Counter()
        return _taken(decision.wanted.resource, kept.live) - before if before else before
    taken = _taken(decision.wanted.resource, decision.checked) if decision.checked else Counter()
    if any(
        not other.exists
        and other.record.phase is not Phase.LOST
        and other.resource.supports("delete_helpers")
        for other in tracker.objects.get(decision.address, ())
    ):
        del taken["network.port"]  # the ports of one that is gone still count as used, and are swept first
    return taken


def _taken(resource: AnyResource, live: LiveObject) -> Counter[str]:
    try:
        return Counter(
            {key: amount for key, amount in resource.quota(live).items() if isinstance(amount, int)}
        )
    except NotKnownYet:
        return Counter()


async def _allowances(cloud: Cloud, service: str) -> dict[str, Allowance]:
    if service == "compute":
        entries = (await cloud.compute.get("os-quota-sets", cloud.project_id, "detail"))["quota_set"]
    elif service == "volume":
        entries = (await cloud.volume.get("os-quota-sets", cloud.project_id, query={"usage": "true"}))[
            "quota_set"
        ]
    elif service == "network":
        entries = (await cloud.network.get("quotas", cloud.project_id, "details"))["quota"]
    else:
        raise LookupError(service)
    return {
        f"{service}.{name}": Allowance(
            int(entry["limit"]),
            int(entry["used" if "used" in entry else "in_use"]) + int(entry.get("reserved", 0)),
        )
        for name, entry in entries.items()
        if isinstance(entry, dict) and int(entry["limit"]) > UNLIMITED
    }


def _table(rows: Iterable[tuple[str, ...]]) -> list[str]:
    return [f"{label:<22}" + "".join(f"{cell:>9}" for cell in cells) for label, *cells in rows]
