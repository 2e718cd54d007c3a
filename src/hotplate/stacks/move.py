"""Giving a resource another address, while its object stays."""

from collections.abc import Callable
from dataclasses import replace

from hotplate import engine, hot
from hotplate.engine.consent import Consent
from hotplate.model.plan import Plan
from hotplate.model.results import Result
from hotplate.model.values import Json

from .history import operation
from .pending_moves import declares
from .session import Session
from .stack import Stack, in_session
from .takeover import survey


def move(
    stack: Stack,
    old: str,
    new: str,
    *,
    approve: Callable[[Plan], bool] | None = None,
    on_plan: Callable[[Plan], None] | None = None,
) -> Result:
    async def work(session: Session) -> Result:
        await session.require_known()
        world, record = session.world, session.stack
        await world.observe()
        changes = tuple(engine.plan_move(world, old, new))
        sources = [
            await _following(session, source, old, new) for source in (record.source, record.last_good_source)
        ]
        session.refuse_to_expose()
        await Consent(False, approve, on_plan).obtain(Plan(stack.name, changes), session.runtime)
        async with operation(session, "move", record.status, record.status, planned=changes):
            # The templates and the records change in one commit, and outrank the markers.
            record.source, record.last_good_source = sources
            session.set_status(record.status)
            moved = engine.move(world, old, new)
            await world.journal.flush()
            await engine.mark(world, moved)
        return Result(stack.name, changes, tuple(world.notices))

    return in_session(stack, work, write=True)


async def _following(session: Session, stored: Json | None, old: str, new: str) -> Json | None:
    """A stored template that declares the resource goes on meaning the same object by its old name."""
    if not stored:
        return stored
    source, world = hot.Source.from_json(stored), session.world
    planner = await survey(world, session.graph(source))
    name = world.journal.renaming.to_template(old)
    is_declared = declares(planner, name)
    world.see_as(engine.Renaming())
    if source.moves[-1:] == ((new, old),):
        return replace(source, moves=source.moves[:-1]).to_json()
    return replace(source, moves=(*source.moves, (old, new))).to_json() if is_declared else stored
