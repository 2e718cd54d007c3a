"""Which objects tell of the health of which others, wherever in the stack they are declared."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from hotplate.model.abilities import Watched, Watching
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
        self._watching: dict[Hashable, set[str]] = defaultdict(set)
        self._subjects: dict[str, set[str]] = defaultdict(set)
        self._watchers: dict[str, set[str]] = defaultdict(set)
        existing = [t for t in planner.tracker.all_objects() if t.exists and not t.record.is_moved_away]
        resources = [(tracked.record.address, tracked.resource) for tracked in existing]
        resources += [(item.address, item.wanted.resource) for item in planner.changing if item.wanted]
        for address, resource in resources:
            for word in as_far_as_known(resource.watches) if isinstance(resource, Watching) else ():
                self._watching[word].add(address)
        for tracked in existing if self._watching else ():
            for watcher in self.watching(words_for(tracked)) if isinstance(tracked.resource, Watched) else ():
                self._subjects[watcher].add(tracked.record.address)
                self._watchers[tracked.record.address].add(watcher)

    def watching(self, words: Iterable[Hashable]) -> set[str]:
        return {address for word in words for address in self._watching.get(word, ())}

    def subjects_of(self, addresses: Iterable[str]) -> set[str]:
        return {subject for address in addresses for subject in self._subjects.get(address, ())}

    def watchers_of(self, addresses: Iterable[str]) -> set[str]:
        return {watcher for address in addresses for watcher in self._watchers.get(address, ())}
