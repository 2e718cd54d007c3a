"""For objects that their service knows by name."""

from collections.abc import Mapping
from typing import Any

from hotplate.model.abilities import Exclusive, Predictable
from hotplate.model.errors import Refused
from hotplate.model.live import Diff
from .collection import Remote, RestResource


class NamedOnce(RestResource, Exclusive, Predictable):
    """For an object whose id is its name, which no other in the project can have."""

    def predicted_id(self) -> Any:
        return self.raw.get("name")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        name = self.raw.get("name")
        if diffs is None and isinstance(name, str) and not live.neighbour(name):
            found = await self.api.get(live.cloud, name)
            if found and not self.marker_of(found):  # one with a marker may be about to go
                raise self.taken()

    def taken(self) -> Refused:
        return Refused(
            f"a {self.api.singular.replace('_', ' ')} named '{self.raw['name']}' already exists, "
            "and is not part of this stack",
            hint="choose another name, or take it over with `hotplate import`",
        )
