"""Runs a plan's steps, each as soon as those that it waits for are done."""

import asyncio
import logging
import time

from hotplate.model.errors import NOWHERE, HotplateError, Problem, explained
from hotplate.model.plan import Outcome, Pause, Report, Status, Timing
from hotplate.model.records import Event
from .bookkeeper import Bookkeeper
from .cascades import Cascades
from .converger import Converger
from .decision import Decision
from .gates import Gates
from .pauses import DUE
from .remover import Remover
from .schedule import Ending, Schedule
from .scope_steps import ScopeSteps
from .steps import Step, Task
from .tally import Tally
from .work_plan import WorkPlan
from .writes import Exceeded, Writes

log = logging.getLogger("hotplate.engine")


async def execute(work_plan: WorkPlan) -> Report:
    """A failure stops only what depends on it. It is in the report, and is not raised."""
    return await _Execution(work_plan).run()


class _Execution:
    def __init__(self, work_plan: WorkPlan) -> None:
        self._work_plan = work_plan
        self._planner = work_plan.planner
        self._tracker = work_plan.tracker
        self._scrubber = self._tracker.context.scrubber
        self._writes = Writes(self._tracker)
        self._tally = Tally(self._tracker)
        self._cascades = Cascades(work_plan)
        self._schedule = Schedule(self._cascades.order)
        self._bookkeeper = Bookkeeper(work_plan.planner)
        self._gates = Gates(work_plan.turns, self._tally.definitions)
        self._converger = Converger(work_plan, self._tally, self._writes, self._bookkeeper, self._gates)
        self._remover = Remover(work_plan, self._tally, self._writes, self._cascades, self._schedule)
        self._scope_steps = ScopeSteps(work_plan, self._tally, self._bookkeeper)
        self._paused: list[Pause] = []
        self._problems: list[Problem] = []
        self._running: dict[asyncio.Task[Ending], Step] = {}
        self._wake = asyncio.Event()  # set once no more steps are to start

    # Scheduling

    async def run(self) -> Report:
        self._bookkeeper.record_consumed()
        self._gates.keep_for_good()
        for step in self._work_plan.steps.order:
            item = self._planner.items.get(step.address)
            if step.task is Task.CONVERGE and isinstance(item, Decision) and item.keep and item.disturbed:
                self._writes.forget_consumed(item.keep, item.disturbed)
                item.uncertain = True  # so that its step reads it afresh, after what disturbs it
        stop = asyncio.create_task(self._tracker.context.stop.wait())
        stop.add_done_callback(lambda _: self._wake.set())
        try:
            self._advance()
            await self._wake.wait()
        finally:
            self._wake.set()
            stop.cancel()
            for task in self._running:
                task.cancel()
            await asyncio.gather(*self._running, return_exceptions=True)
            await asyncio.gather(*self._writes.in_flight, return_exceptions=True)
        return await self._finish()

    def _advance(self) -> None:
        while self._schedule.ready and not (self._wake.is_set() or self._must_stop()):
            self._start(self._schedule.ready.popleft())
        if not self._running or self._must_stop():
            self._wake.set()

    def _must_stop(self) -> bool:
        return self._tracker.context.stop.is_set() or self._tracker.journal.failure is not None

    def _start(self, step: Step) -> None:
        if failed := self._schedule.blockers(step):
            if step.task is Task.CONVERGE:
                reason = ", ".join(sorted({other.address for other in failed}))
                self._tally.outcomes[step.address] = Outcome(Status.BLOCKED, reason=reason)
            if change := self._work_plan.changes.get(step):
                self._tally.emit(change, "skipped", "something that it waits for failed")
            self._complete(step, Ending.FAILED)
        elif self._schedule.is_held(step):
            self._complete(step, Ending.HELD)
        elif self._finish_at_once(step):
            self._complete(step, Ending.DONE)
        else:
            task = asyncio.create_task(self._attempt(step))
            self._running[task] = step
            task.add_done_callback(self._on_done)

    def _on_done(self, task: "asyncio.Task[Ending]") -> None:
        step = self._running.pop(task)
        try:
            if not task.cancelled():
                self._complete(step, task.result())
            self._advance()
        except BaseException as error:  # from handling a failure. The step never ends, so the run stops.
            self._problems += [self._scrubber.problem(problem) for problem in explained(error).problems]
            self._wake.set()

    def _complete(self, step: Step, ending: Ending) -> None:
        outcome = self._tally.outcomes.get(step.address)
        if step in self._tally.disturbed or (outcome and outcome.status in (Status.CHANGED, Status.FAILED)):
            self._tally.disturbed.update(self._schedule.waiters[step])
        self._schedule.end(step, ending)

    def _finish_at_once(self, step: Step) -> bool:
        """Most steps of most runs have nothing to do, and need no task."""
        item = self._planner.items.get(step.address)
        if step.task is not Task.CONVERGE or not isinstance(item, Decision):
            return step.task is Task.DRAINED
        if item.action or item.errors or item.node.guard or self._tally.is_outdated(step, item):
            return False
        self._converger.leave_unchanged(item)
        return True

    async def _attempt(self, step: Step) -> Ending:
        began = time.monotonic()
        try:
            await self._perform(step)
            return Ending.DONE
        except Exceeded:
            return Ending.HELD
        except Exception as error:
            self._fail(step, error, time.monotonic() - began)
            return Ending.FAILED
        finally:
            self._schedule.spans[step] = began, time.monotonic()

    def _fail(self, step: Step, error: Exception, seconds: float) -> None:
        if not isinstance(error, HotplateError):
            log.debug("%s failed", step.address, exc_info=error)
            error = explained(error)
        item = self._planner.items.get(step.address)
        definition = (item.node if isinstance(item, Decision) else item.scope) if item else None
        place = definition.locate(()) if definition else NOWHERE
        problems = tuple(
            self._scrubber.problem(problem.at(place, step.address)) for problem in error.problems
        )
        if error is not self._tracker.journal.failure:
            self._problems += problems
        if step in self._work_plan.turns.of_step:
            return  # `Gates.close` tells of its batch
        change = self._work_plan.changes.get(step)
        findings = (
            self._tally.attempted[step].findings(self._scrubber) if step in self._tally.attempted else None
        )
        self._tally.outcomes[step.address] = Outcome(Status.FAILED, change, problems, "", seconds, findings)
        action, kind = (change.action.value, change.type) if change else (step.task.value, "")
        self._tracker.emit(
            Event(step.address, action, "failed", "; ".join(p.message for p in problems), kind)
        )

    # Steps

    async def _perform(self, step: Step) -> None:
        item = self._planner.items.get(step.address)
        if step.task is Task.REMOVE:
            cascade = self._cascades.under_way(step)
            if not (cascade and step in cascade.parts):  # a part stays on record until the whole is gone
                await self._remover.remove(step, cascade)
        elif step.task is Task.CASCADE:
            await self._remover.start_cascade(step)
        elif step.task is Task.RELEASE:
            assert step.tracked
            self._tracker.emit(
                Event(step.address, "release", "progress", "letting go of what is needed elsewhere")
            )
            await self._tracker.journal.flush()
            await self._writes.release(step.tracked, self._work_plan.conflicts.releases[step.tracked].claims)
        elif step.task is Task.SWITCH:
            assert isinstance(item, Decision) and item.keep
            await self._tracker.journal.flush()
            await self._writes.switch_over(item.keep)
        elif step.task is Task.PAUSE:
            await self._pause(step)
        elif step.task in (Task.OPEN, Task.PROVE, Task.ADMIT, Task.RESTORE):
            await self._gates.perform(step)
        elif isinstance(item, Decision):
            await self._converger.converge(step, item)
        elif step.task is Task.ENTER and item:
            await self._scope_steps.enter(item)
        elif item:
            await self._scope_steps.leave(item)

    async def _pause(self, step: Step) -> None:
        hooks, pauses = self._work_plan.hooks, self._tracker.context.pauses
        if (pause := hooks.of_step.get(step)) and not await pauses.may_pass(pause):
            self._paused.append(pause)
            raise Exceeded
        if later := hooks.announced.get(step):
            pauses.put(later, DUE)

    # The report

    async def _finish(self) -> Report:
        results = [self._schedule.endings.get(step) for step in self._work_plan.steps.order]
        self._bookkeeper.drop_unused(
            complete=all(result is Ending.DONE for result in results) and not self._work_plan.partial
        )
        for step in self._work_plan.steps.order:
            if step.task is Task.CONVERGE and step not in self._schedule.endings:
                self._tally.outcomes.setdefault(
                    step.address, Outcome(Status.BLOCKED, reason="the run was stopped")
                )
        self._problems += self._gates.close(self._schedule.endings)
        try:
            await self._tracker.journal.flush()
        except HotplateError as error:
            self._problems += error.problems
        if self._tracker.listener_failure:
            self._problems += self._tracker.listener_failure.problems
        return Report(
            tuple(self._tally.changes),
            self._tally.outcomes,
            tuple(self._problems),
            tuple(self._tracker.notices),
            unfinished=Ending.HELD in results,
            stopped=None in results,
            critical_path=self._critical_path(),
            pauses=tuple(self._paused),
        )

    def _critical_path(self) -> tuple[Timing, ...]:
        changes = self._work_plan.changes
        path = [
            Timing(step.address, changes[step].action.value if step in changes else step.task.value, seconds)
            for step, seconds in self._schedule.critical_path()
            if step in changes or step.tracked
        ]
        return tuple(reversed(path))
