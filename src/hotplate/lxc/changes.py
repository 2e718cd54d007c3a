"""Planning changes to containers, and making them. A failure stops only what depends on it."""

from collections.abc import Awaitable, Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hotplate import engine
from hotplate.engine import Consent, WorkPlan
from hotplate.model.errors import HotplateError, InputError, Place, Problem, Refused, closest
from hotplate.model.graph import Graph, Node, Ownership, child_address
from hotplate.model.plan import Action, Change, Outcome, Plan, Status
from hotplate.model.records import Event
from hotplate.model.results import Incomplete, Result
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .container.host import LxcHost
from .container.lifecycle import Container
from .container.listing import INCOMPLETE
from .container.network import is_addressed
from .fleet import Entry, Fleet, Inventory, check_names
from .profiles.catalog import Request
from .profiles.graph import nodes_for
from .pruning import Leftovers, takes_address

if TYPE_CHECKING:
    from .tasks import Task

NAME = "lxc"  # stands where a plan has its stack's name
# The state that each command leads to, and those from which it does so.
POWER = {
    "start": ("running", ("stopped", "frozen", "broken")),
    "stop": ("stopped", ("running", "frozen", "starting", "stopping", "aborting", "freezing", "broken")),
    "freeze": ("frozen", ("running",)),
    "unfreeze": ("running", ("frozen",)),
}


@dataclass(frozen=True, kw_only=True)
class Run:
    """What every operation takes. Without `approve`, a plan is approved unless it erases data."""

    config_dir: str | None = None
    parallel: int | None = None  # commands at once on each host
    test: bool = False  # only plan
    allow_data_loss: bool | Sequence[str] = False  # or globs of the names where it is allowed
    on_plan: Callable[[Plan], None] | None = None
    approve: Callable[[Plan], bool] | None = None
    on_event: Callable[[Event], None] = lambda event: None


class Changes:
    def __init__(self, fleet: Fleet, run: Run) -> None:
        self.fleet, self._options = fleet, run
        self._problems: list[Problem] = []
        self._notices: list[str] = []

    async def create(
        self,
        requests: Sequence[Request],
        *,
        anew: Collection[str] = (),
        map_name: str | None = None,
        prune: bool = False,
    ) -> Result:
        fleet, names = self.fleet, [request.name for request in requests]
        if strangers := [name for name in anew if name not in names]:
            raise InputError(
                Problem(
                    f"--replace: '{name}' is not among the containers asked for", hint=closest(name, names)
                )
                for name in strangers
            )
        nodes = await nodes_for(requests, fleet.catalog, fleet.asker)
        engine.validate(
            Graph([replace(node, inputs={"name": node.inputs["name"]}) for node in nodes])
        )  # cycles
        inventory = await fleet.inventory(requests)
        needed = {fleet.hosts[str(node.target)].name for node in nodes}
        self._note_silence(inventory, needed)
        refused = [
            node.address
            for node in nodes
            if self._is_elsewhere(node.address, str(node.target), node.locate(()), inventory)
        ]
        leftovers = Leftovers(map_name, nodes, inventory) if map_name else None
        for node in nodes:
            maps = {map_name} if map_name else set()
            for entry in inventory.containers.get(node.address, ()):
                if node.address in anew and node.address not in refused and entry.info.state != INCOMPLETE:
                    entry.host.leaving.add(node.address)
                if node.address in anew or entry.info.state == INCOMPLETE:
                    maps.update(entry.info.maps)  # its notes go with it
            if maps:
                node.inputs["maps"] = sorted(maps)
        nodes = self._without(refused, nodes)
        self._notices += leftovers.notices(prune=prune) if leftovers else ()
        if leftovers and prune:
            return await self._carry_out(await self._plan_with_pruning(nodes, leftovers, inventory))
        return await self._run(nodes)

    def _without(self, names: Collection[str], nodes: Sequence[Node]) -> list[Node]:
        """All that wait for them are left out too."""
        out = list(names)
        for name in out:
            out += [node.address for node in nodes if name in node.requires and node.address not in out]
        for node in nodes:
            if blockers := sorted(set(out).intersection(node.requires)):
                self._problems.append(_blocked(node.address, ", ".join(blockers)))
        return [node for node in nodes if node.address not in out]

    async def _plan_with_pruning(
        self, nodes: Sequence[Node], leftovers: Leftovers, inventory: Inventory
    ) -> WorkPlan:
        """Pruning waits for all else to succeed. After an error in the plan it is left out."""
        for target in inventory.failures:
            self._problems.append(Problem(f"nothing is pruned, since {target} could not be listed"))
        dropped, last = [], []
        for name in (*leftovers.dropped, *leftovers.shared):
            with self._failing_alone(name):
                entry = inventory.require(name)
                if name in leftovers.shared:
                    last.append(_existing(entry, Ownership.PRESENT, {"former_map": leftovers.map_name}))
                else:
                    dropped.append(entry)
        last += await _removals(dropped)
        for node in last:
            node.requires = [*node.requires, *(other.address for other in nodes)]
        stops, waits = [], {node.address: list(node.requires) for node in nodes}
        givers = {}  # by the container that takes its address
        for entry in dropped:
            neighbours = (node for node in nodes if self.fleet.hosts[str(node.target)] is entry.host)
            takers = [node.address for node in neighbours if takes_address(node, entry.info)]
            givers.update(dict.fromkeys(takers, entry.info.name))
            if takers and entry.info.is_up:
                stop = _existing(entry, Ownership.PRESENT, {"state": "stopped"})
                stops.append(stop := replace(stop, address=child_address(stop.address, "stop")))
                for taker in takers:
                    waits[taker].append(stop.address)
        waiting = [replace(node, requires=waits[node.address]) for node in nodes]
        work_plan = await self._plan([*stops, *waiting, *last])
        outcomes = work_plan.preview()
        if not (last and self._problems_with(outcomes)):
            return work_plan
        for node in last:
            spared = Problem("it is not pruned, because of the other errors", address=node.address)
            self._problems += outcomes[node.address].problems or [spared]
        for taker, giver in givers.items():
            self._problems += outcomes[taker].problems or [_blocked(taker, f"the address of {giver}")]
        return await self._plan(self._without(givers, nodes))

    @contextmanager
    def _failing_alone(self, name: str) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except HotplateError as error:
            self._problems += [problem.at(address=name) for problem in error.problems]

    def _is_elsewhere(self, name: str, provider: str, place: Place, inventory: Inventory) -> bool:
        host = self.fleet.hosts[provider]
        others = [found for found in inventory.containers.get(name, ()) if found.host is not host]
        for found in others:
            message = f"it is to be on {host.name}, and there is one of that name on {found.host.name}"
            self._problems.append(Problem(message, place, name, "a name can be on one host only"))
        return bool(others)

    def _note_silence(self, inventory: Inventory, reported: set[str]) -> None:
        for target, error in inventory.failures.items():
            if target not in reported:
                self._notices.append(
                    f"{target} was not searched for these names: {error.problems[0].message}"
                )

    async def destroy(self, names: Sequence[str]) -> Result:
        return await self._run(await _removals(await self._find(names, must_exist=False)), is_asked_for=True)

    async def destroy_map(self, requests: Sequence[Request], map_name: str) -> Result:
        inventory = await self.fleet.inventory(requests)
        names = [
            r.name for r in requests if not self._is_elsewhere(r.name, r.provider.name, r.place, inventory)
        ]
        found = await self._find(names, inventory, must_exist=False)
        for info in (entry.info for entry in found):
            if others := ", ".join(other for other in info.maps if other != map_name):
                self._notices.append(f"{info.name}: it is destroyed although it also belongs to {others}")
        return await self._run(await _removals(found), is_asked_for=True)

    async def switch(self, command: str, names: Sequence[str]) -> Result:
        if command == "restart":
            from .tasks import restart

            return await self.for_each(names, restart)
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

    async def _find(
        self, names: Sequence[str], inventory: Inventory | None = None, *, must_exist: bool
    ) -> list[Entry]:
        check_names(names)
        inventory, found = inventory or await self.fleet.inventory(), []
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
        elif must_exist and not inventory.failures:  # a name is wrong, and not merely out of reach
            raise Refused(self._problems)
        return found

    async def for_each(self, names: Sequence[str], prepare: "Callable[[Entry], Awaitable[Task]]") -> Result:
        """Plans a task for each container, and then does them side by side."""
        options, runtime = self._options, self.fleet.runtime
        tasks: dict[str, Task] = {}
        done: list[Change] = []

        async def plan(entry: Entry) -> None:
            with self._failing_alone(entry.info.name):
                tasks[entry.info.name] = await prepare(entry)

        async def do(name: str, task: "Task") -> None:
            last, status = task.changes[-1], "failed"
            options.on_event(Event(last.address, last.action.value, "started", type=last.type))
            with self._failing_alone(name):
                await task.do()
                done.extend(task.changes)
                status = "done"
            options.on_event(Event(last.address, last.action.value, status, type=last.type))

        await gather(*map(plan, await self._find(names, must_exist=True)))
        changes = tuple(change for name in sorted(tasks) for change in tasks[name].changes)
        is_asked_for = all(change.action is not Action.REBUILD for change in changes)
        await self._seek_consent(Plan(NAME, changes, notices=tuple(self._notices)), {}, is_asked_for)
        if not options.test:
            with runtime.writing():  # each is finished, even after an interruption
                await gather(*(do(name, task) for name, task in tasks.items()))
            changes = tuple(change for change in changes if change in done)
        result = Result(NAME, changes, tuple(self._notices))
        if self._problems:
            raise Incomplete(self._problems, result)
        return result

    async def _run(self, nodes: Sequence[Node], *, is_asked_for: bool = False) -> Result:
        return await self._carry_out(await self._plan(nodes), is_asked_for=is_asked_for)

    async def _plan(self, nodes: Sequence[Node]) -> WorkPlan:
        fleet, runtime, options = self.fleet, self.fleet.runtime, self._options

        async def connect(provider: str | None) -> LxcHost:
            return fleet.hosts[str(provider)]

        for node in nodes:
            host = fleet.hosts[str(node.target)]
            (host.leaving if node.ownership is Ownership.ABSENT else host.in_this_run).add(node.address)
            if is_addressed(node.inputs.get("interfaces")):
                host.readdressed.add(node.address)
        context = engine.Context(
            connect, NAME, on_event=options.on_event, dry_run=options.test, stop=runtime.stop
        )
        work_plan = await engine.plan(engine.Tracker(context), Graph(nodes))
        errors = (error for item in work_plan.planner.items.values() for error in item.errors)
        if any(isinstance(error, InputError) for error in errors):
            work_plan.raise_errors()
        return work_plan

    async def _carry_out(self, work_plan: WorkPlan, *, is_asked_for: bool = False) -> Result:
        runtime, options, outcomes = self.fleet.runtime, self._options, work_plan.preview()
        changes: Sequence[Change] = [outcome.change for outcome in outcomes.values() if outcome.change]
        notices, stopped = (*self._notices, *work_plan.plan.notices), False
        await self._seek_consent(Plan(NAME, tuple(changes), notices=notices), outcomes, is_asked_for)
        if not options.test:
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

    async def _seek_consent(self, plan: Plan, outcomes: Mapping[str, Outcome], is_asked_for: bool) -> None:
        """With `is_asked_for`, all that it erases was named to be erased, which needs no further consent."""
        options, runtime = self._options, self.fleet.runtime
        foreseen, approve = self._problems_with(outcomes), None if options.test else options.approve
        if foreseen and plan.empty:
            return
        if approve:  # otherwise they come at the end, as errors
            left_out = (
                f"{problem.address} is left out: {problem.message}" for problem in foreseen if problem.address
            )
            plan = replace(plan, notices=(*plan.notices, *left_out))
        await Consent(True, approve, options.on_plan).obtain(plan, runtime)
        if not (approve or options.test or is_asked_for):
            # Without the rest, since beside a create a delete is taken for a rename, which only stacks have.
            losses = tuple(change for change in plan.changes if change.erases_data)
            await Consent(options.allow_data_loss).obtain(Plan(NAME, losses), runtime)


async def _removals(found: Sequence[Entry]) -> list[Node]:
    """Snapshot clones go before their base."""
    nodes = {entry.info: _existing(entry, Ownership.ABSENT, {}) for entry in found}
    for entry in found:
        dependents = (await entry.host.look()).dependents(entry.info)
        nodes[entry.info].requires = [info.name for info in dependents if info in nodes]
    return list(nodes.values())


def _blocked(name: str, blockers: str) -> Problem:
    return Problem(f"it was left alone, since it waits for {blockers}", address=name)


def _existing(found: Entry, ownership: Ownership, inputs: Json) -> Node:
    inputs = {"name": found.info.name, "path": found.info.path, **inputs}
    return Node(
        address=found.info.name, inputs=inputs, type=Container, ownership=ownership, target=found.provider
    )
