"""Planning from end to end: passes until nothing is left to ask, then the steps, then the last checks."""

import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import field, replace
from functools import partial

from hotplate.model.abilities import Guarded
from hotplate.model.classes import dataclass
from hotplate.model.errors import (
    HotplateError,
    InputError,
    Place,
    Problem,
    Refused,
    closest,
    merged,
    same_kind,
)
from hotplate.model.graph import SEPARATOR, Graph, Ownership, ancestry, matches, matches_any
from hotplate.model.live import Condition
from hotplate.model.plan import Action, Change, Outcome, Plan, Status
from hotplate.model.records import Policy
from hotplate.model.scrub import Scrubber
from hotplate.model.tasks import gather
from hotplate.model.values import NotKnownYet
from . import directives
from .changes import describe, describe_removal
from .conflicts import Conflicts
from .decision import UNFINISHED, Decision, Expanded
from .explain import Chains, look_alikes
from .hooks import Hooks
from .inputs import Naming
from .lacks import refuse_what_is_lacking
from .planner import Assumptions, Planner
from .resolver import Resolver
from .rollouts import Rollouts
from .steps import Edge, Step, Steps, Task
from .tracker import Context, Tracked, Tracker
from .turns import Turns


@dataclass(frozen=True)
class PlanOptions:
    """How the user wants a plan to differ from the usual."""

    replace: Collection[str] = ()  # like `targets`
    targets: Collection[str] = ()
    delete_first: Collection[str] = ()  # like `targets`: addresses, scopes or globs
    spared: frozenset[str] = frozenset()  # addresses that are taken as they stand
    excludes: Collection[str] = ()  # like `targets`
    naming: Naming = field(default_factory=Naming)
    resumes_rollouts: bool = True  # if not, a member that an earlier run left unproven stays so

    def is_chosen(self, address: str) -> bool:
        is_target = not self.targets or matches_any(address, self.targets)
        return is_target and not matches_any(address, self.excludes)


@dataclass
class WorkPlan:
    """A plan with all that is needed to carry it out. Unlike `plan`, it holds secrets."""

    planner: Planner
    conflicts: Conflicts
    steps: Steps
    turns: Turns
    hooks: Hooks
    partial: bool = False  # it was limited to some addresses
    changes: dict[Step, Change] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)  # addresses with a change that the limit excludes
    renames: dict[str, str] = field(default_factory=dict)
    first: list[Change] = field(default_factory=list)  # moves and imports, which come before every step

    @property
    def tracker(self) -> Tracker:
        return self.planner.tracker

    @property
    def plan(self) -> Plan:
        warnings = () if self.partial else self.planner.warnings
        notices = (
            *self.tracker.notices,
            *(self.tracker.context.scrubber.text(str(entry)) for entry in warnings),
        )
        changes = (*self.first, *(self.changes[step] for step in self.steps.order if step in self.changes))
        addresses = {
            tracked.live.id: ("the old " if tracked in self.conflicts.leaving else "")
            + tracked.record.address
            for tracked in self.tracker.all_objects()
            if tracked.resource.kind
            and tracked.live.id
            and tracked.live.id != tracked.record.inputs.get("name")
        }
        rollouts, planned = self.turns.rollouts, {step.address for step in self.changes}
        return Plan(
            self.tracker.context.stack,
            changes,
            tuple(address for address in self.planner.deferred if address not in self.left_out),
            tuple(dict.fromkeys(notices)),
            addresses,
            self.renames,
            self.tracker.former_addresses(),
            tuple(self.turns.of_step[step].batch for step in self.steps.order if step.task is Task.OPEN),
            tuple(self.hooks.of_step[step] for step in self.steps.order if step in self.hooks.of_step),
            (*rollouts.warnings, *rollouts.emptied_pools(self.turns.paced_turn_of, planned)),
        )

    def affected(self) -> Iterator[tuple[Tracked, Change]]:
        """Each change that is to a recorded object, with that."""
        for step, change in self.changes.items():
            item = self.planner.items.get(step.address)
            if tracked := step.tracked or (item.old or item.keep if isinstance(item, Decision) else None):
                yield tracked, change

    def raise_errors(self) -> None:
        """For those who want all or nothing. Otherwise a node with errors fails by itself."""
        _raise_errors(self.planner, of_items=True)

    def preview(self) -> dict[str, Outcome]:
        """What would become of each node, for a dry run."""
        outcomes: dict[str, Outcome] = {}
        scrubber = self.tracker.context.scrubber
        for step in self.steps.order:
            decision = self.planner.items.get(step.address)
            if step.task is not Task.CONVERGE or not isinstance(decision, Decision):
                continue
            failed = [
                other.address
                for other, edge in step.waits_for.items()
                if edge is not Edge.AFTER
                and other.address in outcomes
                and outcomes[other.address].status in (Status.FAILED, Status.BLOCKED)
            ]
            problems = tuple(scrubber.problem(entry) for error in decision.errors for entry in error.problems)
            if failed:
                outcome = Outcome(Status.BLOCKED, reason=", ".join(sorted(failed)))
            elif decision.skip_reason:
                outcome = Outcome(Status.SKIPPED, reason=decision.skip_reason)
            elif problems:
                outcome = Outcome(Status.FAILED, problems=problems)
            else:
                status = Status.CHANGED if decision.action else Status.UNCHANGED
                outcome = Outcome(status, self.changes.get(step), findings=decision.findings(scrubber))
            outcomes[step.address] = outcome
        return outcomes


def _offline(graph: Graph, scrubber: Scrubber | None = None) -> Planner:
    async def no_target(key: str | None) -> None:
        raise AssertionError("validating connects to nothing")

    tracker = Tracker(Context(no_target, scrubber=scrubber or Scrubber()))
    return Planner(tracker, graph, Resolver(tracker, offline=True)).run()


def validate(graph: Graph) -> list[Problem]:
    """Check all that can be checked without a cloud. Raises InputError, or gives the warnings."""
    planner = _offline(graph)
    _check_outputs(planner)
    _check_directives(planner)
    _raise_errors(planner, of_items=True)
    return [planner.tracker.context.scrubber.problem(warning) for warning in dict.fromkeys(planner.warnings)]


def secrets_in(graph: Graph, scrubber: Scrubber | None = None) -> tuple[bool, bool]:
    """Whether it is given any secret, and whether applying it would generate one. `scrubber` learns them."""
    planner = _offline(graph, scrubber)
    resources = (decision.wanted.resource for decision in planner.decisions if decision.wanted)
    return planner.tracker.context.scrubber.has_secrets, any(
        Guarded.of(item).makes_secret() for item in resources
    )


async def plan(tracker: Tracker, graph: Graph, options: PlanOptions | None = None) -> WorkPlan:
    """Reads, and never writes. Raises for faults of the graph as a whole; see `WorkPlan.raise_errors`."""
    options = options or PlanOptions()
    if tracker.unread and not options.excludes:  # as in the rollback of a run that had them
        options = replace(options, excludes=tracker.excludes)
    rollouts = await _settle(tracker, graph, options)
    planner, conflicts = rollouts.planner, rollouts.conflicts
    _check_outputs(planner)
    _check_addresses(planner, options)
    _check_directives(planner)
    await gather(*(_blame_the_target(tracker, item) for item in planner.decisions if item.written))
    _check_frozen_scopes(rollouts)
    _raise_errors(planner, of_items=False)
    hooks = Hooks(turns := Turns(rollouts))

    def surround(steps: Steps, own: list[Step]) -> list[Step]:
        gates = turns.lower(steps)
        return gates + hooks.lower(steps, own + gates)

    work_plan = WorkPlan(planner, conflicts, Steps(planner, conflicts, surround), turns, hooks)
    _limit(work_plan, options)
    await gather(*(check() for check in _preflights(work_plan)))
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


def _check_outputs(planner: Planner) -> None:
    """As in Heat, a faulty one stops nothing. Nothing is fetched, and nothing counts as consumed."""
    resolver = planner.resolver
    consumed, was_offline, resolver.consumed, resolver.offline = resolver.consumed, resolver.offline, {}, True
    for value in planner.outputs(planner.graph.outputs).values():
        planner.warnings += value.problems if isinstance(value, HotplateError) else ()
    resolver.offline, resolver.consumed = was_offline, consumed


def _is_target(step: Step, targets: Collection[str], rollouts: Rollouts) -> bool:
    is_temporary = (
        step.tracked and step.tracked.record.temporary and not rollouts.is_left_unfinished(step.address)
    )
    return step.task in (Task.CONVERGE, Task.REMOVE) and bool(
        is_temporary or matches_any(step.address, targets)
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


def _check_directives(planner: Planner) -> None:
    is_sound = not (planner.errors or any(item.errors for item in planner.items.values()))
    if is_sound and (problems := list(directives.faults(planner.graph.directives, planner.resolver))):
        planner.errors.append(InputError(problems))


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


def _raise_errors(planner: Planner, *, of_items: bool) -> None:
    item_errors = [error for item in planner.items.values() for error in item.errors]
    if planner.errors or (of_items and item_errors):
        error = merged([*planner.errors, *item_errors])
        error.problems = [
            planner.tracker.context.scrubber.problem(problem) for problem in _folded(error.problems)
        ]
        error.problems.sort(key=lambda problem: (problem.place.file or "", problem.place.line or 0))
        raise error


def _folded(problems: list[Problem]) -> Iterator[Problem]:
    """A fault in a template that a group repeats is told once."""
    alike: dict[object, list[Problem]] = defaultdict(list)
    for problem in problems:
        is_member = problem.place.line and SEPARATOR in (problem.address or "")
        alike[replace(problem, address=None) if is_member else problem].append(problem)
    for first, *rest in alike.values():
        yield replace(first, message=f"{first.message} (and so for {len(rest)} more)") if rest else first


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


async def _blame_the_target(tracker: Tracker, decision: Decision) -> None:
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


def _preflights(work_plan: WorkPlan) -> Iterator[Callable[[], Awaitable[None]]]:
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


GRAVITY = {
    None: 0,
    Action.CREATE: 1,
    Action.UPDATE: 1,
    Action.RESIZE: 2,
    Action.REBUILD: 3,
    Action.REPLACE: 4,
}


def exceeds(change: Change, approved: Change | None) -> bool:
    """Whether a change does harm that the approved one at its address did not."""
    if change.action in (Action.CREATE, Action.UPDATE, Action.RETAIN) or change._temporary:
        return False
    if approved is None or (change.erases_data and not approved.erases_data):
        return True
    if change.action is Action.DELETE:
        return approved.action not in (Action.DELETE, Action.REPLACE)
    return GRAVITY.get(change.action, 0) > GRAVITY.get(approved.action, 0)
