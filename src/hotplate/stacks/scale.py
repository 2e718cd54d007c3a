"""Giving a group another size, with the stack's own template."""

from dataclasses import replace

from hotplate import engine, hot
from hotplate.engine import Consent
from hotplate.hot.schemas import GROUPS
from hotplate.model.errors import InputError, Problem, Refused, closest
from hotplate.model.graph import SEPARATOR
from hotplate.model.records import Phase
from hotplate.model.results import Result
from . import runs
from .handle import Handle, in_session
from .request import Request
from .session import Session

APPLY_FIRST = "`hotplate apply {} --existing`"


def scale(stack: Handle, address: str, size: int, timeout: float | None, consent: Consent) -> Result:
    """Whatever reads the group's attributes follows. Any other change that is waiting goes on waiting."""

    async def work(session: Session) -> Result:
        await session.require_known()
        tracker, stored = session.tracker, session.source
        await tracker.observe()
        groups = sorted(name for name, record in tracker.scopes.items() if record.type in GROUPS)
        if address not in groups:
            hint = closest(address, groups) or f"its groups are: {', '.join(groups[:10]) or 'none'}"
            raise InputError(f"stack '{stack.name}' has no group '{address}'", hint=hint)
        if stored is None:
            raise InputError("the stack has no template on record", hint="apply one first")
        group = engine.Aliases(stored.moves).to_template(address)
        request = replace(await resizing(session, group, size), timeout=timeout)
        result = await runs.apply(session, request, consent)
        if good := session.stack.last_good_source:  # so that going back does not undo this too
            session.stack.last_good_source = hot.Source.from_json(good).scaled(group, size).to_json()
            session.set_status(session.stack.status)
            await tracker.journal.flush()
        return result

    return in_session(stack, work, write=True)


async def resizing(session: Session, group: str, size: int) -> Request:
    """The run that does that and no more. `group` is the address that the stack's template has for it."""
    stored = session.source
    assert stored
    scaled = stored.scaled(group, size)
    if spared := await _waiting(session, _before_scaling(session, stored, group), scaled, group):
        listed = ", ".join(sorted(spared)[:8]) + (" and more" if len(spared) > 8 else "")
        apply = APPLY_FIRST.format(session.key.name)
        session.tracker.notice(f"changes to {listed} are left waiting: {apply} makes them")
    return Request(lambda _: scaled, engine.PlanOptions(spared=spared, resumes_rollouts=False), name="scale")


def _before_scaling(session: Session, stored: hot.Source, group: str) -> hot.Source:
    """Without the size of a scale that was cut short, so that this one finishes what that began."""
    if not (good := session.stack.last_good_source):
        return stored
    sizes = {name: size for name, size in stored.sizes.items() if name != group}
    return replace(stored, sizes=sizes | {n: size for n, size in good.get("sizes", {}).items() if n == group})


async def _waiting(session: Session, unscaled: hot.Source, scaled: hot.Source, group: str) -> frozenset[str]:
    """The addresses that would change even if the group kept its size."""
    tracker = session.tracker
    anyway = await engine.plan(tracker, session.graph(unscaled))
    pending = {change.address: change for change in anyway.changes.values()}
    work_plan = await engine.plan(tracker, session.graph(scaled))
    items, apply_first = work_plan.planner.items, f"first run {APPLY_FIRST.format(session.key.name)}"
    if group not in items and not work_plan.planner.deferred:
        raise Refused(f"the stack's template no longer has the group '{group}'", hint=apply_first)
    ready = {
        t.record.address for t in tracker.all_objects() if t.record.current and t.record.phase is Phase.READY
    }
    unready = {t.record.address for t in tracker.all_objects()} - ready

    def comes_or_goes(address: str) -> bool:
        member = SEPARATOR.join(address.split(SEPARATOR)[: group.count(SEPARATOR) + 2])
        is_new = not any(engine.is_within(other, member) for other in ready) or address in unready
        return engine.is_within(address, group) and (member not in items or is_new)

    faulty = (address for address, item in anyway.planner.items.items() if item.errors)
    spared = {address for address in faulty if address != group and not comes_or_goes(address)}
    for change in work_plan.changes.values():
        other = pending.get(change.address)
        if other is None or comes_or_goes(change.address):
            continue
        if (other.action, other.fields) != (change.action, change.fields):
            message = "it follows the size of the group, but has another change waiting as well"
            raise Refused(Problem(message, address=change.address, hint=apply_first))
        spared.add(change.address)
    if missing := sorted(_needed_by(work_plan, group) & (spared - ready)):
        raise Refused(f"the group needs {', '.join(missing)}, which is yet to be made", hint=apply_first)
    return frozenset(spared)


def _needed_by(work_plan: engine.WorkPlan, group: str) -> set[str]:
    pending, needed = [work_plan.steps.at.get(group + SEPARATOR)], set()
    while pending:
        if (step := pending.pop()) and step not in needed:
            needed.add(step)
            pending += step.waits_for
    return {step.address for step in needed}
