"""A plan, lowered to a graph of steps."""

import enum
from collections import defaultdict, deque
from collections.abc import Callable, Collection
from dataclasses import field

from hotplate.model.abilities import Ordered, Switchable
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError
from hotplate.model.graph import SEPARATOR, parent_address
from hotplate.model.live import OrderKey
from hotplate.model.values import UNKNOWN
from .conflicts import Conflicts
from .decision import Decision, Expanded, as_far_as_known
from .planner import Planner, entry, order_only
from .tracker import Tracked


class Task(enum.Enum):
    ENTER = "enter"  # a scope has its inputs
    CONVERGE = "converge"  # create, update or replace; for a scope, its members are done
    SWITCH = "switch"  # a part starts to take traffic
    RELEASE = "release"
    REMOVE = "remove"
    CASCADE = "cascade"  # an object starts to be deleted with its parts, if that proves safe
    DRAINED = "drained"  # nothing recorded depends on an address any more
    OPEN = "open"  # a batch of a rollout steps out of service
    PROVE = "prove"  # its guests say that they are ready
    ADMIT = "admit"  # it is back in its pools, and up
    RESTORE = "restore"  # an object that no batch has any more steps back in
    PAUSE = "pause"


_WRITES = (Task.CONVERGE, Task.SWITCH, Task.RELEASE, Task.REMOVE, Task.RESTORE)


class Edge(enum.IntEnum):
    """Why one step waits for another. In a cycle the weakest gives way, unless it is AFTER or stronger."""

    COURTESY = 1  # destroy as late as possible, in case what the replacement needs fails
    IMPLIED = 2  # a type's `needs`
    TURN = 3  # the order within a rollout's batch
    RECORDED = 4  # from earlier runs, whose templates may have pointed the other way
    IN_USE = 5  # the objects themselves show that one uses the other
    AFTER = 6  # order only: a failure does not pass along it
    FOLLOWS = 7  # as REQUIRED, but not recorded
    REQUIRED = 8


@dataclass(eq=False)
class Step:
    task: Task
    address: str
    tracked: Tracked | None = None
    waits_for: dict["Step", Edge] = field(default_factory=dict)
    held: bool = False  # it has to wait for another plan
    brings: list["Step"] = field(default_factory=list)  # later steps without which it must not run
    recorded: list[str] | None = None  # the dependencies to record, where it does not wait for them all

    def wait(self, other: "Step | None", edge: Edge) -> None:
        if other and other is not self:
            self.waits_for[other] = max(edge, self.waits_for.get(other, edge))


class Steps:
    """`order` lists every step after those it waits for."""

    def __init__(
        self, planner: Planner, conflicts: Conflicts, surround: Callable[["Steps", list[Step]], list[Step]]
    ) -> None:
        """`surround` is given the steps so far, and gives more."""
        self._planner = planner
        self._conflicts = conflicts
        self.at: dict[str, Step] = {}  # by address, or by `entry(address)`
        self.removals = {
            tracked: Step(Task.REMOVE, tracked.record.address, tracked) for tracked in conflicts.leaving
        }
        self.releases = {
            tracked: Step(Task.RELEASE, tracked.record.address, tracked)
            for tracked in conflicts.releases
            if tracked not in conflicts.early
        }
        self._drained: dict[str, Step] = {}
        self._lower_items()
        self._add_implied()
        self._lower_conflicts()
        self._lower_removals()
        everything = (self.releases, self.at, self.removals, self._drained)
        own = [*(step for steps in everything for step in steps.values()), *self._switch_last()]
        self.order = in_order(own + surround(self, own))

    def _lower_items(self) -> None:
        items = self._planner.items
        for address, item in items.items():
            self.at[address] = Step(Task.CONVERGE, address, held=address in self._conflicts.postponed)
            if isinstance(item, Expanded):
                self.at[entry(address)] = Step(
                    Task.ENTER, address, held=not item.expansion and not item.errors
                )
                self.at[address].wait(self.at[entry(address)], Edge.REQUIRED)
        for address, item in items.items():
            first = self.first_step(address)
            declared = item.node if isinstance(item, Decision) else item.scope
            for other in order_only(declared):
                first.wait(self.at.get(other), Edge.FOLLOWS if other in declared.follows else Edge.AFTER)
            for other in item.requires:
                first.wait(self.at.get(other), Edge.REQUIRED)
            if entry(parent := parent_address(address)) in self.at:
                first.wait(self.at[entry(parent)], Edge.REQUIRED)
                self.at[parent].wait(self.at[address], Edge.REQUIRED)

    def first_step(self, address: str) -> Step:
        return self.at.get(entry(address)) or self.at[address]

    def _add_implied(self) -> None:
        wanted = [(item, item.wanted.resource) for item in self._planner.decisions if item.wanted]
        providers: dict[OrderKey, list[Step]] = defaultdict(list)
        for decision, resource in wanted:
            for key in as_far_as_known(Ordered.of(resource).provides):
                providers[key].append(self.at[decision.address])
        # A key with a part that is not known yet may turn out to be any other of its kind.
        vague = [key for key in providers if UNKNOWN in key]
        for decision, resource in wanted if providers else ():
            for key in as_far_as_known(Ordered.of(resource).needs):
                alike = [other for other in (providers if UNKNOWN in key else vague) if other[0] == key[0]]
                for provider in (step for other in (key, *alike) for step in providers.get(other, ())):
                    self.at[decision.address].wait(provider, Edge.IMPLIED)

    def _lower_conflicts(self) -> None:
        conflicts = self._conflicts
        for tracked, takers in conflicts.early.items():
            step = self.removals[tracked]
            self._make_way(step, takers | {step.address})
            for blocker in conflicts.blockers.get(tracked, ()):
                step.wait(self.releases.get(blocker) or self.removals.get(blocker), Edge.IN_USE)
                if tracked.resource.is_picked and (again := self.at.get(blocker.record.address)):
                    again.wait(step, Edge.IMPLIED)  # or it could be given the same once more
        for tracked, step in self.releases.items():
            takers = conflicts.releases[tracked].takers
            self._make_way(step, takers)
            if tracked in self.removals:
                self.removals[tracked].wait(step, Edge.REQUIRED)
            if own := self.at.get(step.address):
                own.wait(step, Edge.REQUIRED)
                if any(claim[0] == "use" for claim in conflicts.releases[tracked].claims):
                    for taker in takers:
                        own.wait(self.at.get(taker), Edge.IMPLIED)
        for tracked, owner in conflicts.goes_after.items():
            self.removals[tracked].wait(self.removals[owner], Edge.REQUIRED)
        for taker, holder in conflicts.yields:
            self.at[taker].wait(self.at.get(holder.record.address), Edge.IMPLIED)
        for heir, takers in conflicts.resumes.items():
            for taker in takers:
                self.at[heir].wait(self.at.get(taker), Edge.IMPLIED)

    def _switch_last(self) -> list[Step]:
        """Traffic moves to a part once the new parts behind it are there, and old parts go only after that."""
        changing = {self.at[decision.address]: decision for decision in self._planner.changing}
        parts = {step: decision for step, decision in changing.items() if decision.node.type.is_part}
        if not parts:
            return []
        waiters = defaultdict(list)
        for step in self.at.values():
            for other in (other for other, edge in step.waits_for.items() if edge is Edge.REQUIRED):
                waiters[other].append(step)
        switches = {
            step: Step(Task.SWITCH, step.address, waits_for={step: Edge.REQUIRED})
            for step, decision in parts.items()
            if issubclass(decision.node.type, Switchable)
        }
        switched = Step(Task.DRAINED, "", waits_for=dict.fromkeys(switches.values(), Edge.IMPLIED))
        steps = [*switches.values(), switched]
        for root in (step for step, decision in parts.items() if decision.node.type.kind):
            behind, pending = {root: None}, [root]
            while pending:
                pending += (found := [step for step in waiters[pending.pop()] if step not in behind])
                behind.update(dict.fromkeys(found))
            del behind[root]
            steps.append(whole := Step(Task.DRAINED, root.address))
            for step in behind:
                if step in parts and not parts[step].keep:
                    whole.wait(switches.get(step, step), Edge.COURTESY)
                elif step in changing and not parts[root].keep and changing[step].is_rewired:
                    step.wait(whole, Edge.IMPLIED)
                    switched.wait(step, Edge.IMPLIED)
            if root in switches:
                switches[root].wait(whole, Edge.IMPLIED)
        for tracked, step in self.removals.items():
            if tracked.resource.is_part and tracked.exists and tracked not in self._conflicts.early:
                step.wait(switched, Edge.COURTESY)
        return steps

    def _make_way(self, step: Step, takers: set[str]) -> None:
        for taker in filter(None, map(self.at.get, takers)):
            for prerequisite in list(taker.waits_for):
                if prerequisite.task in (Task.CONVERGE, Task.ENTER):
                    step.wait(prerequisite, Edge.COURTESY)
            taker.wait(step, Edge.REQUIRED)

    def _lower_removals(self) -> None:
        """An object goes once its successor is there, and all that depended on it has gone or moved on."""
        conflicts = self._conflicts
        dependents = self._recorded_dependents() if self.removals else {}
        for tracked, step in self.removals.items():
            successor = self.at.get(step.address)
            if not tracked.exists:
                if successor:  # its helper objects may hold what the new one needs
                    successor.wait(step, Edge.REQUIRED)
            elif tracked not in conflicts.early:
                step.wait(successor, Edge.REQUIRED)
                for heir in conflicts.heirs(tracked):
                    step.wait(self.at[heir], Edge.IN_USE)
                step.wait(self._drain(step.address, dependents), Edge.RECORDED)
                for word in tracked.known_as() if tracked.resource.busy_while_used else ():
                    for user in conflicts.users.get(word, ()):
                        step.wait(self._moving_on(user), Edge.IN_USE)
                        for heir in conflicts.heirs(user):
                            step.wait(self.at[heir], Edge.IN_USE)

    def _moving_on(self, tracked: Tracked) -> Step | None:
        """The step after which an object no longer depends on what it was recorded to."""
        address = tracked.record.address
        step = self.removals.get(tracked) or self.at.get(address)
        while step is None and SEPARATOR in address:  # in a deferred scope
            address = parent_address(address)
            step = self.at.get(address)
        return step

    def _recorded_dependents(self) -> dict[str, list[Tracked | str]]:
        """Objects, and as text the points of scopes, through which dependencies pass."""
        tracker = self._planner.tracker
        dependents: dict[str, list[Tracked | str]] = defaultdict(list)
        for tracked in tracker.all_objects():
            for address in tracked.record.requires:
                dependents[address].append(tracked)
        for address, scope in tracker.scopes.items():
            for other in scope.requires:
                dependents[other].append(entry(address))
            dependents[entry(address)].append(address)
        for address in [*tracker.objects, *tracker.scopes]:
            if parent := parent_address(address):
                dependents[address].append(parent)
        return dependents

    def _drain(self, start: str, dependents: dict[str, list[Tracked | str]]) -> Step:
        pending = []

        def barrier(point: str) -> Step:
            if point not in self._drained:
                self._drained[point] = Step(Task.DRAINED, point)
                pending.append(point)
            return self._drained[point]

        first = barrier(start)
        while pending:
            point = pending.pop()
            step = self._drained[point]
            for dependent in dependents.get(point, ()):
                if isinstance(dependent, str):
                    step.wait(barrier(dependent), Edge.RECORDED)
                    continue
                step.wait(self._moving_on(dependent), Edge.RECORDED)
                if dependent.resource.local or not dependent.exists:
                    step.wait(barrier(dependent.record.address), Edge.RECORDED)
        return first

    def dependencies_to_record(self, address: str) -> list[str]:
        if (recorded := self.first_step(address).recorded) is not None:
            return recorded
        return sorted(
            entry(step.address) if step.task is Task.ENTER else step.address
            for step, edge in self.first_step(address).waits_for.items()
            if step.task in (Task.CONVERGE, Task.ENTER) and edge not in (Edge.AFTER, Edge.FOLLOWS)
        )

    def delete_last(self) -> None:
        """Hold back each delete that nothing waits for until all else has worked, so that a way back remains."""
        needed = {step for step in self.order if step.task is Task.CONVERGE}
        all_done = Step(Task.DRAINED, "", waits_for=dict.fromkeys(needed, Edge.REQUIRED))
        for step in reversed(self.order):
            if step in needed:
                needed.update(step.waits_for)
        later = [step for step in self.order if step not in needed]
        for step in later:
            if step.task is Task.REMOVE:
                step.wait(all_done, Edge.REQUIRED)
        self.order = [*(step for step in self.order if step in needed), all_done, *later]

    def leave_out(self, unwanted: Collection[Step]) -> None:
        """Drop these steps, and every one that needs them. The steps of one address stay or go together."""
        dropped, count = set(unwanted), 0
        while count < (count := len(dropped)):
            addresses = {step.address for step in dropped if step.task in _WRITES}
            for step in self.order:
                if not dropped.isdisjoint((*step.waits_for, *step.brings)) or (
                    step.task in _WRITES and step.address in addresses
                ):
                    dropped.add(step)
        self.order = [step for step in self.order if step not in dropped]

    def keep_only(self, wanted: list[Step]) -> None:
        """Drop every step that these do not need. The steps of one address stay or go together."""
        together = defaultdict(list)
        for step in self.order:
            if step.task in _WRITES:
                together[step.address].append(step)
        needed: set[Step] = set()
        while wanted:
            if (step := wanted.pop()) not in needed:
                needed.add(step)
                wanted += [
                    *step.waits_for,
                    *step.brings,
                    *(together[step.address] if step.task in _WRITES else ()),
                ]
        self.order = [step for step in self.order if step in needed]


def in_order(steps: list[Step]) -> list[Step]:
    unmet = {step: dict.fromkeys(step.waits_for) for step in steps}
    waiters: dict[Step, list[Step]] = defaultdict(list)
    for step in steps:
        for other in step.waits_for:
            waiters[other].append(step)
    ready = deque(step for step in steps if not unmet[step])
    order: list[Step] = []
    while unmet:
        if not ready:
            step, other = _weakest_in_a_cycle(unmet)
            del step.waits_for[other], unmet[step][other]
            if not unmet[step]:
                ready.append(step)
            continue
        done = ready.popleft()
        del unmet[done]
        order.append(done)
        for step in waiters[done]:
            if done in step.waits_for:
                del unmet[step][done]
                if not unmet[step]:
                    ready.append(step)
    return order


def _weakest_in_a_cycle(unmet: dict[Step, dict[Step, None]]) -> tuple[Step, Step]:
    trail: dict[Step, Step] = {}
    step = next(iter(unmet))
    while step not in trail:
        trail[step] = next(iter(unmet[step]))
        step = trail[step]
    cycle = list(trail)[list(trail).index(step) :]
    weakest = min(cycle, key=lambda member: member.waits_for[trail[member]])
    if weakest.waits_for[trail[weakest]] >= Edge.AFTER:
        names = " -> ".join(f"{member.task.value} {member.address}" for member in (*cycle, step))
        raise InputError(f"these steps wait for each other: {names}", hint="make the change in two applies")
    return weakest, trail[weakest]
