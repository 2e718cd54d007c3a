"""Planning from end to end: passes until nothing is left to ask, then the steps, then the last checks."""

import shlex
from collections.abc import Collection
from dataclasses import replace

from hotplate.model.errors import (
    InputError,
    Problem,
    Refused,
    closest,
)
from hotplate.model.graph import Graph, Ownership, ancestry, matches, matches_any
from hotplate.model.tasks import gather
from .changes import describe, describe_removal
from .conflicts import Conflicts
from .decision import UNFINISHED, Expanded
from .explain import Chains, look_alikes
from .hooks import Hooks
from .planner import Assumptions, Planner
from .preflights import blame_the_target, preflights
from .resolver import Resolver
from .rollouts import Rollouts
from .steps import Step, Steps, Task
from .tracker import Tracker
from .turns import Turns
from .validation import check_directives, check_outputs, raise_errors
from .work_plan import PlanOptions, WorkPlan


async def plan(tracker: Tracker, graph: Graph, options: PlanOptions | None = None) -> WorkPlan:
    """Reads, and never writes. Raises for faults of the graph as a whole; see `WorkPlan.raise_errors`."""
    options = options or PlanOptions()
    if tracker.unread and not options.excludes:  # as in the rollback of a run that had them
        options = replace(options, excludes=tracker.excludes)
    rollouts = await _settle(tracker, graph, options)
    planner, conflicts = rollouts.planner, rollouts.conflicts
    check_outputs(planner)
    _check_addresses(planner, options)
    check_directives(planner)
    await gather(*(blame_the_target(tracker, item) for item in planner.decisions if item.written))
    _check_frozen_scopes(rollouts)
    raise_errors(planner, of_items=False)
    hooks = Hooks(turns := Turns(rollouts))

    def surround(steps: Steps, own: list[Step]) -> list[Step]:
        gates = turns.lower(steps)
        return gates + hooks.lower(steps, own + gates)

    work_plan = WorkPlan(planner, conflicts, Steps(planner, conflicts, surround), turns, hooks)
    _limit(work_plan, options)
    await gather(*(check() for check in preflights(work_plan)))
    _describe(work_plan)
    _remark(work_plan, options)
    return work_plan


async def _settle(tracker: Tracker, graph: Graph, options: PlanOptions) -> Rollouts:
    """Passes, until one finds out nothing new."""
    since = tracker.context.pauses.since(options.replace)
    made = (t for t in tracker.all_objects() if t.is_new or (since and t.record.created >= since))
    asked = {address for address in tracker.objects if matches_any(address, options.replace)}
    forced = dict.fromkeys(
        asked - {tracked.record.address for tracked in made}, "a replacement was asked for"
    )
    assumptions = Assumptions(forced, spared=options.spared, naming=options.naming)
    while True:
        planner = Planner(tracker, graph, Resolver(tracker), assumptions).run()
        if found := planner.new_links():
            more = {
                address: givers | assumptions.named_by.get(address, set())
                for address, givers in found.items()
            }
            assumptions = replace(assumptions, named_by={**assumptions.named_by, **more})
        elif planner.resolver.questions:
            await tracker.ask(planner.resolver.questions)
        else:
            conflicts = Conflicts(planner, lambda address: matches_any(address, options.delete_first))
            ceded = conflicts.handovers.ceded if conflicts.handovers else {}
            if ceded.keys() - assumptions.ceded.keys():  # the other conclusions rest on resets that are off
                assumptions = replace(assumptions, ceded={**ceded, **assumptions.ceded})
                continue
            letting_go = {tracked.record.address for tracked in conflicts.releases}
            if conflicts.forced.keys() <= assumptions.forced.keys() and letting_go <= assumptions.released:
                rollouts = Rollouts(planner, conflicts, options.is_chosen, resumes=options.resumes_rollouts)
                spares = {g: n for g, n in rollouts.spares.items() if n > assumptions.spares.get(g, 0)}
                if not spares:
                    return rollouts
                assumptions = replace(assumptions, spares={**assumptions.spares, **spares})
            forced = {**conflicts.forced, **assumptions.forced}
            assumptions = replace(assumptions, forced=forced, released=assumptions.released | letting_go)


def _check_addresses(planner: Planner, options: PlanOptions) -> None:
    replace, targets = options.replace, [*options.targets, *options.excludes, *options.delete_first]
    if planner.errors or not (replace or targets):
        return
    nodes = [decision.address for decision in planner.decisions]
    known = [*planner.items, *planner.tracker.objects, *(record.address for record in planner.tracker.unread)]
    wrong = [(pattern, nodes) for pattern in replace if not any(matches(node, pattern) for node in nodes)]
    wrong += [(target, known) for target in targets if not any(matches(address, target) for address in known)]
    for address, choices in wrong:
        planner.errors.append(
            InputError(f"the stack has no resource '{address}'", hint=closest(address, choices))
        )


def _check_frozen_scopes(rollouts: Rollouts) -> None:
    planner = rollouts.planner
    scopes = (item for item in planner.items.values() if isinstance(item, Expanded))
    frozen = {item.address: item.scope for item in scopes if not item.scope.may_update}
    changing = (address for address, item in rollouts.changing.items() if item.diffs or not item.keep)
    leaving = (tracked.record.address for tracked in rollouts.conflicts.leaving if tracked.was_usable)
    for address in (*changing, *leaving) if frozen else ():
        for scope in ancestry(address):
            if scope in frozen and scope in planner.tracker.scopes and _was_completed(planner, scope):
                message = f"it would have to be updated, since {address} changes"
                hint = "the environment's restricted_actions forbid that"
                planner.errors.append(Refused(Problem(message, frozen.pop(scope).locate(()), scope, hint)))


def _was_completed(planner: Planner, scope: str) -> bool:
    """A create that was cut short may be finished."""
    return not planner.tracker.scopes[scope].memo.get(UNFINISHED)


def _limit(work_plan: WorkPlan, options: PlanOptions) -> None:
    is_limited = bool(options.targets or options.excludes)
    work_plan.partial, work_plan.left_out = is_limited or bool(options.spared), set(options.spared)
    if not is_limited:
        return
    planner, steps, turns = work_plan.planner, work_plan.steps, work_plan.turns
    pending = {*planner.deferred, *(decision.address for decision in planner.changing)}
    pending |= {tracked.record.address for tracked in work_plan.conflicts.leaving if tracked.exists}
    if options.targets:
        steps.keep_only([step for step in steps.order if _is_target(step, options.targets, turns.rollouts)])
    unasked = {
        at for at, item in planner.items.items() if isinstance(item, Expanded) and item.is_out_of_reach
    }
    unasked |= {r.address for r in planner.tracker.unread if unasked.isdisjoint(ancestry(r.address))}
    pending |= unasked
    excluded = unasked | {address for address in pending if matches_any(address, options.excludes)}
    for address in sorted(unasked):
        work_plan.tracker.notice(f"{address}: it is excluded, so its region or cloud was not asked about it")
    steps.leave_out(
        [step for step in steps.order if step.address in excluded and step.task is not Task.DRAINED]
    )
    turns.rollouts.keep_only({turns.of_step[step] for step in steps.order if step.task is Task.OPEN})
    work_plan.left_out |= pending - {step.address for step in steps.order if step.task is not Task.DRAINED}
    if waiting := sorted(work_plan.left_out):
        listed = ", ".join(waiting[:8]) + " and more" * (len(waiting) > 8)
        flags = " or ".join(["--target"] * bool(options.targets) + ["--exclude"] * bool(options.excludes))
        work_plan.tracker.notice(f"changes to {listed} are left waiting for an apply without {flags}")


def _is_target(step: Step, targets: Collection[str], rollouts: Rollouts) -> bool:
    is_temporary = (
        step.tracked and step.tracked.record.temporary and not rollouts.is_left_unfinished(step.address)
    )
    return step.task in (Task.CONVERGE, Task.REMOVE) and bool(
        is_temporary or matches_any(step.address, targets)
    )


def _describe(work_plan: WorkPlan) -> None:
    planner, scrubber = work_plan.planner, work_plan.tracker.context.scrubber
    changing = {item.address: item for item in planner.decisions if item.action and not item.errors}
    replaced = {decision.old for decision in planner.decisions}
    chains = Chains()
    for step in work_plan.steps.order:
        tracked = step.tracked
        if (
            step.task is Task.CONVERGE
            and (decision := changing.get(step.address))
            and not decision.skip_reason
        ):
            change = describe(decision, scrubber)
            goes_down = change.goes_down or decision.keep in work_plan.conflicts.releases
            work_plan.changes[step] = replace(change, chain=chains.of(decision), goes_down=goes_down)
        elif step.task is Task.REMOVE and tracked and tracked not in replaced and not tracked.record.external:
            is_news = tracked.record.current and tracked.record.id and step.address not in planner.items
            if tracked.exists or is_news:
                early = tracked in work_plan.conflicts.early
                policy = tracked.policy
                heirs = (
                    work_plan.conflicts.heirs(tracked) if work_plan.conflicts.is_handed_over(tracked) else ()
                )
                work_plan.changes[step] = describe_removal(
                    tracked, policy, scrubber, early=early, heirs=heirs
                )


def _remark(work_plan: WorkPlan, options: PlanOptions) -> None:
    planner, tracker = work_plan.planner, work_plan.tracker
    for decision in planner.decisions:
        if decision.node.ownership is Ownership.OWNED and decision.address not in work_plan.left_out:
            for remark in planner.decider.remarks(decision):
                tracker.notice(f"{decision.address}: {remark}")
    for tracked in planner.unclaimed:
        tracker.notice(
            f"{tracked.record.address}: it came from another stack, and is left as it is until a template declares it"
        )
    work_plan.renames = dict(look_alikes(planner, work_plan.conflicts.leaving))
    for old, new in work_plan.renames.items():
        hint = f"to keep the object, first run: hotplate move {shlex.join((tracker.context.stack, old, new))}"
        tracker.notice(f"{new} looks like {old} under a new name; {hint}")
    replaced = [item.address for item in planner.decisions if item.old or (item.keep and item.keep.is_new)]
    for pattern in options.delete_first:
        if not any(matches(address, pattern) for address in replaced):
            tracker.notice(f"--delete-first has no effect on '{pattern}', which is not being replaced")
