"""The flavors and availability zones that administrators offer for load balancers."""

from typing import Any

from hotplate.cloud.collection import RestResource
from hotplate.model.abilities import Exclusive, Predictable
from hotplate.model.fields import GENERATED, matching, replaces, updates
from hotplate.services.octavia import (
    BALANCER_FLAVOR,
    BALANCER_ZONE,
    DESCRIPTION,
    FLAVOR_PROFILE,
    FLAVORS,
    ZONE_PROFILE,
    ZONES,
)


class Offer(RestResource, Exclusive):
    is_for_admins = is_cloud_wide = True

    description: str | None = DESCRIPTION.field()
    enabled: bool = updates(True, doc="Whether new load balancers may ask for it.")


class Flavor(Offer, name="OS::Octavia::Flavor"):
    """A kind of load balancer that users can ask for. For administrators."""

    api = FLAVORS
    kind = BALANCER_FLAVOR
    example = "name: redundant\nflavor_profile: standard"

    name: str = updates(GENERATED, unique=True, min=1, max=255)
    flavor_profile: str = replaces(required=True, refers=FLAVOR_PROFILE, wire="flavor_profile_id")

    exposes = {"flavor_profile_id": "Its profile."}


class AvailabilityZone(Offer, Predictable, name="OS::Octavia::AvailabilityZone"):
    """A place that users can ask to have a load balancer in. Its id is its name. For administrators."""

    api = ZONES
    kind = BALANCER_ZONE
    example = "name: east\navailability_zone_profile: standard"

    name: str = replaces(
        GENERATED, unique=True, max=255, valid=matching("[^/]+", "'{}' is empty or has a slash")
    )
    availability_zone_profile: str = replaces(
        required=True, refers=ZONE_PROFILE, wire="availability_zone_profile_id"
    )

    exposes = {"availability_zone_profile_id": "Its profile."}

    def predicted_id(self) -> Any:
        return self.name
