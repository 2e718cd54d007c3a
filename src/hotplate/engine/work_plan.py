"""What planning is asked for, and what it hands to the executor."""

from collections.abc import Collection, Iterator
from dataclasses import field

from hotplate.model.classes import dataclass
from hotplate.model.graph import matches_any
from hotplate.model.plan import Change, Outcome, Plan, Status
from .conflicts import Conflicts
from .decision import Decision
from .hooks import Hooks
from .inputs import Naming
from .planner import Planner
from .steps import Edge, Step, Steps, Task
from .tracker import Tracked, Tracker
from .turns import Turns
from .validation import raise_errors


@dataclass(frozen=True)
class PlanOptions:
    """How the user wants a plan to differ from the usual."""

    replace: Collection[str] = ()  # like `targets`
    targets: Collection[str] = ()
    delete_first: Collection[str] = ()  # like `targets`: addresses, scopes or globs
    spared: frozenset[str] = frozenset()  # addresses that are taken as they stand
    excludes: Collection[str] = ()  # like `targets`
    naming: Naming = field(default_factory=Naming)
    resumes_rollouts: bool = True  # if not, a member that an earlier run left unproven stays so

    def is_chosen(self, address: str) -> bool:
        is_target = not self.targets or matches_any(address, self.targets)
        return is_target and not matches_any(address, self.excludes)


@dataclass
class WorkPlan:
    """A plan with all that is needed to carry it out. Unlike `plan`, it holds secrets."""

    planner: Planner
    conflicts: Conflicts
    steps: Steps
    turns: Turns
    hooks: Hooks
    partial: bool = False  # it was limited to some addresses
    changes: dict[Step, Change] = field(default_factory=dict)
    left_out: set[str] = field(default_factory=set)  # addresses with a change that the limit excludes
    renames: dict[str, str] = field(default_factory=dict)
    first: list[Change] = field(default_factory=list)  # moves and imports, which come before every step

    @property
    def tracker(self) -> Tracker:
        return self.planner.tracker

    @property
    def plan(self) -> Plan:
        warnings = () if self.partial else self.planner.warnings
        notices = (
            *self.tracker.notices,
            *(self.tracker.context.scrubber.text(str(entry)) for entry in warnings),
        )
        changes = (*self.first, *(self.changes[step] for step in self.steps.order if step in self.changes))
        addresses = {
            tracked.live.id: ("the old " if tracked in self.conflicts.leaving else "")
            + tracked.record.address
            for tracked in self.tracker.all_objects()
            if tracked.resource.kind
            and tracked.live.id
            and tracked.live.id != tracked.record.inputs.get("name")
        }
        rollouts, planned = self.turns.rollouts, {step.address for step in self.changes}
        return Plan(
            self.tracker.context.stack,
            changes,
            tuple(address for address in self.planner.deferred if address not in self.left_out),
            tuple(dict.fromkeys(notices)),
            addresses,
            self.renames,
            self.tracker.former_addresses(),
            tuple(self.turns.of_step[step].batch for step in self.steps.order if step.task is Task.OPEN),
            tuple(self.hooks.of_step[step] for step in self.steps.order if step in self.hooks.of_step),
            (*rollouts.warnings, *rollouts.emptied_pools(self.turns.paced_turn_of, planned)),
        )

    def affected(self) -> Iterator[tuple[Tracked, Change]]:
        """Each change that is to a recorded object, with that."""
        for step, change in self.changes.items():
            item = self.planner.items.get(step.address)
            if tracked := step.tracked or (item.old or item.keep if isinstance(item, Decision) else None):
                yield tracked, change

    def raise_errors(self) -> None:
        """For those who want all or nothing. Otherwise a node with errors fails by itself."""
        raise_errors(self.planner, of_items=True)

    def preview(self) -> dict[str, Outcome]:
        """What would become of each node, for a dry run."""
        outcomes: dict[str, Outcome] = {}
        scrubber = self.tracker.context.scrubber
        for step in self.steps.order:
            decision = self.planner.items.get(step.address)
            if step.task is not Task.CONVERGE or not isinstance(decision, Decision):
                continue
            failed = [
                other.address
                for other, edge in step.waits_for.items()
                if edge is not Edge.AFTER
                and other.address in outcomes
                and outcomes[other.address].status in (Status.FAILED, Status.BLOCKED)
            ]
            problems = tuple(scrubber.problem(entry) for error in decision.errors for entry in error.problems)
            if failed:
                outcome = Outcome(Status.BLOCKED, reason=", ".join(sorted(failed)))
            elif decision.skip_reason:
                outcome = Outcome(Status.SKIPPED, reason=decision.skip_reason)
            elif problems:
                outcome = Outcome(Status.FAILED, problems=problems)
            else:
                status = Status.CHANGED if decision.action else Status.UNCHANGED
                outcome = Outcome(status, self.changes.get(step), findings=decision.findings(scrubber))
            outcomes[step.address] = outcome
        return outcomes
