"""Operations that only look."""

from typing import Any

from hotplate import engine
from hotplate.engine import shown_id
from hotplate.model.errors import HotplateError, InputError, Problem, Refused, closest
from hotplate.model.plan import Plan
from hotplate.model.records import Event, Phase, StackRecord
from hotplate.model.results import ResourceDetail, ResourceInfo, StackInfo, without_faults
from hotplate.model.values import conceal_paths, reveal
from .session import DESTROYED, PARTLY_APPLIED, Session, Settings, holder, open_state


async def drift(session: Session) -> Plan:
    await session.require_known()
    await session.tracker.observe()
    status, source = session.stack.status, session.source
    is_unfinished = session.stack.last_good_source is not None or status in ("failed", PARTLY_APPLIED)
    graph = session.graph(source) if source and is_unfinished else None
    changes = {
        change.address: change for change in engine.drift(session.tracker, suspended=status == "suspended")
    }
    deferred: tuple[str, ...] = ()
    if graph:  # the records then fall short of the template
        work_plan = await engine.plan(session.tracker, graph)
        work_plan.raise_errors()
        changes |= {change.address: change for change in work_plan.changes.values()}
        deferred = work_plan.plan.deferred
        session.tracker.notice(f"the stack is {status}, so this includes what the last run left to do")
    return session.with_notices(
        Plan(session.key.name, tuple(changes.values()), deferred, notices=tuple(session.tracker.notices))
    )


async def _objects(session: Session) -> list[engine.Tracked]:
    await session.require_known()
    await session.tracker.observe()
    objects = session.tracker.all_objects()
    listed = (t for t in objects if t.record.phase is not Phase.LOST and not t.record.is_moved_away)
    return sorted(listed, key=lambda tracked: (tracked.record.address, not tracked.record.current))


def _info(session: Session, tracked: engine.Tracked) -> ResourceInfo:
    record, scrubber = tracked.record, session.tracker.context.scrubber
    status = tracked.resource.status(tracked.live) if tracked.exists else "missing"
    paths = [path[1:] for path in record.secret_paths if path[0] == engine.METADATA]
    metadata = scrubber.value(conceal_paths(record.metadata, paths))
    return ResourceInfo(
        record.address,
        record.type,
        shown_id(tracked, scrubber),
        status,
        record.current,
        metadata,
        where=scrubber.text(str(record.target)) if record.target else None,
    )


async def resources(session: Session) -> list[ResourceInfo]:
    return [_info(session, tracked) for tracked in await _objects(session)]


async def resource(session: Session, address: str) -> ResourceDetail:
    objects = await _objects(session)
    tracked = next((tracked for tracked in objects if tracked.record.address == address), None)
    if tracked is None:
        known = [tracked.record.address for tracked in objects]
        inside = [other for other in known if engine.is_within(other, address)]
        hint = f"name one that is inside it, such as {inside[0]}" if inside else closest(address, known)
        raise InputError(f"stack '{session.key.name}' has no object at '{address}'", hint=hint)
    return ResourceDetail(
        **vars(_info(session, tracked)),
        fields=engine.shown_fields(tracked, session.tracker.context.scrubber),
        protected=tracked.record.protected,
        ignored=tuple(tracked.record.ignored),
    )


async def outputs(session: Session, key: str | None = None) -> tuple[dict[str, Any], list[Problem]]:
    """With the faults of those that are None for that reason. If `key` is one, that is an error."""
    await session.require_known()
    source = session.source
    graph = session.graph(source) if source else None
    names = list(graph.outputs) if graph else []
    if key is not None and key not in names:
        hint = closest(key, names) or f"it has: {', '.join(names) or 'none'}"
        raise InputError(f"stack '{session.key.name}' has no output '{key}'", hint=hint)
    if not graph or not names:
        return {}, []
    await session.tracker.observe()
    values = await engine.outputs(session.tracker, graph, names if key is None else [key])
    if key is not None and isinstance(values[key], HotplateError):
        raise values[key]
    values, faults = without_faults(values)
    return reveal(values), list(map(session.tracker.context.scrubber.problem, faults))


async def events(session: Session) -> list[Event]:
    await session.require_known()
    return await session.store.events(session.key)


async def stacks(settings: Settings) -> list[StackInfo]:
    async with open_state(settings) as (_, cloud, store):
        found = await store.stacks(cloud.project_id, cloud.region)
        return [_summary(stack) for stack in found if stack.status != DESTROYED]


def _summary(stack: StackRecord) -> StackInfo:
    return StackInfo(stack.name, stack.id, stack.status, tuple(stack.tags), stack.created, stack.updated)


async def info(session: Session) -> StackInfo | None:
    return _summary(session.stack) if session.is_known else None


async def is_locked(session: Session) -> bool:
    try:
        writer = await session.store.lock(session.key, holder(), 0)
    except Refused:
        return True
    await writer.release()
    return False
