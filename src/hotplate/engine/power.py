"""Suspending and resuming, in the order of the recorded dependencies."""

import asyncio
from graphlib import CycleError, TopologicalSorter

from hotplate.model.abilities import Suspendable
from hotplate.model.errors import HotplateError, Problem, Refused
from hotplate.model.graph import parent_address
from hotplate.model.plan import Action, Change, Report
from hotplate.model.records import Event
from .planner import entry
from .tracker import Tracked, Tracker


def plan_power(tracker: Tracker, action: Action) -> list[Change]:
    """Refuses, before anything is touched, if an object that it concerns is gone."""
    objects = _concerned(tracker)
    hint = "`hotplate apply STACK --existing` creates it again"
    gone = [
        Problem(f"cannot {action} it: {tracked.live.id or 'it'} no longer exists", address=address, hint=hint)
        for address, tracked in objects.items()
        if not tracked.exists
    ]
    if gone:
        raise Refused(gone)
    return [
        Change(address, tracked.record.type, action, id=tracked.live.id)
        for address, tracked in sorted(objects.items())
        if Suspendable.of(tracked.resource).is_suspended(tracked.live) is (action is Action.RESUME)
    ]


def _concerned(tracker: Tracker) -> dict[str, Tracked]:
    return {
        tracked.record.address: tracked
        for tracked in tracker.all_objects()
        if tracked.record.current
        and not tracked.record.external
        and isinstance(tracked.resource, Suspendable)
        and tracked.resource.takes_part()
    }


async def switch_power(tracker: Tracker, action: Action, changes: list[Change]) -> Report:
    """What others depend on is suspended last and resumed first. One failure does not hold up the rest."""
    objects, todo = _concerned(tracker), {change.address: change for change in changes}
    done: list[Change] = []
    problems: list[Problem] = []

    async def switch(change: Change) -> None:
        tracked = objects[change.address]
        tracker.emit(Event(change.address, action.value, "started", type=change.type))
        try:
            await tracker.journal.flush()
            await getattr(tracked.resource, action.value)(tracked.live)
        except HotplateError as error:
            problems.extend(problem.at(address=change.address) for problem in error.problems)
            tracker.emit(Event(change.address, action.value, "failed", str(error), change.type))
        else:
            done.append(change)
            tracker.emit(Event(change.address, action.value, "done", type=change.type))

    waves = _waves(tracker, set(todo))
    for wave in waves if action is Action.RESUME else reversed(waves):
        if not tracker.context.stop.is_set():
            await asyncio.gather(*(switch(todo[address]) for address in wave))
    stopped = len(done) < len(todo) and tracker.context.stop.is_set()
    return Report(tuple(done), problems=tuple(problems), notices=tuple(tracker.notices), stopped=stopped)


def _waves(tracker: Tracker, addresses: set[str]) -> list[list[str]]:
    requires: dict[str, set[str]] = {}
    for address, scope in tracker.scopes.items():
        requires[entry(address)] = set(scope.requires)
        requires[address] = {entry(address)}
    for address in tracker.objects:
        tracked = tracker.current(address)
        requires[address] = set(tracked.record.requires if tracked else ())
    for address in [*tracker.objects, *tracker.scopes]:
        if (parent := parent_address(address)) in requires:
            requires[parent].add(address)
    depth: dict[str, int] = {}
    try:
        for address in TopologicalSorter(requires).static_order():
            before = (depth[other] + (other in addresses) for other in requires.get(address, ()))
            depth[address] = max(before, default=0)
    except CycleError:  # records of a half-applied change can point both ways
        return [sorted(addresses)]
    levels = sorted({depth[address] for address in addresses})
    return [sorted(address for address in addresses if depth[address] == level) for level in levels]
