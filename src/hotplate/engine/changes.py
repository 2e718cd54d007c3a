"""Decisions, as users see them: with names where they wrote names, and no secret."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from hotplate.model.abilities import Predictable, Suspendable
from hotplate.model.fields import UNSET, Effect
from hotplate.model.live import Diff
from hotplate.model.plan import Action, Change, FieldChange, Order
from hotplate.model.records import Phase, Policy, Record, Target
from hotplate.model.scrub import MASK, Scrubber
from hotplate.model.values import Json, NotKnownYet, conceal_paths, map_leaves
from .decision import ACTIONS, Decision, recorded_target
from .inputs import METADATA
from .tracker import Tracked


class _Showing:
    def __init__(self, scrubber: Scrubber, tracked: Tracked | None, decision: Decision | None = None) -> None:
        self._scrubber = scrubber
        self._names: dict[str, str] = {}
        self._paths: list[list[str]] = []
        if tracked:
            self._names = {pinned: pin.partition(":")[2] for pin, pinned in tracked.record.pins.items()}
            self._paths += tracked.record.secret_paths
            self._paths += [[name] for name, field in tracked.resource.fields.items() if field.secret]
        if decision and decision.wanted:
            self._names.update(decision.wanted.names)
            self._paths += decision.wanted.secret_paths

    def field(self, diff: Diff, referring: bool) -> FieldChange:
        before, after = diff.before, diff.after
        if referring and self._names:
            named = [map_leaves(value, self._name) for value in (before, after)]
            if named[0] != named[1]:  # one name can have led to two objects
                before, after = named
        key = METADATA if diff.name == "resource metadata" else diff.name
        paths = [path[1:] for path in self._paths if path[0] == key]
        before, after = (self._scrubber.value(conceal_paths(value, paths)) for value in (before, after))
        causes = ACTIONS[diff.effect] if diff.effect > Effect.UPDATE else None
        return FieldChange(diff.name, before, after, causes)

    def _name(self, leaf: Any) -> Any:
        return self._names.get(leaf, leaf) if isinstance(leaf, str) else leaf


def _refers(kind: Any, name: str) -> bool:
    field = kind.fields.get(name)
    return bool(field and field.is_referring)


def shown_id(tracked: Tracked, scrubber: Scrubber) -> str | None:
    return shown_record_id(tracked.record, tracked.live.id, scrubber)


def shown_record_id(record: Record, object_id: str, scrubber: Scrubber) -> str | None:
    """Where the name is the id, it may be a secret."""
    if any(record.inputs.get(path[0]) == object_id for path in record.secret_paths):
        return MASK
    return scrubber.text(object_id) or None


def describe(decision: Decision, scrubber: Scrubber) -> Change:
    assert decision.action and decision.wanted
    node, tracked = decision.node, decision.keep or decision.old
    inputs = decision.wanted.resource.raw
    diffs = [*decision.diffs.values(), *decision.settings.values()]
    if decision.action is Action.CREATE:
        shown = (
            name
            for name in inputs
            if name in decision.wanted.declared or name == "name" or name in node.defaults
        )
        diffs = [Diff(name, None, inputs[name]) for name in shown] + list(decision.settings.values())
    elif decision.action is Action.DELETE:
        diffs = [Diff(name, inputs[name], None) for name in inputs if name in decision.wanted.declared]
    showing = _Showing(scrubber, tracked, decision)

    subject = decision.keep.live if decision.keep else decision.checked
    remarks = (subject.remark if subject else "", decision.old.live.remark if decision.old else "")
    is_moving = decision.old and not decision.predecessor  # its reason tells of both ends
    where = "" if is_moving else _where(recorded_target(node))
    reason = "; ".join(filter(None, (where, decision.reason, *remarks))) or None
    if decision.old and decision.old.policy is not Policy.DELETE:
        kept = "kept" if decision.old.policy is Policy.RETAIN else "kept as a snapshot"
        reason = "; ".join(filter(None, (reason, f"the old one is {kept}")))
    return Change(
        node.address,
        node.type.type_name,
        decision.action,
        tuple(showing.field(diff, _refers(node.type, diff.name)) for diff in diffs),
        id=shown_id(tracked, scrubber) if tracked else None,
        loses=(loses := decision.loses) and scrubber.text(loses),
        conditional=decision.conditional,
        order=decision.order,
        reason=reason and scrubber.text(reason),
        goes_down=_goes_down(decision),
        _temporary=node.temporary,
    )


def _where(target: Target | None) -> str:
    return f"in {target}" if target else ""


def _serves(tracked: Tracked) -> bool:
    return (
        isinstance(tracked.resource, Suspendable)
        and not tracked.resource.local
        and tracked.was_usable
        and tracked.policy is not Policy.RETAIN
    )


def _goes_down(decision: Decision) -> bool:
    if old := decision.old:
        has_gap = decision.action is Action.REPLACE and decision.order is not Order.CREATE_FIRST
        return _serves(old) or (has_gap and old.was_usable and not old.resource.local)
    if decision.action is Action.UPDATE and decision.keep and decision.wanted:
        with suppress(NotKnownYet):
            return Predictable.of(decision.wanted.resource).goes_down_by(decision.keep.live, decision.diffs)
    return decision.action in (Action.RESIZE, Action.REBUILD)


def shown_fields(tracked: Tracked, scrubber: Scrubber) -> Json:
    """As the object has them, or where it does not tell, as they were applied."""
    resource, showing, values = tracked.resource, _Showing(scrubber, tracked), {}
    for name, field in resource.fields.items():
        is_told = tracked.exists and not resource.local and field.effect is not Effect.NONE
        value = resource.read_field(field, tracked.live) if is_told else UNSET
        value = tracked.record.inputs.get(name) if value is UNSET else value
        if value not in (None, "", [], {}):
            values[name] = showing.field(Diff(name, None, value), field.is_referring).after
    return values


def describe_removal(
    tracked: Tracked, policy: Policy, scrubber: Scrubber, *, early: bool = False, heirs: Collection[str] = ()
) -> Change:
    record = tracked.record
    reason = None
    if heirs:
        reason = f"only its record goes, since {', '.join(sorted(heirs))} now declares the link"
    elif tracked.live.supplanted and not tracked.exists:
        reason = f"{tracked.live.supplanted}, and theirs stays"
    elif not tracked.exists:
        reason = "it is gone already, but for its record"
    elif not record.current:
        reason = (
            "it was replaced"
            if record.phase is Phase.READY
            else "it is left over from a run that was cut short"
        )
    elif record.temporary:
        reason = "it was added only for a rollout"
    elif policy is Policy.SNAPSHOT:
        reason = "a snapshot is taken first"
    showing = _Showing(scrubber, tracked)
    kind = type(tracked.resource)
    before = record.inputs.items() if policy is not Policy.RETAIN else ()
    return Change(
        record.address,
        record.type,
        Action.RETAIN if policy is Policy.RETAIN else Action.DELETE,
        tuple(showing.field(Diff(name, value, None), _refers(kind, name)) for name, value in before),
        id=shown_id(tracked, scrubber),
        loses=(loses := tracked.loss()) and scrubber.text(loses),
        order=Order.DELETE_FIRST if early else None,
        goes_down=_serves(tracked) and not record.temporary,
        _temporary=record.temporary,
        reason=scrubber.text("; ".join(filter(None, (_where(record.target), reason, tracked.live.remark))))
        or None,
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
