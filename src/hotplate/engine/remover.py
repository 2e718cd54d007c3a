"""Carrying out the steps that delete: one object, or a whole with its parts."""

from contextlib import suppress

from hotplate.model.abilities import Cascading, Exclusive
from hotplate.model.errors import HotplateError
from hotplate.model.records import Event
from hotplate.model.values import has_unknown
from .cascades import Cascade, Cascades
from .decision import Decision
from .schedule import Ending, Schedule
from .steps import Step
from .tally import Tally
from .work_plan import WorkPlan
from .writes import Writes


class Remover:
    def __init__(
        self, work_plan: WorkPlan, tally: Tally, writes: Writes, cascades: Cascades, schedule: Schedule
    ) -> None:
        self._work_plan = work_plan
        self._planner = work_plan.planner
        self._tracker = work_plan.tracker
        self._tally = tally
        self._writes = writes
        self._cascades = cascades
        self._schedule = schedule

    async def start_cascade(self, step: Step) -> None:
        if any(self._schedule.endings[other] is not Ending.DONE for other in step.waits_for):
            return
        cascade = self._cascades.of_step[step]
        whole, parts = cascade.whole, [tracked.live for tracked in cascade.parts.values()]
        await self._tracker.journal.flush()
        with suppress(HotplateError):  # one by one, a fault is told at its own address
            cascade.is_under_way = await Cascading.of(whole.resource).start_cascade(whole.live, parts)

    async def remove(self, step: Step, cascade: Cascade | None = None) -> None:
        tracked = step.tracked
        assert tracked
        item = self._planner.items.get(step.address)
        if isinstance(item, Decision) and item.keep is tracked:
            return  # its replacement was conditional, and was not needed
        change = self._work_plan.changes.get(step)
        if change:
            await self._tally.begin(change)
        elif tracked.exists:
            self._tracker.emit(
                Event(step.address, "replace", "progress", f"removing the old one, {tracked.live.id}")
            )
            await self._tracker.journal.flush()
        if isinstance(item, Decision) and item.old is tracked and tracked in self._work_plan.conflicts.early:
            await self._try_create(item)
        if cascade:
            await self._writes.delete(tracked)
            for own_step, part in cascade.parts.items():
                part.live.body = None
                await self.remove(own_step)
        if self._work_plan.conflicts.is_handed_over(tracked):
            self._tracker.forget(tracked)
        else:
            await self._writes.remove(tracked, tracked.policy)
        if change:
            self._tally.changes.append(change)
            self._tally.emit(change, "done")

    async def _try_create(self, decision: Decision) -> None:
        assert decision.wanted and decision.old
        if decision.predecessor and decision.old.exists and type(decision.old.resource) is decision.node.type:
            known = {
                name: value for name, value in decision.wanted.resource.raw.items() if not has_unknown(value)
            }
            await Exclusive.of(decision.node.type(known)).try_create(decision.old.live)
