"""Which of a plan's deletions are going to fail, for something that no earlier state removes."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from hotplate import engine
from hotplate.cloud import ApiError, Cloud
from hotplate.cloud.rest import Rest
from hotplate.model.errors import Refused
from hotplate.model.plan import Action, Status
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.services.cinder import CINDER
from hotplate.services.keystone import collection
from hotplate.services.keystone.domain import contents
from hotplate.services.keystone.vacant_project import HINT, belongings
from hotplate.services.neutron import FLOATING_IPS, NETWORKS, PORTS, SUBNETS
from hotplate.services.neutron.router_interface import INTERFACE_OWNERS, RouterInterface
from .translator import Step

DOMAIN = "OS::Keystone::Domain"
_NEUTRONS_OWN = ("network:dhcp", "network:distributed", "network:floatingip_agent_gateway")
_VOLUMES = Rest(CINDER, "volumes", list_path="volumes/detail", query={"all_tenants": "1"})


@dataclass(frozen=True)
class Obstacle:
    noun: str  # in the plural
    goes_with: frozenset[str]  # the ids of objects, deleting any of which removes it
    hint: str = "delete those first"


def _each(noun: str, bodies: Sequence[Json], *keys: str) -> list[Obstacle]:
    """`keys` name what else each goes with."""
    return [Obstacle(noun, frozenset(filter(None, map(body.get, ("id", *keys))))) for body in bodies]


async def _of_domain(cloud: Cloud, domain: Json, step: Step) -> list[Obstacle]:
    found = await contents(cloud, domain["id"])
    return [obstacle for kind, bodies in found.items() for obstacle in _each(f"{kind}s", bodies)]


async def _of_project(cloud: Cloud, project: Json, step: Step) -> list[Obstacle]:
    children = await collection("project").list(cloud, {"parent_id": project["id"]})
    found = await belongings(cloud, project["id"]) if step.state.raw.get("only_if_empty") else {}
    return _each("projects", [one for one in children if one["parent_id"] == project["id"]]) + [
        Obstacle(noun, obstacle.goes_with, HINT)
        for noun, bodies in found.items()
        for obstacle in _each(noun, bodies, "floating_network_id")
    ]


async def _of_region(cloud: Cloud, region: Json, step: Step) -> list[Obstacle]:
    regions = await collection("region").list(cloud, {"parent_region_id": region["id"]})
    endpoints = [one for one in await collection("endpoint").list(cloud) if one["region_id"] == region["id"]]
    return _each("regions", regions) + _each("endpoints", endpoints, "service_id")


def _as_obstacles(port: Json, subnets: Sequence[str]) -> list[Obstacle]:
    if port["device_owner"] in INTERFACE_OWNERS:
        links = (RouterInterface({"router": port["device_id"], "subnet": one}).link_id() for one in subnets)
        hint = "remove those, or their routers, first"
        return [Obstacle("router interfaces", frozenset([port["device_id"], link]), hint) for link in links]
    noun = "router gateways" if port["device_owner"] == "network:router_gateway" else "ports"
    return [] if port["device_owner"] in _NEUTRONS_OWN else _each(noun, [port], "device_id")


async def _of_network(cloud: Cloud, network: Json, step: Step) -> list[Obstacle]:
    """Floating IPs go with it, once no router has a gateway there."""
    return [
        obstacle
        for port in await PORTS.where(cloud, "network_id", [network["id"]])
        if port["device_owner"] != "network:floatingip"
        for obstacle in _as_obstacles(port, [entry["subnet_id"] for entry in port["fixed_ips"]])
    ]


async def _of_subnet(cloud: Cloud, subnet: Json, step: Step) -> list[Obstacle]:
    """Neutron takes back the addresses that ports gave themselves."""
    modes = {subnet.get("ipv6_address_mode"), subnet.get("ipv6_ra_mode")}
    return [
        obstacle
        for port in await PORTS.where(cloud, "network_id", [subnet["network_id"]])
        if any(entry["subnet_id"] == subnet["id"] for entry in port["fixed_ips"])
        and (port["device_owner"] in INTERFACE_OWNERS or not modes & {"slaac", "dhcpv6-stateless"})
        for obstacle in _as_obstacles(port, [subnet["id"]])
    ]


async def _of_pool(cloud: Cloud, pool: Json, step: Step) -> list[Obstacle]:
    return _each("subnets", await SUBNETS.where(cloud, "subnetpool_id", [pool["id"]]), "network_id")


async def _of_router(cloud: Cloud, router: Json, step: Step) -> list[Obstacle]:
    return _each("floating IPs", await FLOATING_IPS.where(cloud, "router_id", [router["id"]]))


async def _of_group(cloud: Cloud, group: Json, step: Step) -> list[Obstacle]:
    ports = await PORTS.list(cloud, {"security_groups": group["id"]})
    return _each("ports", [port for port in ports if group["id"] in port.get("security_groups", ())])


async def _of_policy(cloud: Cloud, policy: Json, step: Step) -> list[Obstacle]:
    networks = await NETWORKS.list(cloud, {"fields": ["id", "qos_policy_id"]})
    return _each("networks", [one for one in networks if one.get("qos_policy_id") == policy["id"]])


async def _of_volume_type(cloud: Cloud, kind: Json, step: Step) -> list[Obstacle]:
    volumes = await _VOLUMES.list(cloud)
    return _each("volumes", [one for one in volumes if one["volume_type"] in (kind["id"], kind["name"])])


_FINDERS: dict[Any, Callable[[Cloud, Json, Step], Awaitable[list[Obstacle]]]] = {
    DOMAIN: _of_domain,
    "OS::Keystone::Project": _of_project,
    "OS::Keystone::Region": _of_region,
    "Neutron::Network": _of_network,
    "Neutron::Subnet": _of_subnet,
    "Neutron::SubnetPool": _of_pool,
    "Neutron::Router": _of_router,
    "Neutron::SecurityGroup": _of_group,
    "Neutron::QoSPolicy": _of_policy,
    "OS::Cinder::VolumeType": _of_volume_type,
}


@dataclass
class Forecast:
    """Each by the address of a state."""

    failures: dict[str, Refused] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)
    kept: dict[str, Refused] = field(default_factory=dict)  # what is listed under a domain that cannot go


async def forecast(steps: Sequence[Step], work_plan: engine.WorkPlan, *, in_doubt: bool = False) -> Forecast:
    """`steps` are in Salt's order. `in_doubt` says that states outside the plan may remove anything."""
    result, outcomes = Forecast(), work_plan.preview()
    changes = {
        address: outcome.change
        for address, outcome in outcomes.items()
        if outcome.status is Status.CHANGED and outcome.change
    }
    found = {item.address: old.live for item in work_plan.planner.decisions if (old := item.old or item.keep)}
    deletions = {address for address, change in changes.items() if change.action is Action.DELETE}

    async def obstacles_to(step: Step) -> list[Obstacle]:
        address, finder = step.node.address, _FINDERS.get(step.state.resource)
        if not finder or address not in deletions:
            return []
        try:
            return await finder(found[address].target, found[address].found, step)
        except ApiError as error:
            result.doubts[address] = f"it is not known whether it is in use: {error.problems[0].message}"
            return []

    gone: set[str] = set()
    altered: set[str] = set()  # an update may take an object out of the way
    stuck: set[str] = set()
    for step, obstacles in zip(steps, await gather(*map(obstacles_to, steps)), strict=True):
        address = step.node.address
        left = [obstacle for obstacle in obstacles if not obstacle.goes_with & gone]
        certain = [obstacle for obstacle in left if not (in_doubt or obstacle.goes_with & altered)]
        if stuck.intersection(step.node.requires):
            stuck.add(address)
        elif certain:
            stuck.add(address)
            result.failures[address] = Refused(f"it still has {_counted(certain)}", hint=certain[0].hint)
        elif address in changes and address in found:
            (gone if address in deletions else altered).add(found[address].id)
            if left:
                result.doubts[address] = f"it is deleted only once these are gone: {_counted(left)}"
        in_doubt |= step.state.stands_alone and (address in changes or address not in outcomes)
    _keep_contents(steps, deletions, result)
    return result


def _keep_contents(steps: Sequence[Step], deletions: set[str], result: Forecast) -> None:
    for domain in steps:
        path = domain.chunk.source
        if path and domain.state.resource == DOMAIN and domain.node.address in result.failures:
            message = f"it is kept, since its domain {domain.state.name} cannot be deleted"
            for step in steps:
                address = step.node.address
                if step is not domain and address in deletions and step.chunk.source[: len(path)] == path:
                    result.kept[address] = result.failures.get(address) or Refused(message)


def _counted(obstacles: Sequence[Obstacle]) -> str:
    counts = Counter(obstacle.noun for obstacle in obstacles)
    return ", ".join(f"{noun} ({count})" for noun, count in counts.items())
