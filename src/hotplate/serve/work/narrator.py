"""From the engine's events to Heat's. The engine has none for nested templates and groups, so those are worked out."""

import time
from collections import defaultdict
from collections.abc import Iterable

from hotplate import Event, Pause, Plan
from hotplate.model.graph import ancestry, parent_address
from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Note

ACTIONS = {
    **dict.fromkeys(("update", "resize", "rebuild", "replace", "import", "move"), "UPDATE"),
    **dict.fromkeys(("delete", "retain"), "DELETE"),
    **{action: action.upper() for action in ("create", "suspend", "resume", "snapshot")},
}
STATES = {"started": IN_PROGRESS, "done": COMPLETE, "failed": FAILED}
CHANGED, UNTOUCHED = "state changed", "INIT_COMPLETE"


class Narrator:
    """`statuses` has the lasting note of each address, and is kept up to date."""

    def __init__(self, statuses: dict[str, Note]) -> None:
        self.statuses = statuses
        self._notes: list[Note] = []
        self._pending: dict[str, set[str]] = defaultdict(set)  # for each scope, what has yet to change in it

    @property
    def has_news(self) -> bool:
        return bool(self._notes)

    def take(self) -> list[Note]:
        taken = self._notes[:]
        del self._notes[: len(taken)]  # another thread may be adding
        return taken

    def say(self, note: Note) -> None:
        self._notes.append(note)
        if note.lasts:
            self.statuses[note.address] = note

    def expect(self, plan: Plan) -> None:
        self._pending.clear()
        for address in (*(change.address for change in plan.changes), *plan.deferred):
            for scope in ancestry(parent_address(address)):
                self._pending[scope].add(address)

    def hear(self, event: Event) -> None:
        address, state = event.address, STATES.get(event.status)
        if state == FAILED or (state and event.action in ACTIONS):
            action = ACTIONS.get(event.action) or self._action_for(address)
            if action == "UPDATE" and self._is_being_made(address):
                action = "CREATE"
            self._enter(address, action, event.time)
            reason = event.message if state == FAILED else CHANGED
            self.say(Note(address, f"{action}_{state}", reason, event.id, event.type, event.time))
            for scope in ancestry(parent_address(address)) if state == FAILED else ():
                self._end(scope, FAILED, f"{address}: {reason}", event.time)
        for scope in ancestry(parent_address(address)) if event.status == "done" else ():
            if address in self._pending[scope] and len(self._pending[scope]) == 1:
                self._end(scope, COMPLETE, CHANGED, event.time)
            self._pending[scope].discard(address)

    def pause(self, pause: Pause) -> None:
        action = pause.hook.partition("-")[2].upper()
        self._enter(pause.address, action, time.time())
        self.say(remark(self.statuses, pause.address, f"{action} paused until Hook {pause.hook} is cleared"))

    def close(self, state: str, reason: str) -> None:
        """Whatever has not been heard of again ends as the run did."""
        for address in sorted(filter(None, self.statuses), reverse=True):
            self._end(address, state, reason, time.time())

    def settle(self, addresses: Iterable[str], status: str) -> None:
        for address in addresses:
            if (last := self.statuses.get(address)) is None or last.status != status:
                self.say(Note(address, status, CHANGED, last.id if last else "", last.type if last else ""))

    def _is_being_made(self, address: str) -> bool:
        """To the engine, finishing a create that was cut short is an update."""
        last = self.statuses.get(address) or self.statuses.get("")
        return bool(last and last.status in (f"CREATE_{IN_PROGRESS}", f"CREATE_{FAILED}"))

    def _action_for(self, address: str) -> str:
        last = self.statuses.get(address)
        return "UPDATE" if last and not last.status.startswith("DELETE") else "CREATE"

    def _enter(self, address: str, action: str, moment: float) -> None:
        whole = self.statuses[""].status.partition("_")[0] if "" in self.statuses else ""
        for scope in reversed(list(ancestry(parent_address(address)))):
            if not (scope in self.statuses and self.statuses[scope].status.endswith(IN_PROGRESS)):
                is_its_own = action in ("SUSPEND", "RESUME", "SNAPSHOT") or action == whole
                own = action if is_its_own and action != "UPDATE" else self._action_for(scope)
                failed = self.statuses.get(scope)
                if not (failed and failed.status.endswith(FAILED) and failed.time >= self._began):
                    self.say(Note(scope, f"{own}_{IN_PROGRESS}", CHANGED, time=moment))

    @property
    def _began(self) -> float:
        return self.statuses[""].time if "" in self.statuses else 0

    def _end(self, address: str, state: str, reason: str, moment: float) -> None:
        if (last := self.statuses.get(address)) and last.status.endswith(IN_PROGRESS):
            self.say(
                Note(address, last.status.replace(IN_PROGRESS, state), reason, last.id, last.type, moment)
            )


def remark(statuses: dict[str, Note], address: str, reason: str) -> Note:
    """An event that leaves the resource's status as it is."""
    last = statuses.get(address) or Note(address, UNTOUCHED, "")
    return Note(address, last.status, reason, last.id, last.type, lasts=False)
