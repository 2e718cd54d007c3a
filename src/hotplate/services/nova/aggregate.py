from collections.abc import Iterable, Mapping

from hotplate.cloud.collection import Remote, RestResource
from hotplate.cloud.rest import Rest
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import reads
from hotplate.model.errors import Refused
from hotplate.model.fields import Effect, matching, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from . import HOST, NOVA

ZONE = "availability_zone"
valid_zone = matching("[^:]*", "may not hold a colon")


class HostAggregate(RestResource, name="OS::Nova::HostAggregate"):
    """A set of compute hosts, with metadata for the scheduler and perhaps a zone. For administrators."""

    api = Rest(NOVA, "os-aggregates", item="aggregate")
    is_cloud_wide = True
    example = "name: fast\nhosts: [compute1]\nmetadata: {ssd: 'true'}"

    name: str = updates(required=True, unique=True, min=1, max=255)
    availability_zone: str | None = updates(
        max=255, valid=valid_zone, doc="Nova cannot take a zone off, so dropping it replaces the aggregate."
    )
    hosts: list[str] = updates(refers=HOST, normal=unordered, doc="Exactly these.")
    metadata: dict[str, str] = updates(doc="Exactly these keys, besides the zone.")

    def check(self) -> Iterable[Complaint]:
        if self.availability_zone and ZONE in (self.metadata or ()):
            zones = (self.availability_zone, self.metadata[ZONE])
            if all(isinstance(zone, str) for zone in zones) and len(set(zones)) > 1:
                yield Complaint(("metadata", ZONE), "differs from the property availability_zone")

    def effect(self, diff: Diff, live: Remote) -> Effect:
        if diff.name == ZONE and not diff.after:
            return Effect.NONE if ZONE in (self.metadata or ()) else Effect.REPLACE
        return diff.effect

    @reads("metadata")
    def read_metadata(self, live: Remote) -> Json:
        metadata = live.found["metadata"].items()
        return {key: value for key, value in metadata if key != ZONE or ZONE in (self.metadata or ())}

    async def prepare(self, live: Remote) -> None:
        """It can carry no marker. Once its name is seen to be free, the name tells that it is ours."""
        if live.marker and (others := await self.namesakes(live.cloud)):
            raise Refused(f"there is already an aggregate named '{self.name}', with the id {others[0]['id']}")

    async def locate(self, live: Remote) -> None:
        await self.find(live)

    async def create(self, live: Remote) -> None:
        zone = {ZONE: self.availability_zone} if self.availability_zone else {}
        made = await self.api.post(live.cloud, {"name": self.name, **zone})
        live.take({"hosts": [], "metadata": zone, **made})

    async def _act(self, live: Remote, action: str, arguments: Json) -> None:
        live.body = (await live.call("POST", "action", json={action: arguments}))["aggregate"]

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        # Hosts leave before the zone changes and join after, since a host can be in only one zone.
        hosts = diffs.get("hosts") or Diff("hosts", [], [])
        for host in hosts.removed:
            await self._act(live, "remove_host", {"host": host})
        if plain := {name: diffs[name].after for name in ("name", ZONE) if name in diffs}:
            await self.put(live, plain)
        if metadata := diffs.get("metadata"):
            removed = dict.fromkeys(key for key in metadata.removed if key != ZONE)
            await self._act(live, "set_metadata", {"metadata": {**removed, **metadata.put}})
        for host in dict.fromkeys(hosts.added):
            await self._act(live, "add_host", {"host": host})

    async def delete(self, live: Remote) -> None:
        await self.refresh(live)
        for host in live.body["hosts"] if live.body else ():
            await self._act(live, "remove_host", {"host": host})
        await super().delete(live)
