"""What a cloud has that no state mentions."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hotplate import engine
from hotplate.cloud import Cloud, Forbidden, NotFound
from hotplate.hot import type_index
from hotplate.model.errors import OperationError, Problem
from hotplate.model.graph import Graph
from hotplate.model.scrub import Scrubber
from hotplate.model.values import Json
from hotplate.services.keystone import KEYSTONE
from hotplate.services.keystone.grants import address, assignments
from hotplate.services.neutron.rules import RULES
from hotplate.services.nova import KEY_PAIRS
from .connections import Connections
from .targets import CloudTarget
from .translator import Step

# By the start of the modules whose states manage them: each kind of object, and the type that lists it.
KINDS = {
    "keystone": {
        **{noun: f"OS::Keystone::{noun.title()}" for noun in ("domain", "project", "user", "group", "role")},
        **{noun: f"OS::Keystone::{noun.title()}" for noun in ("region", "service", "endpoint")},
    },
    "nova": {"flavor": "OS::Nova::Flavor", "aggregate": "OS::Nova::HostAggregate"},
    "glance": {"image": "Glance::Image"},
    "cinder": {"volume type": "OS::Cinder::VolumeType", "QoS spec": "OS::Cinder::QoSSpecs"},
    "neutron": {
        "network": "Neutron::Network",
        "subnet": "Neutron::Subnet",
        "subnet pool": "Neutron::SubnetPool",
        "router": "Neutron::Router",
        "security group": "Neutron::SecurityGroup",
        "QoS policy": "Neutron::QoSPolicy",
        "RBAC policy": "Neutron::RBACPolicy",
    },
}


@dataclass(frozen=True, order=True)
class Unmanaged:
    cloud: str
    kind: str
    name: str
    id: str


@dataclass
class _Survey:
    """One cloud, under however many names."""

    cloud: Cloud
    label: str
    services: set[str] = field(default_factory=set)
    ids: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by service
    projects: set[str] = field(default_factory=set)  # whose own objects the states manage

    def note(self, service: str, decision: engine.Decision) -> None:
        assert decision.wanted
        self.services.add(service)
        self.projects.add(decision.wanted.resource.raw.get("tenant_id") or self.cloud.project_id)
        if found := decision.keep or decision.old:
            self.ids[service].add(found.live.id)
        for referred in decision.wanted.pins.values():
            self.ids[""].add(referred)

    def has(self, service: str, object_id: str) -> bool:
        return object_id in self.ids[service] or object_id in self.ids[""]

    def listings(self, service: str) -> dict[str, Callable[[], Awaitable[list[Json]]]]:
        def of_type(name: str) -> Callable[[], Awaitable[list[Json]]]:
            return lambda: self._objects(type_index.find_type(name))

        parts = {
            "keystone": {"role assignment": self._grants},
            "nova": {"key pair": self._key_pairs},
            "neutron": {"security group rule": self._rules},
        }
        return {noun: of_type(name) for noun, name in KINDS.get(service, {}).items()} | parts.get(service, {})

    async def _objects(self, kind: Any) -> list[Json]:
        """What tenants keep for themselves is no part of the catalogue, and nor is what a stack has."""

        def counts(body: Json) -> bool:
            owner = body.get("project_id") or body.get("owner")
            is_offered = (
                body.get("shared") or body.get("router:external") or body.get("visibility") == "public"
            )
            is_automatic = body.get("target_tenant") == "*" or (body.get("name") == "default" and owner)
            return bool(not owner or is_offered or owner in self.projects) and not is_automatic

        listed = await kind.api.list(self.cloud)
        return [body for body in listed if counts(body) and not kind.marker_of(body)]

    async def _key_pairs(self) -> list[Json]:
        return [
            dict.fromkeys(("id", "name"), one["keypair"]["name"]) for one in await KEY_PAIRS.list(self.cloud)
        ]

    async def _grants(self) -> list[Json]:
        """Of the users and groups that are mentioned."""
        return [
            {"id": "/".join(address(actor, holder, grant))}
            for actor, holder, grant in await assignments(self.cloud, {})
            if self.has("keystone", holder)
        ]

    async def _rules(self) -> list[Json]:
        """Those that let traffic into the groups that are mentioned."""
        groups = await RULES.where(self.cloud, "security_group_id", self.ids["neutron"] | self.ids[""])
        return [{**rule, "name": _traffic(rule)} for rule in groups if rule["direction"] == "ingress"]


def _traffic(rule: Json) -> str:
    ports = f" {rule['port_range_min']}-{rule['port_range_max']}" if rule["port_range_min"] else ""
    source = rule["remote_ip_prefix"] or rule["remote_group_id"] or "anywhere"
    return f"{rule['protocol'] or 'any'}{ports} from {source}"


async def find_unmanaged(
    steps: Sequence[Step], connections: Connections, scrubber: Scrubber, warn: Callable[[Problem], None]
) -> list[Unmanaged]:
    """In each service that the states use. A state mentions its object whether or not its conditions hold."""
    steps = [step for step in steps if isinstance(step.target, CloudTarget) and not step.state.stands_alone]
    nodes = [replace(step.node, requires=(), after=(), guard=None) for step in steps]
    tracker = engine.Tracker(engine.Context(connections.connect, dry_run=True, scrubber=scrubber))
    decisions = (await engine.plan(tracker, Graph(nodes))).planner.decisions
    surveys: dict[tuple[str, str], _Survey] = {}
    by_address, problems = {decision.address: decision for decision in decisions}, []
    for step in steps:
        decision = by_address[step.node.address]
        if not decision.wanted:
            problems += [step.problem(problem) for error in decision.errors for problem in error.problems]
            continue
        cloud = await connections.connect(step.target.key)
        label = step.target.key.removeprefix("cloud ")
        survey = surveys.setdefault((KEYSTONE.on(cloud).root, cloud.region), _Survey(cloud, label))
        survey.note(next((name for name in KINDS if step.chunk.module.startswith(name)), "other"), decision)
    if problems:
        raise OperationError(
            [*problems, Problem("what these states mention is not known, so nothing is listed")]
        )

    async def look(
        survey: _Survey, service: str, noun: str, listing: Callable[[], Awaitable[list[Json]]]
    ) -> list[Unmanaged]:
        try:
            bodies = await listing()
        except NotFound:  # the cloud does not offer this kind
            return []
        except Forbidden:
            warn(Problem(f"objects of the kind '{noun}' are left out, since this user may not list them"))
            return []
        return [
            Unmanaged(
                survey.label, noun, scrubber.text(body.get("name") or body.get("url") or ""), body["id"]
            )
            for body in bodies
            if not survey.has(service, body["id"])
        ]

    looks = [
        look(survey, service, noun, listing)
        for survey in surveys.values()
        for service in sorted(survey.services)
        for noun, listing in survey.listings(service).items()
    ]
    return sorted(entry for found in await asyncio.gather(*looks) for entry in found)
