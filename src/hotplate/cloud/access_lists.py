"""The base of types whose objects are public, or else have a list of the projects that may use them."""

from collections.abc import Iterable
from typing import Any, ClassVar

from hotplate.model.classes import dataclass
from hotplate.model.coerce import Complaint
from hotplate.model.fields import Field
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

    def check(self) -> Iterable[Complaint]:
        if self.raw.get("is_public") is True and len(self.raw.get(self.access.field) or ()):
            message = f"only a private {self.api.singular.replace('_', ' ')} has an access list"
            yield Complaint((self.access.field,), message, "set is_public: false")

    async def find(self, live: Remote) -> None:
        await super().find(live)
        if self.raw.get(self.access.field) is not None:
            await self.read_more(live)

    async def read_more(self, live: Remote) -> None:
        access = self.access
        if live.body and not live.body[access.is_public]:
            entries = (await live.call("GET", access.path))[access.plural]
            live.note({access.field: [entry[f"{access.word}_id"] for entry in entries]})

    def read_field(self, field: Field, live: Remote) -> Any:
        return self.allowed(live) if field.name == self.access.field else super().read_field(field, live)

    def allowed(self, live: Remote) -> list[str]:
        return list(live.found.get(self.access.field, []))

    async def write_access(self, live: Remote, diff: Diff) -> None:
        word = self.access.word
        for verb, projects in (("add", diff.added), ("remove", diff.removed)):
            for project in projects:
                await live.call("POST", "action", json={f"{verb}{word.title()}Access": {word: project}})
        live.note({self.access.field: diff.after})
