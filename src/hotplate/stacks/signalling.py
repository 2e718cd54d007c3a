"""What a signal to a scaling policy does: one resize of its group, or nothing."""

import shlex
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from datetime import datetime

from hotplate import engine, hot
from hotplate.engine import Consent
from hotplate.hot.groups import overruling
from hotplate.hot.types.scaling.policy import ScalingPolicy
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Locked, Problem, Refused
from hotplate.model.plan import Action, Plan
from hotplate.model.records import Event
from hotplate.model.results import Result
from hotplate.model.values import Json
from . import policies, runs
from .handle import Handle, in_session
from .policies import COOLDOWN_END
from .scale import resizing
from .session import Session

COOLDOWN, BUSY, SUSPENDED = "cooldown", "stack busy", "stack suspended"
AT_LIMIT, SAME_SIZE, UNFINISHED = "at its limit", "already that size", "group unfinished"


@dataclass(frozen=True)
class Signalled:
    scaled: bool
    before: int  # how many members the group had
    after: int
    reason: str | None  # why nothing happened
    group: str
    result: Result | None = None  # if it scaled


def signal(
    stack: Handle,
    address: str,
    received: datetime | None,
    on_event: Callable[[Event], None] | None,
    on_plan: Callable[[Plan], None] | None,
) -> Signalled:
    moment = received.timestamp() if received else time.time()

    async def look(session: Session) -> _Signal:
        await session.require_known()
        return _Signal(session, address, moment)

    async def work(session: Session) -> Signalled:
        return await (await look(session)).carry_out(on_plan)

    # Alarms repeat. One that has nothing to do must not keep an apply, or another signal, from the lock.
    seen = in_session(stack, look)
    if reason := seen.plain_reason():
        return seen.ignored(reason)
    impatient = copy(stack)
    impatient._settings = replace(
        stack._settings, lock_timeout=0, on_event=on_event or stack._settings.on_event
    )
    try:
        return in_session(impatient, work, write=True)
    except Locked:
        return seen.ignored(BUSY)


class _Signal:
    """Until its resize is done, the stack's source has the new size, and the last good one the old.

    Then the group's record keeps the size, so that the stack has the same inputs as before.
    """

    def __init__(self, session: Session, address: str, moment: float) -> None:
        record = policies.find(session, address)
        group, stored = policies.group_of(session, record), session.source
        if group is None or stored is None:
            hint = "give it get_resource of the group, and apply that"
            raise InputError(Problem(policies.NO_GROUP, address=record.address, hint=hint))
        self._session, self._moment, self._stored = session, moment, stored
        self._address, self._policy = record.address, ScalingPolicy(record.inputs)
        self._shown, self._group = group.address, engine.Aliases(stored.moves).to_template(group.address)
        self._state: Json = group.memo["state"]
        self._cooldown_end: float = group.memo.get(COOLDOWN_END, 0)
        good = session.stack.last_good_source
        self._good = hot.Source.from_json(good) if good else None
        self._is_whole = good is None
        self._is_applied = self._is_whole or bool(
            self._good and replace(self._good, sizes={}) == replace(stored, sizes={})
        )
        self._size: int = self._state.get("size", 0)
        self._begun: int | None = None  # the size that an unfinished resize was to give it
        if self._good and self._is_applied:
            sizes = self._good.sizes.get(self._group), stored.sizes.get(self._group)
            if sizes[0] is not None and sizes[1] not in (None, sizes[0]):
                self._size, self._begun = sizes[0], sizes[1]

    def ignored(self, reason: str) -> Signalled:
        return Signalled(False, self._size, self._size, reason, self._shown)

    def plain_reason(self) -> str | None:
        """One that the state tells by itself."""
        if self._session.stack.status == "suspended":
            return SUSPENDED
        if self._moment < self._cooldown_end:  # even with none, it may have come during the last resize
            return COOLDOWN
        if "limits" not in self._state:
            return UNFINISHED
        return self._why_no_change(self._size) if self._is_whole else None

    def _wanted(self, size: int) -> int:
        least, most = self._state["limits"]
        return int(max(least, min(most, self._policy.adjusted(size))))

    def _why_no_change(self, size: int) -> str | None:
        if self._wanted(size) != size:
            return None
        return SAME_SIZE if self._policy.adjusted(size) == size else AT_LIMIT

    async def carry_out(self, on_plan: Callable[[Plan], None] | None) -> Signalled:
        if reason := self.plain_reason():
            return self.ignored(reason)
        session = self._session
        await session.tracker.observe()
        if not self._is_applied and await self._has_changes_waiting():
            return self.ignored(UNFINISHED)
        before = self._size
        if self._begun is not None and session.stack.history[-1]["status"] != "failed":
            return await self._resize(before, self._begun, on_plan)  # it was cut short
        if self._begun is not None:
            before = await self._sound_members(*sorted((self._size, self._begun)))
        if reason := self._why_no_change(before):
            return Signalled(False, before, before, reason, self._shown)
        return await self._resize(before, self._wanted(before), on_plan)

    async def _plan(self, source: hot.Source) -> engine.WorkPlan:
        return await engine.plan(self._session.tracker, self._session.graph(source))

    async def _has_changes_waiting(self) -> bool:
        """New members would be of a template that the others have yet to get."""
        work_plan = await self._plan(self._stored)
        faulty = [address for address, item in work_plan.planner.items.items() if item.errors]
        changing = [change.address for change in work_plan.changes.values()]
        return any(engine.is_within(address, self._group) for address in (*faulty, *changing))

    async def _sound_members(self, fewer: int, more: int) -> int:
        """After a resize between these sizes failed. As in Heat, a member that failed does not count."""
        work_plan = await self._plan(self._stored.scaled(self._group, more))
        group = work_plan.planner.items[self._group]
        members = group.expansion.items if isinstance(group, engine.Expanded) and group.expansion else ()
        lacking = [
            change.address for change in work_plan.changes.values() if change.action is not Action.DELETE
        ]
        return more - sum(any(engine.is_within(at, m.address) for at in lacking) for m in members[fewer:more])

    async def _resize(self, before: int, after: int, on_plan: Callable[[Plan], None] | None) -> Signalled:
        session, stack, group = self._session, self._session.stack, self._group
        if self._begun is None:
            stack.source = self._stored.scaled(group, self._size).to_json()
            if self._good and self._is_applied:
                stack.last_good_source = self._good.scaled(group, self._size).to_json()
        request = replace(
            await resizing(session, group, after),
            name="signal",
            noted={"policy": self._address},
            same_inputs=True,
            spares_only_drift=self._is_whole,
            on_success=self._hand_over_the_size,
        )
        consent = Consent(approve=lambda plan: self._approve(plan, after), on_plan=on_plan)
        return Signalled(True, before, after, None, self._shown, await runs.apply(session, request, consent))

    def _approve(self, plan: Plan, size: int) -> bool:
        """The policy is consent to lose members, and nothing else."""
        words = shlex.join((plan.stack, self._shown, str(size)))
        problems = [
            Problem(
                f"scaling would {change.action} it, which erases its data: {change.loses}",
                address=change.address,
                hint=f"to see and approve that, run `hotplate scale {words}`",
            )
            for change in plan.changes
            if change.erases_data and not engine.is_within(change.address, self._group)
        ]
        if problems:
            raise Refused(problems)
        return True

    def _hand_over_the_size(self) -> None:
        """With the cooldown, in the commit that ends the run."""
        stack, tracker = self._session.stack, self._session.tracker
        own = self._policy.cooldown
        seconds = max(0, self._state.get("cooldown", 0) if own is None else own)
        record = tracker.scopes[self._group]
        record.memo |= {"state": overruling(record.memo["state"]), COOLDOWN_END: time.time() + seconds}
        tracker.journal.put(record)
        stack.source = self._unsized(stack.source)
        stack.last_good_source = self._unsized(stack.last_good_source)

    def _unsized(self, document: Json | None) -> Json | None:
        if not document:
            return document
        source = hot.Source.from_json(document)
        return replace(source, sizes={g: n for g, n in source.sizes.items() if g != self._group}).to_json()
