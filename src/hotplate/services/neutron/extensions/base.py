"""What the objects that an agent works on have in common."""

from collections.abc import Iterable
from dataclasses import replace

from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.rest import Rest, Statuses
from hotplate.model.declaration import Attribute
from hotplate.model.live import Condition, Health
from ..base import PROJECT_ATTRIBUTE, NeutronResource


def awaited(api: Rest) -> Rest:
    return replace(api, statuses=Statuses(["PENDING_CREATE", "PENDING_UPDATE"], leaving=["PENDING_DELETE"]))


def as_declared(names: str, **others: str) -> dict[str, str | Attribute]:
    """For `exposes`: Heat offers most properties of these types as attributes too."""
    given = dict.fromkeys(names.split(), "As the cloud has that property.")
    return {**given, **others, "tenant_id": PROJECT_ATTRIBUTE}


def ids_of(bodies: Iterable[dict[str, str]]) -> list[str]:
    return sorted(body["id"] for body in bodies)


class Awaited(NeutronResource):
    """Its collection is `awaited`."""

    def health(self, live: Remote) -> Health:
        return (
            Health() if self.status(live) == "ERROR" and live.was_ready else RestResource.health(self, live)
        )

    async def wait_until_ready(self, live: Remote) -> None:
        await RestResource.wait_until_ready(self, live)

    async def delete(self, live: Remote) -> None:
        await super().delete(live)
        await self.refresh(live)
        await self.wait_while(live, Condition.VANISHING)
