"""Completing the records of objects whose template is known to be the one that they were made from."""

from collections.abc import Sequence

from hotplate.model.fields import Effect
from hotplate.model.graph import Graph
from hotplate.model.live import UNDECLARED
from hotplate.model.values import has_unknown
from .decision import Decision
from .planner import Planner
from .planning import plan
from .takeover import survey
from .tracker import Tracked, Tracker


async def settle_records(tracker: Tracker, graph: Graph, planner: Planner, taken: Sequence[Tracked]) -> None:
    """Afterwards they read as an apply would have left them: what differs in the cloud is drift, and what
    differs in a later template is a change."""
    for tracked in taken:
        tracked.record.memo.pop(UNDECLARED, None)  # Heat gave it the defaults
        if isinstance(decision := planner.items.get(tracked.record.address), Decision):
            _keep_what_was_renamed(planner, decision, tracked)
    planner = await survey(tracker, graph)
    for tracked in taken:
        record, decision = tracked.record, planner.items[tracked.record.address]
        assert isinstance(decision, Decision)
        inputs = planner.decider.inputs
        wanted = inputs.bind(decision.node, inputs.check(decision.node), record, set())
        known = {name: value for name, value in wanted.resource.raw.items() if not has_unknown(value)}
        record.inputs, record.pins = {**record.inputs, **known}, wanted.pins
        record.assumed = [name for name in record.assumed if name not in known]
        tracked.live.resource = decision.node.type(record.inputs)
    work_plan = await plan(tracker, graph)
    for tracked, values in work_plan.planner.resolver.consumed.items():
        tracked.record.attributes = values
    for record in (*tracker.scopes.values(), *(tracked.record for tracked in tracker.all_objects())):
        if record.address in work_plan.steps.at:
            record.requires = work_plan.steps.dependencies_to_record(record.address)


def _keep_what_was_renamed(planner: Planner, decision: Decision, tracked: Tracked) -> None:
    """A name that has since moved on to another image is no reason to erase a server."""
    written = planner.decider.inputs.check(decision.node).resource.raw
    for name, diff in decision.diffs.items():
        kind, text = decision.node.type.fields[name].refers, written.get(name)
        is_name = kind and isinstance(text, str) and text != diff.after
        if kind and is_name and diff.effect >= Effect.REBUILD and isinstance(diff.before, str):
            tracked.record.pins[f"{kind.name}:{text}"] = diff.before
            tracked.live.warn(f"its {name} is {diff.before}, and is taken to be what '{text}' once meant")
