"""Copies of volumes. A clone outlives its volume and never keeps it from being deleted, unlike a Cinder snapshot."""

from collections.abc import Iterable
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud
from hotplate.model.errors import OperationError, Refused
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .common import COPY_SECONDS, Volumes, fault_of, is_at_rest, is_done


async def clone(cloud: Cloud, volume: Json, name: str) -> Json:
    api = Volumes.api
    if not is_at_rest(volume):
        await api.watch(cloud, volume["id"], is_at_rest, "the volume to be free", COPY_SECONDS)
    made = await api.post(cloud, {"source_volid": volume["id"], "size": volume["size"], "name": name})
    copy = await api.watch(cloud, made["id"], is_done, "the copy", COPY_SECONDS)
    if copy and copy["status"] == "available":
        return copy
    reason = await fault_of(cloud, made["id"])
    with suppress(ApiError):
        await api.delete(cloud, made["id"])
    raise OperationError(f"no copy of the volume could be made: {reason}")


async def require(cloud: Cloud, copy_id: str) -> Json:
    if (copy := await Volumes.api.get(cloud, copy_id)) is None:
        raise Refused(f"its copy, the volume {copy_id}, no longer exists")
    return copy


async def named(cloud: Cloud, name: str) -> list[str]:
    return [body["id"] for body in await Volumes.api.list(cloud, {"name": name}) if body["name"] == name]


async def delete(cloud: Cloud, ids: Iterable[str]) -> None:
    api = Volumes.api

    async def remove(copy_id: str) -> None:
        copy = await api.watch(cloud, copy_id, is_done, "the copy", COPY_SECONDS)
        is_going = copy and (copy["status"] == "deleting" or await api.delete(cloud, copy_id))
        if is_going and await api.watch(cloud, copy_id, _is_stuck, "the copy to go", COPY_SECONDS):
            raise OperationError(f"Cinder could not delete {copy_id}: {await fault_of(cloud, copy_id)}")

    await gather(*map(remove, ids))


def _is_stuck(volume: Json) -> bool:
    return bool(volume["status"] == "error_deleting")
