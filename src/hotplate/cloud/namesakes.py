"""For objects that have nowhere to carry a marker, and whose names need not be unique."""

from hotplate.model.values import Json
from .collection import Remote, RestResource


class KnownByName(RestResource):
    """After a crash it is the one that is new under its name, and has what the request gave."""

    async def prepare(self, live: Remote) -> None:
        live.memo["namesakes"] = [body["id"] for body in await self.namesakes(live.cloud)]

    def is_as_sent(self, live: Remote, body: Json) -> bool:
        return self.request_body(live).items() <= body.items()

    async def locate(self, live: Remote) -> None:
        listed = await self.namesakes(live.cloud)
        known = {*live.memo["namesakes"], *(other.id for other in live.neighbours())}
        new = [body for body in listed if body["id"] not in known and self.is_as_sent(live, body)]
        if len(new) == 1:
            live.take(new[0])
        elif new:
            ids = ", ".join(sorted(body["id"] for body in new))
            live.warn(f"an interrupted run may have made one of these, which are left alone: {ids}")
