"""Taking one existing object into a stack."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from hotplate import engine
from hotplate.model.errors import Refused
from hotplate.model.plan import Plan
from . import earlier
from .bookwork import Bookwork
from .handle import Handle, in_session
from .history import operation
from .imports import Import, change_for
from .pending_moves import carried_over
from .request import from_inputs
from .session import PARTLY_APPLIED, Session
from .validation import Document, File


def import_object(
    stack: Handle,
    address: str,
    object_id: str,
    template: Document,
    environments: Sequence[Document],
    parameters: Mapping[str, Any] | None,
    parameter_files: Mapping[str, File] | None,
    approve: Callable[[Plan], bool] | None,
) -> Plan:
    """`approve` gets what the next apply would do to the object. So does the caller."""
    request = from_inputs(template, environments, parameters, parameter_files)

    async def work(session: Session) -> Plan:
        tracker, source, bookwork = session.tracker, request.source(None), Bookwork(session)
        await bookwork.move(source)
        graph = session.graph(source := await carried_over(session, source))
        await bookwork.take(graph)
        await tracker.observe()
        is_taken = graph.directives.imports.get(address) == object_id and bookwork.imported
        taken = [] if is_taken else await Import(session, graph, {address: object_id}).run()
        work_plan = await engine.plan(tracker, graph)
        work_plan.raise_errors()
        bookwork.check(work_plan, [address])
        for tracked in (*taken, *bookwork.imported):
            tracked.record.requires = work_plan.steps.dependencies_to_record(tracked.record.address)
        done = [*bookwork.changes, *(change_for(session, tracked) for tracked in taken)]
        whole = session.with_notices(work_plan.plan)
        besides = [change for change in done if change.address != address]
        own = [change for change in whole.changes if change.address == address]
        plan = replace(whole, changes=(*besides, *own), deferred=())
        session.refuse_to_expose(source)
        if approve and not await session.runtime.in_caller(lambda: approve(plan)):
            raise Refused("the import was not approved, so nothing was changed")

        # The template that has the address becomes the stack's, or `apply --existing` would delete the object.
        record = session.stack
        earlier.remember(session, source, work_plan)
        if not whole.empty:
            record.last_good_source = {}  # a rollback to the earlier one would delete it too
        record.source = source.to_json()
        status = "applied" if whole.empty else PARTLY_APPLIED
        async with operation(session, "import", status, status, planned=done):
            await engine.mark(tracker, taken)
            await bookwork.mark(work_plan)
        return replace(plan, notices=tuple(tracker.notices))

    return in_session(stack, work, write=True)
