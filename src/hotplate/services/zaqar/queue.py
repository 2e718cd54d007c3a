from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.cloud.markers import MARKER_KEY, STACK_KEY, InMetadata
from hotplate.cloud.named_once import NamedOnce
from hotplate.model.abilities import Adoptable
from hotplate.model.contents import Contents
from hotplate.model.declaration import Attribute, attribute
from hotplate.model.fields import GENERATED, matching, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import BAD_NAME, NAME, QUEUE, QUEUES, ZAQAR

PATCH = {"Content-Type": "application/openstack-messaging-v2.0-json-patch"}
# What a stock Zaqar reports of its own settings, besides those that are empty.
STOCK = {"_max_messages_post_size": 262144, "_default_message_ttl": 3600}
UNMADE = "unmade"  # in the memo: Heat left it to its first use, which has not come


class Queue(NamedOnce, Adoptable, name="OS::Zaqar::Queue"):
    """A queue of messages. `get_resource` gives its name."""

    api = QUEUES
    kind = QUEUE
    holds = "its messages"
    example = "name: jobs\nmetadata: {_default_message_ttl: 600}"

    name: str = replaces(GENERATED, unique=True, valid=matching(f"(?a){NAME.pattern}", BAD_NAME))
    metadata: dict[str, Any] = updates(shared=True, doc="Keys that start with `_` are Zaqar's settings.")

    exposes = {"queue_id": Attribute("Its name.", key="name")}

    @attribute("href")
    async def href(self, live: Remote) -> str:
        """Its URL."""
        return f"{ZAQAR.on(live.cloud).root}/queues/{live.id}"

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in super().show(live).items() if key != "href"}

    def captured(self, live: Remote, contents: Contents) -> Json:
        entries = (self.metadata or {}).items()
        chosen = {
            key: value for key, value in entries if key[:1] != "_" or (value and value != STOCK.get(key))
        }
        return {"metadata": chosen or None}

    def take_unmade(self, live: Remote) -> None:
        live.memo[UNMADE] = True
        live.body = {"id": live.id, "name": live.id, "metadata": {}}

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        for live in lives:
            if live.memo.pop(UNMADE, False) and live.body is None:
                live.resource.take_unmade(live)

    async def create(self, live: Remote) -> None:
        """Zaqar leaves one that exists as it is. That may be ours, if the request was repeated."""
        metadata = InMetadata().marked(self.metadata, live.marker)
        await ZAQAR.on(live.cloud).request("PUT", self.api.path, self.name, json=metadata)
        found = await self.api.get(live.cloud, self.name)
        if not found or self.marker_of(found) != live.marker:
            raise self.taken()
        live.take(found)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await self._patch(live, diffs["metadata"])

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            present = {
                key: value for key, value in live.body["metadata"].items() if key in (STACK_KEY, MARKER_KEY)
            }
            await self._patch(live, Diff("metadata", present, InMetadata().marked({}, live.marker)))

    async def _patch(self, live: Remote, diff: Diff) -> None:
        def path(key: str) -> str:
            return "/metadata/" + key.replace("~", "~0").replace("/", "~1")

        changes = [{"op": "add", "path": path(key), "value": value} for key, value in diff.put.items()]
        changes += [{"op": "remove", "path": path(key)} for key in diff.removed]
        if changes:
            if UNMADE in live.memo:
                await live.call("PUT", json={})
            live.note({"metadata": await live.call("PATCH", json=changes, headers=PATCH)})
            live.memo.pop(UNMADE, None)
