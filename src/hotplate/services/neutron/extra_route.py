import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import normal_address, normal_cidr, valid_address, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import NotFound
from hotplate.model.abilities import Capturable, Connected, Exclusive, Ordered
from hotplate.model.errors import InputError
from hotplate.model.fields import replaces
from hotplate.model.live import Claim, Diff, OrderKey
from hotplate.model.values import Json
from . import NEUTRON, ROUTER, ROUTERS, extension
from .link import RouterSetting
from .order import ROUTING, gateway_word, interface_word


class ExtraRoute(RouterSetting, Exclusive, Connected, Ordered, Capturable, name="OS::Neutron::ExtraRoute"):
    """A static route of a router, whose other routes are left alone. Its id is `ROUTER:DESTINATION:NEXTHOP`."""

    example = "router_id: {get_resource: router}\ndestination: 10.9.0.0/16\nnexthop: 10.0.0.5"

    requires = [extension("extraroute-atomic")]

    router_id: str = replaces(required=True, refers=ROUTER)
    destination: str = replaces(required=True, min=1, valid=valid_cidr, normal=normal_cidr)
    nexthop: str = replaces(
        required=True,
        min=1,
        valid=valid_address,
        normal=normal_address,
        doc="An address on one of its subnets.",
    )

    def link_id(self) -> str:
        return ":".join([self.router_id, *normal_route(self.raw).values()])

    @staticmethod
    def within(router: Json, rest: str) -> Json | None:
        if parts := re.fullmatch(r"(.+/\d+):(.+)", rest):
            with suppress(ValueError):  # an id that was typed in may be anything
                wanted = normal_route({"destination": parts[1], "nexthop": parts[2]})
                return next(
                    (route for route in router.get("routes", []) if normal_route(route) == wanted), None
                )
        return None

    @classmethod
    async def blocking(cls, target: Cloud, doomed: Sequence[Remote]) -> list[Json]:
        routers = (live for live in doomed if live.resource.kind is ROUTER)
        return [{"router_id": live.id, **route} for live in routers for route in live.found.get("routes", ())]

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        routers = await ROUTERS.list(target, ROUTERS.own(target)) if NEUTRON.on(target).available else []
        routes = [
            {"router_id": router["id"], **route} for router in routers for route in router.get("routes", ())
        ]
        return [{**route, "id": cls(route).link_id()} for route in routes]

    def claims(self) -> Iterable[Claim]:
        yield ("route", self.router_id, *normal_route(self.raw).values())

    def uses(self, live: Remote) -> Iterable[str]:
        return (self.router_id, interface_word(self.router_id), gateway_word(self.router_id))

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        refuse_routes_of_its_own(live, self.router_id)

    async def create(self, live: Remote) -> None:
        router = await change_routes(live, self.router_id, "add_extraroutes", [normal_route(self.raw)])
        live.id = self.link_id()
        self.read_from(live, router)

    async def delete(self, live: Remote) -> None:
        with suppress(NotFound):
            route = {key: live.found[key] for key in ("destination", "nexthop")}
            await change_routes(live, self.router_id, "remove_extraroutes", [route])


async def change_routes(live: Remote, router: str, action: str, routes: list[Json]) -> Json:
    # Neutron reads all of the routes and writes them back, so changes that overlap can undo each other.
    async with live.cloud.lock(("routes", router)):
        body = ROUTERS.wrap({"routes": routes})
        return ROUTERS.unwrap(await NEUTRON.on(live.cloud).put("routers", router, action, json=body))


def refuse_routes_of_its_own(live: Remote, router: str) -> None:
    """Each apply would undo the last."""
    declared = live.peers.wanted.get(router)
    specs = declared and declared.raw.get("value_specs")
    if isinstance(specs, dict) and "routes" in specs:
        raise InputError(
            "the router's value_specs give all of its routes",
            hint="move those into an OS::Neutron::ExtraRouteSet",
        )


def normal_route(route: Json) -> Json:
    return {"destination": normal_cidr(route["destination"]), "nexthop": normal_address(route["nexthop"])}
