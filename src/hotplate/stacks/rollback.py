"""What going back to the last good template may do. It puts things back, and never passes off new for old."""

from hotplate import engine
from hotplate.engine.steps import Edge, Step, Task
from hotplate.model.errors import Problem, Refused
from hotplate.model.plan import Action

from .takeover import keeps_secrets

HINT = "nothing was rolled back; mend the template and apply it, or apply the old one to see what that takes"


def refuse_the_irreversible(work_plan: engine.WorkPlan) -> None:
    problems = []
    for decision in work_plan.planner.changing:
        kind = decision.node.type
        if decision.action is Action.REBUILD:
            why = "it was rebuilt, and rebuilding it again would not bring its disk back"
        elif decision.action not in (Action.CREATE, Action.REPLACE) or (
            kind.local and not keeps_secrets(kind)
        ):
            continue
        elif (
            decision.old and not decision.old.is_new and len(work_plan.tracker.objects[decision.address]) > 1
        ):
            why = "it would have to be replaced"
        else:
            why = "the one that the last good template made is gone, and a new one would not be the same"
        problems.append(Problem(f"cannot roll back: {why}", address=decision.address, hint=HINT))
    if problems:
        raise Refused(problems)


def delete_last(work_plan: engine.WorkPlan) -> None:
    """Hold back each delete that nothing waits for until all else has worked, so that a way back remains."""
    steps = work_plan.steps
    needed = {step for step in steps.order if step.task is Task.CONVERGE}
    all_done = Step(Task.DRAINED, "", waits_for=dict.fromkeys(needed, Edge.REQUIRED))
    for step in reversed(steps.order):
        if step in needed:
            needed.update(step.waits_for)
    later = [step for step in steps.order if step not in needed]
    for step in later:
        if step.task is Task.REMOVE:
            step.wait(all_done, Edge.REQUIRED)
    steps.order = [*(step for step in steps.order if step in needed), all_done, *later]
