"""Runs states that are ready, through the engine, and gives each one's result."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hotplate import engine
from hotplate.model.errors import HotplateError, InputError, Problem
from hotplate.model.graph import Graph, Guard, Node
from hotplate.model.plan import Action, Change, Outcome, Status
from hotplate.model.records import Event
from hotplate.model.scrub import Scrubber
from hotplate.model.values import Json
from hotplate.runtime import Runtime
from . import contradictions, results
from .connections import Connections
from .targets import CloudTarget
from .translator import Step

_FAILED = (Status.FAILED, Status.BLOCKED)


def check(steps: Sequence[Step]) -> list[Problem]:
    """What the resource types find wrong with the arguments."""
    try:
        engine.validate(Graph([step.node for step in steps]))
    except InputError as error:
        by_address = {step.node.address: step for step in steps}
        return [
            by_address[entry.address].problem(entry) if entry.address else entry for entry in error.problems
        ]
    return []


class Run:
    def __init__(
        self,
        steps: Sequence[Step],
        connections: Connections,
        runtime: Runtime,
        on_event: Callable[[Event], None] | None = None,
        scrubber: Scrubber | None = None,
    ) -> None:
        self._steps = {step.node.address: step for step in steps}
        self._connections, self._runtime, self._on_event = connections, runtime, on_event
        self._scrubber = scrubber or Scrubber()
        self._notices: list[str] = []
        self._previewed: dict[str, Outcome] = {}  # states that are dry runs in a run that is not
        self.outcomes: dict[str, Outcome] = {}

    async def check_clouds(self) -> None:
        """A cloud that clouds.yaml lacks is bad input. One that is out of reach fails only its own states."""
        steps = [step for step in self._steps.values() if isinstance(step.target, CloudTarget)]
        first = {step.target.key: step for step in reversed(steps) if not step.conditions}
        answers = await asyncio.gather(*map(self._connections.connect, first), return_exceptions=True)
        problems = [
            _about_cloud(step, problem)
            for step, answer in zip(first.values(), answers, strict=True)
            if isinstance(answer, InputError)
            for problem in answer.problems
        ]
        if problems:
            raise InputError(problems)

    async def perform(self, *, dry_run: bool, after_pending: bool = False) -> dict[Step, Json]:
        """`after_pending` says that this dry run follows states that would have changed something."""
        nodes = [self._guarded(step, dry_run) for step in self._steps.values()]
        tracker = self._tracker(dry_run)
        if dry_run:
            self.outcomes = await self._preview(tracker, nodes, after_pending)
        else:
            work_plan = await self._plan(tracker, nodes)
            planned, tracker.notices = tracker.notices, []
            with self._runtime.writing():
                self.outcomes = dict((await engine.execute(work_plan)).outcomes)
            outdated = self._planned_again()
            self._notices += [notice for notice in planned if self._address_in(notice) not in outdated]
        self._notices += tracker.notices
        await self._review_failures(dry_run)
        self.outcomes |= self._previewed
        warnings = self._warnings()
        return {
            step: results.result(
                step, self._worded(step), warnings[address], dry_run=dry_run or address in self._previewed
            )
            for address, step in self._steps.items()
        }

    async def _plan(
        self, tracker: engine.Tracker, nodes: list[Node], after_pending: bool = False
    ) -> engine.WorkPlan:
        steps, dry_run = list(self._steps.values()), tracker.context.dry_run
        work_plan = await engine.plan(tracker, Graph(nodes))
        if problems := contradictions.as_found(steps, work_plan):
            raise InputError(problems)
        deleting = {
            item.address: item for item in work_plan.planner.decisions if item.action is Action.DELETE
        }
        # In a real run each deletion finds out for itself, but for a domain's that would be too late.
        if not any(dry_run or self._steps[address].state.noun == "Domain" for address in deleting):
            return work_plan
        from .obstacles import forecast

        expected = await forecast(steps, work_plan, in_doubt=after_pending)
        if dry_run:
            for address, error in (expected.failures | expected.kept).items():
                deleting[address].errors.append(error)
            for address, doubt in expected.doubts.items():
                tracker.notice(f"{address}: {doubt}")
        else:
            for address, error in expected.kept.items():
                node = deleting[address].node
                guard = replace(node.guard or Guard(), skip_reason=partial(_refuse, error))
                deleting[address].node = replace(node, guard=guard)
        return work_plan

    def _tracker(self, dry_run: bool) -> engine.Tracker:
        context = engine.Context(self._connections.connect, dry_run=dry_run, stop=self._runtime.stop)
        context.on_event, context.scrubber = self._notice_event, self._scrubber
        return engine.Tracker(context)

    def _notice_event(self, event: Event) -> None:
        step = self._steps[event.address]
        if event.status == "done" and step.chunk.module == "keystonev3":
            self._connections.forget_failures()
        if self._on_event and event.status != "skipped":
            # Some of these learn only afterwards whether they changed anything.
            is_vague = step.state.stands_alone and event.action == Action.UPDATE.value
            event = replace(event, address=self._scrubber.text(event.address))
            self._on_event(replace(event, action="run") if is_vague or event.action == "converge" else event)

    def _guarded(self, step: Step, dry_run: bool) -> Node:
        only_previewed = step.state.raw.get("test") and not dry_run

        async def skip_reason() -> str | None:
            reason = await self._connections.reason_to_skip(step)
            if reason or not only_previewed:
                return reason
            tracker = self._tracker(True)
            self._previewed |= (await self._plan(tracker, [_alone(step.node)])).preview()
            self._notices += tracker.notices
            return "test"

        if step.conditions or only_previewed:
            return replace(step.node, guard=replace(step.node.guard or Guard(), skip_reason=skip_reason))
        return step.node

    async def _preview(
        self, tracker: engine.Tracker, nodes: list[Node], after_pending: bool
    ) -> dict[str, Outcome]:
        """A stack or a cell may need what an earlier state has yet to make, and then a dry run cannot plan it."""
        undecided: dict[str, Outcome] = {}
        while True:
            outcomes = (await self._plan(tracker, nodes, after_pending)).preview() | undecided
            is_pending = after_pending
            for address, step in self._steps.items():
                outcome = outcomes[address]
                if is_pending and outcome.status is Status.FAILED and step.state.stands_alone:
                    undecided[address] = results.undecided(outcome)
                    nodes = [_without(node, address) for node in nodes if node.address != address]
                    break
                is_pending |= outcome.status is Status.CHANGED and outcome.findings != {}
            else:
                return outcomes

    async def _review_failures(self, dry_run: bool) -> None:
        """A write that failed may have done a part of its work, so its object is read once more."""
        failed = {
            address: outcome.change
            for address, outcome in self.outcomes.items()
            if outcome.status is Status.FAILED and outcome.change
        }
        left: dict[str, Outcome] = {}
        if not (dry_run or self._runtime.stop.is_set()):
            unknown = [
                self._steps[address].node for address in failed if self.outcomes[address].findings is None
            ]
            for previews in await asyncio.gather(*map(self._look_at, unknown)):
                left |= previews
        for address, planned in failed.items():
            done: Change | None = None
            if address in left and left[address].status is not Status.FAILED:
                done = results.carried_out(planned, left[address].change)
            self.outcomes[address] = replace(self.outcomes[address], change=done)

    async def _look_at(self, node: Node) -> dict[str, Outcome]:
        with suppress(HotplateError):
            return (await engine.plan(self._tracker(True), Graph([_alone(node)]))).preview()
        return {}

    def _planned_again(self) -> set[str]:
        """The states that came after a change. What was said of them before the run may no longer hold."""
        again: set[str] = set()
        for address, step in self._steps.items():
            node = step.node
            for other in (*node.after, *node.requires, *(node.guard.onfail if node.guard else ())):
                if other in again or self.outcomes[other].status in (Status.CHANGED, Status.FAILED):
                    again.add(address)
        return again

    def _address_in(self, notice: str) -> str | None:
        """The engine puts it first, before a colon. It may hold one too."""
        starts = (notice[:at] for at in range(len(notice), 0, -1) if notice.startswith(": ", at))
        return next((start for start in starts if start in self._steps), None)

    def _warnings(self) -> dict[str, list[str]]:
        warnings: dict[str, list[str]] = defaultdict(list)
        for notice in dict.fromkeys(self._notices):
            address = self._address_in(notice)
            if address and self.outcomes[address].status not in (Status.SKIPPED, Status.BLOCKED):
                warnings[address].append(notice[len(address) + 2 :])
        return warnings

    def _worded(self, step: Step) -> Outcome:
        outcome = self.outcomes[step.node.address]
        if outcome.status is not Status.BLOCKED:
            return outcome
        if outcome.reason == "the run was stopped":
            return replace(outcome, reason="The run was stopped before this state had finished")
        failed = (
            self._steps[other] for other in step.node.requires if self.outcomes[other].status in _FAILED
        )
        names = [f"{other.chunk.sls}.{other.chunk.id}" for other in failed] or [outcome.reason]
        return replace(outcome, reason=f"One or more requisite failed: {', '.join(dict.fromkeys(names))}")


def _about_cloud(step: Step, problem: Problem) -> Problem:
    keys = [key for key in ("cloud_name", "profile") if key in step.state.raw]
    if isinstance(step.target, CloudTarget) and step.target.name == step.state.raw.get("profile", ""):
        hint = f"give its credentials in the pillar, under {step.target.name}:keystone.*, or use --os-cloud"
        problem = replace(problem, message=f"no pillar has this profile, and {problem.message}", hint=hint)
    return problem.at(step.chunk.locate(keys[:1]), step.chunk.id)


def _alone(node: Node) -> Node:
    return replace(node, requires=(), after=(), guard=None)


def _without(node: Node, address: str) -> Node:
    """As if that one had changed something."""

    def others(addresses: Collection[str]) -> tuple[str, ...]:
        return tuple(other for other in addresses if other != address)

    guard = node.guard
    if guard and address in guard.onfail:
        return replace(_alone(node), guard=Guard(skip_reason=_not_failed))
    if guard and address in guard.onchanges:
        guard = replace(guard, onchanges=())
    return replace(node, requires=others(node.requires), after=others(node.after), guard=guard)


async def _refuse(error: HotplateError) -> str:
    raise error


async def _not_failed() -> str:
    return "onfail"
