"""Giving a resource another address, while its object stays."""

from collections.abc import Callable

from hotplate import engine
from hotplate.engine import Consent
from hotplate.model.plan import Plan
from hotplate.model.results import Result
from .handle import Handle, in_session
from .history import operation
from .pending_moves import follower
from .session import Session


def move(
    stack: Handle,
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
        follow = await follower(session)
        session.refuse_to_expose()
        await Consent(False, approve, on_plan).obtain(Plan(stack.name, changes), session.runtime)
        async with operation(session, "move", record.status, record.status, planned=changes):
            # The templates and the records change in one commit, and outrank the markers.
            follow(old, new)
            session.set_status(record.status)
            moved = engine.move(tracker, old, new)
            await tracker.journal.flush()
            await engine.mark(tracker, moved)
        return Result(stack.name, changes, tuple(tracker.notices))

    return in_session(stack, work, write=True)
