"""Links that pass from one resource to another, as when a template writes one from its other end.

The first resource then leaves the link in place, and its heir takes it over or changes it.
"""

from collections import defaultdict
from collections.abc import Mapping

from hotplate.model.abilities import Connected
from hotplate.model.peers import WHOLE
from .decision import Decision, as_far_as_known
from .planner import Planner
from .tracker import Tracked


class Handovers:
    def __init__(self, planner: Planner, leaving: Mapping[Tracked, None]) -> None:
        self.heirs: dict[Tracked, set[str]] = defaultdict(set)  # the addresses that take over its links
        self.whole: set[Tracked] = set()  # objects that are only a link, so only their record goes
        self.ceded: dict[str, frozenset[str]] = {}  # by address, dropped fields that are not reset
        peers = planner.tracker.peers
        for decision in planner.decisions:
            if decision.wanted and not decision.node.external_id:
                resource, own_id = decision.wanted.resource, decision.reference
                for _, link in as_far_as_known(lambda: Connected.of(resource).links(own_id)):  # noqa: B023 (called at once)
                    peers.setters[link].add(decision.address)
        for tracked in planner.tracker.all_objects():
            item = planner.items.get(tracked.record.address)
            if tracked.exists and not tracked.record.external:
                keeper = item if isinstance(item, Decision) and item.keep is tracked else None
                if keeper or tracked in leaving:
                    self._weigh(tracked, keeper)

    def _weigh(self, tracked: Tracked, keeper: Decision | None) -> None:
        address, peers = tracked.record.address, tracked.live.peers
        for name, link in Connected.of(tracked.resource).links(tracked.live.id):
            is_dropped = keeper is None or address not in peers.setters.get(link, ())
            if is_dropped or (keeper and keeper.action):
                peers.moving.add(link)
            if not (is_dropped and (heirs := peers.heirs(link, address))):
                continue
            self.heirs[tracked] |= heirs
            if name == WHOLE:
                self.whole.add(tracked)
            elif (
                keeper and keeper.wanted and name in tracked.resource.raw.keys() - keeper.wanted.resource.raw
            ):
                self.ceded[address] = self.ceded.get(address, frozenset()) | {name}
