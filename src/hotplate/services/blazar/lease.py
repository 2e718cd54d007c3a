from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.namesakes import KnownByName
from hotplate.model.abilities import Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.errors import InputError, Uncertain
from hotplate.model.fields import UNSET, Effect, Field, replaces, unordered, updates
from hotplate.model.live import Condition, Diff
from hotplate.model.values import Json
from . import LEASE, LEASES, parts
from .parts import Event, Reservation, now, to_minute, valid_time

DATES = ("start_date", "end_date", "before_end_date")
SPENT = "(spent)"  # in the body that stands for one that was deleted after its end


def _date(name: str, doc: str) -> Any:
    return updates(
        required=True, valid=valid_time, read=lambda body: to_minute(body[name]), affects=["events"], doc=doc
    )


class Lease(KnownByName, Guarded, name="OS::Blazar::Lease"):
    """Hosts, or room for servers, between two times. When it ends or goes, Blazar deletes the servers on it."""

    api = LEASES
    kind = LEASE
    example = "name: course\nstart_date: 2099-01-05 08:00\nend_date: 2099-01-09 18:00\n"
    example += "reservations: [{resource_type: 'physical:host', min: 2, max: 4}]"

    name: str = updates(required=True, min=1, max=80)
    start_date: str = _date("start_date", "In UTC. Once it has started, a change replaces it.")
    end_date: str = _date("end_date", "In UTC. Once it has ended, a change replaces it.")
    before_end_date: str | None = updates(
        valid=valid_time,
        read=parts.before_end,
        affects=["events"],
        doc="When Blazar warns of the end. Without it, that time keeps its distance from the end.",
    )
    reservations: list[Reservation] = replaces(
        required=True, normal=parts.comparable, read=lambda body: [*map(parts.whole, body["reservations"])]
    )
    events: list[Event] = replaces(normal=unordered, read=parts.own_events, doc="Blazar only stores these.")

    exposes = {
        "reservations": "In the order of the property. Each has an `id`, and one for instances a `flavor_id`.",
        "events": "Its own, and Blazar's for its start and end.",
        "status": "PENDING, then ACTIVE, then TERMINATED.",
        "degraded": "Whether it has lost some of what it reserved.",
        **dict.fromkeys(("name", *DATES[:2], "created_at", "updated_at"), "As Blazar has it."),
        **dict.fromkeys(("user_id", "project_id", "trust_id"), "Of its owner."),
    }

    def check(self) -> Iterable[Complaint]:
        start, end, warning = (self.raw.get(name) for name in DATES)
        if isinstance(start, str) and isinstance(end, str):
            if end <= start:
                yield Complaint(("end_date",), "must be later than start_date")
            elif isinstance(warning, str) and not start < warning < end:
                yield Complaint(("before_end_date",), "must lie between start_date and end_date")
        for at, reservation in enumerate(self.reservations):
            yield from reservation.check(("reservations", at))
        for at, event in enumerate(self.events or ()):
            if event.event_type in parts.BLAZARS_EVENTS:
                yield Complaint(
                    ("events", at), f"Blazar makes {event.event_type} itself, from the lease's dates"
                )

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if (diff.name == "before_end_date" and not diff.after) or (
            diff.name == "name" and SPENT in live.found
        ):
            return Effect.NONE
        fixed_from = live.found["start_date" if diff.name == "start_date" else "end_date"]
        return Effect.REPLACE if diff.name in DATES and to_minute(fixed_from) <= now() else diff.effect

    def loss(self, live: Remote, successor: Any) -> str | None:
        is_running = to_minute(live.found["start_date"]) <= now() and self.status(live) != "TERMINATED"
        return "the servers on what it reserves, which Blazar deletes with it" if is_running else None

    def loss_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> str | None:
        if not ((diff := diffs.get("end_date")) and self.loss(live, None)):
            return None
        if not isinstance(diff.after, str):
            return "the servers on what it reserves, sooner, if its end turns out to be earlier"
        sooner = (
            f"the servers on what it reserves, which Blazar will delete at {diff.after}, not {diff.before}"
        )
        return sooner if diff.after < diff.before else None

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        """One that has ended has done its work, and could not be made again."""
        await super().read_all(lives)
        for live in lives:
            terms = {name: live.resource.raw.get(name) for name in ("name", *DATES[:2])}
            if live.body is None and live.was_ready and terms["end_date"] and terms["end_date"] <= now():
                ended = {"status": "TERMINATED", "reservations": [], "events": []}
                live.body = {"id": live.id, **terms, **ended, SPENT: True}

    async def refresh(self, live: Remote) -> None:
        """A delete has to see that it is gone."""
        if SPENT not in (live.body or ()):
            live.body = await self.api.get(live.cloud, live.id)

    def read_field(self, field: Field, live: Remote) -> Any:
        return UNSET if SPENT in live.found else super().read_field(field, live)

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """Blazar has no filters, and shows an administrator every project's."""
        return [body for body in await cls.api.list(cloud) if body["project_id"] == cloud.project_id]

    def is_as_sent(self, live: Remote, body: Json) -> bool:
        return all(to_minute(body[name]) == self.raw[name] for name in DATES[:2])

    def show(self, live: Remote) -> Json:
        declared = self.raw.get("reservations") or ()
        return {**live.found, "reservations": parts.in_order(live.found["reservations"], declared)}

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        return dict.fromkeys(
            filter(None, (each.get("server_group_id") for each in live.found["reservations"]))
        )

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        others = {each["resource_type"] for each in live.found["reservations"]} - parts.KEYS.keys()
        return f"it reserves a {min(others)}, which the type cannot" if others else None

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        for name in DATES[:2]:
            if (diffs is None or name in diffs) and self.raw[name] < now():
                raise InputError(f"{name}: {self.raw[name]} has passed", hint="give a later time, in UTC")

    def request_body(self, live: Remote) -> Json:
        body = {"events": [], **super().request_body(live)}
        return {**body, "reservations": [*map(parts.whole, self.raw["reservations"])]}

    async def create(self, live: Remote) -> None:
        try:
            await super().create(live)
        except Uncertain as doubt:  # Blazar refuses this with a 500
            if "Not enough hosts" not in str(doubt):
                raise
            raise InputError(
                f"Blazar has too few free hosts from {self.start_date} to {self.end_date}",
                hint="ask for less or for other dates; a lease that this one replaces still holds its hosts",
            ) from None

    async def put(self, live: Remote, body: Json) -> None:
        """A new end would move the time of the warning along."""
        if self.before_end_date and body.keys() & DATES:
            body = {**body, "before_end_date": self.before_end_date}
        await super().put(live, body)

    async def delete(self, live: Remote) -> None:
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body and SPENT not in live.body:
            await super().delete(live)
