"""What no consent lets a plan do: harm what is protected, or take away what another stack uses."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from hotplate import engine, hot
from hotplate.cloud.lookup import is_uuid
from hotplate.engine import Decision, Tracked
from hotplate.hot.schemas import OTHER_STACK
from hotplate.model.abilities import Connected, Joining
from hotplate.model.coerce import map_references
from hotplate.model.errors import Problem, Refused
from hotplate.model.plan import Action
from hotplate.model.records import Phase, Policy, Record
from hotplate.model.values import leaves
from .session import Session

LIFT_HINT = (
    "to lift that, apply with an environment whose `protect` leaves it out, such as hotplate: {protect: []}"
)
DECLARE_HINT = "that came from another stack: first declare it in the template"


async def check(session: Session, work_plan: engine.WorkPlan, *, may_lift: bool) -> None:
    harmed = list(_harmed(work_plan))
    directives, aliases = work_plan.planner.graph.directives, session.tracker.journal.aliases
    problems = [
        Problem(f"it is protected, and the plan would {action} it", address=record.address, hint=LIFT_HINT)
        for tracked, action in harmed
        if (record := tracked.record).current
        and (
            engine.is_protected(directives, aliases, record.address, record)
            or (record.protected and not may_lift)
        )
    ]
    going: dict[Tracked, Action] = {
        tracked: action
        for tracked, action in harmed
        if action in (Action.DELETE, Action.REPLACE)
        and tracked.policy is not Policy.RETAIN
        and not (tracked.resource.local or isinstance(tracked.resource, Joining))
    }
    # Even one that never worked takes others with it.
    along: dict[str, tuple[str, Action]] = {
        object_id: (tracked.record.address, change.action)
        for tracked, change in work_plan.affected()
        if change.action in (Action.DELETE, Action.REPLACE)
        and tracked.exists
        and tracked.policy is not Policy.RETAIN
        for object_id in Connected.of(tracked.resource).also_deletes(tracked.live)
    }
    if going or along:
        stacks = await session.other_stacks()
        stacks[session.key.name] = [tracked.record for tracked in work_plan.planner.unclaimed]
        used = list(_used_elsewhere(session, work_plan, going, stacks))
        refused = {problem.address for problem in used}
        problems += used + [p for p in _taken_along(session, along, stacks) if p.address not in refused]
        for target in dict.fromkeys(tracked.record.target for tracked in going if tracked.record.target):
            stacks = await session.other_stacks(target)
            there = {tracked: action for tracked, action in going.items() if tracked.record.target == target}
            found = *_used_elsewhere(session, work_plan, there, stacks), *_taken_along(session, along, stacks)
            problems += [replace(p, hint=f"first change that stack, which is in {target}") for p in found]
    if problems:
        raise Refused(problems)


def complete_protection(session: Session) -> list[Record]:
    """A run that was cut short or limited may not have come to every resource that it was to protect.

    Gives the records that this changes.
    """
    if (stored := session.source) is None:
        return []
    directives, aliases = hot.directives_of(stored), engine.Aliases(stored.moves)
    missed = [
        record
        for record in session.records
        if not (record.protected or record.phase is Phase.SCOPE)
        and engine.is_protected(directives, aliases, aliases.to_template(record.address), record)
    ]
    for record in missed:
        record.protected = True
    return missed


async def refuse_if_read(session: Session) -> None:
    """Before a destroy."""
    names = (session.key.name, session.stack.id)
    problems = [
        Problem(
            f"stack '{stack}' reads this stack's outputs, in {record.address}",
            hint=f"first take that out of '{stack}', or destroy that stack",
        )
        for stack, records in (await session.other_stacks()).items()
        for record in records
        if record.type == OTHER_STACK and record.id in names
    ]
    if problems:
        raise Refused(problems)


def _harmed(work_plan: engine.WorkPlan) -> Iterator[tuple[Tracked, Action]]:
    """One that this run made, or that never worked, has nothing to lose."""
    for tracked, change in work_plan.affected():
        is_grave = change.action in (Action.DELETE, Action.REPLACE, Action.REBUILD) or change.erases_data
        if is_grave and tracked.was_usable and not (tracked.is_new or tracked.record.temporary):
            yield tracked, change.action


def _used_elsewhere(
    session: Session,
    work_plan: engine.WorkPlan,
    going: dict[Tracked, Action],
    stacks: dict[str, list[Record]],
) -> Iterator[Problem]:
    users: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for stack, records in stacks.items():
        for record in records:
            for key in _used_by(session, record):
                users[key][stack].append(record.address)
    for tracked, action in going.items():
        address, object_id, kind = tracked.record.address, tracked.live.id, tracked.resource.kind
        key = "" if is_uuid(object_id) else kind.name if kind else tracked.record.type, object_id
        item = work_plan.planner.items.get(address)
        successor = item.wanted.resource if isinstance(item, Decision) and item.wanted else None
        for stack, addresses in users.get(key, {}).items():
            where = f"{', '.join(sorted(addresses))} of stack '{stack}'"
            if successor and not successor.busy_while_used and successor.raw.get("name") == object_id:
                session.tracker.notice(
                    f"{address}: {where} will keep the old one, until replaced with --replace"
                )
            else:
                words = shlex.join((session.key.name, address, "--to", stack))
                hint = f"change '{stack}' first, or hand it over with `hotplate move {words}`"
                hint = DECLARE_HINT if stack == session.key.name else hint
                yield Problem(
                    f"the plan would {action} it, but it is used by {where}", address=address, hint=hint
                )


def _taken_along(
    session: Session, along: dict[str, tuple[str, Action]], stacks: dict[str, list[Record]]
) -> Iterator[Problem]:
    """`along` has the ids that the cloud deletes by itself, each with the change that makes it."""
    for stack, records in stacks.items() if along else ():
        for record in records:
            where = f"{record.address} of stack '{stack}'"
            hint = f"change '{stack}' first"
            if record.id in along and not record.external:
                lost = {record.id: where}
                words = shlex.join((stack, record.address, "--to", session.key.name))
                hint = (
                    "first apply, by itself, a change that keeps it, such as delete_on_termination: false, "
                    f"or bring the two together with `hotplate move {words}`"
                )
            else:
                used = sorted(along.keys() & {text for _, text in _used_by(session, record)})
                lost = {object_id: f"{object_id}, which is used by {where}" for object_id in used}
            for object_id, what in lost.items():
                address, action = along[object_id]
                message = f"the plan would {action} it, and with it the cloud would delete {what}"
                yield Problem(
                    message, address=address, hint=DECLARE_HINT if stack == session.key.name else hint
                )


def _used_by(session: Session, record: Record) -> set[tuple[str, str]]:
    """Each a kind and an id. A UUID is told without its kind, wherever it is written."""
    kind = session.tracker.context.find_type(record.type) if record.phase is not Phase.SCOPE else None
    if record.is_moved_away or record.phase is Phase.LOST or kind is None:
        return set()
    texts = [*leaves(record.inputs), *[record.id] * record.external]
    used = {("", text) for text in texts if isinstance(text, str) and is_uuid(text)}
    map_references(kind, record.inputs, lambda referred, text, path: used.add((referred.name, text)))
    if record.external:
        used.add((kind.kind.name if kind.kind else record.type, record.id))
    return used
