"""What clusters and their templates share."""

from collections.abc import Sequence
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import RestResource
from hotplate.model.fields import Effect
from hotplate.model.values import Json
from . import own


class MagnumResource(RestResource):
    @classmethod
    async def listing(cls, cloud: Cloud, ids: Sequence[str] | None, stack_hash: str | None) -> list[Json]:
        return await own(cls.api, cloud)

    def is_ignored(self, name: str, value: Any) -> bool:
        """Magnum takes no empty text, which templates give to mean none."""
        return bool(value == "" and self.fields[name].effect is not Effect.UPDATE)
