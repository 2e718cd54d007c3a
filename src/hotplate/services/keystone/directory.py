"""What Keystone's collections share: names that are unique within a domain."""

from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.errors import even_if_truncated
from hotplate.cloud.lookup import is_uuid
from hotplate.model.abilities import Exclusive
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Claim
from hotplate.model.values import Json
from . import DOMAIN, called

MANY = 5  # from this many look-ups at once, one listing is quicker


def by_name_or_id(bodies: list[Json], text: str) -> list[Json]:
    with_id = [{**body, "name": text} for body in bodies if body["id"] == text]
    return with_id or [body for body in bodies if body.get("name") == text]


class Entry(RestResource, Exclusive):
    is_for_admins = True
    is_cloud_wide = True
    is_global: ClassVar[bool] = False  # if not, one that declares no domain is in that of whoever logs in

    name: str = updates()
    domain: str | None = replaces(refers=DOMAIN, wire="domain_id")
    description: str | None = updates()

    def identity(self) -> Hashable:
        return (self.name, self.domain)

    def claims(self) -> Iterable[Claim]:
        yield (self.type_name, "name", self.name, None if self.domain == "default" else self.domain)

    def is_in_other_domain(self) -> bool:
        return dict.get(self.raw, "domain") not in (None, "default")

    def _home(self, cloud: Cloud) -> str | None:
        return self.domain or (None if self.is_global or "parent" in self.raw else cloud.domain_id)

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        # A directory can be vast, and has no filter for ids, so a few are read one by one.
        return [] if ids is not None and len(ids) < 20 else await cls.api.list(cloud)

    async def named(self, cloud: Cloud) -> list[Json]:
        if is_uuid(self.name) and (found := await self.api.get(cloud, self.name)):
            return [{**found, "name": self.name}]
        home = self._home(cloud)
        if home is None and "parent" in self.raw:
            home = (await self.api.get(cloud, self.raw["parent"]) or {}).get("domain_id", cloud.domain_id)

        async def listed(names: list[str]) -> list[list[Json]]:
            bodies = (
                await even_if_truncated(self.api.list(cloud, {"domain_id": home}))
                if len(names) >= MANY
                else []
            )
            by_name = {body["name"]: [body] for body in bodies}
            return [by_name.get(name, []) for name in names]

        # A long listing may be cut short, so one that it lacks is asked for by itself.
        alike = await cloud.batcher.join((self.api.path, "named", home), self.name, listed, most=10**6)
        alike = alike or await self.api.list(cloud, {"name": self.name, "domain_id": home})
        return called(alike, self.name, any_case=self.is_global)

    async def locate(self, live: Remote) -> None:
        for body in await self.named(live.cloud):
            marker = self.marker_of(body)
            if marker and live.marker and marker.token == live.marker.token:
                live.take(body)

    def request_body(self, live: Remote) -> Json:
        home = self._home(live.cloud)
        return {**({"domain_id": home} if home else {}), **super().request_body(live)}
