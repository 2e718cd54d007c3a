"""Reading servers, what their statuses mean, and waiting for them at little cost to the cloud.

To show a server in detail, Nova asks Neutron twice. So crowds are watched through plain lists.
"""

import asyncio
import itertools
from collections.abc import Callable, Sequence
from functools import partial

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote, stack_of
from hotplate.cloud.markers import InTags
from hotplate.cloud.rest import Rest
from hotplate.model.errors import OperationError
from hotplate.model.live import Condition, Health
from hotplate.model.markers import stack_tag
from hotplate.model.values import Json
from .. import NOVA

# The last microversion at which a server tells its flavor's id.
SERVERS = Rest(NOVA, "servers", marker=InTags(), version="2.46", list_path="servers/detail")
TASK = "OS-EXT-STS:task_state"
PATIENCE_SECONDS = 3600
REST_SECONDS = 1200  # for a task to end before a delete. One that is stuck must not keep a server for ever.
POLLS_PER_CLOSE_LOOK = 10
CROWD = 2
# Showing one server costs Nova about as much as this many in a list.
LISTED_PER_GET = 10

UNDER_WAY = {
    "BUILD": "it is still being built",
    "REBUILD": "it is being rebuilt",
    "RESIZE": "it is being resized",
    "VERIFY_RESIZE": "its resize is waiting to be confirmed",
    "REVERT_RESIZE": "its resize is being reverted",
}


# Where someone has put it, each with the command of `openstack server` that ends that.
WAKING = {
    "SHUTOFF": "start",
    "PAUSED": "unpause",
    "SUSPENDED": "resume",
    "SHELVED": "unshelve",
    "SHELVED_OFFLOADED": "unshelve",
    "RESCUE": "unrescue",
}


def status_of(body: Json) -> str:
    """Some clouds add the task, as in BUILD(spawning)."""
    return str(body.get("status") or "UNKNOWN").partition("(")[0].strip()


def fault_of(body: Json) -> str:
    return str((body.get("fault") or {}).get("message") or "Nova gives no reason").strip()


def is_sketch(body: Json) -> bool:
    """A plain list tells no more than that a server is there."""
    return "flavor" not in body


def is_idle(body: Json) -> bool:
    status = status_of(body)
    return not body.get(TASK) and (status == "VERIFY_RESIZE" or status not in UNDER_WAY)


def health_of(body: Json) -> Health:
    status = status_of(body)
    if body.get(TASK) == "deleting":
        return Health(Condition.VANISHING, "it is being deleted")
    if status == "ERROR":
        return Health(Condition.BROKEN, f"it is in ERROR: {fault_of(body)}")
    if status == "SOFT_DELETED":
        return Health(
            Condition.BROKEN, "it was deleted, though `openstack server restore` can still undo that"
        )
    return Health(Condition.UNFINISHED, UNDER_WAY[status]) if status in UNDER_WAY else Health()


async def get(cloud: Cloud, server_id: str) -> Json | None:
    """None only if Nova says that it is gone. A server in a cell that is down is an error."""
    hint = "its cell may be down; it is not taken for deleted, so try again later"
    try:
        body = await SERVERS.get(cloud, server_id)
    except ApiError as error:
        if error.status < 500:
            raise
        raise OperationError(f"Nova cannot tell about server {server_id}: {error}", hint=hint) from None
    if body and is_sketch(body):
        raise OperationError(f"Nova cannot tell about server {server_id}", hint=hint)
    return None if body is None or status_of(body) == "DELETED" else body


async def fetch(cloud: Cloud, ids: Sequence[str], stack_hash: str | None) -> dict[str, Json | None]:
    wanted = set(ids)

    def among(listed: list[Json]) -> dict[str, Json | None]:
        return {body["id"]: body for body in listed if body["id"] in wanted and not is_sketch(body)}

    tagged = {"tags": stack_tag(stack_hash)} if stack_hash and len(ids) > 1 else None
    bodies = among(await SERVERS.list(cloud, tagged)) if tagged else {}
    if (lacking := len(wanted) - len(bodies)) > CROWD:
        # Servers that are being taken over have no tag yet, and a member cannot filter by id.
        query = {"limit": lacking * LISTED_PER_GET}
        newest = await NOVA.on(cloud).get("servers/detail", query=query, version=SERVERS.version)
        bodies |= among(newest["servers"])
    return bodies | await _get_each(cloud, [each for each in ids if each not in bodies])


async def _get_each(cloud: Cloud, ids: Sequence[str]) -> dict[str, Json | None]:
    return dict(zip(ids, await asyncio.gather(*(get(cloud, each) for each in ids)), strict=True))


async def _plain_list(cloud: Cloud, stack_hash: str | None, status: str | None = None) -> dict[str, Json]:
    if stack_hash is None:
        return {}
    query = {"tags": stack_tag(stack_hash), "status": status}
    return {body["id"]: body for body in await NOVA.on(cloud).list("servers", key="servers", query=query)}


async def refuse_if_cells_are_down(cloud: Cloud) -> None:
    """A filtered list leaves out what is in such a cell. Only a bare one has a stub for each."""
    if await NOVA.on(cloud).supports("2.69"):
        listed = (await NOVA.on(cloud).get("servers", version="2.69"))["servers"]
        if any(body.get("status") == "UNKNOWN" for body in listed):
            raise OperationError(
                "part of Nova is down, so it cannot tell whether an interrupted run made this server",
                hint="try again when `openstack server list` shows no server as UNKNOWN",
            )


async def _slow_down_for_a_crowd(cloud: Cloud, ids: Sequence[str]) -> None:
    """The run ends with the last of them, and until then each poll only takes Nova's time from the work."""
    if len(ids) > CROWD:
        await asyncio.sleep(cloud.route.pace)


def existing(live: Remote) -> Json:
    if live.body is None:
        raise OperationError(f"server {live.id} no longer exists")
    return live.body


async def built(live: Remote) -> None:
    """Wait until it has left BUILD. If it is then ACTIVE, its body is only a sketch."""
    cloud, stack_hash = live.cloud, stack_of(live)

    async def look(ids: Sequence[str]) -> dict[str, Json | None]:
        await _slow_down_for_a_crowd(cloud, ids)
        building = await _plain_list(cloud, stack_hash, "BUILD")
        left = [each for each in ids if each not in building]
        active = await _plain_list(cloud, stack_hash, "ACTIVE") if left else {}
        sketches = {each: {**active[each], "status": "ACTIVE"} for each in left if each in active}
        return {**sketches, **await fetch(cloud, [each for each in left if each not in active], stack_hash)}

    def done(body: Json | None) -> bool:
        return status_of(existing(live)) != "BUILD"

    await live.watch("server builds", look, done, "the server to be built", PATIENCE_SECONDS)


async def until(
    live: Remote, done: Callable[[Json], bool], what: str, seconds: float = PATIENCE_SECONDS
) -> None:
    look = partial(fetch, live.cloud, stack_hash=stack_of(live))
    await live.watch("server changes", look, lambda body: done(existing(live)), what, seconds)


async def idle(live: Remote, seconds: float = PATIENCE_SECONDS) -> None:
    """Nova takes one task at a time."""
    if not is_idle(live.found):
        what = f"the server to finish its task ({live.found.get(TASK) or status_of(live.found)})"
        live.report(f"waiting for {what}")
        await until(live, is_idle, what, seconds)


async def gone(live: Remote) -> None:
    """Wait for a delete that Nova has accepted. `live.body` stays if the cloud only soft-deletes."""
    cloud, stack_hash, polls = live.cloud, stack_of(live), itertools.count(1)

    async def look(ids: Sequence[str]) -> dict[str, Json | None]:
        await _slow_down_for_a_crowd(cloud, ids)
        if next(polls) % POLLS_PER_CLOSE_LOOK == 0:  # a delete that failed leaves the server in the list
            failed = await _plain_list(cloud, stack_hash, "ERROR")
            return await fetch(cloud, [each for each in ids if each in failed], stack_hash)
        listed = await _plain_list(cloud, stack_hash)
        return await _get_each(cloud, [each for each in ids if each not in listed])

    def done(body: Json | None) -> bool:
        if body and status_of(body) == "ERROR" and not body.get(TASK):
            raise OperationError(f"Nova could not delete the server: {fault_of(body)}")
        return body is None or (status_of(body) == "SOFT_DELETED" and not body.get(TASK))

    await live.watch("server deletes", look, done, "the server to be deleted", PATIENCE_SECONDS)


def raise_if_failed(live: Remote, what: str) -> None:
    if status_of(live.found) == "ERROR":
        raise OperationError(f"Nova could not {what} the server: {fault_of(live.found)}")
