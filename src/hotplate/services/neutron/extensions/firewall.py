"""Heat's firewall is of FWaaS v1, where it filtered whole routers. In v2 that is a group on their interfaces."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected, Exclusive, Ordered, Predictable
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import Attribute
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, Effect, unordered, updates
from hotplate.model.live import Claim, Diff, OrderKey
from hotplate.model.tasks import gather
from hotplate.model.values import Json, has_unknown
from .. import DESCRIPTION, PORT, PORTS, ROUTER, collection
from ..base import Extensible, patiently
from ..order import ROUTING
from ..router_interface import INTERFACE_OWNERS, OverInterfaces
from .base import Awaited, as_declared, awaited
from .firewall_rules import FWAAS, POLICY

INTERFACES = "(interfaces)"  # in the body: the router of each interface that it has or could have
INGRESS, EGRESS = "ingress_firewall_policy_id", "egress_firewall_policy_id"
EVERY_ROUTER = ("firewall", "on every router")


class Firewall(
    Awaited,
    Extensible,
    OverInterfaces,
    Exclusive,
    Connected,
    Ordered,
    Predictable,
    name="OS::Neutron::Firewall",
):
    """Applies a policy to all that passes through routers: by default, every router of the project.

    It is a firewall group of FWaaS v2, on each of their interfaces.
    """

    api = awaited(collection("fwaas/firewall_groups", FWAAS))
    example = "firewall_policy_id: office\nrouters: [{get_resource: router}]"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    firewall_policy_id: str = updates(required=True, refers=POLICY, wire=INGRESS)
    egress_firewall_policy_id: str | None = updates(
        refers=POLICY, doc="For what the subnets send. By default, `firewall_policy_id` too."
    )
    routers: list[str] = updates(
        refers=ROUTER,
        wire=None,
        normal=unordered,
        doc="Only these. `router_ids` in `value_specs` is the same.",
    )
    ports: list[str] = updates(
        refers=PORT, excludes="routers", normal=unordered, doc="Only these ports, of routers or of servers."
    )
    admin_state_up: bool = updates(True, doc="While it is off, all traffic is dropped.")
    shared: bool = updates(False, doc="Only for administrators.")

    exposes = {
        **as_declared("name description admin_state_up shared", status="ACTIVE, or INACTIVE with no ports."),
        "firewall_policy_id": Attribute("Its policy.", key=INGRESS),
    }

    def check(self) -> Iterable[Complaint]:
        if self.name == "default":
            yield Complaint(("name",), "every project already has a firewall named 'default'")
        specs = self.value_specs if isinstance(self.value_specs, dict) else {}
        for key in specs.keys() & {"router_ids", "ports"}:
            if self.raw.keys() & {"routers", "ports"} or specs.keys() >= {"router_ids", "ports"}:
                yield Complaint(("value_specs", key), "say only once which routers or ports it filters")
            elif not (isinstance(specs[key], list) or has_unknown(specs[key])):
                yield Complaint(("value_specs", key), "must be a list of ids")

    def _scope(self) -> tuple[Any, Any]:
        """Its routers and its ports. None is "not given"."""
        specs = self.value_specs or {}
        return self.raw.get("routers", specs.get("router_ids")), self.raw.get("ports", specs.get("ports"))

    def covers(self, router: str) -> bool:
        routers, ports = self._scope()
        return ports is None and (routers is None or router in routers)

    def _wanted(self, interfaces: Mapping[str, str]) -> list[str]:
        ports = self._scope()[1]
        return unordered(ports or (port for port, router in interfaces.items() if self.covers(router)))

    async def _interfaces(self, cloud: Cloud) -> dict[str, str]:
        query = {**PORTS.own(cloud), "device_owner": INTERFACE_OWNERS}
        own, named = await gather(
            PORTS.list(cloud, query), PORTS.where(cloud, "device_id", self._scope()[0] or ())
        )
        return {
            port["id"]: port["device_id"] for port in own + named if port["device_owner"] in INTERFACE_OWNERS
        }

    async def read_more(self, live: Remote) -> None:
        live.note({INTERFACES: await self._interfaces(live.cloud)})

    def effect(self, diff: Diff, live: Remote) -> Effect:
        """`hidden_diffs` tells what these come to."""
        if diff.name in ("routers", "ports", "egress_firewall_policy_id") and not has_unknown(diff.after):
            is_new = diff.name == "routers" and set(diff.added) - set(live.found.get(INTERFACES, {}).values())
            return diff.effect if is_new else Effect.NONE
        return super().effect(diff, live)

    def _egress(self) -> Any:
        specs = self.value_specs or {}
        return specs.get(EGRESS, self.egress_firewall_policy_id or self.firewall_policy_id)

    def hidden_diffs(self, live: Remote) -> Iterable[Diff]:
        if live.found[EGRESS] != self._egress():
            yield Diff(EGRESS, live.found[EGRESS], self._egress())
        if INTERFACES in live.found and not has_unknown(list(self._scope())):
            present, wanted = sorted(live.found["ports"]), self._wanted(live.found[INTERFACES])
            if present != wanted:
                yield Diff("ports", present, wanted)

    def _routers_of(self, live: Remote) -> list[str]:
        return unordered(filter(None, map(live.found.get(INTERFACES, {}).get, live.found["ports"])))

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return [body for body in await super().list_existing(target) if body["name"] != "default"]

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        return None if live.found[INGRESS] and live.found[EGRESS] else "it lacks a policy for one direction"

    def captured(self, live: Remote, contents: Contents) -> Json:
        routers = self._routers_of(live)
        is_whole = Firewall({"routers": routers})._wanted(live.found[INTERFACES]) == sorted(
            live.found["ports"]
        )
        said = {"routers": routers, "ports": None} if is_whole else {}
        return said | ({EGRESS: None} if live.found[EGRESS] == live.found[INGRESS] else {})

    def claims(self) -> Iterable[Claim]:
        """A port can be in only one group."""
        routers, ports = self._scope()
        if routers is ports is None:
            yield EVERY_ROUTER
        yield from (("firewall", end) for end in routers or ports or ())

    def holdings(self, live: Remote) -> Iterable[Claim]:
        ends = [*(self._scope()[0] or ()), *self._routers_of(live), *live.found["ports"]]
        return [EVERY_ROUTER, *(("firewall", end) for end in unordered(ends))]

    def can_release(self, live: Remote, claim: Claim) -> bool:
        return claim[0] == "firewall"

    async def release(self, live: Remote, claims: set[Claim]) -> None:
        await self.refresh(live)
        routers = live.found[INTERFACES]
        kept = [
            port
            for port in live.found["ports"]
            if not claims & {EVERY_ROUTER, ("firewall", port), ("firewall", routers.get(port))}
        ]
        await self.put(live, {"ports": kept})

    def uses(self, live: Remote) -> Iterable[str]:
        return filter(None, (live.found[INGRESS], live.found[EGRESS]))  # a port can go, and just leaves it

    def needs(self) -> Iterable[OrderKey]:
        yield ROUTING

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if self._scope() == (None, None):
            if len(live.peers.by_type[self.type_name]) > 1:
                raise InputError(
                    "it would filter every router, and a router takes one firewall", hint="give `routers`"
                )
            if diffs is None:
                live.warn("it filters every router of the project, since it has no `routers`")

    def _finished(self, values: Json, specs: Json, live: Remote) -> Json:
        body = super()._finished(values, specs, live) | {EGRESS: self._egress()}
        return {key: value for key, value in body.items() if key not in ("router_ids", "ports")}

    async def create(self, live: Remote) -> None:
        interfaces = await self._interfaces(live.cloud)
        body = self.request_body(live) | {"ports": self._wanted(interfaces)}
        live.take({**await self.api.post(live.cloud, body), INTERFACES: interfaces})

    async def update_fields(self, live: Remote, diffs: Mapping[str, Diff]) -> None:
        specs = diffs["value_specs"].put if "value_specs" in diffs else {}
        body = self._finished({name: diff.after for name, diff in diffs.items()}, specs, live)
        async with live.cloud.lock(("firewall", live.id)):
            await self.read_more(live)
            await self.put(live, body | {"ports": self._wanted(live.found[INTERFACES])})

    async def take_interface(self, live: Remote, port: str) -> None:
        async with live.cloud.lock(("firewall", live.id)):
            await self.refresh(live)
            if live.body and port not in live.found["ports"]:
                await self.put(live, {"ports": [*live.found["ports"], port]})

    async def put(self, live: Remote, body: Json) -> None:
        await patiently(live.cloud, partial(super().put, live, body))

    async def wait_until_ready(self, live: Remote) -> None:
        await super().wait_until_ready(live)
        if INTERFACES not in live.found:  # a poll gives a bare body
            await self.read_more(live)

    async def delete(self, live: Remote) -> None:
        await self.refresh(live)
        if live.body and live.found["ports"]:
            await self.put(live, {"ports": []})
        await super().delete(live)
