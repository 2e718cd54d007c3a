"""What a plan takes from the quotas at its peak, when old and new objects exist side by side."""

from collections import Counter, defaultdict

from hotplate.model.live import LiveObject
from hotplate.model.records import Phase, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.values import NotKnownYet
from .decision import Decision
from .tracker import Tracker
from .work_plan import WorkPlan


def peak_demand(work_plan: WorkPlan) -> dict[TargetKey, Counter[str]]:
    """A delete makes room only for a create that waits for it. Any other may come too late."""
    planned = {step.address for step in work_plan.changes}
    freed: dict[tuple[TargetKey, str], Counter[str]] = defaultdict(Counter)
    for tracked, takers in work_plan.conflicts.early.items():
        address = tracked.record.address
        heir = address if address in work_plan.planner.items else min(takers)
        freed[tracked.record.target, heir] += _taken(tracked.resource, tracked.live)
    total: dict[TargetKey, Counter[str]] = defaultdict(Counter)
    for decision in work_plan.planner.changing:
        if decision.address in planned and decision.address not in work_plan.conflicts.postponed:
            target = decision.node.target
            total[target] += _growth(work_plan.tracker, decision) - freed[target, decision.address]
    return total


def _growth(tracker: Tracker, decision: Decision) -> Counter[str]:
    assert decision.wanted
    if kept := decision.keep:
        before = _taken(kept.resource, kept.live) if decision.diffs else Counter()
        return _taken(decision.wanted.resource, kept.live) - before if before else before
    taken = _taken(decision.wanted.resource, decision.checked) if decision.checked else Counter()
    if any(
        not other.exists and other.record.phase is not Phase.LOST
        for other in tracker.objects.get(decision.address, ())
    ):
        # The helpers of one that is gone still count as used, and are deleted first.
        taken -= Counter({key: taken[key] for key in decision.node.type.helpers_take})
    return taken


def _taken(resource: AnyResource, live: LiveObject) -> Counter[str]:
    try:
        return Counter(
            {key: amount for key, amount in resource.quota(live).items() if isinstance(amount, int)}
        )
    except NotKnownYet:
        return Counter()
