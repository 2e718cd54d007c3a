"""Which members of each rolling group change, in which turns, and what is out of service meanwhile."""

import itertools
import shlex
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import field, replace
from functools import cached_property

from hotplate.model.abilities import Watched, Watching
from hotplate.model.classes import dataclass
from hotplate.model.errors import Problem, Refused
from hotplate.model.graph import Rolling, ancestry
from hotplate.model.live import Condition
from hotplate.model.plan import Action, Batch, Order
from hotplate.model.values import has_unknown
from .conflicts import Conflicts
from .decision import Decision, Expanded
from .planner import Planner
from .ties import Ties, pool_of
from .tracker import Tracked

UNPROVEN = "it has not been seen healthy since it last changed"


@dataclass(eq=False)
class Member:
    """All by address."""

    address: str
    inside: set[str] = field(default_factory=set)
    subjects: set[str] = field(default_factory=set)  # whose health is its health
    watchers: set[str] = field(default_factory=set)  # what tells of that, inside it or not
    joining: set[str] = field(default_factory=set)  # watchers outside it that change in its turn
    stepping_out: list[Tracked] = field(default_factory=list)
    has_work: bool = False
    is_down: bool = False  # it stops serving during its turn
    lacks_values: bool = False  # a watcher outside it cannot be planned until it has changed
    trouble: str | None = None
    is_temporary: bool = False
    is_chosen: bool = True  # by `--target` and `--exclude`

    @property
    def own(self) -> set[str]:
        return self.inside | self.joining


@dataclass(eq=False)
class Turn:
    members: list[Member]
    pause: float
    batch: Batch

    @property
    def is_chosen(self) -> bool:
        return self.members[0].is_chosen


class Rollouts:
    def __init__(
        self, planner: Planner, conflicts: Conflicts, is_chosen: Callable[[str], bool], *, resumes: bool
    ) -> None:
        """`is_chosen` tells the addresses that the plan is limited to. Unless it `resumes`, only changes count."""
        self.planner, self.conflicts = planner, conflicts
        self._tracker, self.is_chosen = planner.tracker, is_chosen
        self.turns: dict[str, list[Turn]] = {}  # by group
        self.spares: dict[str, int] = {}  # how many temporary members each group needs
        self.warnings: list[str] = []
        self.changing = {decision.address: decision for decision in planner.changing}
        self._leaving = {
            tracked.record.address
            for tracked in conflicts.leaving
            if tracked.exists and tracked.record.current
        }
        self._unproven = {
            tracked.record.address
            for tracked in self._tracker.all_objects()
            if resumes
            and tracked.record.unproven
            and tracked.exists
            and (tracked.record.current or tracked not in conflicts.leaving)
        }
        self._joined: set[str] = set()
        self.groups = {
            address: item.expansion.rolling
            for address, item in planner.items.items()
            if isinstance(item, Expanded) and item.expansion and item.expansion.rolling
        }
        self._members = {
            address: Member(address, is_temporary=address in rolling.spares)
            for rolling in self.groups.values()
            for address in (*rolling.members, *rolling.spares)
        }
        if self._members and (self.changing or self._leaving or self._unproven):
            for address in {*planner.items, *self._tracker.objects}:
                for member in self._holding(address):
                    member.inside.add(address)
            for group, rolling in self.groups.items():
                self._plan(group, rolling)
        self.strays = self._find_strays()

    @cached_property
    def ties(self) -> Ties:
        return Ties(self.planner)

    def objects_at(self, addresses: Iterable[str]) -> list[Tracked]:
        found = (
            tracked for address in sorted(addresses) for tracked in self._tracker.objects.get(address, ())
        )
        return [tracked for tracked in found if tracked.exists and not tracked.record.external]

    def every_turn(self) -> Iterator[Turn]:
        return itertools.chain.from_iterable(self.turns.values())

    def keep_only(self, kept: Collection[Turn]) -> None:
        """The others are left out of the plan, and so of its count."""
        for group, turns in self.turns.items():
            turns[:] = [turn for turn in turns if turn in kept]
            done = self._tracker.batches_done[group]
            for number, turn in enumerate(turns, done + 1):
                turn.batch = replace(turn.batch, number=number, of=done + len(turns))

    def is_left_unfinished(self, address: str) -> bool:
        """Whether it is in a group with a turn that the plan is not asked for."""
        return any(not turn.is_chosen for scope in ancestry(address) for turn in self.turns.get(scope, ()))

    def _holding(self, address: str) -> list[Member]:
        return [self._members[scope] for scope in ancestry(address) if scope in self._members]

    def _plan(self, group: str, rolling: Rolling) -> None:
        members = [self._members[address] for address in rolling.members]
        spares = [self._members[address] for address in rolling.spares]
        for member in (*members, *spares):
            self._survey(member)
            member.is_chosen = member.is_temporary or any(map(self.is_chosen, member.own))
        working = [member for member in members if member.has_work]
        lost = sum(1 for member in members if member.trouble and not member.has_work)
        least = min(rolling.min_in_service, len(members))
        room = len(members) - lost - least
        going = [member for member in working if member.is_down and not member.trouble]
        if any(member.is_chosen for member in going):
            unmended = [member for member in working if member.trouble and not member.is_chosen]
            room -= len(unmended)
            if least and room < 1 and unmended:
                self.planner.errors.append(_too_few(group, least, unmended))
                return
        if least and room < 1 and going:
            if outer := sorted({a for member in members for a in self._outer_places(member)}):
                self.warnings.append(
                    f"{group}: min_in_service cannot be kept, since a temporary member would have nothing "
                    f"like {outer[0]}; declare that in the members' template, or scale the group up first"
                )
            else:
                self.spares[group] = 1 - room
        size = max(1, min(rolling.batch, room + len(spares))) if least else rolling.batch

        def rank(member: Member) -> tuple[bool, int]:
            if member.is_temporary:
                return False, 1
            return not member.is_chosen, 0 if member.trouble else 2

        queue = sorted(working + [spare for spare in spares if spare.has_work], key=rank)
        alike = (list(some) for _, some in itertools.groupby(queue, rank))
        batches = [some[at : at + size] for some in alike for at in range(0, len(some), size)]
        done = self._tracker.batches_done[group]
        self.turns[group] = [
            Turn(
                batch,
                rolling.pause if number > 1 else 0,
                Batch(
                    group,
                    done + number,
                    done + len(batches),
                    tuple(member.address for member in batch),
                    batch[0].is_temporary,
                    batch[0].trouble,
                ),
            )
            for number, batch in enumerate(batches, 1)
        ]

    def _outer_places(self, member: Member) -> Iterator[str]:
        """What a member needs in order to serve, and does not declare itself."""
        outer = self.objects_at(member.watchers - member.inside)
        return (t.record.address for t in outer if pool_of(t) or Watching.of(t.resource).interrupts(None))

    def _survey(self, member: Member) -> None:
        member.inside -= self._joined  # those have their turn with the servers that they watch
        ties, inside = self.ties, member.inside
        member.subjects = {
            t.record.address for t in self.objects_at(inside) if isinstance(t.resource, Watched)
        }
        member.subjects = member.subjects or ties.subjects_of(inside)
        member.watchers = ties.watchers_of(member.subjects) | {
            t.record.address for t in self.objects_at(inside) if isinstance(t.resource, Watching)
        }
        is_changed = bool(self.changing.keys() & inside)
        # One that is in a rolling group of its own has its turn there, unless this member is what changes it.
        attached = {
            address
            for address in member.watchers - inside - self._joined
            if member.subjects <= inside
            and ties.subjects_of([address]) <= inside
            and (is_changed or not inside.isdisjoint(self._unproven) or not self._holding(address))
        }
        for address in self.changing.keys() & attached:
            wanted = self.changing[address].wanted
            if wanted and not has_unknown(wanted.resource.raw) and address not in self.conflicts.postponed:
                member.joining.add(address)
            elif is_changed:
                member.lacks_values = True
        self._joined |= member.joining
        is_unproven = not (inside | attached).isdisjoint(self._unproven)
        member.has_work = is_changed or is_unproven or bool(member.joining or inside & self._leaving)
        member.trouble = UNPROVEN if is_unproven else next(self._ailments(member), None)
        self._find_outage(member)

    def _ailments(self, member: Member) -> Iterator[str]:
        for tracked in self.objects_at(member.inside | member.watchers):
            if ailment := tracked.record.current and Watching.of(tracked.resource).ailment(tracked.live):
                yield f"{tracked.record.address}: {ailment}"
        for address in sorted(self.changing.keys() & member.inside):
            decision = self.changing[address]
            is_broken = decision.old and decision.old.condition is Condition.BROKEN
            if (is_broken or decision.gone or decision.unfinished) and decision.reason:
                yield f"{address}: {decision.reason}"

    def stops_serving(self, decision: Decision) -> bool:
        """Whether there is a time when neither the old object nor a new one serves."""
        if old := decision.old:
            is_server = isinstance(old.resource, Watched) and decision.order is not Order.CREATE_FIRST
            return is_server or (old in self.conflicts.early and bool(pool_of(old)))
        return decision.action in (Action.RESIZE, Action.REBUILD) or decision.keep in self.conflicts.releases

    def _find_outage(self, member: Member) -> None:
        decisions = [self.changing[address] for address in self.changing.keys() & member.own]
        member.is_down = any(self.stops_serving(each) or _interrupts(each) for each in decisions)
        if not (
            member.is_down or any(each.old and isinstance(each.old.resource, Watched) for each in decisions)
        ):
            return
        for tracked in self.objects_at(member.watchers):
            decision = self.changing.get(tracked.record.address)
            has_successor = not tracked.record.current or bool(decision and decision.old)
            # Beside a new server, the old one serves on through its own pool member.
            if isinstance(tracked.resource, Watching) and (member.is_down or not has_successor):
                member.stepping_out.append(tracked)
        member.is_down |= any(map(pool_of, member.stepping_out))

    def _find_strays(self) -> list[Decision]:
        """What an earlier rollout left unproven and no turn takes care of, as when the policy was removed."""
        covered = {a for turn in self.every_turn() for m in turn.members for a in m.inside | m.watchers}
        items = (self.planner.items.get(address) for address in sorted(self._unproven - covered))
        strays = [item for item in items if isinstance(item, Decision) and item.keep and not item.spared]
        for decision in strays:
            if not decision.action:
                decision.action, decision.reason = Action.UPDATE, "a rollout that was cut short lets go of it"
        return strays

    def emptied_pools(self, turn_of: Callable[[str], Turn | None], planned: set[str]) -> Iterator[str]:
        """A warning for each pool that stays, and whose members all go down with no turns between them."""
        if not planned:
            return
        pools: dict[str, list[Tracked]] = defaultdict(list)
        for tracked in self.objects_at(self._tracker.objects):
            if tracked.record.current and (pool := pool_of(tracked)):
                pools[pool].append(tracked)
        names = {t.live.id: t for t in self.objects_at(self._tracker.objects)} if pools else {}
        for pool, places in pools.items():
            if names.get(pool) in self.conflicts.leaving or all(
                place.record.address not in self.planner.items for place in places
            ):
                continue
            causes = [self._cause(place, turn_of, planned) for place in places]
            turns = {turn_of(cause) for cause in causes if cause} - {None}
            is_relieved = any(turn and self.spares.get(turn.batch.group) for turn in turns)
            if all(causes) and len(turns) <= 1 and not is_relieved:
                name = names[pool].record.address if pool in names else pool
                yield (
                    f"this takes down every member of the pool {name} at once; "
                    "a group with a rolling_update and a min_in_service would keep it serving"
                )

    def _cause(self, place: Tracked, turn_of: Callable[[str], Turn | None], planned: set[str]) -> str | None:
        """The address whose change takes a pool member out of service."""
        own = place.record.address
        subjects = self.ties.subjects_of([own])
        for address in sorted(planned & {own, *subjects, *self.ties.watchers_of(subjects)}):
            decision, is_paced = self.changing.get(address), turn_of(address) is not None
            if decision is None:
                is_down = address == own or address in subjects
            elif is_paced:
                is_down = self.stops_serving(decision) or _interrupts(decision)
            else:  # the old server goes as soon as the new one is built, which is before it serves
                is_down = self.stops_serving(decision) or bool(decision.old and address in subjects)
            if is_down:
                return address
        return None


def _too_few(group: str, least: int, unmended: list[Member]) -> Refused:
    names = [member.address for member in unmended]
    message = (
        f"min_in_service is {least}, which cannot be kept while {', '.join(names)} is left out: "
        f"{unmended[0].trouble}"
    )
    targets = shlex.join(word for name in names for word in ("--target", name))
    return Refused(Problem(message, address=group, hint=f"mend that first, with {targets} and no --exclude"))


def _interrupts(decision: Decision) -> bool:
    assert decision.wanted
    diffs = decision.diffs if decision.keep and not decision.unfinished else None
    return Watching.of(decision.wanted.resource).interrupts(diffs)
