"""Giving users and groups roles on projects and domains. Grants that others made are left alone."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Named, Recoverable
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import Shape, option, replaces, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.peers import LinkKey
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import DOMAIN, GROUP, KEYSTONE, PROJECT, ROLE, USER
from .directory import MANY


class Grant(Shape):
    role: str = option(required=True, refers=ROLE)
    project: str | None = option(refers=PROJECT, unless="domain")
    domain: str | None = option(refers=DOMAIN, excludes="project")


def address(actor: str, actor_id: str, grant: Json) -> tuple[str, ...]:
    """`actor` is "user" or "group"."""
    scope = "project" if "project" in grant else "domain"
    return (f"{scope}s", grant[scope], f"{actor}s", actor_id, "roles", grant["role"])


async def assignments(cloud: Cloud, query: Json) -> list[tuple[str, str, Json]]:
    """Each as the arguments of `address`."""
    listed = await cloud.together(
        ("grants", repr(query)),
        lambda: KEYSTONE.on(cloud).list("role_assignments", key="role_assignments", query=query),
    )
    return [
        (actor, entry[actor]["id"], {"role": entry["role"]["id"], scope: entry["scope"][scope]["id"]})
        for entry in listed
        for actor in entry.keys() & {"user", "group"}
        for scope in entry["scope"].keys() & {"project", "domain"}
        if "OS-INHERIT:inherited_to" not in entry["scope"]
    ]


async def grants_of(cloud: Cloud, actor: str, actor_id: str) -> list[Json]:
    return [grant for _, _, grant in await assignments(cloud, {f"{actor}.id": actor_id})]


def _tie(holder: Hashable, grant: Json) -> LinkKey:
    return ("grant", holder, *sorted(grant.items()))


class WithRoles(Resource[Remote], Recoverable, Connected):
    """The body holds the actor's `id` and all of its `roles`. The memo holds those that we gave."""

    actor: ClassVar[str] = "user"

    roles: list[Grant] = updates(wire=None, normal=unordered, doc="Each with a project or a domain.")

    @staticmethod
    def given(live: Remote) -> list[Json]:
        """An adopted object has no memo, and owns what it declares."""
        return list(live.memo.get("given", live.resource.raw.get("roles", [])))

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        return (("", _tie(self.raw.get(self.actor, own_id), grant)) for grant in self.raw.get("roles") or ())

    async def prepare(self, live: Remote) -> None:
        live.memo["given"] = []

    async def read_grants(self, live: Remote) -> None:
        if self.roles:
            live.note({"roles": await grants_of(live.cloud, self.actor, live.id)})

    @reads("roles")
    def read_roles(self, live: Remote) -> list[Json]:
        ours = [*self.raw.get("roles", ()), *self.given(live)]
        return [grant for grant in live.found.get("roles", ()) if grant in ours]

    @sets("roles")
    async def set_roles(self, live: Remote, diff: Diff) -> None:
        holder, given = live.found["id"], self.given(live)
        held = await grants_of(live.cloud, self.actor, holder)
        adding = [grant for grant in diff.after if grant not in held]
        inherited = [grant for grant in diff.after if _tie(holder, grant) in live.peers.moving]
        live.memo["given"] = [*given, *(grant for grant in adding + inherited if grant not in given)]
        await live.save()
        for grant in adding:
            await KEYSTONE.on(live.cloud).put(*address(self.actor, holder, grant))
        leaving = [grant for grant in given if grant not in diff.after]
        for grant in leaving:
            if not live.peers.heirs(_tie(holder, grant), live.address):
                await KEYSTONE.on(live.cloud).delete(*address(self.actor, holder, grant))
        live.memo["given"] = [grant for grant in live.memo["given"] if grant not in leaving]
        live.note({"roles": [grant for grant in held + adding if grant not in leaving]})


class Assignment(WithRoles):
    live_class = Remote

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        async def read(live: Remote) -> None:
            holder = live.resource.raw.get(cls.actor)
            live.body = {"id": holder, "roles": await grants_of(live.cloud, cls.actor, holder)}
            if live.was_ready and live.resource.roles and not live.resource.read_roles(live):
                live.body = None

        await asyncio.gather(*map(read, lives))

    async def create(self, live: Remote) -> None:
        """The update that follows gives the roles."""
        assert live.marker
        live.id, live.body = f"{self.raw[self.actor]}:{live.marker.token}", {"id": self.raw[self.actor]}

    async def delete(self, live: Remote) -> None:
        await self.set_roles(live, Diff("roles", None, []))


class UserRoleAssignment(Assignment, name="OS::Keystone::UserRoleAssignment"):
    """Roles for a user that exists already. For administrators."""

    example = "user: alice\nroles: [{role: member, project: research}]"

    user: str = replaces(required=True, refers=USER, wire="id")


class GroupRoleAssignment(Assignment, name="OS::Keystone::GroupRoleAssignment"):
    """Roles for a group that exists already. For administrators."""

    actor = "group"
    example = "group: auditors\nroles: [{role: reader, project: research}]"

    group: str = replaces(required=True, refers=GROUP, wire="id")


class RoleGrant(Resource[Remote], Grant, Named, name="Keystone::RoleGrant"):
    """One role of one user or group, on a project or a domain."""

    live_class = Remote

    user: str | None = option(refers=USER, unless="group")
    group: str | None = option(refers=GROUP, excludes="user")

    @property
    def _assignment(self) -> tuple[str, str, Json]:
        actor = "user" if self.user else "group"
        return actor, self.raw[actor], {name: value for name, value in self.raw.items() if name != actor}

    def identity(self) -> Hashable:
        return (self.user, self.group, self.role, self.project, self.domain)

    async def find(self, live: Remote) -> None:
        cloud, (actor, holder, grant) = live.cloud, self._assignment

        async def listed(asked: list[tuple[str, ...]]) -> list[bool]:
            found = await assignments(cloud, {"role.id": self.role}) if len(asked) >= MANY else []
            return [*map({address(*entry) for entry in found}.__contains__, asked)]

        path = address(actor, holder, grant)
        held = await cloud.batcher.join(("grants of role", self.role), path, listed, most=10**6)
        held = held or grant in await grants_of(cloud, actor, holder)
        live.id, live.body = ("/".join(path), self.raw) if held else ("", None)

    async def refresh(self, live: Remote) -> None:
        await self.find(live)

    async def create(self, live: Remote) -> None:
        await KEYSTONE.on(live.cloud).put(*(path := address(*self._assignment)))
        live.id, live.body = "/".join(path), self.raw

    async def delete(self, live: Remote) -> None:
        await KEYSTONE.on(live.cloud).delete(*address(*self._assignment))
