from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hotplate.cloud import ApiError, Cloud, NotFound
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Exclusive
from hotplate.model.errors import OperationError, Refused
from hotplate.model.fields import matching, replaces, updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json
from hotplate.services.neutron import FLOATING_IP
from .. import DESCRIPTION, collection
from ..base import DnsResource

WITHOUT_NEUTRON = ("configuration_error", "no_endpoint", "neutron_communication_failure")


class PTRRecord(DnsResource, Exclusive, name="Hotplate::Designate::PTRRecord"):
    """The name that a floating IP resolves back to. Its id is `REGION:FLOATING_IP`."""

    api = collection("reverse/floatingips", "PATCH")
    example = "floating_ip: {get_resource: address}\nptrdname: mail.example.org."

    floating_ip: str = replaces(
        required=True,
        refers=FLOATING_IP,
        wire=None,
        read=lambda body: body["id"].rpartition(":")[2],
        doc="Its id or its address.",
    )
    ptrdname: str = updates(
        required=True, max=255, valid=matching(r"([\w-]{1,63}\.)+", "'{}' is not a DNS name with a final dot")
    )
    ttl: int | None = updates(min=1, max=2**31 - 1, reset=None, doc="By default, that of the reverse zone.")

    exposes = {"address": "The floating IP's address.", "ptrdname": "The name."}

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        """Designate lists every floating IP. One that was never told where Neutron is must not fail a search."""
        try:
            return [body for body in await cls.api.list(cloud) if body["ptrdname"]]
        except ApiError as error:
            if ids is None and error.fault in WITHOUT_NEUTRON:
                return []
            raise

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return await cls.listing(target, None, None) if cls.api.on(target).available else []

    @classmethod
    async def fetch(
        cls, cloud: Cloud, ids: Sequence[str], stack_hash: str | None, parent: str | None = None
    ) -> dict[str, Json | None]:
        bodies = await super().fetch(cloud, ids, stack_hash)
        return {key: body if body and body["ptrdname"] else None for key, body in bodies.items()}

    def claims(self) -> Iterable[Claim]:
        yield ("floating IP's PTR record", self.floating_ip)

    async def prepare(self, live: Remote) -> None:
        """The region in its id is the one that Designate has for Neutron."""
        slots = [
            body for body in await self.api.list(live.cloud) if body["id"].endswith(f":{self.floating_ip}")
        ]
        if not slots:
            raise OperationError(
                f"Designate does not find the floating IP {self.floating_ip} in this project"
            )
        if slots[0]["ptrdname"]:
            raise Refused(
                f"the address already resolves to {slots[0]['ptrdname']}, which is not part of this stack",
                hint=f"unset that, or take it over with `hotplate import` and the id {slots[0]['id']}",
            )
        live.memo["id"] = slots[0]["id"]

    async def locate(self, live: Remote) -> None:
        body = await self.api.get(live.cloud, live.memo["id"])
        marker = self.marker_of(body) if body else None
        if marker and live.marker and marker.token == live.marker.token:
            live.take(body)

    async def create(self, live: Remote) -> None:
        live.take(await self.api.put(live.cloud, live.memo["id"], self.request_body(live)))

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        description = DESCRIPTION.marked(
            self.description if "description" in diffs else live.found["description"], live.marker
        )
        await self.put(live, {"ptrdname": self.ptrdname, "description": description})

    async def put(self, live: Remote, body: Json) -> None:
        """Each change writes the whole record anew."""
        ttl = self.ttl if "ptrdname" in body else live.found["ttl"]
        await super().put(live, {"ptrdname": live.found["ptrdname"], **({"ttl": ttl} if ttl else {}), **body})

    async def delete(self, live: Remote) -> None:
        with suppress(NotFound):
            await live.call("PATCH", json={"ptrdname": None}, repeatable=True)
