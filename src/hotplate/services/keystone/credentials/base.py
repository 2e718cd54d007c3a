"""A credential belongs to a user, not to the project, so the memo says whose it is."""

from collections.abc import Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud, Forbidden, NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Capturable, Guarded, Recoverable
from hotplate.model.errors import Refused
from hotplate.model.fields import UNSET, Field
from hotplate.model.live import Diff, Marked
from hotplate.model.resource import Resource
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from .. import KEYSTONE

UNSEEN = "(unseen)"


async def own_token(cloud: Cloud) -> Json:
    """As Keystone sees it now. A cached login may be older than a change of roles."""
    headers = {"X-Subject-Token": cloud.grant.token}
    token: Json = (await KEYSTONE.on(cloud).get("auth/tokens", query={"nocatalog": 1}, headers=headers))[
        "token"
    ]
    return token


class Credential(Resource[Remote], Recoverable, Guarded, Capturable):
    live_class = Remote
    is_markable = True
    is_cloud_wide = True
    holds = "a secret that programs log in with"

    exposes = {"user_id": "Whose it is.", "project_id": "The project that it logs in to."}

    @classmethod
    async def of_user(cls, cloud: Cloud, user_id: str) -> list[Json]:
        """Keystone may answer 403 for one that is gone, so only this list tells."""
        raise NotImplementedError

    def owner(self, live: Remote) -> str:
        return str(live.memo.get("user_id") or self.raw.get("user") or live.cloud.user_id)

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await gather(*(live.resource.read(live) for live in lives))

    async def read(self, live: Remote) -> None:
        cloud, owner = live.cloud, self.owner(live)
        try:
            bodies = await cloud.together((self.type_name, owner), lambda: self.of_user(cloud, owner))
        except NotFound:  # the user is gone
            bodies = []
        except Forbidden:
            if "project_id" not in live.memo:
                raise
            live.warn(f"this login cannot see the credentials of user {owner}, so it is taken as recorded")
            bodies = [{"id": live.id, "user_id": owner, "project_id": live.memo["project_id"], UNSEEN: True}]
        live.body = next((body for body in bodies if body["id"] == live.id), None)
        if live.body:
            live.memo.update(user_id=owner, project_id=live.body["project_id"])

    def read_field(self, field: Field, live: Remote) -> Any:
        return UNSET if UNSEEN in live.found else super().read_field(field, live)

    def show(self, live: Remote) -> Json:
        return {key: value for key, value in live.found.items() if key[0] != "(" and key != "secret"}

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        if not await KEYSTONE.on(target).is_offered():  # it is often listed in one region only
            return []
        marked = ((body, cls.marker_of(body)) for body in await cls.of_user(target, target.user_id))
        return [Marked(body["id"], mark, body) for body, mark in marked if mark and mark.stack == stack_hash]

    async def locate(self, live: Remote) -> None:
        assert live.marker
        try:
            bodies = await self.of_user(live.cloud, self.owner(live))
        except Forbidden:
            if live.memo.get("sought"):  # its user found that the create had made nothing
                return
            raise self._out_of_reach(live, "was being made when a run stopped") from None
        live.memo["sought"] = True
        for body in bodies:
            if (marker := self.marker_of(body)) and marker.token == live.marker.token:
                live.take(body)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is None and isinstance(live.replaces, Remote):
            await live.replaces.resource.preflight_delete(live.replaces)

    async def preflight_delete(self, live: Remote) -> None:
        if UNSEEN in live.found:
            raise self._out_of_reach(live, "is to be deleted")

    def _out_of_reach(self, live: Remote, state: str) -> Refused:
        return Refused(
            f"this credential of user {self.owner(live)} {state}, and this login cannot see it",
            hint="have that user, logged in with a password, or an administrator run the command",
        )
