from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Connected, Guarded, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute, sets
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import GENERATED, Effect, replaces, unordered, updates
from hotplate.model.live import Condition, Diff
from hotplate.model.values import Json
from . import DESCRIPTION, SHARE_NETWORK, SHARE_SNAPSHOT, SHARE_TYPE, SHARE_TYPES, SHARES, SNAPSHOTS, access
from .access import AccessRule
from .common import fault_of

PROTOCOLS = ["NFS", "CIFS", "GlusterFS", "GLUSTERFS", "HDFS", "CEPHFS"]


class Share(RestResource, Connected, Guarded, Predictable, name="OS::Manila::Share"):
    """A file system that several servers can mount at once."""

    api = SHARES
    holds = "its files"
    example = "share_protocol: NFS\nsize: 10\naccess_rules: [{access_type: ip, access_to: 10.0.0.0/24}]"

    share_protocol: str = replaces(required=True, choices=PROTOCOLS, wire="share_proto", normal=str.upper)
    size: int = updates(required=True, min=1, with_create=True, doc="In GB. It can grow, but never shrink.")
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    share_type: str | None = replaces(refers=SHARE_TYPE)
    share_network: str | None = replaces(refers=SHARE_NETWORK, wire="share_network_id")
    snapshot: str | None = replaces(refers=SHARE_SNAPSHOT, wire="snapshot_id", doc="What to make it from.")
    is_public: bool = updates(False, doc="Whether every project sees it.")
    metadata: dict[str, str] = updates(
        shared=True, with_create=True, doc="Keys that others set are left alone."
    )
    access_rules: list[AccessRule] = updates(
        normal=unordered,
        read=access.as_found,
        doc="Who may mount it. If this is given, other rules are removed.",
    )

    exposes = {
        "availability_zone": "Where it is.",
        "host": "Its back end. Only administrators see it.",
        "share_server_id": "The server that exports it. Only administrators see it.",
        "created_at": "When it was made.",
        "status": "Such as available.",
        "project_id": "Its project.",
    }

    def check(self) -> Iterable[Complaint]:
        return access.complaints(self.access_rules or ())

    def is_ignored(self, name: str, value: Any) -> bool:
        return bool(value == "" and self.fields[name].refers)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "size" and diff.before > diff.after >= (live.resource.size or 0):
            if live.was_ready:  # someone grew it, or its storage rounds sizes up
                live.warn(f"it has {diff.before} GB, which is more than the {diff.after} that it declares")
            return Effect.NONE
        if diff.name == "access_rules" and self.access_rules is None:
            return Effect.NONE  # `hidden_diffs` tells which of them go
        return super().effect(diff, live)

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        """Once `access_rules` is dropped, the rules that it declared go, and those of others stay."""
        if self.access_rules is None and (declared := live.resource.raw.get("access_rules")):
            found = access.as_found(live.found)
            if (staying := access.without(found, declared)) != found:
                yield Diff("access_rules", found, staying)

    def uses(self, live: Remote) -> Iterable[str]:
        return [live.found[key] for key in ("share_type", "share_network_id") if live.found.get(key)]

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"manila.shares": 1, "manila.gigabytes": self.size}

    async def read_more(self, live: Remote) -> None:
        try:
            live.note({"(rules)": await access.rules_of(live.cloud, live.id)})
        except OperationError:
            if await self.api.get(live.cloud, live.id):
                raise
            live.body = None

    @attribute("export_locations")
    async def export_locations(self, live: Remote) -> list[str]:
        """The paths to mount it by."""
        return [entry["path"] for entry in (await live.call("GET", "export_locations"))["export_locations"]]

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs and "size" in diffs and self.size < (size := live.found["size"]):
            raise InputError(
                f"size: a share is never shrunk, and this one has {size} GB, not {self.size}",
                hint=f"set size: {size}, or shrink it first with `openstack share resize`",
            )
        if diffs is None and not self.snapshot:
            found = await SHARE_TYPES.get(live.cloud, self.share_type or "default")
            if not found:
                raise InputError("share_type is required, since this cloud has no default one")
            has_network = self.share_network not in (None, "")
            if (
                str(found["extra_specs"].get("driver_handles_share_servers")).lower()
                == str(not has_network).lower()
            ):
                rule = "takes no" if has_network else "needs a"
                raise InputError(f"the share type '{found['name']}' {rule} share_network")

    async def preflight_delete(self, live: Remote) -> None:
        snapshots = await SNAPSHOTS.list(live.cloud, {"share_id": live.id})
        if held := [entry["name"] or entry["id"] for entry in snapshots if entry["share_id"] == live.id]:
            raise Refused(
                f"the share cannot be deleted while it has snapshots: {', '.join(held)}",
                hint="delete them, or give the share deletion_policy Retain",
            )

    async def wait_until_ready(self, live: Remote) -> None:
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body and self.health(live).condition is Condition.BROKEN:
            raise OperationError(f"Manila could not finish it: {await fault_of(live.cloud, live.id)}")
        await super().wait_until_ready(live)
        await self.read_more(live)

    async def put(self, live: Remote, body: Json) -> None:
        """Under the names that a create takes, Manila accepts these two and does nothing."""
        renamed = {"name": "display_name", "description": "display_description"}
        sent = {renamed.get(key, key): value for key, value in body.items()}
        live.note(await self.api.put(live.cloud, live.id, sent))

    @sets("metadata")
    async def set_metadata(self, live: Remote, diff: Diff) -> None:
        await self.api.change_map(live.cloud, live.id, "metadata", diff)
        await self.refresh(live)

    @sets("size")
    async def extend(self, live: Remote, diff: Diff) -> None:
        if self.size > live.found["size"]:
            await live.call("POST", "action", json={"extend": {"new_size": self.size}})
            live.note({"status": "extending"})
            await self.wait_until_ready(live)
        if self.size > live.found["size"]:
            raise OperationError(f"the share did not grow: {await fault_of(live.cloud, live.id)}")

    @sets("access_rules")
    async def set_access(self, live: Remote, diff: Diff) -> None:
        if self.access_rules is None:
            live.note({"(rules)": await access.revoke(live, live.resource.raw["access_rules"])})
        else:
            live.note({"(rules)": await access.write(live, diff.after or [])})

    async def delete(self, live: Remote) -> None:
        await self.wait_while(live, Condition.UNFINISHED)  # Manila refuses to delete one that is busy
        if live.body:
            await super().delete(live)
