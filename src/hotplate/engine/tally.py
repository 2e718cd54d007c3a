"""What the steps of one run tell each other, the listener and the report."""

from hotplate.model.graph import Item, Ownership
from hotplate.model.plan import Change, Outcome
from hotplate.model.records import Event
from .decision import Decision, Expanded
from .steps import Step
from .tracker import Tracker


class Tally:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self.definitions: dict[str, Item] = {}  # from scopes that were expanded again, with more known
        self.outcomes: dict[str, Outcome] = {}
        self.attempted: dict[Step, Decision] = {}
        self.disturbed: set[Step] = set()  # something before them has changed or failed
        self.changes: list[Change] = []

    def emit(self, change: Change, status: str, message: str = "") -> None:
        self._tracker.emit(
            Event(change.address, change.action.value, status, message, change.type, id=change.id or "")
        )

    async def begin(self, change: Change) -> None:
        """No write starts unless the journal, and so the lock, still works."""
        self.emit(change, "started")
        await self._tracker.journal.flush()

    def is_redefined(self, item: Decision | Expanded) -> bool:
        return item.address in self.definitions

    def is_outdated(self, step: Step, planned: Decision) -> bool:
        """A named node sees the world as those before it left it, whether or not it refers to them."""
        is_named = planned.node.ownership is not Ownership.OWNED
        return planned.uncertain or self.is_redefined(planned) or (is_named and step in self.disturbed)
