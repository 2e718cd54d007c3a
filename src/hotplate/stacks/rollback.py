"""What going back to the last good template may do. It puts things back, and never passes off new for old."""

from hotplate import engine
from hotplate.engine import keeps_secrets
from hotplate.model.errors import Problem, Refused
from hotplate.model.plan import Action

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
