"""Hooks at which a run has stopped, and letting the next one pass them."""

import shlex
from collections.abc import Collection

from hotplate import engine
from hotplate.model.errors import InputError, Problem, Refused
from hotplate.model.graph import matches, matches_any
from hotplate.model.plan import Pause, Report
from hotplate.model.records import Event
from .session import Session, holder


def remember(session: Session, report: Report, replace: Collection[str]) -> None:
    """A pause before a change that this run did not come to is no longer where the stack waits."""
    pauses = session.tracker.context.pauses
    for pause in pauses.having(engine.WAITING) if report.pauses else ():
        if not pause.is_after and pause not in report.pauses:
            pauses.put(pause, None)
    pauses.note_replacing(replace)


def unreplaced(session: Session, work_plan: engine.WorkPlan, replace: Collection[str]) -> list[Problem]:
    """After a run that failed or was stopped: how to finish a `--replace` that is partly done."""
    tracker, since = session.tracker, session.tracker.context.pauses.resumed
    asked = (tracker.current(address) for address in tracker.objects if matches_any(address, replace))
    is_done = {
        tracked.record.address: tracked.is_new or bool(since and tracked.record.created >= since)
        for tracked in asked
        if tracked and tracked.record.address in work_plan.planner.items and not tracked.record.external
    }
    rest = sorted(address for address, done in is_done.items() if not done)
    if not 0 < len(rest) < len(is_done):
        return []
    flags = shlex.join(word for address in rest for word in ("--replace", address))
    hint = f"the same --replace would begin again; to replace only the rest, apply with {flags}"
    return [Problem(f"--replace has not reached {len(rest)} of its {len(is_done)} resources", hint=hint)]


def explain(session: Session, pause: Pause) -> Problem:
    command = shlex.join(("hotplate", "proceed", session.key.name, pause.address))
    hint = f"to go on, run `{command}`, and then this command again"
    if any("replace" in entry for entry in session.tracker.context.pauses.entries):
        hint += "; with the same --replace, it replaces only what it has not yet"
    return Problem(f"paused at its {pause.hook} hook", address=pause.address, hint=hint)


async def waiting(session: Session) -> list[Pause]:
    await session.require_known()
    return session.tracker.context.pauses.having(engine.WAITING)


async def clear(session: Session, patterns: Collection[str]) -> list[Pause]:
    if not (found := await waiting(session)):
        raise Refused(f"stack '{session.key.name}' waits at no hook")
    for pattern in patterns:
        if not any(matches(pause.address, pattern) for pause in found):
            hint = f"it waits at {', '.join(pause.address for pause in found)}"
            raise InputError(f"the stack does not wait at '{pattern}'", hint=hint)
    chosen = [pause for pause in found if not patterns or matches_any(pause.address, patterns)]
    session.refuse_to_expose()
    for pause in chosen:
        session.tracker.context.pauses.put(pause, engine.CLEARED)
        session.tracker.emit(Event(pause.address, pause.hook, "done", f"cleared by {holder()}"))
    await session.tracker.journal.flush()
    return chosen
