"""Giving recorded objects another address, and the marker that goes with their record."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace

from hotplate.model.abilities import Recoverable
from hotplate.model.errors import HotplateError, InputError, Refused, closest
from hotplate.model.graph import SEPARATOR, parent_address
from hotplate.model.plan import Action, Change, FieldChange
from hotplate.model.records import Phase
from hotplate.model.tasks import gather
from .aliases import is_within
from .changes import shown_id
from .tracker import Tracked, Tracker

# As `child_address` spells a name, without what would be taken for a glob or another tool's address.
_NAME = re.compile(r"(?! )(?:[^\x00-\x1f\x7f%:*?\[\]\\]|%25|%2F)+(?<! )")


def _objects(tracker: Tracker) -> list[Tracked]:
    return [tracked for tracked in tracker.all_objects() if tracked.record.phase is not Phase.LOST]


def check_address(address: str) -> None:
    if not all(_NAME.fullmatch(name) for name in address.split(SEPARATOR)):
        raise InputError(f"{address!r} is not an address", hint="write it as plans do, such as web/0/server")


def plan_move(tracker: Tracker, old: str, new: str) -> list[Change]:
    """Of a resource, or of a scope with all that is in it."""
    objects = _objects(tracker)
    plain = {tracked.record.address for tracked in objects}
    addresses = {*tracker.scopes, *plain}
    if old not in addresses:
        raise InputError(f"the stack has no resource '{old}'", hint=closest(old, addresses))
    check_address(new)
    if any(is_within(address, new) for address in addresses):
        raise InputError(f"the stack already has a resource '{new}'", hint="move or forget that one first")
    holder = parent_address(new)
    while holder and holder not in plain - {old}:
        holder = parent_address(holder)
    if holder:
        raise InputError(
            f"'{holder}' is not a nested template or a group, so '{new}' cannot be in it",
            hint=f"if it is to become one, first move '{holder}' itself",
        )
    return plan_moves(tracker, _renaming(old, new))


def _renaming(old: str, new: str) -> Callable[[str], str]:
    return lambda address: new + address[len(old) :] if is_within(address, old) else address


def plan_moves(tracker: Tracker, moved: Callable[[str], str]) -> list[Change]:
    moving = [(t.record, shown_id(t, tracker.context.scrubber)) for t in _objects(tracker)]
    moving += [(scope, None) for scope in tracker.scopes.values()]
    return [
        Change(
            record.address,
            record.type,
            Action.MOVE,
            (FieldChange("address", record.address, moved(record.address)),),
            id=object_id,
        )
        for record, object_id in sorted(moving, key=lambda entry: entry[0].address)
        if moved(record.address) != record.address
    ]


def move(tracker: Tracker, old: str, new: str) -> list[Tracked]:
    return move_all(tracker, _renaming(old, new))


def move_all(tracker: Tracker, moved: Callable[[str], str]) -> list[Tracked]:
    """Journals the records in one commit, and gives the objects whose markers are then out of date."""
    for record in tracker.unread:
        if moved(record.address) != record.address:
            raise Refused(
                f"{record.address} cannot get another address while it is excluded",
                hint="take it out of `moved` until it can be reached",
            )
    objects = _objects(tracker)
    changed = [tracked for tracked in objects if moved(tracked.record.address) != tracked.record.address]
    scopes = [tracker.scopes.pop(address) for address in list(tracker.scopes) if moved(address) != address]
    for scope in scopes:
        tracker.journal.drop(scope)
    for scope in scopes:
        address = moved(scope.address)
        tracker.scopes[address] = replace(scope, address=address, token=f"scope:{address}")
        tracker.journal.put(tracker.scopes[address])
    for tracked in changed:
        tracked.record.address = tracked.live.address = moved(tracked.record.address)
        tracker.save(tracked)
    for record in [*tracker.scopes.values(), *(tracked.record for tracked in objects)]:
        if (requires := [moved(address) for address in record.requires]) != record.requires:
            record.requires = requires
            tracker.journal.put(record)
    tracker.index_again()
    return changed


async def mark(tracker: Tracker, objects: Iterable[Tracked]) -> None:
    """The records must be stored already. They outrank the markers, so a failure here is only a notice."""

    async def write_marker(tracked: Tracked) -> None:
        tracked.live.marker = tracker.marker(tracked.record)
        try:
            await Recoverable.of(tracked.resource).write_marker(tracked.live)
        except HotplateError as error:
            tracked.live.warn(f"its marker could not be written, which matters only to --recover: {error}")
        tracker.save(tracked)

    await gather(
        *(write_marker(tracked) for tracked in objects if tracked.exists and not tracked.record.external)
    )
