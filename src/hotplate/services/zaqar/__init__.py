"""Zaqar: queues of messages, and who is told of them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud, Service
from hotplate.cloud.markers import InMetadata
from hotplate.cloud.rest import Rest
from hotplate.model.errors import InputError
from hotplate.model.fields import Kind
from hotplate.model.tasks import gather
from hotplate.model.values import Json

# Zaqar uses the id only to keep a client's own messages from it, and Hotplate reads none.
CLIENT = ("Client-ID", "686f7470-6c61-4465-8000-000000000000")
ZAQAR = Service("Zaqar", "message", "/v2", probe="queues", demands=(CLIENT,))
PAGE = {"limit": 20}  # the most that it allows by default
MESSAGES_AT_ONCE = 10
NAME = re.compile(r"[\w.-]{1,64}", re.ASCII)
BAD_NAME = "'{}' cannot be a queue's name, which is 1 to 64 letters, digits, dots, dashes and underscores"


class Queues(Rest):
    async def get(self, cloud: Cloud, object_id: str) -> Json | None:
        """Zaqar answers for any name, with its own settings, which start with `_`. Then only the list tells."""
        metadata = await self.on(cloud).get_or_none(self.path, object_id)
        if metadata is None:
            return None
        if all(key.startswith("_") for key in metadata):
            return next((body for body in await self.list(cloud) if body["id"] == object_id), None)
        return {"id": object_id, "name": object_id, "metadata": metadata}


class Subscriptions(Rest):
    async def list(self, cloud: Cloud, query: Mapping[str, Any] | None = None) -> list[Json]:
        if not self.parent_key:
            return await super().list(cloud, query)
        pages = await gather(*(self.under(queue["id"]).list(cloud) for queue in await QUEUES.list(cloud)))
        return [body for page in pages for body in page]


QUEUES = Queues(
    ZAQAR,
    "queues",
    is_wrapped=False,
    id_key="name",
    marker=InMetadata(can_filter=False),
    query={**PAGE, "detailed": True},
)
SUBSCRIPTIONS = Subscriptions(
    ZAQAR,
    "queues/{queue_name}/subscriptions",
    is_wrapped=False,
    update_method="PATCH",
    marker=InMetadata("options", can_filter=False),
    query=PAGE,
)


async def _any_name(cloud: Cloud, text: str) -> str:
    """Zaqar makes a queue when it is first used."""
    if not NAME.fullmatch(text):
        raise InputError(BAD_NAME.format(text))
    return text


async def post(cloud: Cloud, queue: str, bodies: Sequence[Mapping[str, Any]], seconds: int) -> None:
    for start in range(0, len(bodies), MESSAGES_AT_ONCE):
        messages = [{"body": body, "ttl": seconds} for body in bodies[start : start + MESSAGES_AT_ONCE]]
        await ZAQAR.on(cloud).post(
            "queues", await _any_name(cloud, queue), "messages", json={"messages": messages}
        )


QUEUE = Kind("queue", _any_name, requires=QUEUES.features)
CONSTRAINTS = {"zaqar.queue": QUEUE}
