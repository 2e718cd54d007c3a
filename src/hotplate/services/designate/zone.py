import re
from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Exclusive, Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.errors import Refused
from hotplate.model.fields import replaces, unordered, updates
from hotplate.model.live import Claim, Diff, Health, held, wish
from . import RECORD_SETS, ZONE, ZONES
from .base import DnsResource

OTHERS = "(others)"  # in the body, once its deletion is planned: the record sets that are not the stack's
# Templates give these whatever the type is, and Designate refuses them.
NOT_FOR = {"PRIMARY": ("primaries",), "SECONDARY": ("email", "ttl")}


def valid_name(text: str) -> None:
    if not text.endswith("."):
        raise ValueError(f"must end in a dot, as in '{text}.'")
    if not re.fullmatch(r"([\w/-]{1,63}\.){2,}", text, re.ASCII):
        raise ValueError(f"'{text}' is not the name of a zone, such as 'example.org.'")


def _above(name: str) -> list[str]:
    labels = name.lower().split(".")
    return [".".join(labels[at:]) for at in range(1, len(labels) - 1)]


class Zone(DnsResource, Exclusive, Connected, Guarded, name="OS::Designate::Zone"):
    """A DNS zone. Deleting it deletes all of its records."""

    api = ZONES
    kind = ZONE
    holds = "its records"
    example = "name: example.org.\nemail: hostmaster@example.org"

    name: str = replaces(required=True, max=255, valid=valid_name, normal=str.lower)
    type: str = replaces("PRIMARY", choices=list(NOT_FOR))
    email: str | None = updates(doc="Of whoever runs it. Required for a primary zone.")
    ttl: int | None = updates(min=1, max=2**31 - 1, reset=3600, doc="In seconds, for records that have none.")
    primaries: list[str] = updates(
        formerly="masters", normal=unordered, doc="The servers that a secondary zone copies."
    )
    pool_attributes: dict[str, str] = updates(name="attributes", doc="For choosing its pool of name servers.")

    exposes = {"serial": "The serial number of its SOA record."}

    def check(self) -> Iterable[Complaint]:
        needed = "primaries" if self.type == "SECONDARY" else "email"
        if not self.raw.get(needed):
            yield Complaint((), f"a {self.type.lower()} zone needs '{needed}'")

    def is_ignored(self, name: str, value: Any) -> bool:
        return name in NOT_FOR.get(self.type, ())

    def health(self, live: Remote) -> Health:
        """Each change to any of its records makes it PENDING for a while."""
        return Health() if live.found["action"] == "UPDATE" else super().health(live)

    def quota(self, live: Remote) -> Mapping[str, int]:
        return {"designate.zones": 1}

    def claims(self) -> Iterable[Claim]:
        """A zone cannot be deleted while there is one below it, so one that leaves goes before that comes."""
        yield ("name", self.name.lower())
        yield from (wish(above) for above in _above(self.name))

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return ("name", live.found["name"].lower()), held(live.found["name"].lower())

    def known_as(self, live: Remote) -> Iterable[str]:
        return live.id, live.found["name"].lower()

    def uses(self, live: Remote) -> Iterable[str]:
        return _above(live.found["name"])

    def loss(self, live: Remote, successor: Any) -> str | None:
        if (others := live.found.get(OTHERS)) is None:
            return self.holds
        listed = ", ".join(others[:5]) + " and more" * (len(others) > 5)
        return f"the records that others put in it: {listed}" if others else None

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if idle := [name for name in NOT_FOR.get(self.type, ()) if self.raw.get(name)]:
            live.warn(f"a {self.type.lower()} zone has no use for {', '.join(idle)}")

    async def preflight_delete(self, live: Remote) -> None:
        ours, given = {other.id for other in live.neighbours()}, (live.found["name"], "SOA", "NS")
        for zone in await ZONES.list(live.cloud):
            stays = zone["id"] in live.peers.wanted or (zone["id"] not in ours and zone["action"] != "DELETE")
            if stays and live.found["name"].lower() in _above(zone["name"]):
                raise Refused(
                    f"Designate cannot delete the zone while {zone['name']} is below it",
                    hint="delete that one too, or give this one deletion_policy Retain",
                )
        others = [
            f"{body['name']} {body['type']}"
            for body in await RECORD_SETS.under(live.id).list(live.cloud)
            if body["id"] not in ours and not (body["name"] in given and body["type"] in given)
        ]
        live.note({OTHERS: sorted(others) if live.found["type"] == "PRIMARY" else []})
