"""Runs that wrote to a stack: who, when and what. They are kept in the stack's own record."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager

from hotplate import hot
from hotplate.model.directives import Directives
from hotplate.model.errors import HotplateError, Problem
from hotplate.model.plan import Change
from hotplate.model.records import Event
from hotplate.model.results import Paused
from hotplate.model.values import Json
from .session import Session, holder

RUNS_KEPT = 100
CHANGES_LISTED = 50
UNFINISHED = "unfinished"


async def runs(session: Session) -> list[Json]:
    """Oldest first. Only the last can still be running."""
    await session.require_known()
    earlier, last = session.stack.history[:-1], session.stack.history[-1:]
    return [{**run, "status": "killed"} if run["status"] == UNFINISHED else run for run in earlier] + last


def note_changes(session: Session, changes: Iterable[Change]) -> None:
    """What the present run means to do, and at its end what it did."""
    listed = [{"address": change.address, "action": change.action.value} for change in changes]
    counts = Counter(change["action"] for change in listed)
    session.stack.history[-1].update(counts=dict(counts), changes=listed[:CHANGES_LISTED])


def new_directives(session: Session, source: "hot.Source") -> Json:
    """For a run's entry: `protect`, `ignore` and `clouds`, if they are not as in the stored source."""
    stored = session.source
    before, now = hot.directives_of(stored) if stored else Directives(), hot.directives_of(source)
    changed: Json = {"protect": now.protect} if now.protect not in (None, before.protect) else {}
    changed |= {"clouds": now.clouds} if now.clouds != before.clouds else {}
    return changed | ({"ignore": now.ignore} if now.ignore != before.ignore else {})


@asynccontextmanager
async def operation(
    session: Session,
    name: str,
    during: str,
    after: str,
    timeout: float | None = None,
    planned: Iterable[Change] = (),
    more: Json | None = None,
) -> AsyncIterator[None]:
    """Surrounds every write. `during` and `after` are the stack's status; a failure makes it "failed"."""
    tracker, runtime, stack = session.tracker, session.runtime, session.stack
    if name != "destroy":  # which only takes secrets away
        session.refuse_to_expose()
    run: Json = {
        "number": stack.history[-1]["number"] + 1 if stack.history else 1,
        "operation": name,
        "by": holder(),
        "user": session.cloud.user_name,
        "template": stack.source and stack.source["template"],
        "started": time.time(),
        "ended": None,
        "status": UNFINISHED,
        "message": "",
        **(more or {}),
    }
    run["template"] = run["template"] and tracker.context.scrubber.text(run["template"].partition("?")[0])

    def time_out() -> None:
        session.timed_out = not runtime.stop.is_set()
        runtime.stop.set()

    def end(status: str, outcome: str, message: str = "") -> None:
        run.update(ended=time.time(), status=outcome, message=tracker.context.scrubber.text(message))
        session.set_status(status)
        tracker.emit(Event("", name, "done" if outcome == "done" else "failed", message))

    with runtime.writing():
        tracker.journal.resume()
        stack.history = [*stack.history[1 - RUNS_KEPT :], run]
        note_changes(session, planned)
        session.set_status(during)
        session.is_known = True
        while session.unsaved:
            tracker.journal.put(session.unsaved.pop())
        tracker.emit(Event("", name, "started", f"by {run['by']} as {run['user']}"))
        await tracker.journal.flush()
        timer = asyncio.get_running_loop().call_later(timeout, time_out) if timeout is not None else None
        try:
            yield
        except Paused as error:
            end("paused", "paused", error.problems[0].message)
            raise
        except HotplateError as error:
            is_stopped = runtime.stop.is_set() and not tracker.journal.failure
            if runtime.stop.is_set():
                error.problems.append(_stopped(session, name, timeout))
            end(
                "failed",
                "stopped" if is_stopped else "failed",
                error.problems[0].message if error.problems else "",
            )
            raise
        finally:
            if timer:
                timer.cancel()
        end(after, "done")
        await tracker.journal.flush()


def _stopped(session: Session, name: str, timeout: float | None) -> Problem:
    again = {
        "rollback": "run the same command again to carry on",
        "restore": "run the same command again to carry on",
        "revert": "run `hotplate apply --revert RUN` again, with that run's number, to carry on",
    }.get(name, f"run `hotplate {name}` again to carry on")
    if session.tracker.journal.failure:
        return Problem("stopped early: nothing more could be recorded", hint=f"no object is lost; {again}")
    cause = f"the time-out of {timeout or 0:g} s ran out" if session.timed_out else "interrupted"
    return Problem(f"stopped early: {cause}", hint=f"what was begun is recorded; {again}")
