"""A lease's reservations and events, and its times. No I/O."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

from hotplate.model.coerce import Complaint
from hotplate.model.fields import Shape, option, unordered
from hotplate.model.values import Json, Path

FORMAT = "%Y-%m-%d %H:%M"
BEFORE_END = "before_end_lease"
BLAZARS_EVENTS = ("start_lease", "end_lease", BEFORE_END)
# The keys that each type of reservation takes, with their defaults. One with None is required.
KEYS: dict[str, Json] = {
    "physical:host": {
        **dict.fromkeys(("min", "max")),
        **dict.fromkeys(("hypervisor_properties", "resource_properties"), ""),
        "before_end": "default",
    },
    "virtual:instance": {
        **dict.fromkeys(("amount", "vcpus", "memory_mb", "disk_gb")),
        "resource_properties": "",
        "affinity": False,
    },
}


def valid_time(text: str) -> None:
    try:
        is_valid = datetime.strptime(text, FORMAT).strftime(FORMAT) == text
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(f"'{text}' must be a time in UTC, such as '2030-01-31 12:00'")


def to_minute(text: str) -> str:
    """As templates write it. Such texts sort by time."""
    return text[:16].replace("T", " ")


def now() -> str:
    return datetime.now(timezone.utc).strftime(FORMAT)


class Reservation(Shape):
    resource_type: str = option(required=True, choices=[*KEYS])
    min: int = option(min=1, doc="For hosts: the fewest that will do.")
    max: int = option(min=1, doc="For hosts: the most to take.")
    hypervisor_properties: str = option(doc='For hosts: a condition, such as `[">=", "$vcpus", "4"]`.')
    resource_properties: str = option(doc="A condition on what the operator has noted of the hosts.")
    before_end: str = option(choices=["default", "snapshot"], doc="For hosts: the action at before_end_date.")
    amount: int = option(min=1, doc="For instances: how many.")
    vcpus: int = option(min=0, doc="For instances: of each.")
    memory_mb: int = option(min=0, doc="For instances: of each.")
    disk_gb: int = option(min=0, doc="For instances: of each.")
    affinity: bool = option(doc="For instances: all on one host. By default, each is on another.")

    def check(self, path: Path) -> Iterable[Complaint]:
        kind, keys = self.resource_type, KEYS[self.resource_type]
        if missing := [key for key, default in keys.items() if default is None and key not in self.raw]:
            yield Complaint(path, f"a {kind} needs {', '.join(missing)}")
        idle = {
            "resource_type": kind,
            "before_end": "default",
            "affinity": False,
            "hypervisor_properties": "",
        }
        for key, value in self.raw.items():
            if key not in keys and value != idle.get(key):
                yield Complaint((*path, key), f"means nothing for a {kind}")
        if isinstance(self.min, int) and isinstance(self.max, int) and self.max < self.min:
            yield Complaint((*path, "max"), "must be at least min")


class Event(Shape):
    event_type: str = option(required=True, max=66)
    time: str = option(required=True, valid=valid_time)


def whole(reservation: Json) -> Json:
    """With each key of its type and no other, whether it comes from a template or from Blazar."""
    keys = KEYS.get(kind := reservation["resource_type"], {})
    given = {key: reservation[key] for key in keys if reservation.get(key) is not None}
    return {"resource_type": kind, **keys, **given}


def comparable(reservations: Sequence[Json]) -> list[str]:
    return sorted(text for reservation in reservations for text in unordered([whole(reservation)]))


def in_order(found: Sequence[Json], declared: Sequence[Json]) -> list[Json]:
    """Blazar gives them in any order, and templates pick one by its position."""
    rest, ordered = sorted(found, key=lambda each: each["id"]), []
    for wanted in map(whole, declared):
        if match := next((each for each in rest if whole(each) == wanted), None):
            rest.remove(match)
            ordered.append(match)
    return ordered + rest


def own_events(lease: Json) -> list[Json]:
    return [
        {"event_type": event["event_type"], "time": to_minute(event["time"])}
        for event in lease["events"]
        if event["event_type"] not in BLAZARS_EVENTS
    ]


def before_end(lease: Json) -> str | None:
    """In a short lease, Blazar's default falls on the start, where it would take none from a user."""
    times = (event["time"] for event in lease["events"] if event["event_type"] == BEFORE_END)
    return next((to_minute(time) for time in times if time > lease["start_date"]), None)
