"""Handing objects to another stack.

Two stacks share no commit, so there are three: the giver notes that they are leaving, the taker records them, and
the giver lets go. The second decides whose they are; see `Session.settle_moves`.
"""

import copy
from contextlib import AsyncExitStack
from dataclasses import replace

from hotplate import engine
from hotplate.engine import Consent, Tracked, is_within, shown_id
from hotplate.model.errors import InputError, Problem, Refused, closest
from hotplate.model.graph import matches
from hotplate.model.plan import Action, Change, FieldChange, Plan
from hotplate.model.records import Phase, Record
from hotplate.model.results import Result
from hotplate.runtime import Runtime, run
from . import earlier
from .handle import Handle
from .history import operation
from .session import PARTLY_APPLIED, Session, check_name, open_stack


def move_to(stack: Handle, pattern: str, other: str, new: str | None, consent: Consent) -> Result:
    if check_name(other) == stack.name:
        raise InputError(
            f"it is in '{other}' already", hint="to rename it, give the new address without --to"
        )
    if new is not None:
        engine.check_address(new)

    async def work(runtime: Runtime) -> Result:
        async with AsyncExitStack() as cleanup:
            sessions = {}
            for name in sorted(
                (stack.name, other)
            ):  # one order, so that two moves cannot wait for each other
                opening = open_stack(name, stack._settings, runtime, write=True)
                sessions[name] = await cleanup.enter_async_context(opening)
            return await _Handover(sessions[stack.name], sessions[other], pattern, new).run(consent)

    return run(work)


class _Handover:
    def __init__(self, giver: Session, taker: Session, pattern: str, new: str | None) -> None:
        self._giver, self._taker, self._pattern, self._new = giver, taker, pattern, new

    def _there(self, address: str) -> str:
        return address if self._new is None else self._new + address[len(self._pattern) :]

    def _is_meant(self, address: str) -> bool:
        return matches(address, self._pattern) if self._new is None else is_within(address, self._pattern)

    async def run(self, consent: Consent) -> Result:
        giver, taker = self._giver, self._taker
        await giver.require_known()
        await giver.tracker.observe()
        used = {type(tracked.resource) for tracked in giver.tracker.all_objects()}
        gaps = [] if taker.is_known else await taker.refuse_unrecorded(used)
        await taker.tracker.load()
        objects = self._objects()
        self._refuse_clashes(objects)
        changes = tuple(map(self._change, objects))
        notice = f"next, declare them in the template of '{taker.key.name}' and take them out of that of '{giver.key.name}'"
        for session in (giver, taker):
            session.refuse_to_expose()
        await consent.obtain(Plan(giver.key.name, changes, notices=tuple(gaps)), giver.runtime)

        status = taker.stack.status if taker.is_known else PARTLY_APPLIED
        arrivals = [replace(change, address=self._there(change.address)) for change in changes]
        async with (
            operation(giver, "move", giver.stack.status, giver.stack.status, planned=changes),
            operation(taker, "move", status, status, planned=arrivals),
        ):
            kept = (*giver.stack.earlier, *giver.stack.snapshots)
            earlier.note_given_away(giver, kept, [tracked.record for tracked in objects])
            giver.set_status(giver.stack.status)
            await self._give_up(objects, is_done=False)
            taken = self._take(objects)
            await taker.tracker.journal.flush()
            await self._give_up(objects, is_done=True)
            await engine.mark(taker.tracker, taken)
        return Result(giver.key.name, changes, (*taker.tracker.notices, notice))

    def _objects(self) -> list[Tracked]:
        """With those that the taker has already, so that the same command finishes a move that was cut short."""
        tracker, held = self._giver.tracker, self._held()
        meant = [
            t
            for t in tracker.all_objects()
            if self._is_meant(t.record.address) and t.record.phase is not Phase.LOST
        ]
        objects = [
            t for t in meant if not t.record.external or (t.record.is_moved_away and t.record.token in held)
        ]
        if not objects:
            hint = (
                "it only reads that one"
                if meant
                else closest(self._pattern, [*tracker.objects, *tracker.scopes])
            )
            raise InputError(f"the stack owns no resource '{self._pattern}'", hint=hint)
        hint = f"first run `hotplate apply {self._giver.key.name} --existing`"
        unfinished = [t.record for t in objects if not t.record.current or t.record.phase is not Phase.READY]
        if unfinished:
            raise Refused(
                Problem("the last run left it unfinished", address=r.address, hint=hint) for r in unfinished
            )
        return sorted(objects, key=lambda tracked: tracked.record.address)

    def _held(self) -> dict[str, Tracked]:
        return {t.record.token: t for t in self._taker.tracker.all_objects() if not t.record.external}

    def _refuse_clashes(self, objects: list[Tracked]) -> None:
        name, held = self._taker.key.name, self._held()
        hint = f"give it another address there, with --to {name}:ADDRESS"
        for tracked in objects:
            there = self._there(tracked.record.address)
            for other in self._taker.tracker.all_objects():
                record, address = other.record, other.record.address
                if record.token == tracked.record.token and record.token in held and address != there:
                    raise InputError(f"stack '{name}' already has it, as {address}")
                is_same = (record.type, record.id) == (tracked.record.type, tracked.record.id)
                overlaps = is_within(address, there) or is_within(there, address)
                if overlaps and not is_same and record.phase is not Phase.LOST:
                    raise InputError(f"stack '{name}' already has a resource '{address}'", hint=hint)

    def _change(self, tracked: Tracked) -> Change:
        address = tracked.record.address
        ends = f"{self._giver.key.name}:{address}", f"{self._taker.key.name}:{self._there(address)}"
        object_id = shown_id(tracked, self._giver.tracker.context.scrubber)
        return Change(address, tracked.record.type, Action.MOVE, (FieldChange("address", *ends),), object_id)

    async def _give_up(self, objects: list[Tracked], *, is_done: bool) -> None:
        for tracked in objects:
            tracked.record.moving_to = self._taker.key.name
            tracked.record.external |= is_done
            self._giver.tracker.save(tracked)
        await self._giver.tracker.journal.flush()

    def _take(self, objects: list[Tracked]) -> list[Tracked]:
        tracker, held, taken = self._taker.tracker, self._held(), []
        for scope in self._giver.tracker.scopes.values():
            if self._is_meant(scope.address) and (there := self._there(scope.address)) not in tracker.scopes:
                tracker.journal.put(replace(self._copy(scope), token=f"scope:{there}"))
        for given in objects:
            if (tracked := held.get(given.record.token)) is None:
                record = self._copy(given.record)
                record.moves, record.moving_to, record.unclaimed = record.moves + 1, "", True
                record.temporary = False
                for reader in tracker.all_objects():  # it was only read here, until now
                    is_there = reader.record.address == record.address and reader.record.external
                    if is_there or reader.record.token == record.token:
                        tracker.forget(reader)
                tracked = tracker.track(record, given.resource, given.live.target)
                tracker.save(tracked)
            tracked.live.body = given.live.body
            taken.append(tracked)
        return taken

    def _copy(self, record: Record) -> Record:
        requires = [self._there(address) for address in record.requires if self._is_meant(address)]
        return replace(copy.deepcopy(record), address=self._there(record.address), requires=requires)
