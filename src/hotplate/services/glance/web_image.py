from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from hotplate.cloud import Forbidden
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import Refused
from hotplate.model.fields import UNSET, unordered, updates
from hotplate.model.live import Diff
from . import GLANCE
from .base import MEMBERS, BaseImage

VISIBILITIES = ("public", "private", "community", "shared")


class WebImage(BaseImage, name="OS::Glance::WebImage"):
    """An image from a URL or a local file. Glance downloads it if it can; otherwise it is streamed there."""

    example = "name: debian-12\nlocation: https://example.org/debian-12.qcow2\ndisk_format: qcow2\ncontainer_format: bare"

    visibility: str = updates("private", choices=VISIBILITIES, doc="Only an administrator may choose public.")
    active: bool = updates(True, wire=None, doc="An image that is not active cannot be booted or downloaded.")
    members: list[str] = updates(
        wire=None, normal=unordered, doc="The ids of the projects that it is shared with."
    )
    accept_members: bool = updates(
        wire=None, doc="Accepts it for each member that has not answered. For administrators."
    )

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        if self.visibility in ("public", "private", "community") and self.members and self.members[0]:
            yield Complaint(("members",), "only a shared image has members", "set visibility: shared")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        concerns_members = diffs is None or diffs.keys() & {"members", "accept_members"}
        if concerns_members and self.accept_members and not live.cloud.is_admin:
            raise Refused(
                "accept_members: only an administrator can accept for other projects",
                hint="leave it out, and have each project accept the image",
            )
        if diffs and "members" in diffs and self.members:
            visibility = diffs["visibility"].after if "visibility" in diffs else live.found["visibility"]
            if visibility != "shared":
                raise Refused(f"a {visibility} image has no members", hint="set visibility: shared")

    async def read_more(self, live: Remote) -> None:
        await super().read_more(live)
        await self.load_members(live)

    @staticmethod
    async def load_members(live: Remote) -> None:
        if live.body and live.body["visibility"] == "shared":
            with suppress(Forbidden):
                found = (await live.call("GET", "members"))["members"]
                live.note({MEMBERS: {member["member_id"]: member["status"] for member in found}})

    @reads("members")
    def read_members(self, live: Remote) -> Any:
        if MEMBERS in live.found or live.found["visibility"] != "shared" or not live.was_ready:
            return list(live.found.get(MEMBERS, ()))
        return UNSET

    @reads("accept_members")
    def read_accept_members(self, live: Remote) -> bool:
        return bool(self.accept_members) and "pending" not in live.found.get(MEMBERS, {}).values()

    @reads("active")
    def read_active(self, live: Remote) -> bool:
        return bool(live.found["status"] != "deactivated")

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        # Glance would only hide them, and bring them back if the image were shared again.
        if "visibility" in diffs and live.resource.members:
            await self.set_members(live, Diff("members", None, self.members))
        await super().update_fields(live, diffs)

    @sets("members")
    async def set_members(self, live: Remote, diff: Diff) -> None:
        await self.share(live, diff.after or [], {})

    @sets("accept_members")
    async def set_accept_members(self, live: Remote, diff: Diff) -> None:
        await self.share(live, list(live.found.get(MEMBERS, ())), {})

    async def share(self, live: Remote, members: list[str], answers: Mapping[str, str]) -> None:
        """`answers` are given for members that have yet to answer."""
        if live.found["visibility"] != "shared":
            return
        await self.load_members(live)
        before = live.found.get(MEMBERS, {})
        for member in before.keys() - set(members):
            await GLANCE.on(live.cloud).delete("images", live.id, "members", member)
        after = {member: before.get(member, "pending") for member in members}
        for member, status in after.items():
            if member not in before:
                await live.call("POST", "members", json={"member": member})
            answer = answers.get(member, "pending")
            answer = "accepted" if answer == "pending" and self.accept_members else answer
            if status == "pending" != answer:
                await live.call("PUT", "members", member, json={"status": answer})
                after[member] = answer
        live.note({MEMBERS: after})

    @sets("active")
    async def set_active(self, live: Remote, diff: Diff) -> None:
        await live.call("POST", "actions", "reactivate" if diff.after else "deactivate", repeatable=True)
        live.note({"status": "active" if diff.after else "deactivated"})
