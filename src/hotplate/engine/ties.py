"""Which objects tell of the health of which others, wherever in the stack they are declared."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from hotplate.model.abilities import Watched, Watching
from hotplate.model.records import TargetKey
from hotplate.model.resource import AnyResource
from .decision import as_far_as_known
from .planner import Planner
from .tracker import Tracked


def words_for(tracked: Tracked) -> set[Hashable]:
    return set(Watched.of(tracked.resource).watched_as(tracked.live)) if tracked.exists else set()


def is_vital(kind: type) -> bool:
    return issubclass(kind, Watched | Watching)


def pool_of(tracked: Tracked) -> str | None:
    pool: str | None = Watching.of(tracked.resource).shares_load_in()
    return pool


class Ties:
    """By address. Old objects count too, so that a pool member still belongs to the server that is replaced."""

    def __init__(self, planner: Planner) -> None:
        self._watching: dict[Hashable, set[tuple[str, TargetKey]]] = defaultdict(set)
        self._answering: set[tuple[Hashable, TargetKey]] = set()
        self._subjects: dict[str, set[str]] = defaultdict(set)
        self._watchers: dict[str, set[str]] = defaultdict(set)
        existing = [t for t in planner.tracker.all_objects() if t.exists and not t.record.is_moved_away]
        resources: list[tuple[str, TargetKey, AnyResource]] = [
            (tracked.record.address, tracked.record.target, tracked.resource) for tracked in existing
        ]
        resources += [
            (item.address, item.node.target, item.wanted.resource) for item in planner.changing if item.wanted
        ]
        for address, target, resource in resources:
            for word in as_far_as_known(resource.watches) if isinstance(resource, Watching) else ():
                self._watching[word].add((address, target))
        watched = [t for t in existing if isinstance(t.resource, Watched)] if self._watching else []
        self._answering.update((word, t.record.target) for t in watched for word in words_for(t))
        for tracked in watched:
            for watcher in self.watching([tracked]):
                self._subjects[watcher].add(tracked.record.address)
                self._watchers[tracked.record.address].add(watcher)

    def watching(self, subjects: Iterable[Tracked]) -> set[str]:
        """Private addresses repeat from region to region, so a word means an object of the watcher's own first."""
        return {
            address
            for subject in subjects
            for word in words_for(subject)
            for address, target in self._watching.get(word, ())
            if target == subject.record.target or (word, target) not in self._answering
        }

    def subjects_of(self, addresses: Iterable[str]) -> set[str]:
        return {subject for address in addresses for subject in self._subjects.get(address, ())}

    def watchers_of(self, addresses: Iterable[str]) -> set[str]:
        return {watcher for address in addresses for watcher in self._watchers.get(address, ())}
