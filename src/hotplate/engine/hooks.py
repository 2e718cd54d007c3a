"""Pauses before and after the changes of the items that ask for them, as steps."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from hotplate.model.classes import dataclass
from hotplate.model.graph import ancestry
from hotplate.model.plan import Action, Pause
from .decision import UNFINISHED, Decision, Expanded
from .pauses import CLEARED, DUE, WAITING
from .steps import Edge, Step, Steps, Task
from .turns import Turns


@dataclass
class _Span:
    """The steps that one item's hooks surround."""

    address: str
    hooks: Collection[str]
    verb: str | None  # None if it does not change
    first: list[Step]
    last: list[Step]


class Hooks:
    def __init__(self, turns: Turns) -> None:
        self._turns, self._planner = turns, turns.rollouts.planner
        self._conflicts, self._pauses = turns.rollouts.conflicts, self._planner.tracker.context.pauses
        self.of_step: dict[Step, Pause] = {}
        # What follows a change is noted before the change, or a kill in between would skip it.
        self.announced: dict[Step, Pause] = {}

    def lower(self, steps: Steps, others: list[Step]) -> list[Step]:
        owed = [pause for pause in self._pauses.having(DUE, WAITING, CLEARED) if pause.is_after]
        spans = list(self._spans(steps))
        added = []
        waiters = defaultdict(list)
        for step in others if spans else ():
            for other in step.waits_for:
                waiters[other].append(step)
        for span in spans:
            due = [pause for pause in owed if pause.address == span.address and pause.hook in span.hooks]
            for pause in dict.fromkeys([*due, *self._wanted(span, "post")]):
                added.append(after := self._step(pause, dict.fromkeys(span.last, Edge.REQUIRED)))
                for last in span.last:
                    last.brings.append(after)
                    for waiter in (waiter for waiter in waiters[last] if waiter not in span.last):
                        waiter.wait(after, waiter.waits_for[last])
        lowered = set(self.of_step.values())
        added += [self._step(p, {}) for p in owed if p.hook == "post-delete" and p not in lowered]
        for span in spans:
            added += self._lower_before(span, steps)
        return added

    def _wanted(self, span: _Span, when: str) -> list[Pause]:
        is_asked = Pause(span.address, f"{when}-update") in self._pauses.asked
        pause = Pause(span.address, f"{when}-{span.verb or 'update' * is_asked}")
        is_begun = pause.hook == "pre-create" and span.address in self._planner.tracker.scopes
        return [pause] if pause.hook in span.hooks and not (is_begun or pause in self._pauses.passed) else []

    def _step(self, pause: Pause, waits_for: dict[Step, Edge]) -> Step:
        self.of_step[step := Step(Task.PAUSE, pause.address, waits_for=waits_for)] = pause
        return step

    def _lower_before(self, span: _Span, steps: Steps) -> list[Step]:
        before, after = self._wanted(span, "pre"), self._wanted(span, "post")
        if not (before or after):
            return []
        first = list(span.first)
        # A member is not to wait outside its pool.
        if before and span.verb != "delete" and (turn := self._turns.turn_of(span.address)):
            first = [self._turns.openings[turn]]
        early = (step for tracked, step in steps.removals.items() if tracked in self._conflicts.early)
        ahead = [s for s in (*steps.releases.values(), *early) if span.address in ancestry(s.address)]
        needs = {other for step in first for other in step.waits_for} - {*first, *ahead}
        gate = Step(Task.PAUSE, span.address, waits_for=dict.fromkeys(needs, Edge.IMPLIED))
        self.of_step.update(dict.fromkeys([gate], *before) if before else {})
        self.announced.update(dict.fromkeys([gate], *after) if after else {})
        for step in (*first, *ahead):
            step.wait(gate, Edge.FOLLOWS)
        return [gate]

    def _spans(self, steps: Steps) -> Iterator[_Span]:
        planner, tracker = self._planner, self._planner.tracker
        leaving = [tracked for tracked in self._conflicts.leaving if tracked.exists]
        changed = {scope for address in self._turns.rollouts.changing for scope in ancestry(address)}
        # Deletes may follow the pause after a change, and are then the rest of that change and not another.
        reached = {p.address for p in self._pauses.having(WAITING, CLEARED) if p.hook == "post-update"}
        dropped = (tracked.record.address for tracked in leaving if tracked.record.current)
        changed |= {scope for address in dropped for scope in ancestry(address)} - reached
        for address, item in planner.items.items():
            if hooks := (item.node if isinstance(item, Decision) else item.scope).hooks:
                if isinstance(item, Expanded):
                    record = tracker.scopes.get(address)
                    is_new = not record or record.memo.get(UNFINISHED)
                    verb = "create" if is_new else "update" if address in changed else None
                else:
                    verb = item.action and ("create" if item.action is Action.CREATE else "update")
                yield _Span(address, hooks, verb, [steps.first_step(address)], [steps.at[address]])
        removals = defaultdict(list)
        for tracked in leaving:
            for scope in ancestry(tracked.record.address):
                removals[scope].append(steps.removals[tracked])
        for record in (*(t.record for t in leaving if t.record.current), *tracker.scopes.values()):
            if record.hooks and record.address not in planner.items and (own := removals[record.address]):
                yield _Span(record.address, record.hooks, "delete", own, own)
