import asyncio
from collections.abc import Iterable, Mapping
from functools import partial

from hotplate.cloud.collection import Remote
from hotplate.model.abilities import Connected
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.declaration import reads, sets
from hotplate.model.errors import InputError, Problem
from hotplate.model.fields import GENERATED, option, unordered, updates
from hotplate.model.live import Diff
from hotplate.model.markers import Marker
from hotplate.model.values import Json
from . import DESCRIPTION, SECURITY_GROUP, SECURITY_GROUPS, extension
from .base import NeutronResource, create_many, patiently
from .capture import DEFAULT, is_open_egress, own_rules
from .rules import RULES, RuleFields, Traffic, as_request, fault_in, separate_rules, valid_protocol

KEY = "security_group_rules"  # in its body
OPEN_EGRESS = [{"direction": "egress", "ethertype": version} for version in ("IPv4", "IPv6")]


class InlineRule(RuleFields):
    protocol: str | None = option(valid=valid_protocol, doc="A name or a number. By default, all.")
    remote_mode: str = option(
        "remote_ip_prefix",
        choices=["remote_ip_prefix", "remote_group_id"],
        doc="Which of those two properties counts.",
    )
    remote_group_id: str | None = option(refers=SECURITY_GROUP, doc="By default, this group itself.")
    description: str | None = option(max=255)

    def request(self, group: str) -> Json:
        rule = {**self.raw, "security_group_id": group}
        if addresses := rule.pop("remote_address_group", None):
            rule["remote_address_group_id"] = addresses
        # One that was read off an object, and not declared, has no mode.
        if rule.pop("remote_mode", self.remote_group_id and "remote_group_id") == "remote_group_id":
            return as_request(
                {**rule, "remote_ip_prefix": None, "remote_group_id": self.remote_group_id or group}
            )
        return as_request({**rule, "remote_group_id": None})

    @staticmethod
    def written(rule: Json) -> Json:
        """The reverse of `request`."""
        remote = rule["remote_group_id"]
        other = None if remote == rule["security_group_id"] else remote
        return {**rule, "remote_mode": remote and "remote_group_id", "remote_group_id": other}

    def is_met_by(self, rule: Json) -> bool:
        same = Traffic.of(rule) == Traffic.of(self.request(rule["security_group_id"]))
        return same and self.description in (None, rule.get("description") or "")


def _has_egress(rules: Iterable[InlineRule] | None) -> bool:
    return any(rule.direction == "egress" for rule in rules or ())


class SecurityGroup(NeutronResource, Connected, name="OS::Neutron::SecurityGroup"):
    """The traffic that its ports may send and receive."""

    api = SECURITY_GROUPS
    kind = SECURITY_GROUP
    in_every_project = (DEFAULT,)
    example = "rules:\n  - {protocol: tcp, port_range_min: 443, port_range_max: 443}\n  - {protocol: icmp}"

    name: str = updates(GENERATED, max=255)
    description: str | None = DESCRIPTION.field()
    stateful: bool | None = updates(
        reset=True,
        doc="Neutron changes it only while no port uses the group.",
        requires=extension("stateful-security-group"),
    )
    rules: list[InlineRule] = updates(
        normal=unordered,
        doc="All of its rules, but for SecurityGroupRule resources: one that is added by hand is removed. "
        "Outgoing traffic is open unless there is an egress rule.",
    )

    def check(self) -> Iterable[Complaint]:
        if self.name == "default":
            yield Complaint(("name",), "every project already has a group named 'default'", "choose another")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        problems = []
        for at, rule in enumerate(self.rules or []):
            if fault := fault_in(rule.request("itself")):
                problems.append(Problem(f"rules[{at}]: {fault}"))
            if rule.remote_mode == "remote_ip_prefix" and rule.remote_group_id:
                live.warn(
                    f"rules[{at}]: remote_group_id limits nothing without 'remote_mode: remote_group_id'"
                )
            if rule.remote_mode == "remote_group_id" and rule.remote_ip_prefix:
                live.warn(f"rules[{at}]: remote_ip_prefix does not count with 'remote_mode: remote_group_id'")
        if problems:
            raise InputError(problems)

    def why_not_captured(self, live: Remote, contents: Contents) -> str | None:
        return "the cloud gives one to every project" if live.found["name"] == DEFAULT else None

    def own_parts(self, live: Remote, contents: Contents) -> Mapping[str, str | None]:
        return dict.fromkeys(rule["id"] for rule in own_rules(live.found, contents))

    def captured(self, live: Remote, contents: Contents) -> Json:
        rules = own_rules(live.found, contents)
        egress = [rule for rule in rules if rule["direction"] == "egress"]
        if not egress:
            live.warn(
                "a copy allows all outgoing traffic, as any group does whose `rules` have no egress rule"
            )
        elif len(egress) == len(OPEN_EGRESS) and all(map(is_open_egress, egress)):
            rules = [rule for rule in rules if rule not in egress]
        rules.sort(key=lambda rule: (rule["direction"], rule["port_range_min"] or 0, str(Traffic.of(rule))))
        return {"rules": [InlineRule.written(rule) for rule in rules] or None}

    def uses(self, live: Remote) -> Iterable[str]:
        """A security group that its rules name can be deleted, and takes those rules along."""
        return filter(None, (rule.get("remote_address_group_id") for rule in self._inline(live)))

    def ports_on(self, live: Remote) -> Json:
        return {"security_groups": live.id}

    def quota(self, live: Remote) -> Mapping[str, int]:
        if live.body is not None and self is live.resource:
            return {**super().quota(live), "neutron.security_group_rule": len(self._inline(live))}
        rules = self.rules if isinstance(self.rules, list) else []
        egress = _has_egress(rule for rule in rules if isinstance(rule, InlineRule))
        count = max(len(OPEN_EGRESS), len(rules) + (0 if egress else len(OPEN_EGRESS)))
        return {**super().quota(live), "neutron.security_group_rule": count}

    def show(self, live: Remote) -> Json:
        rules = [self.unmarked(rule) for rule in live.found[KEY]]
        return {**super().show(live), KEY: rules}

    def _inline(self, live: Remote) -> list[Json]:
        """The group's rules that `rules` answers for."""
        separate = separate_rules.get(live.cloud, ())
        return [
            rule
            for rule in live.found[KEY]
            if rule["id"] not in separate and not Marker.find(rule.get("description"))
        ]

    def _unwanted(self, live: Remote) -> list[Json]:
        declared, egress = self.rules or [], _has_egress(self.rules)

        def comes_with_the_group(rule: Json) -> bool:
            if rule["direction"] == "egress" and egress:
                return False
            return rule["id"] in live.memo.get("given", ()) or Traffic.of(rule) in map(
                Traffic.of, OPEN_EGRESS
            )

        by_traffic = {Traffic.of(rule.request(live.id)): rule for rule in reversed(declared)}
        return [
            rule
            for rule in self._inline(live)
            if not (
                wanted.is_met_by(rule)
                if (wanted := by_traffic.get(Traffic.of(rule)))
                else comes_with_the_group(rule)
            )
        ]

    @reads("rules")
    def read_rules(self, live: Remote) -> list[Json]:
        unwanted = self._unwanted(live)
        kept = {Traffic.of(rule) for rule in self._inline(live) if rule not in unwanted}
        met = [rule.raw for rule in self.rules or [] if Traffic.of(rule.request(live.id)) in kept]
        keys = (*Traffic._fields, "description")
        return met + [as_request({key: rule.get(key) for key in keys}) for rule in unwanted]

    async def create(self, live: Remote) -> None:
        await super().create(live)
        live.memo["given"] = [rule["id"] for rule in live.found[KEY]]

    @sets("rules")
    async def set_rules(self, live: Remote, diff: Diff) -> None:
        """New rules come before old ones go, so that traffic which both allow is never cut."""
        requests = [rule.request(live.id) for rule in self.rules or []]
        if _has_egress(live.resource.rules) and not _has_egress(self.rules):
            requests += [{**rule, "security_group_id": live.id} for rule in OPEN_EGRESS]
        unwanted = self._unwanted(live)
        present = {Traffic.of(rule): rule for rule in self._inline(live)}
        wanted = {Traffic.of(request): request for request in reversed(requests)}
        await self._add(live, [request for traffic, request in wanted.items() if traffic not in present])
        await asyncio.gather(*(RULES.delete(live.cloud, rule["id"]) for rule in unwanted))
        live.note({KEY: [rule for rule in live.found[KEY] if rule not in unwanted]})
        # A rule cannot be edited or doubled, so one with a new description has to go first.
        await self._add(live, [wanted[traffic] for traffic in map(Traffic.of, unwanted) if traffic in wanted])

    async def _add(self, live: Remote, requests: list[Json]) -> None:
        for request, made in zip(requests, await create_many(RULES, live.cloud, requests), strict=True):
            if isinstance(made, Exception):
                if getattr(made, "fault", "") != "SecurityGroupRuleExists":
                    raise made
                # Its twin may be a separate rule that this same run removes.
                made = await patiently(live.cloud, partial(RULES.post, live.cloud, request))
            live.note({KEY: [*live.found[KEY], made]})
