"""A worker's part: takes a stack's operations in turn."""

import threading
import time

from hotplate import Gate
from .. import metrics
from ..ledger import Entry, Ledger
from ..ledger.entries import USUAL_MINUTES, new_id
from . import credentials
from .ending import Ending
from .mirror import Mirror
from .run import Run


class Postponed(Exception):
    """The operation stays in the ledger, for whoever comes next."""


class Runner:
    def __init__(self, gate: Gate, ledger: Ledger, mirror: Mirror) -> None:
        self.gate, self.ledger, self._mirror = gate, ledger, mirror
        self.closing = threading.Event()

    def work(self, stack: str) -> None:
        while not self.closing.is_set():
            if not (entry := self._take(stack)):
                return
            with metrics.RUNNING.track_inprogress():
                run = Run(self.gate, self.ledger, self._mirror, entry, self.closing)
                if (failure := run.perform()) and self.closing.is_set():
                    run.tell()
                    break
                may_go_on = Ending(run, failure).record()
                run.publish()
                if run.caller:
                    credentials.withdraw_spent(self.ledger, run.caller)
                if not may_go_on:
                    return
        raise Postponed

    def _take(self, stack: str) -> Entry | None:
        if not ((entry := self.ledger.get(stack)) and entry.is_worked_on):
            return None
        with self.ledger.changing(stack) as change:
            if not (entry := change.entry).is_worked_on:
                return None
            operation = entry.operations[0]
            operation.runner, operation.attempts = new_id(), operation.attempts + 1
            operation.deadline = operation.deadline or time.time() + 60 * (entry.minutes or USUAL_MINUTES)
        return entry
