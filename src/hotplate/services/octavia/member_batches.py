"""New members of a pool that wait for their balancer together are added in one request."""

from dataclasses import field

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import normal_address
from hotplate.cloud.collection import Remote, RestResource, stack_of
from hotplate.cloud.errors import ApiError, Conflict
from hotplate.cloud.features import surely_has
from hotplate.model.classes import dataclass
from hotplate.model.errors import OperationError, Uncertain
from hotplate.model.tasks import gather, let_others_run
from hotplate.model.values import Json
from . import OCTAVIA, POOLS
from .base import in_turn, is_out_of_turn

ADDITIVE = "2.11"  # before it, a batch deletes the members that it does not name


@dataclass
class _Queue:
    waiting: list[Remote] = field(default_factory=list)
    doubts: dict[Remote, OperationError] = field(default_factory=dict)  # their batch may have arrived
    takes_batches: bool = True


async def add(live: Remote, pool: str, balancer: str) -> None:
    """Whoever's turn comes first takes the others along, which then find nothing left to do."""

    async def empty() -> _Queue:
        return _Queue()

    async def send() -> None:
        await let_others_run(2)
        if len(queue.waiting) > 1 and queue.takes_batches:
            await _send_batch(queue, live, pool)
        if live in queue.doubts:
            raise queue.doubts.pop(live)
        if not live.id:
            await RestResource.create(live.resource, live)
            await live.save()

    queue = await live.cloud.once(("new members", pool), empty)
    queue.waiting.append(live)
    try:
        async with live.cloud.lock(("new members", pool)):
            if live in queue.doubts:
                raise queue.doubts.pop(live)
            if not live.id:
                await in_turn(live.cloud, balancer, send)
    finally:
        if live in queue.waiting:
            queue.waiting.remove(live)


def _place(body: Json) -> tuple[str, int]:
    return normal_address(body["address"]), body["protocol_port"]


async def _taken(cloud: Cloud, live: Remote, pool: str) -> set[tuple[str, int]] | None:
    """The places in the pool, or None if a batch is not safe: Octavia reapplies every member that it has."""
    try:
        is_additive, body, members = await gather(
            surely_has(cloud, OCTAVIA, ADDITIVE), POOLS.get(cloud, pool), live.api.list(cloud)
        )
    except OperationError:
        return None
    markers = {member["id"]: live.resource.marker_of(member) for member in members}
    ours = {member for member, marker in markers.items() if marker and marker.stack == stack_of(live)}
    if is_additive and body and ours >= {*markers, *(member["id"] for member in body["members"])}:
        return set(map(_place, members))
    return None


async def _send_batch(queue: _Queue, first: Remote, pool: str) -> None:
    """Those that it leaves without an id go one by one, so that each gets its own refusal."""
    cloud, api = first.cloud, first.api
    if (taken := await _taken(cloud, first, pool)) is None:
        queue.takes_batches = False
        return
    batch: dict[Remote, Json] = {}
    for live in queue.waiting:
        body = live.resource.request_body(live)
        if live.marker and _place(body) not in taken:  # a batch would overwrite the one that is there
            taken.add(_place(body))
            batch[live] = {key: value for key, value in body.items() if key not in api.parent}
    if len(batch) < 2 or first not in batch:
        return
    try:
        request = {"members": list(batch.values())}
        await api.on(cloud).put(api.path, query={"additive_only": "true"}, json=request, repeatable=False)
    except OperationError as error:
        if isinstance(error, Conflict) and is_out_of_turn(error):
            raise
        queue.takes_batches = False
        if error.had_no_effect or (isinstance(error, ApiError) and error.status == 501):
            return
        queue.doubts.update(dict.fromkeys(batch, error))
    else:
        await _learn_ids(queue, list(batch))
    queue.waiting = [live for live in queue.waiting if live not in batch]


async def _learn_ids(queue: _Queue, batch: list[Remote]) -> None:
    """The reply is empty. No error from here on may pass for a refusal of the create."""
    reason = "it is not in its pool's list"
    try:
        members = await batch[0].api.list(batch[0].cloud)
    except OperationError as error:
        members, reason = [], str(error)
    by_token = {marker.token: body for body in members if (marker := batch[0].resource.marker_of(body))}
    for live in batch:
        live.take(by_token.get(live.marker.token) if live.marker else None)
        if not live.id:
            queue.doubts[live] = Uncertain(f"Octavia accepted it, but {reason}")
    await gather(*(live.save() for live in batch if live.id))
