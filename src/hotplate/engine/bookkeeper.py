"""What a run keeps in the records besides its objects: the attributes that were consumed, and the scopes."""

from collections import defaultdict

from hotplate.model.graph import SEPARATOR, ancestry, parent_address
from hotplate.model.records import Phase
from .decision import Decision
from .planner import Planner
from .tracker import Tracked


class Bookkeeper:
    def __init__(self, planner: Planner) -> None:
        self._planner, self._tracker = planner, planner.tracker
        self._consumed: dict[Tracked, set[str]] = defaultdict(set)

    def record_consumed(self) -> None:
        resolver = self._planner.resolver
        consumed, resolver.consumed = resolver.consumed, {}
        for tracked, values in consumed.items():
            self._consumed[tracked].update(values)
            record = tracked.record
            if any(key not in record.attributes for key in values):
                record.attributes = {**values, **record.attributes}
                if tracked in self._tracker.objects.get(record.address, ()):
                    self._tracker.save(tracked)

    def drop_unused(self, *, complete: bool) -> None:
        """Only a `complete` run has seen all that is still consumed."""
        tracker = self._tracker
        occupied = set(self._planner.items)
        for tracked in tracker.all_objects():
            record = tracked.record
            if complete and record.attributes.keys() - self._consumed[tracked]:
                record.attributes = {
                    k: v for k, v in record.attributes.items() if k in self._consumed[tracked]
                }
                tracker.save(tracked)
            address = record.address
            while SEPARATOR in address and record.phase is not Phase.LOST:
                occupied.add(address := parent_address(address))
        occupied.update(scope for each in tracker.unread for scope in ancestry(parent_address(each.address)))
        deferred = tuple(address + SEPARATOR for address in self._planner.deferred)
        for address in list(tracker.scopes):
            item = self._planner.items.get(address)
            if (
                address not in occupied or (isinstance(item, Decision) and complete)
            ) and not address.startswith(deferred):
                tracker.journal.drop(tracker.scopes.pop(address))
