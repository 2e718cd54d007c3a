"""The decision for one node. Planning and applying both use it, so a plan cannot differ from its apply."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from hotplate.model.abilities import Guarded, Named, Predictable, Recoverable, Suspendable
from hotplate.model.errors import HotplateError, InputError, Refused, same_kind
from hotplate.model.fields import Effect, Kind
from hotplate.model.graph import Node, Ownership
from hotplate.model.live import Condition, Diff, LiveObject
from hotplate.model.plan import Action, Order
from hotplate.model.records import Phase, Policy, Record
from hotplate.model.values import NotKnownYet, Unknown, has_unknown, leaves
from .compare import compare, is_certain, not_undone
from .decision import ACTIONS, Decision, Wanted, recorded_target
from .inputs import Inputs
from .resolver import Key, Resolver
from .tracker import Tracked

MARKER = "marker"  # among a decision's settings


class Decider:
    def __init__(
        self,
        resolver: Resolver,
        inputs: Inputs,
        forced: Mapping[str, str],
        ceded: Mapping[str, frozenset[str]],
    ) -> None:
        self._ceded = ceded  # address -> dropped fields whose link another resource declares
        self.inputs = inputs
        self._resolver = resolver
        self._tracker = resolver.tracker
        self._forced = forced  # address -> why it must be replaced
        self._last_named: dict[Key, Decision] = {}

    def decide(self, node: Node, policy: Policy, *, anew: bool = False) -> Decision:
        """With `anew`, it is settled that a new object is needed, and only its inputs are worked out."""
        if self._is_moved_away(node):
            return self.as_it_stands(node)
        decision = Decision(node, policy)
        unknowns, checked = self._resolver.unknowns, None
        try:
            checked = self.inputs.check(node)
            if node.ownership is not Ownership.OWNED:
                self._decide_named(decision, checked)
            elif node.external_id is not None:
                self._decide_external(decision, checked)
            elif anew or not self._reuse(decision, checked):
                self._decide_new(decision, checked)
            if decision.action is Action.REPLACE and not (node.may_replace or decision.conditional):
                raise Refused(f"it would have to be replaced: {_causes(decision)}", hint=node.replace_hint)
            if decision.keep and decision.diffs and not (node.may_update or decision.conditional):
                raise Refused(
                    f"it would have to be updated: {', '.join(decision.diffs)}", hint=node.replace_hint
                )
        except HotplateError as error:
            problems = [problem.at(node.locate(()), node.address) for problem in error.problems]
            return Decision(
                node,
                policy,
                written=checked,
                errors=[same_kind(error, problems)],
                uncertain=self._resolver.unknowns > unknowns,
            )
        decision.uncertain |= self._resolver.unknowns > unknowns
        return decision

    def as_it_stands(self, node: Node) -> Decision:
        decision = Decision(node, spared=True)
        tracked = self._tracker.current(node.address)
        if tracked and tracked.exists and tracked.record.type == node.type.type_name:
            record = tracked.record
            decision.wanted = Wanted(tracked.resource, frozenset(), record.secret_paths, record.metadata)
            decision.keep = tracked
        return decision

    def _is_moved_away(self, node: Node) -> bool:
        kept = self.as_it_stands(node).keep if node.external_id is None else None
        return bool(kept and kept.record.is_moved_away)

    # Owned objects

    def _reuse(self, decision: Decision, checked: Wanted) -> bool:
        """Keep the current object if it will do, or else one that an earlier run left at this address."""
        node = decision.node
        candidates = sorted(
            self._tracker.objects.get(node.address, ()),
            key=lambda tracked: (not tracked.record.current, -tracked.record.created),
        )
        for tracked in candidates:
            if not tracked.exists or tracked.record.external:
                continue
            if tracked.record.type == node.type.type_name:
                tracked.declared_policy = decision.policy
            trial = Decision(node, decision.policy)
            self._weigh(trial, checked, tracked)
            if trial.action is not Action.REPLACE and (tracked.record.current or not trial.conditional):
                vars(decision).update(vars(trial), keep=tracked)
                return True
            if tracked.record.current:
                vars(decision).update(vars(trial), old=tracked, requires=set())
                if trial.conditional:
                    break
        return False

    def _weigh(self, decision: Decision, checked: Wanted, tracked: Tracked) -> None:
        node, record = decision.node, tracked.record
        health = tracked.resource.health(tracked.live)
        if record.type != node.type.type_name:
            decision.action, decision.reason = Action.REPLACE, f"it was of type {record.type}"
            return
        if record.target != node.target:
            homes = [target or "the stack's own region" for target in (record.target, node.target)]
            decision.action, decision.reason = Action.REPLACE, f"it moves from {homes[0]} to {homes[1]}"
            return
        decision.wanted = wanted = self.inputs.bind(node, checked, record, decision.requires)
        if health.condition in (Condition.BROKEN, Condition.VANISHING):
            decision.action, decision.reason = Action.REPLACE, health.reason or "it is broken"
            return
        left_alone = wanted.left_alone | self._ceded.get(node.address, frozenset())
        decision.diffs = compare(wanted.resource, tracked.live, record, left_alone=left_alone)
        if lapsed := _lapsed_pins(decision.diffs.values(), record):
            decision.wanted = wanted = self.inputs.bind(node, checked, record, decision.requires, lapsed)
            decision.diffs = compare(wanted.resource, tracked.live, record, left_alone=left_alone)
        wanted.left_alone = left_alone
        decision.settings.update(wrong_marker(tracked) | directive_diffs(wanted, record))
        if record.policy is not decision.policy:
            decision.settings["deletion_policy"] = Diff(
                "deletion_policy", record.policy.value, decision.policy.value
            )
        if record.metadata != wanted.metadata:
            decision.settings["resource metadata"] = Diff(
                "resource metadata", record.metadata, wanted.metadata
            )
        if health.condition is Condition.UNFINISHED or record.phase is not Phase.READY:
            decision.unfinished, decision.reason = True, health.reason or "its creation was cut short"
        elif not record.current:
            decision.reason = "the object that was being replaced is taken back"
        _name_action(decision)
        if why := self._forced.get(node.address) or (not tracked.is_new and _forced_by_type(wanted)):
            decision.action, decision.reason, decision.conditional = Action.REPLACE, why, False

    def remarks(self, decision: Decision) -> Iterator[str]:
        """Where an object that stays is not as a new one would be."""
        if decision.keep and decision.spared and decision.keep.record.is_moved_away:
            owner = decision.keep.record.moving_to
            yield f"it was moved to stack '{owner}', and is only read here; take it out of this template"
        if not (decision.keep and decision.wanted) or decision.keep.record.external:
            return
        if outage := Suspendable.of(decision.keep.resource).outage(decision.keep.live):
            yield outage
        dropped = not_undone(decision.wanted.resource, decision.keep.record)
        meant = Guarded.of(decision.wanted.resource).outlives()
        if names := [name for name in dropped if name not in decision.diffs and name not in meant]:
            loss = decision.keep.loss()
            yield (
                f"it keeps its {', '.join(names)}, though no longer declared; "
                f"--replace {shlex.quote(decision.address)} would make it anew without"
                + (f", and erase {loss}" if loss else "")
            )

    def _decide_new(self, decision: Decision, checked: Wanted) -> None:
        node = decision.node
        decision.wanted = self.inputs.bind(node, checked, None, decision.requires)
        decision.unfinished, decision.settings = (
            False,
            directive_diffs(decision.wanted, decision.old.record if decision.old else None),
        )
        if decision.old:
            decision.order = Order.CREATE_FIRST
            return
        decision.action = Action.CREATE
        gone = self._tracker.current(node.address)
        if gone and gone.record.phase is Phase.READY and not gone.record.external:
            decision.reason, decision.gone = gone.fate, gone

    def _decide_external(self, decision: Decision, checked: Wanted) -> None:
        node, object_id = decision.node, str(decision.node.external_id)
        decision.wanted = checked

        async def read() -> Tracked:
            live = self._tracker.live(
                checked.resource, await self._tracker.context.connect(node.target), node.address
            )
            live.id = object_id
            await checked.resource.refresh(live)
            if live.body is None and node.type.kind:
                with suppress(InputError):  # a sandbox makes up what it is asked for
                    await node.type.kind.resolve(live.target, object_id)
                    await checked.resource.refresh(live)
            record = Record(
                node.address, node.type.type_name, f"external:{node.address}:{object_id}", Phase.READY
            )
            record.id, record.external, record.target = object_id, True, recorded_target(node)
            return Tracked(record, live)

        tracked = self._tracker.current(node.address)
        if tracked and tracked.record.id == object_id:
            tracked.declared_policy = Policy.RETAIN  # it was ours, and from now on is only read
        if not (
            tracked
            and tracked.record.external
            and (tracked.record.id, tracked.record.target) == (object_id, node.target)
        ):
            tracked = self._resolver.ask(("external", node.address, object_id), read)
        if isinstance(tracked, Tracked):
            if not tracked.exists:
                what = node.type.external_noun or f"{node.type.type_name} with the id"
                raise InputError(f"external_id: there is no {what} '{object_id}'")
            decision.keep = tracked

    # Named objects

    def _decide_named(self, decision: Decision, checked: Wanted) -> None:
        node = decision.node
        decision.wanted = wanted = self.inputs.bind(node, checked, None, decision.requires)
        found = self._find(decision, wanted)
        if node.ownership is Ownership.ABSENT:
            decision.old, decision.action = found, Action.DELETE if found else None
            return
        if found is None:
            decision.action = Action.CREATE
            return
        health = wanted.resource.health(found.live)
        if health.condition in (Condition.BROKEN, Condition.VANISHING):
            decision.action, decision.reason = Action.REPLACE, health.reason or "it is broken"
        else:
            decision.diffs = compare(wanted.resource, found.live, None, wanted.declared)
            self._name_what_goes(node, wanted, decision.diffs.values())
            if health.condition is Condition.UNFINISHED:
                decision.unfinished, decision.reason = True, health.reason
            _name_action(decision)
        if decision.action is not Action.REPLACE:
            decision.keep = found
            return
        decision.old, decision.order = found, Order.DELETE_FIRST

    def _name_what_goes(self, node: Node, wanted: Wanted, diffs: Iterable[Diff]) -> None:
        """No record tells what the ids that a field loses are called. Where ids were written, ids are shown."""

        def look_up(kind: Kind, object_id: str) -> Any:
            async def question() -> str:
                assert kind.name_of
                return await kind.name_of(await self._tracker.context.connect(node.target), object_id)

            return self._resolver.ask(("name of", node.target, kind.name, object_id), question)

        for diff in diffs:
            kind = node.type.fields[diff.name].refers if diff.name in node.type.fields else None
            written = (leaf for leaf in leaves(diff.after) if isinstance(leaf, str))
            if kind and kind.name_of and all(leaf in wanted.names for leaf in written):
                for leaf in leaves(diff.before):
                    is_unnamed = isinstance(leaf, str) and leaf not in wanted.names
                    if is_unnamed and isinstance(name := look_up(kind, leaf), str):
                        wanted.names[leaf] = name

    def _find(self, decision: Decision, wanted: Wanted) -> Tracked | None:
        node, resource = decision.node, wanted.resource
        try:
            identity = Named.of(resource).identity()
        except NotKnownYet:
            return None
        if has_unknown(identity):
            return None
        # What an earlier node does to the same object shows only once it has run.
        key = (node.target, node.type.type_name, identity)
        earlier, self._last_named[key] = self._last_named.get(key), decision
        if earlier and earlier.node is not node and (earlier.action or earlier.uncertain):
            decision.uncertain = True
            if earlier.action is Action.DELETE:
                return None

        async def find() -> LiveObject:
            live = self._tracker.live(
                resource, await self._tracker.context.connect(node.target), node.address
            )
            await Named.of(resource).find(live)
            return live

        live: Any = self._resolver.ask(find_key(node, has_unknown(resource.raw)), find)
        if isinstance(live, Unknown):
            return None
        decision.subject = live
        if live.body is None:
            return None
        live.resource = resource
        return Tracked(Record(node.address, node.type.type_name, node.address, Phase.READY, id=live.id), live)

    def look_again(self, node: Node) -> None:
        """Forget what was found for a named node, since the apply may have changed it."""
        self._last_named.clear()
        self._tracker.retract_names(node.target)
        for partial in (True, False):
            self._tracker.retract(find_key(node, partial))


def find_key(node: Node, partial: bool) -> Key:
    return ("find", node.address, partial)


def directive_diffs(wanted: Wanted, record: Record | None) -> dict[str, Diff]:
    diffs = (
        Diff("protect", bool(record and record.protected), wanted.protected),
        Diff("ignore", record.ignored if record else [], wanted.ignored),
    )
    return {diff.name: diff for diff in diffs if diff.before != diff.after}


def wrong_marker(tracked: Tracked) -> dict[str, Diff]:
    """A restore or a copy can put another object's marker on ours, and `--recover` would go by it."""
    own, resource = tracked.live.marker, tracked.resource
    found = None if resource.marker_is_permanent else Recoverable.of(resource).marker_of(tracked.live.found)
    is_wrong = own and found and (found.stack, found.token) != (own.stack, own.token)
    return {MARKER: Diff(MARKER, str(found), str(own))} if is_wrong else {}


def _lapsed_pins(diffs: Iterable[Diff], record: Record) -> set[str]:
    """Pinned ids that the object no longer has. Before one is sent again, its name may have a new owner."""
    mild = [diff for diff in diffs if diff.effect < Effect.REBUILD] if record.pins else []
    missing = {leaf for diff in mild for leaf in {*leaves(diff.after)} - {*leaves(diff.before)}}
    return missing.intersection(record.pins.values())


def _forced_by_type(wanted: Wanted) -> str | None:
    try:
        return Predictable.of(wanted.resource).forced_replacement()
    except NotKnownYet:
        return None


def _name_action(decision: Decision) -> None:
    diffs = decision.diffs.values()
    if diffs:
        gravest = max(diff.effect for diff in diffs)
        decision.action = ACTIONS[gravest]
        decision.conditional = not any(is_certain(diff) for diff in diffs if diff.effect is gravest)
    elif decision.settings or decision.reason or decision.unfinished:
        decision.action = Action.UPDATE
    if decision.unfinished:
        decision.stale = None
    elif diffs:
        fields = decision.node.type.fields
        affected = (name for diff in diffs if diff.name in fields for name in fields[diff.name].affects)
        decision.stale = {"show", *decision.diffs, *affected}


def _causes(decision: Decision) -> str:
    assert decision.wanted
    hidden = {path[0] for path in decision.wanted.secret_paths}
    return ", ".join(
        f"{diff.name} differs"
        if diff.name in hidden
        else f"{diff.name} is {diff.before!r}, not {diff.after!r}"
        for diff in decision.diffs.values()
        if diff.effect is Effect.REPLACE
    ) or str(decision.reason)
