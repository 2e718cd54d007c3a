"""Which steps may start, how the others ended, and which of them decided how long the run took."""

import enum
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence

from .steps import Edge, Step


class Ending(enum.Enum):
    DONE = "done"
    FAILED = "failed"  # or waits for one that did
    HELD = "held"  # left for another plan


class Schedule:
    """`order` has each step after all that it waits for."""

    def __init__(self, order: Sequence[Step]) -> None:
        self._order = order
        self._unmet = {step: len(step.waits_for) for step in order}
        self.endings: dict[Step, Ending] = {}
        self.spans: dict[Step, tuple[float, float]] = {}  # when those that did any work began and ended
        self.waiters: dict[Step, list[Step]] = defaultdict(list)
        self.ready: deque[Step] = deque()
        for step in self._longest_path_first():
            for other in step.waits_for:
                self.waiters[other].append(step)
            if not step.waits_for:
                self.ready.append(step)

    def _longest_path_first(self) -> list[Step]:
        height = dict.fromkeys(self._order, 0)
        for step in reversed(self._order):
            for other in step.waits_for:
                height[other] = max(height[other], height[step] + 1)
        return sorted(height, key=height.__getitem__, reverse=True)

    def blockers(self, step: Step) -> list[Step]:
        """The failed steps that keep it from running."""
        return [
            other
            for other, edge in step.waits_for.items()
            if self.endings[other] is Ending.FAILED and edge is not Edge.AFTER
        ]

    def is_held(self, step: Step) -> bool:
        return step.held or any(self.endings[other] is Ending.HELD for other in step.waits_for)

    def end(self, step: Step, ending: Ending) -> None:
        self.endings[step] = ending
        for waiter in self.waiters[step]:
            self._unmet[waiter] -= 1
            if not self._unmet[waiter]:
                self.ready.append(waiter)

    def critical_path(self) -> Iterator[tuple[Step, float]]:
        """With their seconds: back from the step that ended last, through whichever each waited for longest."""
        ended: dict[Step, float] = {}
        for step in self._order:
            waited = max((ended[other] for other in step.waits_for), default=0.0)
            ended[step] = self.spans[step][1] if step in self.spans else waited
        last = max(ended, key=ended.__getitem__, default=None)
        while last:
            if last in self.spans:
                began, end = self.spans[last]
                yield last, end - began
            last = max(last.waits_for, key=ended.__getitem__, default=None)
