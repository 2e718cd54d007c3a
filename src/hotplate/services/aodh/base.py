"""What all alarms have in common. The fields that a type adds are its rule."""

import builtins
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource, on_wire
from hotplate.cloud.markers import InText
from hotplate.cloud.rest import Rest
from hotplate.model.coerce import Complaint
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import Field, Shape, option, updates
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.markers import generated_name
from hotplate.model.values import Json
from . import AODH
from .actions import STATES, actions_field, called, queue_url, queues_field, split

DESCRIPTION = InText()
OPERATORS = ("lt", "le", "eq", "ne", "ge", "gt")


class _Alarms(Rest):
    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        """The project's, of every type. They come bare and all at once."""

        async def ask() -> "builtins.list[Json]":
            bodies: object = await self.on(cloud).get(self.path)
            if not isinstance(bodies, list):
                raise OperationError("Aodh answered GET /alarms without a list")
            return [*map(self.unwrap, bodies)]

        return await cloud.together(self, ask)


class TimeConstraint(Shape):
    name: str = option(required=True)
    start: str = option(required=True, doc="A cron expression.")
    duration: int = option(required=True, min=0, doc="In seconds.")
    timezone: str = option(doc="Such as Europe/Paris.")
    description: str = option()


def _as_given(constraints: list[Json]) -> list[Json]:
    """Without what Aodh fills in."""
    return [
        {
            key: value
            for key, value in each.items()
            if value not in ("", f"Time constraint at {each['start']} lasting for {each['duration']} seconds")
        }
        for each in constraints
    ]


class Alarm(RestResource):
    api = _Alarms(AODH, "alarms", is_wrapped=False, id_key="alarm_id", marker=DESCRIPTION)
    alarm_type: ClassVar[str]

    description: str | None = updates()
    enabled: bool = updates(True)
    severity: str = updates("low", choices=("low", "moderate", "critical"))
    repeat_actions: bool = updates(True, doc="Act at every evaluation, and not only when the state changes.")
    alarm_actions: list[str] = actions_field("it goes off")
    ok_actions: list[str] = actions_field("all is well")
    insufficient_data_actions: list[str] = actions_field("it cannot tell")
    alarm_queues: list[str] = queues_field("it goes off")
    ok_queues: list[str] = queues_field("all is well")
    insufficient_data_queues: list[str] = queues_field("it cannot tell")
    time_constraints: list[TimeConstraint] = updates(
        normal=_as_given,
        read=lambda body: _as_given(body["time_constraints"]),
        doc="It is evaluated only within these.",
    )

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        return [body for body in await cls.api.list(cloud) if body["type"] == cls.alarm_type]

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return await cls.listing(target, None, None) if await AODH.on(target).is_offered() else []

    def check(self) -> Iterable[Complaint]:
        for name in (f"{state}_actions" for state in STATES):
            for at, url in enumerate(self.raw.get(name) or ()):
                if url and isinstance(url, str) and ":" not in url:
                    yield Complaint((name, at), "must be a URL, such as a scaling policy's alarm_url")

    def read_field(self, field: Field, live: Remote) -> Any:
        state, _, part = field.name.rpartition("_")
        if state in STATES:
            key = f"{state}_actions"
            actions, queues = split(live.found.get(key) or (), self.raw.get(key) or ())
            return actions if part == "actions" else queues
        if field.name in Alarm.fields:
            return super().read_field(field, live)
        rule = live.found.get(f"{self.alarm_type}_rule") or {}
        return field.read(rule) if field.read and rule else rule.get(field.wire)

    def health(self, live: Remote) -> Health:
        actual = live.found["type"]
        return Health() if actual == self.alarm_type else Health(Condition.BROKEN, f"its type is {actual}")

    def status(self, live: Remote) -> str:
        return str(live.found["state"])

    def show(self, live: Remote) -> Json:
        hidden = [f"{state}_actions" for state in STATES]
        return {key: value for key, value in super().show(live).items() if key not in hidden}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        """Aodh's own answer is a 401, as if the login had failed."""
        for name in (f"{state}_actions" for state in STATES if not live.cloud.is_admin):
            if any(url.startswith(("log:", "test:")) for url in called(self.raw.get(name) or ())):
                raise Refused(f"{name}: Aodh takes the schemes log and test only from an administrator")

    def rule(self, values: Json) -> Json:
        """`values` are those of the type's own fields."""
        return on_wire(type(self), values)

    def _document(self, values: Json) -> Json:
        given = {name: value for name, value in values.items() if value is not None}
        body = on_wire(Alarm, {name: value for name, value in given.items() if name in Alarm.fields})
        for state in STATES:
            queues = map(queue_url, given.get(f"{state}_queues", ()))
            body[f"{state}_actions"] = called([*given.get(f"{state}_actions", ()), *queues])
        rule = self.rule({name: value for name, value in given.items() if name not in Alarm.fields})
        return {**body, "type": self.alarm_type, f"{self.alarm_type}_rule": rule}

    def request_body(self, live: Remote) -> Json:
        assert live.marker
        name = generated_name(live.stack, live.address, live.marker.token)
        description = DESCRIPTION.marked(self.description, live.marker)
        return {**self._document(self.raw), "name": name, "description": description}

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await self._rewrite(live, {name: diff.after for name, diff in diffs.items()}, {})

    async def put(self, live: Remote, body: Json) -> None:
        await self._rewrite(live, {}, body)

    async def _rewrite(self, live: Remote, changed: Json, beside: Json) -> None:
        """A PUT resets whatever it leaves out, even the state, which changes by itself."""
        if body := await self.api.get(live.cloud, live.id):
            live.body = body
        values = {name: self.read_field(field, live) for name, field in self.fields.items()} | changed
        kept = {key: live.found[key] for key in ("name", "state")}
        kept["description"] = DESCRIPTION.marked(values["description"], self.marker_of(live.found))
        live.body = await self.api.put(live.cloud, live.id, self._document(values) | kept | beside)


class ThresholdAlarm(Alarm):
    threshold: float = updates(required=True)
    comparison_operator: str = updates("eq", choices=OPERATORS, doc="How the value is compared with it.")
