"""Taking a stack that Heat made into the state. No object is recreated or restarted."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from hotplate import engine
from hotplate.engine import shown_id
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, Problem, Refused
from hotplate.model.plan import Plan
from hotplate.model.results import ResourceInfo
from hotplate.model.values import Json
from ..handle import Handle, in_session
from ..history import operation
from ..ownership import foreign_marker
from ..session import Session
from .heat import HeatStack, find_stack
from .records import AskSecret, translate


@dataclass(frozen=True)
class Adoption:
    stack: str
    heat_stack: str
    resources: list[ResourceInfo]
    drift: Plan  # with the notices

    def to_json(self) -> Json:
        resources = [resource.to_json() for resource in self.resources]
        return {**self.drift.to_json(), "heat_stack": self.heat_stack, "resources": resources}


def adopt(
    stack: Handle,
    name: str,
    hidden: Mapping[str, Any],
    ask: AskSecret | None,
    approve: Callable[[Adoption], bool],
) -> Adoption:
    async def work(session: Session) -> Adoption:
        heat = await find_stack(session.cloud, name)
        if session.is_known and (session.stack.heat or {}).get("id") == heat.id:
            await session.tracker.observe()  # it was cut short while marking
        else:
            session = await _read(session, heat, hidden, ask)
        session.refuse_to_expose()
        adoption = _summary(session, heat)
        if not await session.runtime.in_caller(lambda: approve(adoption)):
            raise Refused("the adoption was not approved, so nothing was changed")
        # One commit stores every record. They outrank the markers, so whatever follows, the stack is adopted.
        async with operation(session, "adopt", "applied", "applied"):
            await engine.mark(session.tracker, session.tracker.all_objects())
        return replace(adoption, drift=replace(adoption.drift, notices=tuple(session.tracker.notices)))

    return in_session(stack, work, write=True)


async def _read(
    session: Session, heat: HeatStack, hidden: Mapping[str, Any], ask: AskSecret | None
) -> Session:
    if session.is_known or session.records:
        raise Refused(f"there is already a stack '{session.key.name}'", hint="adopt it under another name")
    state = await heat.state() or {"stack_status": "DELETE_COMPLETE"}
    if not (status := state["stack_status"]).endswith("COMPLETE"):
        hint = "wait for Heat to finish, or update the stack there until it succeeds"
        raise Refused(
            f"Heat's stack is {status}, so its template may not be what its objects were made from", hint=hint
        )
    taken = await translate(session, heat, hidden, ask)
    taken.stack.tags = list(state.get("tags") or ())
    if unused := hidden.keys() - (taken.stack.heat or {})["parameters"].keys():
        hint = "adopt the stack as it is, then change it with `apply --existing`"
        raise InputError(
            f"Heat does not hide {', '.join(sorted(unused))}, so its own value is used", hint=hint
        )
    for gap in await session.refuse_unrecorded({type(each.resource) for each in taken.tracker.all_objects()}):
        taken.tracker.notice(gap)
    hint = "use the stack that it was adopted as, or recover that with --recover"
    if owned := [tracked for tracked in taken.tracker.all_objects() if foreign_marker(tracked)]:
        raise Refused(
            Problem("another Hotplate stack has it", address=t.record.address, hint=hint) for t in owned
        )
    return taken


def _summary(session: Session, heat: HeatStack) -> Adoption:
    tracker = session.tracker
    resources = [
        ResourceInfo(
            t.record.address,
            t.record.type,
            shown_id(t, tracker.context.scrubber),
            t.resource.status(t.live) if t.exists else "missing",
        )
        for t in sorted(tracker.all_objects(), key=lambda tracked: tracked.record.address)
    ]
    drift = Plan(session.key.name, tuple(engine.drift(tracker)), notices=tuple(tracker.notices))
    return Adoption(session.key.name, heat.name, resources, drift)
