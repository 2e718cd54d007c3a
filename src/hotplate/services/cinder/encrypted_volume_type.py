import asyncio
from collections.abc import Mapping, Sequence

from hotplate.cloud.collection import Remote
from hotplate.cloud.keyed import KeyedLink
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Diff
from . import CINDER, VOLUME_TYPE


class EncryptedVolumeType(KeyedLink, name="OS::Cinder::EncryptedVolumeType"):
    """Encrypts a type's volumes. Cinder refuses any change to it while the type has volumes. For administrators."""

    key_fields = ("volume_type",)
    example = "volume_type: secure\nprovider: luks\ncipher: aes-xts-plain64\nkey_size: 256"

    volume_type: str = replaces(required=True, refers=VOLUME_TYPE, wire="volume_type_id")
    provider: str = updates(required=True, max=255, doc="Such as `luks`.")
    control_location: str = updates("front-end", choices=["front-end", "back-end"])
    cipher: str | None = updates(choices=["aes-xts-plain64", "aes-cbc-essiv"], reset=None)
    key_size: int | None = updates(min=0, reset=None, doc="In bits.")

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        async def read(live: Remote) -> None:
            live.body = await CINDER.on(live.cloud).get_or_none("types", live.id, "encryption") or None

        await asyncio.gather(*map(read, lives))

    async def find(self, live: Remote) -> None:
        live.id = self.volume_type
        await self.refresh(live)

    async def create(self, live: Remote) -> None:
        body = {name: self.raw.get(name) for name in self.fields.keys() - {"volume_type"}}
        await CINDER.on(live.cloud).post("types", self.volume_type, "encryption", json={"encryption": body})
        live.id, live.body = self.volume_type, {**body, "volume_type_id": self.volume_type}

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        body = {name: diff.after for name, diff in diffs.items()}
        await CINDER.on(live.cloud).put("types", live.id, "encryption", "provider", json={"encryption": body})
        live.note(body)

    async def delete(self, live: Remote) -> None:
        await CINDER.on(live.cloud).delete("types", live.id, "encryption", "provider")
