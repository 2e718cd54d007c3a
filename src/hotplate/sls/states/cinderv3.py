from collections.abc import Iterable

from hotplate.model.fields import option
from hotplate.model.values import Json
from ..targets import Surroundings
from .base import ACCESS, CloudState, Thing, thing


class _VolumeType(CloudState):
    noun = "Volume type"
    resource = "OS::Cinder::VolumeType"


class VolumeTypePresent(_VolumeType, call="cinderv3.volume_type_present"):
    """A volume type. `projects` and `extra_specs`, if given, are made to match exactly."""

    description: str | None = option()
    is_public: bool | None = option()
    projects: list[str] = option()
    extra_specs: dict[str, str] = option(wire="metadata")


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


class EncryptionAbsent(CloudState, call="cinderv3.volume_type_encryption_absent"):
    """The volume type `name` is not encrypted."""

    noun = "Encryption of volume type"
    resource = "OS::Cinder::EncryptedVolumeType"
    uses = ("volume type",)

    name: str = option(required=True, min=1, wire="volume_type")


class EncryptionPresent(EncryptionAbsent, call="cinderv3.volume_type_encryption_present"):
    """The volume type `name` is encrypted. Cinder changes that only while the type has no volumes."""

    provider: str = option(required=True)
    control_location: str | None = option()
    cipher: str | None = option()
    key_size: int | None = option()


class SpecsAbsent(CloudState, call="cinderv3.qos_specs_absent"):
    """No QoS specs have this name. They are taken from their volume types first."""

    noun = "QoS spec"
    resource = "OS::Cinder::QoSSpecs"


class SpecsPresent(SpecsAbsent, call="cinderv3.qos_specs_present"):
    """QoS specs. `specs`, with `consumer` among them, are made to match exactly."""

    specs: dict[str, str] = option(required=True)


class AssociationPresent(CloudState, call="cinderv3.qos_association_present"):
    """The volume type `name` has the QoS specs `qos_specs`."""

    noun = "QoS association"
    title = "QoS spec {qos_specs} of volume type {name}"
    resource = "OS::Cinder::QoSAssociation"
    uses = ("volume type", "qos spec")

    name: str = option(required=True, min=1, wire="volume_types")
    qos_specs: str = option(required=True)

    def inputs(self, around: Surroundings) -> Json:
        return super().inputs(around) | {"volume_types": [self.name]}


class AssociationAbsent(AssociationPresent, call="cinderv3.qos_association_absent"):
    """The volume type `name` does not have the QoS specs `qos_specs`."""
