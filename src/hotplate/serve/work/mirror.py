"""Keeps the ledger in step with the state, which the `hotplate` command may have changed."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hotplate import Caller, Event, HotplateError, Outline, Stack, StackInfo, list_stacks
from hotplate.model.graph import parent_address
from ..faces import face_of
from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Change, Entry, Ledger, Nested, Taken
from . import credentials
from .narrator import CHANGED, STATES, Narrator
from .statuses import set_status

RUNS = {
    "destroy": "DELETE",
    **{name: name.upper() for name in ("suspend", "resume", "rollback", "restore", "snapshot", "adopt")},
}
KILLED = "the run of the hotplate command was killed; an update carries on from there"
GONE_SECONDS = 86400  # for how long a nested stack that has gone can still be read


class Mirror:
    def __init__(self, ledger: Ledger, state: str | None) -> None:
        self._ledger, self._state = ledger, state

    def stack(self, caller: Caller, name: str, **options: Any) -> Stack:
        return Stack(name, cloud=caller, state=self._state, **options)

    def named(self, caller: Caller, name: str) -> Entry | None:
        entry = self._ledger.named(caller.project_id, name)
        if entry and entry.is_worked_on:
            return entry
        return self._in_step(caller, entry, self.stack(caller, name).info())

    def current(self, caller: Caller, entry: Entry) -> Entry:
        """It may turn out to have been deleted."""
        if entry.deleted or entry.is_worked_on:
            return entry
        now = self._in_step(caller, entry, self.stack(caller, entry.name).info())
        return now if now and now.id == entry.id else self._ledger.get(entry.id) or entry

    def of_project(self, caller: Caller) -> list[Entry]:
        entries = {entry.name: entry for entry in self._ledger.of_project(caller.project_id)}
        infos = {info.name: info for info in list_stacks(cloud=caller, state=self._state)}
        found = []
        for name in entries | infos:
            entry = entries.get(name)
            if not (entry and entry.is_worked_on):
                with suppress(HotplateError):  # one that has another key must not hide the rest
                    entry = self._in_step(caller, entry, infos.get(name))
            found += [entry] if entry else []
        return found

    def _in_step(self, caller: Caller, entry: Entry | None, info: StackInfo | None) -> Entry | None:
        is_same = bool(entry and info and info.id == entry.id and entry.born in (0, info.created))
        if entry and not is_same and (entry.born or info):
            with self._ledger.changing(entry.id) as change:
                if change.entry != entry:
                    return None if change.entry.deleted else change.entry
                set_status(change, "DELETE", COMPLETE, "it was deleted with the hotplate command")
            credentials.withdraw_spent(self._ledger, caller)
            entry = None
        if info and not entry:
            entry = Entry(info.id, caller.project_id, info.name, created=info.created)
            try:
                with self._ledger.adding(entry):
                    pass
            except Taken:
                return self._ledger.named(caller.project_id, info.name)
        if (
            entry
            and info
            and (info.updated != entry.seen or (entry.state == IN_PROGRESS and not entry.operations))
        ):
            return self._catch_up(caller, entry, info)
        return self._timed_out(entry) if entry else None

    def _timed_out(self, entry: Entry) -> Entry:
        """One that waits at a hook has no worker to notice."""
        if not entry.operations or (entry.operations[0].deadline or 0) > time.time():
            return entry
        with self._ledger.changing(entry.id) as change:
            if change.entry == entry:
                change.entry.operations[0].is_paused, change.wakes = False, True
            return change.entry

    def _catch_up(self, caller: Caller, entry: Entry, info: StackInfo) -> Entry:
        stack = self.stack(caller, entry.name)
        outline, events = stack.outline(), [each for each in stack.events() if each.time > entry.told]
        ends = [each.status for each in events if not each.address]
        is_open = ends[-1] == "started" if ends else entry.state == IN_PROGRESS and not entry.operations
        # Its last event is written before its lock is given up, so the order of these two tells.
        is_dead = is_open and not stack.is_locked() and stack.info() == info
        narrator = Narrator(self._ledger.statuses(entry.id))
        self.nested(entry, outline)
        with self._ledger.changing(entry.id) as change:
            if change.entry != entry:
                return change.entry
            for event in events:
                _retell(change, narrator, event, is_first=not entry.born and not change.entry.told)
                change.entry.told = event.time
                change.entry.unhealthy = {}  # its status may no longer show it
            if is_dead:  # or it came from an export, with no events
                is_sound = info.status in ("applied", "suspended")
                narrator.close(FAILED, KILLED)
                change.notes += narrator.take()
                set_status(change, change.entry.action, *((COMPLETE, "") if is_sound else (FAILED, KILLED)))
            if ends:
                change.entry.operations = []  # someone has taken over what waited at a hook
            note_state(change.entry, info, outline)
        if entry.operations:
            credentials.withdraw_spent(self._ledger, caller)
        return change.entry

    def nested(self, entry: Entry, outline: Outline | None = None) -> dict[str, Nested]:
        """By address. With an outline, the ledger learns from that first."""
        known = {
            each["id"]: Nested(**each)
            for each in self._ledger.objects(entry.project, "nested", stack=entry.id)
        }
        if outline:
            now, sections = (
                time.time(),
                {at: part.inside for at, part in outline.parts.items() if part.inside},
            )
            wanted = {key: replace(each, deleted=each.deleted or now) for key, each in known.items()}
            for address, own in sections.items():
                parent, part = sections.get(parent_address(address)), outline.parts[address]
                created = known[own.id].created if own.id in known else part.created or now
                above = parent.id if parent else entry.id
                wanted[own.id] = Nested(own.id, own.name, entry.id, address, above, part.type, created)
            if news := {key: vars(each) for key, each in wanted.items() if known.get(key) != each}:
                self._ledger.put(entry.project, "nested", news, entry.id)
            for old in (
                each for each in wanted.values() if each.deleted and each.deleted < now - GONE_SECONDS
            ):
                self._ledger.drop(entry.project, old.id)
            known = wanted
        return {each.address: each for each in sorted(known.values(), key=lambda each: not each.deleted)}


def note_state(entry: Entry, info: StackInfo, outline: Outline) -> None:
    entry.born, entry.seen, entry.tags, entry.face = (
        info.created,
        info.updated,
        list(info.tags),
        face_of(outline.top),
    )


def _retell(change: Change, narrator: Narrator, event: Event, *, is_first: bool) -> None:
    if event.address:
        narrator.hear(event)
    elif state := STATES.get(event.status):
        entry = change.entry
        if state == IN_PROGRESS:
            narrator.close(FAILED, KILLED)
            entry.owner = entry.owner or event.message.rpartition(" as ")[2]
        else:
            narrator.close(state, event.message or CHANGED)
        change.notes += narrator.take()
        begun = RUNS.get(event.action, "CREATE" if is_first else "UPDATE")
        action = entry.action if state != IN_PROGRESS and entry.state == IN_PROGRESS else begun
        reason = event.message if state == FAILED else ""
        narrator.statuses[""] = set_status(change, action, state, reason, event.time)
    change.notes += narrator.take()
