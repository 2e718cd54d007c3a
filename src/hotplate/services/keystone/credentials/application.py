import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import timezone
from typing import Any

from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.collection import Remote, on_wire
from hotplate.cloud.lookup import is_uuid
from hotplate.cloud.markers import InText
from hotplate.cloud.moments import has_passed, moment, refuse_if_past
from hotplate.model.abilities import Exclusive
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import GENERATED, Shape, matching, option, replaces, unordered
from hotplate.model.live import Diff
from hotplate.model.markers import Marker, without_suffix
from hotplate.model.values import Json
from .. import KEYSTONE
from .base import Credential, own_token

PATH = "application_credentials"


class AccessRule(Shape):
    service: str = option(required=True, doc="Its type in the catalog, such as compute.")
    method: str = option(required=True, choices=["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"])
    path: str = option(
        required=True, max=225, valid=matching("/.*", "must start with /"), doc="`*` is a segment, `**` any."
    )


def _rules(body: Json) -> list[Json]:
    return [{key: rule[key] for key in AccessRule.fields} for rule in body.get("access_rules") or ()]


def _role_names(roles: list[Json]) -> set[str]:
    return {role[key].lower() for role in roles for key in ("id", "name")}


class ApplicationCredential(Credential, Exclusive, name="Hotplate::Keystone::ApplicationCredential"):
    """Lets a program log in to this project as whoever applies it. `get_resource` gives its id."""

    holds_in_state = marker_is_permanent = True
    example = "roles: [reader]\nexpires_at: '2040-01-31T12:00:00Z'"

    name: str = replaces(GENERATED, unique=True, min=1, max=255)
    description: str | None = replaces(reset="", read=lambda body: without_suffix(body["description"]))
    secret: str | None = replaces(secret=True, readable=False, min=1, doc="By default, one is generated.")
    roles: list[str] = replaces(
        readable=False, normal=unordered, min=1, doc="Names or ids. By default, all that the user has here."
    )
    expires_at: str | None = replaces(valid=moment, normal=moment, reset=None)
    unrestricted: bool = replaces(
        False, read=lambda body: bool(body["unrestricted"]), doc="It may make and delete others, and trusts."
    )
    access_rules: list[AccessRule] = replaces(
        reset=[], read=_rules, normal=unordered, doc="The only requests that it may send."
    )

    exposes = {"name": "Its name."}

    @attribute("secret", secret=True)
    async def known_secret(self, live: Remote) -> str:
        """The secret, given or generated."""
        if not (secret := self.secret or live.memo.get("secret")):
            hint = f"make a new one with --replace {live.address}"
            raise OperationError("Keystone tells a secret to nobody, and the state lacks this one", hint=hint)
        return str(secret)

    def makes_secret(self) -> bool:
        return "secret" not in self.raw

    def loss(self, live: Remote, successor: Any) -> str | None:
        is_gone = live.id and live.body is None
        return None if is_gone or has_passed(self.raw.get("expires_at")) else self.holds

    @classmethod
    async def of_user(cls, cloud: Cloud, user_id: str) -> list[Json]:
        return await KEYSTONE.on(cloud).list("users", user_id, PATH, key=PATH)

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(body.get("description"))

    def show(self, live: Remote) -> Json:
        return super().show(live) | {"description": without_suffix(live.found.get("description"))}

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {"roles": sorted(role["name"] for role in live.found["roles"])}

    async def disproved(self, live: Remote) -> Sequence[str]:
        return ["roles"] if {*map(str.lower, self.roles or ())} - _role_names(live.found["roles"]) else []

    async def recall(self, live: Remote) -> None:
        if not self.secret:
            live.warn(
                "its generated secret cannot be recovered, though it still works; --replace makes another"
            )

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if diffs is not None:
            return
        refuse_if_past(self.expires_at, "expires_at")
        token = await own_token(live.cloud)
        if token.get("application_credential", {}).get("restricted"):
            raise Refused("a restricted application credential cannot make another", hint="use a password")
        for other in await self.of_user(live.cloud, live.cloud.user_id):
            if other["name"] == self.name and not live.neighbour(other["id"]):
                hint = f"choose another name, or take {other['id']} over with `hotplate import`"
                raise Refused(f"you already have an application credential named '{self.name}'", hint=hint)
        may_grant = any(
            name.startswith("OS::Keystone::") for name, some in live.peers.by_type.items() if some
        )
        lacking = [role for role in self.roles or () if role.lower() not in _role_names(token["roles"])]
        if lacking and not may_grant:
            held = ", ".join(sorted(role["name"] for role in token["roles"]))
            raise InputError(
                f"roles: you do not have '{lacking[0]}' in this project", hint=f"you have {held}"
            )

    async def prepare(self, live: Remote) -> None:
        """The secret is in the state before Keystone has it, so that no crash can lose it."""
        live.memo.update(user_id=live.cloud.user_id, project_id=live.cloud.project_id)
        if not self.secret:
            live.memo["secret"] = secrets.token_urlsafe(48)

    async def create(self, live: Remote) -> None:
        end = moment(self.expires_at or "")
        body = on_wire(type(self), self.raw) | {
            "description": InText().marked(self.description, live.marker),
            "secret": await self.known_secret(live),
            "roles": [{"id" if is_uuid(role) else "name": role} for role in self.roles or ()],
            "expires_at": end and f"{end.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S}.000000",
        }
        request = {PATH[:-1]: {key: value for key, value in body.items() if value}}
        reply = await KEYSTONE.on(live.cloud).post("users", self.owner(live), PATH, json=request)
        live.take(reply[PATH[:-1]])

    async def wait_until_ready(self, live: Remote) -> None:
        if self.access_rules and not _rules(live.found):
            await self.delete(live)
            raise OperationError("this Keystone ignores access_rules, so the credential was deleted again")

    async def delete(self, live: Remote) -> None:
        keystone, owner = KEYSTONE.on(live.cloud), self.owner(live)
        await keystone.delete("users", owner, PATH, live.id)
        for rule in live.found.get("access_rules") or ():
            with suppress(ApiError):  # another credential has the same rule
                await keystone.delete("users", owner, "access_rules", rule["id"])
