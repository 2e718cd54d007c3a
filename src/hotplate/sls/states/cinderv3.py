from collections.abc import Iterable

from hotplate.model.fields import option
from .base import ACCESS, CloudState, Thing, thing


class _VolumeType(CloudState):
    noun = "Volume type"
    resource = "OS::Cinder::VolumeType"


class VolumeTypePresent(_VolumeType, call="cinderv3.volume_type_present"):
    """A volume type."""

    description: str | None = option()
    is_public: bool | None = option()


class VolumeTypeAbsent(_VolumeType, call="cinderv3.volume_type_absent"):
    """No volume type has this name."""


class _Key(_VolumeType):
    resource = "Cinder::VolumeTypeKey"
    title = "Key {key} of volume type {name}"

    name: str = option(required=True, min=1, wire="volume_type")
    key: str = option(required=True)

    def changes(self) -> Iterable[Thing]:
        return [thing(f"volume type key {self.key}", self.name)]

    def looks_at(self) -> Iterable[Thing]:
        return [*ACCESS, *super().changes()]


class KeyPresent(_Key, call="cinderv3.volume_type_key_present"):
    """One extra spec of the volume type `name`. Its others stay as they are."""

    value: str = option(required=True)


class KeyAbsent(_Key, call="cinderv3.volume_type_key_absent"):
    """The volume type `name` lacks this extra spec."""
