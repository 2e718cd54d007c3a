"""Firewall rules, and the policies that put them in order."""

from collections.abc import Iterable, Mapping
from functools import partial

from hotplate.cloud import Cloud
from hotplate.cloud.addresses import block, normal_cidr, valid_cidr
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.errors import InputError
from hotplate.model.fields import GENERATED, updates
from hotplate.model.live import Diff
from hotplate.model.values import Json
from .. import DESCRIPTION, collection, extension, neutron_kind, shared_with
from ..base import NeutronResource, patiently
from .base import as_declared

FWAAS = extension("fwaas_v2")
RULES, POLICIES = collection("fwaas/firewall_rules", FWAAS), collection("fwaas/firewall_policies", FWAAS)
RULE = neutron_kind("firewall rule", RULES.path, shared_with, requires=FWAAS)
POLICY = neutron_kind("firewall policy", POLICIES.path, shared_with, own_first=True, requires=FWAAS)
STOCK = ("default ingress", "default egress")  # the policies that Neutron gives to every project


def _bounds(ports: str) -> tuple[int, ...]:
    return tuple(dict.fromkeys(map(int, ports.split(":")))) if ports else ()


def _valid_ports(text: str) -> None:
    is_numeric = text.count(":") < 2 and all(part.isdecimal() for part in text.split(":"))
    if text and not (is_numeric and 1 <= _bounds(text)[0] <= _bounds(text)[-1] <= 65535):
        raise ValueError(f"'{text}' is not a port from 1 to 65535, or a range such as 8000:8080")


class FirewallPart(NeutronResource):
    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    shared: bool = updates(False, doc="Whether every project may use it. Only for administrators.")

    async def put(self, live: Remote, body: Json) -> None:
        """Neutron refuses a change while a firewall that has it is still taking the last one."""
        await patiently(live.cloud, partial(super().put, live, body))


class FirewallRule(FirewallPart, name="OS::Neutron::FirewallRule"):
    """Traffic that the policies which list it allow or deny."""

    api = RULES
    kind = RULE
    example = "protocol: tcp\ndestination_port: '443'\naction: allow"

    action: str = updates("deny", choices=["allow", "deny", "reject"])
    protocol: str = updates(
        "any", choices=["tcp", "udp", "icmp", "any"], read=lambda body: body["protocol"] or "any"
    )
    ip_version: str = updates("4", choices=["4", "6"], normal=str)
    source_ip_address: str | None = updates(valid=valid_cidr, normal=normal_cidr)
    destination_ip_address: str | None = updates(valid=valid_cidr, normal=normal_cidr)
    source_port: str | None = updates(valid=_valid_ports, normal=_bounds, doc="One, or `FIRST:LAST`.")
    destination_port: str | None = updates(valid=_valid_ports, normal=_bounds, doc="One, or `FIRST:LAST`.")
    enabled: bool = updates(True)

    exposes = as_declared(
        "name description shared protocol ip_version source_ip_address destination_ip_address source_port"
        " destination_port action enabled"
    )

    async def _policies(self, live: Remote) -> list[Json]:
        policies = await POLICIES.list(live.cloud, {"project_id": live.found["project_id"]})
        return [policy for policy in policies if live.id in policy["firewall_rules"]]

    @attribute("firewall_policy_id")
    async def policy_id(self, live: Remote) -> str | None:
        """The first policy that lists it."""
        return next((policy["id"] for policy in await self._policies(live)), None)

    @attribute("position")
    async def position(self, live: Remote) -> int | None:
        """Its place in that policy, from 1."""
        return next((each["firewall_rules"].index(live.id) + 1 for each in await self._policies(live)), None)

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        for end in ("source", "destination"):
            port, address = self.raw.get(f"{end}_port"), self.raw.get(f"{end}_ip_address")
            if port and isinstance(port, str) and self.protocol in ("icmp", "any"):
                raise InputError(f"{end}_port: only tcp and udp have ports", hint="set protocol")
            version = str(block(address).version) if address and isinstance(address, str) else None
            if version and isinstance(self.ip_version, str) and version != self.ip_version:
                raise InputError(
                    f"{end}_ip_address: {address} is not IPv{self.ip_version}",
                    hint=f"set ip_version: {version}",
                )

    def is_ignored(self, name: str, value: object) -> bool:
        return False  # an address that is '' means any

    def adjust(self, body: Json, live: Remote) -> None:
        body.update(
            {key: None for key in body if key.startswith(("source", "destination")) and not body[key]}
        )
        if body.get("protocol") == "any":
            body["protocol"] = None

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        stock = tuple(f"{name} ipv{version}" for name in STOCK for version in (4, 6))
        return [body for body in await super().list_existing(target) if not body["name"].startswith(stock)]

    async def write_marker(self, live: Remote) -> None:
        """Any change to a rule ends the audit of its policies, and a marker changes no traffic."""
        async with live.cloud.lock("firewall audits"):
            audited = (
                [each["id"] for each in await self._policies(live) if each["audited"]] if live.body else []
            )
            await super().write_marker(live)
            for policy in audited:
                await patiently(live.cloud, partial(POLICIES.put, live.cloud, policy, {"audited": True}))


class FirewallPolicy(FirewallPart, name="OS::Neutron::FirewallPolicy"):
    """Rules in order. The first that matches decides, and traffic that none matches is denied."""

    api = POLICIES
    kind = POLICY
    undone_by = {"show": "Neutron clears `audited` when a rule changes, so that is put back as declared"}
    example = "firewall_rules: [allow-https, allow-ssh]"

    firewall_rules: list[str] = updates([], refers=RULE)
    audited: bool = updates(False, doc="Neutron clears it at each change, and an apply sets it again.")

    exposes = as_declared("name description shared firewall_rules audited")

    def check(self) -> Iterable[Complaint]:
        if self.name in STOCK:
            yield Complaint(("name",), f"every project already has a policy named '{self.name}'")
        known = [rule for rule in self.firewall_rules if isinstance(rule, str)]
        if len(known) != len(set(known)):
            yield Complaint(("firewall_rules",), "lists a rule twice")

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return [body for body in await super().list_existing(target) if body["name"] not in STOCK]

    async def put(self, live: Remote, body: Json) -> None:
        await super().put(live, {"audited": self.raw.get("audited", live.found["audited"]), **body})

    async def write_marker(self, live: Remote) -> None:
        async with live.cloud.lock("firewall audits"):
            await super().write_marker(live)
