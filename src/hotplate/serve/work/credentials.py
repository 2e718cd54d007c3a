"""The credential that lets an alarm scale a stack when nobody is logged in."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hotplate import Caller, NotAdmitted, Outline, Problem, Refused
from ..ledger import Entry


def lend(caller: Caller, entry: Entry, *, is_needed: bool) -> None:
    """It is always that of whoever last chose the template, or they could run theirs with another's rights."""
    if is_needed and entry.credential and entry.lender == caller.rights:
        with suppress(NotAdmitted):
            caller.gate.resume(None, entry.credential)
            return
    entry.credential = entry.lender = None
    if is_needed:
        try:
            entry.credential = caller.delegate(f"Lets alarms scale the stack {entry.name} ({entry.id})")
        except Refused as error:
            why = "a scaling policy needs a login that outlasts your token"
            raise Refused(
                Problem(f"{why}, and {each.message}", hint=each.hint) for each in error.problems
            ) from None
        entry.lender = caller.rights


@contextmanager
def lending(caller: Caller, entry: Entry, *, is_needed: bool) -> Iterator[None]:
    """Around storing the entry. Whichever credential is then left over is withdrawn."""
    earlier = entry.credential
    lend(caller, entry, is_needed=is_needed)
    unused = entry.credential
    try:
        yield
        unused = earlier
    finally:
        if unused and earlier != entry.credential:
            caller.withdraw(unused)


def is_needed_by(outline: Outline) -> bool:
    return any(
        "alarm_url" in part.attributes and "signal_url" in part.attributes for part in outline.parts.values()
    )
