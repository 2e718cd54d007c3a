"""The base of types that join objects, and have no id or marker of their own in the cloud."""

from collections.abc import Sequence

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Joining
from hotplate.model.errors import Refused
from hotplate.model.resource import Resource
from hotplate.model.values import Json
from . import ROUTERS


class Link(Resource[Remote], Joining):
    """Its id is made from its inputs, and is enough to read it."""

    live_class = Remote

    def link_id(self) -> str:
        raise NotImplementedError

    def is_as_declared(self, live: Remote) -> bool:
        """For a type whose id does not hold all of its inputs."""
        return True

    async def locate_existing(self, live: Remote) -> None:
        live.id = self.link_id()
        await self.refresh(live)
        if live.body is None or not self.is_as_declared(live):
            live.take(None)

    async def prepare(self, live: Remote) -> None:
        """Only if it was not there before the intent can one that is found later be ours."""
        probe = Remote(self, live.target)
        await self.locate_existing(probe)
        if probe.body is not None:
            raise Refused(
                f"it already exists, and is not part of this stack: {probe.id}",
                hint="remove it from the cloud or from the template, or take it over with `hotplate import`",
            )


class RouterSetting(Link):
    """A link that is written in a router's own body. Its id is `ROUTER:REST`."""

    @staticmethod
    def within(router: Json, rest: str) -> Json | None:
        raise NotImplementedError

    @classmethod
    def read_from(cls, live: Remote, router: Json | None) -> None:
        found = router and cls.within(router, live.id.partition(":")[2])
        live.body = {**found, "router_id": router["id"]} if router and found else None

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        routers = await ROUTERS.by_id(lives[0].cloud, [live.id.partition(":")[0] for live in lives])
        for live in lives:
            cls.read_from(live, routers.get(live.id.partition(":")[0]))
