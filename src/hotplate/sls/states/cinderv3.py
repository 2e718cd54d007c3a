from collections.abc import Iterable

from hotplate.model.fields import option
from hotplate.model.graph import Ownership
from .base import ACCESS, CloudState, Thing, thing


class _VolumeType(CloudState):
    noun = "Volume type"
    resource = "OS::Cinder::VolumeType"

    def changes(self) -> Iterable[Thing]:
        return [thing("volume type", self.name)]


class VolumeTypePresent(_VolumeType, call="cinderv3.volume_type_present"):
    """A volume type."""

    description: str | None = option()
    is_public: bool | None = option()


class VolumeTypeAbsent(_VolumeType, call="cinderv3.volume_type_absent"):
    """No volume type has this name."""

    ownership = Ownership.ABSENT


class _Key(_VolumeType):
    resource = "Cinder::VolumeTypeKey"

    name: str = option(required=True, min=1, wire="volume_type")
    key: str = option(required=True)

    @property
    def subject(self) -> str:
        return f"Key {self.key} of volume type {self.name}"

    def changes(self) -> Iterable[Thing]:
        return [thing(f"volume type key {self.key}", self.name)]

    def looks_at(self) -> Iterable[Thing]:
        return [*ACCESS, *super().changes()]


class KeyPresent(_Key, call="cinderv3.volume_type_key_present"):
    """One extra spec of the volume type `name`. Its others stay as they are."""

    value: str = option(required=True)


class KeyAbsent(_Key, call="cinderv3.volume_type_key_absent"):
    """The volume type `name` lacks this extra spec."""

    ownership = Ownership.ABSENT
