"""Logins that outlast a caller's token: for one operation, or for alarms to scale a stack with."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hotplate import Caller, HotplateError, Outline, Problem, Refused
from ..ledger import Entry, Ledger, Operation
from ..ledger.entries import USUAL_MINUTES
from ..ledger.ledger import SPENT

SHORT_SECONDS, SPARE_SECONDS = 600, 86400
SPENT_SECONDS = 365 * 86400


def ends_soon(caller: Caller) -> bool:
    return caller.expires < time.time() + SHORT_SECONDS


def outlast(caller: Caller, entry: Entry, operation: Operation) -> bool:
    """Where Keystone will not give one, the token has to do."""
    with suppress(HotplateError):
        purpose = f"Lets the {operation.action} of the stack {entry.name} outlast its token"
        operation.credential = caller.delegate(purpose, 60 * (entry.minutes or USUAL_MINUTES) + SPARE_SECONDS)
    return bool(operation.credential)


def is_needed_by(outline: Outline) -> bool:
    return any({"alarm_url", "signal_url"} <= part.attributes.keys() for part in outline.parts.values())


def lend(caller: Caller, entry: Entry, operation: Operation) -> None:
    """One with no end, which the stack gets if the operation succeeds. Raises Refused."""
    try:
        if not (entry.credential and entry.lender == caller.rights and caller.still_has(entry.credential)):
            operation.credential = caller.delegate(f"Lets alarms scale the stack {entry.name} ({entry.id})")
        else:
            operation.credential = entry.credential
    except Refused as error:
        why = "a scaling policy needs a login that outlasts your token"
        raise Refused(
            Problem(f"{why}, and {each.message}", hint=each.hint) for each in error.problems
        ) from None
    operation.lender = caller.rights


def withdraw_spent(ledger: Ledger, caller: Caller) -> None:
    """Keystone lets only its owner delete one, so each waits in the ledger until they come by."""
    for spent in ledger.objects(caller.project_id, SPENT):
        is_forgotten = spent["since"] < time.time() - SPENT_SECONDS
        if is_forgotten or (spent["user"] == caller.user_id and caller.withdraw(spent)):
            ledger.drop(caller.project_id, spent["id"])


@contextmanager
def providing(
    caller: Caller, entry: Entry, operation: Operation, *, has_policy: bool = False
) -> Iterator[None]:
    """Around storing a new operation. If that fails, what was made for it is withdrawn."""
    if has_policy:
        lend(caller, entry, operation)
    elif ends_soon(caller):
        outlast(caller, entry, operation)
    try:
        yield
    except Exception:
        if operation.credential and operation.credential != entry.credential:
            caller.withdraw(operation.credential)
        raise
