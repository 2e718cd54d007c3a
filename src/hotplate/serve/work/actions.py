"""What each operation does. Any of them may be cut off and run again, so each goes by what it finds."""

import glob
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from hotplate import Bundle, OperationError, Plan, Problem, Refused, SignalUrls, Stack
from hotplate.model.graph import matches_any
from ..ledger import COMPLETE, FAILED, Entry, Note, Operation
from ..wording import refuse_losses
from .narrator import CHANGED, Narrator, remark

LINGERING_SECONDS = 90  # the longest that a lost machine's lock lasts


@dataclass
class Task:
    stack: Stack
    entry: Entry
    operation: Operation
    inputs: dict[str, Any]  # a `bundle` and its `parameters`
    narrator: Narrator
    on_plan: Callable[[Plan], None]

    def approve(self, plan: Plan) -> bool:
        if not self.operation.details.get("allows_loss"):
            refuse_losses(plan.changes)
        return True

    @property
    def seconds_left(self) -> float:
        return max(0.001, (self.operation.deadline or 0) - time.time())


def still_unhealthy(stack: Stack, entry: Entry) -> list[str]:
    """Those that have not been replaced since they were marked."""
    parts = stack.outline().parts if entry.unhealthy else {}
    return [at for at, old in entry.unhealthy.items() if at in parts and parts[at].id == old]


def _apply(task: Task) -> None:
    details = task.operation.details
    unhealthy = [each for each in still_unhealthy(task.stack, task.entry) if each in details["replace"]]
    task.stack.apply(
        Bundle(**task.inputs["bundle"]),
        parameters=task.inputs["parameters"],
        tags=details["tags"],
        replace=list(map(glob.escape, unhealthy)),
        pause_before=details["pause_before"],
        signal_urls=SignalUrls(**details["signal_urls"]),
        read_outputs=False,
        rollback=task.entry.rolls_back,
        timeout=task.seconds_left,
        approve=task.approve,
        on_plan=task.on_plan,
    )


def _roll_back(task: Task) -> None:
    """Asking for it is consent to delete what the create or the update made."""
    details, stack = task.operation.details, task.stack
    made = [glob.escape(address) + inside for address in details["made"] for inside in ("", "/*")]

    def approve(plan: Plan) -> bool:
        others = [each.address for each in plan.changes if not matches_any(each.address, made)]
        if others:
            raise Refused(f"it was not rolled back, since the create did not make {', '.join(others)}")
        return True

    _wait_for_lock(stack)
    if (info := stack.info()) is None:
        return
    if details["undoes"] == "CREATE":
        stack.destroy(approve=approve, on_plan=task.on_plan)
    elif info.status != "applied":
        allowed = details["allows_loss"] or made
        stack.roll_back(allow_data_loss=allowed, tags=details["earlier_tags"], on_plan=task.on_plan)
    elif (last := stack.history()[-1]).operation == "apply" and last.started >= details["since"]:
        raise Refused(
            "the update had ended before it could be cancelled", hint="update it with the old template"
        )


def _wait_for_lock(stack: Stack) -> None:
    """For what must look before it acts. A worker that is gone, or is giving way, may still hold it."""
    end = time.time() + LINGERING_SECONDS
    while time.time() < end and stack.is_locked():
        time.sleep(0.5)


def _delete(task: Task) -> None:
    if task.stack.is_locked() or task.stack.info():
        notices = task.stack.destroy(on_plan=task.on_plan).notices  # such as of snapshots that stay
        task.operation.details["cause"] = "\n".join(notices)


def _check(task: Task) -> None:
    drift = {change.address: change for change in task.stack.drift().changes}
    problems = []
    for address, part in task.stack.outline().parts.items():
        causes = [
            (
                at,
                change.reason
                or f"it has other {', '.join(each.name for each in change.fields) or 'settings'}",
            )
            for at, change in drift.items()
            if at == address or at.startswith(f"{address}/")
        ]
        if causes and causes[0][0] == address:
            problems.append(Problem(causes[0][1], address=address))
        if causes or part.status != "absent":
            state, reason = (FAILED, causes[0][1]) if causes else (COMPLETE, CHANGED)
            task.narrator.say(Note(address, f"CHECK_{state}", reason, part.id or "", part.type))
    if problems:
        raise OperationError(problems)


def _snapshot(task: Task) -> None:
    name = task.operation.details["name"]
    begun = next((each for each in task.stack.snapshots() if each.name == name), None)
    if begun and not begun.complete:
        task.stack.delete_snapshot(name)
    if not (begun and begun.complete):
        task.stack.create_snapshot(name, on_plan=task.on_plan)


def _drop_snapshot(task: Task) -> None:
    if any(each.name == task.operation.details["name"] for each in task.stack.snapshots()):
        task.stack.delete_snapshot(task.operation.details["name"])


def _restore(task: Task) -> None:
    task.stack.restore_snapshot(task.operation.details["name"], approve=task.approve, on_plan=task.on_plan)


def _signal(task: Task) -> None:
    """With the time that it came, one that has scaled before its worker died does not scale again."""
    address, came = (
        task.operation.details["address"],
        datetime.fromtimestamp(task.operation.asked, timezone.utc),
    )
    if task.operation.is_resumed:
        _wait_for_lock(task.stack)
    outcome = task.stack.signal(address, received=came, on_plan=task.on_plan)
    scaled = f"it scaled {outcome.group} from {outcome.before} to {outcome.after}"
    reason = scaled if outcome.scaled else f"it was ignored: {outcome.reason}"
    task.narrator.say(replace(remark(task.narrator.statuses, address, reason), status=f"SIGNAL_{COMPLETE}"))


ACTIONS: dict[str, Callable[[Task], object]] = {
    "CREATE": _apply,
    "UPDATE": _apply,
    "ROLLBACK": _roll_back,
    "DELETE": _delete,
    "SUSPEND": lambda task: task.stack.suspend(on_plan=task.on_plan),
    "RESUME": lambda task: task.stack.resume(on_plan=task.on_plan),
    "CHECK": _check,
    "SNAPSHOT": _snapshot,
    "DROP_SNAPSHOT": _drop_snapshot,
    "RESTORE": _restore,
    "SIGNAL": _signal,
}
