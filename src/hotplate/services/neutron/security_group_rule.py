from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud.collection import Remote, on_wire
from hotplate.cloud.errors import Conflict
from hotplate.model.abilities import Exclusive
from hotplate.model.coerce import Complaint
from hotplate.model.contents import Contents
from hotplate.model.errors import InputError, Refused
from hotplate.model.fields import Effect, Field, replaces
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json
from . import DESCRIPTION, SECURITY_GROUP
from .base import NeutronResource
from .rules import RULES, RuleFields, Traffic, as_request, fault_in, is_icmp, separate_rules, valid_protocol


class SecurityGroupRule(NeutronResource, RuleFields, Exclusive, name="OS::Neutron::SecurityGroupRule"):
    """One rule of a group, for groups that name each other or that belong to another stack."""

    api = RULES
    in_bulk = True
    marker_is_permanent = True
    example = "security_group: {get_resource: db}\nremote_group: {get_resource: web}\nport_range_min: 5432\nport_range_max: 5432"

    security_group: str = replaces(required=True, refers=SECURITY_GROUP, wire="security_group_id")
    protocol: str = replaces("tcp", valid=valid_protocol, doc="A name or a number, or `any`.")
    remote_group: str | None = replaces(
        refers=SECURITY_GROUP, wire="remote_group_id", excludes="remote_ip_prefix", reset=None
    )
    description: str | None = replaces(max=255, normal=DESCRIPTION.clipped, reset="")

    def _rule(self) -> Json:
        return on_wire(type(self), self.raw)

    def check(self) -> Iterable[Complaint]:
        low, high = self.port_range_min, self.port_range_max
        if low is not None and high is not None and not is_icmp(self.protocol) and low > high:
            yield Complaint(("port_range_min",), "is greater than port_range_max")

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await super().preflight(live, diffs)
        if fault := fault_in(self._rule()):
            raise InputError(fault)

    @classmethod
    async def read_all(cls, lives: Sequence[Remote]) -> None:
        separate_rules.setdefault(lives[0].cloud, set()).update(live.id for live in lives)
        await super().read_all(lives)

    def _agrees(self, field: Field, live: Remote) -> bool:
        """Whether the field means what the rule has, however Neutron spells it."""
        if field.wire not in Traffic._fields:
            return False
        return bool(
            getattr(Traffic.of(self._rule()), field.wire) == getattr(Traffic.of(live.found), field.wire)
        )

    def read_field(self, field: Field, live: Remote) -> Any:
        if field.name in self.raw and self._agrees(field, live):
            return self.raw[field.name]
        return super().read_field(field, live)

    def effect(self, diff: Diff, live: Remote) -> Effect:
        return Effect.NONE if self._agrees(self.fields[diff.name], live) else diff.effect

    def captured(self, live: Remote, contents: Contents) -> Json:
        if self.protocol:
            return {}
        live.warn("Heat has no protocol `any` for a separate rule, so it refuses this one")
        return {"protocol": "any"}

    def claims(self) -> Iterable[Claim]:
        yield ("rule", self.security_group, *Traffic.of(self._rule()))

    def request_body(self, live: Remote) -> Json:
        return as_request(super().request_body(live))

    async def create(self, live: Remote) -> None:
        try:
            await super().create(live)
        except Conflict as error:
            if error.fault != "SecurityGroupRuleExists":
                raise
            raise Refused(
                f"the group already has this rule, and it is not part of this stack: {error.detail}",
                hint="drop this resource, or move it into the group's `rules`; a new group allows all egress",
            ) from None

    async def write_marker(self, live: Remote) -> None:
        if self.marker_of(live.body or {}) not in (None, live.marker):
            live.warn("Neutron cannot edit a rule, so its description keeps the marker that it was made with")
