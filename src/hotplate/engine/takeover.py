"""Making a record for an object that exists already, when nobody knows the inputs that it was made from.

`take_over` each object, then `fit` the records to the template, then put them in the journal.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from hotplate.model.abilities import Recoverable
from hotplate.model.errors import HotplateError, InputError
from hotplate.model.fields import GENERATED, UNSET, Effect, Field
from hotplate.model.graph import Graph
from hotplate.model.live import UNDECLARED, LiveObject
from hotplate.model.markers import generated_name, new_token
from hotplate.model.records import Phase, Policy, Record, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import UNKNOWN, Json, NotKnownYet, has_unknown, leaves
from .compare import compare
from .decision import Decision, Wanted
from .planner import Planner
from .resolver import Resolver
from .tracker import Tracked, Tracker

FREE_TEXT = ("description", "tags")


async def survey(tracker: Tracker, graph: Graph) -> Planner:
    """The template's nodes with their inputs, as far as the records tell. It raises for no fault in them."""
    while True:
        planner = Planner(tracker, graph, Resolver(tracker)).run()
        if not planner.resolver.questions:
            return planner
        await tracker.ask(planner.resolver.questions)


def take_over(
    tracker: Tracker,
    address: str,
    kind: type[AnyResource],
    target: Any,
    object_id: str,
    body: Json,
    *,
    token: str | None = None,
    policy: Policy = Policy.DELETE,
) -> Tracked:
    """Track an object, with the inputs that can be read off it. Nothing is journalled, marked or written."""
    record = Record(address, kind.type_name, token or new_token(), Phase.READY, id=object_id, policy=policy)
    record.current, record.target = tracker.current(address) is None, tracker.context.key_of(target)
    record.name = generated_name(tracker.context.stack, address, record.token)
    record.assumed = list(kind.fields)
    tracked = tracker.track(record, kind({}), target)
    tracked.live.body = body
    for name, field in kind.fields.items():
        value = UNSET if field.effect is Effect.NONE else _read(tracked.resource, field, tracked)
        if value not in (UNSET, None):
            record.inputs[name] = value
        if field.default is GENERATED and value is not UNSET:
            record.name = value or ""  # it keeps the name that it has, and may have none
    # Only the template could tell which of its free text came from a secret.
    record.secret_paths = [
        [name]
        for name, value in record.inputs.items()
        if value and (name in FREE_TEXT or _is_map(kind.fields[name]))
    ]
    tracked.live.resource = kind(record.inputs)
    return tracked


async def fit(tracker: Tracker, graph: Graph, taken: list[Tracked]) -> Planner:
    """Cut the records down to what the template declares, so that no other field is ever reset.

    A field that cannot be read is assumed to be as declared. Gives the last survey.
    """
    inputs = {tracked: tracked.record.inputs for tracked in taken}
    planner = await survey(tracker, graph)
    for tracked in taken:
        if isinstance(decision := planner.items.get(tracked.record.address), Decision):
            await _keep_what_is_gone(planner, decision, tracked)
            tracked.record.inputs = {}
    planner = await survey(tracker, graph)
    declared: dict[Tracked, Wanted] = {}
    by_kind: dict[tuple[type[AnyResource], TargetKey], list[LiveObject]] = defaultdict(list)
    for tracked in taken:
        decision, kind = planner.items.get(tracked.record.address), type(tracked.resource)
        tracked.record.inputs = inputs[tracked]
        if isinstance(decision, Decision) and decision.wanted and decision.node.type is kind:
            declared[tracked], tracked.record.requires = decision.wanted, sorted(decision.requires)
            known = {
                name: value for name, value in decision.wanted.resource.raw.items() if not has_unknown(value)
            }
            tracked.live.resource = kind({**inputs[tracked], **known})
            by_kind[kind, tracked.record.target].append(tracked.live)
    # Some types read only as much of an object as its inputs speak of.
    await gather(*(kind.read_all(lives) for (kind, _), lives in by_kind.items() if not kind.local))
    for tracked, wanted in declared.items():
        if tracked.exists:
            declare(tracked, wanted)
            _leave_the_rest_alone(tracked, wanted)
    await gather(*(_drop_disproved(tracked) for tracked in declared if tracked.exists))
    return await survey(tracker, graph)


async def _drop_disproved(tracked: Tracked) -> None:
    record = tracked.record
    for name in await Recoverable.of(tracked.resource).disproved(tracked.live):
        tracked.live.warn(f"its {name} is not the one that the template gives")
        record.assumed.remove(name)
        del record.inputs[name]


def _leave_the_rest_alone(tracked: Tracked, wanted: Wanted) -> None:
    """What the object has in place of a default was somebody's choice, until the template says otherwise."""
    if not tracked.resource.local:
        differing = compare(wanted.resource, tracked.live, tracked.record)
        if undeclared := sorted(differing.keys() - wanted.declared):
            tracked.live.memo[UNDECLARED] = undeclared


def keeps_secrets(kind: type[AnyResource]) -> bool:
    """Whether it has a secret that only the state can hold."""
    return not kind.is_markable and any(attribute.secret for attribute in kind.attributes.values())


def declare(tracked: Tracked, wanted: Wanted) -> None:
    """Record the fields that the template declares: as they are read, or else as declared."""
    record, resource = tracked.record, wanted.resource
    inputs, record.assumed = {}, []
    for name, declared in resource.raw.items():
        field = resource.fields.get(name)
        value = (
            _read(tracked.resource if has_unknown(declared) else resource, field, tracked) if field else UNSET
        )
        if value is UNSET:
            if not (field and has_unknown(declared) and _is_checked_later(resource, field)):
                record.assumed.append(name)
            value = declared
        elif field and field.shared:
            value = (
                {}
                if has_unknown(declared)
                else {k: v for k, v in (value or {}).items() if k in (declared or ())}
            )
        if value is not None and not has_unknown(value):
            inputs[name] = value
    # Where the template's value is not known yet, the object may hold a secret that was lost.
    unsure = [[name] for name in inputs if UNKNOWN in leaves(resource.raw[name])]
    record.inputs, record.secret_paths = inputs, wanted.secret_paths + unsure
    record.metadata = tracked.live.metadata = {} if has_unknown(wanted.metadata) else wanted.metadata
    tracked.live.resource = type(resource)(inputs)


def _is_checked_later(resource: AnyResource, field: Field) -> bool:
    """Once its value is known, a reader may find that it differs. So the plan has to show the update."""
    return field.effect is Effect.UPDATE and bool(field.read or field.name in resource.readers)


async def _keep_what_is_gone(planner: Planner, decision: Decision, tracked: Tracked) -> None:
    """An image that its provider has deleted since is no reason to rebuild, whatever its name now leads to."""
    record = tracked.record
    for name, field in tracked.resource.fields.items():
        actual = record.inputs.get(name)
        is_at_stake = field.effect > Effect.UPDATE and (decision.errors or name in decision.diffs)
        if not (field.refers and isinstance(actual, str) and is_at_stake):
            continue
        try:
            await field.refers.resolve(tracked.live.target, actual)
        except InputError:
            with suppress(HotplateError):
                if isinstance(
                    text := planner.decider.inputs.check(decision.node).resource.raw.get(name), str
                ):
                    record.pins[f"{field.refers.name}:{text}"] = actual
                    planner.tracker.notice(
                        f"{record.address}: its {name} no longer exists, and is taken to have been '{text}'"
                    )


def _is_map(field: Field) -> bool:
    return field.spec.base is dict


def _read(reader: AnyResource, field: Field, tracked: Tracked) -> Any:
    try:
        return UNSET if reader.local else reader.read_field(field, tracked.live)
    except NotKnownYet:
        return UNSET
