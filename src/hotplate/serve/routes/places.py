"""Finds the stack that a path names. That may be a nested template or a group, inside a real one."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from hotplate import Outline, Part, Section, Stack
from hotplate.model.graph import SEPARATOR, child_address, parent_address
from ..ledger import COMPLETE, FAILED, IN_PROGRESS, Entry, Nested, Note
from ..web.calls import Call, Refusal, missing
from ..work.narrator import CHANGED, UNTOUCHED

STACK = "/stacks/{name}/{id}"
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_.-]{0,254}")
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
NESTED_NAME = re.compile(r".*-[0-9a-f]{12}", re.DOTALL)


@dataclass
class Place:
    call: Call
    entry: Entry
    nested: Nested | None = None

    @property
    def address(self) -> str:
        return self.nested.address if self.nested else ""

    @property
    def name(self) -> str:
        return (self.nested or self.entry).name

    @property
    def id(self) -> str:
        return (self.nested or self.entry).id

    @property
    def deleted(self) -> float | None:
        return (self.nested and self.nested.deleted) or self.entry.deleted

    @property
    def url(self) -> str:
        return stack_url(self.call, self.nested or self.entry)

    @property
    def stack(self) -> Stack:
        return self.call.service.mirror.stack(self.call.caller, self.entry.name, id=self.entry.id)

    @cached_property
    def statuses(self) -> dict[str, Note]:
        return self.call.service.ledger.statuses(self.entry.id)

    @property
    def is_stored(self) -> bool:
        """Whether the state has it. A new one is only in the ledger until its plan has been made."""
        return not self.entry.deleted and bool(self.entry.born or self.stack.info())

    def outline(self, **asked: Any) -> Outline:
        if self.entry.deleted:
            return Outline(Section(self.entry.name, self.entry.id), {})
        outline = self.stack.outline(or_empty=True, **asked)
        if any(part.inside for part in outline.parts.values()) and self.entry.operations:
            self.call.service.mirror.nested(self.entry, outline)
        return outline

    def section(self, outline: Outline) -> Section:
        part = outline.parts.get(self.address)
        return (part and part.inside) or (Section(self.name, self.id) if self.nested else outline.top)

    def part(self, outline: Outline, name: str) -> Part:
        """By its name, its address from here or its id."""
        for address in (child_address(self.address, name), f"{self.address}/{name}".lstrip(SEPARATOR)):
            if address in outline.parts:
                return outline.parts[address]
        own = (part for part in outline.parts.values() if self.depth_of(part.address) is not None)
        if found := next((part for part in own if part.id == name), None):
            return found
        raise Refusal(
            404, f"The Resource ({name}) could not be found in Stack {self.name}.", "ResourceNotFound"
        )

    def depth_of(self, address: str) -> int | None:
        """0 for one of its own resources, and None for what is not inside it."""
        start = f"{self.address}/" if self.address else ""
        return address[len(start) :].count(SEPARATOR) if address.startswith(start) and address else None

    def status_of(self, part: Part) -> Note:
        note = self.statuses.get(part.address)
        if note and not (note.status == f"DELETE_{COMPLETE}" and not part.inside):
            return note
        if part.status == "unfinished":
            return Note(
                part.address, f"CREATE_{IN_PROGRESS if self.entry.state == IN_PROGRESS else FAILED}", CHANGED
            )
        status, reason = (UNTOUCHED, "") if part.status == "absent" else (f"CREATE_{COMPLETE}", CHANGED)
        return Note(part.address, status, reason, time=part.created or self.entry.created)

    def whole(self) -> "Place":
        """For a change, which only a stack of its own can take."""
        if self.nested:
            message = f"this is {self.address} of the stack {self.entry.name}; make the change to that stack"
            raise Refusal(400, message, "NotSupported")
        if self.entry.deleted:
            raise missing("Stack", self.entry.name)
        return self


def name_of(address: str) -> str:
    return unquote(address.rpartition(SEPARATOR)[2])


def stack_url(call: Call, stack: Entry | Nested | Section) -> str:
    name = quote(stack.name.replace(SEPARATOR, "-"), safe="", errors="replace")
    return f"{call.root}/stacks/{name}/{stack.id}"


def resource_url(stack: str, address: str) -> str:
    return f"{stack}/resources/{quote(name_of(address), safe='', errors='replace')}"


def holder_of(outline: Outline, address: str) -> Section:
    parent = outline.parts.get(parent_address(address))
    return (parent and parent.inside) or outline.top


def located(call: Call) -> Place:
    """As in Heat, only the id counts."""
    if place := _by_id(call, call.path["id"]):
        return place
    raise missing("Stack", call.path["name"])


def looked_up(call: Call, name: str) -> Place:
    """By an id, or by the name of one that is not deleted."""
    place = _by_id(call, name)
    if not place and NAME.fullmatch(name) and (entry := call.service.mirror.named(call.caller, name)):
        place = Place(call, entry)
    if not place and NESTED_NAME.fullmatch(name):
        named = (each for each in call.service.ledger.objects(call.project, "nested") if each["name"] == name)
        place = next(
            (found for each in named if (found := _by_id(call, each["id"])) and not found.deleted), None
        )
    if not place:
        raise missing("Stack", name)
    return place


def _by_id(call: Call, key: str, *, may_look: bool = True) -> Place | None:
    if not ID.fullmatch(key):
        return None
    ledger, mirror = call.service.ledger, call.service.mirror
    entry, nested = ledger.get(key), None
    if not entry and (found := ledger.objects(call.project, "nested", id=key)):
        nested = Nested(**found[0])
        entry = ledger.get(nested.stack)
    if entry and entry.project == call.project:
        return Place(call, mirror.current(call.caller, entry), nested)
    if may_look:  # the command may have made it
        mirror.of_project(call.caller)
        return _by_id(call, key, may_look=False)
    return None
