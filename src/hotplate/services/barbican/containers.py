"""Containers only name secrets, so deleting one loses nothing. The marker is one of their consumers."""

from collections.abc import Iterable
from typing import Any, ClassVar

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads
from hotplate.model.fields import Field, Shape, option, replaces
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from . import CONTAINER, CONTAINERS, SECRET
from .base import MarkedAfterwards, members_of

CONSUMER = "hotplate"


def _reference() -> Any:
    return replaces(refers=SECRET, reset=None)


class Container(MarkedAfterwards):
    api = CONTAINERS
    kind = CONTAINER
    barbican_type: ClassVar[str]

    exposes = {
        "status": "Always ACTIVE.",
        "container_ref": "Its URL, which `get_resource` gives too.",
        "secret_refs": "The URLs of its secrets, by their names.",
        "consumers": "The services that use it.",
    }

    def __init_subclass__(cls, name: str = "") -> None:
        super().__init_subclass__(name)
        cls.is_markable = True

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return [body for body in await super().list_existing(target) if body["type"] == cls.barbican_type]

    def members(self) -> dict[str, str]:
        return {
            name.removesuffix("_ref"): url for name, url in self.raw.items() if name.endswith("_ref") and url
        }

    def check(self) -> Iterable[Complaint]:
        urls = [url for url in self.members().values() if isinstance(url, str) or url.origin]
        if len(set(urls)) < len(urls):
            yield Complaint((), "it has the same secret twice")

    def _lacks(self, *names: str) -> Iterable[Complaint]:
        if self.members() and (missing := [name for name in names if not self.raw.get(name)]):
            yield Complaint((), f"it needs {' and '.join(missing)} too")

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name.endswith("_ref"):
            return members_of(live.found).get(field.name.removesuffix("_ref"))
        return super().read_field(field, live)

    @classmethod
    def marker_of(cls, body: Json) -> Marker | None:
        return Marker.find(
            *(entry["URL"] for entry in body.get("consumers", ()) if entry["name"] == CONSUMER)
        )

    def show(self, live: Remote) -> Json:
        consumers = [entry for entry in live.found["consumers"] if entry["name"] != CONSUMER]
        return {**live.found, "secret_refs": members_of(live.found), "consumers": consumers}

    async def holds_its_inputs(self, cloud: Cloud, body: Json) -> bool:
        return (body["type"], members_of(body)) == (self.barbican_type, self.members())

    def request_body(self, live: Remote) -> Json:
        members = [{"name": name, "secret_ref": url} for name, url in self.members().items()]
        return {"name": self.name, "type": self.barbican_type, "secret_refs": members}

    async def write_marker(self, live: Remote) -> None:
        if live.body is None:
            return
        wanted = [{"name": CONSUMER, "URL": str(live.marker)}] if live.marker else []
        for entry in wanted:
            await live.call("POST", "consumers", json=entry, repeatable=True)
        for entry in live.body["consumers"]:
            if entry["name"] == CONSUMER and entry not in wanted:
                await self.api.on(live.cloud).delete(
                    self.api.path, self.api.segment(live.id), "consumers", json=entry
                )
        live.note({"consumers": [*self.show(live)["consumers"], *wanted]})


class Member(Shape):
    name: str = option(required=True, max=255)
    ref: str = option(required=True, refers=SECRET)


class GenericContainer(Container, name="OS::Barbican::GenericContainer"):
    """Any secrets, each under a name."""

    barbican_type = "generic"
    example = "secrets: [{name: database, ref: database-password}]"

    secrets: list[Member] = replaces(
        reset=[], normal=lambda members: {member["name"]: member["ref"] for member in members}
    )

    def members(self) -> dict[str, str]:
        return {member.name: member.ref for member in self.secrets or ()}

    @reads("secrets")
    def read_secrets(self, live: Remote) -> list[Json]:
        return [{"name": name, "ref": url} for name, url in members_of(live.found).items()]


class CertificateContainer(Container, name="OS::Barbican::CertificateContainer"):
    """A certificate with its key, as a TLS listener needs."""

    barbican_type = "certificate"
    example = "certificate_ref: web-certificate\nprivate_key_ref: web-key"

    certificate_ref: str | None = _reference()
    private_key_ref: str | None = _reference()
    private_key_passphrase_ref: str | None = _reference()
    intermediates_ref: str | None = _reference()

    def check(self) -> Iterable[Complaint]:
        return [*super().check(), *self._lacks("certificate_ref")]


class RSAContainer(Container, name="OS::Barbican::RSAContainer"):
    """The two halves of an RSA key."""

    barbican_type = "rsa"
    example = "public_key_ref: signing-public\nprivate_key_ref: signing-private"

    public_key_ref: str | None = _reference()
    private_key_ref: str | None = _reference()
    private_key_passphrase_ref: str | None = _reference()

    def check(self) -> Iterable[Complaint]:
        return [*super().check(), *self._lacks("public_key_ref", "private_key_ref")]
