from collections.abc import Hashable

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Named
from hotplate.model.fields import GENERATED, option, updates
from hotplate.model.resource import Resource
from . import GROUP, KEYSTONE, USER, collection
from .directory import Entry
from .grants import WithRoles


class Group(Entry, WithRoles, name="OS::Keystone::Group"):
    """Users that have roles together. For administrators."""

    api = collection("group")
    kind = GROUP
    actor = "group"
    busy_while_used = False
    example = "name: auditors\nroles: [{role: reader, project: research}]"

    name: str = updates(GENERATED, max=64)

    async def read_more(self, live: Remote) -> None:
        await self.read_grants(live)


class Membership(Resource[Remote], Named, name="Keystone::GroupMember"):
    """One user in one group."""

    live_class = Remote

    group: str = option(required=True, refers=GROUP)
    user: str = option(required=True, refers=USER)

    def identity(self) -> Hashable:
        return (self.group, self.user)

    async def find(self, live: Remote) -> None:
        path = ("groups", self.group, "users")
        users = await live.cloud.together(path, lambda: KEYSTONE.on(live.cloud).list(*path, key="users"))
        live.take({"id": f"{self.group}:{self.user}"} if any(u["id"] == self.user for u in users) else None)

    async def refresh(self, live: Remote) -> None:
        await self.find(live)

    async def create(self, live: Remote) -> None:
        await KEYSTONE.on(live.cloud).put("groups", self.group, "users", self.user)
        live.take({"id": f"{self.group}:{self.user}"})

    async def delete(self, live: Remote) -> None:
        await KEYSTONE.on(live.cloud).delete("groups", self.group, "users", self.user)
