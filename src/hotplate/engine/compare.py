"""Field by field: what is wanted, against what was recorded and what is there."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotplate.model.abilities import Predictable, Restorable
from hotplate.model.fields import UNSET, Effect, Field
from hotplate.model.live import CONTENTS, RESTORED, Diff, LiveObject
from hotplate.model.records import Record
from hotplate.model.resource import AnyResource
from hotplate.model.values import NotKnownYet, Unknown, has_unknown, leaves


def compare(
    wanted: AnyResource,
    live: LiveObject,
    record: Record | None,
    only: Collection[str] = (),
    *,
    left_alone: Collection[str] = (),
) -> dict[str, Diff]:
    """Without a record the object is known by name, and `only` the declared fields count."""
    diffs = {}
    names = (wanted.raw.keys() | record.inputs.keys()).difference(left_alone) if record else only
    for name, field in wanted.fields.items():
        if name in names and field.effect is not Effect.NONE and (diff := _diff(wanted, field, live, record)):
            try:
                effect = wanted.effect(diff, live)
            except NotKnownYet:
                effect = diff.effect
            if effect is not Effect.NONE:
                diffs[name] = replace(diff, effect=effect)
    with suppress(NotKnownYet):
        diffs.update(
            (diff.name, diff)
            for diff in Predictable.of(wanted).hidden_diffs(live)
            if diff.name not in left_alone
        )
    if live.origin and live.memo.get(RESTORED) != live.origin["token"]:
        after = f"as in snapshot {live.origin['snapshot']}"
        diffs[CONTENTS] = Diff(CONTENTS, "as now", after, Restorable.of(wanted).restore_effect(live))
    return diffs


def not_undone(wanted: AnyResource, record: Record) -> list[str]:
    """The fields that were dropped from the template, and that nothing short of a new object would undo."""
    return [
        name
        for name, value in record.inputs.items()
        if name not in wanted.raw
        and value not in (None, "", [], {})
        and (field := wanted.fields.get(name))
        and field.effect is not Effect.NONE
        and _reset(field) is UNSET
    ]


def _diff(wanted: AnyResource, field: Field, live: LiveObject, record: Record | None) -> Diff | None:
    name = field.name
    declared = name in wanted.raw
    after = wanted.raw.get(name)
    unknown = has_unknown(after)
    recorded = record.inputs.get(name) if record else None
    before = UNSET
    if not wanted.local:
        # A reader answers in the detail that its resource declares, so it needs a declaration that is known.
        reader: AnyResource = wanted if declared and not unknown else live.resource
        try:
            before = reader.read_field(field, live)
        except NotKnownYet:
            before = live.resource.read_field(field, live) if record else UNSET
    if before is UNSET:
        if record is None or name in record.assumed:
            return None
        before = recorded
        if not declared and field.effect is Effect.UPDATE and (reset := _reset(field)) is not UNSET:
            after = reset
    elif not declared and (after := _reset(field)) is UNSET:
        return None
    if field.shared and not isinstance(after, Unknown):
        ours = {*(after or ()), *(recorded or ())}
        before = {key: value for key, value in (before or {}).items() if key in ours}
    if not unknown and _normal(field, before) == _normal(field, after):
        return None
    return Diff(name, before, after, field.effect)


def _reset(field: Field) -> Any:
    """What a field goes back to. Nothing is destroyed merely because a declaration was dropped."""
    if field.reset is not UNSET or field.effect is not Effect.UPDATE:
        return field.reset
    if field.refers and field.spec.base is str:
        return None
    return field.spec.base() if field.spec.base in (str, list, dict) else None if field.spec.shape else UNSET


def _normal(field: Field, value: Any) -> Any:
    if value is None and field.spec.base in (str, list, dict) and not field.nullable:
        value = field.spec.base()
    return field.normal(value) if field.normal and value is not None else value


def is_certain(diff: Diff) -> bool:
    """Whether the field will surely differ, though its new value may not be known."""
    unknowns = [leaf for leaf in leaves(diff.after) if isinstance(leaf, Unknown)]
    return not unknowns or any(leaf.origin for leaf in unknowns)
