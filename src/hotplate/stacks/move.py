"""Giving a resource another address, while its object stays."""

from collections.abc import Callable
from dataclasses import replace

from hotplate import engine, hot
from hotplate.engine import Consent, survey
from hotplate.model.plan import Plan
from hotplate.model.results import Result
from hotplate.model.values import Json
from .history import operation
from .pending_moves import declares
from .session import Session
from .stack import Stack, in_session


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
        tracker, record = session.tracker, session.stack
        await tracker.observe()
        changes = tuple(engine.plan_move(tracker, old, new))
        sources = [
            await _following(session, source, old, new) for source in (record.source, record.last_good_source)
        ]
        session.refuse_to_expose()
        await Consent(False, approve, on_plan).obtain(Plan(stack.name, changes), session.runtime)
        async with operation(session, "move", record.status, record.status, planned=changes):
            # The templates and the records change in one commit, and outrank the markers.
            record.source, record.last_good_source = sources
            session.set_status(record.status)
            moved = engine.move(tracker, old, new)
            await tracker.journal.flush()
            await engine.mark(tracker, moved)
        return Result(stack.name, changes, tuple(tracker.notices))

    return in_session(stack, work, write=True)


async def _following(session: Session, stored: Json | None, old: str, new: str) -> Json | None:
    """A stored template that declares the resource goes on meaning the same object by its old name."""
    if not stored:
        return stored
    source, tracker = hot.Source.from_json(stored), session.tracker
    planner = await survey(tracker, session.graph(source))
    name = tracker.journal.aliases.to_template(old)
    is_declared = declares(planner, name)
    tracker.see_as(engine.Aliases())
    if source.moves[-1:] == ((new, old),):
        return replace(source, moves=source.moves[:-1]).to_json()
    return replace(source, moves=(*source.moves, (old, new))).to_json() if is_declared else stored
