"""Recovering what carries no marker. It is taken only if it is tied to an object that does."""

import json
from collections.abc import Collection
from contextlib import suppress

from hotplate import engine
from hotplate.cloud import Cloud, Forbidden
from hotplate.cloud.collection import RestResource
from hotplate.cloud.namesakes import KnownByName
from hotplate.engine import Decision, Planner, declare, keeps_secrets, take_over
from hotplate.hot import type_index
from hotplate.model.abilities import Joining, Named, Recoverable
from hotplate.model.errors import Problem, Refused
from hotplate.model.fields import GENERATED
from hotplate.model.live import LiveObject
from hotplate.model.markers import digest, generated_name, stand_in_address
from hotplate.model.plan import Action
from hotplate.model.records import Policy, TargetKey
from hotplate.model.resource import AnyResource
from hotplate.model.tasks import gather
from hotplate.model.values import Json, NotKnownYet, has_unknown, leaves
from .session import Session

TOKEN_LENGTH = 10


class Unmarked:
    def __init__(self, session: Session, taken: list[engine.Tracked], imports: Collection[str]) -> None:
        self._imports = imports  # the addresses whose objects the user has named
        self._session = session
        self._tracker = session.tracker
        self._taken = taken
        self._tried: set[str] = set()

    async def take(self, planner: Planner) -> bool:
        """Links, key pairs and the like that the template declares. Says whether there were any."""
        before = len(self._taken)
        await gather(*map(self._look_for, self._sought(planner)))
        return len(self._taken) > before

    def _sought(self, planner: Planner) -> list[Decision]:
        return [d for d in _missing(planner) if not (d.node.type.local or d.address in self._imports)]

    async def _look_for(self, decision: Decision) -> None:
        assert decision.wanted
        resource, address = decision.wanted.resource, decision.address
        live = self._tracker.live(resource, self._session.targets.at(decision.node.target), address)
        is_nameless = _has_generated_name(type(resource)) and "name" not in decision.wanted.declared
        if address in self._tried or (has_unknown(resource.raw) and not is_nameless):
            return
        self._tried.add(address)
        with suppress(NotKnownYet, NotImplementedError, Forbidden):
            if isinstance(resource, Joining):
                if self._mentions_ours(resource.raw):
                    await resource.locate_existing(live)
            elif is_nameless:
                bodies = [
                    body
                    for body in await self._listed(type(resource), live.target)
                    if self._is_named_for(body, address)
                ]
                if len(bodies) == 1 and bodies[0]["id"] not in await self._owned():
                    live.id, live.body = bodies[0]["id"], bodies[0]
            elif "name" in resource.raw:
                await Named.of(resource).find(live)
                live.body = live.body if live.body and self._is_tied(live) else None
        if live.body is not None:
            arguments = address, type(resource), live.target, live.id, live.body
            self._taken.append(take_over(self._tracker, *arguments, policy=decision.policy))

    async def take_the_rest(self, planner: Planner, targets: list[TargetKey]) -> None:
        """What the template does not name, but which would block a delete or be left behind."""
        for target in targets:
            await self._take_the_rest_of(planner, self._session.targets.at(target))

    async def _take_the_rest_of(self, planner: Planner, cloud: Cloud) -> None:
        known = {tracked.live.id for tracked in self._tracker.all_objects()}
        leaving = [t for t in self._taken if t.record.address not in planner.items and t.live.target is cloud]
        for kind, body in [*await self._with_generated_names(cloud), *await self._links(leaving, cloud)]:
            if body["id"] not in known:
                known.add(body["id"])
                arguments = stand_in_address(digest(body["id"])), kind, cloud, body["id"], body
                self._taken.append(take_over(self._tracker, *arguments))

    async def _with_generated_names(self, cloud: Cloud) -> list[tuple[type[AnyResource], Json]]:
        start = len(generated_name(self._session.key.name, "", "")) - 1
        return [
            (kind, body)
            for kind in type_index.all_types().values()
            if not kind.is_markable and _has_generated_name(kind)
            for body in await self._listed(kind, cloud)
            if self._is_named_for(body, str(body["name"])[start : -TOKEN_LENGTH - 1])
            and self._mentions_ours(body)
        ]

    async def _links(
        self, leaving: list[engine.Tracked], cloud: Cloud
    ) -> list[tuple[type[AnyResource], Json]]:
        """Those that would keep these from being deleted."""
        doomed = [tracked.live for tracked in leaving if tracked.record.policy is Policy.DELETE]
        links = [
            kind(inputs)
            for kind in type_index.all_types().values()
            if issubclass(kind, Joining)
            for inputs in await kind.blocking(cloud, doomed)
        ]
        lives = [self._tracker.live(link, cloud, "") for link in links]
        await gather(*(Joining.of(live.resource).locate_existing(live) for live in lives))
        return [(type(live.resource), {**live.body, "id": live.id}) for live in lives if live.body]

    async def compute(self, planner: Planner) -> bool:
        """What exists only in the state, but for secrets. If every object is there, all waits are over too."""
        is_whole = all(item.node.type.local for item in planner.decisions if item.action is Action.CREATE)
        before = len(self._taken)
        for decision in _missing(planner):
            assert decision.wanted
            wanted, kind = decision.wanted, decision.node.type
            learnt = [
                name for name, entry in kind.attributes.items() if entry.method and not entry.from_inputs
            ]
            if (
                not kind.local
                or keeps_secrets(kind)
                or not (is_whole or (kind.attributes.keys() - {"show"} and not learnt))
            ):
                continue
            tracked = take_over(
                self._tracker,
                decision.address,
                kind,
                self._session.targets.at(decision.node.target),
                "",
                {},
                policy=decision.policy,
            )
            tracked.record.id = tracked.live.id = tracked.record.token
            declare(tracked, wanted)
            self._taken.append(tracked)
            await Recoverable.of(tracked.resource).recall(tracked.live)
            if learnt and not tracked.live.memo:
                self._tracker.notice(
                    f"{decision.address}: it is taken as done, but its {', '.join(learnt)} is lost"
                )
        return len(self._taken) > before

    async def report(self, planner: Planner) -> None:
        """Refuses to make a second one of what may be the stack's own."""
        if not planner.items:
            self._tracker.notice("what cannot carry a marker, such as a key pair, is left alone")
        missing = [each for each in self._sought(planner) if not issubclass(each.node.type, Joining)]
        found = await gather(*map(self._namesakes, missing))
        if twins := {each.address: ids for each, ids in zip(missing, found, strict=True) if ids}:
            listed = "; ".join(f"{address}: {', '.join(ids)}" for address, ids in twins.items())
            entries = {address: ids[0] if len(ids) == 1 else "ID" for address, ids in twins.items()}
            message = (
                f"these have the names that the template gives, but no marker tells whose they are: {listed}"
            )
            hint = f"to take them, {_how_to_import(entries)}; if one is not this stack's, give yours another name"
            raise Refused([Problem(message, hint=hint)])
        for decision in missing:
            self._tracker.notice(
                f"{decision.address}: its type carries no marker, and no recovered object leads to one; "
                f"if it exists, {_how_to_import({decision.address: 'ID'})}"
            )

    async def _namesakes(self, decision: Decision) -> list[str]:
        """The ids of those that no stack in the state has, where the cloud would take the name again."""
        assert decision.wanted
        kind, name = decision.node.type, decision.wanted.resource.raw.get("name")
        if not issubclass(kind, KnownByName):
            return []
        ids = {
            body["id"]
            for body in await self._listed(kind, self._session.targets.at(decision.node.target))
            if body.get("name") == name or self._is_named_for(body, decision.address)
        }
        return sorted(ids - await self._owned()) if ids else []

    async def _owned(self) -> set[str]:
        stacks = (await self._session.other_stacks()).values()
        theirs = (record.id for records in stacks for record in records if not record.external)
        return {*theirs, *(tracked.live.id for tracked in self._tracker.all_objects())}

    async def _listed(self, kind: type[AnyResource], cloud: Cloud) -> list[Json]:
        if issubclass(kind, RestResource) and await kind.api.on(cloud).is_offered():
            with suppress(Forbidden):
                return await kind.listing(cloud, None, None)
        return []

    def _is_named_for(self, body: Json, address: str) -> bool:
        name = str(body.get("name"))
        token = name[-TOKEN_LENGTH:]
        is_token = not token.strip("0123456789abcdef")
        return is_token and name == generated_name(self._session.key.name, address, token)

    def _mentions_ours(self, value: Json) -> bool:
        ids = {tracked.live.id for tracked in self._tracker.all_objects() if tracked.resource.is_markable}
        return any(isinstance(leaf, str) and leaf in ids for leaf in leaves(value))

    def _is_tied(self, live: LiveObject) -> bool:
        kind = live.resource.kind
        return self._mentions_ours(live.found) or any(
            field.refers is kind and tracked.record.inputs.get(name) == live.id
            for tracked in (self._taken if kind else ())
            for name, field in tracked.resource.fields.items()
        )


def _how_to_import(entries: dict[str, str]) -> str:
    return f"keep --recover and add -e FILE, where FILE has `hotplate: {{imports: {json.dumps(entries)}}}`"


def _missing(planner: Planner) -> list[Decision]:
    return [
        decision
        for decision in planner.decisions
        if decision.action is Action.CREATE
        and not decision.node.type.is_markable
        and decision.address not in planner.tracker.objects
    ]


def _has_generated_name(kind: type[AnyResource]) -> bool:
    return "name" in kind.fields and kind.fields["name"].default is GENERATED
