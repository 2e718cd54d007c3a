"""What is asked of the cloud before any write, so that a working server is never given up for nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from hotplate.cloud import Cloud, Forbidden
from hotplate.cloud.collection import Remote
from hotplate.cloud.rest import Rest
from hotplate.model.errors import HotplateError, InputError, Refused, merged
from hotplate.model.live import Diff
from hotplate.model.markers import Marker
from hotplate.model.values import Json, NotKnownYet
from hotplate.services.cinder import CINDER
from hotplate.services.glance import IMAGES
from hotplate.services.neutron import ROUTING_API
from hotplate.services.neutron.reach import warn_of_no_route
from hotplate.services.swift import polling
from .. import FLAVORS, NOVA
from ..key_pair import refuse_a_colleagues
from . import agent, block_devices, ports, status, user_data
from .actions import replace_hint
from .declaration import CAN_REWIRE, SIZES, ServerDeclaration

PERSONALITY_VERSION = "2.56"  # the last that takes files
# The statuses in which Nova lets each field change.
_CHANGES_WHILE = {
    **dict.fromkeys(("flavor", "image", "user_data"), ("ACTIVE", "SHUTOFF")),
    **dict.fromkeys(("metadata", "tags"), (*CAN_REWIRE, "SUSPENDED")),
    "networks": CAN_REWIRE,
    "admin_pass": ("ACTIVE",),
}
_PASSING = (*status.UNDER_WAY, "REBOOT", "HARD_REBOOT", "MIGRATING")


async def _once(cloud: Cloud, api: Rest, object_id: object) -> Json | None:
    """None for one that is not known yet, or that this run has yet to make."""
    if not isinstance(object_id, str):
        return None
    return await cloud.once((api.path, "for servers", object_id), lambda: api.get(cloud, object_id))


async def _boots_without_a_disk(cloud: Cloud) -> bool:
    """No request shows the policy, but a server of the project that has come past it does."""

    async def ask() -> bool:
        servers = await NOVA.on(cloud).list("servers/detail", key="servers", version="2.61")
        return any(server.get("image") and server.get("flavor", {}).get("disk") == 0 for server in servers)

    return await cloud.once("servers without a disk", ask)


def _size(flavor: Json) -> Json:
    ephemeral = flavor.get("ephemeral") or flavor.get("OS-FLV-EXT-DATA:ephemeral") or 0
    return {"vcpus": flavor["vcpus"], "ram": flavor["ram"], "disk": flavor["disk"], "ephemeral": ephemeral}


async def note_present_size(live: Remote) -> None:
    """For quotas, and to tell whether a server that boots from a volume has local data too."""
    if status.is_sketch(live.found):
        return
    flavor_id = live.found["flavor"]["id"]
    # A flavor can be deleted, or made anew under its id, so where data is at stake the server itself is asked.
    flavor = await _once(live.cloud, FLAVORS, flavor_id) if live.found["image"] else None
    flavor = flavor or (await live.call("GET", version="2.61"))["server"]["flavor"]
    live.memo[SIZES] = {flavor_id: _size(flavor)}


def refuse_if_locked(live: Remote) -> None:
    if live.found.get("locked") and not live.cloud.is_admin:
        raise Refused(f"server {live.id} is locked", hint=f"run `openstack server unlock {live.id}`")


class Preflight:
    """For a create if `diffs` is None, and otherwise for those changes."""

    def __init__(self, server: ServerDeclaration, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        self._server, self._live, self._cloud, self._diffs = server, live, live.cloud, diffs

    def _concerns(self, *names: str) -> bool:
        return self._diffs is None or any(name in self._diffs for name in names)

    async def run(self) -> None:
        errors: list[HotplateError] = []

        async def attempt(check: Callable[[], Awaitable[None]]) -> None:
            try:
                await check()
            except NotKnownYet:
                pass
            except HotplateError as error:
                errors.append(error)

        checks = [self._hardware, self._metadata, self._user_data, self._networks, self._volumes]
        checks += [self._key, self._files, self._idle_properties] if self._diffs is None else [self._state]
        await asyncio.gather(*map(attempt, checks))
        if errors:
            raise merged(errors)

    async def _state(self) -> None:
        if self._diffs:
            refuse_if_locked(self._live)
        now = status.status_of(self._live.found)
        stuck = [
            name for name in self._diffs or () if now not in (*_CHANGES_WHILE.get(name, [now]), *_PASSING)
        ]
        if stuck:
            hint = "run `hotplate resume STACK` first" if now == "SUSPENDED" else "make it ACTIVE first"
            raise Refused(f"Nova cannot change {', '.join(stuck)} while the server is {now}", hint=hint)

    async def _hardware(self) -> None:
        if not self._concerns("flavor", "image", "user_data"):
            return
        server = self._server
        flavor, image = await asyncio.gather(
            _once(self._cloud, FLAVORS, server.flavor), _once(self._cloud, IMAGES, server.image)
        )
        if self._diffs is not None:
            await note_present_size(self._live)
        if flavor:
            self._live.memo.setdefault(SIZES, {})[flavor["id"]] = _size(flavor)
        if server.boots_from_volume:
            return
        disks = [size.get("disk", 0) for size in self._live.memo.get(SIZES, {}).values()]
        if flavor and not flavor["disk"]:
            await self._refuse_without_a_disk(flavor, max(disks))
        if flavor and self._diffs and flavor["disk"] < max(disks):
            self._live.warn(f"most clouds refuse to shrink a disk; {replace_hint(self._live)}")
        if image is None:
            if not self._concerns("image") and self._concerns("user_data"):
                raise Refused(f"it cannot be rebuilt, because its image {server.image} no longer exists")
            return
        name = image.get("name") or image["id"]
        # A stack's own image may be one that this run finishes or activates first.
        is_managed = Marker.find(*image.get("tags") or ())
        if image["status"] != "active" and self._concerns("image", "user_data") and not is_managed:
            raise InputError(f"image: '{name}' is {image['status']}, not active")
        for key, own, unit in (("min_ram", "ram", "MB of memory"), ("min_disk", "disk", "GB of disk")):
            if flavor and 0 < flavor[own] < (image.get(key) or 0):
                raise InputError(
                    f"image '{name}' needs {image[key]} {unit}, and flavor '{flavor['name']}' has {flavor[own]}"
                )

    async def _refuse_without_a_disk(self, flavor: Json, present_disk: int) -> None:
        name = flavor["name"]
        if self._diffs is not None and present_disk:
            raise InputError(
                f"flavor: '{name}' has no disk, and Nova resizes only a server on a volume to such a flavor",
                hint="choose a flavor with a disk",
            )
        if self._diffs is None and not (self._cloud.is_admin or await _boots_without_a_disk(self._cloud)):
            raise InputError(
                f"flavor: '{name}' has no disk, and Nova's default policy boots such a flavor only from a volume",
                hint="give `block_device_mapping_v2: [{image: IMAGE, volume_size: GB}]` in place of `image`; "
                "if this cloud allows it, one such server made with `openstack server create` lifts this refusal",
            )

    async def _limit(self, name: str) -> float:
        """Nova has the last word where a policy hides it, and on 0, which unified limits show for "not set"."""
        compute = NOVA.on(self._cloud)
        try:
            reply = await self._cloud.once(
                "server limits", lambda: compute.get("limits", version=PERSONALITY_VERSION)
            )
        except Forbidden:
            return float("inf")
        limit: int = reply["limits"]["absolute"].get(name, -1)
        return float("inf") if limit <= 0 else limit

    async def _metadata(self) -> None:
        count = len(self._server.metadata or ())
        present = len(self._live.found.get("metadata") or ()) if self._diffs is not None else 0
        if (
            self._concerns("metadata")
            and count > present
            and count > (most := await self._limit("maxServerMeta"))
        ):
            raise InputError(f"metadata: has {count} entries, and this cloud allows {most:g}")

    async def _files(self) -> None:
        files = self._server.personality or {}
        if len(files) and len(files) > (most := await self._limit("maxPersonality")):
            raise InputError(f"personality: has {len(files)} files, and this cloud allows {most:g}")
        for path, text in files.items():
            if len(text.encode(errors="surrogateescape")) > (most := await self._limit("maxPersonalitySize")):
                raise InputError(
                    f"personality: {path} is larger than the {most:g} bytes that this cloud allows"
                )
        if files and any(device.raw.get("volume_type") for device in self._server.devices):
            raise InputError("Nova cannot take personality together with a volume_type", hint="use user_data")

    async def _user_data(self) -> None:
        if self._diffs and "user_data" in self._diffs:
            await NOVA.on(self._cloud).require("2.57", "user_data_update_policy: REBUILD")
        metadata = await agent.preflight(self._server, self._live, self._diffs)
        size = len(self._server.encoded_user_data(metadata)) if self._concerns("user_data") else 0
        if size > user_data.LIMIT:
            raise InputError(
                f"user_data: is {size} bytes once encoded, and Nova takes {user_data.LIMIT}",
                hint="have the guest download the large parts",
            )

    async def _networks(self) -> None:
        entries = list(self._server.networks or ()) if self._concerns("networks") else None
        if self._diffs is None and (not entries or entries[0].allocate_network == "auto"):
            is_made = not await ports.only_network(self._cloud) and entries
            if is_made and (why := await ROUTING_API.lack(self._cloud)):
                raise InputError(f"networks: Nova cannot make the project a network, since {why}")
        for nic in entries or ():
            if nic.floating_ip:
                warn_of_no_route(self._live, [nic.place(self._live.peers)])
            if isinstance(nic.subnet, str) and isinstance(nic.network, str):
                await ports.network_of(self._cloud, nic)

    async def _volumes(self) -> None:
        old = self._live.replaces
        doomed = block_devices.doomed_volumes(old.body) if old and old.body else ()
        for device in self._server.devices:
            if device.volume_id in doomed:
                raise Refused(
                    f"the new server needs volume {device.volume_id}, which Nova would delete with the old one",
                    hint="first apply delete_on_termination: false by itself",
                )
        nova, diffs = NOVA.on(self._cloud), (self._diffs or {}).values()
        if self._diffs is None and any(device.raw.get("volume_type") for device in self._server.devices):
            await nova.require("2.67", "volume_type")
        if block_devices.differ_in("delete_on_termination", diffs):
            await nova.require("2.85", "changing delete_on_termination")
        if block_devices.differ_in("volume_size", diffs):
            await CINDER.on(self._cloud).require("3.42", "volume_size: extending an attached volume")

    async def _key(self) -> None:
        if isinstance(self._server.key_name, str):
            await refuse_a_colleagues(self._live, self._server.key_name)

    async def _idle_properties(self) -> None:
        server, warn = self._server, self._live.warn
        if server.reservation_id:
            warn("reservation_id has no effect: Nova chooses its own")
        if server.admin_user and server.user_data_format == "RAW":
            warn("admin_user has no effect with user_data_format RAW")
        if polling.is_asked_for(server.raw) and server.user_data_format != "SOFTWARE_CONFIG":
            warn("its transport for software deployments needs user_data_format SOFTWARE_CONFIG")
        if any(nic.port and nic.settings.raw for nic in server.networks or ()):
            warn("port_extra_properties has no effect beside a `port`")
        if server.image and server.boots_from_volume:
            warn("it boots from the volume that is mapped as vda, so `image` has no effect")
