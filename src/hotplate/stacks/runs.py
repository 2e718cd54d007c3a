"""Plan, apply, roll back, destroy, suspend and resume, on an open stack."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hotplate import engine, hot
from hotplate.cloud import ApiError
from hotplate.engine import Consent, shown_id
from hotplate.hot.schemas import SCALING_POLICY
from hotplate.model.errors import HotplateError, Problem, Refused
from hotplate.model.expressions import is_constant
from hotplate.model.graph import Graph
from hotplate.model.plan import Action, Change, Pause, Plan, Report
from hotplate.model.records import Phase, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.results import Incomplete, Paused, Result, without_faults
from hotplate.model.tasks import gather
from hotplate.model.values import Json, reveal
from . import earlier, going_back, guards, history, pausing, pending_moves, quota, rollback, snapshots
from .bookwork import Bookwork
from .history import operation
from .request import Request
from .saved_plan import SavedPlan, changes_fingerprint, stack_identity, state_fingerprint
from .session import DESTROYED, PARTLY_APPLIED, Session

# A further round is needed for each scope or replacement that hangs on the one before it.
MOST_ROUNDS = 100
HARMLESS = (Action.CREATE, Action.UPDATE)


async def make_work_plan(session: Session, graph: Graph, request: Request | None = None) -> engine.WorkPlan:
    async def check() -> None:
        work_plan.raise_errors()
        if request and (request.revert or request.restore):
            await going_back.check(session, work_plan, request.given_away)
        await guards.check(session, work_plan, may_lift=not (request and request.is_old))
        if request and request.goes_back:
            rollback.refuse_the_irreversible(work_plan)
        if request and request.check_quota:
            with session.timing("check the quotas"):
                await quota.check(session, work_plan)

    with session.timing("read the cloud"):
        await session.tracker.observe()
    with session.timing("plan"):
        work_plan = await engine.plan(session.tracker, graph, request.options if request else None)
    if session.is_known or session.unsaved:
        await check()
    else:  # a colleague's stack of this name is sought among the types that this one has
        declared: dict[TargetKey, set[type[AnyResource]]] = defaultdict(set, {None: set()})
        for decision in work_plan.planner.decisions:
            declared[decision.node.target].add(decision.node.type)
        is_whole = any(declared.values()) and not work_plan.planner.deferred
        searches = (
            session.refuse_unrecorded(used, is_whole=is_whole, target=target)
            for target, used in declared.items()
        )
        try:
            await gather(*searches, check())
        except ApiError:
            work_plan.raise_errors()  # which tell of the same service, with each resource that needs it
            raise
    if request and request.rollback:
        work_plan.steps.delete_last()
    if SCALING_POLICY in session.tracker.peers.by_type and not (request and request.same_inputs):
        from .policies import note_planned

        note_planned(session, work_plan.planner)
    return work_plan


async def _first_work_plan(
    session: Session, graph: Graph, request: Request | None, recover: bool, bookwork: Bookwork | None = None
) -> tuple[engine.WorkPlan, dict[str, str]]:
    """Also gives the addresses whose changes need consent though they erase no data, with the reasons."""
    recovery = None
    if recover:
        from .recovery import Recovery

        recovery = Recovery(session, graph)
        with session.timing("recover"):
            await recovery.run()
    if bookwork and request and not request.is_old:
        await bookwork.take(graph)
    work_plan = await make_work_plan(session, graph, request)
    if bookwork and request:
        bookwork.check(work_plan, request.options.replace)
        if not request.is_old:
            bookwork.protect_unclaimed(work_plan.planner)
        work_plan.first = bookwork.changes
    return work_plan, recovery.guard_strays(work_plan) | recovery.guard_secrets(work_plan) if recovery else {}


async def _compile(
    session: Session, request: Request, bookwork: Bookwork
) -> tuple["hot.Source", Graph, Request]:
    if request.needs_stack and not request.recover:
        await session.require_known()
    session.tracker.peers.signal_urls = request.signal_urls or session.tracker.peers.signal_urls
    with session.timing("compile the template"):
        entry, origins = dict[str, Any](), dict[str, Json]()
        if request.restore:
            source, entry, origins = snapshots.to_restore(session, request.restore)
        elif request.revert:
            source, entry = earlier.of_run(session, request.revert)
        else:
            source = request.source(session.source or _blank_source(session))
        session.tracker.excludes = request.options.excludes or session.tracker.excludes
        session.targets.entries = lambda: hot.directives_of(source).clouds.values()
        if not request.is_old:
            await bookwork.move(source)
        if request.has_new_template:
            source = await pending_moves.carried_over(session, source)
        # Those of a saved plan are in the template's terms already.
        options = request.options if request.saved else pending_moves.in_its_terms(source, request.options)
        if request.revert or request.restore:
            source = await bookwork.move_back(going_back.with_present_protection(session, source))
        elif request.goes_back and bookwork.has_other_moves(source):
            source = await bookwork.move_back(source)
        for old, new in pending_moves.net_moves(source):
            session.tracker.notice(
                f"the stack's template calls {new} '{old}', until one with the new name is applied"
            )
        options = replace(options, naming=replace(options.naming, earlier=entry.get("pins")))
        session.tracker.excludes = options.excludes or session.tracker.excludes
        graph = session.graph(source)
        if not request.is_old:
            bookwork.note_protect(source)
            pending_moves.refuse_ambiguous(session, source)
        session.tracker.restore_from(origins)
        return source, graph, replace(request, options=options, given_away=entry.get("given_away", {}))


def _blank_source(session: Session) -> "hot.Source | None":
    """For a stack that `move --to` has made. Any other would lose its objects by it."""
    objects = [record for record in session.records if record.phase is not Phase.SCOPE]
    is_new = objects and all(record.unclaimed or record.external for record in objects)
    return hot.load({"heat_template_version": "wallaby"}) if is_new else None


async def first_work_plan(
    session: Session, request: Request
) -> tuple["hot.Source", engine.WorkPlan, Request]:
    """For looking only."""
    source, graph, request = await _compile(session, request, bookwork := Bookwork(session))
    work_plan, _ = await _first_work_plan(session, graph, request, request.recover, bookwork)
    return source, work_plan, request


async def preview(session: Session, request: Request, out: str | None) -> Plan:
    state = state_fingerprint(session) if out else ""
    source, work_plan, request = await first_work_plan(session, request)
    await engine.notice_stale_pins(work_plan.planner)
    shown = session.with_notices(work_plan.plan)
    if out:
        options, changes = request.options, changes_fingerprint(work_plan)
        asked = source.to_json(), list(options.replace), list(options.targets), request.recover
        later = list(options.delete_first), list(options.excludes), options.naming.refresh, request.revert
        urls = dict(vars(request.signal_urls)) if request.signal_urls else {}
        SavedPlan(stack_identity(session), *asked, state, changes, shown.to_json(), *later, urls).write(out)
    return shown


async def apply(session: Session, request: Request, consent: Consent) -> Result:
    saved, stack = request.saved, session.stack
    session.tracker.context.pauses.asked.update(Pause(each, "pre-update") for each in request.pause_before)
    if saved:
        saved.check_state(session)
    source, graph, request = await _compile(session, request, bookwork := Bookwork(session))
    work_plan, guarded = await _first_work_plan(session, graph, request, request.recover, bookwork)
    if saved:
        saved.check_cloud(work_plan)
    session.refuse_to_expose(source)
    if work_plan.changes:  # one with nothing to do is not to wait for services that it does not need
        await engine.notice_stale_pins(work_plan.planner)
    snapshots.notice_unrestored(work_plan)
    if snapshot := snapshots.Snapshot(session, None) if request.snapshot else None:
        snapshot.announce(work_plan)
    await consent.obtain(session.with_notices(work_plan.plan), session.runtime, guarded)
    was_empty = not (session.tracker.unread or any(each.exists for each in session.tracker.all_objects()))
    if not request.same_inputs:
        earlier.remember(session, source, work_plan)
    if stack.last_good_source is None:
        stack.last_good_source = stack.source or {}
    if bookwork.imported:
        stack.last_good_source = {}  # a rollback would delete them
    directives = {**history.new_directives(session, source), **request.noted}
    stack.source, secrets = source.to_json(), reveal(list(graph.secrets))
    stack.secrets = secrets + [value for value in stack.secrets if value not in secrets]
    earlier_tags, stack.tags = stack.tags, stack.tags if request.tags is None else list(request.tags)
    name = "rollback" if request.goes_back else "revert" if request.revert else request.name
    try:
        is_whole = request.spares_only_drift or not work_plan.left_out
        status = "applied" if is_whole else PARTLY_APPLIED
        async with operation(
            session, name, "applying", status, request.timeout, work_plan.plan.changes, directives
        ):
            await bookwork.mark(work_plan)
            result = await _carry_out(session, graph, work_plan, consent, request, snapshot)
            result = await _verify(session, graph, work_plan, consent, request, result)
            if is_whole:
                stack.last_good_source, stack.secrets, stack.pauses[:] = None, secrets, []
                earlier.note_success(stack)
            request.on_success()
    except Incomplete as failure:
        is_interrupted = session.runtime.stop.is_set() and not session.timed_out
        is_interrupted |= isinstance(failure, Paused)
        if request.rollback and not is_interrupted and not session.tracker.journal.failure:
            await _undo(session, failure, consent, was_empty, earlier_tags)
        raise
    return await _with_outputs(session, graph, result) if request.read_outputs else result


async def roll_back(
    session: Session,
    consent: Consent,
    timeout: float | None = None,
    tags: Sequence[str] | None = None,
    check_quota: bool = True,
) -> Result:
    await session.require_known()
    good = session.stack.last_good_source
    if good is None:
        raise Refused("there is nothing to roll back: the last apply did not fail")
    if not good:
        raise Refused(
            "there is no template to roll back to: none was ever applied in full",
            hint="mend the template and apply it, or destroy the stack",
        )
    request = Request(
        lambda stored: hot.Source.from_json(good),
        tags=tags,
        timeout=timeout,
        check_quota=check_quota,
        goes_back=True,
    )
    return await apply(session, request, consent)


async def _undo(
    session: Session, failure: Incomplete, consent: Consent, was_empty: bool, tags: Sequence[str]
) -> None:
    """Adds to the failure what became of it. Asking for a rollback is consent to delete what this run made."""
    tracker = session.tracker
    session.runtime.stop.clear()
    session.timed_out = False
    new = (tracked for tracked in tracker.all_objects() if tracked.is_new)
    made = {(tracked.record.address, shown_id(tracked, tracker.context.scrubber)) for tracked in new}
    consent = Consent(consent.allow_data_loss, None, consent.on_plan, expendable=frozenset(made))
    done = failure.result
    try:
        if was_empty and not session.stack.last_good_source:
            undone = await destroy(session, consent)
            failure.problems.append(Problem("the apply was rolled back: what it had made is deleted"))
        else:
            undone = await roll_back(session, consent, tags=tags, check_quota=False)
            failure.problems.append(Problem("the apply was rolled back to the last good template"))
    except HotplateError as error:
        hint = (
            f"`hotplate apply {session.key.name} --rollback` tries again"
            if isinstance(error, Incomplete)
            else None
        )
        failure.problems += [Problem("the apply was not rolled back", hint=hint), *error.problems]
        undone = error.result if isinstance(error, Incomplete) else Result(done.stack)
    notices = tuple(dict.fromkeys(done.notices + undone.notices))
    failure.result = replace(done, changes=done.changes + undone.changes, notices=notices)


async def plan_destroy(session: Session, recover: bool) -> engine.WorkPlan:
    if not recover and session.stack.status != DESTROYED:
        await session.require_known()
    guards.complete_protection(session)
    session.recall_directives()
    for record in session.records:
        record.unclaimed = False
    work_plan, _ = await _first_work_plan(session, Graph(), None, recover)
    if not session.unsaved and session.stack.status != DESTROYED:
        await session.require_known()
    await guards.refuse_if_read(session)
    snapshots.notice_left_behind(session)
    return work_plan


async def destroy(
    session: Session, consent: Consent, timeout: float | None = None, *, recover: bool = False
) -> Result:
    work_plan = await plan_destroy(session, recover)
    await consent.obtain(session.with_notices(work_plan.plan), session.runtime)
    async with operation(session, "destroy", "destroying", DESTROYED, timeout, work_plan.changes.values()):
        result = await _carry_out(session, Graph(), work_plan, consent, None)
        session.stack.source = session.stack.last_good_source = None
        session.stack.pauses.clear()
        session.stack.secrets, session.stack.earlier, session.stack.snapshots, session.stack.texts = (
            [],
            [],
            [],
            {},
        )
    if not (session.tracker.objects or session.tracker.unread) and session.writer:
        await session.writer.erase()
    return result


async def switch_power(session: Session, action: Action, consent: Consent) -> Result:
    await session.require_known()
    await session.tracker.observe()
    session.recall_directives()
    changes = engine.plan_power(session.tracker, action)
    await consent.obtain(Plan(session.key.name, tuple(changes)), session.runtime)
    # Neither makes up for an apply that failed.
    is_sound = session.stack.status in ("applied", "suspended") or session.stack.last_good_source is None
    during, after = ("suspending", "suspended") if action is Action.SUSPEND else ("resuming", "applied")
    async with operation(session, action.value, during, after if is_sound else "failed", planned=changes):
        return _result(session, [await engine.switch_power(session.tracker, action, changes)])


async def _carry_out(
    session: Session,
    graph: Graph,
    work_plan: engine.WorkPlan,
    consent: Consent,
    request: Request | None,
    snapshot: snapshots.Snapshot | None = None,
) -> Result:
    """In rounds: what could not be planned until now is planned, and needs no more consent if it does no harm."""
    approved: dict[str, list[Change]] = defaultdict(list)
    reports = [Report(tuple(work_plan.first))] if work_plan.first else []
    for _ in range(MOST_ROUNDS + 2 * len(work_plan.turns.openings)):
        for change in work_plan.changes.values():
            approved[change.address].append(change)
        if snapshot:
            await snapshot.keep_what_is_erased(work_plan)
        with session.timing("apply"):
            report = await engine.execute(work_plan)
        if request and (report.problems or report.stopped) and not request.rollback:
            rest = pausing.unreplaced(session, work_plan, request.options.replace)
            report = replace(report, problems=(*report.problems, *rest))
        reports.append(report)
        pausing.remember(session, report, request.options.replace if request else ())
        result = _result(session, reports)
        if not report.unfinished:
            return result
        if len(reports) > 1 and not report.changes and not reports[-2].changes:
            break
        try:
            work_plan = await make_work_plan(session, graph, request)
            plan = session.with_notices(work_plan.plan)
            surprises = [
                change
                for change in plan.changes
                if all(engine.exceeds(change, earlier) for earlier in approved.get(change.address, [None]))
            ]
            if surprises:
                await consent.obtain_again(plan, surprises, session.runtime)
            elif on_plan := consent.on_plan:
                await session.runtime.in_caller(lambda: on_plan(plan))  # noqa: B023 (awaited at once)
        except HotplateError as error:
            raise Incomplete(error.problems, result) from None
    waiting = (
        ", ".join([*work_plan.planner.deferred, *sorted(work_plan.conflicts.postponed)]) or "some resources"
    )
    raise Incomplete([Problem(f"the values that {waiting} wait for never became known")], result)


def _may_undo_others(work_plan: engine.WorkPlan) -> bool:
    """Clouds undo things by themselves when an object goes, or is tied to another."""
    if any(tracked.record.id and not tracked.resource.local for tracked in work_plan.conflicts.leaving):
        return True
    return any(decision.is_rewired for decision in work_plan.planner.changing)


async def _verify(
    session: Session,
    graph: Graph,
    first: engine.WorkPlan,
    consent: Consent,
    request: Request,
    result: Result,
) -> Result:
    """Success means that the next plan is empty. What the run itself undid is mended once, with consent."""
    for is_last in (False, True) if _may_undo_others(first) else ():
        try:
            work_plan = await make_work_plan(session, graph, replace(request, check_quota=False))
            session.is_fresh = not work_plan.changes
            if not (left := list(work_plan.changes.values())):
                break
            if is_last or request.saved or any(change.action not in HARMLESS for change in left):
                hint = f"`hotplate plan {session.key.name} --existing` shows how it differs"
                raise Refused(
                    Problem("after the apply, it is not as declared", address=c.address, hint=hint)
                    for c in left
                )
            addresses = ", ".join(change.address for change in left)
            session.tracker.notice(f"{addresses} changed as a side effect, or from outside, and is mended")
            await consent.obtain(session.with_notices(work_plan.plan), session.runtime)
        except HotplateError as error:
            raise Incomplete(error.problems, result) from None
        more = await _carry_out(session, graph, work_plan, consent, request)
        result = replace(more, changes=result.changes + more.changes)
        history.note_changes(session, result.changes)
    return result


def _result(session: Session, reports: Sequence[Report]) -> Result:
    """Raises Incomplete if the last of them failed."""
    last = reports[-1]
    result = Result(
        session.key.name,
        tuple(change for report in reports for change in report.changes),
        session.with_notices(Plan("", notices=last.notices)).notices,
        phases=dict(session.phases),
        critical_path=tuple(timing for report in reports for timing in report.critical_path),
        requests=session.requests,
    )
    history.note_changes(session, result.changes)
    waiting = [pausing.explain(session, pause) for pause in last.pauses]
    if last.problems or last.stopped:
        raise Incomplete([*last.problems, *waiting], result)
    if waiting:
        raise Paused(waiting, result, last.pauses)
    return result


async def _with_outputs(session: Session, graph: Graph, result: Result) -> Result:
    """The apply has succeeded, whatever goes wrong here."""
    if not graph.outputs:
        return result
    tracker = session.tracker
    try:
        if result.changes and not (session.is_fresh or is_constant(dict(graph.outputs))):
            await tracker.observe()
        values, faults = without_faults(await engine.outputs(tracker, graph, graph.outputs))
        notices = (tracker.context.scrubber.text(str(fault)) for fault in faults)
        result = replace(result, notices=tuple(dict.fromkeys((*result.notices, *notices))))
    except HotplateError as error:
        notice = tracker.context.scrubber.text(f"the outputs cannot be read: {error}")
        return replace(result, notices=(*result.notices, notice))
    return replace(result, outputs=tracker.context.scrubber.value(values), requests=session.requests)
