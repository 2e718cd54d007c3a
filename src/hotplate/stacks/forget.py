"""Dropping records while their objects stay."""

from hotplate.engine import Consent, is_within, shown_record_id
from hotplate.model.abilities import Recoverable
from hotplate.model.errors import HotplateError, InputError, Problem, Refused, closest
from hotplate.model.plan import Action, Change, Plan
from hotplate.model.records import Phase, Record
from hotplate.model.results import Result
from hotplate.model.tasks import gather
from hotplate.model.values import conceal_paths
from . import history
from .guards import LIFT_HINT
from .handle import Handle, in_session
from .session import PARTLY_APPLIED, Session


def forget(stack: Handle, address: str, consent: Consent) -> Result:
    """The address of a nested template or a group means all that is in it."""
    return in_session(stack, lambda session: _forget(session, address, consent), write=True)


def dropping(session: Session, record: Record) -> Change:
    tracker, scrubber = session.tracker, session.tracker.context.scrubber
    scrubber.learn(conceal_paths(record.inputs, record.secret_paths))
    loses = None
    if (kind := tracker.context.find_type(record.type)) and kind.holds_in_state and not record.external:
        live = tracker.live(kind(record.inputs), session.cloud, record.address)
        live.memo = record.memo
        loses = live.resource.loss(live, None)
    object_id = shown_record_id(record, record.id, scrubber)
    return Change(
        record.address, record.type, Action.RETAIN, (), object_id, loses, reason="its record is dropped"
    )


async def _forget(session: Session, address: str, consent: Consent) -> Result:
    """It works on bare records, since the cloud or the type may be the very thing that is broken."""
    await session.require_known()
    tracker, status = session.tracker, session.stack.status
    records = [record for record in session.records if is_within(record.address, address)]
    if not records:
        hint = closest(address, (record.address for record in session.records))
        raise InputError(
            f"stack '{session.key.name}' has no resource '{address}'",
            hint=hint or "`hotplate show` lists them",
        )
    objects = [record for record in records if record.phase is not Phase.SCOPE]
    changes = tuple(
        dropping(session, record) for record in sorted(objects, key=lambda record: record.address)
    )
    protected = {record.address for record in objects if record.protected}
    if lost := [change for change in changes if change.loses and change.address in protected]:
        message = "it is protected, and its record is all that holds it"
        raise Refused(Problem(message, address=change.address, hint=LIFT_HINT) for change in lost)
    notice = f"while the template still declares '{address}', the next apply makes a new one"
    await consent.obtain(Plan(session.key.name, changes, notices=(notice,)), session.runtime)
    after = PARTLY_APPLIED if status == "applied" else status
    async with history.operation(session, "forget", status, after, planned=changes):
        await gather(*(_unmark(session, record) for record in objects if not record.external))
        for record in records:
            tracker.journal.drop(record)
    return Result(session.key.name, changes, (notice, *tracker.notices))


async def _unmark(session: Session, record: Record) -> None:
    tracker = session.tracker
    stays = f"{record.address}: its marker may remain, so --recover would take it back"
    if (kind := tracker.context.find_type(record.type)) is None:
        tracker.notice(f"{stays} (the type {record.type} is not installed)")
        return
    try:
        tracked = tracker.track(record, kind(record.inputs), await tracker.context.connect(record.target))
        await (tracked.resource.refresh(tracked.live) if record.id else tracker.locate(tracked))
        if tracked.exists:
            tracked.live.marker = None
            await Recoverable.of(tracked.resource).write_marker(tracked.live)
    except HotplateError as error:
        tracker.notice(f"{stays} ({error})")
