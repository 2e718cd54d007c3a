"""The images that have had a name, have it, or are about to. All that is known of a rotation is on them.

What may be deleted is told by tags, since a server's snapshot inherits its image's properties.
"""

from datetime import datetime, timezone

from hotplate.cloud import Cloud
from hotplate.model.classes import dataclass
from hotplate.model.markers import digest
from hotplate.model.values import Json
from . import of_any_visibility

INCOMING_TAG, RETIRED_TAG = "hotplate-incoming-", "hotplate-retired-"  # each ends in a hash of the name
REPLACES = "hotplate_replaces"  # a property, set with the name: the id of the image that had it
RETIRED_AT = "hotplate_retired_at"
LONGEST_NAME = 255


@dataclass
class Lineage:
    name: str
    hidden: list[Json]  # all of the project's

    @classmethod
    async def read(cls, cloud: Cloud, name: str, owner: str) -> "Lineage":
        query = {"os_hidden": "true", "owner": owner, "limit": 1000}
        return cls(
            name, [image for image in await of_any_visibility(cloud, query) if image["owner"] == owner]
        )

    @property
    def incoming_tag(self) -> str:
        return INCOMING_TAG + digest(self.name)

    @property
    def incoming_name(self) -> str:
        return self._suffixed("incoming")

    @property
    def incoming(self) -> list[Json]:
        return self._tagged(self.incoming_tag)

    @property
    def retired(self) -> list[Json]:
        """The newest first."""
        found = self._tagged(RETIRED_TAG + digest(self.name))
        return sorted(found, key=lambda image: (image["created_at"], image.get(RETIRED_AT, "")), reverse=True)

    def split(self, namesakes: list[Json]) -> tuple[list[Json], list[Json]]:
        """Those that have the name, and those that have it only because a rotation was cut short."""
        hidden = [image for image in self.hidden if image["name"] == self.name]
        everyone = {image["id"]: image for image in (*namesakes, *hidden)}.values()
        replaced = {image.get(REPLACES) for image in everyone}
        holders = [image for image in namesakes if image["id"] not in replaced]
        return (
            holders or [image for image in hidden if image["id"] not in replaced],
            [image for image in everyone if image["id"] in replaced],
        )

    def retired_name(self, image: Json) -> str:
        day = image["created_at"][:10]
        is_taken = any(other["name"] == self._suffixed(day) for other in self.hidden)
        return self._suffixed(f"{day}, {image['id'][:8]}" if is_taken else day)

    def retirement(self, image: Json) -> Json:
        """The properties to set, in one request."""
        return {
            "name": self.retired_name(image),
            "os_hidden": True,
            "tags": sorted({*image["tags"], RETIRED_TAG + digest(self.name)}),
            RETIRED_AT: datetime.now(timezone.utc).isoformat(timespec="microseconds"),
        }

    def _suffixed(self, remark: str) -> str:
        suffix = f" ({remark})"
        return self.name[: LONGEST_NAME - len(suffix)] + suffix

    def _tagged(self, tag: str) -> list[Json]:
        return [image for image in self.hidden if tag in image["tags"] and image["name"] != self.name]
