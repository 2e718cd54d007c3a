"""Outlines of a stack as it stands, of a plan, and of a template alone."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotplate import engine
from hotplate.model.abilities import Polling, Signallable
from hotplate.model.errors import NOWHERE, HotplateError, InputError, closest
from hotplate.model.expressions import Attr, evaluate
from hotplate.model.graph import Graph, ancestry
from hotplate.model.outline import Outline, Part, Section
from hotplate.model.records import Phase, Record
from hotplate.model.values import Json, conceal, conceal_paths, undescribed
from hotplate.runtime import Runtime, run
from . import queries, runs
from .request import Request
from .session import Session
from .validation import Template, offline_graph, read

ACTS = ("show", "console_urls")  # attributes that repeat the others, or that it takes a write to read


def outline(template: Template, *, parameters: Mapping[str, Any] | None = None) -> Outline:
    """Without a cloud. What `validate` would raise is in its `problems`."""

    async def work(runtime: Runtime) -> Outline:
        graph = offline_graph(read(template, (), parameters, None))
        try:
            engine.validate(graph)
        except InputError as error:
            return replace(_drawn(engine.offline(graph)), problems=error.problems)
        return _drawn(engine.offline(graph))

    return run(work)


async def of_plan(session: Session, request: Request) -> Outline:
    work_plan = (await runs.first_work_plan(session, request))[1]
    return replace(_drawn(work_plan.planner), plan=session.with_notices(work_plan.plan))


async def of_stack(
    session: Session, outputs_of: str | None, attributes_of: Collection[str], or_empty: bool
) -> Outline:
    if or_empty and not session.is_known:
        return Outline(Section(session.key.name, session.stack.id), {})
    await session.require_known()
    tracker, source = session.tracker, session.source
    graph = session.graph(source) if source else Graph()
    await (tracker.observe() if outputs_of is not None or attributes_of else tracker.load())
    drawn = await engine.as_it_stands(
        tracker, graph, lambda planner: _drawn(planner, outputs_of, attributes_of)
    )
    parts = dict(drawn.parts)
    for tracked in filter(None, map(tracker.current, attributes_of)):
        if polled := await Polling.of(tracked.resource).polled(tracked.live):
            parts[tracked.record.address] = replace(parts[tracked.record.address], polled=conceal(polled))
    return replace(drawn, parts=parts, stack=await queries.info(session))


async def send(session: Session, address: str, body: bytes) -> None:
    await session.require_known()
    await session.tracker.load()
    if (tracked := session.tracker.current(address)) is None:
        hint = closest(address, session.tracker.objects)
        raise InputError(f"stack '{session.key.name}' has no object at '{address}'", hint=hint)
    await Signallable.of(tracked.resource).take_signal(tracked.live, body)


def _drawn(
    planner: engine.Planner, outputs_of: str | None = None, attributes_of: Collection[str] = ()
) -> Outline:
    tracker, context = planner.tracker, planner.tracker.context
    # Where an address has several, the current one comes last.
    objects = sorted((tracked.record for tracked in tracker.all_objects()), key=lambda record: record.current)
    records = {r.address: r for r in objects if r.phase is not Phase.LOST and not r.is_moved_away}
    parts = {}
    for address, record in (records | tracker.scopes).items():
        inside = (
            Section(f"{context.stack}-{record.id[:12]}", record.id) if record.phase is Phase.SCOPE else None
        )
        parts[address] = replace(_recorded(planner, record), inside=inside)
    for address, item in planner.items.items():
        written = item.node if isinstance(item, engine.Decision) else item.scope
        if not written.written_as:
            parts.pop(address, None)
            continue
        part = parts.get(address) or Part(address, "", "absent")
        part = replace(
            part,
            type=written.written_as,
            requires=sorted(item.requires),
            hooks=written.hooks,
            is_declared=True,
        )
        if isinstance(item, engine.Expanded):
            section = item.expansion.section if item.expansion else None
            section = section or part.inside or Section(f"{context.stack}-{item.id[:12]}", item.id)
            part = replace(part, inside=_settled(planner, section, address == outputs_of))
        elif wanted := item.wanted:
            part = replace(
                part, properties=engine.known(conceal_paths(wanted.resource.raw, wanted.secret_paths))
            )
        parts[address] = replace(part, attributes=_attributes(planner, item, address in attributes_of))
    top = _settled(
        planner, planner.graph.section or Section(context.stack, context.stack_id), outputs_of == ""
    )
    order = {address: at for at, address in enumerate(parts)}
    ordered = sorted(parts, key=lambda address: [order.get(each, 0) for each in ancestry(address)][::-1])
    return Outline(top, {address: parts[address] for address in ordered})


def _recorded(planner: engine.Planner, record: Record) -> Part:
    paths = [path[1:] for path in record.secret_paths if path[0] == engine.METADATA]
    return Part(
        record.address,
        record.type,
        "ready" if record.phase in (Phase.READY, Phase.SCOPE) else "unfinished",
        engine.shown_record_id(record, record.id, planner.tracker.context.scrubber),
        record.created,
        record.requires,
        metadata=conceal_paths(record.metadata, paths),
        properties=conceal_paths(record.inputs, record.secret_paths),
    )


def _settled(planner: engine.Planner, section: Section, with_outputs: bool) -> Section:
    """As the front end gives it, its outputs are expressions."""
    outputs, faults = dict.fromkeys(section.outputs), dict(section.faults if with_outputs else {})
    for name in outputs.keys() - faults.keys() if with_outputs else ():
        try:
            outputs[name] = engine.known(undescribed(evaluate(section.outputs[name], planner.resolver)))
        except HotplateError as error:
            faults[name] = error.problems
    scrubber = planner.tracker.context.scrubber
    return replace(
        section,
        parameters=scrubber.taint(engine.known(undescribed(dict(section.parameters)))),
        outputs=outputs,
        faults={name: list(map(scrubber.problem, problems)) for name, problems in faults.items()},
    )


def _attributes(planner: engine.Planner, item: engine.Decision | engine.Expanded, is_asked: bool) -> Json:
    def value(name: str | None) -> Any:
        with suppress(HotplateError):
            return engine.known(
                undescribed(planner.resolver.attribute(Attr(item.address, name, (), NOWHERE)))
            )
        return None

    if isinstance(item, engine.Expanded):
        return (value(None) if is_asked else None) or {}
    return {name: value(name) if is_asked else None for name in item.node.type.attributes if name not in ACTS}
