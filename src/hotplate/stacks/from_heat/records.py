"""Records for a stack that Heat made, as if we had made it. It only reads."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from hotplate import engine, hot
from hotplate.engine import Decision, Expanded, Planner, fit, settle_records, survey, take_over
from hotplate.hot.schemas import SCALING_POLICY
from hotplate.model.abilities import Adoptable, Joining
from hotplate.model.errors import HotplateError, InputError, Problem, Refused, merged, same_kind
from hotplate.model.graph import Graph
from hotplate.model.live import HeatOrigin, LiveObject
from hotplate.model.markers import new_token
from hotplate.model.records import Phase, Record, StackRecord
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import Json, Secret, has_unknown
from ..session import Session
from .heat import HeatResource, HeatStack
from .retain_edits import drop_guard

HIDDEN = "******"
SCALED = ("OS::Heat::AutoScalingGroup", "OS::Heat::InstanceGroup")
AskSecret = Callable[[str], str]


async def translate(
    session: Session, heat: HeatStack, given: Mapping[str, Any], ask: AskSecret | None = None
) -> Session:
    """A session like this one, whose stack and tracker are Heat's stack. Nothing in it is stored yet."""
    context = replace(session.tracker.context, stack_id=heat.id)
    tracker = engine.Tracker(context, (), session.tracker.journal)
    source, hidden = await _source(session, heat, given, ask)
    origin = {"name": heat.name, "id": heat.id, "parameters": hidden}
    stack = StackRecord(session.key.name, heat.id, "applied", heat=origin)
    taken = replace(session, stack=stack, tracker=tracker, is_known=True, records=[], unsaved=[])
    for resource in heat.all_resources():
        if resource.nested and resource.type in SCALED:
            source = source.scaled(resource.address, len(resource.nested.resources))
    await gather(*(_add_scope(tracker, resource) for resource in heat.all_resources() if resource.nested))
    graph = taken.graph(source)
    stack.source = source.to_json()
    with session.cloud.reading_twice():
        await _Translation(taken, heat, graph, is_adopting=not session.stack.heat).run()
        if SCALING_POLICY in tracker.peers.by_type:
            from ..policies import note_adopted

            note_adopted(taken, await survey(tracker, graph))
    taken.unsaved += [*tracker.scopes.values(), *(tracked.record for tracked in tracker.all_objects())]
    return taken


async def _source(
    session: Session, heat: HeatStack, given: Mapping[str, Any], ask: AskSecret | None
) -> tuple["hot.Source", Json]:
    template, files, environment = await heat.inputs()
    environment = {
        key: environment.get(key) or {} for key in ("parameters", "parameter_defaults", "resource_registry")
    }
    drop_guard(environment["resource_registry"].get("resources") or {})
    hidden: Json = {}
    unanswered = []
    for values in (environment["parameters"], environment["parameter_defaults"]):
        for name in [name for name, value in values.items() if value == HIDDEN]:
            if name in given or name in hidden:
                values[name] = hidden[name] = hidden.get(name, given.get(name))
            elif ask:
                values[name] = hidden[name] = await session.runtime.in_caller(lambda: ask(name))  # noqa: B023
            else:
                unanswered.append(name)
    session.tracker.context.scrubber.learn([Secret(value) for value in hidden.values()])
    if unanswered:
        raise InputError(
            Problem(
                f"Heat does not reveal the hidden parameter '{name}'",
                hint=f"give it with --parameter-file {name}=FILE or --parameter",
            )
            for name in dict.fromkeys(unanswered)
        )
    return hot.load_from_heat(template, files, environment), hidden


async def _add_scope(tracker: engine.Tracker, resource: HeatResource) -> None:
    nested, address = resource.nested, resource.address
    assert nested
    state: Json = {"stack_name": nested.name}
    if resource.type in SCALED:
        state["members"] = [
            member.name for member in sorted(nested.resources, key=lambda member: member.created)
        ]
    elif resource.type == "OS::Heat::ResourceGroup":
        state["removed"] = sorted(map(str, await resource.attribute("removed_rsrc_list") or ()))
    record = Record(
        address, resource.type, f"scope:{address}", Phase.SCOPE, id=nested.id, memo={"state": state}
    )
    tracker.scopes[address] = record


class _Translation:
    def __init__(self, session: Session, heat: HeatStack, graph: Graph, *, is_adopting: bool) -> None:
        self._is_adopting = is_adopting
        self._cloud, self._tracker, self._graph = session.cloud, session.tracker, graph
        self._left = {resource.address: resource for resource in heat.all_resources() if not resource.nested}
        self._taken: list[engine.Tracked] = []

    async def run(self) -> None:
        while True:  # each object that is taken can make known the ends of a link, or the size of a group
            planner = await survey(self._tracker, self._graph)
            if planner.errors:
                raise _for_adoption(merged(planner.errors))
            count = len(self._left)
            await self._take(planner)
            if len(self._left) == count:
                break
        planner = await fit(self._tracker, self._graph, self._taken)
        self._refuse_the_rest(planner)
        await settle_records(self._tracker, self._graph, planner, self._taken)

    async def _take(self, planner: Planner) -> None:
        lives: dict[type[AnyResource], dict[LiveObject, Decision]] = defaultdict(dict)
        for decision in planner.decisions:
            kind, resource = decision.node.type, self._left.get(decision.address)
            if resource is None:
                continue
            if decision.node.external_id is not None:
                del self._left[decision.address]
                continue
            inputs = decision.wanted.resource if decision.wanted else self._as_written(planner, decision)
            if inputs and not (_is_link(kind) and (not decision.wanted or has_unknown(inputs.raw))):
                live = self._tracker.live(inputs, self._cloud, decision.address)
                live.id = new_token() if kind.local else resource.physical_id
                lives[kind][live] = decision
        await gather(*(_read(kind, list(group)) for kind, group in lives.items()))
        placed = [
            (live, self._place(live, decision))
            for group in lives.values()
            for live, decision in group.items()
        ]
        await gather(*(self._inherit(live.resource, tracked) for live, tracked in placed))

    @staticmethod
    def _as_written(planner: Planner, decision: Decision) -> AnyResource | None:
        """For one whose names no longer resolve, such as a server whose image has been deleted."""
        try:
            return planner.decider.inputs.check(decision.node).resource
        except HotplateError:
            return None

    def _place(self, live: LiveObject, decision: Decision) -> engine.Tracked:
        kind, address = decision.node.type, decision.address
        if live.body is None and live.id and self._is_adopting:
            Adoptable.of(live.resource).take_unmade(live)
        if live.body is None:
            self._tracker.notice(f"{address}: Heat has it, but the cloud does not; an apply creates it again")
            record = Record(address, kind.type_name, new_token(), Phase.READY, policy=decision.policy)
            if _is_link(kind):
                record.phase = Phase.LOST
                return engine.Tracked(record, live)
            record.id = live.id or "gone"
            return self._tracker.track(record, kind({}), self._cloud)
        tracked = take_over(
            self._tracker, address, kind, self._cloud, live.id, live.body, policy=decision.policy
        )
        tracked.live.memo.update(live.memo)
        if kind.local:
            tracked.live.body = tracked.live.memo
        self._taken.append(tracked)
        return tracked

    async def _inherit(self, inputs: AnyResource, tracked: engine.Tracked) -> None:
        resource = self._left.pop(tracked.record.address)
        try:
            if tracked.exists:
                await Adoptable.of(inputs).take_from_heat(
                    tracked.live, HeatOrigin(resource.name, resource.attribute)
                )
        except HotplateError as error:
            raise same_kind(
                error, (problem.at(address=resource.address) for problem in error.problems)
            ) from None

    def _refuse_the_rest(self, planner: Planner) -> None:
        if errors := [error for item in planner.items.values() for error in item.errors]:
            raise _for_adoption(merged([*planner.errors, *errors]))
        problems = []
        for address, resource in self._left.items():
            item = planner.items.get(address)
            if isinstance(item, Expanded):
                hint = "take it out of the template with deletion_policy Retain, and adopt it as a stack of its own"
                problems.append(Problem("Heat keeps it as a separate stack", address=address, hint=hint))
            elif item is None:
                message = f"Heat has this {resource.type}, but the template does not give it"
                hint = (
                    "update the stack in Heat, so that it matches its template; check any hidden parameters"
                )
                problems.append(Problem(message, address=address, hint=hint))
        if problems:
            raise Refused(problems)


def _is_link(kind: type[AnyResource]) -> bool:
    """Heat's id for one of these is its own invention, so it is found from its inputs."""
    return issubclass(kind, Joining)


async def _read(kind: Any, lives: list[LiveObject]) -> None:
    if _is_link(kind):
        await gather(*(Joining.of(live.resource).locate_existing(live) for live in lives))
    elif made := [live for live in lives if live.id]:
        await kind.read_all(made)


def _for_adoption(error: HotplateError) -> HotplateError:
    """The files are Heat's, so advice to give another environment cannot be followed here."""
    hint = (
        "take it out of Heat's stack first: update that with deletion_policy Retain for it, "
        "update it again without the resource, and then adopt"
    )
    problems = (replace(p, hint=hint) if "resource_registry" in (p.hint or "") else p for p in error.problems)
    return same_kind(error, problems)
