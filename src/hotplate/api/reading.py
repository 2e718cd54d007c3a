"""Operations that only look."""

from typing import Any

from .. import engine
from ..model.errors import InputError, closest
from ..model.plan import Plan
from ..model.records import Event, Phase
from ..model.values import conceal_paths, reveal
from .results import ResourceInfo, StackInfo
from .session import DESTROYED, Session, Settings, open_state


async def drift(session: Session) -> Plan:
    await session.require_known()
    await session.world.observe()
    changes = tuple(engine.drift(session.world))
    notices = list(session.world.notices)
    if session.stack.status not in ("applied", "suspended"):
        notices.append(
            f"the stack is {session.stack.status}: `hotplate plan --existing` shows what is still to do"
        )
    return Plan(session.key.name, changes, notices=tuple(notices))


async def resources(session: Session) -> list[ResourceInfo]:
    await session.require_known()
    await session.world.observe()
    listed = []
    for tracked in session.world.all_objects():
        record = tracked.record
        if record.phase is not Phase.LOST:
            status = tracked.resource.status(tracked.live) if tracked.exists else "missing"
            paths = [path[1:] for path in record.secret_paths if path[0] == engine.METADATA]
            metadata = session.world.context.scrubber.value(conceal_paths(record.metadata, paths))
            listed.append(
                ResourceInfo(record.address, record.type, record.id or None, status, record.current, metadata)
            )
    return sorted(listed, key=lambda info: (info.address, not info.current))


async def outputs(session: Session, key: str | None = None) -> dict[str, Any]:
    await session.require_known()
    source = session.source
    graph = session.graph(source) if source else None
    names = list(graph.outputs) if graph else []
    if key is not None and key not in names:
        hint = closest(key, names) or f"it has: {', '.join(names) or 'none'}"
        raise InputError(f"stack '{session.key.name}' has no output '{key}'", hint=hint)
    if not graph or not names:
        return {}
    await session.world.observe()
    values: dict[str, Any] = reveal(
        await engine.outputs(session.world, graph, names if key is None else [key])
    )
    return values


async def events(session: Session) -> list[Event]:
    await session.require_known()
    return await session.store.events(session.key)


async def stacks(settings: Settings) -> list[StackInfo]:
    async with open_state(settings) as (_, cloud, store):
        return [
            StackInfo(stack.name, stack.id, stack.status, tuple(stack.tags), stack.created, stack.updated)
            for stack in await store.stacks(cloud.project_id, cloud.region)
            if stack.status != DESTROYED
        ]
