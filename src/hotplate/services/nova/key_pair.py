"""A key pair belongs to a user, not to the project, so the memo says whose it is and what it holds."""

import asyncio
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.model.abilities import Adoptable, Exclusive, Guarded, Predictable
from hotplate.model.declaration import attribute, reads
from hotplate.model.errors import InputError, OperationError, Refused
from hotplate.model.fields import Effect, Kind, matching, replaces
from hotplate.model.live import Claim, Diff, HeatOrigin
from hotplate.model.values import Json
from hotplate.services import keystone
from . import KEY_PAIR, KEY_PAIRS, NOVA, keys


async def _resolve_user(cloud: Cloud, text: str) -> str:
    if text in (cloud.user_id, cloud.user_name):
        return cloud.user_id
    if not cloud.is_admin:
        raise InputError("only an administrator can give a key pair to another user")
    return await keystone.USER.resolve(cloud, text)


USER = Kind(keystone.USER.name, _resolve_user)
valid_name = matching(
    r"(?! |\.+\Z)[a-zA-Z0-9 _@.-]+(?<! )", "may hold only letters, digits, inner spaces and _ - @ ."
)


def _for(cloud: Cloud, owner: str) -> Json:
    return {} if owner == cloud.user_id else {"user_id": owner}


async def _listed(cloud: Cloud, owner: str) -> dict[str, Json]:
    entries = await KEY_PAIRS.list(cloud, _for(cloud, owner))
    return {entry["keypair"]["name"]: entry["keypair"] for entry in entries}


async def _get(cloud: Cloud, owner: str, name: str) -> Json | None:
    reply = await NOVA.on(cloud).get_or_none("os-keypairs", name, query=_for(cloud, owner))
    return reply and reply["keypair"]


def _owner(live: Remote) -> str:
    return str(live.memo.get("user_id") or live.resource.user or live.cloud.user_id)


def _owner_name(live: Remote) -> str:
    return str(live.memo.get("user_name") or _owner(live))


def _is_out_of_reach(live: Remote) -> bool:
    return _owner(live) != live.cloud.user_id and not live.cloud.is_admin


def _in_stack(live: Remote, name: str) -> list[Any]:
    return [
        other
        for other in live.neighbours()
        if isinstance(other.resource, KeyPair) and other.id == name and other.target is live.target
    ]


async def refuse_a_colleagues(live: Remote, name: str) -> None:
    """Nova looks for a new server's key among those of whoever asks for the server."""
    cloud = live.cloud
    for pair in _in_stack(live, name):
        if _owner(pair) != cloud.user_id:
            own = (await _listed(cloud, cloud.user_id)).get(name)
            if not own or keys.normal(own["public_key"]) != keys.normal(pair.found["public_key"]):
                raise Refused(
                    f"key pair '{name}' belongs to {_owner_name(pair)}, and Nova lets you boot only with your own",
                    hint=f"have them apply, or add the same key under that name: {pair.found['public_key'].strip()}",
                )


class KeyPair(RestResource, Exclusive, Predictable, Guarded, Adoptable, name="OS::Nova::KeyPair"):
    """An SSH key for logging in to servers. Without `public_key`, one is generated here."""

    api = KEY_PAIRS
    kind = KEY_PAIR
    is_cloud_wide = True
    usual = {"type": "ssh"}
    busy_while_used = False
    holds = "its generated private key"
    holds_in_state = True
    example = "name: deploy\nsave_private_key: true"

    name: str = replaces(required=True, min=1, max=255, valid=valid_name)
    public_key: str = replaces(normal=keys.normal)
    save_private_key: bool = replaces(
        False, wire=None, affects=["private_key"], doc="Keep a generated private key in the state."
    )
    type: str = replaces(choices=("ssh", "x509"))
    user: str = replaces(wire=None, refers=USER, doc="Whose it is. Only for administrators.")

    exposes = {"public_key": "The public key."}

    def predicted_id(self) -> Any:
        return self.name

    def identity(self) -> Hashable:
        return self.name, self.user

    def claims(self) -> Iterable[Claim]:
        yield (self.type_name, "name", self.name, self.user)

    def loss(self, live: Remote, successor: Any) -> str | None:
        return self.holds if live.memo.get("private_key") else None

    def loss_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> str | None:
        return (
            self.loss(live, None)
            if "save_private_key" in diffs and self.save_private_key is not True
            else None
        )

    def makes_secret(self) -> bool:
        return bool(self.save_private_key and not (isinstance(self.public_key, str) and self.public_key))

    @reads("public_key")
    def read_public_key(self, live: Remote) -> str:
        return "" if self.public_key == "" else str(live.found["public_key"])

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "save_private_key" and (self.public_key or diff.after is False):
            return Effect.UPDATE
        if diff.name == "user" and (diff.after or live.cloud.user_id) == _owner(live):
            return Effect.NONE
        return diff.effect

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        async def read(live: Remote) -> None:
            cloud, owner = live.cloud, _owner(live)
            if _is_out_of_reach(live):
                recorded = live.memo.get("public_key") or live.resource.public_key or ""
                live.body = {"name": live.id, "public_key": recorded, "user_id": owner}
                live.warn(f"key pair '{live.id}' belongs to {_owner_name(live)}, so it is taken as recorded")
                return
            listed = await _listed(cloud, owner) if len(lives) > 1 else {}  # the owner may have many more
            live.body = listed.get(live.id) or await _get(cloud, owner, live.id)
            if live.body and "user_id" not in live.memo:  # imported or adopted
                cls._note(live, live.body["public_key"])

        await asyncio.gather(*map(read, lives))

    @staticmethod
    def _note(live: Remote, public_key: str) -> None:
        live.memo.update(user_id=_owner(live), public_key=public_key)
        if _owner(live) == live.cloud.user_id:
            live.memo["user_name"] = live.cloud.user_name

    async def find(self, live: Remote) -> None:
        live.body = (await _listed(live.cloud, _owner(live))).get(self.name)
        live.id = self.name if live.body else ""

    async def locate(self, live: Remote) -> None:
        """The name was free before the create, so a pair with that name and our key is ours."""
        if _is_out_of_reach(live):
            raise Refused(
                f"{_owner_name(live)} was interrupted while making key pair '{self.name}', and only they can see it",
                hint="have them, or an administrator, run the command again",
            )
        found = await _get(live.cloud, _owner(live), self.name)
        if found and keys.normal(found["public_key"]) == keys.normal(live.memo["public_key"]):
            live.id, live.body = self.name, found

    async def take_from_heat(self, live: Remote, origin: HeatOrigin) -> None:
        if self.save_private_key and not self.public_key:
            live.memo["private_key"] = await origin.attribute("private_key")
            if not live.memo["private_key"]:  # a release would lose it for good
                raise OperationError("Heat does not tell its private key")

    @attribute("private_key", secret=True)
    async def private_key(self, live: Remote) -> str:
        """The generated private key, if `save_private_key` is true."""
        return str(live.memo.get("private_key", ""))

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        if diffs is not None:
            return
        for other in live.neighbours() if live.replaces and live.replaces.id == self.name else ():
            if other.resource.raw.get("key_name") == self.name:
                live.warn(f"the old key still opens {other.address}, until that is replaced with --replace")
        is_given = isinstance(self.public_key, str) and self.public_key
        if is_given and (fault := keys.fault_in(self.public_key, self.type or "ssh")):
            raise InputError(f"public_key: {fault}")
        if re.search("[@.]", self.name.strip()):
            await NOVA.on(live.cloud).require("2.92", "name: a key pair's name with @ or .")
        is_ours = _in_stack(live, self.name) or (live.replaces and live.replaces.id == self.name)
        must_be_free = live.stack and isinstance(self.user, str | None) and not is_ours
        if must_be_free and await _get(live.cloud, _owner(live), self.name):
            raise Refused(
                f"there is already a key pair named '{self.name}', which is not this stack's",
                hint="choose another name, or use it by name and do not declare it",
            )

    async def preflight_delete(self, live: Remote) -> None:
        if _is_out_of_reach(live):
            raise Refused(
                f"key pair '{live.id}' belongs to {_owner_name(live)}, and you cannot delete it",
                hint="have them or an administrator run this, or first apply deletion_policy: Retain to it",
            )

    async def prepare(self, live: Remote) -> None:
        public = keys.tidy(self.public_key or "")
        if not public:
            public, private = await live.cloud.in_thread(
                lambda: keys.generate(self.type or "ssh", _owner(live))
            )
            if self.save_private_key:
                live.memo["private_key"] = private
        self._note(live, public)

    async def create(self, live: Remote) -> None:
        body = {"name": self.name, "public_key": live.memo["public_key"], "type": self.type or "ssh"}
        version = "2.92" if re.search("[@.]", self.name) else None
        live.body = await self.api.post(live.cloud, body | _for(live.cloud, _owner(live)), version)
        live.id = self.name

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        if not self.save_private_key:
            live.memo.pop("private_key", None)

    async def delete(self, live: Remote) -> None:
        await self.api.delete(live.cloud, live.id, query=_for(live.cloud, _owner(live)))
