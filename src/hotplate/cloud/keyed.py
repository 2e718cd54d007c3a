"""The bases of types with no place for a marker, of which a service allows only one with the same key."""

from collections.abc import Hashable, Iterable, Sequence
from typing import ClassVar

from hotplate.model.abilities import Exclusive, Joining, Named, Recoverable
from hotplate.model.errors import Refused
from hotplate.model.live import Claim
from hotplate.model.resource import Resource
from .collection import Remote


class Keyed(Resource[Remote], Recoverable, Named, Exclusive):
    """`find` looks it up by its key."""

    live_class = Remote
    key_fields: ClassVar[Sequence[str]]

    def identity(self) -> Hashable:
        return tuple(self.raw.get(name) for name in self.key_fields)

    def claims(self) -> Iterable[Claim]:
        yield (
            " and ".join(self.key_fields),
            self.type_name,
            *(self.raw.get(name) for name in self.key_fields),
        )

    async def prepare(self, live: Remote) -> None:
        """Only if the key was free before the intent can an object that has it later be ours."""
        if live.marker:
            await self.find(probe := Remote(self, live.target))
            if probe.body is not None:
                raise Refused(
                    f"it already exists, and is not part of this stack: {probe.id}",
                    hint="remove it from the cloud or from the template, or take it over with `hotplate import`",
                )

    async def locate(self, live: Remote) -> None:
        await self.find(live)


class KeyedLink(Keyed, Joining):
    """Its key is the objects that it belongs to."""

    async def locate_existing(self, live: Remote) -> None:
        await self.find(live)
