"""Carrying out a rollout's turns: members step out before they change, and are let back in once healthy.

A record is marked `unproven` before anything is done to its member, so whatever stops a run, the next one
gives that member a turn.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

from hotplate.model.abilities import Watched, Watching
from hotplate.model.errors import HotplateError, Problem, explained, merged, same_kind
from hotplate.model.graph import Item, Node
from hotplate.model.plan import Action
from hotplate.model.records import Event, Phase, Record
from hotplate.model.tasks import gather
from hotplate.model.values import has_unknown
from .decision import Decision, as_far_as_known
from .rollouts import Member, Turn
from .schedule import Ending
from .steps import Step, Task
from .ties import is_vital, pool_of, words_for
from .tracker import Tracked
from .turns import Turns

TOUCHED, RENEWED = "touched", "renewed"


class Gates:
    def __init__(self, turns: Turns, definitions: Mapping[str, Item]) -> None:
        """`definitions` gains the items of scopes as they are expanded again, with more known."""
        self._definitions = definitions
        self._turns, self._rollouts = turns, turns.rollouts
        self._tracker = turns.rollouts.planner.tracker
        self._patience = turns.rollouts.planner.graph.directives.health_timeout
        self._opened: list[Turn] = []
        kinds = ((decision, decision.node.type) for decision in self._rollouts.changing.values())
        self._pending = [each for each, kind in kinds if issubclass(kind, Watching) and kind.tells_ahead]

    def keep_for_good(self) -> None:
        """A temporary member that its group has grown to include is real at once, however far this run gets."""
        items = self._rollouts.planner.items
        for tracked in (tracked for tracked in self._tracker.all_objects() if tracked.record.temporary):
            item = items.get(tracked.record.address)
            if isinstance(item, Decision) and not item.node.temporary:
                tracked.record.temporary = tracked.live.is_temporary = False
                self._tracker.save(tracked)

    async def perform(self, step: Step) -> None:
        if step.task is Task.RESTORE:
            assert step.tracked
            await self._tracker.journal.flush()
            await Watching.of(step.tracked.resource).step_in(step.tracked.live)
            return self._mark([step.tracked], "")
        turn = self._turns.of_step[step]
        work = {Task.OPEN: self._open, Task.PROVE: self._prove, Task.ADMIT: self._admit}[step.task]
        return await work(turn)

    def note_write(self, decision: Decision) -> None:
        if self._turns.turn_of(decision.address) and is_vital(decision.node.type):
            if not decision.keep:
                decision.unproven = RENEWED
            elif decision.action is Action.REBUILD:
                self._mark([decision.keep], RENEWED)

    async def _open(self, turn: Turn) -> None:
        await asyncio.sleep(turn.pause)
        self._opened.append(turn)
        self._emit(turn, "started", ", ".join(turn.batch.members))
        leaving = list(dict.fromkeys(t for member in turn.members for t in member.stepping_out if t.exists))
        own = self._rollouts.objects_at(address for member in turn.members for address in member.own)
        marked = (t for t in (*own, *filter(pool_of, leaving)) if is_vital(type(t.resource)))
        self._mark([tracked for tracked in marked if not tracked.record.unproven], TOUCHED)
        await self._tracker.journal.flush()
        leaving += await self._ahead(turn)
        await _each(leaving, lambda tracked: Watching.of(tracked.resource).step_out(tracked.live))

    async def _prove(self, turn: Turn) -> None:
        """What the guests say comes first, so that a member gets no traffic before it is configured."""
        await self._check(turn, in_pools=False)

    async def _admit(self, turn: Turn) -> None:
        proven = await self._check(turn, in_pools=True)
        out = [t for member in turn.members for t in member.stepping_out if t.exists and t.record.current]
        await _each(out, lambda tracked: Watching.of(tracked.resource).step_in(tracked.live))
        # One that was replaced keeps its mark, in case it is taken back before it is deleted.
        self._mark([*proven, *out, *self._current(turn)], "")
        self._tracker.batches_done[turn.batch.group] += 1
        await self._tracker.journal.flush()
        self._emit(turn, "done")

    def _current(self, turn: Turn) -> list[Tracked]:
        own = self._rollouts.objects_at(address for member in turn.members for address in member.own)
        return [tracked for tracked in own if tracked.record.current]

    async def _check(self, turn: Turn, *, in_pools: bool) -> list[Tracked]:
        found = await gather(*(self._watchers(member) for member in turn.members))
        proven = list(dict.fromkeys(t for some in found for t in some if bool(pool_of(t)) == in_pools))
        watchers = proven if in_pools else proven + await self._ahead(turn)
        renewed = [tracked.live for tracked in self._current(turn) if tracked.record.unproven == RENEWED]

        async def check(tracked: Tracked) -> None:
            watcher = Watching.of(tracked.resource)
            await watcher.step_in(tracked.live)
            await watcher.prove_healthy(tracked.live, renewed, self._patience)

        if watchers:
            names = ", ".join(tracked.record.address for tracked in watchers)
            self._emit(turn, "progress", f"{turn.batch} waits for {names}")
            await self._tracker.journal.flush()
        await _each(watchers, check)
        return proven

    async def _ahead(self, turn: Turn) -> list[Tracked]:
        """Unrecorded stand-ins for the checks of its servers whose own change is no part of it."""
        planner, own = self._rollouts.planner, {address for m in turn.members for address in m.own}
        pending = [decision for decision in self._pending if decision.address not in own]
        words = {word for tracked in self._current(turn) if pending for word in words_for(tracked)}
        found = []
        for decision in pending if words else ():
            node = self._definitions.get(decision.address, decision.node)
            assert isinstance(node, Node)
            if decision.wanted is None or has_unknown(inputs := decision.wanted.resource.raw):
                wanted = await planner.resolver.settled(partial(planner.decider.inputs.check, node))
                inputs = wanted.resource.raw
            earlier = decision.keep.record.inputs if decision.keep else {}
            resource = node.type(earlier | {key: v for key, v in inputs.items() if not has_unknown(v)})
            watcher = Watching.of(node.type(inputs))
            if not words.isdisjoint(as_far_as_known(watcher.watches)):
                live = self._tracker.live(
                    resource, await self._tracker.context.connect(node.target), node.address
                )
                live.memo = dict(decision.keep.live.memo) if decision.keep else {}
                found.append(Tracked(Record(node.address, node.type.type_name, "", Phase.INTENT), live))
        return found

    async def _watchers(self, member: Member) -> list[Tracked]:
        """Those of its servers as they are now."""
        rollouts, own = self._rollouts, member.own
        current = [t for t in rollouts.objects_at(member.inside | member.subjects) if t.record.current]
        subjects = [tracked for tracked in current if isinstance(tracked.resource, Watched)]
        if member.watchers - member.inside:
            await gather(*(t.resource.refresh(t.live) for t in subjects if t.is_new or t.outdated))
        words = {word for tracked in subjects for word in words_for(tracked)}

        def counts(tracked: Tracked, watcher: Watching) -> bool:
            address = tracked.record.address
            if not (tracked.record.current and address in rollouts.planner.items):
                return False
            changes_later = address in rollouts.changing and address not in own and not pool_of(tracked)
            return address in member.inside or not (changes_later or words.isdisjoint(watcher.watches()))

        found = rollouts.objects_at(own | rollouts.ties.watching(subjects))
        return [t for t in found if isinstance(t.resource, Watching) and counts(t, t.resource)]

    def _mark(self, objects: Iterable[Tracked], value: str) -> None:
        for tracked in objects:
            if tracked.record.unproven != value:
                tracked.record.unproven = value
                self._tracker.save(tracked)

    def _emit(self, turn: Turn, status: str, message: str = "") -> None:
        self._tracker.emit(Event(turn.batch.group, str(turn.batch), status, message))

    def close(self, endings: Mapping[Step, Ending]) -> list[Problem]:
        """Says where each rollout that failed has stopped."""
        problems = []
        for turn in self._opened:
            ending, batch = endings.get(self._turns.endings[turn]), turn.batch
            if ending is Ending.HELD:
                self._emit(turn, "skipped", "the rest of it is left for later")
            elif ending is Ending.FAILED:
                self._emit(turn, "failed")
                turns = self._rollouts.turns[batch.group]
                later = turns[turns.index(turn) + 1 :]
                rest = [member.address for other in later for member in other.members]
                more = f" and {len(rest) - 5} more" if len(rest) > 5 else ""
                message = f"the rollout stopped at {batch}, {', '.join(batch.members)}"
                message += f"; not changed: {', '.join(rest[:5])}{more}" if rest else ""
                hint = "apply a mended template, or the old one; either takes that batch first"
                problems.append(Problem(message, address=batch.group, hint=hint))
        return problems


async def _each(objects: Iterable[Tracked], work: Callable[[Tracked], Awaitable[None]]) -> None:
    """One that fails stops no other, so that those that are healthy come back."""

    async def attempt(tracked: Tracked) -> HotplateError | None:
        try:
            await work(tracked)
        except Exception as raised:
            error = explained(raised)
            return same_kind(
                error, (problem.at(address=tracked.record.address) for problem in error.problems)
            )
        return None

    if errors := [error for error in await gather(*map(attempt, objects)) if error]:
        raise merged(errors)
