"""Where an object leaves with its parts, one request may delete them all.

This is laid over a plan's final steps, so it knows only of deletes that the run would make anyway.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

from hotplate.model.abilities import Cascading, Watched
from hotplate.model.classes import dataclass
from hotplate.model.records import Policy
from .decision import Decision
from .steps import Edge, Step, Task, in_order
from .tracker import Tracked
from .work_plan import WorkPlan


@dataclass(eq=False)
class Cascade:
    whole: Tracked
    parts: dict[Step, Tracked]
    is_under_way: bool = False  # until then, each part's own step deletes it


class Cascades:
    """`order` is the plan's, and a step for each cascade that comes before those of its parts."""

    def __init__(self, work_plan: WorkPlan) -> None:
        self._work_plan = work_plan
        self.order = list(work_plan.steps.order)
        self.of_step: dict[Step, Cascade] = {}  # its own step, the whole's, and each part's
        for step in work_plan.steps.order:
            if (whole := self._deleted_by(step)) and isinstance(whole.resource, Cascading):
                self._lower(step, whole)
        if self.of_step:
            self.order = in_order(self.order)

    def under_way(self, step: Step) -> Cascade | None:
        cascade = self.of_step.get(step)
        return cascade if cascade and cascade.is_under_way else None

    def _deleted_by(self, step: Step) -> Tracked | None:
        """The object that the step is sure to delete, with nothing to be done first."""
        tracked, plan = step.tracked, self._work_plan
        if step.task is not Task.REMOVE or not tracked or not tracked.exists:
            return None
        item = plan.planner.items.get(step.address)
        may_stay = (
            (isinstance(item, Decision) and item.conditional)
            or plan.conflicts.is_handed_over(tracked)
            or (not tracked.record.current and plan.tracker.is_also_tracked(tracked))
        )
        # One that makes way for its successor goes only after a trial of that.
        is_plain = tracked.policy is Policy.DELETE and tracked not in plan.conflicts.early
        return tracked if is_plain and not may_stay else None

    def _lower(self, last: Step, whole: Tracked) -> None:
        before = _reach([last], lambda step: step.waits_for)
        if any(step.held or step.task is Task.PAUSE for step in before):
            return
        doomed = {
            step: tracked
            for step in self.order
            if step in before
            and (tracked := self._deleted_by(step))
            and tracked.live.target is whole.live.target
        }
        own = set(Cascading.of(whole.resource).parts_among(whole.live, [t.live for t in doomed.values()]))
        parts = {step: tracked for step, tracked in doomed.items() if tracked.live in own}
        others = [step for step in before - {last, *parts} if step.task is not Task.DRAINED]
        # A part that has to go before something else that the whole waits for goes by itself.
        ahead = _reach(others, lambda step: step.waits_for)
        if not (parts := {step: tracked for step, tracked in parts.items() if step not in ahead}):
            return
        for step in self._waiting_for(parts) - {last}:
            # A server can go once its pool is sure to. A subnet or a certificate is in use to the end.
            if not (step.task is Task.REMOVE and step.tracked and isinstance(step.tracked.resource, Watched)):
                step.wait(last, Edge.REQUIRED)
        first = Step(Task.CASCADE, last.address, waits_for=dict.fromkeys(others, Edge.AFTER))
        for step in parts:
            step.wait(first, Edge.REQUIRED)
        self.order.append(first)
        self.of_step.update(dict.fromkeys([first, last, *parts], Cascade(whole, parts)))

    def _waiting_for(self, parts: dict[Step, Tracked]) -> set[Step]:
        waiters = defaultdict(list)
        for step in self.order:
            for other in step.waits_for:
                waiters[other].append(step)
        found = _reach(
            parts, lambda step: waiters[step] if step in parts or step.task is Task.DRAINED else ()
        )
        return {step for step in found if step not in parts and step.task is not Task.DRAINED}


def _reach(starts: Iterable[Step], neighbours: Callable[[Step], Iterable[Step]]) -> set[Step]:
    found = set(pending := list(starts))
    while pending:
        pending += (new := set(neighbours(pending.pop())) - found)
        found |= new
    return found
