"""Carrying out a node's own step: deciding it again with what is now known, then writing."""

import asyncio
import re
import shlex
import time
from contextlib import suppress
from dataclasses import replace

from hotplate.model.errors import HotplateError, Problem, merged
from hotplate.model.graph import Node, Ownership
from hotplate.model.live import Condition
from hotplate.model.plan import Action, Outcome, Status
from hotplate.model.records import Policy
from .bookkeeper import Bookkeeper
from .changes import describe, exceeds, shown_id
from .decision import Decision
from .gates import Gates
from .preflights import preflight
from .steps import Step
from .tally import Tally
from .tracker import Tracked
from .work_plan import WorkPlan
from .writes import Exceeded, Writes

_NO_ROOM = re.compile("no valid host|quota|exceed|enough|no more|exhausted", re.IGNORECASE)


class Converger:
    def __init__(
        self, work_plan: WorkPlan, tally: Tally, writes: Writes, bookkeeper: Bookkeeper, gates: Gates
    ) -> None:
        self._work_plan = work_plan
        self._planner = work_plan.planner
        self._resolver = work_plan.planner.resolver
        self._tracker = work_plan.tracker
        self._scrubber = work_plan.tracker.context.scrubber
        self._tally = tally
        self._writes = writes
        self._bookkeeper = bookkeeper
        self._gates = gates

    async def converge(self, step: Step, planned: Decision) -> None:
        began = time.monotonic()
        address = planned.address
        if skip_reason := await self._guard(planned.node):
            self._tally.outcomes[address] = Outcome(Status.SKIPPED, reason=skip_reason)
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
            self.leave_unchanged(decision)
            if approved := self._work_plan.changes.get(step):
                self._tally.emit(approved, "skipped", "it turned out to need no change")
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
            self._tally.emit(change, "started")  # its intent is journalled before anything is sent
        else:
            await self._tally.begin(change)
        if planned.keep and not planned.keep.exists and not is_named:
            await self._writes.remove(planned.keep, Policy.DELETE)
        self._tally.attempted[step] = decision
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
            self._tally.outcomes[address] = Outcome(Status.UNCHANGED, seconds=seconds, findings=findings)
        else:
            self._tally.changes.append(change)
            self._tally.outcomes[address] = Outcome(
                Status.CHANGED, change, seconds=seconds, findings=findings
            )
        self._tally.emit(change, "done")
        if tracked and done.wanted:
            self._planner.decider.inputs.publish(done.node, done.wanted, tracked.live.id)

    def leave_unchanged(self, decision: Decision) -> None:
        self._tally.outcomes[decision.address] = Outcome(Status.UNCHANGED)
        if decision.keep and decision.node.ownership is Ownership.OWNED and not decision.spared:
            self._writes.note(decision, self._work_plan.steps.dependencies_to_record(decision.address))

    async def _guard(self, node: Node) -> str | None:
        if not (guard := node.guard):
            return None
        statuses = {
            address: self._tally.outcomes[address].status for address in guard.onchanges + guard.onfail
        }
        changed = {address for address, status in statuses.items() if status is Status.CHANGED}
        failed = {
            address for address, status in statuses.items() if status in (Status.FAILED, Status.BLOCKED)
        }
        return guard.verdict(changed, failed) or (await guard.skip_reason() if guard.skip_reason else None)

    async def _decide_again(self, step: Step, planned: Decision) -> Decision:
        """With what the steps before it have told. It may come out milder than planned, but never graver."""
        decision = planned
        if self._tally.is_outdated(step, planned):
            node = self._tally.definitions.get(planned.address, planned.node)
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
