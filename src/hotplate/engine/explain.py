"""Why a plan is as it is: what leads to each disruptive change, and what looks like a mere rename."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from hotplate.model.expressions import dependencies
from hotplate.model.fields import GENERATED, Effect
from hotplate.model.plan import Action
from hotplate.model.values import Unknown, leaves
from .decision import Decision
from .planner import Planner
from .tracker import Tracked

LONGEST_CHAIN = 8
MOST_PAIRS = 40_000  # beyond this it is no rename that anyone would do by hand


class Chains:
    """Ask in the order of the plan, so that each cause is known before its effects."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[str, ...]] = {}

    def of(self, decision: Decision) -> tuple[str, ...]:
        gravest = max((diff.effect for diff in decision.diffs.values()), default=Effect.NONE)
        fields = decision.node.type.fields
        names = [name for name, diff in decision.diffs.items() if diff.effect is gravest and name in fields]
        chain = max((self._behind(decision, name) for name in names), key=len, default=())
        if len(chain) > LONGEST_CHAIN:
            chain = (chain[0], "...", *chain[3 - LONGEST_CHAIN :])
        self._known[decision.address] = (*chain, decision.address)
        return chain if gravest > Effect.UPDATE else ()

    def _behind(self, decision: Decision, name: str) -> tuple[str, ...]:
        node = decision.node
        keys = (name, *node.type.fields[name].aliases)
        written = [node.inputs.get(key) for key in keys] if isinstance(node.inputs, dict) else node.inputs
        # An id that came in through a nested template's parameter still knows where it is from.
        origins = (leaf.origin for leaf in leaves(decision.diffs[name].after) if isinstance(leaf, Unknown))
        for address in (*origins, *dependencies(written)):
            if address in self._known:
                return self._known[address]
        parameters = sorted({parameter for key in keys for parameter in node.parameters(key)})
        return (f"parameter {', '.join(parameters)}",) if parameters else ()


def look_alikes(planner: Planner, leaving: Iterable[Tracked]) -> Iterator[tuple[str, str]]:
    """Each dropped address whose object matches exactly one new resource, and no other does."""
    dropped = [t for t in leaving if t.exists and t.record.current and t.record.address not in planner.items]
    new = [
        decision for decision in planner.changing if decision.action is Action.CREATE and not decision.reason
    ]
    if len(dropped) * len(new) > MOST_PAIRS:
        return
    matches = defaultdict(list)
    for decision in new:
        alike = [tracked.record.address for tracked in dropped if _is_alike(tracked, decision)]
        if len(alike) == 1:
            matches[alike[0]].append(decision.address)
    yield from ((old, addresses[0]) for old, addresses in matches.items() if len(addresses) == 1)


def _is_alike(tracked: Tracked, decision: Decision) -> bool:
    if not decision.wanted or tracked.record.type != decision.node.type.type_name or tracked.record.external:
        return False
    before, after = tracked.record.inputs, decision.wanted.resource.raw
    fields = decision.node.type.fields
    return all(
        _could_equal(before.get(name), after.get(name))
        for name, field in fields.items()
        if field.effect is Effect.REPLACE or field.default is GENERATED or name == "name"
    )


def _could_equal(before: Any, after: Any) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() == after.keys() and all(_could_equal(before[key], after[key]) for key in before)
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_could_equal, before, after))
    return isinstance(after, Unknown) or bool(before == after)
