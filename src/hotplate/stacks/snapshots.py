"""Copies of a stack's disks and volumes, with the inputs that it had then. Each is recorded before it is begun."""

import re
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from hotplate import engine, hot
from hotplate.engine import Consent, Tracked, shown_id
from hotplate.model.abilities import Restorable
from hotplate.model.errors import HotplateError, InputError, Problem, Refused, closest, same_kind
from hotplate.model.markers import generated_name, new_token
from hotplate.model.plan import Action, Change, Plan
from hotplate.model.records import Event, Target
from hotplate.model.results import Result, SnapshotInfo
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import earlier
from .history import operation
from .session import Session


def _info(entry: Json) -> SnapshotInfo:
    stored = engine.Aliases(entry["source"].get("moves", ())).to_stored
    copies = {stored(part["address"]): part["name"] for part in entry["parts"]}
    return SnapshotInfo(entry["name"], entry["created"], all(part["copy"] for part in entry["parts"]), copies)


async def listed(session: Session) -> list[SnapshotInfo]:
    await session.require_known()
    return list(map(_info, session.stack.snapshots))


def _named(session: Session, name: str) -> Json:
    entries = {entry["name"]: entry for entry in session.stack.snapshots}
    if name not in entries:
        hint = closest(name, entries) or f"it has: {', '.join(entries) or 'none'}"
        raise InputError(f"stack '{session.key.name}' has no snapshot '{name}'", hint=hint)
    return entries[name]


def _can_copy(tracked: Tracked) -> bool:
    resource = tracked.resource
    is_sound = tracked.was_usable and not tracked.record.external
    return is_sound and isinstance(resource, Restorable) and resource.has_data_to_copy(tracked.live)


class Snapshot:
    """One that is being taken. Make it before the run gives the stack other inputs."""

    def __init__(self, session: Session, name: str | None) -> None:
        stack = session.stack
        self._session = session
        self.name = f"run-{stack.history[-1]['number'] + 1 if stack.history else 1}" if name is None else name
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", self.name):
            raise InputError(
                f"{name!r} cannot be the name of a snapshot", hint="use letters, digits and _ . -"
            )
        if any(entry["name"] == self.name for entry in stack.snapshots):
            raise InputError(
                f"there is already a snapshot '{self.name}'", hint="delete it, or pick another name"
            )
        self._source = earlier.good_source(stack) or stack.source
        self._entry: Json | None = None

    def check(self) -> None:
        if not self._source:
            raise Refused(
                "the stack has no template on record to restore a snapshot with", hint="apply one first"
            )

    async def add(self, objects: Sequence[Tracked]) -> None:
        session, stack = self._session, self._session.stack
        self.check()
        assert self._source
        if self._entry is None:
            inputs = earlier.packed(session, self._source)
            stack.snapshots.append(
                entry := {"name": self.name, "created": time.time(), "parts": [], **inputs}
            )
            self._entry = entry
        aliases, parts = engine.Aliases(self._source.get("moves", ())), dict[Tracked, Json]()
        for tracked in objects:
            address = aliases.to_template(session.tracker.journal.aliases.to_stored(tracked.record.address))
            name = generated_name(stack.name, f"{self.name}-{address}", new_token())
            parts[tracked] = {"address": address, "type": tracked.record.type, "name": name, "copy": None}
            if target := tracked.record.target:
                parts[tracked]["target"] = target.to_json()
        self._entry["parts"] += parts.values()
        session.set_status(stack.status)
        await session.tracker.journal.flush()
        try:
            await gather(*(self._copy(tracked, part) for tracked, part in parts.items()))
        except HotplateError as error:
            hint = f"`hotplate snapshot delete {stack.name} {self.name}` removes what there is of it"
            error.problems.append(Problem(f"the snapshot '{self.name}' is incomplete", hint=hint))
            raise
        await session.tracker.journal.flush()

    async def _copy(self, tracked: Tracked, part: Json) -> None:
        session, address = self._session, tracked.record.address
        session.tracker.emit(Event(address, "snapshot", "started", type=part["type"]))
        try:
            part["copy"] = await Restorable.of(tracked.resource).take_copy(tracked.live, part["name"])
        except HotplateError as error:
            session.tracker.emit(Event(address, "snapshot", "failed", str(error), part["type"]))
            raise same_kind(error, (problem.at(address=address) for problem in error.problems)) from None
        session.set_status(session.stack.status)
        session.tracker.emit(Event(address, "snapshot", "done", type=part["type"]))

    def announce(self, work_plan: engine.WorkPlan) -> None:
        """For `apply --snapshot`, in its plan."""
        notice = work_plan.tracker.notice
        erased = _erased(work_plan)
        if copied := [tracked.record.address for tracked in erased if _can_copy(tracked)]:
            self.check()
            notice(f"the data of {', '.join(copied)} is first copied to the snapshot '{self.name}'")
        if rest := [tracked.record.address for tracked in erased if not _can_copy(tracked)]:
            notice(f"a snapshot cannot keep what {', '.join(rest)} would lose")
        if not erased:
            notice("the plan erases nothing, so no snapshot is taken")

    async def keep_what_is_erased(self, work_plan: engine.WorkPlan) -> None:
        if objects := list(filter(_can_copy, _erased(work_plan))):
            await self.add(objects)
            await work_plan.tracker.observe()  # waiting leaves bodies that are not whole


def _erased(work_plan: engine.WorkPlan) -> list[Tracked]:
    return [tracked for tracked, change in work_plan.affected() if change.erases_data]


@asynccontextmanager
async def _aside(session: Session, name: str, changes: Sequence[Change]) -> AsyncIterator[None]:
    """An operation whose failure says nothing of the stack's own objects."""
    status = session.stack.status
    try:
        async with operation(session, name, status, status, planned=changes):
            yield
    except HotplateError:
        if session.stack.status != status:
            session.set_status(status)
        raise


async def create(session: Session, name: str | None, consent: Consent) -> Result:
    await session.require_known()
    tracker, snapshot = session.tracker, Snapshot(session, name)
    snapshot.check()
    await tracker.observe()
    current = sorted((t for t in tracker.all_objects() if t.record.current), key=lambda t: t.record.address)
    if not (objects := list(filter(_can_copy, current))):
        raise Refused(f"stack '{session.key.name}' has no server or volume to copy")
    for tracked in current:
        resource = tracked.resource
        if not (isinstance(resource, Restorable) or resource.holds_in_state) and (loss := tracked.loss()):
            tracker.notice(f"{tracked.record.address}: a snapshot does not keep {loss}")
    changes = tuple(
        Change(t.record.address, t.record.type, Action.SNAPSHOT, id=shown_id(t, tracker.context.scrubber))
        for t in objects
    )
    await consent.obtain(Plan(session.key.name, changes, notices=tuple(tracker.notices)), session.runtime)
    async with _aside(session, "snapshot create", changes):
        await snapshot.add(objects)
    done = f"`hotplate snapshot restore {session.key.name} {snapshot.name}` goes back to it"
    return Result(session.key.name, changes, (*tracker.notices, done))


async def delete(session: Session, name: str, consent: Consent) -> Result:
    await session.require_known()
    entry, stack = _named(session, name), session.stack
    changes = tuple(
        Change(f"{name}:{part['address']}", part["type"], Action.DELETE, loses=f"the copy {part['name']}")
        for part in entry["parts"]
    )
    await consent.obtain(Plan(stack.name, changes), session.runtime)

    async def remove(part: Json, copy: Json | None) -> None:
        kind = session.tracker.context.find_type(part["type"])
        assert kind and issubclass(kind, Restorable)
        target = Target(**part["target"]) if "target" in part else None
        await kind.delete_copy(await session.targets.connect(target), part["name"], copy)

    async with _aside(session, "snapshot delete", changes):
        copies = [part["copy"] for part in entry["parts"]]
        for part in entry["parts"]:  # so that what is half deleted is never restored
            part["copy"] = None
        session.set_status(stack.status)
        await session.tracker.journal.flush()
        await gather(*map(remove, entry["parts"], copies))
        stack.snapshots.remove(entry)
        earlier.prune(stack)
    return Result(stack.name, changes)


def to_restore(session: Session, name: str) -> tuple["hot.Source", Json, dict[str, Json]]:
    """Its source, its entry, and the origin for each address."""
    entry, token = _named(session, name), new_token()
    if not _info(entry).complete:
        raise Refused(f"the snapshot '{name}' is incomplete, so it can only be deleted")
    origins = {part["address"]: {**part["copy"], "snapshot": name, "token": token} for part in entry["parts"]}
    return hot.Source.from_shared(entry["source"], session.stack.texts), entry, origins


def notice_unrestored(work_plan: engine.WorkPlan) -> None:
    changed = {decision.address for decision in work_plan.planner.changing}
    for address in sorted(work_plan.tracker.origins.keys() - changed):
        if not any(engine.is_within(address, scope) for scope in work_plan.planner.deferred):
            work_plan.tracker.notice(f"{address}: the stack no longer has it, so its copy is not restored")


def notice_left_behind(session: Session) -> None:
    """The stack will not know of them afterwards, so the way to delete them must not need it."""
    for info in map(_info, session.stack.snapshots):
        session.tracker.notice(
            f"the snapshot '{info.name}' stays in the cloud as {', '.join(info.copies.values())}, in no stack; "
            "`openstack volume delete` and `openstack image delete` take those names"
        )
