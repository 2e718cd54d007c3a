"""Keeps the order of states that could affect each other, and lets all others run together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from .states.base import Thing
from .translator import Step


def stands_alone(step: Step) -> bool:
    """A shell command may look at anything."""
    return step.state.stands_alone or bool(step.conditions)


class _Users:
    """Who has touched what, in one way."""

    def __init__(self) -> None:
        self._by_kind: dict[str, dict[str | None, list[Step]]] = defaultdict(lambda: defaultdict(list))

    def add(self, things: Iterable[Thing], step: Step) -> None:
        for kind, name in things:
            self._by_kind[kind][name].append(step)

    def of(self, things: Iterable[Thing]) -> Iterator[Step]:
        for kind, name in things:
            by_name = self._by_kind[kind]
            for key in by_name if name is None else (name, None):
                yield from by_name.get(key, ())

    def forget(self, things: Iterable[Thing]) -> None:
        for kind, name in things:
            if name is None:
                self._by_kind[kind].clear()
            else:
                self._by_kind[kind].pop(name, None)


def predecessors(steps: Sequence[Step], ranks: Sequence[float]) -> dict[Step, list[Step]]:
    """`steps` are in Salt's order, and each new rank waits for the one before.

    Clouds are not told apart, since two names may lead to the same one.
    """
    result: dict[Step, list[Step]] = {}
    before: list[Step] = []
    group: list[Step] = []
    changers, lookers = _Users(), _Users()
    for at, step in enumerate(steps):
        if group and (ranks[at] != ranks[at - 1] or stands_alone(step) or stands_alone(group[-1])):
            before, group, changers, lookers = group, [], _Users(), _Users()
        changes, looks = list(step.state.changes()), list(step.state.looks_at())
        rivals = [*changers.of(changes), *changers.of(looks), *lookers.of(changes)]
        result[step] = list(dict.fromkeys(rivals)) or before
        # Whoever comes later waits for this one, and so for those too.
        changers.forget(changes)
        lookers.forget(changes)
        changers.add(changes, step)
        lookers.add(looks, step)
        group.append(step)
    return result
