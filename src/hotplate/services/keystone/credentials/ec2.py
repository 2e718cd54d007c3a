"""It is made as a plain credential, whose keys Hotplate chooses and whose blob has room for the marker."""

import hashlib
import json
import secrets
from collections.abc import Mapping

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.cloud.markers import MARKER_KEY
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import replaces
from hotplate.model.live import Diff
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from .. import KEYSTONE, PROJECT, USER, collection
from .base import UNSEEN, Credential, own_token

CREDENTIALS = collection("credential")


def _stored_id(access: str) -> str:
    return hashlib.sha256(access.encode()).hexdigest()


def _blob(keys: Json, marker: Marker | None) -> str:
    own = {key: value for key, value in keys.items() if key != MARKER_KEY}
    return json.dumps(own | ({MARKER_KEY: str(marker)} if marker else {}))


def _body(stored: Json) -> Json:
    keys = json.loads(stored["blob"])
    return {"id": keys["access"], "(keys)": keys, **{key: stored[key] for key in ("user_id", "project_id")}}


class EC2Credential(Credential, name="Hotplate::Keystone::EC2Credential"):
    """An access key and a secret key, as the S3 API of Swift or Ceph takes. Its id is the access key."""

    example = "{}"

    user: str | None = replaces(refers=USER, wire="user_id", doc="Whose it is. Only for administrators.")
    project: str | None = replaces(refers=PROJECT, wire="project_id", doc="By default, the stack's.")

    @attribute("access")
    async def access(self, live: Remote) -> str:
        """The access key."""
        return live.id

    @attribute("secret", secret=True)
    async def secret(self, live: Remote) -> str:
        """The secret key."""
        return str(live.found.get("(keys)", live.memo)["secret"])

    def makes_secret(self) -> bool:
        return True

    @classmethod
    async def of_user(cls, cloud: Cloud, user_id: str) -> list[Json]:
        # This one refuses a login that may not see them, where the plain list would just be empty.
        if not await KEYSTONE.on(cloud).list("users", user_id, "credentials", "OS-EC2", key="credentials"):
            return []
        return [*map(_body, await CREDENTIALS.list(cloud, {"user_id": user_id, "type": "ec2"}))]

    async def read(self, live: Remote) -> None:
        if live.cloud.is_admin and "user_id" not in live.memo:  # it may be anyone's
            stored = await CREDENTIALS.get(live.cloud, _stored_id(live.id))
            live.memo.update({"user_id": stored["user_id"]} if stored else {})
        await super().read(live)
        if live.body and UNSEEN not in live.body:
            live.memo["secret"] = await self.secret(live)  # for colleagues, who cannot read it

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(body.get("(keys)", {}).get(MARKER_KEY))

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {"user": None} if live.found["user_id"] == live.cloud.user_id else {}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is None and "application_credential" in await own_token(live.cloud):
            raise Refused("an application credential cannot make an EC2 credential", hint="use a password")
        if diffs is None and self.user not in (None, live.cloud.user_id) and not live.cloud.is_admin:
            raise Refused("user: only an administrator can make a credential for another user")

    async def prepare(self, live: Remote) -> None:
        project = self.project or live.cloud.project_id
        live.memo.update(user_id=self.owner(live), project_id=project, secret=secrets.token_hex(16))

    async def create(self, live: Remote) -> None:
        keys = {"access": secrets.token_hex(16), "secret": live.memo["secret"], "trust_id": None}
        whose = {key: live.memo[key] for key in ("user_id", "project_id")}
        request = {"type": "ec2", "blob": _blob(keys, live.marker), **whose}
        live.take(_body(await CREDENTIALS.post(live.cloud, request)))

    async def write_marker(self, live: Remote) -> None:
        if live.body and UNSEEN in live.body:
            live.warn("this login cannot change its marker")
        elif live.body:
            request = {"blob": _blob(live.body["(keys)"], live.marker)}
            live.take(_body(await CREDENTIALS.put(live.cloud, _stored_id(live.id), request)))

    async def delete(self, live: Remote) -> None:
        await CREDENTIALS.delete(live.cloud, _stored_id(live.id))
