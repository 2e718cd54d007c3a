"""One pure pass over a graph, in the order of its dependencies, expanding scopes on the way."""

import heapq
import uuid
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import HotplateError, InputError, Problem, same_kind
from hotplate.model.expressions import Ref, dependencies, evaluate
from hotplate.model.graph import (
    SEPARATOR,
    Graph,
    Item,
    Lookup,
    Node,
    Ownership,
    Scope,
    ScopeState,
    ancestry,
    parent_address,
)
from hotplate.model.plan import Action
from hotplate.model.records import Policy, Target, TargetKey
from hotplate.model.values import Json, Unknown, leaves, undescribed
from . import placing
from .decider import Decider
from .decision import Decision, Expanded
from .inputs import Inputs, Naming, evaluate_map
from .resolver import Resolver
from .tracker import Tracked, Tracker


def entry(scope: str) -> str:
    """The point at which a scope has its inputs. Its own address is the point at which its members are done."""
    return scope + SEPARATOR


def order_only(item: Item) -> set[str]:
    guard = item.guard if isinstance(item, Node) else None
    return {*item.after, *item.follows, *(guard.onchanges + guard.onfail if guard else ())}


@dataclass(frozen=True)
class Assumptions:
    """What was asked for, and what earlier passes have found out."""

    forced: Mapping[str, str] = field(default_factory=dict)  # address -> why it must be replaced
    # Dependencies on the nodes that give objects their names.
    named_by: Mapping[str, set[str]] = field(default_factory=dict)
    released: frozenset[str] = frozenset()  # addresses that are disconnected for a while
    ceded: Mapping[str, frozenset[str]] = field(default_factory=dict)  # see `Handovers`
    spared: frozenset[str] = frozenset()  # addresses whose changes are left for a later run
    naming: Naming = field(default_factory=Naming)
    spares: Mapping[str, int] = field(default_factory=dict)  # how many temporary members each group has


class Planner:
    def __init__(
        self, tracker: Tracker, graph: Graph, resolver: Resolver, assumptions: Assumptions | None = None
    ) -> None:
        self.assumptions = assumptions = assumptions or Assumptions()
        self.tracker = tracker
        self.graph = graph
        self.resolver = resolver
        inputs = Inputs(resolver, graph.directives, assumptions.naming)
        self.decider = Decider(resolver, inputs, assumptions.forced, assumptions.ceded)
        self.items = resolver.items
        self.errors: list[HotplateError] = [InputError(graph.problems)] if graph.problems else []
        self.warnings = list(graph.warnings)
        self._links = assumptions.named_by
        self._stale: dict[str, set[str]] = {}  # by id
        self._members = tracker.members()
        real = (t.record for t in tracker.all_objects() if assumptions.spares and not t.record.temporary)
        self._real = {scope for record in real for scope in ancestry(record.address)}
        self._lookups: list[tuple[TargetKey, Lookup]] = [(None, lookup) for lookup in graph.lookups]
        self._known: dict[str, tuple[int, Item, set[str]]] = {}
        self._unmet: dict[str, set[str]] = {}
        self._waiting_for: dict[str, list[str]] = defaultdict(list)
        self._done: set[str] = set()
        self._ready: list[tuple[int, str]] = []

    def run(self) -> "Planner":
        self.tracker.context.scrubber.learn(list(self.graph.secrets))
        self.tracker.peers.clear()
        self._add(self.graph.items)
        while self._ready:
            _, address = heapq.heappop(self._ready)
            _, item, requires = self._known[address]
            if isinstance(item, Node):
                self._plan_node(item, requires)
            elif address not in self.items:
                assert isinstance(item, Scope)
                self._enter(item, requires)
                continue
            self._finish(address)
        if self._unmet:
            self.errors.append(InputError(self._explain_deadlock()))
        self._check_lookups()
        self.warnings += self.decider.inputs.warnings
        return self

    def outputs(self, names: Iterable[str]) -> dict[str, Any]:
        """One that is faulty has its error as its value."""
        values = {}
        for name in names:
            try:
                values[name] = undescribed(evaluate(self.graph.outputs[name], self.resolver))
            except HotplateError as error:
                values[name] = same_kind(error, (p.at(address=f"output {name}") for p in error.problems))
        return values

    def new_links(self) -> dict[str, set[str]]:
        """Names that were looked up in the cloud, though a node that came later gives them."""
        inputs = self.decider.inputs
        links = defaultdict(set)
        for node, name in inputs.looked_up:
            publisher = inputs.publishers.get(name)
            is_new = (
                publisher and publisher != node.address and publisher not in self._links.get(node.address, ())
            )
            if publisher and is_new and node.ownership is Ownership.OWNED:
                links[node.address].add(publisher)
        return links

    # Order

    def _add(self, items: Sequence[Item]) -> None:
        for item in items:
            requires = {*item.requires, *dependencies(item.inputs), *self._links.get(item.address, ())}
            if isinstance(item, Node):
                requires.update(dependencies(item.metadata))
            self._known[item.address] = len(self._known), item, requires
            self._wait(item.address, requires | order_only(item))

    def _wait(self, address: str, others: set[str]) -> None:
        if unmet := others - self._done:
            self._unmet[address] = unmet
            for other in unmet:
                self._waiting_for[other].append(address)
        else:
            heapq.heappush(self._ready, (self._known[address][0], address))

    def _finish(self, address: str) -> None:
        self._done.add(address)
        for waiter in self._waiting_for.pop(address, ()):
            self._unmet[waiter].discard(address)
            if not self._unmet[waiter]:
                del self._unmet[waiter]
                heapq.heappush(self._ready, (self._known[waiter][0], waiter))

    def _explain_deadlock(self) -> list[Problem]:
        problems = [
            Problem(
                f"it depends on '{other}', which is not declared", self._known[address][1].locate(()), address
            )
            for address, unmet in self._unmet.items()
            for other in sorted(unmet - self._known.keys())
        ]
        if problems:
            return problems
        trail: dict[str, int] = {}
        address = next(iter(self._unmet))
        while address not in trail:
            trail[address] = len(trail)
            address = min(self._unmet[address])
        cycle = [*list(trail)[trail[address] :], address]
        if len(cycle) > 12:
            cycle[6:-3] = ["..."]
        message = f"these depend on each other in a cycle: {' -> '.join(cycle)}"
        return [
            Problem(message, self._known[address][1].locate(()), address, "remove one of the dependencies")
        ]

    # Items

    def _policy(self, item: Node | Scope) -> Policy:
        if item.temporary:
            return Policy.DELETE
        parent = self.items.get(parent_address(item.address)) if SEPARATOR in item.address else None
        return Policy.RETAIN if parent and parent.policy is Policy.RETAIN else item.policy

    def _plan_node(self, node: Node, requires: set[str]) -> None:
        is_spared = node.address in self.assumptions.spared
        decision = (
            self.decider.as_it_stands(node) if is_spared else self.decider.decide(node, self._policy(node))
        )
        self.items[node.address] = decision
        decision.requires |= requires
        self._note_disturbance(decision)
        if decision.wanted and node.ownership is Ownership.OWNED and not node.external_id:
            self.tracker.peers.add(decision.reference, decision.wanted.resource)
            self.tracker.peers.diffs[decision.reference] = decision.diffs
            effects = {name: diff.effect for name, diff in decision.diffs.items()}
            self.tracker.peers.effects[decision.reference] = effects
        if node.guard:
            self._preview_guard(decision)
        # In a real run, a guard has yet to say whether its node makes anything.
        is_skipped = decision.skip_reason and self.tracker.context.dry_run
        if decision.wanted and node.ownership is not Ownership.ABSENT and not is_skipped:
            self.decider.inputs.publish(node, decision.wanted, self._own_reference(node))

    def _note_disturbance(self, decision: Decision) -> None:
        """So that whoever consumes the attributes that change is planned with them unknown."""
        kind = decision.node.type
        if not (decision.keep and decision.wanted):
            return
        if decision.address in self.assumptions.released:
            wired = (field for field in kind.fields.values() if field.is_referring)
            decision.disturbed = {"show", *(name for field in wired for name in (field.name, *field.affects))}
        is_sensitive = (kind.mirrors or kind.undone_by) and self._stale
        for leaf in leaves(decision.wanted.resource.raw) if is_sensitive else ():
            if undoing := sorted(self._stale.get(leaf, set()).intersection(kind.undone_by)):
                decision.disturb(kind.undone_by[undoing[0]])
            for name in self._stale.get(leaf, set()) & kind.mirrors.keys():
                decision.disturbed.update(kind.mirrors[name])
        if stale := (decision.stale or set()) | decision.disturbed:
            self._stale[decision.keep.live.id] = stale

    def _own_reference(self, node: Node) -> Any:
        return (
            None
            if node.type.reference_attribute or not node.type.kind
            else self.resolver.reference(Ref(node.address))
        )

    def _preview_guard(self, decision: Decision) -> None:
        """What the guard would say if everything before it went as planned."""
        guard = decision.node.guard
        assert guard
        others = [self.items[address] for address in guard.onchanges + guard.onfail]
        running = {
            item.address: item for item in others if isinstance(item, Decision) and not item.skip_reason
        }
        changed = {address for address, item in running.items() if item.action and not item.errors}
        failed = {address for address, item in running.items() if item.errors}
        decision.skip_reason = guard.verdict(changed, failed)
        if (
            guard.skip_reason
            and not decision.skip_reason
            and not self.resolver.offline
            and self.tracker.context.dry_run
        ):
            try:
                answer = self.resolver.ask(("guard", decision.address), guard.skip_reason)
                decision.skip_reason = None if isinstance(answer, Unknown) else answer
            except HotplateError as error:
                decision.errors.append(error)

    def _enter(self, scope: Scope, requires: set[str]) -> None:
        self.items[scope.address] = expanded = self.expand(scope, self._policy(scope))
        expanded.requires = requires
        members = expanded.expansion.items if expanded.expansion else ()
        if expanded.expansion:
            self.warnings += expanded.expansion.warnings
            self._lookups += [(expanded.target, lookup) for lookup in expanded.expansion.lookups]
        self._add(members)
        self._wait(scope.address, {member.address for member in members})

    def expand(self, scope: Scope, policy: Policy) -> Expanded:
        record = self.tracker.scopes.get(scope.address)
        scope_id = record.id if record else scope_id_for(self.tracker.context.stack_id, scope.address)
        expanded = Expanded(scope, scope_id, policy)
        memo, spares = record.memo.get("state", {}) if record else {}, self.assumptions.spares
        state = ScopeState(
            scope_id, memo, self._members[scope.address], spares.get(scope.address, 0), self._real
        )
        unknowns = self.resolver.unknowns
        try:
            inputs = evaluate_map(scope, scope.inputs, self.resolver)
            self.tracker.context.scrubber.learn(inputs)
            expanded.uncertain = self.resolver.unknowns > unknowns
            if not isinstance(inputs, Unknown) and self._place(expanded, inputs):
                project = expanded.target.project if isinstance(expanded.target, Target) else None
                expanded.expansion = scope.expand(inputs, replace(state, project=project))
            problems = expanded.expansion.problems if expanded.expansion else ()
            for member in expanded.expansion.items if expanded.expansion else ():
                member.target = member.target or expanded.target
                member.temporary |= scope.temporary
        except HotplateError as error:
            problems = error.problems
        if problems:
            expanded.errors.append(
                InputError(problem.at(scope.locate(()), scope.address) for problem in problems)
            )
        return expanded

    def _place(self, expanded: Expanded, inputs: Json) -> bool:
        """Says whether it is known where its members are."""
        written = placing.written_target(expanded.scope, inputs, self.graph.directives, self.tracker)
        expanded.is_out_of_reach = placing.is_out_of_reach(expanded.address, written, self.tracker)
        if expanded.is_out_of_reach:
            return False
        target = placing.placed(expanded.scope, written, self.resolver)
        if isinstance(target, Unknown):
            return False
        expanded.target = target
        return True

    def _check_lookups(self) -> None:
        inputs = self.decider.inputs
        for target, lookup in self._lookups:
            try:
                if (target, lookup.kind.name, lookup.text) not in inputs.publishers:
                    inputs.look_up(target, lookup.kind, lookup.text)
            except HotplateError as error:
                problems = (
                    Problem(f"{lookup.label}: {p.message}", lookup.place, hint=p.hint) for p in error.problems
                )
                self.errors.append(same_kind(error, problems))

    @property
    def decisions(self) -> list[Decision]:
        return [item for item in self.items.values() if isinstance(item, Decision)]

    @property
    def changing(self) -> list[Decision]:
        """Owned nodes that create or alter an object."""
        return [
            item
            for item in self.decisions
            if item.action not in (None, Action.DELETE) and item.node.ownership is Ownership.OWNED
        ]

    @property
    def unclaimed(self) -> list[Tracked]:
        """Objects that came from another stack, and stay until a template has declared them."""
        came = (tracked for tracked in self.tracker.all_objects() if tracked.record.unclaimed)
        return [t for t in came if t.exists and t.record.current and t.record.address not in self.items]

    @property
    def deferred(self) -> list[str]:
        return [
            address
            for address, item in self.items.items()
            if isinstance(item, Expanded) and not item.expansion and not item.errors
        ]


def scope_id_for(stack_id: str, address: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"hotplate:{stack_id}/{address}"))
