"""From what the engine did to what a Salt state returns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hotplate.model.graph import Ownership
from hotplate.model.plan import Action, Change, Outcome, Status
from hotplate.model.scrub import MASK
from hotplate.model.values import Json, Secret, Unknown, map_leaves
from .translator import Step

_DONE = {Action.CREATE: "created", Action.REPLACE: "replaced", Action.DELETE: "deleted"}
# These say how to go about it, and nothing of the object.
STEERING = {"timeout", "sleep_time", "import_method", "password_reset", "cell0_mapped", "force", "job"}
_SKIPPED = {
    "onchanges": "State was not run because none of the onchanges reqs changed",
    "onfail": "State was not run because onfail req did not change",
}


def result(step: Step, outcome: Outcome, warnings: Sequence[str], *, dry_run: bool) -> Json:
    """For a failure, `outcome.change` must be the part that was carried out."""
    verdict: bool | None = outcome.status not in (Status.FAILED, Status.BLOCKED)
    changes = {}
    if outcome.status in (Status.CHANGED, Status.FAILED):
        changes = outcome.findings if outcome.findings is not None else _changes(step, outcome.change)
    if outcome.status is Status.CHANGED and dry_run:
        verdict = None
    comment = "\n".join(
        [_comment(step, outcome, dry_run), *(f"Warning: {text}" for text in (*warnings, *step.state.remarks))]
    )
    return {"name": step.chunk.name, "result": verdict, "changes": _spelt(changes), "comment": comment}


def _comment(step: Step, outcome: Outcome, dry_run: bool) -> str:
    subject, change = step.state.subject, outcome.change
    is_quota = step.state.is_quota
    if outcome.status is Status.FAILED:
        problems = map(step.problem, outcome.problems)
        return "\n".join(f"{subject}: {p.message}" + (f" ({p.hint})" if p.hint else "") for p in problems)
    if outcome.status is Status.UNCHANGED and step.node.ownership is Ownership.ABSENT:
        return f"{subject} is at the defaults" if is_quota else f"{subject} does not exist"
    if outcome.status is Status.UNCHANGED:
        return f"{subject} is in the desired state"
    if outcome.status is not Status.CHANGED or change is None:
        return _SKIPPED.get(outcome.reason, outcome.reason)
    done = _DONE.get(change.action, "updated")
    if is_quota:
        done = "reset to the defaults" if change.action is Action.DELETE else "updated"
    if not dry_run:
        return f"{subject} was {done}"
    verb = "may be" if outcome.findings == {} else "would be"
    return f"{subject} {verb} {done}" + (f": {change.reason}" if change.reason else "")


def _changes(step: Step, change: Change | None) -> Json:
    if change is None:
        return {}
    fields = {step.state.argument_for(entry.name): entry for entry in change.fields}
    known_id = {"id": change.id} if change.id else {}
    if change.action is Action.CREATE:
        return {"old": None, "new": known_id | {k: e.after for k, e in fields.items() if k not in STEERING}}
    if change.action is Action.DELETE:
        return {
            "old": known_id | {key: e.before for key, e in fields.items() if key not in STEERING},
            "new": None,
        }
    changed = {key: {"old": entry.before, "new": entry.after} for key, entry in fields.items()}
    return changed or {"status": {"old": change.reason, "new": "ready"}}


def _spelt(changes: Any) -> Any:
    def spell(leaf: Any) -> Any:
        return MASK if isinstance(leaf, Secret) else repr(leaf) if isinstance(leaf, Unknown) else leaf

    return map_leaves(changes, spell)


def undecided(failure: Outcome) -> Outcome:
    """For a dry run that failed, perhaps only because earlier states have not really run."""
    causes = "; ".join(problem.message for problem in failure.problems)
    return Outcome(
        Status.CHANGED, reason=f"It cannot be planned until the states before it have run: {causes}"
    )


def carried_out(planned: Change, left: Change | None) -> Change | None:
    """What a write that failed did all the same, given what is `left` to do afterwards."""
    if left is None:
        return planned
    pending = {entry.name: entry for entry in left.fields}
    # An unfinished stand-in may be found in the place of an object that has gone.
    if left.action is Action.CREATE or (left.action is Action.REPLACE and planned.id not in (None, left.id)):
        return None if planned.action is Action.CREATE else replace(planned, action=Action.DELETE)
    if planned.action is Action.CREATE:
        return replace(planned, id=left.id, fields=tuple(e for e in planned.fields if e.name not in pending))
    fields = [replace(e, after=pending[e.name].before) if e.name in pending else e for e in planned.fields]
    done = tuple(entry for entry in fields if entry.before != entry.after)
    return replace(planned, fields=done) if done and planned.action is not Action.DELETE else None
