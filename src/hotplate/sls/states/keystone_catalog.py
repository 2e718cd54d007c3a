"""The states of `keystonev3` for regions, services and endpoints."""

from collections.abc import Iterable

from hotplate.model.fields import option
from .base import CloudState, Thing


class RegionAbsent(CloudState, call="keystonev3.region_absent"):
    """No region has this name."""

    noun = "Region"
    resource = "OS::Keystone::Region"

    name: str = option(required=True, min=1, wire="id")

    def changes(self) -> Iterable[Thing]:
        return [("region", None)]  # it may be another's parent


class RegionPresent(RegionAbsent, call="keystonev3.region_present"):
    """A region."""

    description: str | None = option()
    parent_region_id: str | None = option(wire="parent_region")


class ServiceAbsent(CloudState, call="keystonev3.service_absent"):
    """The catalog has no service of this name, or none with this `type` too. Its endpoints go with it."""

    noun = "Catalog service"
    resource = "Keystone::Service"

    type: str | None = option()


class ServicePresent(ServiceAbsent, call="keystonev3.service_present"):
    """A service in the catalog. It is known by its name and its type."""

    type: str = option(required=True)
    description: str | None = option()
    enabled: bool | None = option()


class EndpointAbsent(CloudState, call="keystonev3.endpoint_absent"):
    """The service `service_id` has no such endpoint. `name` is only a label."""

    noun = "Endpoint"
    title = "The {interface} endpoint of {service_id}"
    resource = "OS::Keystone::Endpoint"
    uses = ("region", "catalog service")

    name: str = option(required=True, min=1, wire=None)
    service_id: str = option(required=True, wire="service")
    interface: str = option(required=True)
    region_id: str | None = option(wire="region", aliases=["region"])

    def changes(self) -> Iterable[Thing]:
        return [("endpoint", self.interface)]


class EndpointPresent(EndpointAbsent, call="keystonev3.endpoint_present"):
    """An endpoint. It is known by its service, interface and region, and `name` is only a label."""

    url: str = option(required=True)
    enabled: bool | None = option()
