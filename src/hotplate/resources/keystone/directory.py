"""What Keystone's collections share: names that are unique within a domain."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar

from ...cloud import Cloud
from ...model.fields import Kind, replaces, updates
from ...model.live import Claim, Marked
from ...model.values import Json
from ..lookup import is_uuid, kind
from ..rest import Remote, Rest, RestResource


def collection(singular: str) -> Rest:
    return Rest("identity", f"{singular}s", singular, f"{singular}s", marker="description")


def _kind(singular: str) -> Kind:
    """As in Heat, `NAME{DOMAIN}` tells apart those of one name."""
    api = collection(singular)

    async def candidates(cloud: Cloud, text: str | None) -> list[Json]:
        if text is None:
            return await api.list(cloud)
        if is_uuid(text) and (found := await api.get(cloud, text)):
            return [found]
        if match := re.fullmatch(r"(.+)\{(.+)\}", text):
            query = {"name": match[1], "domain_id": await DOMAIN.resolve(cloud, match[2])}
            return [
                {**item, "name": text} for item in await api.list(cloud, query) if item["name"] == match[1]
            ]
        listed = await api.list(cloud, {"name": text})
        if text in {item["name"] for item in listed} or text in (".", "..") or "/" in text:
            return listed
        # Not every id is a UUID: the default domain's is "default", and those from LDAP are hashes.
        if found := await api.get(cloud, text):
            return [found]
        # Keystone has been seen to leave a domain out of a list filtered by its very name.
        return await api.list(cloud) if singular == "domain" else []

    return kind(singular, candidates)


DOMAIN, USER, GROUP, ROLE = map(_kind, ("domain", "user", "group", "role"))


class Entry(RestResource):
    home: ClassVar[str | None] = "default"  # the domain of one that declares none

    name: str = updates()
    domain: str | None = replaces(refers=DOMAIN, wire="domain_id")
    description: str | None = updates()

    def identity(self) -> Hashable:
        return (self.name, self.domain)

    def claims(self) -> Iterable[Claim]:
        yield (self.type_name, "name", self.name, self.domain or self.home)

    @classmethod
    async def scan(cls, target: Cloud, stack_hash: str) -> list[Marked]:
        return await super().scan(target, stack_hash) if target.is_admin else []

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        # A directory can be vast, and has no filter for ids, so a few are read one by one.
        return [] if ids is not None and len(ids) < 20 else await cls.api.list(cloud)

    async def named(self, cloud: Cloud) -> list[Json]:
        if is_uuid(self.name) and (found := await self.api.get(cloud, self.name)):
            return [{**found, "name": self.name}]
        return await self.api.list(cloud, {"name": self.name, "domain_id": self.domain})

    async def locate(self, live: Remote) -> None:
        for body in await self.named(live.cloud):
            marker = self.marker_of(body)
            if marker and live.marker and marker.token == live.marker.token:
                live.id, live.body = body["id"], body

    def request_body(self, live: Remote) -> Json:
        home = {"domain_id": self.home} if self.home and "parent" not in self.raw else {}
        return {**home, **super().request_body(live)}

    async def put(self, live: Remote, body: Json) -> None:
        reply = await live.call("PATCH", json=self.api.wrap(body), repeatable=True)
        live.body = {**live.found, **self.api.unwrap(reply)}
