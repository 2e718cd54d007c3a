"""The last checks before a write, which ask the types and the cloud."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from hotplate.model.abilities import Guarded
from hotplate.model.errors import (
    HotplateError,
    InputError,
    Place,
    Refused,
    same_kind,
)
from hotplate.model.graph import Ownership
from hotplate.model.live import Condition
from hotplate.model.records import Policy
from hotplate.model.values import NotKnownYet
from .decision import Decision
from .lacks import refuse_what_is_lacking
from .steps import Task
from .tracker import Tracked, Tracker
from .work_plan import WorkPlan


async def preflight(tracker: Tracker, decision: Decision) -> None:
    """The type's own last checks before a write."""
    assert decision.wanted
    resource = decision.wanted.resource
    await refuse_what_is_lacking(tracker, decision)
    if decision.old:
        await _preflight_removal(decision.old)
    if decision.keep:
        await resource.preflight(decision.keep.live, decision.diffs)
    elif decision.node.ownership is not Ownership.ABSENT:
        live = tracker.live(resource, await tracker.context.connect(decision.node.target), decision.address)
        live.metadata, live.was_ready = decision.wanted.metadata, False
        # The object that is being replaced holds its name and more until then, which is no obstacle.
        live.replaces = decision.predecessor.live if decision.predecessor else None
        decision.checked = live
        await resource.preflight(live, None)


async def blame_the_target(tracker: Tracker, decision: Decision) -> None:
    """That a name leads to nothing is beside the point where the target has no such objects at all."""
    try:
        await refuse_what_is_lacking(tracker, decision)
    except InputError as error:
        decision.errors = [error]
    except HotplateError as error:
        decision.errors.append(error)


async def _preflight_removal(tracked: Tracked) -> None:
    if tracked.exists and tracked.policy is not Policy.RETAIN:
        if tracked.policy is Policy.SNAPSHOT and tracked.condition is Condition.BROKEN:
            hint = "repair it, or apply the template with deletion_policy Delete or Retain for it"
            raise Refused(
                "it is broken, so the snapshot that its deletion_policy asks for cannot be taken", hint=hint
            )
        try:
            await Guarded.of(tracked.resource).preflight_delete(tracked.live)
        except HotplateError:
            await tracked.resource.refresh(tracked.live)  # it may have gone since it was read
            if tracked.exists:
                raise


def preflights(work_plan: WorkPlan) -> Iterator[Callable[[], Awaitable[None]]]:
    planner = work_plan.planner

    def guarded(
        check: Callable[[], Awaitable[None]], errors: list[HotplateError], place: Place, address: str
    ) -> Callable[[], Awaitable[None]]:
        async def run() -> None:
            try:
                await check()
            except NotKnownYet:
                pass
            except HotplateError as error:
                errors.append(same_kind(error, (problem.at(place, address) for problem in error.problems)))

        return run

    replaced = {decision.old for decision in planner.decisions}
    for step in work_plan.steps.order:
        item, tracked = planner.items.get(step.address), step.tracked
        if step.task is Task.CONVERGE and isinstance(item, Decision) and item.action and not item.errors:
            check = partial(preflight, planner.tracker, item)
            yield guarded(check, item.errors, item.node.locate(()), step.address)
        elif step.task is Task.REMOVE and tracked and tracked.exists and tracked not in replaced:
            yield guarded(partial(_preflight_removal, tracked), planner.errors, Place(), step.address)
