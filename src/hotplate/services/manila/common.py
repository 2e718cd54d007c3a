"""What Manila's types ask of it alike."""

from collections.abc import Collection
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud
from hotplate.model.errors import Refused
from . import MANILA, SHARES


async def fault_of(cloud: Cloud, object_id: str) -> str:
    """Manila tells why work failed only in its messages."""
    with suppress(ApiError):
        messages = await MANILA.on(cloud).list("messages", key="messages", query={"resource_id": object_id})
        if messages:
            return str(max(messages, key=lambda message: message["created_at"])["user_message"])
    return "the reason is only in Manila's log"


async def refuse_while_serving(cloud: Cloud, networks: Collection[str], fields: Collection[str]) -> None:
    """A share server is set up once, from its network and that network's security services."""
    shares = await SHARES.list(cloud) if networks and fields else ()
    if served := [share["name"] or share["id"] for share in shares if share["share_network_id"] in networks]:
        raise Refused(
            f"Manila cannot change {', '.join(sorted(fields))} while these shares use it: {', '.join(served)}",
            hint="declare a new share network with new shares, and copy the data",
        )
