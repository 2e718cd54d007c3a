"""The settings that a flavor or an availability zone hands to a provider."""

import json
from typing import Any, ClassVar

from hotplate.cloud.collection import Remote
from hotplate.cloud.namesakes import KnownByName
from hotplate.cloud.rest import Rest
from hotplate.model.declaration import Attribute
from hotplate.model.fields import GENERATED, Effect, updates
from hotplate.model.live import Diff
from hotplate.services.octavia import (
    FLAVOR_PROFILE,
    FLAVOR_PROFILES,
    FLAVORS,
    PROVIDER,
    ZONE_PROFILE,
    ZONE_PROFILES,
    ZONES,
)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _valid(text: str) -> None:
    if not isinstance(_parsed(text), dict):
        raise ValueError('must be a JSON object as text, such as \'{"key": "value"}\'')


def _settings() -> Any:
    doc = "A JSON object as text. While the profile is in use, a change replaces it."
    return updates(required=True, max=4096, valid=_valid, normal=_parsed, doc=doc)


class Profile(KnownByName):
    is_for_admins = is_cloud_wide = True
    users: ClassVar[tuple[Rest, str]]  # the offers that may have it, and their key for it

    name: str = updates(GENERATED, max=255)
    provider_name: str = updates("amphora", refers=PROVIDER)

    async def read_more(self, live: Remote) -> None:
        offers, key = self.users
        live.note({"(used)": any(offer[key] == live.id for offer in await offers.list(live.cloud))})

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.REPLACE if diff.name != "name" and live.found.get("(used)") else diff.effect


class FlavorProfile(Profile, name="OS::Octavia::FlavorProfile"):
    """A provider's settings for a flavor. For administrators."""

    api, kind, users = FLAVOR_PROFILES, FLAVOR_PROFILE, (FLAVORS, "flavor_profile_id")
    example = """flavor_data: '{"loadbalancer_topology": "ACTIVE_STANDBY"}'"""

    flavor_data: str = _settings()


class AvailabilityZoneProfile(Profile, name="OS::Octavia::AvailabilityZoneProfile"):
    """A provider's settings for an availability zone. For administrators."""

    api, kind, users = ZONE_PROFILES, ZONE_PROFILE, (ZONES, "availability_zone_profile_id")
    example = """availability_zone_data: '{"compute_zone": "nova"}'"""

    availability_zone_data: str = _settings()

    exposes = {"availability_zone_profile_id": Attribute("Its id.", key="id")}
