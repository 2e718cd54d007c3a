"""One attempt at an operation. A second thread tells the ledger how it goes, and looks there for a reason to stop."""

import logging
import threading
import time
from contextlib import suppress

from hotplate import Caller, Event, Gate, HotplateError, NotAdmitted, Pause, Plan, Refused
from hotplate.model.errors import explained
from ..ledger import IN_PROGRESS, Entry, Ledger
from ..ledger.database import Unavailable
from . import credentials, sinks
from .actions import ACTIONS, Task
from .mirror import Mirror
from .narrator import Narrator
from .statuses import set_status

log = logging.getLogger("hotplate.serve")
TICK_SECONDS, LOCK_SECONDS = 0.5, 600
MOST_ATTEMPTS = 50
LONG_SECONDS = 30  # a run that has lasted this long gets a credential of its own
APPLIES = ("CREATE", "UPDATE")
TURNED = "turned"  # in the details of an apply that has failed and is going back: why it failed


class Run:
    def __init__(
        self, gate: Gate, ledger: Ledger, mirror: Mirror, entry: Entry, closing: threading.Event
    ) -> None:
        self._gate, self.ledger, self.mirror, self.entry, self._closing = gate, ledger, mirror, entry, closing
        self.operation = entry.operations[0]
        self.narrator = Narrator(ledger.statuses(entry.id))
        self.inputs = next(iter(ledger.objects(entry.project, "inputs", id=self.operation.id)), {})
        self.caller: Caller | None = None
        self.why_stopped = ""
        self.is_ours = True
        self.runs: list[Event] = []  # those of the stack as a whole
        self.waiting: list[Pause] = []
        self._over = threading.Event()

    def perform(self) -> HotplateError | None:
        """Gives its failure. Raises Unavailable if it is worth another attempt."""
        try:
            self._act()
        except Unavailable:
            raise
        except Exception as error:
            if not isinstance(error, HotplateError):
                log.error("%s of %s failed", self.operation.action, self.entry.id, exc_info=error)
            return explained(error)
        return None

    def _act(self) -> None:
        entry, operation = self.entry, self.operation
        if operation.attempts > MOST_ATTEMPTS:
            raise Refused(f"it was begun {MOST_ATTEMPTS} times in vain: workers died, or Keystone was down")
        try:
            self.caller = self._gate.resume(operation.token, operation.credential)
        except NotAdmitted:
            raise
        except HotplateError as error:
            raise Unavailable(error.problems) from None
        self.stack = self.mirror.stack(
            self.caller,
            entry.name,
            id=entry.id,
            lock_timeout=LOCK_SECONDS,
            on_event=self._hear,
            on_pause=self._may_pass,
        )
        if why := self.why_stop(entry) or operation.details.get(TURNED):
            raise Refused(why)
        if (operation.deadline or 0) < time.time():
            raise Refused("Timed out")
        watcher = threading.Thread(target=self._watch, name="hotplate-watch", daemon=True)
        watcher.start()
        try:
            ACTIONS[operation.action](
                Task(self.stack, entry, operation, self.inputs, self.narrator, self._see)
            )
        finally:
            self._over.set()
            watcher.join()

    @property
    def is_going_back(self) -> bool:
        return self.operation.action in APPLIES and len(self.runs) > 2

    def why_stop(self, entry: Entry | None) -> str:
        operation, ours = entry.operations[0] if entry and entry.operations else None, self.operation
        self.is_ours = bool(operation and (operation.id, operation.runner) == (ours.id, ours.runner))
        if not (operation and self.is_ours):
            self.why_stopped = "another operation took its place"
        elif operation.is_cancelled:
            self.why_stopped = f"Stack {ours.action} cancelled"
        elif self._closing.is_set():
            self.why_stopped = "the server is stopping"
        elif ours.action not in APPLIES and (ours.deadline or 0) < time.time():  # an apply has its own clock
            self.why_stopped = "Timed out"
        return self.why_stopped

    # What the engine calls

    def _see(self, plan: Plan) -> None:
        """The lock is held now. It may have been waited for, while the operation was ended or replaced."""
        if why := self.why_stop(self.ledger.get(self.entry.id)):
            raise Refused(why)
        self.narrator.expect(plan)

    def _hear(self, event: Event) -> None:
        if event.address:
            self.narrator.hear(event)
            return
        self.runs.append(event)
        if self.is_going_back and event.status == "started":
            self.tell()  # before anything is undone, so that a kill does not make it go forward again

    def _may_pass(self, pause: Pause) -> bool:
        key = [pause.address, pause.hook]
        with self.ledger.changing(self.entry.id) as change:
            if self.why_stop(change.entry):
                return False
            operation = change.entry.operations[0]
            if key in operation.cleared:
                return True
            if key not in operation.waiting:
                operation.waiting.append(key)
                self.narrator.pause(pause)
            change.notes += self.narrator.take()
        self.waiting.append(pause)
        return False

    # The second thread

    def _watch(self) -> None:
        began, may_delegate = time.time(), not self.operation.credential
        while not self._over.wait(TICK_SECONDS):
            assert self.caller
            with suppress(Unavailable):
                self.tell()
                self.publish()
                self.why_stop(self.ledger.get(self.entry.id))
            if self.why_stopped:
                self.stack.interrupt()
            if may_delegate and (time.time() > began + LONG_SECONDS or credentials.ends_soon(self.caller)):
                may_delegate = False
                self.delegate()

    def tell(self) -> None:
        is_turning = self.is_going_back and TURNED not in self.operation.details
        if self.narrator.has_news or is_turning:
            with self.ledger.changing(self.entry.id) as change:
                change.notes += self.narrator.take()
                self.why_stop(change.entry)
                if is_turning and self.is_ours:
                    why = self.runs[1].message or "Timed out"
                    self.operation.details[TURNED] = change.entry.operations[0].details[TURNED] = why
                    set_status(change, "ROLLBACK", IN_PROGRESS, why)

    def publish(self) -> None:
        if self.entry.sinks and self.caller and self.is_ours:
            sinks.publish(self.ledger, self.mirror.stack(self.caller, self.entry.name), self.entry.id)

    def delegate(self) -> None:
        caller, ours = self.caller, self.operation
        if not caller or ours.credential or not credentials.outlast(caller, self.entry, ours):
            return
        with suppress(Unavailable):
            with self.ledger.changing(self.entry.id) as change:
                self.why_stop(change.entry)
                if self.is_ours:
                    change.entry.operations[0].credential = ours.credential
            if ours.credential and not self.is_ours:
                caller.withdraw(ours.credential)
