"""Every write to an object, in the order that survives a crash: intent, request, id, wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection

from hotplate.model.abilities import Exclusive, Named, Recoverable, Snapshottable, Switchable, WithHelpers
from hotplate.model.errors import HotplateError, InputError, OperationError, Uncertain
from hotplate.model.fields import Effect
from hotplate.model.live import RESTORED, UNDECLARED, Claim, Condition, Diff, LiveObject
from hotplate.model.markers import generated_name, new_token
from hotplate.model.plan import Action
from hotplate.model.records import Phase, Policy, Record
from hotplate.model.resource import AnyResource
from hotplate.model.values import has_unknown
from .compare import compare
from .decider import MARKER
from .decision import Decision, Wanted, recorded_target
from .inputs import fill_generated
from .resolver import attribute_key
from .tracker import Tracked, Tracker

ATTEMPTS = 3
# How long a create that left no trace is still looked for, in case it lands late.
LOST_SECONDS = 24 * 3600
# Creates between their intent and their id. More would only add intents to look for after a crash.
CREATES_AT_ONCE = 100


class Exceeded(Exception):
    """It turned out to need more than was approved."""


class Writes:
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker
        self._creating = asyncio.Semaphore(CREATES_AT_ONCE)
        self.in_flight: set[asyncio.Future[None]] = set()

    # Owned objects

    async def create(self, decision: Decision, requires: list[str]) -> Tracked:
        assert decision.wanted
        for attempt in range(1, ATTEMPTS + 1):
            async with self._creating:
                tracked = await self._intend(decision, decision.wanted, requires)
                try:
                    await self._uninterrupted(self._send_create(tracked))
                except Uncertain as doubt:
                    await asyncio.sleep(doubt.pause)
                    if not await self._tracker.locate(tracked):
                        await self.remove(tracked, Policy.DELETE)
                        if attempt < ATTEMPTS:
                            continue
                        raise
                    self._tracker.save(tracked)
            break
        await tracked.resource.wait_until_ready(tracked.live)
        tracked.outdated = await self._bring_in_line(
            tracked.resource, tracked.live, tracked.record, Effect.NONE
        )
        self.promote(tracked)
        return tracked

    async def _intend(self, decision: Decision, wanted: Wanted, requires: list[str]) -> Tracked:
        tracker, node = self._tracker, decision.node
        target = await tracker.context.connect(node.target)
        record = Record(node.address, node.type.type_name, new_token(), Phase.INTENT)
        record.current, record.target = tracker.current(node.address) is None, recorded_target(node)
        record.name = generated_name(tracker.context.stack, node.address, record.token)
        inputs = dict(wanted.resource.raw)
        fill_generated(node, inputs, record.name)
        if unknown := [name for name, value in inputs.items() if has_unknown(value)]:
            raise OperationError(f"the value of {', '.join(unknown)} never became known, so nothing was made")
        record.temporary = wanted.temporary
        _note_inputs(record, wanted, decision.policy, requires)
        record.inputs, record.unproven = inputs, decision.unproven
        tracked = tracker.track(record, node.type(inputs), target)
        tracked.is_new = True
        if origin := tracked.live.origin:
            tracked.live.memo[RESTORED] = origin["token"]
        old = decision.predecessor
        tracked.live.replaces = old.live if old and old.exists else None
        try:
            await Recoverable.of(tracked.resource).prepare(tracked.live)
        except BaseException:
            tracker.forget(tracked)
            raise
        if not tracked.resource.local:
            await tracked.live.save()
        return tracked

    async def _send_create(self, tracked: Tracked) -> None:
        try:
            await tracked.resource.create(tracked.live)
        except (InputError, OperationError) as error:
            if not tracked.live.id and (isinstance(error, InputError) or error.had_no_effect):
                await WithHelpers.of(tracked.resource).delete_helpers(tracked.live)
                self._tracker.forget(tracked)
            raise
        finally:
            if tracked.live.id:
                self._tracker.save(tracked)

    async def _uninterrupted(self, work: Awaitable[None]) -> None:
        """A run that is stopped still hears the answer to a create, and records the id."""
        future = asyncio.ensure_future(work)
        self.in_flight.add(future)
        future.add_done_callback(self.in_flight.discard)
        await asyncio.shield(future)

    def promote(self, tracked: Tracked) -> None:
        """Make it the address's current object. Both records change in one commit."""
        for other in self._tracker.objects[tracked.record.address]:
            if other.record.current and other is not tracked:
                other.record.current = False
                self._tracker.save(other)
        tracked.record.current, tracked.record.phase = True, Phase.READY
        tracked.live.was_ready, tracked.landed_late = True, False
        self._tracker.save(tracked)

    async def update(self, decision: Decision, requires: list[str]) -> None:
        tracked, wanted = decision.keep, decision.wanted
        assert tracked and wanted
        record, live = tracked.record, tracked.live
        self.forget_consumed(tracked, decision.stale)
        tracked.outdated = True
        live.metadata = wanted.metadata
        if decision.unfinished:
            await _repeating(live, lambda: tracked.resource.wait_until_ready(live))
        approved = max((diff.effect for diff in decision.diffs.values()), default=Effect.UPDATE)
        diffs = None if decision.unfinished else decision.diffs
        await self._bring_in_line(
            wanted.resource, live, record, approved, diffs, left_alone=wanted.left_alone
        )
        if record.metadata != wanted.metadata:
            await WithHelpers.of(wanted.resource).pass_on_metadata(live)
        changes_role = (record.policy is Policy.RETAIN) != (decision.policy is Policy.RETAIN)
        if changes_role or MARKER in decision.settings:
            live.marker = self._tracker.marker(
                Record.from_json({**record.to_json(), "policy": decision.policy})
            )
            await _repeating(live, lambda: Recoverable.of(tracked.resource).write_marker(live))
        self.note(decision, requires)
        self.promote(tracked)
        if decision.diffs and tracked.lacks_marker and not changes_role:
            await self._mark_again(tracked)

    async def _mark_again(self, tracked: Tracked) -> None:
        """An outside edit took its marker. The record outranks that, so a failure is only a notice."""
        resource, live = tracked.resource, tracked.live
        await self._tracker.journal.flush()
        try:
            await resource.refresh(live)  # the update may have put it back, and a marker shares its field
            if tracked.lacks_marker:
                await _repeating(live, lambda: Recoverable.of(resource).write_marker(live))
        except HotplateError as error:
            live.warn(f"its marker could not be written, which matters only to --recover: {error}")
        self._tracker.save(tracked)

    def forget_consumed(self, tracked: Tracked, stale: set[str] | None) -> None:
        """Let go of consumed attributes that the update changes, before a crash can hide that it did."""
        names = set(tracked.resource.attributes) if stale is None else stale
        prefixes = tuple(f'["{name}"' for name in names)
        record = tracked.record
        record.attributes = {
            key: value for key, value in record.attributes.items() if not key.startswith(prefixes)
        }
        for name in names:
            self._tracker.retract(attribute_key(tracked, name))
        self._tracker.save(tracked)

    def note(self, decision: Decision, requires: list[str]) -> None:
        """Record the inputs of an object that matches them."""
        tracked, wanted = decision.keep, decision.wanted
        assert tracked and wanted
        record = tracked.record
        before = dict(vars(record))
        if record.external:
            record.requires = requires
            if tracked not in self._tracker.objects.setdefault(record.address, []):
                self._tracker.objects[record.address].append(tracked)
                self.promote(tracked)
        else:
            _note_inputs(record, wanted, decision.policy, requires)
            tracked.live.resource = wanted.resource
            if wanted.declared.intersection(undeclared := record.memo.get(UNDECLARED, ())):
                still = [name for name in undeclared if name not in wanted.declared]
                tracked.live.memo = record.memo = {**record.memo, UNDECLARED: still}
        if before != vars(record):
            self._tracker.save(tracked)

    async def _bring_in_line(
        self,
        wanted: AnyResource,
        live: LiveObject,
        record: Record | None,
        approved: Effect,
        diffs: dict[str, Diff] | None = None,
        only: frozenset[str] = frozenset(),
        left_alone: Collection[str] = (),
    ) -> bool:
        """Update what differs, and say whether anything did. After a create, `approved` is NONE."""

        async def attempt() -> bool:
            nonlocal diffs
            todo, diffs = diffs, None  # a second attempt compares afresh
            if todo is None:
                todo = compare(wanted, live, record, only, left_alone=left_alone)
                if approved is Effect.NONE:
                    todo = {name: diff for name, diff in todo.items() if diff.effect is Effect.UPDATE}
                elif any(diff.effect > approved for diff in todo.values()):
                    raise Exceeded
            if todo:
                await wanted.update(live, todo)
            return bool(todo)

        return bool(await _repeating(live, attempt))

    async def release(self, tracked: Tracked, claims: set[Claim]) -> None:
        await _repeating(tracked.live, lambda: Exclusive.of(tracked.resource).release(tracked.live, claims))
        await tracked.resource.refresh(tracked.live)

    async def switch_over(self, tracked: Tracked) -> None:
        await _repeating(tracked.live, lambda: Switchable.of(tracked.resource).switch_over(tracked.live))

    async def take_back(self, tracked: Tracked) -> None:
        """Give an object what it released for a successor that was never made."""
        live, record = tracked.live, tracked.record
        try:
            await tracked.resource.refresh(live)
            if tracked.exists:
                await self._bring_in_line(
                    tracked.resource, live, record, Effect.NONE, left_alone=tracked.left_alone
                )
        except HotplateError as error:
            live.warn(f"the old one could not be connected again: {error}")

    async def delete(self, tracked: Tracked) -> None:
        """Its record stays until `remove`."""
        await _delete(tracked.live)

    async def remove(self, tracked: Tracked, policy: Policy) -> None:
        record, live, resource = tracked.record, tracked.live, tracked.resource
        if record.external or (record.id and not record.current and self._tracker.is_also_tracked(tracked)):
            pass
        elif policy is Policy.RETAIN:
            live.marker = None
            await _repeating(live, lambda: Recoverable.of(resource).write_marker(live))
        else:
            if tracked.exists and policy is Policy.SNAPSHOT:
                await _repeating(live, lambda: Snapshottable.of(resource).snapshot(live))
            if tracked.exists:
                await _delete(live)
            if record.phase is not Phase.LOST or record.id:
                await WithHelpers.of(resource).delete_helpers(live)
            bears_token = resource.is_markable or record.inputs.get("name") == record.name
            if not record.id and bears_token and time.time() < record.created + LOST_SECONDS:
                if record.phase is not Phase.LOST:
                    record.phase, record.current = Phase.LOST, False
                    self._tracker.save(tracked)
                return
        self._tracker.forget(tracked)

    # Named objects

    async def converge_named(self, decision: Decision) -> Tracked | None:
        assert decision.wanted
        node, resource = decision.node, decision.wanted.resource
        if tracked := decision.keep:
            if decision.unfinished:
                await _repeating(tracked.live, lambda: resource.wait_until_ready(tracked.live))
            approved = max((diff.effect for diff in decision.diffs.values()), default=Effect.UPDATE)
            diffs = None if decision.unfinished else decision.diffs
            await self._bring_in_line(resource, tracked.live, None, approved, diffs, decision.wanted.declared)
            tracked.outdated = True
            return tracked
        if old := decision.old:
            if decision.action is Action.REPLACE:
                declared = node.type({name: resource.raw[name] for name in decision.wanted.declared})
                resource = node.type({**resource.raw, **Named.of(declared).replacement_inputs(old.live)})
                await Exclusive.of(resource).try_create(old.live)
            await _delete(old.live)
            if decision.action is Action.DELETE:
                await WithHelpers.of(old.resource).delete_helpers(old.live)
                return None
        live = self._tracker.live(resource, await self._tracker.context.connect(node.target), node.address)
        live.was_ready, decision.subject = False, live
        await Recoverable.of(resource).prepare(live)
        try:
            await self._uninterrupted(resource.create(live))
        except Uncertain as doubt:
            await asyncio.sleep(doubt.pause)
            await Named.of(resource).find(live)
            if live.body is None:
                raise
        await resource.wait_until_ready(live)
        await self._bring_in_line(resource, live, None, Effect.NONE, only=frozenset(resource.raw))
        if decision.old:
            await WithHelpers.of(decision.old.resource).delete_helpers(decision.old.live)
        return Tracked(
            Record(node.address, node.type.type_name, node.address, Phase.READY, id=live.id), live, True
        )


def _note_inputs(record: Record, wanted: Wanted, policy: Policy, requires: list[str]) -> None:
    record.inputs, record.secret_paths, record.pins = wanted.resource.raw, wanted.secret_paths, wanted.pins
    record.metadata, record.policy, record.requires, record.assumed = wanted.metadata, policy, requires, []
    record.protected, record.ignored, record.unclaimed = wanted.protected, wanted.ignored, False
    record.temporary &= wanted.temporary  # only what was made as temporary ever is
    record.hooks = wanted.hooks


async def _delete(live: LiveObject) -> None:
    async def attempt() -> None:
        if live.body is not None:
            await live.resource.delete(live)

    await _repeating(live, attempt, must_exist=False)
    live.body = None


async def _repeating(
    live: LiveObject, write: Callable[[], Awaitable[object]], *, must_exist: bool = True
) -> object:
    """After a write with no clear result, read the object again before trying once more."""
    for _ in range(ATTEMPTS - 1):
        try:
            return await write()
        except Uncertain as doubt:
            await asyncio.sleep(doubt.pause)
            await live.resource.refresh(live)
            if live.body is None and must_exist:
                raise OperationError("it was deleted while it was being changed") from None
            if (
                live.body is not None
                and must_exist
                and live.resource.health(live).condition is Condition.UNFINISHED
            ):
                await live.resource.wait_until_ready(live)
    return await write()
