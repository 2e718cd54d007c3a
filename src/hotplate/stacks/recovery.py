"""Rebuilding lost records from the markers in the cloud. Nothing is stored until a plan is approved."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from hotplate import engine
from hotplate.cloud import Cloud
from hotplate.engine import Decision, Expanded, Planner, fit, keeps_secrets, survey, take_over
from hotplate.hot import type_index
from hotplate.hot.schemas import GROUPS
from hotplate.model.abilities import Recoverable, WithHelpers
from hotplate.model.classes import dataclass
from hotplate.model.graph import SEPARATOR, Graph, parent_address
from hotplate.model.live import LiveObject, Marked
from hotplate.model.markers import address_hash, stand_in_address
from hotplate.model.plan import Action
from hotplate.model.records import Phase, Policy, Record, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import has_unknown
from .session import Session
from .unmarked import Unmarked

# How far past its declared size a group is searched for members.
MEMBERS_SOUGHT = 1000


@dataclass
class _Found:
    marked: Marked
    kinds: list[type[AnyResource]]  # several types can share a collection
    cloud: Cloud

    @property
    def age(self) -> str:
        return str(self.marked.body.get("created_at") or self.marked.body.get("created") or "")


class Recovery:
    """With an empty graph there is no template, as for a destroy."""

    def __init__(self, session: Session, graph: Graph) -> None:
        self._session = session
        self._tracker = session.tracker
        self._graph = graph
        self._unplaced: dict[str, list[_Found]] = defaultdict(list)  # by the hash of their address
        self._taken: list[engine.Tracked] = []
        self._parts: list[_Found] = []  # the helper objects
        self._searched: list[TargetKey] = []

    async def run(self) -> None:
        tracker = self._tracker
        await tracker.observe()
        await self._scan_targets(planner := await survey(tracker, self._graph))
        unmarked = Unmarked(self._session, self._taken, self._graph.directives.imports)
        if not (self._unplaced or self._parts or await unmarked.take(planner)):
            tracker.notice("there is nothing to recover: the cloud has no marked object that the state lacks")
            await unmarked.report(planner)
            return
        while True:  # what is recovered can make known the size of a group, or the ends of a link
            planner = await survey(tracker, self._graph)
            await self._scan_targets(planner)
            if not (self._shape_groups(planner) or self._place(planner) or await unmarked.take(planner)):
                break
        for hashed in list(self._unplaced):
            self._take(hashed, self._guess_address(hashed), None)
        self._take_orphans(self._parts)
        await unmarked.take_the_rest(planner, self._searched)
        await tracker.observe()  # each now as its own type reads it
        planner = await fit(tracker, self._graph, self._taken)
        count = len(self._taken)
        await gather(*(Recoverable.of(each.resource).recall(each.live) for each in self._taken))
        while await unmarked.compute(planner):
            planner = await survey(tracker, self._graph)
        self._unmask(planner)
        tracker.notice(f"{count} object{'s' * (count != 1)} found in the cloud and taken into the state")
        await unmarked.report(planner)
        self._session.unsaved += [tracked.record for tracked in self._taken]

    def _unmask(self, planner: Planner) -> None:
        """`fit` took what was unknown for a lost secret. What has been computed since is none."""
        taken = set(self._taken)
        for decision in planner.decisions:
            tracked, wanted = decision.keep, decision.wanted
            if tracked and tracked in taken and wanted and not has_unknown(wanted.resource.raw):
                tracked.record.secret_paths = list(wanted.secret_paths)

    async def _scan_targets(self, planner: Planner) -> None:
        """The stack's own, and each other that the template or a record tells of."""
        declared = (item.target for item in planner.items.values() if isinstance(item, Expanded))
        recorded = (tracked.record.target for tracked in self._tracker.all_objects())
        new = [
            target for target in dict.fromkeys((None, *declared, *recorded)) if target not in self._searched
        ]
        self._searched += new
        await gather(*map(self._scan, new))

    async def _scan(self, target: TargetKey) -> None:
        cloud = await self._session.targets.connect(target)
        found: dict[tuple[str, str], _Found] = {}
        recorded = {tracked.live.id for tracked in self._tracker.all_objects()}
        for kind, marked in await self._session.unrecorded(target=target):
            if marked.id not in recorded:  # records outrank markers
                found.setdefault((marked.id, str(marked.marker)), _Found(marked, [], cloud)).kinds.append(
                    kind
                )
        entries = await self._read_in_full(list(found.values()))
        for entry in entries:
            if not entry.marked.marker.part:
                self._unplaced[entry.marked.marker.address].append(entry)
        self._parts += [entry for entry in entries if entry.marked.marker.part]

    async def _read_in_full(self, entries: list[_Found]) -> list[_Found]:
        """A scan may give little more than the marker."""
        by_kind: dict[type[AnyResource], dict[LiveObject, _Found]] = defaultdict(dict)
        for entry in entries:
            # The type with the most to say first, and of those the most general.
            entry.kinds.sort(key=lambda kind: (-len(kind.fields), len(kind.__mro__)))
            live = self._tracker.live(entry.kinds[0]({}), entry.cloud, "")
            live.id, live.marker = entry.marked.id, entry.marked.marker
            by_kind[entry.kinds[0]][live] = entry
        await gather(*(kind.read_all(list(lives)) for kind, lives in by_kind.items()))
        return [
            _Found(replace(entry.marked, body=live.body), entry.kinds, entry.cloud)
            for lives in by_kind.values()
            for live, entry in lives.items()
            if live.body is not None
        ]

    def _place(self, planner: Planner) -> bool:
        matches = [item for item in planner.decisions if address_hash(item.address) in self._unplaced]
        for decision in matches:
            self._take(
                address_hash(decision.address), decision.address, decision.node.type, decision.node.target
            )
        return bool(matches)

    def _take(
        self, hashed: str, address: str, declared: type[AnyResource] | None, target: TargetKey = None
    ) -> None:
        """The newest at an address is its current object, unless a recorded one still exists."""
        if (recorded := self._tracker.current(address)) and not recorded.exists:
            recorded.record.current = False
            self._session.unsaved.append(recorded.record)
        found = sorted(self._unplaced.pop(hashed), key=lambda entry: entry.age, reverse=True)
        # Regions can share a service, which then shows one object to each.
        found.sort(key=lambda entry: entry.cloud is not self._session.targets.at(target))
        found = [
            entry
            for at, entry in enumerate(found)
            if entry.marked.id not in (f.marked.id for f in found[:at])
        ]
        tokens = [entry.marked.marker.token for entry in found]
        for entry in found:
            marked, marker = entry.marked, entry.marked.marker
            if tokens.count(marker.token) > 1:
                # A copy of an object can inherit its marker, and then nothing tells which is ours.
                self._tracker.notice(
                    f"{address}: {marked.id} is left alone, since another object has its marker"
                )
                continue
            kind = declared if declared and declared in entry.kinds else entry.kinds[0]
            policy = Policy.RETAIN if marker.retain else Policy.DELETE
            arguments = address, kind, entry.cloud, marked.id, marked.body
            self._taken.append(take_over(self._tracker, *arguments, token=marker.token, policy=policy))

    def _guess_address(self, hashed: str) -> str:
        """From the object's name, where that was generated or repeats the address. The hash proves a guess."""
        names = (str(entry.marked.body.get("name")) for entry in self._unplaced[hashed])
        guesses = (guess for name in names for guess in _addresses_in(name, self._session.key.name))
        return next((guess for guess in guesses if address_hash(guess) == hashed), stand_in_address(hashed))

    def _take_orphans(self, parts: list[_Found]) -> None:
        """Helpers whose object is gone or never came to be. The others go with their object."""
        tokens = {tracked.record.token for tracked in self._tracker.all_objects()}
        for entry in parts:
            marked, kind = entry.marked, entry.kinds[0]
            if marked.marker.token in tokens:
                continue
            address, cloud, token = (
                stand_in_address(marked.marker.address),
                entry.cloud,
                marked.marker.token,
            )
            owners = (each for each in type_index.all_types().values() if issubclass(each, WithHelpers))
            for owner in owners:
                if (memo := owner.memo_from_helper(marked)) is not None:
                    self._taken.append(
                        take_over(self._tracker, address, owner, cloud, token, {}, token=token)
                    )
                    self._taken[-1].live.memo.update(memo)
                    break
            else:
                if kind.holds or marked.body.get("device_id"):
                    self._tracker.notice(
                        f"{marked.id} is left alone: it served an object that is not in the stack"
                    )
                else:
                    self._taken.append(take_over(self._tracker, address, kind, cloud, marked.id, marked.body))

    def _shape_groups(self, planner: Planner) -> bool:
        """A group that has lost a member has a gap in its numbers, and one that was scaled has another size."""
        shaped = False
        for address, item in planner.items.items():
            is_group = isinstance(item, Expanded) and item.scope.type_name in GROUPS
            if (
                not (isinstance(item, Expanded) and is_group and item.expansion)
                or address in self._tracker.scopes
            ):
                continue
            members = [member.address for member in item.expansion.items]
            if not members:
                continue
            insides = [other.removeprefix(members[0]) for other in planner.items if _is_in(other, members[0])]
            present = [
                number
                for number in range(len(members) + MEMBERS_SOUGHT)
                if any(
                    address_hash(f"{address}{SEPARATOR}{number}{end}") in self._unplaced for end in insides
                )
            ]
            if not present:
                continue
            gaps = [str(number) for number in sorted(set(range(present[-1])) - set(present))]
            state = {"removed": gaps[: max(0, present[-1] + 1 - len(members))], "size": present[-1] + 1}
            record = Record(address, item.scope.type_name, f"scope:{address}", Phase.SCOPE, id=item.id)
            record.memo = {"state": state}
            self._tracker.scopes[address] = record
            self._session.unsaved.append(record)
            shaped = True
        return shaped

    def guard_strays(self, work_plan: engine.WorkPlan) -> dict[str, str]:
        """A first apply looks for a namesake only among its own types, so objects of others may be a colleague's."""
        declared = {_collection(decision.node.type) for decision in work_plan.planner.decisions}
        return {
            tracked.record.address: "though it may be of a colleague's stack of this name, as the template has none of its type"
            for tracked in self._taken
            if tracked.exists
            and tracked.policy is not Policy.RETAIN
            and tracked in work_plan.conflicts.leaving
            and _collection(type(tracked.resource)) not in declared
            and tracked.record.token
            == getattr(Recoverable.of(tracked.resource).marker_of(tracked.live.found), "token", None)
        }

    def guard_secrets(self, work_plan: engine.WorkPlan) -> dict[str, str]:
        """Names each generated secret that is lost. Gives what would be replaced for it, with the reason."""
        items, flow, guarded = work_plan.planner.items, _Flow(work_plan.planner), {}
        taken = {tracked.record.address for tracked in self._taken}
        for address, item in items.items() if taken else ():
            if not (isinstance(item, Decision) and keeps_secrets(item.node.type)):
                continue
            if item.action is Action.CREATE:
                users = sorted(flow.reached_from(address) & taken)
                notice = f"{address}: its generated secret cannot be recovered, so a new one is made"
                self._tracker.notice("; ".join((notice, *(_fate(user, items.get(user)) for user in users))))
                for user in users:
                    decision = items.get(user)
                    if isinstance(decision, Decision) and decision.action in (Action.REPLACE, Action.REBUILD):
                        guarded[user] = f"and it depends on the lost secret of {address}"
            elif address in taken:
                self._tracker.notice(f"{address}: a secret that was generated for it cannot be recovered")
        return guarded


def _fate(address: str, item: Decision | Expanded | None) -> str:
    """Of an object that was given a secret which is now made anew."""
    if not isinstance(item, Decision):
        return f"{address} may hold the old one"
    if item.old or any(has_unknown(diff.after) for diff in item.diffs.values()):
        return f"{address} is given the new one, as the plan shows"
    loss = item.keep and item.keep.loss()
    return f"{address} may hold the old one until it is replaced" + (f", which erases {loss}" if loss else "")


def _collection(kind: type[AnyResource]) -> object:
    return getattr(kind, "api", kind)


def _is_in(address: str, scope: str) -> bool:
    return (address + SEPARATOR).startswith(scope + SEPARATOR)


class _Flow:
    """Where a value can end up: through things that only compute, and into and out of nested templates."""

    def __init__(self, planner: Planner) -> None:
        self._items = planner.items
        self._users: dict[str, list[str]] = defaultdict(list)
        self._members: dict[str, list[str]] = defaultdict(list)
        for address, item in planner.items.items():
            self._members[parent_address(address)].append(address)
            for other in item.requires:
                self._users[other].append(address)

    def reached_from(self, start: str) -> set[str]:
        found: set[str] = set()
        pending = [start]
        while pending:
            source = pending.pop()
            reached = list(self._members.get(source, ()))
            while source:
                reached += self._users.get(source, ())
                source = parent_address(source)
            for address in set(reached) - found:
                found.add(address)
                if isinstance(item := self._items[address], Expanded) or item.node.type.local:
                    pending.append(address)
        return found


def _addresses_in(name: str, stack: str) -> Iterator[str]:
    yield name
    stem = re.sub(r"-[0-9a-f]{10}$", "", name)[len(stack) + 1 :]
    first, *words = stem.split("-")
    for joints in itertools.islice(itertools.product("-" + SEPARATOR, repeat=len(words)), 1024):
        yield first + "".join(joint + word for joint, word in zip(joints, words, strict=True))
