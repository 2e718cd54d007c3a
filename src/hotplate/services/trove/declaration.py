"""What a database instance is, and all that a plan can tell of it without I/O."""

import ipaddress
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.cloud.namesakes import KnownByName
from hotplate.model.abilities import Exclusive, Guarded, Ordered
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute, reads
from hotplate.model.fields import GENERATED, UNSET, Effect, Shape, option, refused, replaces, resizes, updates
from hotplate.model.live import Claim, Condition, Diff, Health, OrderKey
from hotplate.model.values import Json, has_unknown
from hotplate.services.neutron import NETWORK, ROUTING, any_subnet_of, subnets_of
from hotplate.services.nova import COMPUTE_ZONE
from . import BACKUP, DATASTORE, FLAVOR, INSTANCE, INSTANCES
from .contents import (
    DATABASES,
    Database,
    User,
    account,
    can_be_declared,
    databases_found,
    normal_databases,
    normal_users,
    users_found,
)


class Nic(Shape):
    network: str = option(required=True, refers=NETWORK)
    fixed_ip: str = option(valid=ipaddress.IPv4Address)
    port: str = refused("Trove makes the port itself; give the port's network and fixed_ip")


class InstanceDeclaration(KnownByName, Exclusive, Guarded, Ordered):
    api = INSTANCES
    kind = INSTANCE
    holds = "its databases"

    name: str = updates(GENERATED, max=255)
    flavor: str = resizes(
        required=True, refers=FLAVOR, wire="flavorRef", read=lambda body: body["flavor"]["id"]
    )
    size: int = updates(
        required=True,
        min=1,
        wire=None,
        read=lambda body: body.get("volume", {}).get("size", UNSET),
        doc="In GB. It can grow, but never shrink.",
    )
    datastore_type: str | None = replaces(
        refers=DATASTORE, wire=None, read=lambda body: body["datastore"]["type"], doc="Such as mysql."
    )
    datastore_version: str | None = replaces(
        needs="datastore_type", max=255, wire=None, read=lambda body: body["datastore"]["version"]
    )
    databases: list[Database] = updates(
        wire=None,
        normal=normal_databases,
        doc="Dropping one erases it. Those that others make are left alone.",
    )
    users: list[User] = updates(wire=None, normal=normal_users, doc="Those that others make are left alone.")
    networks: list[Nic] = replaces(max=1, wire=None, readable=False, doc="Trove takes only one.")
    availability_zone: str | None = replaces(refers=COMPUTE_ZONE, readable=False)
    restore_point: str | None = replaces(
        refers=BACKUP, excludes="replica_of", wire=None, readable=False, doc="The backup to make it from."
    )
    replica_of: str | None = replaces(refers=INSTANCE, read=lambda body: body.get("replica_of", {}).get("id"))
    replica_count: int = refused("all but one would belong to no stack; put a replica in a ResourceGroup", 1)

    def check(self) -> Iterable[Complaint]:
        for name in ("databases", "users"):
            if isinstance(self.replica_of, str) and self.raw.get(name):
                yield Complaint(
                    (name,), "cannot be given with 'replica_of'", "a replica has those of its source"
                )
        names = [each.name for each in self.databases or ()]
        if has_unknown(names):
            return
        for field, keys in (
            ("databases", names),
            (
                "users",
                [account(user.raw) for user in self.users or () if not has_unknown([user.name, user.host])],
            ),
        ):
            yield from (
                Complaint((field,), f"has {key} twice") for key, count in Counter(keys).items() if count > 1
            )
        for at, user in enumerate(self.users or ()):
            if missing := [name for name in user.databases if isinstance(name, str) and name not in names]:
                yield Complaint(("users", at, "databases"), f"{', '.join(missing)} must be in 'databases'")

    def both(self, live: Remote, name: str) -> tuple[list[Json], list[Json]]:
        """A list as it was last applied, and as it is declared now."""
        return live.resource.raw.get(name) or [], self.raw.get(name) or []

    @reads("databases")
    def read_databases(self, live: Remote) -> Any:
        return databases_found(live.found, *self.both(live, "databases"))

    @reads("users")
    def read_users(self, live: Remote) -> Any:
        return users_found(live.found, *self.both(live, "users"))

    @attribute("hostname")
    async def hostname(self, live: Remote) -> str | None:
        """Its name in DNS or, where the cloud gives none, its first address."""
        return live.found.get("hostname") or next(iter(live.found.get("ip", ())), None)

    @attribute("href")
    async def href(self, live: Remote) -> str | None:
        """Its URL in Trove's API."""
        return next((link["href"] for link in live.found["links"] if link["rel"] == "self"), None)

    def is_ignored(self, name: str, value: Any) -> bool:
        return bool(value == "" and self.fields[name].effect is Effect.REPLACE)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == "size" and diff.before > diff.after >= (live.resource.size or 0):
            live.warn(f"it has {diff.before} GB, which is more than the {diff.after} that it declares")
            return Effect.NONE
        return super().effect(diff, live)

    def health(self, live: Remote) -> Health:
        health, fault = super().health(live), live.found.get("fault")
        is_told = fault and health.condition is Condition.BROKEN
        return (
            Health(health.condition, f"{health.reason}: {live.found['fault']['message']}")
            if is_told
            else health
        )

    def loss_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> str | None:
        if not (diff := diffs.get("databases")) or not diff.before:
            return None
        if has_unknown(diff.after):
            return "any database that it turns out to list no longer"
        dropped = sorted(normal_databases(diff.before).keys() - normal_databases(diff.after or ()))
        return f"its database {', '.join(dropped)}" if dropped else None

    def outlives(self) -> Iterable[str]:
        return ("restore_point",)

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"trove.instances": 1, "trove.volumes": self.size}

    def needs(self) -> Iterable[OrderKey]:
        """Trove refuses a subnet that has no router."""
        return [key for nic in self.networks or () for key in (subnets_of(nic.network), ROUTING)]

    def picks(self) -> Iterable[OrderKey]:
        return [any_subnet_of(nic.network) for nic in self.networks or () if not nic.fixed_ip]

    def claims(self) -> Iterable[Claim]:
        return [("address", nic.network, nic.fixed_ip) for nic in self.networks or () if nic.fixed_ip]

    def holdings(self, live: Remote) -> Iterable[Claim]:
        found = (each for each in live.found.get("addresses", ()) if "network" in each)
        return {*self.claims(), *(("address", each["network"], each["address"]) for each in found)}

    def is_as_sent(self, live: Remote, body: Json) -> bool:
        if self.replica_of:
            return bool(body.get("replica_of", {}).get("id") == self.replica_of)
        return bool(body["flavor"]["id"] == self.flavor and body.get("volume", {}).get("size") == self.size)

    def captured(self, live: Remote, contents: Contents) -> Json:
        networks = {each["network"] for each in live.found.get("addresses", ()) if "network" in each}
        names = () if self.replica_of else live.found.get(DATABASES, ())
        if odd := [name for name in names if not can_be_declared(name)]:
            live.warn(f"databases is written without {', '.join(odd)}, which no template can name")
        return {
            "networks": [{"network": network} for network in networks] or None,
            "databases": [{"name": name} for name in names if name not in odd] or None,
        }
