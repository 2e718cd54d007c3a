import base64
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from hotplate.cloud import Cloud, Forbidden
from hotplate.cloud.collection import Remote, on_wire
from hotplate.cloud.markers import InMetadata
from hotplate.cloud.moments import has_passed, refuse_if_past
from hotplate.model.abilities import Guarded
from hotplate.model.coerce import Complaint
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.declaration import attribute
from hotplate.model.fields import Effect, replaces
from hotplate.model.live import Diff
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from . import SECRET, SECRETS
from .base import MarkedAfterwards, expiry, payload_of, with_metadata

TEXT, BYTES = "text/plain", "application/octet-stream"


class Secret(MarkedAfterwards, Guarded, name="OS::Barbican::Secret"):
    """A key, a certificate or a password. `get_resource` gives its URL."""

    api = replace(SECRETS, marker=InMetadata())
    kind = SECRET
    holds = "its payload"
    usual = {"payload_content_type": CHOSEN, "payload_content_encoding": CHOSEN}
    example = "name: database\npayload: {get_param: password}"

    payload: str | None = replaces(
        secret=True, readable=False, doc="Barbican strips white space off both ends."
    )
    payload_content_type: str | None = replaces(
        choices=[TEXT, BYTES], needs="payload", readable=False, doc=f"By default, {TEXT}."
    )
    payload_content_encoding: str | None = replaces(
        choices=["base64"], readable=False, doc=f"Needed for {BYTES}."
    )
    secret_type: str = replaces(
        "opaque", choices=["symmetric", "public", "private", "certificate", "passphrase", "opaque"]
    )
    algorithm: str | None = replaces()
    bit_length: int | None = replaces(min=0, max=32767, normal=lambda bits: bits or None)
    mode: str | None = replaces()
    expiration: str | None = expiry()

    exposes = {"status": "Always ACTIVE."}

    @attribute("decrypted_payload", secret=True)
    async def decrypted_payload(self, live: Remote) -> str | None:
        """Its payload."""
        data = await payload_of(live.cloud, live.id)
        return None if data is None else data.decode(errors="surrogateescape")

    def makes_secret(self) -> bool:
        return True  # whoever reads its payload has that kept in the record

    def check(self) -> Iterable[Complaint]:
        if (self.payload_content_type == BYTES) != bool(self.payload_content_encoding):
            yield Complaint(
                (), f"payload_content_type {BYTES} and payload_content_encoding base64 go together"
            )
        elif self.payload is not None and not self.payload.strip():
            yield Complaint(("payload",), "is empty")
        elif self.payload_content_encoding:
            try:
                self._data()
            except ValueError:
                yield Complaint(("payload",), "is not base64")

    def _data(self) -> bytes | None:
        if self.payload is None:
            return None
        if self.payload_content_encoding:
            return base64.b64decode("".join(self.payload.split()), validate=True)
        return self.payload.strip().encode()

    def effect(self, diff: Diff, live: Remote) -> Effect:
        is_spelling = diff.name == "payload_content_type" and {diff.before, diff.after} == {None, TEXT}
        return Effect.NONE if is_spelling else diff.effect

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        refuse_if_past(self.expiration)

    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        listed = await cls.api.list(cloud)
        return listed if ids else await gather(*(with_metadata(cloud, body) for body in listed))

    async def read_more(self, live: Remote) -> None:
        live.body = await with_metadata(live.cloud, live.found)

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        """Barbican gives one that has no name its id for a name."""
        has_name = live.found["name"] not in (None, "", self.api.segment(live.id))
        return None if has_name else "it has no name, so it may be the key of an encrypted volume or image"

    async def holds_its_inputs(self, cloud: Cloud, body: Json) -> bool:
        return await payload_of(cloud, body["id"]) == self._data()

    async def disproved(self, live: Remote) -> Sequence[str]:
        with suppress(Forbidden):
            if self.payload is not None and not await self.holds_its_inputs(live.cloud, live.found):
                return ["payload"]
        return []

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        for live in lives:
            if live.body is None and has_passed(live.resource.raw.get("expiration")):
                live.warn("it has expired, so Barbican has deleted it")

    def request_body(self, live: Remote) -> Json:
        body = {key: value for key, value in on_wire(Secret, self.raw).items() if value}
        return {"payload_content_type": TEXT, **body} if self.payload else body

    async def put(self, live: Remote, body: Json) -> None:
        """Of its metadata, which is all that can change."""
        await live.call("PUT", "metadata", json=body)
        live.note(body)
