from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud.collection import Remote, RestResource, on_wire, stack_of
from hotplate.cloud.markers import InMetadata
from hotplate.cloud.moments import refuse_if_past
from hotplate.cloud.rest import Statuses
from hotplate.model.abilities import Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, UNSET, Field, refused, replaces
from hotplate.model.live import Condition, Diff, Health
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import CONTAINERS, SECRETS, collection
from .base import expiry, members_of, payload_of, with_metadata

MADE = "(made)"  # in the body: the URLs of the secrets that it generated and that still exist, by name
LOST = "(lost)"  # the names of those that do not, and of a key pair's container
NO_CERTIFICATES = "Barbican no longer issues certificates"


class InMeta(InMetadata):
    def query(self, stack_hash: str) -> None:
        """Barbican has no filter for it."""


class Order(RestResource, Guarded, name="OS::Barbican::Order"):
    """A key or a key pair that Barbican generates. Deleting the order deletes that too."""

    api = collection("order", marker=InMeta("meta"), statuses=Statuses(["PENDING"]))
    holds = "its generated key"
    marker_is_permanent = True
    example = "type: key\nalgorithm: aes\nbit_length: 256"

    type: str = replaces(required=True, choices=["key", "asymmetric"])
    name: str = replaces(GENERATED, max=255)
    algorithm: str = replaces(required=True, doc="Such as aes or rsa.")
    bit_length: int = replaces(required=True, min=8)
    mode: str | None = replaces(doc="Such as cbc.")
    payload_content_type: str | None = replaces()
    expiration: str | None = expiry()
    pass_phrase: str | None = replaces(
        secret=True, readable=False, wire="passphrase", doc="Encrypts an asymmetric order's private key."
    )
    request_type: str = refused(NO_CERTIFICATES)
    subject_dn: str = refused(NO_CERTIFICATES)
    source_container_ref: str = refused(NO_CERTIFICATES)
    ca_id: str = refused(NO_CERTIFICATES)
    profile: str = refused(NO_CERTIFICATES)
    request_data: str = refused(NO_CERTIFICATES)

    exposes = {
        "status": "Such as ACTIVE.",
        "order_ref": "Its URL, which `get_resource` gives too.",
        "secret_ref": "The URL of a key order's secret.",
        "container_ref": "The URL of an asymmetric order's container.",
        "certificate": "Always null.",
        "intermediates": "Always null.",
    }

    @attribute("public_key")
    async def public_key(self, live: Remote) -> str | None:
        """Of an asymmetric order, as PEM."""
        return await _text(live, "public_key")

    @attribute("private_key", secret=True)
    async def private_key(self, live: Remote) -> str | None:
        """Of an asymmetric order, as PEM."""
        return await _text(live, "private_key")

    def makes_secret(self) -> bool:
        return self.type != "key"

    def check(self) -> Iterable[Complaint]:
        if self.pass_phrase and self.type == "key":
            yield Complaint(("pass_phrase",), "is only for an asymmetric order")
        if self.bit_length % 8:
            yield Complaint(("bit_length",), "must be a multiple of 8")

    def health(self, live: Remote) -> Health:
        if self.status(live) == "ERROR":
            return Health(Condition.BROKEN, f"it failed: {live.found.get('error_reason')}")
        if self.status(live) == "ACTIVE" and live.found.get(MADE) == {}:
            return Health(Condition.BROKEN, "its key has been deleted, or has expired")
        if lost := live.found.get(LOST):
            return Health(Condition.BROKEN, f"its {' and '.join(lost)} has been deleted")
        return super().health(live)

    def loss(self, live: Remote, successor: Any) -> str | None:
        return None if live.found.get(MADE) == {} else self.holds

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        for live in lives:
            if live.body is None and (left := await _remaining(live)):
                live.warn(f"the order is gone, and what it generated is left: {', '.join(left.values())}")

    async def read_more(self, live: Remote) -> None:
        """Only the order and its container tell which secrets it made, and either can be deleted alone."""
        key, url = live.found.get("secret_ref"), live.found.get("container_ref")
        container = await CONTAINERS.get(live.cloud, url) if url else None
        made = {"key": key} if key else members_of(container) if container else {}
        if made := {**live.memo.get("made", {}), **made}:
            live.memo["made"] = made
        remaining = await _remaining(live)
        lost = [
            *(name for name in made if name not in remaining),
            *["container"] * bool(url and not container),
        ]
        live.note({MADE: remaining, LOST: lost})

    async def preflight_delete(self, live: Remote) -> None:
        for url in live.found.get(MADE, {}).values():
            marker = InMetadata().find((await with_metadata(live.cloud, {"id": url})).get("metadata"))
            if marker and marker.stack != stack_of(live):
                raise Refused(
                    f"it would delete its key {url}, which another stack has imported",
                    hint="give the order deletion_policy Retain",
                )

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        named = {live.found[key]: key for key in ("secret_ref", "container_ref") if live.found.get(key)}
        return dict.fromkeys(live.found[MADE].values()) | named

    def read_field(self, field: Field, live: Remote) -> Any:
        return {**live.found["meta"], "type": live.found["type"]}.get(field.name) if field.readable else UNSET

    def show(self, live: Remote) -> Json:
        shown = super().show(live)
        hidden = ("passphrase", "pass_phrase")
        return {**shown, "meta": {key: value for key, value in shown["meta"].items() if key not in hidden}}

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        refuse_if_past(self.expiration)

    def request_body(self, live: Remote) -> Json:
        meta = {key: value for key, value in on_wire(Order, self.raw).items() if value}
        return {"type": meta.pop("type"), "meta": InMeta().marked(meta, live.marker)}

    async def wait_until_ready(self, live: Remote) -> None:
        await self.refresh(live)
        await super().wait_until_ready(live)
        await self.read_more(live)

    async def write_marker(self, live: Remote) -> None:
        if live.body and self.marker_of(live.body) != live.marker:
            live.warn("Barbican cannot edit an order, so its marker stays as it was made")

    async def delete(self, live: Remote) -> None:
        """The order goes last, since nothing else tells of its secrets."""
        await self.refresh(live)
        await self.wait_while(live, Condition.UNFINISHED)
        if live.body:
            await self.read_more(live)
            await gather(*(SECRETS.delete(live.cloud, url) for url in live.found[MADE].values()))
            if container := live.found.get("container_ref"):
                await CONTAINERS.delete(live.cloud, container)
            await self.api.delete(live.cloud, live.id)


async def _remaining(live: Remote) -> dict[str, str]:
    made: dict[str, str] = live.memo.get("made", {})
    bodies = await gather(*(SECRETS.get(live.cloud, url) for url in made.values()))
    return {name: url for (name, url), body in zip(made.items(), bodies, strict=True) if body}


async def _text(live: Remote, name: str) -> str | None:
    url = live.memo.get("made", {}).get(name)
    data = await payload_of(live.cloud, url) if url else None
    return data.decode() if data else None
