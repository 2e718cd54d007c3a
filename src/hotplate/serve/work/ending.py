"""What becomes of an operation when an attempt at it has ended: it is over, it waits at a hook, or it goes back."""

import logging
from contextlib import suppress

from hotplate import Bundle, HotplateError, Outline, Paused
from .. import metrics
from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Change, Entry, Note
from ..wording import explain
from . import credentials
from .mirror import note_state
from .narrator import CHANGED
from .run import APPLIES, TURNED, Run
from .statuses import rollback_of, set_status

log = logging.getLogger("hotplate.serve")
CHOOSE_THE_TEMPLATE = (*APPLIES, "RESTORE")
RESET_STATUSES = ("CHECK", "SUSPEND", "RESUME", "RESTORE")


class Ending:
    def __init__(self, run: Run, failure: HotplateError | None) -> None:
        self._run, self._operation, self._failure = run, run.operation, failure
        self._outline: Outline | None = None
        self._is_undone = run.is_going_back and run.runs[-1].status == "done"

    def record(self) -> bool:
        """False if another worker has taken the operation over."""
        run, operation = self._run, self._operation
        if isinstance(self._failure, Paused):
            run.delegate()  # it may wait for longer than the token lasts
        self._look()
        with run.ledger.changing(run.entry.id) as change:
            entry, why = change.entry, run.why_stop(change.entry)
            change.notes += run.narrator.take()
            if not run.is_ours:
                return not (entry.operations and entry.operations[0].id == operation.id)
            self._note_state(entry)
            if isinstance(self._failure, Paused) and not why:
                stored = entry.operations[0]
                stored.is_paused = not any(
                    [each.address, each.hook] in stored.cleared for each in run.waiting
                )
                stored.attempts = 0
                return True
            if not why and self._must_go_back():
                run.narrator.close(FAILED, "the run ended first")
                change.notes += run.narrator.take()
                reason = self._reason()
                entry.operations[0] = rollback_of(operation, operation.token, operation.credential, reason)
                set_status(change, "ROLLBACK", IN_PROGRESS, reason)
                return True
            entry.operations.pop(0)
            self._hand_over_credential(entry)
            self._conclude(change)
        return True

    def _look(self) -> None:
        run = self._run
        with suppress(HotplateError):
            if run.caller and (self._operation.action != "DELETE" or self._failure):
                self._outline = outline = run.stack.outline(or_empty=True)
                if run.entry.born or any(part.inside for part in outline.parts.values()):
                    run.mirror.nested(run.entry, outline)
                is_new = self._operation.action in CHOOSE_THE_TEMPLATE and not (
                    self._failure or self._operation.lender
                )
                if is_new and credentials.is_needed_by(outline):  # a policy has come to light during the run
                    credentials.lend(run.caller, run.entry, self._operation)

    def _note_state(self, entry: Entry) -> None:
        if self._outline and self._outline.stack:
            tags, face = entry.tags, entry.face
            note_state(entry, self._outline.stack, self._outline)
            if any(each.action in APPLIES for each in entry.operations[1:]):
                entry.tags, entry.face = tags, face
        elif self._outline and (self._is_undone or self._operation.action == "ROLLBACK"):
            entry.born = 0  # a create was undone, and the state has forgotten it
        if runs := self._run.runs:
            entry.told, entry.seen = runs[-1].time, min(entry.seen, runs[-1].time)

    def _must_go_back(self) -> bool:
        """The engine goes back by itself only over what one run has made."""
        operation, stored = self._operation, self._outline and self._outline.stack
        is_asked = self._failure and operation.action in APPLIES and self._run.entry.rolls_back
        is_left = bool(stored and stored.status != "applied" and operation.is_resumed)
        return bool(is_asked and (is_left or (TURNED in operation.details and not self._run.runs)))

    def _hand_over_credential(self, entry: Entry) -> None:
        """It must be that of whoever chose the template that the state has now. In doubt, there is none."""
        operation = self._operation
        if operation.action in CHOOSE_THE_TEMPLATE and not self._failure:
            is_needed = not self._outline or credentials.is_needed_by(self._outline)
            entry.lender = operation.lender if is_needed else None
            entry.credential = operation.credential if entry.lender else None
        elif operation.action in CHOOSE_THE_TEMPLATE:
            has_begun = bool(self._run.runs) or operation.is_resumed
            if has_begun and not self._is_undone and operation.lender != entry.lender:
                entry.credential = entry.lender = None
        elif operation.action in ("ROLLBACK", "DELETE") and self._failure:
            entry.credential = entry.lender = None

    def _conclude(self, change: Change) -> None:
        run, action, entry = self._run, self._operation.action, change.entry
        state, reason = FAILED if self._failure else COMPLETE, self._reason()
        if run.is_going_back:
            action, state = "ROLLBACK", COMPLETE if self._is_undone else FAILED
        narrator, parts = run.narrator, self._outline.parts if self._outline else {}
        narrator.close(state, (run.why_stopped or "the run ended first") if state == FAILED else CHANGED)
        present = [address for address, part in parts.items() if part.status == "ready"]
        if state == COMPLETE and action in ("SUSPEND", "RESUME"):
            narrator.settle(present, f"{action}_{COMPLETE}")
        elif state == COMPLETE and action in APPLIES:
            known = narrator.statuses
            narrator.settle(
                [at for at in present if at in known and known[at].status.endswith(FAILED)],
                f"{action}_{COMPLETE}",
            )
            narrator.settle([at for at in present if at not in known], f"CREATE_{COMPLETE}")
            entry.unhealthy = {}
        if action in RESET_STATUSES:  # a mark that no longer shows must not replace anything
            entry.unhealthy = {}
        change.notes += narrator.take()
        if not self._operation.is_quiet:
            set_status(change, action, state, reason)
        elif self._failure:
            address = self._operation.details.get("address", "")
            change.notes.append(Note(address, f"{action}_{FAILED}", reason, lasts=False))
        metrics.OPERATIONS.labels(action, state).inc()
        log.info("%s of stack %s (%s): %s", action, entry.name, entry.id, state)

    def _reason(self) -> str:
        texts = Bundle(**self._run.inputs["bundle"]).texts() if self._run.inputs and self._failure else {}
        own = self._run.why_stopped or explain(self._failure.problems, texts) if self._failure else ""
        return "\n".join(filter(None, (self._operation.details.get("cause"), own)))
