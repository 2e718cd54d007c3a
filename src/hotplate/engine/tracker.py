"""What is recorded and what was observed: everything that planning reads besides the graph."""

import asyncio
import shlex
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable
from dataclasses import field, replace
from typing import Any

from hotplate.model.abilities import Connected, Exclusive, Recoverable, Snapshottable
from hotplate.model.classes import dataclass
from hotplate.model.errors import HotplateError, OperationError, Problem, same_kind
from hotplate.model.graph import ancestry, matches_any, parent_address
from hotplate.model.live import UNDECLARED, Claim, Condition, LiveObject, OtherStacks
from hotplate.model.markers import Marker, address_hash, digest
from hotplate.model.peers import Peers
from hotplate.model.records import Event, Phase, Policy, Record, Target, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.scrub import Scrubber
from hotplate.model.tasks import gather
from hotplate.model.values import Json, NotKnownYet, conceal, conceal_paths
from .aliases import Aliases, readdress
from .journal import Journal
from .pauses import Pauses

PENDING: Any = object()


async def _as_written(target: Target) -> Target | None:
    return target


@dataclass
class Context:
    """What a run is about. Runs of named objects alone need only `connect`."""

    connect: Callable[[Any], Awaitable[Any]]  # gives the same target for the same TargetKey
    stack: str = ""
    stack_id: str = ""
    stack_hash: str = ""
    find_type: Callable[[str], type[AnyResource] | None] = lambda name: None
    on_event: Callable[[Event], None] = lambda event: None
    scrubber: Scrubber = field(default_factory=Scrubber)
    dry_run: bool = False  # no apply will follow, so guards are asked while planning
    stop: asyncio.Event = field(default_factory=asyncio.Event)  # once set, nothing new starts
    other_stacks: OtherStacks | None = None
    pauses: Pauses = field(default_factory=Pauses)
    region: str = ""  # the stack's own
    place: Callable[[Target], Awaitable[Target | None]] = _as_written  # gives one as records have it
    key_of: Callable[[Any], Target | None] = lambda connection: None  # the inverse of `connect`

    def hash_at(self, target: TargetKey) -> str:
        """For markers. Another region may have a stack of this name of its own."""
        return digest(self.stack_hash, self.region) if isinstance(target, Target) else self.stack_hash


@dataclass(eq=False)
class Tracked:
    """A record, and its object as last seen."""

    record: Record
    live: LiveObject
    declared_policy: Policy | None = field(default=None, kw_only=True)  # outranks the recorded one
    landed_late: bool = field(default=False, kw_only=True)
    is_new: bool = field(default=False, kw_only=True)  # this run made it
    outdated: bool = False  # it was written to after `live.body` was read

    @property
    def resource(self) -> AnyResource:
        resource: AnyResource = self.live.resource
        return resource

    @property
    def exists(self) -> bool:
        return self.live.body is not None

    @property
    def condition(self) -> Condition:
        return self.resource.health(self.live).condition

    @property
    def was_usable(self) -> bool:
        """Nobody can have stored anything on one that never worked, or on a duplicate that landed late."""
        if not self.exists or self.landed_late:
            return False
        return self.record.phase is Phase.READY or self.condition is Condition.READY

    @property
    def lacks_marker(self) -> bool:
        """Whether it could be given one, and has none."""
        resource = self.resource
        can_have_one = resource.is_markable and not (resource.marker_is_permanent or self.record.external)
        return can_have_one and self.exists and not Recoverable.of(resource).marker_of(self.live.found)

    @property
    def left_alone(self) -> list[str]:
        """The fields that need not be as recorded."""
        return [*self.record.memo.get(UNDECLARED, ()), *self.record.ignored]

    def holdings(self) -> list[Claim]:
        return list(Exclusive.of(self.resource).holdings(self.live))

    def can_release(self, claim: Claim) -> bool:
        return Exclusive.of(self.resource).can_release(self.live, claim)

    def can_set_aside(self, claim: Claim) -> bool:
        return Exclusive.of(self.resource).can_set_aside(self.live, claim)

    def uses(self) -> set[str]:
        return set(Connected.of(self.resource).uses(self.live))

    def known_as(self) -> Iterable[str]:
        return Connected.of(self.resource).known_as(self.live)

    @property
    def fate(self) -> str:
        """Of one that no longer exists."""
        return self.live.supplanted or "it was deleted outside Hotplate"

    def loss(self, successor: AnyResource | None = None) -> str | None:
        """What cannot be made again if it leaves now."""
        resource = self.resource
        if self.record.temporary:
            is_at_stake = False
        elif resource.holds_in_state:
            is_at_stake = self.record.phase is Phase.READY
        elif not self.was_usable or self.condition is Condition.VANISHING:
            is_at_stake = False
        elif self.policy is Policy.SNAPSHOT:
            is_at_stake = not Snapshottable.of(resource).snapshot_is_whole(self.live)
        else:
            is_at_stake = self.policy is Policy.DELETE
        try:
            return resource.loss(self.live, successor) if is_at_stake and not self.record.external else None
        except NotKnownYet:
            return resource.holds

    @property
    def policy(self) -> Policy:
        """What becomes of it if it leaves now."""
        if self.record.external:
            return Policy.RETAIN
        return (self.declared_policy or self.record.policy) if self.was_usable else Policy.DELETE


class Tracker:
    """Planning does no I/O. What it wants to know it `ask`s, and it runs again once that is answered."""

    def __init__(
        self, context: Context, records: Iterable[Record] = (), journal: Journal | None = None
    ) -> None:
        self.context = context
        self.journal = journal or Journal()
        self.objects: dict[str, list[Tracked]] = {}  # by address
        self.scopes: dict[str, Record] = {}
        self.notices: list[str] = []
        self.peers = Peers()
        self.batches_done: Counter[str] = Counter()  # by group, in the rounds of this run
        self.origins: dict[str, Json] = {}  # in a restore, by address. See `LiveObject.origin`.
        self.listener_failure: HotplateError | None = None  # `on_event` raised, so the run stops
        self.excludes: Collection[str] = ()  # patterns. Another target is not asked about what they cover.
        self.unread: list[Record] = []  # the records that were set aside for that, and are in no plan
        self._unobserved = list(records)
        self._loaded_at = {record: record.address for record in self._unobserved}
        self._answers: dict[tuple[Hashable, ...], Any] = {}
        self._asking: dict[Hashable, asyncio.Future[None]] = {}

    def all_objects(self) -> list[Tracked]:
        return [tracked for group in self.objects.values() for tracked in group]

    def current(self, address: str) -> Tracked | None:
        return next((tracked for tracked in self.objects.get(address, ()) if tracked.record.current), None)

    def members(self) -> dict[str, dict[str, Any]]:
        """For each scope, what `get_resource` last gave for each of its recorded members."""
        members: dict[str, dict[str, Any]] = defaultdict(dict)
        for address, scope in self.scopes.items():
            members[parent_address(address)][address] = scope.memo.get("reference", scope.id)
        for address in self.objects:
            if tracked := self.current(address):
                members[parent_address(address)][address] = tracked.record.id
        return members

    # Records

    def marker(self, record: Record) -> Marker:
        retain = record.policy is Policy.RETAIN
        address = self.journal.aliases.to_stored(record.address)
        return Marker(self.context.hash_at(record.target), address_hash(address), record.token, retain)

    def see_as(self, aliases: Aliases) -> None:
        """From now on, records have the addresses that they had before these moves. The journal undoes that."""
        earlier, self.journal.aliases = self.journal.aliases, aliases
        if earlier == aliases:
            return
        objects = self.all_objects()
        for record in [
            *self._unobserved,
            *self.unread,
            *self.scopes.values(),
            *(tracked.record for tracked in objects),
        ]:
            readdress(record, lambda address: aliases.to_template(earlier.to_stored(address)))
        self.index_again()

    def former_addresses(self) -> dict[str, str]:
        """For each address of this run, the one that `show` gave the object before it, if that is another."""
        return {record.address: was for record, was in self._loaded_at.items() if record.address != was}

    def index_again(self) -> None:
        """After records have changed their addresses."""
        objects = self.all_objects()
        self.scopes, self.objects = {record.address: record for record in self.scopes.values()}, {}
        for tracked in objects:
            tracked.live.address = tracked.record.address
            self.objects.setdefault(tracked.record.address, []).append(tracked)

    def restore_from(self, origins: dict[str, Json]) -> None:
        self.origins = origins
        for tracked in self.all_objects():
            tracked.live.origin = origins.get(tracked.record.address)

    def live(self, resource: AnyResource, target: Any, address: str) -> LiveObject:
        """A handle on an object that has no record."""
        return resource.live_class(
            resource,
            target,
            stack=self.context.stack,
            stack_id=self.context.stack_id,
            address=address,
            neighbours=self._neighbours,
            recorded=lambda: (tracked.live for group in self.objects.values() for tracked in group),
            peers=self.peers,
            other_stacks=self.context.other_stacks,
            origin=self.origins.get(address),
            report=lambda message: self.emit(Event(address, "", "progress", message), keep=False),
            warn=lambda message: self.notice(f"{address}: {message}"),
        )

    def _neighbours(self) -> list[LiveObject]:
        return [tracked.live for tracked in self.all_objects() if tracked.record.current and tracked.exists]

    def track(self, record: Record, resource: AnyResource, target: Any) -> Tracked:
        live = self.live(resource, target, record.address)
        live.id, live.memo, live.metadata = record.id, record.memo, record.metadata
        live.marker = None if record.external else self.marker(record)
        live.was_ready, live.is_temporary = record.phase is Phase.READY, record.temporary
        tracked = Tracked(record, live)

        async def save() -> None:
            self.save(tracked)
            await self.journal.flush()

        live.save = save
        self.objects.setdefault(record.address, []).append(tracked)
        return tracked

    def save(self, tracked: Tracked) -> None:
        record, live = tracked.record, tracked.live
        record.id, record.memo = live.id, live.memo
        if record.id and record.phase is Phase.INTENT:
            record.phase = Phase.CREATING
        self.journal.put(record)

    def forget(self, tracked: Tracked) -> None:
        if tracked not in (group := self.objects.get(tracked.record.address, [])):
            return
        group.remove(tracked)
        if not group:
            del self.objects[tracked.record.address]
        self.journal.drop(tracked.record)

    def emit(self, event: Event, *, keep: bool = True) -> None:
        event = replace(event, message=self.context.scrubber.text(event.message))
        if keep:
            self.journal.note(event)
        try:
            if not self.listener_failure:
                self.context.on_event(event)
        except Exception as error:
            cause = self.context.scrubber.text(f"{type(error).__name__}: {error}")
            self.listener_failure = OperationError(f"progress could not be reported: {cause}")
            self.context.stop.set()

    def notice(self, text: str) -> None:
        if (text := self.context.scrubber.text(text)) not in self.notices:
            self.notices.append(text)

    # Observing

    async def load(self) -> None:
        """Take in the records, without reading their objects."""
        records, self._unobserved = self._unobserved, []
        self.unread += filter(self._is_excluded, records)
        records = [record for record in records if not self._is_excluded(record)]
        keys = list({record.target: None for record in records if record.phase is not Phase.SCOPE})
        connecting = (self._reaching(key, self.context.connect(key), records) for key in keys)
        targets = dict(zip(keys, await gather(*connecting), strict=True))
        for record in records:
            if record.phase is Phase.SCOPE:
                self.scopes[record.address] = record
                continue
            kind = self.context.find_type(record.type)
            if kind is None:
                raise OperationError(
                    f"{record.address} is recorded as {record.type}, which this installation does not know",
                    hint="install the package, or the version of Hotplate, that provides it",
                )
            if record.secret_paths:
                self.context.scrubber.learn(conceal_paths(record.inputs, record.secret_paths))
            generated = (record.memo.get(name) for name, entry in kind.attributes.items() if entry.secret)
            self.context.scrubber.learn([conceal(value) for value in generated])
            self.track(record, kind(record.inputs), targets[record.target])

    def _is_excluded(self, record: Record) -> bool:
        if record.target is None or record.phase is Phase.SCOPE:
            return False
        holders = ancestry(parent_address(record.address) or record.address)
        return any(matches_any(holder, self.excludes) for holder in holders)

    async def _reaching(self, target: TargetKey, work: Awaitable[Any], records: Iterable[Record]) -> Any:
        """A failure in another target says which it is, and how to go on without it."""
        try:
            return await work
        except HotplateError as error:
            if not isinstance(target, Target):
                raise
            objects = (r for r in records if r.target == target and r.phase is not Phase.SCOPE)
            holders = {parent_address(record.address) or record.address for record in objects}
            tops = sorted(at for at in holders if holders.isdisjoint(ancestry(parent_address(at))))
            flags = shlex.join(word for top in tops for word in ("--exclude", top))
            last = Problem(
                f"nothing in {target} could be read", hint=f"plan and apply go on without it, given {flags}"
            )
            raise same_kind(error, [*error.problems, last]) from None

    async def observe(self) -> None:
        """Read every recorded object, a type at a time and all types side by side."""
        await self.load()
        self._answers = {key: value for key, value in self._answers.items() if key[0] in ("name", "target")}
        by_type: dict[tuple[type[AnyResource], TargetKey], list[LiveObject]] = defaultdict(list)
        unconfirmed = []
        for tracked in self.all_objects():
            tracked.outdated = False
            if tracked.live.id:
                by_type[type(tracked.resource), tracked.record.target].append(tracked.live)
            else:
                unconfirmed.append(tracked)
        records = [tracked.record for tracked in self.all_objects()]
        await gather(
            *(self._reaching(at, kind.read_all(lives), records) for (kind, at), lives in by_type.items()),
            *(self._reaching(each.record.target, self.locate(each), records) for each in unconfirmed),
        )

    async def locate(self, tracked: Tracked) -> bool:
        """Look for the object of a create whose result was never recorded."""
        live, record = tracked.live, tracked.record
        if not tracked.resource.local:
            await Recoverable.of(tracked.resource).locate(live)
        if tracked.exists and self.is_also_tracked(tracked):
            live.body = None
        if not tracked.exists:
            live.id = ""
            return False
        tracked.landed_late = record.phase is Phase.LOST
        record.id, record.phase = live.id, Phase.CREATING
        return True

    def is_also_tracked(self, tracked: Tracked) -> bool:
        """Where the name is the id, an old record can name the object of a newer one."""
        return not tracked.resource.is_markable and any(
            other is not tracked
            and other.record.current
            and (other.record.type, other.record.id) == (tracked.record.type, tracked.live.id)
            and other.record.target == tracked.record.target
            for other in self.all_objects()
        )

    # Questions

    def answer(self, key: tuple[Hashable, ...]) -> Any:
        """The answer, or PENDING. Raises what the question raised."""
        answer = self._answers.get(key, PENDING)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def retract(self, key: tuple[Hashable, ...]) -> None:
        self._answers.pop(key, None)

    def retract_names(self, target: TargetKey) -> None:
        self._answers = {key: value for key, value in self._answers.items() if key[:2] != ("name", target)}

    async def ask(self, questions: dict[tuple[Hashable, ...], Callable[[], Awaitable[Any]]]) -> None:
        async def fetch(key: tuple[Hashable, ...], question: Callable[[], Awaitable[Any]]) -> None:
            try:
                self._answers[key] = await question()
            except (HotplateError, NotKnownYet) as error:
                self._answers[key] = error
            finally:
                del self._asking[key]

        for key, question in questions.items():
            if key not in self._asking and key not in self._answers:
                self._asking[key] = asyncio.ensure_future(fetch(key, question))
        await gather(*(self._asking[key] for key in questions if key in self._asking))
