"""Creating, destroying, starting and stopping containers. A failure stops only what depends on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from hotplate import engine
from hotplate.engine import Consent
from hotplate.model.errors import HotplateError, InputError, Problem
from hotplate.model.graph import Graph, Node, Ownership
from hotplate.model.plan import Change, Outcome, Plan, Status
from hotplate.model.records import Event
from hotplate.model.results import Incomplete, Result
from hotplate.model.values import Json
from .container.host import LxcHost
from .container.lifecycle import Container
from .container.listing import INCOMPLETE
from .container.network import is_addressed
from .fleet import Entry, Fleet, Inventory, check_names
from .profiles.catalog import Request
from .profiles.graph import nodes_for

NAME = "lxc"  # stands where a plan has its stack's name
# The state that each command leads to, and those from which it does so.
POWER = {
    "start": ("running", ("stopped", "frozen", "broken")),
    "stop": ("stopped", ("running", "frozen", "starting", "stopping", "aborting", "freezing", "broken")),
    "freeze": ("frozen", ("running",)),
    "unfreeze": ("running", ("frozen",)),
}


@dataclass
class Changes:
    fleet: Fleet
    test: bool = False  # only plan
    on_plan: Callable[[Plan], None] | None = None
    approve: Callable[[Plan], bool] | None = None
    on_event: Callable[[Event], None] = lambda event: None

    def __post_init__(self) -> None:
        self._problems: list[Problem] = []
        self._notices: list[str] = []

    async def create(self, requests: Sequence[Request]) -> Result:
        fleet = self.fleet
        nodes = await nodes_for(requests, fleet.catalog, fleet.asker)
        engine.validate(
            Graph([replace(node, inputs={"name": node.inputs["name"]}) for node in nodes])
        )  # cycles
        inventory = await fleet.inventory(requests)
        needed = {fleet.hosts[str(node.target)].name for node in nodes}
        self._note_silence(inventory, needed)
        refused = [node.address for node in nodes if self._is_elsewhere(node, inventory)]
        for name in refused:
            refused += [
                node.address for node in nodes if name in node.requires and node.address not in refused
            ]
        for node in nodes:
            if blockers := sorted(set(refused).intersection(node.requires)):
                self._problems.append(_blocked(node.address, ", ".join(blockers)))
        return await self._run([node for node in nodes if node.address not in refused])

    def _is_elsewhere(self, node: Node, inventory: Inventory) -> bool:
        host = self.fleet.hosts[str(node.target)]
        others = [found for found in inventory.containers.get(node.address, ()) if found.host is not host]
        for found in others:
            message = f"it is to be on {host.name}, and there is one of that name on {found.host.name}"
            self._problems.append(
                Problem(message, node.locate(()), node.address, "a name can be on one host only")
            )
        return bool(others)

    def _note_silence(self, inventory: Inventory, reported: set[str]) -> None:
        for target, error in inventory.failures.items():
            if target not in reported:
                self._notices.append(
                    f"{target} was not searched for these names: {error.problems[0].message}"
                )

    async def destroy(self, names: Sequence[str]) -> Result:
        found = await self._find(names, must_exist=False)
        nodes = {entry.info: _existing(entry, Ownership.ABSENT, {}) for entry in found}
        for entry in found:
            dependents = (await entry.host.look()).dependents(entry.info)
            nodes[entry.info].requires = [info.name for info in dependents if info in nodes]
        return await self._run(list(nodes.values()))

    async def switch(self, command: str, names: Sequence[str]) -> Result:
        state, origins = POWER[command]
        nodes = []
        for entry in await self._find(names, must_exist=True):
            info = entry.info
            if info.state in origins:
                nodes.append(_existing(entry, Ownership.PRESENT, {"state": state}))
            elif info.state == state or (state == "stopped" and info.state == INCOMPLETE):
                self._notices.append(f"{info.name}: it is {info.state} already")
            else:
                hint = "create it again, or destroy it" if info.state == INCOMPLETE else None
                self._problems.append(
                    Problem(f"cannot {command} it: it is {info.state}", address=info.name, hint=hint)
                )
        return await self._run(nodes)

    async def _find(self, names: Sequence[str], *, must_exist: bool) -> list[Entry]:
        check_names(names)
        inventory, found = await self.fleet.inventory(), []
        for name in dict.fromkeys(names):
            try:
                if entry := inventory.require(name) if must_exist else inventory.find(name):
                    found.append(entry)
                else:
                    self._notices.append(f"there is no container '{name}', so there is nothing to destroy")
            except HotplateError as error:
                self._problems += error.problems
        if inventory.containers.keys() >= set(names):
            self._note_silence(inventory, set())
        return found

    async def _run(self, nodes: Sequence[Node]) -> Result:
        fleet, runtime = self.fleet, self.fleet.runtime

        async def connect(provider: str | None) -> LxcHost:
            return fleet.hosts[str(provider)]

        for node in nodes:
            host = fleet.hosts[str(node.target)]
            host.in_this_run.add(node.address)
            if is_addressed(node.inputs.get("interfaces")):
                host.readdressed.add(node.address)
        context = engine.Context(connect, NAME, on_event=self.on_event, dry_run=self.test, stop=runtime.stop)
        work_plan = await engine.plan(engine.Tracker(context), Graph(nodes))
        outcomes = work_plan.preview()
        errors = (error for item in work_plan.planner.items.values() for error in item.errors)
        if any(isinstance(error, InputError) for error in errors):
            work_plan.raise_errors()
        changes: Sequence[Change] = [outcome.change for outcome in outcomes.values() if outcome.change]
        notices, stopped = (*self._notices, *work_plan.plan.notices), False
        await self._seek_consent(Plan(NAME, tuple(changes), notices=notices), outcomes)
        if not self.test:
            with runtime.writing():
                report = await engine.execute(work_plan)
            outcomes, changes, stopped = dict(report.outcomes), report.changes, report.stopped
            notices = (*self._notices, *report.notices)
        problems = self._problems_with(outcomes)
        if stopped:
            problems.append(Problem("interrupted", hint="the same command finishes what is left"))
        else:
            problems += [
                _blocked(name, o.reason) for name, o in outcomes.items() if o.status is Status.BLOCKED
            ]
        result = Result(NAME, tuple(changes), notices)
        if problems:
            raise Incomplete(problems, result)
        return result

    def _problems_with(self, outcomes: Mapping[str, Outcome]) -> list[Problem]:
        return [*self._problems, *(problem for outcome in outcomes.values() for problem in outcome.problems)]

    async def _seek_consent(self, plan: Plan, outcomes: Mapping[str, Outcome]) -> None:
        """Nothing here erases data but `destroy`, which is asked for by name."""
        foreseen, approve = self._problems_with(outcomes), None if self.test else self.approve
        if foreseen and plan.empty:
            return
        if approve:  # otherwise they come at the end, as errors
            left_out = (
                f"{problem.address} is left out: {problem.message}" for problem in foreseen if problem.address
            )
            plan = replace(plan, notices=(*plan.notices, *left_out))
        await Consent(True, approve, self.on_plan).obtain(plan, self.fleet.runtime)


def _blocked(name: str, blockers: str) -> Problem:
    return Problem(f"it was left alone, since it waits for {blockers}", address=name)


def _existing(found: Entry, ownership: Ownership, inputs: Json) -> Node:
    inputs = {"name": found.info.name, "path": found.info.path, **inputs}
    return Node(
        address=found.info.name, inputs=inputs, type=Container, ownership=ownership, target=found.provider
    )
