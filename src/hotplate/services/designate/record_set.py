import re
from collections.abc import Iterable, Mapping

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, replaces, unordered, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import GeneratedName, NotKnownYet
from . import RECORD_SETS, ZONE, ZONES
from .base import DnsResource

TYPES = ["A", "AAAA", "CAA", "CERT", "CNAME", "HTTPS", "MX", "NAPTR", "NS", "PTR", "SOA", "SPF", "SRV"]
TYPES += ["SSHFP", "SVCB", "TLSA", "TXT"]


def valid_name(text: str) -> None:
    if not re.fullmatch(r"(\*|[\w/-]{1,63})(\.[\w/-]{1,63})*\.?", text, re.ASCII):
        raise ValueError(f"'{text}' is not a DNS name; for the zone itself, give its name with the final dot")


class RecordSet(DnsResource, Exclusive, name="OS::Designate::RecordSet"):
    """The records of one name and type in a zone."""

    api = RECORD_SETS
    example = "zone: example.org.\nname: www\ntype: A\nrecords: [192.0.2.10]"

    zone: str = replaces(required=True, refers=ZONE, wire="zone_id")
    name: str = replaces(
        GENERATED,
        max=255,
        min=1,
        valid=valid_name,
        normal=str.lower,
        doc="Without a final dot, it is in the zone.",
    )
    type: str = replaces(required=True, choices=TYPES)
    records: list[str] = updates(
        required=True, min=1, normal=unordered, doc="Quote text with spaces: '\"a b\"'."
    )
    ttl: int | None = updates(min=1, max=2**31 - 1, reset=None, doc="In seconds. By default, the zone's.")

    def check(self) -> Iterable[Complaint]:
        if self.type == "SOA":
            yield Complaint(
                ("type",), "Designate writes the SOA record itself", "set the zone's email and ttl"
            )
        if self.type == "CNAME" and len(self.records) > 1:
            yield Complaint(("records",), "a CNAME has only one")

    @reads("name")
    def read_name(self, live: Remote) -> str:
        absolute, relative = _names(live)
        return relative if self.name and not self.name.endswith(".") else absolute

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        zone = contents.get(ZONE, live.parent)
        if not zone or zone["type"] == "SECONDARY":
            return "its zone is kept by others"
        is_given = live.found["type"] in ("SOA", "NS") and live.found["name"] == zone["name"]
        return "Designate writes it" if is_given else None

    def claims(self) -> Iterable[Claim]:
        if not isinstance(self.name, GeneratedName):
            yield ("name and type", self.zone, self.name.lower(), self.type)

    def holdings(self, live: Remote) -> Iterable[Claim]:
        """A CNAME cannot share its name with any other type."""
        types = TYPES if live.found["type"] == "CNAME" else (live.found["type"], "CNAME")
        return [("name and type", live.parent, name, each) for name in _names(live) for each in types]

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if self.type == "NS":
            await self._full_name(live)

    async def _full_name(self, live: Remote) -> str:
        """With the zone's name in the zone's own case, as Designate demands."""
        if not isinstance(self.zone, str):
            raise NotKnownYet
        zone = await live.cloud.once(("zone", self.zone), lambda: ZONES.get(live.cloud, self.zone))
        if zone is None:
            raise Refused(f"the zone {self.zone} is gone")
        end = str(zone["name"])
        name = self.name if self.name.endswith(".") else f"{self.name}.{end}"
        if not f".{name.lower()}".endswith(f".{end.lower()}"):
            raise Refused(f"{name} is not in the zone {end}")
        if self.type == "NS" and len(name) == len(end):
            raise Refused(
                "Designate writes a zone's own NS records itself", hint="take it out of the template"
            )
        return name[: -len(end)] + end

    async def create(self, live: Remote) -> None:
        body = {**self.request_body(live), "name": await self._full_name(live)}
        live.take(await live.api.post(live.cloud, body))

    async def delete(self, live: Remote) -> None:
        if live.found["type"] in ("NS", "SOA") and live.found["name"] == live.found["zone_name"]:
            live.warn("it is Designate's own, and stays as long as its zone does")
        else:
            await super().delete(live)


def _names(live: Remote) -> tuple[str, str]:
    name = live.found["name"].lower()
    return name, name.removesuffix(f".{live.found['zone_name'].lower()}")
