from tests.services.blazar.helpers import ROOM, TERMS, times
from tests.support.scenario import Scenario, Update, at


def is_extended(probe):
    assert times(probe.body)["before_end_lease"] == "2099-01-08T12:00"
    return {"name": "exam", "end_date": "2099-01-10T18:00:00.000000"}


def has_room(probe):
    [reservation] = probe.body["reservations"]
    assert ROOM.items() <= reservation.items() and reservation["affinity"] is False


SCENARIO = Scenario(
    "OS::Blazar::Lease",
    {**TERMS, "before_end_date": "2099-01-08 12:00"},
    fetch=at("blazar", "leases"),
    expect={"status": "PENDING", "start_date": "2099-01-05T08:00:00.000000"},
    updates=[
        Update({"name": "exam", "end_date": "2099-01-10 18:00"}, "update", is_extended),
        Update({"reservations": [ROOM]}, "replace", has_room),
    ],
    tamper=lambda probe: probe.api.put("blazar", f"leases/{probe.id}", {"start_date": "2099-01-06 08:00"}),
)
