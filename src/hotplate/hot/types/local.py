"""The base of types that exist only in the state."""

from collections.abc import Mapping, Sequence

from hotplate.model.live import Diff, LiveObject
from hotplate.model.resource import Resource


class LocalResource(Resource[LiveObject]):
    """Its body is its memo, and its fields are compared with the recorded inputs."""

    local = True
    busy_while_used = False

    @classmethod
    async def read_all(cls, lives: Sequence[LiveObject]) -> None:
        for live in lives:
            live.body = live.memo

    async def create(self, live: LiveObject) -> None:
        assert live.marker
        live.id, live.body = live.marker.token, live.memo

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        pass

    async def delete(self, live: LiveObject) -> None:
        pass
