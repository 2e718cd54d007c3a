import asyncio
from collections.abc import Sequence
from typing import Any

from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import GENERATED, UNSET, Effect, Field, option, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import GROUP, KEYSTONE, PROJECT, USER, collection
from .directory import Entry
from .grants import WithRoles, grants_of


class User(Entry, WithRoles, name="OS::Keystone::User"):
    """A user, with a password, groups and roles. For administrators."""

    api = collection("user")
    kind = USER
    busy_while_used = False
    example = "name: alice\npassword: {get_param: password}\nroles: [{role: member, project: research}]"

    name: str = updates(GENERATED, max=255)
    enabled: bool = updates(True)
    email: str | None = updates()
    password: str | None = updates(secret=True)
    password_reset: bool = option(
        False, wire=None, doc="Log in with the password on every run, and set it again if that fails."
    )
    default_project: str | None = updates(
        refers=PROJECT, wire="default_project_id", affects=["default_project_id"]
    )
    groups: list[str] = updates(refers=GROUP, normal=unordered, doc="Others are left alone.")

    exposes = {
        "name": "Its name.",
        "default_project_id": "Its default project.",
        "domain_id": "Its domain.",
        "enabled": "Whether it can log in.",
        "password_expires_at": "When its password expires, if ever.",
    }

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if diff.name == "password" and not diff.after else diff.effect

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        await asyncio.gather(*(live.resource.read_more(live) for live in lives))

    async def find(self, live: Remote) -> None:
        await super().find(live)
        await self.read_more(live)

    async def read_more(self, live: Remote) -> None:
        if live.body is None:
            return
        identity, more = KEYSTONE.on(live.cloud), dict[str, Any]()
        if self.roles:
            more["roles"] = await grants_of(live.cloud, live.id)
        if self.groups:
            more["groups"] = [
                group["id"] for group in await identity.list("users", live.id, "groups", key="groups")
            ]
        if self.password_reset and isinstance(self.password, str) and live.body["enabled"]:
            more["password_works"] = await self._logs_in(live)
        live.body = {**live.body, **more}

    async def _logs_in(self, live: Remote) -> bool:
        async def attempt() -> bool:
            user = {"id": live.id, "password": self.password}
            auth = {"identity": {"methods": ["password"], "password": {"user": user}}}
            try:
                await KEYSTONE.on(live.cloud).post("auth/tokens", json={"auth": auth}, anonymous=True)
            except ApiError as error:
                if error.status != 401:
                    raise
                return False
            return True

        # Only once, since failed logins can lock an account.
        return await live.cloud.once(("login", live.address, live.id, self.password), attempt)

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name in ("email", "default_project"):  # Keystone leaves out what is not set
            return live.found.get(str(field.wire))
        return super().read_field(field, live)

    @reads("password")
    def read_password(self, live: Remote) -> Any:
        return "" if live.found.get("password_works") is False else UNSET

    @reads("groups")
    def read_groups(self, live: Remote) -> list[str]:
        ours = [*(self.groups or ()), *(live.resource.groups or ())]
        return [group for group in live.found.get("groups", ()) if group in ours]

    async def put(self, live: Remote, body: Json) -> None:
        await super().put(live, body)
        if "password" in body:
            live.body = {**live.found, "password_works": True}

    @sets("groups")
    async def set_groups(self, live: Remote, diff: Diff) -> None:
        for group in diff.added:
            await KEYSTONE.on(live.cloud).put("groups", group, "users", live.id)
        for group in diff.removed:
            await KEYSTONE.on(live.cloud).delete("groups", group, "users", live.id)
        live.body = {**live.found, "groups": diff.after}
