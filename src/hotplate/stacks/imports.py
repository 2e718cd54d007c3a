"""Taking existing objects into a stack, in bulk. Nothing is stored or marked until a plan is approved."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

from hotplate import engine
from hotplate.cloud.lookup import is_uuid
from hotplate.engine import Decision, Planner, Tracked, fit, shown_id, survey, take_over
from hotplate.model.abilities import Joining
from hotplate.model.errors import HotplateError, InputError, Refused, closest, merged, same_kind
from hotplate.model.graph import SEPARATOR, Graph, Node, matches_any
from hotplate.model.live import LiveObject
from hotplate.model.plan import Action, Change, FieldChange
from hotplate.model.records import TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import NotKnownYet, has_unknown, leaves
from .going_back import IMPORTED
from .ownership import foreign_marker, other_owner
from .session import Session


async def pending(session: Session, graph: Graph, done: Mapping[str, str]) -> dict[str, str]:
    """The entries of `imports` that are neither among those `done` before, nor as the records already say."""
    tracker = session.tracker
    ids = {tracked.live.id for tracked in tracker.all_objects()}
    declared = {item.address for item in graph.items}

    def is_done(address: str, text: str) -> bool:
        if (current := tracker.current(address)) and current.exists:
            is_same = text in (current.live.id, current.record.inputs.get("name"))
            return is_same and (current.record.is_moved_away or not current.record.external)
        return text in ids and address.partition(SEPARATOR)[0] not in declared  # it has been renamed since

    entries = graph.directives.imports.items()
    new = {at: text for at, text in entries if done.get(at) != text}
    wanted = {at: text for at, text in new.items() if not is_done(at, text)}
    # A name means another object where its template now is.
    if named := [at for at in new if at not in wanted and SEPARATOR in at and not is_uuid(new[at])]:
        items = (await survey(tracker, graph)).items
        for address in named:
            decision, current = items.get(address), tracker.current(address)
            if isinstance(decision, Decision) and current and not decision.is_beside(current):
                wanted[address] = new[address]
    return wanted


def change_for(session: Session, tracked: Tracked, reason: str | None = None) -> Change:
    record, scrubber = tracked.record, session.tracker.context.scrubber
    shown = {
        "name": engine.shown_fields(tracked, scrubber).get("name"),
        "id": shown_id(tracked, scrubber),
        "protect": record.protected,
        "ignore": record.ignored,
    }
    fields = tuple(FieldChange(name, None, value) for name, value in shown.items() if value)
    return Change(
        record.address, record.type, Action.IMPORT, fields, shown_id(tracked, scrubber), reason=reason
    )


class Import:
    """The tracker must have observed. `wanted` has an id or a name for each address."""

    def __init__(self, session: Session, graph: Graph, wanted: Mapping[str, str]) -> None:
        self._session, self._tracker, self._graph = session, session.tracker, graph
        self._left = dict(wanted)
        self._others: set[tuple[str, str]] = set()  # links and the like carry no marker that would tell
        self._sought: set[str] = set()
        self._taken: list[Tracked] = []
        self._errors: list[HotplateError] = []

    async def run(self) -> list[Tracked]:
        """Also takes the links that the template declares on those objects, and that exist."""
        if not (self._session.is_known or self._session.unsaved):
            used = {item.type for item in self._graph.items if isinstance(item, Node)}
            await self._session.refuse_unrecorded(used)
        records = (record for stack in (await self._session.other_stacks()).values() for record in stack)
        self._others = {(record.type, record.id) for record in records if not record.external}
        with self._session.cloud.reading_twice():
            planner = await self._take_all()
            unopened = tuple(scope + SEPARATOR for scope in planner.deferred)
            for address in self._left:
                hint = closest(address, (other.address for other in planner.decisions))
                message = f"the template has no resource '{address}'"
                if matches_any(address, self._tracker.excludes) and address.startswith(unopened):
                    message, hint = (
                        f"{address} is excluded",
                        "leave out --exclude, or take it out of `imports`",
                    )
                self._fail(address, InputError(message, hint=hint or "declare it there first"))
            if self._errors:
                raise merged(self._errors)
            planner = await fit(self._tracker, self._graph, self._taken)
        for tracked in self._taken:
            record, decision = tracked.record, planner.items[tracked.record.address]
            # What cannot be read is taken to be as declared now, so that a later change to it shows.
            record.assumed = [name for name in record.assumed if name not in record.inputs]
            if isinstance(decision, Decision) and decision.wanted:
                record.protected, record.ignored = decision.wanted.protected, decision.wanted.ignored
            self._session.unsaved += [other.record for other in self._tracker.objects[record.address]]
        return self._taken

    async def _take_all(self) -> Planner:
        """Each object that is taken can make known the ends of a link, or the members of a group."""
        while True:
            planner = await survey(self._tracker, self._graph)
            if planner.errors:
                raise merged(planner.errors)
            named = [decision for decision in planner.decisions if decision.address in self._left]
            if (
                named := [decision for decision in named if not issubclass(decision.node.type, Joining)]
                or named
            ):
                await self._take_named(named)
            elif self._errors or not await self._take_links(planner):
                return planner

    def _fail(self, address: str, error: HotplateError) -> None:
        place = self._graph.directives.places.get(("imports", address))
        self._errors.append(same_kind(error, (p.at(place, address) if place else p for p in error.problems)))

    async def _take_named(self, decisions: list[Decision]) -> None:
        by_kind: dict[tuple[type[AnyResource], TargetKey], dict[LiveObject, Decision]] = defaultdict(dict)

        async def identify(decision: Decision) -> None:
            try:
                live = await self._handle(decision, self._left.pop(decision.address))
                by_kind[decision.node.type, decision.node.target][live] = decision
            except HotplateError as error:
                self._fail(decision.address, error)

        await gather(*map(identify, decisions))
        await gather(*(kind.read_all(list(lives)) for (kind, _), lives in by_kind.items()))
        for lives in by_kind.values():
            for live, decision in lives.items():
                self._take(decision, live)

    async def _handle(self, decision: Decision, text: str) -> LiveObject:
        session, kind, address = self._session, decision.node.type, decision.address
        if kind.local or decision.node.external_id:
            raise InputError(
                f"{address} has no object of its own in the cloud, so there is nothing to import"
            )
        if (recorded := self._tracker.current(address)) and recorded.exists and not recorded.record.external:
            place = recorded.record.target or "the stack's own region"
            if decision.is_beside(recorded):
                where = f", in {place}" if recorded.record.target else ""
                hint = f"to drop its record and leave it there, run: hotplate forget {session.key.name} {address}"
                raise Refused(f"{address} already has an object, {recorded.live.id}{where}", hint=hint)
            self._tracker.notice(
                f"{address}: this replaces {shown_id(recorded, self._tracker.context.scrubber)} in {place}, "
                "which the stack keeps until an apply removes it; no data is copied"
            )
        cloud = session.targets.at(decision.node.target)
        live = self._tracker.live(_link(decision) or kind({}), cloud, address)
        live.id = await kind.kind.resolve(cloud, text) if kind.kind and not is_uuid(text) else text
        return live

    async def _take_links(self, planner: Planner) -> bool:
        ids, count = {tracked.live.id for tracked in self._taken}, len(self._taken)

        async def seek(decision: Decision, link: AnyResource) -> None:
            self._sought.add(decision.address)
            live = self._tracker.live(link, self._session.targets.at(decision.node.target), decision.address)
            with suppress(NotKnownYet):
                await Joining.of(link).locate_existing(live)
            if live.body is not None:
                self._take(decision, live)

        new = (d for d in planner.changing if d.action is Action.CREATE and d.address not in self._sought)
        links = ((decision, _link(decision)) for decision in new)
        await gather(*(seek(d, link) for d, link in links if link and not ids.isdisjoint(leaves(link.raw))))
        return len(self._taken) > count

    def _take(self, decision: Decision, live: LiveObject) -> None:
        try:
            self._taken.append(self._checked(decision, live))
        except HotplateError as error:
            self._fail(decision.address, error)

    def _checked(self, decision: Decision, live: LiveObject) -> Tracked:
        tracker, cloud, kind, address = (
            self._tracker,
            live.target,
            decision.node.type,
            decision.address,
        )
        if live.body is None:
            raise InputError(f"there is no {kind.type_name} with the id '{live.id}'")
        project = live.body.get("project_id") or live.body.get("tenant_id") or live.body.get("owner")
        if project and project != cloud.project_id:
            raise Refused(
                f"{live.id} belongs to another project", hint="refer to it by name, or with external_id"
            )
        if recorded := tracker.current(address):
            recorded.record.current = False
        tracked = take_over(tracker, address, kind, cloud, live.id, live.body, policy=decision.policy)
        tracked.live.memo.update({**live.memo, IMPORTED: True})
        if owner := other_owner(tracker, tracked):
            if owner.live.id != live.id:
                raise Refused(f"the stack already has it, as a part of {owner.record.address}")
            hint = (
                f"to rename it, run: hotplate move {self._session.key.name} {owner.record.address} {address}"
            )
            raise Refused(f"the stack already has it, as {owner.record.address}", hint=hint)
        if foreign_marker(tracked) or (kind.type_name, live.id) in self._others:
            hint = f"to hand it over, run: hotplate move STACK ADDRESS --to {self._session.key.name}"
            raise Refused(f"another Hotplate stack has {live.id}", hint=hint)
        tracked.live.marker = None  # until it is written, or lists of the stack's objects would miss this one
        return tracked


def _link(decision: Decision) -> AnyResource | None:
    """Its inputs, if it is a link whose ends are known."""
    resource = decision.wanted.resource if decision.wanted else None
    return resource if isinstance(resource, Joining) and not has_unknown(resource.raw) else None
