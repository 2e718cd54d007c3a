"""The base of types whose objects are public, or else have a list of the projects that may use them."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from hotplate.model.live import Diff
from .collection import Remote, RestResource


@dataclass(frozen=True)
class AccessList:
    field: str  # the type's own name for the list, under which it is also put in the body
    is_public: str  # the key in the body
    path: str
    plural: str
    word: str  # what the API calls a project


class Restricted(RestResource):
    access: ClassVar[AccessList]

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        await super().read_all(lives)
        await asyncio.gather(*map(cls.read_access, lives))

    async def find(self, live: Remote) -> None:
        await super().find(live)
        if self.raw.get(self.access.field) is not None:
            await self.read_access(live)

    @classmethod
    async def read_access(cls, live: Remote) -> None:
        access = cls.access
        if live.body and not live.body[access.is_public]:
            entries = (await live.call("GET", access.path))[access.plural]
            live.body = {**live.body, access.field: [entry[f"{access.word}_id"] for entry in entries]}

    def allowed(self, live: Remote) -> list[str]:
        return list(live.found.get(self.access.field, []))

    async def write_access(self, live: Remote, diff: Diff) -> None:
        word = self.access.word
        for verb, projects in (("add", diff.added), ("remove", diff.removed)):
            for project in projects:
                await live.call("POST", "action", json={f"{verb}{word.title()}Access": {word: project}})
        live.body = {**live.found, self.access.field: diff.after}
