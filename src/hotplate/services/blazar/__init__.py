"""Blazar: hosts and room for servers, reserved for a time."""

from hotplate.cloud import Service
from hotplate.cloud.lookup import listed_kind
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.values import Json

BLAZAR = Service("Blazar", "reservation", "/v1", probe="leases")


class _Leases(Rest):
    def wrap(self, body: Json) -> Json:
        """Only its replies are wrapped."""
        return body


LEASES = _Leases(
    BLAZAR,
    "leases",
    statuses=Statuses(("CREATING", "STARTING", "UPDATING", "TERMINATING"), leaving=("DELETING",)),
)

LEASE = listed_kind("lease", LEASES)
CONSTRAINTS = {"blazar.reservation": LEASE}
