"""Reading, creating, changing and deleting a server."""

import asyncio
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from hotplate.cloud import Cloud, Conflict, NotFound, signals
from hotplate.cloud.collection import Remote, stack_of
from hotplate.cloud.markers import InTags
from hotplate.model.abilities import Adoptable, Guarded, Polling, Restorable, WithHelpers
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.declaration import Attribute, attribute
from hotplate.model.errors import OperationError
from hotplate.model.fields import Effect
from hotplate.model.live import CONTENTS, RESTORED, Claim, Diff, HeatOrigin, use_of
from hotplate.model.markers import is_marker
from hotplate.model.values import Json, NotKnownYet
from hotplate.services import neutron
from hotplate.services.cinder.common import disks_of
from hotplate.services.neutron import forwarded
from hotplate.services.neutron.floating_ip import path_of, unbind
from hotplate.services.swift import polling
from .. import NOVA
from . import (
    actions,
    addresses,
    agent,
    block_devices,
    capture,
    copies,
    made_volumes,
    port_security,
    ports,
    status,
    user_data,
)
from .declaration import BOOT_VOLUME, FLOATING, PORTS, REBUILDING, ServerDeclaration, as_text, truth
from .preflight import PERSONALITY_VERSION, Preflight, note_present_size, refuse_if_locked


class Server(
    ServerDeclaration, Guarded, WithHelpers, Adoptable, Restorable, Polling, name="OS::Nova::Server"
):
    """A virtual machine."""

    helpers_take = ["neutron.port"]
    usual = {"availability_zone": "nova", "diskConfig": "MANUAL"}
    usual |= dict.fromkeys(("admin_user", "block_device_mapping", "user_data_format"), CHOSEN)
    mirrors = {"fixed_ips": ("addresses", "networks", "first_address", "show")}
    example = "image: cirros\nflavor: m1.tiny\nnetworks:\n  - network: private"

    exposes = {
        "name": "Its name.",
        "instance_name": Attribute(
            "Its name on the hypervisor. Only administrators see it.", key="OS-EXT-SRV-ATTR:instance_name"
        ),
        "accessIPv4": "An IPv4 address that was assigned by hand.",
        "accessIPv6": "An IPv6 address that was assigned by hand.",
        "tags": "Its tags.",
    }

    # Reading

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        cloud, ids = lives[0].cloud, [live.id for live in lives]
        stack_hash = next(filter(None, map(stack_of, lives)), None)
        named = [nic.floating_ip for live in lives for nic in live.resource.networks or ()]
        bodies, found, floating = await asyncio.gather(
            status.fetch(cloud, ids, stack_hash),
            neutron.PORTS.where(cloud, "device_id", ids),
            neutron.FLOATING_IPS.by_id(cloud, [each for each in named if isinstance(each, str)]),
        )
        attached: dict[str, list[Json]] = {each: [] for each in ids}
        for port in found:
            attached[port["device_id"]].append(port)

        async def complete(live: Remote) -> None:
            body = bodies[live.id]
            live.body = body and {**body, PORTS: attached[live.id], FLOATING: floating}
            if live.body:
                attached[live.id] += await ports.unlisted(live, attached[live.id])
            if made := ports.made_for(live, attached[live.id]):
                live.memo[ports.MADE] = sorted(made)
            if live.body and not live.body["image"] and not live.resource.raw:
                with suppress(NotFound):
                    await cls._read_boot_volume(live)

        await asyncio.gather(*map(complete, lives))
        await port_security.note_networks(cloud, [port for group in attached.values() for port in group])

    @staticmethod
    async def _read_boot_volume(live: Remote) -> None:
        attachments = (await live.call("GET", "os-volume_attachments"))["volumeAttachments"]
        if first := min(attachments, key=lambda entry: entry.get("device") or "~", default=None):
            doomed = first["volumeId"] in block_devices.doomed_volumes(live.found)
            live.found[BOOT_VOLUME] = {"volume_id": first["volumeId"], "delete_on_termination": doomed}

    async def refresh(self, live: Remote) -> None:
        async def read(lives: list[Remote]) -> list[None]:
            await self.read_all(lives)
            return [None] * len(lives)

        await live.cloud.batcher.join("server refreshes", live, read, most=1000)

    async def _read_in_full(self, live: Remote) -> None:
        """Waiting leaves a body without the ports."""
        if PORTS not in live.found:
            await self.refresh(live)
        status.existing(live)

    async def locate(self, live: Remote) -> None:
        await super().locate(live)
        if live.body is None:
            await status.refuse_if_cells_are_down(live.cloud)

    async def take_from_heat(self, live: Remote, origin: HeatOrigin) -> None:
        """Heat lists the ports that it made for a server nowhere, and they outlive the server."""
        await self._read_in_full(live)
        declared = {other.id for other in live.neighbours()} | {nic.port for nic in self.networks or ()}
        made = [
            port["id"]
            for port in live.found[PORTS]
            if re.fullmatch(rf"{re.escape(origin.name)}-port-\d+", port["name"])
            and port["id"] not in declared
        ]
        if made:
            live.memo[ports.MADE] = made
        if self.user_data_format == "SOFTWARE_CONFIG":
            await polling.take_from_heat(live, origin, self.deployment_swift_data)

    async def recall(self, live: Remote) -> None:
        await polling.recall(live)

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        return capture.parts(live, contents)

    def captured(self, live: Remote, contents: Contents) -> Json:
        return capture.properties(live, contents)

    def captured_after(self, live: Remote, contents: Contents) -> Iterable[str]:
        return capture.trunks(live, contents)

    async def read_attribute(self, live: Remote, name: str) -> Any:
        if name == "show":  # at a newer microversion, which describes the flavor
            body = (await live.call("GET", version="2.61"))["server"]
            return {**body, "tags": [tag for tag in body["tags"] if not is_marker(tag)]}
        if name not in live.found:
            await self._read_in_full(live)
        return await super().read_attribute(live, name)

    async def _addresses(self, live: Remote, *, in_full: bool = False) -> list[tuple[Json, list[Json]]]:
        await self._read_in_full(live)
        return await addresses.by_network(live.cloud, live.found, live.found[PORTS], in_full=in_full)

    @attribute("addresses")
    async def all_addresses(self, live: Remote) -> Json:
        """By network name and id, a list of maps with `addr`, `version`, `port`, `subnets` and `network`."""
        return addresses.by_name_and_id(await self._addresses(live, in_full=True))

    @attribute("networks")
    async def plain_addresses(self, live: Remote) -> Json:
        """By network name and id, a list of addresses."""
        found = addresses.by_name_and_id(await self._addresses(live))
        return {key: [entry["addr"] for entry in entries] for key, entries in found.items()}

    @attribute("first_address")
    async def first_address(self, live: Remote) -> str:
        """The first address on the network whose name sorts last."""
        found = sorted(await self._addresses(live), key=lambda pair: pair[0]["name"], reverse=True)
        return next((str(entries[0]["addr"]) for _, entries in found if entries), "")

    @attribute("console_urls", secret=True)
    async def console_urls(self, live: Remote) -> Json:
        """A URL for each kind of console, such as `novnc`, or why there is none."""
        urls = await asyncio.gather(*(actions.console_url(live, name) for name in actions.CONSOLES))
        return dict(zip(actions.CONSOLES, urls, strict=True))

    @attribute("os_collect_config")
    async def os_collect_config(self, live: Remote) -> Json:
        """The settings of its agent for software deployments. Empty if it has nothing to poll."""
        return polling.settings(live)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        ends = forwarded.ends_of(self.ports_given_up(live, diffs or {}))
        await forwarded.refuse_to_give_up(live, ends, is_certain=self.has_certain_networks())
        with suppress(NotKnownYet):
            for nic in self.networks or () if diffs is None or "networks" in diffs else ():
                if nic.floating_ip:
                    known = await forwarded.known_forwards(live)
                    await forwarded.refuse_to_bind(live, known, nic.floating_ip, nic.port)
        if live.origin and (diffs is None or CONTENTS in diffs):
            await copies.require(live.cloud, live.origin)
            restored = Server(copies.with_image(self.raw, live.origin))
            return await Preflight(restored, live, diffs and _as_rebuild(diffs)).run()
        return await Preflight(self, live, diffs).run()

    async def preflight_delete(self, live: Remote) -> None:
        refuse_if_locked(live)
        await forwarded.refuse_to_delete(live, self.own_ports(live))
        await note_present_size(live)
        doomed = block_devices.doomed_volumes(live.found)
        if any(device.is_made and not device.delete_on_termination for device in self.devices):
            for _, volume in await made_volumes.find(live, self.devices):
                if volume["id"] not in doomed:
                    live.warn(
                        f"volume {volume['id']}, which Nova made for it, stays behind and is in no stack"
                    )

    # Creating

    async def prepare(self, live: Remote) -> None:
        copies.note_image(live, self.image)

    async def create(self, live: Remote) -> None:
        await agent.before_boot(self, live)
        if polling.is_open(live):
            live.memo[polling.TOLD] = True
            await live.save()
        inputs = (
            await copies.with_volumes(live, copies.with_image(self.raw, live.origin)) if live.origin else None
        )
        await (Server(inputs) if inputs else self)._boot(live)

    async def _boot(self, live: Remote) -> None:
        server = {**self._request(live), "networks": await self._network_request(live)}
        version = "2.67" if any(device.raw.get("volume_type") for device in self.devices) else "2.61"
        hints = {"os:scheduler_hints": self.scheduler_hints}
        made = await self.api.post(
            live.cloud, server, PERSONALITY_VERSION if self.personality else version, hints
        )
        live.take({"id": made["id"], "status": "BUILD"})

    def _request(self, live: Remote) -> Json:
        image = None if self.boots_from_volume else self.image
        files = sorted((self.personality or {}).items())
        optional = {
            "key_name": self.key_name,
            "adminPass": self.admin_pass,
            "availability_zone": self.availability_zone,
            "security_groups": [{"name": group} for group in dict.fromkeys(self.security_groups or ())],
            "block_device_mapping_v2": self.devices and block_devices.requests(self.devices, image),
            "metadata": as_text(self.metadata or {}),
            "tags": sorted(InTags().marked(self.tags, live.marker)),
            "user_data": self.encoded_user_data(polling.bootstrap(live)),
            "config_drive": truth(self.config_drive or ""),
            "OS-DCF:diskConfig": self.disk_config,
            "personality": [{"path": path, "contents": user_data.encode(text)} for path, text in files],
        }
        given = {key: value for key, value in optional.items() if value}
        return {"name": self.name, "flavorRef": self.flavor, "imageRef": image or "", **given}

    async def _network_request(self, live: Remote) -> Any:
        if not self.networks:
            # Unlike "auto", this never makes a network that nobody asked for.
            network = await ports.only_network(live.cloud)
            return [{"uuid": network}] if network else "none"
        if choice := self.networks[0].allocate_network:
            return choice
        entries = []
        for number, nic in enumerate(self.networks):
            entry = {"port": nic.port} if nic.port else {"uuid": nic.network, "fixed_ip": nic.fixed_ip}
            if nic.needs_own_port:
                port = await ports.make(live, nic, f"{self.name}-port-{number}", self.security_groups or ())
                entry = {"port": port["id"]}
            entries.append({key: value for key, value in {**entry, "tag": nic.tag}.items() if value})
        return entries

    async def wait_until_ready(self, live: Remote) -> None:
        is_new = status.is_sketch(live.found)
        if self.status(live) == "BUILD":
            await status.built(live)
            status.raise_if_failed(live, "build")
        await status.idle(live)
        status.raise_if_failed(live, "finish its work on")
        await actions.confirm_resize(live)
        # The comparison that follows then associates floating IPs, which so move only to a working server.
        if not is_new or any(nic.floating_ip for nic in self.networks or ()):
            await self._read_in_full(live)

    # Changing

    async def update(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if live.origin and CONTENTS in diffs:
            copies.note_image(live, self.image)
            restored = Server(copies.with_image(self.raw, live.origin))
            await restored._change(live, _as_rebuild(diffs), is_restore=True)
            live.memo[RESTORED] = live.origin["token"]
        else:
            await self._change(live, diffs)

    async def _change(self, live: Remote, diffs: Mapping[str, Diff], is_restore: bool = False) -> None:
        if not diffs.keys().isdisjoint(polling.FIELDS):
            await polling.arrange(live, self.deployment_swift_data)
        await status.idle(live)
        if status.is_sketch(live.found):
            await self._read_in_full(live)
        if "name" in diffs:
            await live.call("PUT", json={"server": {"name": self.name}})
        if "metadata" in diffs:
            await self._set_metadata(live, diffs["metadata"])
        if "tags" in diffs:
            markers = [tag for tag in live.found.get("tags") or () if is_marker(tag)]
            await live.call("PUT", "tags", json={"tags": sorted({*(self.tags or ()), *markers})})
        if block_devices.differ_in("delete_on_termination", diffs.values()):
            await self._set_volume_fates(live)
        if "networks" in diffs:
            await self._read_in_full(live)
            await ports.rewire(live, self.wiring(live), self.name, self.security_groups or ())
            await self.refresh(live)
        for port, is_on in (
            self.wrongly_secured(live) if diffs.keys() & {port_security.NAME, "networks"} else ()
        ):
            await ports.change(
                live.cloud, port, await ports.secured(live.cloud, port, is_on, self.security_groups)
            )
        if "security_groups" in diffs or ("networks" in diffs and self.security_groups):
            await self._set_security_groups(live)
        # The new image may need the larger flavor.
        is_rebuilt = "image" in diffs or "user_data" in diffs
        async with disks_of(live.cloud, live.id):
            if block_devices.differ_in("volume_size", diffs.values()):
                await made_volumes.grow(live, self.devices)
            if "flavor" in diffs:
                await actions.resize(live, self.flavor)
            if is_rebuilt:
                async with agent.erasing(self, live, is_restore) as has_news:
                    await self._rebuild(live, "user_data" in diffs, has_news)
        if "admin_pass" in diffs and not is_rebuilt:
            await actions.act(live, "changePassword", {"adminPass": self.admin_pass})

    async def _set_metadata(self, live: Remote, diff: Diff) -> None:
        for key in diff.removed:  # first, to make room under the quota
            await self.api.on(live.cloud).delete(self.api.path, live.id, "metadata", key)
        if diff.put:
            await live.call("POST", "metadata", json={"metadata": as_text(diff.put)}, repeatable=True)

    async def _set_volume_fates(self, live: Remote) -> None:
        doomed = block_devices.doomed_volumes(live.found)
        for device in self.devices:
            fate = bool(device.delete_on_termination)
            if device.volume_id and fate != (device.volume_id in doomed):
                body = {"volumeAttachment": {"volumeId": device.volume_id, "delete_on_termination": fate}}
                await live.call("PUT", "os-volume_attachments", device.volume_id, json=body, version="2.85")

    async def _set_security_groups(self, live: Remote) -> None:
        await self._read_in_full(live)
        for port in self.guarded_ports(live):
            groups = set(self.security_groups or await ports.default_group(live.cloud))
            if set(port["security_groups"]) != groups:
                await ports.change(live.cloud, port, {"security_groups": sorted(groups)})

    async def _rebuild(self, live: Remote, with_user_data: bool, has_news: bool) -> None:
        """With `has_news` for its agent, the user data is sent though the template's is the same."""
        request: Json = {"imageRef": self.image}
        if self.image_update_policy == "REBUILD_PRESERVE_EPHEMERAL":
            request["preserve_ephemeral"] = True
        if self.admin_pass:
            request["adminPass"] = self.admin_pass
        if with_user_data or has_news:
            request["user_data"] = self.encoded_user_data(polling.bootstrap(live)) or None
        elif self.personality:
            request["personality"] = self._request(live)["personality"]
        before = {key: live.memo.get(key, 0) for key in (signals.INCARNATION, REBUILDING)}
        live.memo.update({signals.INCARNATION: before[signals.INCARNATION] + 1, REBUILDING: with_user_data})
        await live.save()
        live.report("rebuilding")
        version = PERSONALITY_VERSION if "personality" in request else "2.61"
        try:
            await actions.act(live, "rebuild", request, version)
        except OperationError as error:
            if error.had_no_effect:
                live.memo.update(before)
                await live.save()
            raise
        await actions.finish_rebuild(live, self.image)
        del live.memo[REBUILDING]

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        await status.idle(live)
        await self._read_in_full(live)
        for port in self.guarded_ports(live):
            staying = [group for group in port["security_groups"] if use_of(group) not in claims]
            if staying != port["security_groups"]:
                await ports.change(live.cloud, port, {"security_groups": staying})
        for floating_ip in self.floating_ips(live):
            if not claims.isdisjoint(map(use_of, path_of(floating_ip))):
                await unbind(live.cloud, floating_ip["id"])
        await ports.detach(live, self.ports_holding(live, claims))
        await ports.delete_helpers(live, server_stays=True)

    async def write_marker(self, live: Remote) -> None:
        if live.body is not None:
            await status.idle(live)
            tags = (await live.call("GET", "tags"))["tags"]
            try:
                await live.call("PUT", "tags", json={"tags": InTags().marked(tags, live.marker)})
            except Conflict:
                live.warn(f"Nova does not let its marker change while it is {self.status(live)}")
        await ports.write_marker(live)

    async def suspend(self, live: Remote) -> None:
        await actions.switch(live, "suspend", "ACTIVE", "SUSPENDED")

    async def resume(self, live: Remote) -> None:
        await actions.switch(live, "resume", "SUSPENDED", "ACTIVE")

    # Copies

    def has_data_to_copy(self, live: Remote) -> bool:
        return bool(live.found.get("image")) or any(device.is_made for device in self.devices)

    async def take_copy(self, live: Remote, name: str) -> Json:
        await note_present_size(live)
        if not self.snapshot_is_whole(live):
            live.warn("its ephemeral disk is not copied")
        return await copies.take(live, self.devices, name)

    @classmethod
    async def delete_copy(cls, target: Cloud, name: str, copy: Json | None) -> None:
        await copies.delete(target, name, copy)

    def restore_effect(self, live: Remote) -> Effect:
        is_one_disk = live.origin and not live.origin["volumes"] and live.found.get("image")
        return Effect.REBUILD if is_one_disk else Effect.REPLACE

    # Deleting

    async def snapshot(self, live: Remote) -> None:
        await actions.snapshot(live)

    async def delete(self, live: Remote) -> None:
        if ports.MADE in live.memo:
            await live.save()  # once the server is gone, nothing else would tell of its ports
        if self.devices or live.found.get(block_devices.ATTACHED):
            await self._come_to_rest(live)
        if live.body is None:
            return
        if self.status(live) != "SOFT_DELETED":
            if not await NOVA.on(live.cloud).delete("servers", live.id):
                return
            await status.gone(live)
        if live.body is not None:  # soft-deleted, it would hold its ports and volumes for days
            await actions.act(live, "forceDelete")
            await status.gone(live)

    async def _come_to_rest(self, live: Remote) -> None:
        """Deleted in the middle of a task, a server leaves its volumes reserved for good."""
        try:
            if live.found.get(status.TASK) != "deleting":
                await status.idle(live, seconds=status.REST_SECONDS)
                await actions.confirm_resize(live)
        except OperationError as error:
            if live.body is not None and self.status(live) != "ERROR":
                live.warn(f"it is deleted though it is busy, so check that its volumes are free: {error}")

    async def pass_on_metadata(self, live: Remote) -> None:
        await polling.pass_on_metadata(live)

    async def polled(self, live: Remote) -> Json | None:
        return await polling.read(live)

    async def delete_helpers(self, live: Remote) -> None:
        await polling.remove(live)
        await ports.delete_helpers(live)
        if RESTORED in live.memo and not live.id:
            await copies.delete_unused(live)
        for nic in self.networks or ():
            if nic.port and nic.floating_ip:
                for port in (await neutron.PORTS.by_id(live.cloud, [nic.port])).values():
                    if port["device_id"] in ("", live.id):  # unless its successor has the port
                        await ports.dissociate(live, nic.floating_ip, nic.port)


def _as_rebuild(diffs: Mapping[str, Diff]) -> dict[str, Diff]:
    """To Nova, a restore is a change of image."""
    return {"image" if name == CONTENTS else name: diff for name, diff in diffs.items()}
