"""Looking at a stack without changing it: drift and outputs."""

from collections.abc import Callable, Collection
from typing import Any, TypeVar

from hotplate.model.abilities import Suspendable
from hotplate.model.errors import merged
from hotplate.model.graph import Graph, Node
from hotplate.model.live import Condition
from hotplate.model.plan import Action, Change
from hotplate.model.records import Phase
from hotplate.model.values import Secret, Unknown, map_leaves
from .changes import describe
from .compare import compare
from .decider import wrong_marker
from .decision import ACTIONS, Decision, Wanted
from .planner import Planner
from .resolver import Resolver
from .tracker import Tracked, Tracker

T = TypeVar("T")


def drift(tracker: Tracker, *, suspended: bool = False) -> list[Change]:
    """What it would take to make each object match its recorded inputs again."""
    changes = []
    for tracked in tracker.all_objects():
        record = tracked.record
        if record.is_moved_away:
            continue
        if record.current and record.phase is Phase.READY and not (record.external and tracked.exists):
            decision = _against_record(tracked, suspended)
            if decision.action:
                changes.append(describe(decision, tracker.context.scrubber))
    return sorted(changes, key=lambda change: change.address)


def _against_record(tracked: Tracked, suspended: bool) -> Decision:
    record, resource = tracked.record, tracked.resource
    decision = Decision(Node(address=record.address, inputs=None, type=type(resource), target=record.target))
    decision.wanted = Wanted(resource, frozenset(record.inputs), record.secret_paths, record.metadata)
    decision.keep = tracked
    if not tracked.exists:
        decision.action = Action.UPDATE if tracked.live.supplanted else Action.CREATE
        decision.reason = tracked.fate
        return decision
    health = resource.health(tracked.live)
    if health.condition in (Condition.BROKEN, Condition.VANISHING):
        decision.action = Action.REPLACE
    elif diffs := compare(resource, tracked.live, record, left_alone=tracked.left_alone):
        decision.diffs, decision.action = diffs, ACTIONS[max(diff.effect for diff in diffs.values())]
    elif health.condition is Condition.UNFINISHED:
        decision.action = Action.UPDATE
    decision.settings = wrong_marker(tracked)
    outage = (
        None
        if suspended and Suspendable.of(resource).is_suspended(tracked.live)
        else Suspendable.of(resource).outage(tracked.live)
    )
    if decision.settings or outage:
        decision.action = decision.action or Action.UPDATE
    decision.reason = health.reason or outage
    if decision.action is Action.REPLACE:
        decision.keep, decision.old = None, tracked
    return decision


class _AsItStands(Planner):
    """Takes every object as it is, whatever its inputs now say."""

    def _plan_node(self, node: Node, requires: set[str]) -> None:
        self.items[node.address] = decision = self.decider.as_it_stands(node)
        decision.requires = requires

    def _check_lookups(self) -> None:
        pass


async def as_it_stands(tracker: Tracker, graph: Graph, look: Callable[[Planner], T]) -> T:
    """`look` runs as often as it takes to have all that it reads fetched."""
    while True:
        planner = _AsItStands(tracker, graph, Resolver(tracker, frozen=False)).run()
        seen = look(planner)
        if not planner.resolver.questions:
            return seen
        await tracker.ask(planner.resolver.questions)


async def outputs(tracker: Tracker, graph: Graph, names: Collection[str]) -> dict[str, Any]:
    """Read live. What comes from an object that does not exist is None, and a faulty one is its error."""
    errors, values = await as_it_stands(
        tracker, graph, lambda planner: (planner.errors, planner.outputs(names))
    )
    if errors:
        raise merged(errors)
    return {name: known(value) for name, value in values.items()}


def known(value: Any) -> Any:
    """With None for each Unknown."""
    if isinstance(value, Secret):
        return Secret(known(value.value))
    if isinstance(value, list | dict):
        return map_leaves(value, known)
    return None if isinstance(value, Unknown) else value
