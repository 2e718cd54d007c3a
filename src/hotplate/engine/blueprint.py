"""Planning from end to end: passes until nothing is left to ask, then the steps, then the last checks."""

import shlex
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

from ..model.errors import HotplateError, InputError, Place, Problem, Refused, closest, merged, same_kind
from ..model.graph import SEPARATOR, Graph, Ownership
from ..model.live import Condition
from ..model.plan import Action, Change, Outcome, Plan, Status
from ..model.records import Policy
from ..model.values import NotKnownYet
from ..tasks import gather
from .changes import describe, describe_removal
from .conflicts import Conflicts
from .decision import Decision
from .explain import Chains, look_alikes
from .planner import Planner
from .resolver import Resolver
from .steps import Edge, Step, Steps, Task
from .world import Context, Tracked, World


@dataclass
class Blueprint:
    """A plan with all that is needed to carry it out. Unlike `plan`, it holds secrets."""

    planner: Planner
    conflicts: Conflicts
    steps: Steps
    partial: bool = False  # it was limited to some addresses
    changes: dict[Step, Change] = field(default_factory=dict)

    @property
    def world(self) -> World:
        return self.planner.world

    @property
    def plan(self) -> Plan:
        warnings = () if self.partial else self.planner.warnings
        notices = (*self.world.notices, *(self.world.context.scrubber.text(str(entry)) for entry in warnings))
        changes = tuple(self.changes.values())
        addresses = {
            tracked.live.id: ("the old " if tracked in self.conflicts.leaving else "")
            + tracked.record.address
            for tracked in self.world.all_objects()
            if tracked.resource.kind
            and tracked.live.id
            and tracked.live.id != tracked.record.inputs.get("name")
        }
        return Plan(
            self.world.context.stack,
            changes,
            tuple(self.planner.deferred),
            tuple(dict.fromkeys(notices)),
            addresses,
        )

    def raise_errors(self) -> None:
        """For those who want all or nothing. Otherwise a node with errors fails by itself."""
        _raise_errors(self.planner, of_items=True)

    def preview(self) -> dict[str, Outcome]:
        """What would become of each node, for a dry run."""
        outcomes: dict[str, Outcome] = {}
        scrubber = self.world.context.scrubber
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


def validate(graph: Graph) -> list[Problem]:
    """Check all that can be checked without a cloud. Raises InputError, or gives the warnings."""

    async def no_target(key: str | None) -> None:
        raise AssertionError("validating connects to nothing")

    world = World(Context(no_target))
    planner = Planner(world, graph, {}, {}, Resolver(world, offline=True)).run()
    planner.outputs(graph.outputs)
    _raise_errors(planner, of_items=True)
    return [world.context.scrubber.problem(warning) for warning in dict.fromkeys(planner.warnings)]


async def plan(
    world: World, graph: Graph, *, replace: Collection[str] = (), targets: Collection[str] = ()
) -> Blueprint:
    """Reads, and never writes. Raises for faults of the graph as a whole; see `Blueprint.raise_errors`."""
    done = {tracked.record.address for tracked in world.all_objects() if tracked.is_new}
    forced = {address: "a replacement was asked for" for address in replace if address not in done}
    links: dict[str, set[str]] = defaultdict(set)
    released: set[str] = set()
    while True:
        planner = Planner(world, graph, forced, links, Resolver(world), released).run()
        if new_links := planner.new_links():
            for address, publishers in new_links.items():
                links[address] |= publishers
        elif planner.resolver.questions:
            await world.ask(planner.resolver.questions)
        else:
            conflicts = Conflicts(planner)
            letting_go = {tracked.record.address for tracked in conflicts.releases}
            if conflicts.forced.keys() <= forced.keys() and letting_go <= released:
                break
            forced, released = conflicts.forced | forced, released | letting_go
    _check_outputs(planner)
    _check_addresses(planner, replace, targets)
    _raise_errors(planner, of_items=False)
    blueprint = Blueprint(planner, conflicts, Steps(planner, conflicts), partial=bool(targets))
    if targets:
        blueprint.steps.keep_only([step for step in blueprint.steps.order if _is_target(step, targets)])
    await gather(*(check() for check in _preflights(blueprint)))
    _describe(blueprint)
    for old, new in look_alikes(planner, conflicts.leaving):
        hint = f"to keep the object, first run: hotplate move {shlex.join((world.context.stack, old, new))}"
        world.notice(f"{new} looks like {old} under a new name; {hint}")
    return blueprint


def _check_outputs(planner: Planner) -> None:
    """For wrong attribute names and the like. Nothing is fetched, and nothing counts as consumed."""
    resolver = planner.resolver
    consumed, resolver.consumed = resolver.consumed, {}
    resolver.offline = True
    planner.outputs(planner.graph.outputs)
    resolver.offline, resolver.consumed = False, consumed


def _matches(address: str, pattern: str) -> bool:
    return address == pattern or address.startswith(pattern + SEPARATOR) or fnmatchcase(address, pattern)


def _is_target(step: Step, targets: Collection[str]) -> bool:
    return step.task in (Task.CONVERGE, Task.REMOVE) and any(
        _matches(step.address, target) for target in targets
    )


def _check_addresses(planner: Planner, replace: Collection[str], targets: Collection[str]) -> None:
    if planner.errors or not (replace or targets):
        return
    nodes = [decision.address for decision in planner.decisions]
    known = [*planner.items, *planner.world.objects]
    wrong = [(address, nodes) for address in replace if address not in nodes]
    wrong += [
        (target, known) for target in targets if not any(_matches(address, target) for address in known)
    ]
    for address, options in wrong:
        planner.errors.append(
            InputError(f"the stack has no resource '{address}'", hint=closest(address, options))
        )


def _raise_errors(planner: Planner, *, of_items: bool) -> None:
    item_errors = [error for item in planner.items.values() for error in item.errors]
    if planner.errors or (of_items and item_errors):
        error = merged([*planner.errors, *item_errors])
        error.problems = [
            planner.world.context.scrubber.problem(problem) for problem in _folded(error.problems)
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


async def preflight(world: World, decision: Decision) -> None:
    """The type's own last checks before a write."""
    assert decision.wanted
    resource = decision.wanted.resource
    if decision.old:
        await _preflight_removal(decision.old)
    if decision.keep:
        await resource.preflight(decision.keep.live, decision.diffs)
    elif decision.node.ownership is not Ownership.ABSENT:
        live = world.live(resource, await world.context.connect(decision.node.target), decision.address)
        live.metadata, live.was_ready = decision.wanted.metadata, False
        # The object that is being replaced holds its name and more until then, which is no obstacle.
        live.replaces = decision.old.live if decision.old else None
        decision.checked = live
        await resource.preflight(live, None)


async def _preflight_removal(tracked: Tracked) -> None:
    if tracked.exists and tracked.policy is not Policy.RETAIN:
        if tracked.policy is Policy.SNAPSHOT and tracked.condition is Condition.BROKEN:
            hint = "repair it, or apply the template with deletion_policy Delete or Retain for it"
            raise Refused(
                "it is broken, so the snapshot that its deletion_policy asks for cannot be taken", hint=hint
            )
        await tracked.resource.preflight_delete(tracked.live)


def _preflights(blueprint: Blueprint) -> Iterator[Callable[[], Awaitable[None]]]:
    planner = blueprint.planner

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
    for step in blueprint.steps.order:
        item, tracked = planner.items.get(step.address), step.tracked
        if step.task is Task.CONVERGE and isinstance(item, Decision) and item.action and not item.errors:
            check = partial(preflight, planner.world, item)
            yield guarded(check, item.errors, item.node.locate(()), step.address)
        elif step.task is Task.REMOVE and tracked and tracked.exists and tracked not in replaced:
            yield guarded(partial(_preflight_removal, tracked), planner.errors, Place(), step.address)


def _describe(blueprint: Blueprint) -> None:
    planner, scrubber = blueprint.planner, blueprint.world.context.scrubber
    changing = {item.address: item for item in planner.decisions if item.action and not item.errors}
    replaced = {decision.old for decision in planner.decisions}
    chains = Chains()
    for step in blueprint.steps.order:
        tracked = step.tracked
        if (
            step.task is Task.CONVERGE
            and (decision := changing.get(step.address))
            and not decision.skip_reason
        ):
            blueprint.changes[step] = replace(describe(decision, scrubber), chain=chains.of(decision))
        elif step.task is Task.REMOVE and tracked and tracked not in replaced and not tracked.record.external:
            is_news = tracked.record.current and tracked.record.id and step.address not in planner.items
            if tracked.exists or is_news:
                early = tracked in blueprint.conflicts.early
                policy = tracked.policy
                blueprint.changes[step] = describe_removal(tracked, policy, scrubber, early=early)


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
    if change.action in (Action.CREATE, Action.UPDATE, Action.RETAIN):
        return False
    if approved is None or (change.erases_data and not approved.erases_data):
        return True
    if change.action is Action.DELETE:
        return approved.action not in (Action.DELETE, Action.REPLACE)
    return GRAVITY.get(change.action, 0) > GRAVITY.get(approved.action, 0)
