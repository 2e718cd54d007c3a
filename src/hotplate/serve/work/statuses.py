"""A stack's status in Heat's terms, as operations begin and end."""

import time

from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Change, Note, Operation
from ..ledger.entries import Json

STACK = "OS::Heat::Stack"
NOT_UPDATES = ("CREATE", "DELETE")


def set_status(
    change: Change, action: str, state: str, reason: str = "", moment: float | None = None
) -> Note:
    entry, moment = change.entry, moment or time.time()
    usual = {IN_PROGRESS: "started", COMPLETE: "completed successfully", FAILED: "failed"}[state]
    entry.action, entry.state, entry.reason = action, state, reason or f"Stack {action} {usual}"
    if state == IN_PROGRESS and action not in NOT_UPDATES:
        entry.updated = moment
    if (action, state) == ("DELETE", COMPLETE):
        entry.deleted, entry.operations, entry.credential, entry.lender = moment, [], None, None
        entry.face = {"description": entry.face.get("description", "")[:1000]}
    change.notes.append(note := Note("", entry.status, entry.reason, entry.id, STACK, moment))
    return note


def ask_for(change: Change, operation: Operation) -> None:
    """Clients must see its action as soon as their request returns."""
    change.entry.operations.append(operation)
    change.wakes = True
    if not operation.is_quiet:
        set_status(change, operation.action, IN_PROGRESS)


def rollback_of(
    applying: Operation, token: str, credential: Json | None = None, cause: str = ""
) -> Operation:
    details = {key: applying.details[key] for key in ("made", "allows_loss", "earlier_tags")}
    details |= {"undoes": applying.action, "since": applying.asked, "cause": cause}
    return Operation("ROLLBACK", token, details, credential=credential)
