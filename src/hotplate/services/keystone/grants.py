"""Giving users roles on projects and domains. Grants that others made are left alone."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Named, Recoverable
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import Shape, option, replaces, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.peers import LinkKey
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import DOMAIN, KEYSTONE, PROJECT, ROLE, USER


class Grant(Shape):
    role: str = option(required=True, refers=ROLE)
    project: str | None = option(refers=PROJECT, unless="domain")
    domain: str | None = option(refers=DOMAIN, excludes="project")


def _address(user: str, grant: Json) -> tuple[str, ...]:
    scope = "project" if "project" in grant else "domain"
    return (f"{scope}s", grant[scope], "users", user, "roles", grant["role"])


async def grants_of(cloud: Cloud, user: str) -> list[Json]:
    listed = await cloud.together(
        ("grants", user),
        lambda: KEYSTONE.on(cloud).list("role_assignments", key="role_assignments", query={"user.id": user}),
    )
    return [
        {"role": entry["role"]["id"], scope: entry["scope"][scope]["id"]}
        for entry in listed
        for scope in ("project", "domain")
        if scope in entry["scope"] and "OS-INHERIT:inherited_to" not in entry["scope"]
    ]


def _tie(user: Hashable, grant: Json) -> LinkKey:
    return ("grant", user, *sorted(grant.items()))


class WithRoles(Resource[Remote], Recoverable, Connected):
    """The body holds the user's `id` and all of the user's `roles`. The memo holds those that we gave."""

    roles: list[Grant] = updates(wire=None, normal=unordered, doc="Each with a project or a domain.")

    @staticmethod
    def given(live: Remote) -> list[Json]:
        """An adopted object has no memo, and owns what it declares."""
        return list(live.memo.get("given", live.resource.raw.get("roles", [])))

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        return (("", _tie(self.raw.get("user", own_id), grant)) for grant in self.raw.get("roles") or ())

    async def prepare(self, live: Remote) -> None:
        live.memo["given"] = []

    @reads("roles")
    def read_roles(self, live: Remote) -> list[Json]:
        ours = [*self.raw.get("roles", ()), *self.given(live)]
        return [grant for grant in live.found.get("roles", ()) if grant in ours]

    @sets("roles")
    async def set_roles(self, live: Remote, diff: Diff) -> None:
        user, given = live.found["id"], self.given(live)
        held = await grants_of(live.cloud, user)
        adding = [grant for grant in diff.after if grant not in held]
        inherited = [grant for grant in diff.after if _tie(user, grant) in live.peers.moving]
        live.memo["given"] = [*given, *(grant for grant in adding + inherited if grant not in given)]
        await live.save()
        for grant in adding:
            await KEYSTONE.on(live.cloud).put(*_address(user, grant))
        leaving = [grant for grant in given if grant not in diff.after]
        for grant in leaving:
            if not live.peers.heirs(_tie(user, grant), live.address):
                await KEYSTONE.on(live.cloud).delete(*_address(user, grant))
        live.memo["given"] = [grant for grant in live.memo["given"] if grant not in leaving]
        live.note({"roles": [grant for grant in held + adding if grant not in leaving]})


class UserRoleAssignment(WithRoles, name="OS::Keystone::UserRoleAssignment"):
    """Roles for a user that exists already. For administrators."""

    live_class = Remote
    example = "user: alice\nroles: [{role: member, project: research}]"

    user: str = replaces(required=True, refers=USER, wire="id")

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        async def read(live: Remote) -> None:
            user = live.resource.user
            live.body = {"id": user, "roles": await grants_of(live.cloud, user)}
            if live.was_ready and live.resource.roles and not live.resource.read_roles(live):
                live.body = None

        await asyncio.gather(*map(read, lives))

    async def create(self, live: Remote) -> None:
        """The update that follows gives the roles."""
        assert live.marker
        live.id, live.body = f"{self.user}:{live.marker.token}", {"id": self.user}

    async def delete(self, live: Remote) -> None:
        await self.set_roles(live, Diff("roles", None, []))


class RoleGrant(Resource[Remote], Grant, Named, name="Keystone::RoleGrant"):
    """One role of one user, on a project or a domain."""

    live_class = Remote

    user: str = option(required=True, refers=USER)

    @property
    def _grant(self) -> Json:
        return {name: value for name, value in self.raw.items() if name != "user"}

    def identity(self) -> Hashable:
        return (self.user, self.role, self.project, self.domain)

    async def find(self, live: Remote) -> None:
        held = self._grant in await grants_of(live.cloud, self.user)
        live.id, live.body = ("/".join(_address(self.user, self._grant)), self.raw) if held else ("", None)

    async def refresh(self, live: Remote) -> None:
        await self.find(live)

    async def create(self, live: Remote) -> None:
        address = _address(self.user, self._grant)
        await KEYSTONE.on(live.cloud).put(*address)
        live.id, live.body = "/".join(address), self.raw

    async def delete(self, live: Remote) -> None:
        await KEYSTONE.on(live.cloud).delete(*_address(self.user, self._grant))
