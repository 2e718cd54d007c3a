import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial

from hotplate.cloud import Cloud, Conflict
from hotplate.cloud.collection import Remote, stack_of
from hotplate.model.abilities import Capturable, Connected, Exclusive, Joining
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import replaces
from hotplate.model.live import Claim, Condition, Diff, Health
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from hotplate.services.nova import NOVA, SERVER
from . import VOLUME
from .common import Volumes, disks_of, is_at_rest, servers_of, watch_volume

SECONDS = 900
SHARING_VERSION = "2.60"
_watch = partial(watch_volume, seconds=SECONDS)


class VolumeAttachment(
    Resource[Remote], Joining, Exclusive, Connected, Capturable, name="OS::Cinder::VolumeAttachment"
):
    """A volume attached to a server. Moving it detaches first, and keeps the volume's data."""

    live_class = Remote
    claims_may_repeat = True
    reference_attribute = "volume_id"
    example = "instance_uuid: {get_resource: server}\nvolume_id: {get_resource: volume}"

    instance_uuid: str = replaces(required=True, refers=SERVER, wire="serverId", doc="The server.")
    volume_id: str = replaces(required=True, refers=VOLUME, wire="volumeId")
    mountpoint: str | None = replaces(
        readable=False, doc="The device to ask for, such as /dev/vdb. Most hypervisors choose their own."
    )

    @attribute("volume_id", from_inputs=True)
    def attached_volume(self) -> str:
        """The volume's id, which is also what `get_resource` gives."""
        return self.volume_id

    def claims(self) -> Iterable[Claim]:
        yield ("attached volume", self.volume_id)
        yield ("attachment", self.instance_uuid, self.volume_id)
        if self.mountpoint:
            yield ("device", self.instance_uuid, self.mountpoint)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [
            claim for claim in self.claims() if claim[0] != "attached volume" or not live.found["multiattach"]
        ]

    def blocked_by_broken(self, live: Remote) -> str | None:
        return str(live.found["serverId"])

    def health(self, live: Remote) -> Health:
        if live.found["status"] == "attaching":
            return Health(Condition.UNFINISHED, "it is still being attached")
        if live.found["status"] == "detaching":
            return Health(Condition.VANISHING, "it is being detached")
        return Health()

    # Reading

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        cloud = lives[0].cloud
        wanted = list({_ends(live)[1] for live in lives})
        volumes = await Volumes.fetch(cloud, wanted, stack_of(lives[0]))

        async def read(live: Remote) -> None:
            server, volume = _ends(live)
            live.body = await _link(cloud, server, volumes[volume])

        await asyncio.gather(*map(read, lives))

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        volumes = await Volumes.list_existing(target)
        links = (_link(target, server, volume) for volume in volumes for server in servers_of(volume))
        return [link for link in await asyncio.gather(*links) if link]

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        is_on_a_server = contents.get(SERVER, live.found["serverId"])
        return (
            None
            if is_on_a_server
            else "its volume is attached to a container, or to another project's server"
        )

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {"mountpoint": live.found["device"]}

    async def locate_existing(self, live: Remote) -> None:
        """Set `id` and `body` if this volume is attached to this server."""
        volume = await Volumes.api.get(live.cloud, self.volume_id)
        live.take(await _link(live.cloud, self.instance_uuid, volume))

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        nova = NOVA.on(live.cloud)
        if diffs is None and isinstance(self.volume_id, str) and not await nova.supports(SHARING_VERSION):
            volume = await Volumes.api.get(live.cloud, self.volume_id)
            if volume and volume["multiattach"]:
                await nova.require(SHARING_VERSION, "volume_id: a multiattach volume")

    # Writing

    async def prepare(self, live: Remote) -> None:
        volume = await Volumes.api.get(live.cloud, self.volume_id)
        if volume and not is_at_rest(volume):
            volume = await _watch(live, self.volume_id, is_at_rest, "the volume to be free")
        if volume is None:
            raise Refused(f"the volume {self.volume_id} is gone")
        servers, live.memo["shared"] = servers_of(volume), volume["multiattach"]
        if self.instance_uuid in servers or (servers and not volume["multiattach"]):
            raise Refused(
                f"the volume is already attached to the server {', '.join(servers)}",
                hint="only a volume of a multiattach type can serve several servers, and each only once",
            )

    async def create(self, live: Remote) -> None:
        request = {"volumeId": self.volume_id, **({"device": self.mountpoint} if self.mountpoint else {})}

        async def attach() -> None:
            path = ("servers", self.instance_uuid, "os-volume_attachments")
            await NOVA.on(live.cloud).post(*path, json={"volumeAttachment": request})

        # Even a shared volume takes one attachment at a time.
        async with live.cloud.lock(("volume", self.volume_id)):
            if live.memo.get("shared"):
                await _watch(live, self.volume_id, is_at_rest, "the volume to be free")
            await _once_server_allows(live, self.instance_uuid, attach)
        live.take(_body(self.instance_uuid, {"id": self.volume_id}, "attaching"))

    async def wait_until_ready(self, live: Remote) -> None:
        server, volume_id = _ends(live)

        def over(volume: Json) -> bool:
            # While a shared volume is in use elsewhere, its status says nothing about this attachment.
            return is_at_rest(volume) or server in servers_of(volume)

        while live.body and live.body["status"] == "attaching":
            volume = await _watch(live, volume_id, over, "the volume to be attached")
            live.body = await _link(live.cloud, server, volume)
        if live.body is None:
            raise OperationError(
                "Nova could not attach the volume", hint=f"see `openstack server event list {server}`"
            )

    async def delete(self, live: Remote) -> None:
        server, volume_id = _ends(live)
        path = ("servers", server, "os-volume_attachments", volume_id)
        if live.found["status"] == "attaching":
            await _watch(live, volume_id, is_at_rest, "the volume to be attached")

        async def detach() -> None:
            if live.found["status"] != "detaching":
                await NOVA.on(live.cloud).delete(*path, repeatable=False)  # a second one is refused
            volume = await _watch(live, volume_id, is_at_rest, "the volume to be detached")
            if volume and volume["multiattach"] and server in servers_of(volume):
                volume = await _watch(
                    live, volume_id, lambda body: server not in servers_of(body), "the volume to be detached"
                )
            if volume and server in servers_of(volume):
                raise OperationError(
                    f"the server {server} did not let go of the volume", hint="unmount it in the guest"
                )
            # Nova forgets it a moment after Cinder does, and until then its device counts as taken.
            await _poll(live.cloud, path, lambda link: link is None, "Nova to detach the volume")

        async with live.cloud.lock(("volume", volume_id)):
            await _once_server_allows(live, server, detach, may_wake=True)


def _ends(live: Remote) -> tuple[str, str]:
    """The server and the volume. Heat's id for an attachment is only the volume's."""
    server, _, volume = live.id.rpartition(":")
    return server or live.resource.instance_uuid, volume


def _body(server: str, volume: Json, status: str, device: str | None = None) -> Json:
    return {
        "id": f"{server}:{volume['id']}",
        "serverId": server,
        "volumeId": volume["id"],
        "device": device,
        "status": status,
        "multiattach": bool(volume.get("multiattach")),
    }


async def _link(cloud: Cloud, server: str, volume: Json | None) -> Json | None:
    if volume is None:
        return None
    for entry in volume["attachments"]:
        if entry["server_id"] == server:
            leaving = volume["status"] == "detaching" and len(volume["attachments"]) == 1
            return _body(server, volume, "detaching" if leaving else "attached", entry["device"])
    # Cinder lists an attachment only once it is complete.
    if volume["status"] in ("reserved", "attaching") or (volume["multiattach"] and volume["attachments"]):
        begun = await NOVA.on(cloud).get_or_none("servers", server, "os-volume_attachments", volume["id"])
        return _body(server, volume, "attaching") if begun else None
    return None


async def _poll(
    cloud: Cloud, path: tuple[str, ...], done: Callable[[Json | None], bool], what: str
) -> Json | None:
    """Ask Nova now, and then until `done`."""

    async def fetch(ids: object) -> dict[str, Json | None]:
        return {"": await NOVA.on(cloud).get_or_none(*path)}

    reply = (await fetch(None))[""]
    if not done(reply):
        reply = await cloud.poller.wait(path, fetch, "", done, what=what, seconds=SECONDS)
    return reply


async def _idle_status(cloud: Cloud, server: str, other_than: str = "") -> str | None:
    def idle(reply: Json | None) -> bool:
        if reply is None:
            return True
        return not reply["server"].get("OS-EXT-STS:task_state") and reply["server"]["status"] != other_than

    reply = await _poll(cloud, ("servers", server), idle, f"the server {server} to be idle")
    return str(reply["server"]["status"]) if reply else None


async def _once_server_allows(
    live: Remote, server: str, write: Callable[[], Awaitable[None]], *, may_wake: bool = False
) -> None:
    """Nova changes the disks only of a server that is neither busy, suspended nor broken."""
    cloud = live.cloud
    async with disks_of(cloud, server):
        try:
            return await write()
        except Conflict:
            status = await _idle_status(cloud, server)
        if status == "ERROR" or (status == "SUSPENDED" and not may_wake):
            hint = (
                "resume it first" if status == "SUSPENDED" else "repair it, or delete it to free its volumes"
            )
            raise Refused(
                f"Nova cannot change the volumes of the server {server}, which is {status}", hint=hint
            )
        if status != "SUSPENDED":
            return await write()
        # Or else a suspended stack could never be destroyed.
        live.report("resuming the server for as long as it takes to detach the volume")
        await NOVA.on(cloud).post("servers", server, "action", json={"resume": None})
        await _idle_status(cloud, server, "SUSPENDED")
        try:
            return await write()
        finally:
            await NOVA.on(cloud).post("servers", server, "action", json={"suspend": None})
            await _idle_status(cloud, server, "ACTIVE")
