"""One stack, opened: its cloud, its records and, for writing, its lock."""

import asyncio
import getpass
import os
import re
import socket
import time
import uuid
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hotplate import engine, hot
from hotplate.cloud import Cloud
from hotplate.cloud.connections import Clouds
from hotplate.hot import type_index
from hotplate.model.errors import (
    HotplateError,
    InputError,
    OperationError,
    Refused,
    closest,
    explained,
    same_kind,
)
from hotplate.model.graph import Graph
from hotplate.model.live import Marked
from hotplate.model.markers import digest
from hotplate.model.peers import SignalUrls
from hotplate.model.plan import Pause, Plan
from hotplate.model.records import Batch, Event, Record, StackKey, StackRecord, Target, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.scrub import Scrubber
from hotplate.model.values import Json, Secret, has_secret
from hotplate.runtime import Runtime
from hotplate.store import Store, Writer, open_store
from hotplate.store.seals import needs_key
from . import secrecy
from .search import Search
from .targets import Targets

if TYPE_CHECKING:
    from hotplate.cloud.callers import Caller

DESTROYED = "destroyed"  # the stack is kept only to look for creates that may yet land
PARTLY_APPLIED = "partly applied"


@dataclass(frozen=True)
class Settings:
    cloud: str | None = None
    state: str | os.PathLike[str] | None = None
    parallel: int | None = None
    sandbox_strict: bool = False
    lock_timeout: float = 0
    on_event: Callable[[Event], None] | None = None
    credentials: Json | None = field(default=None, repr=False)  # in place of an entry of clouds.yaml
    readers: tuple[str, ...] = ()  # the stacks that are waiting for this one's outputs
    on_pause: Callable[[Pause], bool] | None = None
    caller: "Caller | None" = None  # whose login is used, in place of that of `cloud`
    stack_id: str | None = None  # the one that it has, or gets if it is new


def settings_for(cloud: "str | Caller | None", *others: Any, **more: Any) -> Settings:
    if cloud is None or isinstance(cloud, str):
        return Settings(cloud, *others, **more)
    return replace(Settings(cloud.gate.cloud, *others, **more), caller=cloud)


@dataclass
class Session:
    runtime: Runtime
    clouds: Clouds
    cloud: Cloud
    targets: Targets
    store: Store
    key: StackKey
    stack: StackRecord
    tracker: engine.Tracker
    is_known: bool  # whether the state has this stack
    writer: Writer | None
    records: list[Record]  # as they were loaded
    phases: dict[str, float] = field(default_factory=dict)
    unsaved: list[Record] = field(default_factory=list)  # recovered, and stored once a plan is approved
    timed_out: bool = False
    is_fresh: bool = False  # the objects were read after the last write

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self.phases[phase] = self.phases.get(phase, 0) + time.monotonic() - began

    @property
    def source(self) -> "hot.Source | None":
        return hot.Source.from_json(self.stack.source) if self.stack.source else None

    def graph(self, source: "hot.Source") -> Graph:
        """From here on, the records have the addresses that this source gives them."""
        # What was made from OS::stack_name must not change because the stack was adopted under another name.
        name = self.stack.heat["name"] if self.stack.heat else self.key.name
        self.tracker.see_as(engine.Aliases(source.moves))
        context = hot.Context(name, self.stack.id, self.key.project, previous=self.source)
        graph = hot.build(source, context)
        self.tracker.peers.directives, self.targets.entries = graph.directives, graph.directives.clouds.values
        self.tracker.context.scrubber.learn(list(graph.secrets))
        return graph

    def stored_entries(self) -> Collection[str]:
        """Those of clouds.yaml that the stack's stored environments name."""
        return hot.directives_of(source).clouds.values() if (source := self.source) else ()

    @property
    def requests(self) -> dict[str, int]:
        return dict(sum((cloud.requests for cloud in self.clouds.opened), Counter[str]()))

    def recall_directives(self) -> None:
        """For an operation that builds no graph."""
        if source := self.source:
            self.tracker.peers.directives = hot.directives_of(source)

    def refuse_to_expose(self, source: "hot.Source | None" = None) -> None:
        """Before a write to a state that others can read. `source` is one that is about to be stored."""
        if not self.store.exposes_secrets:
            return
        records = [*self.records, *self.unsaved]
        if secrecy.is_held(self.stack, records) or (source and secrecy.is_given_or_made(source)):
            raise needs_key(self.store.backend.where)

    def with_notices(self, plan: Plan) -> Plan:
        scrub = self.tracker.context.scrubber.text
        return replace(plan, notices=tuple(dict.fromkeys((*map(scrub, self.clouds.notices), *plan.notices))))

    def set_status(self, status: str) -> None:
        self.stack.status, self.stack.updated = status, time.time()
        self.tracker.journal.put_stack(self.stack)

    async def require_known(self) -> None:
        if not self.is_known:
            gaps = await self.refuse_unrecorded()
            stacks = await self.store.stacks(self.key.project, self.key.region)
            hint = closest(self.key.name, (stack.name for stack in stacks if stack.status != DESTROYED))
            message = f"there is no stack '{self.key.name}' in this project and state"
            hint = hint or "`hotplate list` shows those that there are"
            error = OperationError(message, hint=hint)
            error.notices = tuple(map(self.tracker.context.scrubber.text, gaps))
            raise error

    async def unrecorded(
        self, search: Search | None = None, target: TargetKey = None
    ) -> list[tuple[type[AnyResource], Marked]]:
        """Objects in the cloud that are marked as this stack's, and that the state does not know.

        By default every type is searched, and every service must answer.
        """
        search = search or Search()
        scanned = await search.run(await self.targets.connect(target), self.tracker.context.hash_at(target))
        for gap in search.gaps:
            self.tracker.notice(gap)
        tokens = {tracked.record.token for tracked in self.tracker.all_objects()}
        found = [(kind, marked) for kind, marked in scanned if marked.marker.token not in tokens]
        # Records outrank markers, which a restore or a copy can bring to another stack's object.
        stacks = (await self.other_stacks()).values() if found else ()
        others = {record.id for records in stacks for record in records if not record.external}
        return [(kind, marked) for kind, marked in found if marked.id not in others]

    async def other_stacks(self, target: Target | None = None) -> dict[str, list[Record]]:
        """The records of the project's other stacks, by name. One that has another key is left out.

        With a `target`, they are the stacks whose own project and region that is.
        """
        found, cloud = {}, await self.targets.connect(target)
        for other in await self.store.stacks(cloud.project_id, cloud.region):
            if (key := StackKey(cloud.project_id, cloud.region, other.name)) != self.key:
                with suppress(Refused):
                    if stored := await self.store.load(key):
                        found[other.name] = stored.records
        return found

    async def settle_moves(self) -> None:
        """After a `move --to` that was cut short, an object is the other stack's if that has recorded it."""
        if not (leaving := [record for record in self.records if record.moving_to and not record.external]):
            return
        for name in {record.moving_to for record in leaving}:
            await self.store.load(replace(self.key, name=name))  # no answer without its key
        stacks = await self.other_stacks()
        for record in leaving:
            later = (
                name
                for name, records in stacks.items()
                if any(r.token == record.token and r.moves > record.moves for r in records)
            )
            record.moving_to = next(later, "")
            record.external = bool(record.moving_to)
        self.unsaved += leaving

    async def refuse_unrecorded(
        self, used: Collection[type[AnyResource]] = (), *, is_whole: bool = False, target: TargetKey = None
    ) -> list[str]:
        """Only the services of the `used` types must answer, and if they are the `whole` only they are asked.

        Gives the notices of what could not be searched.
        """
        await self.tracker.load()
        search = Search(used if is_whole else None, used)
        found = {
            marked.id
            for kind, marked in await self.unrecorded(search, target)
            if not (marked.marker.part or (marked.marker.retain and kind.marker_is_permanent))
        }
        if found:
            raise Refused(
                f"{target or 'the cloud'} holds {len(found)} object{'s' * (len(found) > 1)} of a stack named '{self.key.name}' "
                "that this state does not know; it may be a colleague's",
                hint="use their state with --state, pick another name, or take the stack over with --recover",
            )
        return search.gaps


class _OtherStacks:
    def __init__(self, session: Session, settings: Settings) -> None:
        self._session = session
        self._settings = replace(
            settings, on_event=None, stack_id=None, readers=(*settings.readers, session.key.name)
        )
        self._reading: dict[str, asyncio.Future[Json]] = {}

    async def find(self, name_or_id: str) -> str | None:
        stacks = await self._session.store.stacks(self._session.key.project, self._session.key.region)
        return next((s.name for s in stacks if name_or_id in (s.name, s.id) and s.status != DESTROYED), None)

    async def outputs(self, name: str) -> Json:
        if name in self._settings.readers:
            raise InputError(
                f"stacks read each other in a circle: {' -> '.join((*self._settings.readers, name))}"
            )
        if name not in self._reading:
            self._reading[name] = asyncio.ensure_future(self._read(name))
        return await self._reading[name]

    async def _read(self, name: str) -> Json:
        async with open_stack(name, self._settings, self._session.runtime) as other:
            if (source := other.source) is None:
                return {}
            graph, scrubber = other.graph(source), other.tracker.context.scrubber
            await other.tracker.observe()
            values = await engine.outputs(other.tracker, graph, graph.outputs)
        if self._session.store.exposes_secrets and has_secret(values):
            raise needs_key(self._session.store.backend.where)
        self._session.tracker.context.scrubber.learn(values)
        faults = {key: value for key, value in values.items() if isinstance(value, HotplateError)}
        return values | {key: same_kind(f, map(scrubber.problem, f.problems)) for key, f in faults.items()}


def check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_.-]{0,254}", name):
        hint = "start with a letter, and use only letters, digits and _ . -"
        raise InputError(f"{name!r} cannot be the name of a stack", hint=hint)
    return name


def holder() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container may run under a uid with no name
        user = str(os.getuid())
    return f"{user}@{socket.gethostname()} (pid {os.getpid()})"


def _journal(writer: Writer, runtime: Runtime) -> engine.Journal:
    """A run that can no longer record stops at once, and not just at its next step."""

    def fail(error: Exception) -> None:
        journal.failure = journal.failure or explained(error)
        runtime.stop.set()

    async def commit(batch: Batch) -> None:
        try:
            await writer.commit(batch)
        except Exception as error:
            fail(error)

    journal = engine.Journal(commit)
    writer.on_lost(fail)
    return journal


@asynccontextmanager
async def open_state(settings: Settings) -> AsyncIterator[tuple[Clouds, Cloud, Store]]:
    async with AsyncExitStack() as cleanup:
        clouds = Clouds(
            settings.parallel,
            settings.sandbox_strict,
            lent=settings.caller.login if settings.caller else None,
        )
        cleanup.callback(clouds.close)
        cloud = await clouds.connect(settings.cloud, settings.credentials)
        store = open_store(settings.state, cloud)
        cleanup.push_async_callback(store.close)
        yield clouds, cloud, store


@asynccontextmanager
async def open_stack(
    name: str,
    settings: Settings,
    runtime: Runtime,
    *,
    write: bool = False,
    brings_secrets: Callable[[], bool] = lambda: False,
) -> AsyncIterator[Session]:
    """Whatever error leaves it has been scrubbed of the stack's secrets."""
    scrubber, began = Scrubber(), time.monotonic()
    try:
        async with open_state(settings) as (clouds, cloud, store), AsyncExitStack() as cleanup:
            key = StackKey(cloud.project_id, cloud.region, check_name(name))
            if store.exposes_secrets and brings_secrets():  # even the lock is a write
                raise needs_key(store.backend.where)
            writer = await store.lock(key, holder(), settings.lock_timeout) if write else None
            if writer:
                cleanup.push_async_callback(writer.release)
            stored = await store.load(key)
            # Derived rather than random, so that a plan, its apply and a recovery all agree on it.
            new_id = uuid.uuid5(uuid.NAMESPACE_URL, f"hotplate:{key.project}/{key.region}/{name}")
            stack = stored.stack if stored else StackRecord(name, str(new_id))
            if settings.stack_id not in (None, stack.id):
                if stored and stack.status != DESTROYED:
                    raise Refused(f"another stack has the name '{name}' now")
                stack.id, stack.created = str(settings.stack_id), time.time()

            targets = Targets(clouds, cloud, settings.cloud, settings.credentials)
            context = engine.Context(
                targets.connect, name, stack.id, digest(key.project, name), type_index.find_type
            )
            context.region, context.place, context.key_of = key.region, targets.place, targets.key_of
            scrubber.learn(Secret(stack.secrets))
            context.scrubber, context.stop = scrubber, runtime.stop
            context.on_event = settings.on_event or context.on_event
            journal = _journal(writer, runtime) if writer else engine.Journal()
            cleanup.push_async_callback(journal.close)

            async def ask(pause: Pause) -> bool:
                on_pause = settings.on_pause
                return bool(on_pause and await runtime.in_caller(lambda: on_pause(pause)))

            context.pauses = engine.Pauses(stack.pauses, lambda: journal.put_stack(stack), ask)
            records = stored.records if stored else []
            tracker = engine.Tracker(context, records, journal)
            tracker.peers.signal_urls = SignalUrls(**stack.signal_urls) if stack.signal_urls else None
            is_known = stored is not None and stack.status != DESTROYED
            phases = {"log in and lock": time.monotonic() - began}
            session = Session(
                runtime, clouds, cloud, targets, store, key, stack, tracker, is_known, writer, records, phases
            )
            targets.entries = session.stored_entries
            context.other_stacks = _OtherStacks(session, settings)
            await session.settle_moves()
            yield session
    except HotplateError as error:
        error.problems = [scrubber.problem(problem) for problem in error.problems]
        raise
