"""A rollout's turns, as steps around those of the members: open, prove, admit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from hotplate.model.abilities import Watching
from hotplate.model.graph import ancestry, parent_address
from .planner import entry
from .rollouts import Member, Rollouts, Turn
from .steps import Edge, Step, Steps, Task
from .ties import is_vital


class Turns:
    def __init__(self, rollouts: Rollouts) -> None:
        self.rollouts = rollouts
        self.of_step: dict[Step, Turn] = {}
        self.openings: dict[Turn, Step] = {}
        self.endings: dict[Turn, Step] = {}
        self._by_address: dict[str, Turn] = {}
        self._undoing: dict[str, list[Step]] = defaultdict(list)  # releases and removals

    def turn_of(self, address: str) -> Turn | None:
        """The innermost in which it changes."""
        return self._by_address.get(address)

    def paced_turn_of(self, address: str) -> Turn | None:
        """None too if it has to go down ahead of its turn, as for a subnet that is deleted first."""
        turn, conflicts = self.turn_of(address), self.rollouts.conflicts
        ahead = (s for s in self._undoing[address] if s.task is Task.RELEASE or s.tracked in conflicts.early)
        return turn if turn and all(self.openings[turn] in step.waits_for for step in ahead) else None

    def lower(self, steps: Steps) -> list[Step]:
        self._steps, added = steps, []
        for step in (*steps.releases.values(), *steps.removals.values()):
            self._undoing[step.address].append(step)
        for group, turns in self.rollouts.turns.items():
            self._bring_forward(group, [member for turn in turns for member in turn.members])
        for group, turns in self.rollouts.turns.items():
            last = None
            for turn in turns:
                added += (own := self._lower_turn(turn, last))
                last = own[-1]
            if last:
                steps.at[group].wait(last, Edge.FOLLOWS)
                self._follow_balancers(group, turns[0])
                self._keep_leaving(group, turns)
                added += self._retire_spares(group, turns[-1])
        for decision in self.rollouts.strays:
            added.append(Step(Task.RESTORE, decision.address, decision.keep))
            added[-1].wait(steps.at[decision.address], Edge.REQUIRED)
        return added

    def _lower_turn(self, turn: Turn, previous: Step | None) -> list[Step]:
        steps, group = self._steps, turn.batch.group
        opening, proving, admitting = own = [
            Step(task, group) for task in (Task.OPEN, Task.PROVE, Task.ADMIT)
        ]
        self.of_step.update(dict.fromkeys(own, turn))
        self.openings[turn], self.endings[turn] = opening, admitting
        opening.wait(steps.at[entry(group)], Edge.REQUIRED)
        opening.wait(previous, Edge.FOLLOWS)
        opening.brings.append(admitting)
        proving.wait(opening, Edge.REQUIRED)
        admitting.wait(proving, Edge.REQUIRED)
        for member in turn.members:
            proving.held |= member.lacks_values
            self._by_address.update(dict.fromkeys(member.own, turn))
            for address in (member.address, *member.joining):
                steps.first_step(address).wait(opening, Edge.FOLLOWS)
                admitting.wait(steps.at[address], Edge.FOLLOWS)
            for address in member.inside.intersection(self.rollouts.groups):
                steps.at[entry(address)].wait(opening, Edge.FOLLOWS)
            for address in self.rollouts.changing.keys() & member.own:
                decision = self.rollouts.changing[address]
                if decision.wanted and Watching.of(decision.wanted.resource).shares_load_in() is not None:
                    steps.at[address].wait(proving, Edge.TURN)
                elif is_vital(decision.node.type):
                    proving.wait(steps.at[address], Edge.FOLLOWS)
            for step in (step for address in member.own | member.watchers for step in self._undoing[address]):
                if step.task is Task.RELEASE or step.tracked in self.rollouts.conflicts.early:
                    step.wait(opening if step.address in member.own else None, Edge.TURN)
                elif step.tracked and step.tracked.exists:  # the old ones serve until the new are healthy
                    step.wait(admitting, Edge.TURN)
        return own

    def _follow_balancers(self, group: str, first: Turn) -> None:
        """A monitor or a listener that comes with the change has to be there to judge the first batch."""
        parts = [
            self._steps.at[address]
            for address, decision in self.rollouts.changing.items()
            if decision.node.type.is_part
            and not (is_vital(decision.node.type) or decision.is_rewired)
            and self.rollouts.is_chosen(address)
        ]
        later = self._downstream(self._steps.at[entry(group)]) if parts else set()
        for step in parts:
            if step not in later:
                self.openings[first].wait(step, Edge.COURTESY)

    def _keep_leaving(self, group: str, turns: list[Turn]) -> None:
        """Members that the group loses serve until the others are healthy, where a minimum is to be kept."""
        rollouts = self.rollouts
        if not rollouts.groups[group].min_in_service or rollouts.is_left_unfinished(group):
            return
        for tracked, step in self._steps.removals.items():
            member = next((at for at in ancestry(step.address) if parent_address(at) == group), None)
            is_lost = member and member not in rollouts.planner.items
            if is_lost and tracked.exists and tracked not in rollouts.conflicts.early:
                step.wait(self.endings[turns[-1]], Edge.TURN)

    def _retire_spares(self, group: str, last: Turn) -> list[Step]:
        """Those of this plan are left for another, which no longer has them. Those of an earlier one go last."""
        for address, undoing in self._undoing.items():
            for step in undoing if group in ancestry(address) else ():
                if step.tracked and step.tracked.record.temporary and not self.turn_of(address):
                    step.wait(self.endings[last], Edge.TURN)
        if not self.rollouts.groups[group].spares:
            return []
        again = Step(Task.DRAINED, group, waits_for={self.endings[last]: Edge.REQUIRED}, held=True)
        self.openings[last].brings.append(again)
        return [again]

    # What reads a group waits for all of it. One that watches a single member need only wait for that.

    def _bring_forward(self, group: str, members: list[Member]) -> None:
        joining = {address for member in members for address in member.joining}
        if not joining:
            return
        steps = self._steps
        later = self._downstream(steps.at[group])
        whole = {steps.at[scope] for scope in ancestry(group)}
        found = {}
        for member in members:
            for address in sorted(member.joining):
                needs = dict(self._needs(steps.at[address], later, whole))
                for other in [
                    other for other in needs if other in later and other.address not in member.joining
                ]:
                    if other.address in joining:
                        del needs[other]
                    else:  # it waits for a change that can only follow the whole group
                        member.joining.discard(address)
                if address in member.joining:
                    found[address] = needs | {steps.at[member.address]: Edge.TURN}
        for address, needs in found.items():
            steps.at[address].recorded = steps.dependencies_to_record(address)
            steps.at[address].waits_for = needs

    def _downstream(self, start: Step) -> set[Step]:
        waiters = defaultdict(list)
        for step in self._steps.at.values():
            for other in _firm(step.waits_for.items()):
                waiters[other].append(step)
        found, pending = {start}, [start]
        while pending:
            pending += (new := set(waiters[pending.pop()]) - found)
            found |= new
        return found

    def _needs(self, step: Step, later: set[Step], whole: set[Step]) -> Iterator[tuple[Step, Edge]]:
        """What it waits for but the `whole` group, looking through `later` steps that change nothing."""
        seen, pending = set(whole), [step]
        while pending:
            for other, edge in pending.pop().waits_for.items():
                if other not in later or other.address in self.rollouts.changing:
                    yield other, edge
                elif other not in seen:
                    seen.add(other)
                    pending.append(other)


def _firm(edges: Iterable[tuple[Step, Edge]]) -> Iterator[Step]:
    return (step for step, edge in edges if edge >= Edge.AFTER)
