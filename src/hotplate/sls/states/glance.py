"""The states of `glancev2`, and the older ones of `glanceng`."""

from collections.abc import Iterable
from typing import Any

from hotplate.model.fields import option
from hotplate.model.values import Json
from ..targets import Surroundings
from .base import CloudState, ProfileState, State, Thing, thing


class _Image(State):
    noun = "Image"
    resource = "Glance::Image"

    location: str | None = option()
    import_from_format: str | None = option()
    import_method: str | None = option()
    timeout: float | None = option()
    checksum: str | None = option()
    convert: str | None = option()
    replace: bool | None = option()
    keep: int | None = option()
    members: list[str] = option()
    accept_members: bool | None = option()
    member_status: str | None = option()
    active: bool | None = option()

    def inputs(self, around: Surroundings) -> Json:
        inputs = super().inputs(around)
        return inputs | {"location": around.path(self.location)} if self.location else inputs


class ImagePresent(_Image, CloudState, call="glancev2.image_present"):
    """An image from a URL, a file or a volume. With `replace`, a new sum or location rotates it."""

    image_properties: dict[str, Any] = option(wire=None)
    sleep_time: float | None = option()
    volume_name: str | None = option()
    volume_kwargs: dict[str, Any] = option()

    def inputs(self, around: Surroundings) -> Json:
        from hotplate.services.glance.named import image_fields

        return {**image_fields(self.image_properties or {}), **super().inputs(around)}

    def argument_for(self, field: Any) -> Any:
        return "image_properties" if field == "extra_properties" else super().argument_for(field)

    def path_for(self, path: tuple[Any, ...]) -> tuple[Any, ...]:
        if path and path[0] not in self.raw and path[0] in (self.image_properties or ()):
            return ("image_properties", *path)
        return super().path_for(path)

    def changes(self) -> Iterable[Thing]:
        yield from super().changes()
        if self.volume_name:  # it takes one upload at a time
            yield thing("volume", self.volume_name)


class ImageAbsent(CloudState, call="glancev2.image_absent"):
    """No image has this name or id."""

    noun = "Image"
    resource = "Glance::Image"

    owner: str | None = option()


class OlderImageImport(_Image, ProfileState, call="glanceng.image_import"):
    """An image from `location`, in the cloud of a profile. A new one is public unless told otherwise."""

    defaults = {"visibility": "public"}

    visibility: str | None = option()
    protected: bool | None = option()
    disk_format: str | None = option()
    container_format: str | None = option()
    tags: list[str] = option()


class OlderImagePresent(OlderImageImport, call="glanceng.image_present"):
    """The same. It always waits until the image is active, which is past every `wait_for`."""

    wait_for: str | None = option(wire=None, choices=["queued", "saving", "active"])
