import ipaddress
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from hotplate.cloud.addresses import block, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.fields import GENERATED, Effect, replaces, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json, has_unknown
from hotplate.services.keystone import owner
from . import ADDRESS_SCOPE, SUBNET_POOL, collection, extension
from .base import Tagged
from .subnet import AUTO


def _merged(prefixes: list[str]) -> list[Any]:
    """Neutron joins ranges that touch."""
    blocks: list[Any] = [block(prefix) for prefix in prefixes if prefix]
    by_version = ([entry for entry in blocks if entry.version == version] for version in (4, 6))
    return [entry for same in by_version for entry in ipaddress.collapse_addresses(same)]


class SubnetPool(Tagged, name="OS::Neutron::SubnetPool"):
    """Addresses from which subnets take their ranges."""

    api = collection("subnetpools", extension("subnet_allocation"))
    kind = SUBNET_POOL
    example = "prefixes: [10.64.0.0/16]\ndefault_prefixlen: 24"

    name: str = updates(GENERATED, max=255)
    prefixes: list[str] = updates(
        required=True,
        min=1,
        valid=valid_cidr,
        normal=_merged,
        doc="It grows in place. To shrink it is replaced.",
    )
    address_scope: str | None = updates(refers=ADDRESS_SCOPE, wire="address_scope_id")
    default_quota: int | None = updates(
        min=0,
        normal=lambda count: int(count) or None,
        reset=0,
        doc="How many addresses each project may take.",
    )
    min_prefixlen: int | None = updates(min=0, normal=str, reset=AUTO)
    default_prefixlen: int | None = updates(min=0, normal=str, reset=AUTO)
    max_prefixlen: int | None = updates(min=0, normal=str, reset=AUTO)
    is_default: bool = updates(False, doc="Only for administrators.")
    shared: bool = replaces(False, doc="Only for administrators.")
    tenant_id: str | None = owner()

    def check(self) -> Iterable[Complaint]:
        given = [
            name for name in ("min_prefixlen", "default_prefixlen", "max_prefixlen") if self.raw.get(name)
        ]
        for lower, higher in combinations(given, 2):
            if self.raw[lower] > self.raw[higher]:
                yield Complaint((lower,), f"is greater than {higher}")

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name != "prefixes":
            return super().effect(diff, live)
        grows = not has_unknown(diff.after) and _merged([*diff.before, *diff.after]) == _merged(diff.after)
        return Effect.UPDATE if grows else Effect.REPLACE

    def _usual_lengths(self, live: Remote) -> Json:
        least, most = (8, 32) if (live.body or {}).get("ip_version") == 4 else (64, 128)
        return {
            "min_prefixlen": least,
            "default_prefixlen": self.min_prefixlen or least,
            "max_prefixlen": most,
        }

    def captured(self, live: Remote, contents: Contents) -> Json:
        return {
            name: None
            for name, usual in self._usual_lengths(live).items()
            if str(self.raw[name]) == str(usual)
        }

    def adjust(self, body: Json, live: Remote) -> None:
        """Neutron fills in the lengths only for a new pool."""
        if live.body and "min_prefixlen" in body and self.default_prefixlen is None:
            body["default_prefixlen"] = AUTO
        body.update(
            {name: length for name, length in self._usual_lengths(live).items() if body.get(name) == AUTO}
        )

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {}
