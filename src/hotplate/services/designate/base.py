"""What zones and record sets share."""

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.live import Condition, Health
from . import DESCRIPTION


class DnsResource(RestResource):
    description: str | None = DESCRIPTION.field()

    def health(self, live: Remote) -> Health:
        if live.found["action"] == "DELETE" and self.status(live) == "PENDING":
            return Health(Condition.VANISHING, "it is being deleted")
        # Designate retries by itself, so one that has worked is left to recover.
        return Health() if self.status(live) == "ERROR" and live.was_ready else super().health(live)
