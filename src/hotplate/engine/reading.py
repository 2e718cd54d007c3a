"""Looking at a stack without changing it: drift and outputs."""

from collections.abc import Collection
from typing import Any

from ..model.errors import merged
from ..model.graph import Graph, Node
from ..model.live import Condition
from ..model.plan import Action, Change
from ..model.records import Phase
from ..model.values import Secret, Unknown, map_leaves
from .changes import describe
from .compare import compare
from .decision import ACTIONS, Decision, Wanted
from .planner import Planner
from .resolver import Resolver
from .world import Tracked, World


def drift(world: World) -> list[Change]:
    """What it would take to make each object match its recorded inputs again."""
    changes = []
    for tracked in world.all_objects():
        record = tracked.record
        if record.current and record.phase is Phase.READY and not (record.external and tracked.exists):
            decision = _against_record(tracked)
            if decision.action:
                changes.append(describe(decision, world.context.scrubber))
    return sorted(changes, key=lambda change: change.address)


def _against_record(tracked: Tracked) -> Decision:
    record, resource = tracked.record, tracked.resource
    decision = Decision(Node(address=record.address, inputs=None, type=type(resource)))
    decision.wanted = Wanted(resource, frozenset(record.inputs), record.secret_paths, record.metadata)
    decision.keep = tracked
    if not tracked.exists:
        decision.action, decision.reason = Action.CREATE, "it was deleted outside Hotplate"
        return decision
    health = resource.health(tracked.live)
    if health.condition in (Condition.BROKEN, Condition.VANISHING):
        decision.action = Action.REPLACE
    elif diffs := compare(resource, tracked.live, record):
        decision.diffs, decision.action = diffs, ACTIONS[max(diff.effect for diff in diffs.values())]
    elif health.condition is Condition.UNFINISHED:
        decision.action = Action.UPDATE
    decision.reason = health.reason or None
    if decision.action is Action.REPLACE:
        decision.keep, decision.old = None, tracked
    return decision


class _AsItStands(Planner):
    """Takes every object as it is, whatever its inputs now say."""

    def _plan_node(self, node: Node, requires: set[str]) -> None:
        self.items[node.address] = decision = Decision(node)
        tracked = self.world.current(node.address)
        if tracked and tracked.exists and tracked.record.type == node.type.type_name:
            record = tracked.record
            decision.wanted = Wanted(tracked.resource, frozenset(), record.secret_paths, record.metadata)
            decision.keep = tracked

    def _check_lookups(self, lookups: Any) -> None:
        pass


async def outputs(world: World, graph: Graph, names: Collection[str]) -> dict[str, Any]:
    """Read live. What comes from an object that does not exist is None."""
    while True:
        planner = _AsItStands(world, graph, {}, {}, Resolver(world, frozen=False)).run()
        values = planner.outputs(names)
        if not planner.resolver.questions:
            break
        await world.ask(planner.resolver.questions)
    if planner.errors:
        raise merged(planner.errors)
    return {name: _known(value) for name, value in values.items()}


def _known(value: Any) -> Any:
    if isinstance(value, Secret):
        return Secret(_known(value.value))
    if isinstance(value, list | dict):
        return map_leaves(value, _known)
    return None if isinstance(value, Unknown) else value
