from hotplate.model.declaration import attribute
from hotplate.model.live import LiveObject
from hotplate.services.nova import NOVA
from .local import LocalResource


class AvailabilityZones(LocalResource, name="Hotplate::AvailabilityZones"):
    """Nova's availability zones, as they were when it was created. `Fn::GetAZs` adds one to its template."""

    example = "{}"

    async def create(self, live: LiveObject) -> None:
        reply = await NOVA.on(live.target).get("os-availability-zone")
        live.memo["names"] = [zone["zoneName"] for zone in reply["availabilityZoneInfo"]]
        await super().create(live)

    @attribute("names")
    async def names(self, live: LiveObject) -> list[str]:
        """Their names."""
        return list(live.memo["names"])
