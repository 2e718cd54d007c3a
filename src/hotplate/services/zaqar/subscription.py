from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.markers import InMetadata
from hotplate.model.abilities import Exclusive
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import matching, replaces, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json
from . import QUEUE, SUBSCRIPTIONS

FOREVER = 220367260800  # Heat's default: until about the year 9000
TRUST = "trust_id"  # Zaqar adds this option for a `trust+` subscriber
_SUBSCRIBER = matching(
    r"((trust\+)?https?|mailto):.+", "must start with http:, https:, trust+http:, trust+https: or mailto:"
)


class Listener(RestResource, Exclusive):
    """A queue takes each subscriber once."""

    api = SUBSCRIPTIONS

    queue_name: str = replaces(required=True, refers=QUEUE)
    ttl: int = replaces(FOREVER, min=60, doc="Seconds until it ends. An apply after that makes it again.")

    async def address(self, live: Remote) -> str:
        raise NotImplementedError

    def settings(self) -> Json:
        raise NotImplementedError

    async def _rival(self, live: Remote) -> Json | None:
        address = await self.address(live)
        listed = await self.api.under(self.queue_name).list(live.cloud)
        return next((body for body in listed if body["subscriber"] == address), None)

    def _taken(self, rival: Json) -> Refused:
        return Refused(
            f"queue '{self.queue_name}' has that subscriber already, as {rival['id']}, and takes each only once",
            hint="use another queue, or take that one over with `hotplate import`",
        )

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None and (rival := await self._rival(live)) and not live.neighbour(rival["id"]):
            raise self._taken(rival)

    async def locate(self, live: Remote) -> None:
        rival = await self._rival(live)
        marker = rival and self.marker_of(rival)
        live.take(rival if marker and live.marker and marker.token == live.marker.token else None)

    async def create(self, live: Remote) -> None:
        """Zaqar may answer with the id of someone else's, so it is the marker that tells."""
        options = InMetadata().marked(self.settings(), live.marker)
        body = {"subscriber": await self.address(live), "ttl": self.ttl, "options": options}
        made = (await live.api.post(live.cloud, body))["subscription_id"]
        if not (found := await live.api.get(live.cloud, made)):
            raise OperationError("it was deleted as soon as it was made")
        if self.marker_of(found) != live.marker:
            raise self._taken(found)
        live.take(found)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        trust = {key: value for key, value in live.found["options"].items() if key == TRUST}
        await self.put(live, {"options": InMetadata().marked(trust | self.settings(), live.marker)})

    async def put(self, live: Remote, body: Json) -> None:
        await super().put(live, body)
        live.note(body)


class Subscription(Listener, name="OS::Zaqar::Subscription"):
    """Passes each message of a queue on, to a URL or by mail."""

    example = "queue_name: jobs\nsubscriber: https://example.org/hook"

    subscriber: str = replaces(
        required=True, secret=True, valid=_SUBSCRIBER, doc="With `trust+`, it is called as you."
    )
    options: dict[str, Any] = updates(secret=True, doc="Such as `post_data`, `post_headers` or `subject`.")

    def claims(self) -> Iterable[Claim]:
        yield ("subscriber", self.queue_name, self.subscriber)

    @reads("options")
    def read_options(self, live: Remote) -> Json:
        found = InMetadata().marked(live.found.get("options"), None)
        return {key: value for key, value in found.items() if key != TRUST or TRUST in self.settings()}

    def captured(self, live: Remote, contents: Contents) -> Json:
        """Any header may be a credential. Capture itself withholds what else looks like one."""
        options = self.read_options(live)
        told = {} if options.get("post_headers") else {"options": options or None}
        return {"subscriber": live.found["subscriber"], **told}

    async def address(self, live: Remote) -> str:
        return self.subscriber

    def settings(self) -> Json:
        return self.options or {}
