"""Taking one existing object into a stack."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotplate import engine
from hotplate.engine import Decision, Planner, fit, survey, take_over
from hotplate.model.errors import InputError, Refused, closest, merged
from hotplate.model.plan import Plan
from .history import operation
from .ownership import foreign_marker, other_owner
from .pending_moves import carried_over
from .request import from_inputs
from .session import PARTLY_APPLIED, Session
from .stack import Stack, in_session
from .validation import File


def import_object(
    stack: Stack,
    address: str,
    object_id: str,
    template: File,
    environments: Sequence[File],
    parameters: Mapping[str, Any],
    parameter_files: Mapping[str, File],
    approve: Callable[[Plan], bool],
) -> Plan:
    """`approve` gets what the next apply would do to the object. So does the caller."""
    request = from_inputs(template, environments, parameters, parameter_files)

    async def work(session: Session) -> Plan:
        tracker, source = session.tracker, await carried_over(session, request.source(None))
        graph = session.graph(source)
        if not session.is_known:
            await session.refuse_unrecorded()
        await tracker.observe()
        tracked = await _take(session, _declared(await survey(tracker, graph), address), object_id)
        await fit(tracker, graph, [tracked])
        # What cannot be read is taken to be as declared now, so that a later change to it shows.
        tracked.record.assumed = [
            name for name in tracked.record.assumed if name not in tracked.record.inputs
        ]
        work_plan = await engine.plan(tracker, graph)
        work_plan.raise_errors()
        tracked.record.requires = work_plan.steps.dependencies_to_record(address)
        whole = session.with_notices(work_plan.plan)
        plan = replace(whole, changes=tuple(c for c in whole.changes if c.address == address), deferred=())
        session.refuse_to_expose(source)
        if not await session.runtime.in_caller(lambda: approve(plan)):
            raise Refused("the import was not approved, so nothing was changed")
        # The template that has the address becomes the stack's, or `apply --existing` would delete the object.
        record = session.stack
        if record.last_good_source is None and not whole.empty:
            record.last_good_source = {}  # a rollback to the earlier one would delete it too
        record.source = source.to_json()
        session.unsaved += [other.record for other in tracker.objects[address]]
        status = "applied" if whole.empty else PARTLY_APPLIED
        async with operation(session, "import", status, status):
            await engine.mark(tracker, [tracked])
        return replace(plan, notices=tuple(tracker.notices))

    return in_session(stack, work, write=True)


def _declared(planner: Planner, address: str) -> Decision:
    decision = planner.items.get(address)
    if planner.errors:
        raise merged(planner.errors)
    if not isinstance(decision, Decision):
        hint = closest(address, (other.address for other in planner.decisions))
        raise InputError(f"the template has no resource '{address}'", hint=hint or "declare it there first")
    if decision.node.type.local or decision.node.external_id:
        raise InputError(f"{address} has no object of its own in the cloud, so there is nothing to import")
    return decision


async def _take(session: Session, decision: Decision, text: str) -> engine.Tracked:
    tracker, kind, address = session.tracker, decision.node.type, decision.address
    if (recorded := tracker.current(address)) and recorded.exists:
        hint = f"to drop its record, run: hotplate forget {session.key.name} {address}"
        raise Refused(f"{address} already has an object, {recorded.live.id}", hint=hint)
    live = tracker.live(kind({}), session.cloud, address)
    live.id = await kind.kind.resolve(session.cloud, text) if kind.kind else text
    await kind.read_all([live])
    if live.body is None:
        raise InputError(f"there is no {kind.type_name} with the id '{text}'")
    project = live.body.get("project_id") or live.body.get("tenant_id") or live.body.get("owner")
    if project and project != session.cloud.project_id:
        raise Refused(
            f"{live.id} belongs to another project", hint="refer to it by name, or with external_id"
        )
    if recorded:
        recorded.record.current = False
    tracked = take_over(tracker, address, kind, session.cloud, live.id, live.body, policy=decision.policy)
    tracked.live.memo.update(live.memo)
    if owner := other_owner(tracker, tracked):
        hint = f"to rename it, run: hotplate move {session.key.name} {owner.record.address} {address}"
        if owner.live.id != live.id:
            raise Refused(f"the stack already has it, as a part of {owner.record.address}")
        raise Refused(f"the stack already has it, as {owner.record.address}", hint=hint)
    if foreign_marker(tracked):
        raise Refused(
            f"another Hotplate stack has {live.id}",
            hint="run `hotplate forget STACK ADDRESS` on it there first",
        )
    return tracked
