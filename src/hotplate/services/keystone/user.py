from hotplate.cloud import ApiError
from hotplate.cloud.collection import Remote
from hotplate.model.declaration import reads, sets
from hotplate.model.fields import GENERATED, UNSET, Effect, option, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import GROUP, KEYSTONE, PROJECT, USER, collection
from .directory import Entry
from .grants import WithRoles


class User(Entry, WithRoles, name="OS::Keystone::User"):
    """A user, with a password, groups and roles. For administrators."""

    api = collection("user")
    kind = USER
    busy_while_used = False
    example = "name: alice\npassword: {get_param: password}\nroles: [{role: member, project: research}]"

    name: str = updates(GENERATED, max=255)
    enabled: bool = updates(True)
    email: str | None = updates(read=lambda user: user.get("email"))  # Keystone leaves out what is not set
    password: str | None = updates(
        secret=True, read=lambda user: UNSET if user.get("password_works", True) else ""
    )
    password_reset: bool = option(
        False, wire=None, doc="Log in with the password on every run, and set it again if that fails."
    )
    default_project: str | None = updates(
        refers=PROJECT,
        wire="default_project_id",
        read=lambda user: user.get("default_project_id"),
        affects=["default_project_id"],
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

    async def find(self, live: Remote) -> None:
        await super().find(live)
        if live.body:
            await self.read_more(live)

    async def read_more(self, live: Remote) -> None:
        await self.read_grants(live)
        if self.groups:
            groups = await KEYSTONE.on(live.cloud).list("users", live.id, "groups", key="groups")
            live.note({"groups": [group["id"] for group in groups]})
        if self.password_reset and isinstance(self.password, str) and live.found["enabled"]:
            live.note({"password_works": await self._logs_in(live)})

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

    @reads("groups")
    def read_groups(self, live: Remote) -> list[str]:
        ours = [*(self.groups or ()), *(live.resource.groups or ())]
        return [group for group in live.found.get("groups", ()) if group in ours]

    async def put(self, live: Remote, body: Json) -> None:
        await super().put(live, body)
        if "password" in body:
            live.note({"password_works": True})

    @sets("groups")
    async def set_groups(self, live: Remote, diff: Diff) -> None:
        for group in diff.added:
            await KEYSTONE.on(live.cloud).put("groups", group, "users", live.id)
        for group in diff.removed:
            await KEYSTONE.on(live.cloud).delete("groups", group, "users", live.id)
        live.note({"groups": diff.after})
