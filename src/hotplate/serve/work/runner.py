"""A worker's part: takes a stack's operations in turn, and keeps the ledger told of each."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace

from hotplate import (
    Bundle,
    Caller,
    Event,
    Gate,
    HotplateError,
    Outline,
    Pause,
    Paused,
    Plan,
    Refused,
    StackInfo,
)
from hotplate.model.errors import explained
from .. import metrics
from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Change, Entry, Ledger, Note
from ..ledger.database import Unavailable
from ..ledger.entries import USUAL_MINUTES, new_id
from ..wording import explain
from . import credentials, sinks
from .actions import ACTIONS, Task
from .mirror import Mirror, note_state
from .narrator import CHANGED, Narrator
from .statuses import set_status

log = logging.getLogger("hotplate.serve")
TICK_SECONDS = 0.5
MOST_ATTEMPTS = 50  # of an operation whose workers keep dying
# A run that has lasted this long, or whose token has little left, gets a credential of its own.
LONG_SECONDS, SHORT_TOKEN_SECONDS = 30, 600
APPLIES = ("CREATE", "UPDATE")


class Postponed(Exception):
    """The server is stopping. The operation stays in the ledger, for whoever comes next."""


class Runner:
    def __init__(self, gate: Gate, ledger: Ledger, mirror: Mirror) -> None:
        self.gate, self.ledger, self.mirror = gate, ledger, mirror
        self.closing = threading.Event()

    def work(self, stack: str) -> None:
        while not self.closing.is_set():
            if not ((entry := self.ledger.get(stack)) and entry.is_worked_on):
                return
            with self.ledger.changing(stack) as change:
                if not (entry := change.entry).is_worked_on:
                    return
                operation = entry.operations[0]
                operation.runner, operation.attempts = new_id(), operation.attempts + 1
                operation.deadline = operation.deadline or time.time() + 60 * (entry.minutes or USUAL_MINUTES)
            with metrics.RUNNING.track_inprogress():
                if not _Run(self, entry).perform():
                    return
        raise Postponed


class _Run:
    def __init__(self, runner: Runner, entry: Entry) -> None:
        self._runner, self._ledger, self._entry = runner, runner.ledger, entry
        self._operation = entry.operations[0]
        self._narrator = Narrator(self._ledger.statuses(entry.id))
        self._caller: Caller | None = None
        self._inputs = next(iter(self._ledger.objects(entry.project, "inputs", id=self._operation.id)), {})
        self._over = threading.Event()
        self._why_stopped = ""
        self._is_ours = True
        self._runs: list[Event] = []  # those of the stack as a whole
        self._waiting: list[Pause] = []

    def perform(self) -> bool:
        """False if another worker has taken it over."""
        failure: HotplateError | None = None
        try:
            self._act()
        except Unavailable:
            raise
        except Exception as error:
            if not isinstance(error, HotplateError):
                log.error("%s of %s failed", self._operation.action, self._entry.id, exc_info=error)
            failure = explained(error)
        if failure and self._runner.closing.is_set():
            with self._ledger.changing(self._entry.id) as change:
                change.notes += self._narrator.take()
            return True
        is_ours = self._finish(failure)
        self._publish()
        return is_ours

    def _act(self) -> None:
        entry, operation = self._entry, self._operation
        if operation.attempts > MOST_ATTEMPTS:
            raise Refused(f"{MOST_ATTEMPTS} workers have died on it, so it was given up")
        self._caller = self._runner.gate.resume(operation.token, operation.credential)
        self._stack = self._runner.mirror.stack(
            self._caller,
            entry.name,
            id=entry.id,
            lock_timeout=600,
            on_event=self._hear,
            on_pause=self._may_pass,
        )
        if (why := self._why_stop(entry)) or (operation.deadline or 0) < time.time():
            raise Refused(why or "Timed out")
        watcher = threading.Thread(target=self._watch, name="hotplate-watch", daemon=True)
        watcher.start()
        try:
            task = Task(self._stack, entry, operation, self._inputs, self._narrator, self._see)
            ACTIONS[operation.action](task)
        finally:
            self._over.set()
            watcher.join()

    # While it runs

    def _see(self, plan: Plan) -> None:
        """The lock is held now. It may have been waited for, while the operation was ended or replaced."""
        if why := self._why_stop(self._ledger.get(self._entry.id)):
            raise Refused(why)
        self._narrator.expect(plan)

    def _hear(self, event: Event) -> None:
        if event.address:
            self._narrator.hear(event)
        else:
            self._runs.append(event)

    def _may_pass(self, pause: Pause) -> bool:
        key = [pause.address, pause.hook]
        with self._ledger.changing(self._entry.id) as change:
            if self._why_stop(change.entry):
                return False
            operation = change.entry.operations[0]
            if key in operation.cleared:
                return True
            if key not in operation.waiting:
                operation.waiting.append(key)
                self._narrator.pause(pause)
            change.notes += self._narrator.take()
        self._waiting.append(pause)
        return False

    def _why_stop(self, entry: Entry | None) -> str:
        operation, ours = entry.operations[0] if entry and entry.operations else None, self._operation
        self._is_ours = bool(operation and (operation.id, operation.runner) == (ours.id, ours.runner))
        if not (operation and self._is_ours):
            self._why_stopped = "another operation took its place"
        elif operation.is_cancelled:
            self._why_stopped = f"Stack {ours.action} cancelled"
        elif self._runner.closing.is_set():
            self._why_stopped = "the server is stopping"
        elif ours.action not in APPLIES and (ours.deadline or 0) < time.time():  # an apply has its own clock
            self._why_stopped = "Timed out"
        return self._why_stopped

    def _watch(self) -> None:
        began, may_delegate = time.time(), not self._operation.credential
        while not self._over.wait(TICK_SECONDS):
            assert self._caller
            with suppress(Unavailable):
                self._tell()
                self._publish()
                self._why_stop(self._ledger.get(self._entry.id))
            if self._why_stopped:
                self._stack.interrupt()
            is_due = time.time() > min(began + LONG_SECONDS, self._caller.expires - SHORT_TOKEN_SECONDS)
            if may_delegate and is_due:
                may_delegate = False
                self._delegate(self._caller)

    def _tell(self) -> None:
        is_turning = self._is_going_back and self._entry.action != "ROLLBACK"
        if (notes := self._narrator.take()) or is_turning:
            with self._ledger.changing(self._entry.id) as change:
                change.notes += notes
                if is_turning and not self._why_stop(change.entry):
                    self._entry.action = "ROLLBACK"
                    set_status(change, "ROLLBACK", IN_PROGRESS, self._runs[1].message)

    def _publish(self) -> None:
        if self._entry.sinks and self._caller and self._is_ours:
            sinks.publish(
                self._ledger, self._runner.mirror.stack(self._caller, self._entry.name), self._entry.id
            )

    @property
    def _is_going_back(self) -> bool:
        return self._operation.action in APPLIES and len(self._runs) > 2

    def _delegate(self, caller: Caller) -> None:
        """Where Keystone will not, the token has to do."""
        with suppress(HotplateError):
            seconds = (self._operation.deadline or 0) - time.time() + 86400
            purpose = f"Lets the {self._operation.action} of the stack {self._entry.name} outlast its token"
            self._operation.credential = credential = caller.delegate(purpose, seconds)
            with self._ledger.changing(self._entry.id) as change:
                for operation in change.entry.operations:
                    if operation.id == self._operation.id:
                        operation.credential = credential

    # When it has ended

    def _finish(self, failure: HotplateError | None) -> bool:
        if isinstance(failure, Paused) and self._caller and not self._operation.credential:
            self._delegate(self._caller)  # it may wait for longer than the token lasts
        info, outline = self._look()
        lent = self._lend(outline) if self._operation.action in (*APPLIES, "RESTORE", "ROLLBACK") else None
        with self._ledger.changing(self._entry.id) as change:
            entry = change.entry
            why = self._why_stop(entry)
            change.notes += self._narrator.take()
            if not self._is_ours:
                return not (entry.operations and entry.operations[0].id == self._operation.id)
            if info and outline:
                tags, face = entry.tags, entry.face
                note_state(entry, info, outline)
                if any(each.action in APPLIES for each in entry.operations[1:]):
                    entry.tags, entry.face = tags, face
            elif self._is_going_back and self._runs[-1].status == "done":
                entry.born = 0  # a create was undone, and the state has forgotten it
            if self._runs:
                entry.told, entry.seen = self._runs[-1].time, min(entry.seen, self._runs[-1].time)
            if isinstance(failure, Paused) and not why:
                operation = entry.operations[0]
                operation.is_paused = not any(
                    [each.address, each.hook] in operation.cleared for each in self._waiting
                )
                operation.attempts = 0
                return True
            unused = [
                entry.operations.pop(0).credential,
                entry.credential,
                *self._operation.details.get("unused", ()),
            ]
            if lent:
                entry.credential, entry.lender = lent.credential, lent.lender
            self._conclude(change, failure, outline)
        for credential in unused:
            if self._caller and credential and credential != entry.credential:
                self._caller.withdraw(credential)
        return True

    def _look(self) -> tuple[StackInfo | None, Outline | None]:
        with suppress(HotplateError):
            if self._caller and (info := self._stack.info()):
                self._runner.mirror.nested(self._entry, outline := self._stack.outline())
                return info, outline
        return None, None

    def _lend(self, outline: Outline | None) -> Entry | None:
        """A policy may only have come to light during the run."""
        if not (self._caller and outline):
            return None
        entry = replace(self._entry)
        with suppress(HotplateError):
            credentials.lend(self._caller, entry, is_needed=credentials.is_needed_by(outline))
        return entry

    def _conclude(self, change: Change, failure: HotplateError | None, outline: Outline | None) -> None:
        action, narrator, entry = self._operation.action, self._narrator, change.entry
        state, reason = (FAILED, self._reason(failure)) if failure else (COMPLETE, "")
        if self._is_going_back:
            action, state = "ROLLBACK", COMPLETE if self._runs[-1].status == "done" else FAILED
        narrator.close(state, (self._why_stopped or "the run ended first") if state == FAILED else CHANGED)
        present = (
            [address for address, part in outline.parts.items() if part.status == "ready"] if outline else []
        )
        if state == COMPLETE and action in ("SUSPEND", "RESUME"):
            narrator.settle(present, f"{action}_{COMPLETE}")
        elif state == COMPLETE and action in APPLIES:
            mended = [
                at
                for at in present
                if at in narrator.statuses and narrator.statuses[at].status.endswith(FAILED)
            ]
            narrator.settle(mended, f"{action}_{COMPLETE}")
            narrator.settle([at for at in present if at not in narrator.statuses], f"CREATE_{COMPLETE}")
            entry.unhealthy = {}
        change.notes += narrator.take()
        if not self._operation.is_quiet:
            set_status(change, action, state, reason)
        elif failure:
            address = self._operation.details.get("address", "")
            change.notes.append(Note(address, f"{action}_{FAILED}", reason, lasts=False))
        metrics.OPERATIONS.labels(action, state).inc()
        log.info("%s of stack %s (%s): %s", action, entry.name, entry.id, state)

    def _reason(self, failure: HotplateError) -> str:
        texts = Bundle(**self._inputs["bundle"]).texts() if self._inputs else {}
        return self._why_stopped or explain(failure.problems, texts)
