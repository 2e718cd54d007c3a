"""Runs a plan's steps, each as soon as those that it waits for are done."""

import asyncio
import logging
import re
import shlex
import time
from contextlib import suppress
from dataclasses import replace

from hotplate.model.abilities import Cascading, Exclusive
from hotplate.model.errors import NOWHERE, HotplateError, Problem, explained, merged
from hotplate.model.expressions import Ref
from hotplate.model.graph import Item, Node, Ownership, Scope
from hotplate.model.live import Condition
from hotplate.model.plan import Action, Change, Outcome, Pause, Report, Status, Timing
from hotplate.model.records import Event, Phase, Policy, Record
from hotplate.model.values import has_unknown
from .bookkeeper import Bookkeeper
from .cascades import Cascade, Cascades
from .changes import describe, exceeds, shown_id
from .decision import UNFINISHED, Decision, Expanded, recorded_hooks, recorded_target
from .gates import Gates
from .pauses import DUE
from .preflights import preflight
from .schedule import Ending, Schedule
from .steps import Step, Task
from .tracker import Tracked
from .work_plan import WorkPlan
from .writes import Exceeded, Writes

log = logging.getLogger("hotplate.engine")
_NO_ROOM = re.compile("no valid host|quota|exceed|enough|no more|exhausted", re.IGNORECASE)


async def execute(work_plan: WorkPlan) -> Report:
    """A failure stops only what depends on it. It is in the report, and is not raised."""
    return await _Execution(work_plan).run()


class _Execution:
    def __init__(self, work_plan: WorkPlan) -> None:
        self._work_plan = work_plan
        self._planner = work_plan.planner
        self._resolver = work_plan.planner.resolver
        self._tracker = work_plan.tracker
        self._scrubber = self._tracker.context.scrubber
        self._writes = Writes(self._tracker)
        self._definitions: dict[str, Item] = {}  # from scopes that were expanded again, with more known
        self._cascades = Cascades(work_plan)
        self._schedule = Schedule(self._cascades.order)
        self._bookkeeper = Bookkeeper(work_plan.planner)
        self._gates = Gates(work_plan.turns, self._definitions)
        self._paused: list[Pause] = []
        self._outcomes: dict[str, Outcome] = {}
        self._attempted: dict[Step, Decision] = {}
        self._disturbed: set[Step] = set()  # something before them has changed or failed
        self._changes: list[Change] = []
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
                self._outcomes[step.address] = Outcome(Status.BLOCKED, reason=reason)
            if change := self._work_plan.changes.get(step):
                self._emit(change, "skipped", "something that it waits for failed")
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
        outcome = self._outcomes.get(step.address)
        if step in self._disturbed or (outcome and outcome.status in (Status.CHANGED, Status.FAILED)):
            self._disturbed.update(self._schedule.waiters[step])
        self._schedule.end(step, ending)

    def _finish_at_once(self, step: Step) -> bool:
        """Most steps of most runs have nothing to do, and need no task."""
        item = self._planner.items.get(step.address)
        if step.task is not Task.CONVERGE or not isinstance(item, Decision):
            return step.task is Task.DRAINED
        if item.action or item.errors or item.node.guard or self._is_outdated(step, item):
            return False
        self._leave_unchanged(item)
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
        findings = self._attempted[step].findings(self._scrubber) if step in self._attempted else None
        self._outcomes[step.address] = Outcome(Status.FAILED, change, problems, "", seconds, findings)
        action, kind = (change.action.value, change.type) if change else (step.task.value, "")
        self._tracker.emit(
            Event(step.address, action, "failed", "; ".join(p.message for p in problems), kind)
        )

    def _emit(self, change: Change, status: str, message: str = "") -> None:
        self._tracker.emit(Event(change.address, change.action.value, status, message, change.type))

    async def _begin(self, change: Change) -> None:
        """No write starts unless the journal, and so the lock, still works."""
        self._emit(change, "started")
        await self._tracker.journal.flush()

    # Steps

    async def _perform(self, step: Step) -> None:
        item = self._planner.items.get(step.address)
        if step.task is Task.REMOVE:
            cascade = self._cascades.under_way(step)
            if not (cascade and step in cascade.parts):  # a part stays on record until the whole is gone
                await self._remove(step, cascade)
        elif step.task is Task.CASCADE:
            await self._start_cascade(step)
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
            await self._converge(step, item)
        elif step.task is Task.ENTER and item:
            await self._enter(item)
        elif item:
            await self._leave(item)

    async def _pause(self, step: Step) -> None:
        hooks, pauses = self._work_plan.hooks, self._tracker.context.pauses
        if (pause := hooks.of_step.get(step)) and not await pauses.may_pass(pause):
            self._paused.append(pause)
            raise Exceeded
        if later := hooks.announced.get(step):
            pauses.put(later, DUE)

    async def _start_cascade(self, step: Step) -> None:
        if any(self._schedule.endings[other] is not Ending.DONE for other in step.waits_for):
            return
        cascade = self._cascades.of_step[step]
        whole, parts = cascade.whole, [tracked.live for tracked in cascade.parts.values()]
        await self._tracker.journal.flush()
        with suppress(HotplateError):  # one by one, a fault is told at its own address
            cascade.is_under_way = await Cascading.of(whole.resource).start_cascade(whole.live, parts)

    async def _remove(self, step: Step, cascade: Cascade | None = None) -> None:
        tracked = step.tracked
        assert tracked
        item = self._planner.items.get(step.address)
        if isinstance(item, Decision) and item.keep is tracked:
            return  # its replacement was conditional, and was not needed
        change = self._work_plan.changes.get(step)
        if change:
            await self._begin(change)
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
                await self._remove(own_step)
        if self._work_plan.conflicts.is_handed_over(tracked):
            self._tracker.forget(tracked)
        else:
            await self._writes.remove(tracked, tracked.policy)
        if change:
            self._changes.append(change)
            self._emit(change, "done")

    async def _try_create(self, decision: Decision) -> None:
        assert decision.wanted and decision.old
        if decision.predecessor and decision.old.exists and type(decision.old.resource) is decision.node.type:
            known = {
                name: value for name, value in decision.wanted.resource.raw.items() if not has_unknown(value)
            }
            await Exclusive.of(decision.node.type(known)).try_create(decision.old.live)

    def _is_redefined(self, item: Decision | Expanded) -> bool:
        return item.address in self._definitions

    def _is_outdated(self, step: Step, planned: Decision) -> bool:
        """A named node sees the world as those before it left it, whether or not it refers to them."""
        is_named = planned.node.ownership is not Ownership.OWNED
        return planned.uncertain or self._is_redefined(planned) or (is_named and step in self._disturbed)

    async def _enter(self, planned: Expanded) -> None:
        expanded = planned
        if planned.uncertain or self._is_redefined(planned):
            scope = self._definitions.get(planned.address, planned.scope)
            assert isinstance(scope, Scope)
            expanded = await self._resolver.settled(lambda: self._planner.expand(scope, planned.policy))
            self._bookkeeper.record_consumed()
        if expanded.errors:
            raise merged(expanded.errors)
        assert expanded.expansion and planned.expansion
        if expanded is not planned:
            members = {member.address: member for member in expanded.expansion.items}
            if members.keys() != {member.address for member in planned.expansion.items}:
                raise Exceeded
            self._definitions.update(members)
            self._planner.items[planned.address] = expanded
        address = planned.address
        old = self._tracker.scopes.get(address)
        record = Record(address, planned.scope.type_name, f"scope:{address}", Phase.SCOPE, id=planned.id)
        record.memo = {**(old.memo if old else {}), "state": expanded.expansion.memo}
        record.requires = self._work_plan.steps.dependencies_to_record(address)
        record.target, record.hooks = recorded_target(expanded), recorded_hooks(planned.scope)
        if not old and (planned.scope.hooks or not planned.scope.may_update):
            record.memo[UNFINISHED] = True
        if not old or any(
            vars(old)[key] != vars(record)[key] for key in ("type", "memo", "requires", "target", "hooks")
        ):
            self._tracker.scopes[address] = record
            self._tracker.journal.put(record)

    async def _leave(self, expanded: Expanded) -> None:
        record = self._tracker.scopes[expanded.address]
        if record.memo.pop(UNFINISHED, None):
            self._tracker.journal.put(record)
        reference = await self._resolver.settled(lambda: self._resolver.reference(Ref(expanded.address)))
        if isinstance(reference, str) and record.memo.get("reference", record.id) != reference:
            record.memo["reference"] = reference
            self._tracker.journal.put(record)

    async def _converge(self, step: Step, planned: Decision) -> None:
        began = time.monotonic()
        address = planned.address
        if skip_reason := await self._guard(planned.node):
            self._outcomes[address] = Outcome(Status.SKIPPED, reason=skip_reason)
            self._planner.decider.inputs.withdraw(address)
            return
        if planned.keep and planned.disturbed:
            self._writes.forget_consumed(planned.keep, planned.disturbed)
            planned.keep.outdated = True
        if planned.keep and planned.reread:
            await planned.keep.resource.refresh(planned.keep.live)
        decision = await self._decide_again(step, planned)
        if not decision.action:
            self._planner.items[address] = decision
            self._leave_unchanged(decision)
            if approved := self._work_plan.changes.get(step):
                self._emit(approved, "skipped", "it turned out to need no change")
            return
        change = (
            self._work_plan.changes[step] if decision is planned and step in self._work_plan.changes else None
        )
        change = change or describe(decision, self._scrubber)
        is_named = planned.node.ownership is not Ownership.OWNED
        self._gates.note_write(decision)
        if planned.node.pause:
            await asyncio.sleep(planned.node.pause)
        if decision.action is Action.CREATE and not (planned.keep or decision.node.type.local or is_named):
            self._emit(change, "started")  # its intent is journalled before anything is sent
        else:
            await self._begin(change)
        if planned.keep and not planned.keep.exists and not is_named:
            await self._writes.remove(planned.keep, Policy.DELETE)
        self._attempted[step] = decision
        tracked = await self._write(decision)
        done = replace(decision, keep=tracked, conditional=False, stale=set())
        if tracked and done.wanted:
            done.wanted = replace(done.wanted, resource=tracked.resource)
        self._planner.items[address] = done
        if tracked:
            self._tracker.peers.add(tracked.live.id, tracked.resource)
            change = replace(change, id=shown_id(tracked, self._scrubber))
        findings, seconds = decision.findings(self._scrubber), time.monotonic() - began
        if findings == {}:
            self._outcomes[address] = Outcome(Status.UNCHANGED, seconds=seconds, findings=findings)
        else:
            self._changes.append(change)
            self._outcomes[address] = Outcome(Status.CHANGED, change, seconds=seconds, findings=findings)
        self._emit(change, "done")
        if tracked and done.wanted:
            self._planner.decider.inputs.publish(done.node, done.wanted, tracked.live.id)

    async def _guard(self, node: Node) -> str | None:
        if not (guard := node.guard):
            return None
        statuses = {address: self._outcomes[address].status for address in guard.onchanges + guard.onfail}
        changed = {address for address, status in statuses.items() if status is Status.CHANGED}
        failed = {
            address for address, status in statuses.items() if status in (Status.FAILED, Status.BLOCKED)
        }
        return guard.verdict(changed, failed) or (await guard.skip_reason() if guard.skip_reason else None)

    async def _decide_again(self, step: Step, planned: Decision) -> Decision:
        """With what the steps before it have told. It may come out milder than planned, but never graver."""
        decision = planned
        if self._is_outdated(step, planned):
            node = self._definitions.get(planned.address, planned.node)
            assert isinstance(node, Node)
            owned = node.ownership is Ownership.OWNED
            anew = owned and planned.action in (Action.CREATE, Action.REPLACE) and not planned.conditional
            decider = self._planner.decider
            if not owned:
                decider.look_again(node)
            decision = await self._resolver.settled(lambda: decider.decide(node, planned.policy, anew=anew))
            self._bookkeeper.record_consumed()
            if anew and decision.wanted:
                inputs = decision.wanted.resource.raw
                diffs = {name: replace(diff, after=inputs.get(name)) for name, diff in planned.diffs.items()}
                decision = replace(planned, wanted=decision.wanted, diffs=diffs)
            if decision.action and not decision.errors:
                if (
                    owned
                    and not anew
                    and exceeds(describe(decision, self._scrubber), self._work_plan.changes.get(step))
                ):
                    raise Exceeded
                await preflight(self._tracker, decision)
        if decision.errors:
            raise merged(decision.errors)
        return decision

    async def _write(self, decision: Decision) -> Tracked | None:
        if decision.node.ownership is not Ownership.OWNED:
            return await self._writes.converge_named(decision)
        requires = self._work_plan.steps.dependencies_to_record(decision.address)
        if decision.keep:
            await self._writes.update(decision, requires)
            return decision.keep
        try:
            return await self._writes.create(decision, requires)
        except HotplateError as error:
            if error is not self._tracker.journal.failure:
                await self._fall_back(decision, error)
            raise

    async def _fall_back(self, decision: Decision, error: HotplateError) -> None:
        """The new object failed. It goes, and those that made way for it get back what they gave up."""
        conflicts, address, old = self._work_plan.conflicts, decision.address, decision.old
        givers = [
            tracked
            for tracked, release in conflicts.releases.items()
            if address in release.takers and tracked in conflicts.leaving and tracked not in conflicts.early
        ]
        stands = old is not None and old.exists
        if not (givers or stands):
            return
        made = [tracked for tracked in self._tracker.objects.get(address, ()) if tracked.is_new]
        for tracked in made:
            if tracked.exists and tracked.condition is Condition.BROKEN:
                with suppress(HotplateError):
                    await self._writes.remove(tracked, Policy.DELETE)
        if any(tracked.exists for tracked in made):
            return
        for tracked in givers:
            await self._writes.take_back(tracked)
        if stands and old and old.policy is not Policy.RETAIN:
            hint = f"if there is no room for both, add --delete-first {shlex.quote(address)}; the old one is then gone even if the new one fails"
            lacks_room = _NO_ROOM.search(str(error))
            error.problems.append(Problem("the old one is still in place", hint=hint if lacks_room else None))

    def _leave_unchanged(self, decision: Decision) -> None:
        self._outcomes[decision.address] = Outcome(Status.UNCHANGED)
        if decision.keep and decision.node.ownership is Ownership.OWNED and not decision.spared:
            self._writes.note(decision, self._work_plan.steps.dependencies_to_record(decision.address))

    # The report

    async def _finish(self) -> Report:
        results = [self._schedule.endings.get(step) for step in self._work_plan.steps.order]
        self._bookkeeper.drop_unused(
            complete=all(result is Ending.DONE for result in results) and not self._work_plan.partial
        )
        for step in self._work_plan.steps.order:
            if step.task is Task.CONVERGE and step not in self._schedule.endings:
                self._outcomes.setdefault(step.address, Outcome(Status.BLOCKED, reason="the run was stopped"))
        self._problems += self._gates.close(self._schedule.endings)
        try:
            await self._tracker.journal.flush()
        except HotplateError as error:
            self._problems += error.problems
        if self._tracker.listener_failure:
            self._problems += self._tracker.listener_failure.problems
        return Report(
            tuple(self._changes),
            self._outcomes,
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
