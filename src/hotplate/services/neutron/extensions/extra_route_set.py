from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import ApiError, NotFound
from hotplate.model.abilities import Connected, Exclusive, Ordered
from hotplate.model.declaration import reads
from hotplate.model.errors import Refused
from hotplate.model.fields import replaces, updates
from hotplate.model.live import Claim, Diff, OrderKey
from hotplate.model.markers import address_hash
from hotplate.model.values import Json
from .. import ROUTER, ROUTERS, extension
from ..extra_route import change_routes, normal_route, refuse_routes_of_its_own
from ..link import Link
from ..order import ROUTING, gateway_word, interface_word
from ..subnet import Route

ALL = "(all)"  # in the body: every route of the router
OURS = "routes"  # in the memo: those that it may have added, saved before each is sent


def _normal(routes: Iterable[Json] | None) -> list[Json]:
    pairs = {tuple(normal_route(route).items()) for route in routes or ()}
    return [dict(pair) for pair in sorted(pairs)]


class ExtraRouteSet(Link, Exclusive, Connected, Ordered, name="OS::Neutron::ExtraRouteSet"):
    """Some static routes of a router, whose others are left alone. To import it, give the router's id."""

    requires = [extension("extraroute-atomic")]
    example = "router: {get_resource: router}\nroutes:\n  - {destination: 10.9.0.0/16, nexthop: 10.0.0.5}"

    router: str = replaces(required=True, refers=ROUTER, wire="router_id")
    routes: list[Route] = updates([], normal=_normal)

    def _ours(self, live: Remote) -> list[Json]:
        return _normal(live.memo.get(OURS, live.resource.raw.get("routes", self.raw.get("routes"))))

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        routers = await ROUTERS.by_id(lives[0].cloud, [live.id.partition(":")[0] for live in lives])
        for live in lives:
            router = routers.get(live.id.partition(":")[0])
            live.body = {"router_id": router["id"], ALL: _normal(router.get("routes"))} if router else None
            if live.body and live.resource._ours(live) and not live.resource.read_routes(live):
                live.body = None

    @reads("routes")
    def read_routes(self, live: Remote) -> list[Json]:
        return [route for route in self._ours(live) if route in live.found[ALL]]

    def show(self, live: Remote) -> Json:
        return {"router_id": live.found["router_id"], "routes": self.read_routes(live)}

    async def locate_existing(self, live: Remote) -> None:
        live.id = f"{self.router.strip()}:{address_hash(live.address)}"  # a router may have several sets
        await self.refresh(live)
        if live.body is None:
            live.take(None)

    def claims(self) -> Iterable[Claim]:
        return [("route", self.router, *route.values()) for route in _normal(self.raw.get("routes"))]

    def holdings(self, live: Remote) -> Iterable[Claim]:
        return [("route", live.found["router_id"], *route.values()) for route in self.read_routes(live)]

    def uses(self, live: Remote) -> Iterable[str]:
        return (self.router, interface_word(self.router), gateway_word(self.router))

    def known_as(self, live: Remote) -> Iterable[str]:
        return ()  # an imported one has its router's id

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    def can_release(self, live: Remote, claim: Claim) -> bool:
        return claim[0] == "route"

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        ours = self._ours(live)
        await self._keep(live, [r for r in ours if ("route", self.router, *r.values()) not in claims])

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        refuse_routes_of_its_own(live, self.router)

    async def prepare(self, live: Remote) -> None:
        await self._refuse_those_of_others(live, [])

    async def _refuse_those_of_others(self, live: Remote, ours: list[Json]) -> None:
        present = _normal((await ROUTERS.get(live.cloud, self.router) or {}).get("routes"))
        for route in _normal(self.raw.get("routes")):
            if route in present and route not in ours:
                raise Refused(
                    "the router already has a route to {destination} through {nexthop}, "
                    "which is not part of this stack".format_map(route),
                    hint="remove it from the router or from the template",
                )

    async def create(self, live: Remote) -> None:
        live.memo[OURS] = _normal(self.raw.get("routes"))
        if live.memo[OURS]:
            await change_routes(live, self.router, "add_extraroutes", live.memo[OURS])
        await self.locate_existing(live)

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        """New routes come before old ones go, unless the router has no room for both."""
        wanted, ours = _normal(self.raw.get("routes")), self._ours(live)
        await self._refuse_those_of_others(live, ours)
        live.memo[OURS] = _normal([*ours, *wanted])
        await live.save()
        try:
            await change_routes(live, self.router, "add_extraroutes", wanted)
        except ApiError as error:
            if error.fault != "RoutesExhausted":
                raise
            await self._keep(live, wanted)
            await change_routes(live, self.router, "add_extraroutes", wanted)
        await self._keep(live, wanted)
        await self.refresh(live)

    async def _keep(self, live: Remote, routes: list[Json]) -> None:
        if others := [route for route in self._ours(live) if route not in routes]:
            await change_routes(live, live.id.partition(":")[0], "remove_extraroutes", others)
        live.memo[OURS] = routes
        await live.save()

    async def delete(self, live: Remote) -> None:
        with suppress(NotFound):
            await change_routes(live, live.found["router_id"], "remove_extraroutes", self._ours(live))
