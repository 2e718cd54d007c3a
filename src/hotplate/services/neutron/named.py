"""Neutron's objects as Salt states know them: by a name within a project, and with fields that Heat's types lack."""

import asyncio
from collections.abc import Hashable, Iterable, Sequence

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import block
from hotplate.cloud.collection import Remote
from hotplate.cloud.lookup import is_uuid
from hotplate.model.abilities import Named
from hotplate.model.coerce import Complaint
from hotplate.model.errors import InputError
from hotplate.model.fields import option, replaces, updates
from hotplate.model.values import Json
from hotplate.services.keystone import PROJECT, owner
from . import DESCRIPTION, NAMES_PER_REQUEST, PORTS, QOS_POLICY, extension
from .base import NeutronResource
from .net import ProviderNet
from .qos import QoSPolicy
from .router import Router
from .router_interface import INTERFACE_OWNERS, RouterInterface, detach
from .rules import RULES, Traffic, fault_in, valid_protocol
from .security_group import SecurityGroup
from .security_group_rule import SecurityGroupRule
from .subnet import Subnet, all_but
from .subnet_pool import SubnetPool


class InProject(NeutronResource):
    """With no `tenant_id`, it is of the project that logs in."""

    name: str = updates(required=True, min=1, max=255)
    description: str | None = DESCRIPTION.field()
    tenant_id: str | None = owner()

    def identity(self) -> Hashable:
        return (self.name, self.tenant_id)

    def is_in_other_domain(self) -> bool:
        return "tenant_id" in self.raw

    async def named(self, cloud: Cloud) -> list[Json]:
        if is_uuid(self.name) and (found := await self.api.get(cloud, self.name)):
            return [{**found, "name": self.name}]
        return await self.in_scope(cloud)

    async def in_scope(self, cloud: Cloud) -> list[Json]:
        project = self.tenant_id or cloud.project_id

        async def ask(wanted: list[tuple[str, str]]) -> Sequence[list[Json]]:
            names, projects = (sorted(set(values)) for values in zip(*wanted, strict=True))
            listed = await self.api.list(cloud, {"name": names, "project_id": projects})
            return [[body for body in listed if (body["name"], body["project_id"]) == one] for one in wanted]

        # Neutron makes a project's default group when it is first asked for that project's groups alone.
        batch = ("named", self.api.path, self.name == "default" and project)
        own = await cloud.batcher.join(batch, (self.name, project), ask, most=NAMES_PER_REQUEST)
        others = [] if own or self.tenant_id else await self.api.where(cloud, "name", [self.name])
        if offered := [body for body in others if body.get("shared") or body.get("router:external")]:
            # A second one would make the name useless to everyone.
            hint = f"to mean that one, give `project_id: {offered[0]['project_id']}`"
            raise InputError("another project offers one of this name", hint=hint)
        return own


class NamedNetwork(InProject, ProviderNet, name="Neutron::Network"):
    network_type: str = replaces(
        choices=ProviderNet.fields["network_type"].choices, wire="provider:network_type"
    )
    shared: bool = updates()
    router_external: bool = updates(wire="router:external")
    is_default: bool = updates()
    mtu: int = updates(min=68)
    qos_policy: str | None = updates(refers=QOS_POLICY, wire="qos_policy_id")


class NamedSubnet(InProject, Subnet, name="Neutron::Subnet"):
    service_types: list[str] = updates(normal=sorted, requires=extension("subnet-service-types"))

    def identity(self) -> Hashable:
        return (self.name, self.tenant_id, self.network)

    async def in_scope(self, cloud: Cloud) -> list[Json]:
        if self.network:
            return await self.api.where(cloud, "network_id", [self.network])
        return await super().in_scope(cloud)

    def adjust(self, body: Json, live: Remote) -> None:
        """Pools that someone chose stay as they are when the gateway moves."""
        super().adjust(body, live)
        if (had := live.body) and self.allocation_pools is None:
            usual = all_but(block(had["cidr"]), had["gateway_ip"])
            if any(pool not in usual for pool in had["allocation_pools"]):
                body.pop("allocation_pools", None)


class NamedSubnetPool(InProject, SubnetPool, name="Neutron::SubnetPool"):
    def adjust(self, body: Json, live: Remote) -> None:
        """A length that is not declared stays as it is."""


class NamedPolicy(InProject, QoSPolicy, name="Neutron::QoSPolicy"):
    is_default: bool = updates()


class NamedRouter(InProject, Router, name="Neutron::Router"):
    async def delete(self, live: Remote) -> None:
        ports = await PORTS.where(live.cloud, "device_id", [live.id])
        interfaces = (port["id"] for port in ports if port["device_owner"] in INTERFACE_OWNERS)
        await asyncio.gather(*(detach(live, live.id, {"port_id": port}) for port in interfaces))
        await super().delete(live)


class NamedInterface(RouterInterface, Named, name="Neutron::RouterInterface"):
    def identity(self) -> Hashable:
        return (self.router, self.subnet)

    async def find(self, live: Remote) -> None:
        await self.locate_existing(live)


class NamedGroup(InProject, SecurityGroup, name="Neutron::SecurityGroup"):
    def check(self) -> Iterable[Complaint]:
        return ()


class NamedRule(SecurityGroupRule, name="Neutron::SecurityGroupRule"):
    """It is known by the traffic that it allows."""

    protocol: str = replaces(valid=valid_protocol)
    tenant_id: str | None = option(refers=PROJECT, wire="project_id")

    def check(self) -> Iterable[Complaint]:
        """States fail one by one, so `preflight` would let the others write."""
        fault = fault_in(self._rule())
        return [Complaint((), fault)] if fault else super().check()

    def identity(self) -> Hashable:
        return (self.security_group, *Traffic.of(self._rule()))

    async def namesakes(self, cloud: Cloud) -> list[Json]:
        rules = await RULES.where(cloud, "security_group_id", [self.security_group])
        return [rule for rule in rules if Traffic.of(rule) == Traffic.of(self._rule())][:1]
