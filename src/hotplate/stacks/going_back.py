"""What a revert or a restore leaves as it is now: protection, and which stack has an object."""

import shlex
from collections.abc import Mapping
from dataclasses import replace

from hotplate import engine, hot
from hotplate.model.errors import Problem, Refused
from hotplate.model.plan import Action
from . import guards
from .session import Session

IMPORTED = "(imported)"  # in a record's memo


def with_present_protection(session: Session, source: "hot.Source") -> "hot.Source":
    """Unless an old source protects just what the present one does, its `protect` is void from now on."""
    session.unsaved += guards.complete_protection(session)
    present, protect = session.source, hot.directives_of(source).protect
    is_same = (
        present and hot.directives_of(present).protect == protect and not (present.moves or source.moves)
    )
    return source if protect is None or is_same else replace(source, lapsed=source.environments)


async def check(session: Session, work_plan: engine.WorkPlan, given_away: Mapping[str, str]) -> None:
    name = session.key.name
    for tracked, change in work_plan.affected():
        record = tracked.record
        if change.action is Action.DELETE and tracked.exists and (record.moves or IMPORTED in record.memo):
            address = session.tracker.former_addresses().get(record.address, record.address)
            origin = "came from another stack" if record.moves else "was imported"
            session.tracker.notice(
                f"{record.address}: it {origin}, and going back deletes it; "
                f"to keep it, run `hotplate forget {shlex.join((name, address))}` beforehand"
            )
    created = [change.address for change in work_plan.changes.values() if change.action is Action.CREATE]
    if not (doubled := {given_away[address]: address for address in created if address in given_away}):
        return
    problems = []
    for stack, records in (await session.other_stacks()).items():
        for record in records:
            if (address := doubled.get(record.token, "")) and not record.external:
                words = shlex.join((stack, record.address, "--to", f"{name}:{address}"))
                message = (
                    f"it is now {record.address} of stack '{stack}', and going back would make a second one"
                )
                problems.append(
                    Problem(message, address=address, hint=f"first take it back with `hotplate move {words}`")
                )
    if problems:
        raise Refused(problems)
