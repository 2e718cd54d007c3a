"""The stand-in for Blazar. It has many hosts, and no lease takes any from another."""

from datetime import datetime, timedelta, timezone

from hotplate.sandbox import paging
from hotplate.sandbox import schema as s
from hotplate.sandbox.api import Api, announce
from hotplate.sandbox.collection import REQUIRED, Collection, Field, fixed
from hotplate.sandbox.store import Doc
from hotplate.sandbox.web import Call, Refusal, Reply, new_id

HOSTS = 1000
_NEEDED = {
    "physical:host": {"min", "max", "hypervisor_properties", "resource_properties"},
    "virtual:instance": {"amount", "vcpus", "memory_mb", "disk_gb", "affinity", "resource_properties"},
}


def _error(refusal: Refusal) -> Reply:
    status = refusal.status
    return Reply(status, {"error_code": status, "error_message": refusal.message, "error_name": status})


BLAZAR = Api(
    "reservation", "blazar", "/reservation/v1", "/reservation/v1", _error, announce("/reservation/v1", "v1.0")
)


def _stored(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:00.000000")


def _now() -> str:
    return _stored(datetime.now(timezone.utc))


def _time(text: object) -> str:
    return _now() if text == "now" else _stored(datetime.strptime(str(text), "%Y-%m-%d %H:%M"))


def _reserved(lease: Doc, wanted: Doc) -> Doc:
    if missing := _NEEDED[wanted["resource_type"]] - wanted.keys():
        raise Refusal(400, f"Missing parameter {','.join(sorted(missing))}")
    if wanted.get("min", 0) > HOSTS or wanted.get("amount", 0) > HOSTS:
        raise Refusal(500, "Not enough hosts available")
    made = {"id": new_id(), "lease_id": lease["id"], "resource_id": new_id()}
    own = (
        {"flavor_id": made["id"], "server_group_id": None}
        if "amount" in wanted
        else {"before_end": "default"}
    )
    return {**own, **wanted, **made, "missing_resources": False, "resources_changed": False}


class Leases(Collection):
    api, path, title = BLAZAR, "leases", "Lease"
    owner_keys, times, null_is_default = ("project_id",), ("created_at", "updated_at"), True
    filters, pages = (), paging.Style(by="nothing", links="none")
    fields = {
        "name": Field(s.text(80), REQUIRED),
        **dict.fromkeys(("start_date", "end_date"), Field(_time, REQUIRED)),
        "before_end_date": Field(_time, None, hidden=True),
        "reservations": fixed(
            s.list_of(s.shape({"resource_type": s.one_of(*_NEEDED)}, ["resource_type"], True)), []
        ),
        "events": fixed(s.list_of(s.shape({"event_type": s.NAME, "time": _time})), []),
    }
    computed = {"degraded": False}
    made_up = "lease", {"start_date": "now", "end_date": "2999-01-01 00:00"}

    def prepare(self, call: Call, doc: Doc) -> None:
        if doc["start_date"] < _now():
            raise Refusal(400, "Start date must be later than current date")
        made = (_reserved(doc, each) for each in doc["reservations"])
        doc.update(
            user_id=call.caller.user,
            trust_id=new_id(),
            reservations=sorted(made, key=lambda each: each["id"]),
        )
        self._time_the_warning(doc, doc["before_end_date"], timedelta(hours=1))

    def change(self, call: Call, doc: Doc, given: Doc) -> None:
        if given.keys() - {"name"} and doc["end_date"] < _now():
            raise Refusal(400, "Terminated leases can only be renamed")
        starts: set[str] = {doc["start_date"], given.get("start_date") or doc["start_date"]}
        if len(starts) > 1 and min(starts) < _now():
            raise Refusal(400, "Cannot modify the start date of already started leases")
        lead = datetime.fromisoformat(doc["end_date"]) - datetime.fromisoformat(doc["before_end_date"])
        doc.update(given)
        self._time_the_warning(doc, given.get("before_end_date"), lead)

    def _time_the_warning(self, doc: Doc, given: str | None, lead: timedelta) -> None:
        if doc["end_date"] <= doc["start_date"]:
            raise Refusal(400, "End date must be later than start date.")
        if given and not doc["start_date"] < given < doc["end_date"]:
            raise Refusal(403, "Datetime is out of lease limits")
        usual = _stored(datetime.fromisoformat(doc["end_date"]) - lead)
        doc["before_end_date"] = given or max(usual, doc["start_date"])

    def reply(self, call: Call, action: str, doc: Doc) -> Reply:
        return Reply(self.statuses[action], None if action == "delete" else {"lease": self.view(call, doc)})

    def derived(self, call: Call, doc: Doc) -> Doc:
        now = _now()
        stage = (doc["start_date"] <= now) + (doc["end_date"] <= now)
        times = {f"{name}_lease": doc[f"{name}_date"] for name in ("start", "before_end", "end")}
        timed = [
            {"event_type": name, "time": time, "status": "DONE" if time <= now else "UNDONE"}
            for name, time in times.items()
        ]
        return {
            "status": ("PENDING", "ACTIVE", "TERMINATED")[stage],
            "reservations": [
                {**each, "status": ("pending", "active", "deleted")[stage]} for each in doc["reservations"]
            ],
            "events": [
                {"status": None, **event, "lease_id": doc["id"]} for event in (*doc["events"], *timed)
            ],
        }


LEASES = Leases()
