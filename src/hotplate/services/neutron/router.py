from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from hotplate.cloud.addresses import normal_address
from hotplate.cloud.collection import Remote
from hotplate.cloud.errors import Conflict, NotFound
from hotplate.model.abilities import Connected, Exclusive, Ordered
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import Refused
from hotplate.model.fields import GENERATED, Shape, option, replaces, unordered, updates
from hotplate.model.live import Claim, Diff, OrderKey
from hotplate.model.peers import WHOLE, LinkKey
from hotplate.model.values import UNKNOWN, Json, Unknown
from hotplate.services.keystone import owner
from . import NETWORK, ROUTER, ROUTERS, extension
from .base import PROJECT_ATTRIBUTE, Extensible, Tagged, patiently, place_on_agents
from .fixed_ips import FixedIp, addresses_as_declared, addresses_to_request
from .link import RouterSetting
from .order import ROUTING, forwarding_word, gateway_word, subnets_of


class Gateway(Shape):
    network: str = option(required=True, refers=NETWORK, wire="network_id", doc="An external network.")
    enable_snat: bool | None = option(
        doc="Only administrators may turn it off.", requires=extension("ext-gw-mode")
    )
    external_fixed_ips: list[FixedIp] = option(doc="Only for administrators.")


class Router(Tagged, Extensible, Exclusive, Connected, Ordered, name="OS::Neutron::Router"):
    """Routes between subnets, and through its gateway to an external network."""

    api = ROUTERS
    kind = ROUTER
    example = "external_gateway_info: {network: public}"

    name: str = updates(GENERATED, max=255)
    external_gateway_info: Gateway | None = updates()
    admin_state_up: bool = updates(True)
    distributed: bool | None = replaces(doc="Only for administrators.", requires=extension("dvr"))
    ha: bool | None = replaces(doc="Only for administrators.", requires=extension("l3-ha"))
    availability_zone_hints: list[str] = replaces(
        normal=unordered, requires=extension("router_availability_zone")
    )
    l3_agent_ids: list[str] = updates(
        wire=None,
        normal=unordered,
        doc="The agents to host it. Only for administrators.",
        requires=extension("l3_agent_scheduler"),
    )
    l3_agent_id: str | None = updates(
        wire=None,
        excludes="l3_agent_ids",
        doc="An older form of `l3_agent_ids`.",
        requires=extension("l3_agent_scheduler"),
    )
    tenant_id: str | None = owner()

    exposes = {
        "status": "Such as ACTIVE.",
        "external_gateway_info": "Its gateway, with the addresses in `external_fixed_ips`.",
        "name": "Its name.",
        "admin_state_up": "Whether it is switched on.",
        "tenant_id": PROJECT_ATTRIBUTE,
    }

    def _agents(self) -> list[str]:
        return self.l3_agent_ids or ([self.l3_agent_id] if self.l3_agent_id else [])

    def check(self) -> Iterable[Complaint]:
        if self.distributed is True and len(self._agents()):
            yield Complaint(("distributed",), "a distributed router cannot be tied to agents")
        if not self.ha and len(self._agents()) > 1:
            yield Complaint(("l3_agent_ids",), "only a router with 'ha' can have more than one agent")

    @reads("external_gateway_info")
    def read_gateway(self, live: Remote) -> Json | None:
        found, wanted = live.found.get("external_gateway_info"), self.external_gateway_info
        if not found:
            return None
        present: Json = {"network": found["network_id"]}
        if wanted and wanted.enable_snat is not None:
            present["enable_snat"] = found.get("enable_snat", True)
        if wanted and wanted.external_fixed_ips is not None:
            entries = wanted.external_fixed_ips
            held = found["external_fixed_ips"] if any(entry.request() for entry in entries) else []
            present["external_fixed_ips"] = addresses_as_declared(entries, held)
        return present

    def captured(self, live: Remote, contents: Contents) -> Json:
        gateway, said = self.external_gateway_info, super().captured(live, contents)
        if gateway and live.found["external_gateway_info"].get("enable_snat") is False:
            said["external_gateway_info"] = {**gateway.raw, "enable_snat": False}
        return said

    def claims(self) -> Iterable[Claim]:
        if gateway := self.external_gateway_info:
            for entry in gateway.external_fixed_ips or []:
                if entry.ip_address:
                    yield ("address", gateway.network, normal_address(entry.ip_address))

    def uses(self, live: Remote) -> Iterable[str]:
        yield from super().uses(live)
        if self.external_gateway_info:
            yield from _gateway_subnets(live.found.get("external_gateway_info"))

    def needs(self) -> Iterable[OrderKey]:
        if self.external_gateway_info:
            yield subnets_of(self.external_gateway_info.network)

    def provides(self) -> Iterable[OrderKey]:
        if self.external_gateway_info:
            yield ROUTING

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        if self.external_gateway_info:
            yield "external_gateway_info", ("gateway", own_id)

    def ended_by_update(self, live: Remote, diffs: Mapping[str, Diff]) -> Mapping[str, bool]:
        diff = diffs.get("external_gateway_info")
        if not (diff and diff.before) or isinstance(diff.after, Unknown):
            return {}
        network = (diff.after or {}).get("network")
        return {} if network in (diff.before["network"], UNKNOWN) else {forwarding_word(live.id): False}

    def adjust(self, body: Json, live: Remote) -> None:
        if "external_gateway_info" not in body:
            return
        request: Json = {}
        if wanted := self.external_gateway_info:
            present = (live.body or {}).get("external_gateway_info") or {}
            if present.get("network_id") != wanted.network:
                present = {}
            request["network_id"] = wanted.network
            # A member may not even mention it, so say nothing while it would change nothing.
            if wanted.enable_snat is False or (wanted.enable_snat and present.get("enable_snat") is False):
                request["enable_snat"] = wanted.enable_snat
            held = present.get("external_fixed_ips", [])
            if addresses := addresses_to_request(wanted.external_fixed_ips or [], held):
                request["external_fixed_ips"] = addresses
        body["external_gateway_info"] = request

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        try:
            await super().update_fields(live, diffs)
        except Conflict as error:
            if error.fault != "RouterExternalGatewayInUseByFloatingIp":
                raise
            hint = "unbind the floating IPs that `openstack floating ip list --router` shows for it"
            raise Refused(str(error), hint=hint) from None

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        if self._agents():
            await place_on_agents(live, "l3", self._agents())

    @sets("l3_agent_ids", "l3_agent_id")
    async def set_agents(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        await place_on_agents(live, "l3", self._agents())


def _gateway_subnets(gateway: Json | None) -> list[str]:
    return [entry["subnet_id"] for entry in (gateway or {}).get("external_fixed_ips", [])]


class RouterGateway(RouterSetting, Exclusive, Connected, Ordered, name="OS::Neutron::RouterGateway"):
    """An older way to give a router its `external_gateway_info`. Its id is `ROUTER:NETWORK`."""

    example = "router_id: {get_resource: router}\nnetwork: public"

    router_id: str = replaces(required=True, refers=ROUTER)
    network: str = replaces(required=True, refers=NETWORK, formerly="network_id")

    def link_id(self) -> str:
        return f"{self.router_id}:{self.network}"

    @staticmethod
    def within(router: Json, rest: str) -> Json | None:
        gateway: Json | None = router["external_gateway_info"]
        return gateway if gateway and gateway["network_id"] == rest else None

    def claims(self) -> Iterable[Claim]:
        yield ("gateway", self.router_id)

    def uses(self, live: Remote) -> Iterable[str]:
        return [*super().uses(live), *_gateway_subnets(live.found)]

    def known_as(self, live: Remote) -> Iterable[str]:
        words = gateway_word(self.router_id), forwarding_word(self.router_id)
        return (live.id,) if self._is_borrowed(live) else (live.id, *words)

    def links(self, own_id: Any) -> Iterable[tuple[str, LinkKey]]:
        yield WHOLE, ("gateway", self.router_id)

    def _is_borrowed(self, live: Remote) -> bool:
        """The gateway of the stack's own router is there only for as long as some resource declares it."""
        return bool(live.memo.get("borrowed")) and all(
            other.id != self.router_id for other in live.neighbours()
        )

    def needs(self) -> Iterable[OrderKey]:
        yield subnets_of(self.network)

    def provides(self) -> Iterable[OrderKey]:
        yield ROUTING

    async def prepare(self, live: Remote) -> None:
        router = await ROUTERS.get(live.cloud, self.router_id)
        gateway = router["external_gateway_info"] if router else None
        if gateway and gateway["network_id"] == self.network:
            # One that is there without us stays when we go.
            heeded = [other for other in live.neighbours() if other.id == self.link_id()]
            live.memo["borrowed"] = all(other.memo.get("borrowed") for other in heeded)
        elif gateway and ("gateway", self.router_id) not in live.peers.moving:
            raise Refused(
                f"router {self.router_id} already has a gateway, on network {gateway['network_id']}",
                hint="clear it, or give it only once: here or in the router's external_gateway_info",
            )

    async def create(self, live: Remote) -> None:
        if live.memo.get("borrowed"):
            await self.locate_existing(live)
            if live.body is not None:
                return
            del live.memo["borrowed"]
        router = await self._set(live, {"network_id": self.network})
        live.id = self.link_id()
        self.read_from(live, router)

    async def delete(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body is not None and not self._is_borrowed(live):
            with suppress(NotFound):
                await patiently(live.cloud, lambda: self._set(live, {}))

    async def _set(self, live: Remote, gateway: Json) -> Json:
        return await ROUTERS.put(live.cloud, self.router_id, {"external_gateway_info": gateway})
