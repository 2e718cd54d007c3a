"""A stack's scaling policies and their groups, as the records tell them."""

import shlex
from dataclasses import field
from datetime import datetime, timezone

from hotplate import engine
from hotplate.hot.groups import overruling
from hotplate.hot.schemas import SCALING_GROUP, SCALING_POLICY
from hotplate.hot.types.scaling.policy import KEY, ScalingPolicy
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, closest
from hotplate.model.graph import child_address, parent_address
from hotplate.model.records import Phase, Record
from .session import Session

COOLDOWN_END = "cooldown_end"  # in the memo of a group's record, in seconds since the epoch
NO_GROUP = f"its auto_scaling_group_id is not that of an {SCALING_GROUP} of this stack"


@dataclass(frozen=True)
class Policy:
    address: str
    key: str = field(repr=False)  # the secret that ends its `alarm_url`
    group: str | None  # None if it names no group of the stack
    cooldown_end: datetime | None  # of the group's last cooldown, which may be over


def recorded(session: Session) -> dict[str, Record]:
    policies = (r for r in session.records if r.type == SCALING_POLICY and r.current and KEY in r.memo)
    return {record.address: record for record in sorted(policies, key=lambda record: record.address)}


def _means(address: str, reference: str, group_address: str, group_id: str) -> bool:
    """Heat also takes the name of a group in the same template."""
    return reference == group_id or group_address == child_address(parent_address(address), reference)


def group_of(session: Session, policy: Record) -> Record | None:
    reference = ScalingPolicy(policy.inputs).auto_scaling_group_id
    groups = (r for r in session.records if r.phase is Phase.SCOPE and r.type == SCALING_GROUP)
    return next(
        (group for group in groups if _means(policy.address, reference, group.address, group.id)), None
    )


async def listed(session: Session) -> list[Policy]:
    await session.require_known()
    policies = []
    for address, record in recorded(session).items():
        group = group_of(session, record)
        end = group.memo.get(COOLDOWN_END) if group else None
        moment = datetime.fromtimestamp(end, timezone.utc) if end else None
        policies.append(Policy(address, record.memo[KEY], group.address if group else None, moment))
    return policies


def find(session: Session, address: str) -> Record:
    """After a `move`, its URL has the old address until the template has the new one."""
    policies, aliases = recorded(session), engine.Aliases((session.stack.source or {}).get("moves", ()))
    if policy := policies.get(address) or policies.get(aliases.to_stored(address)):
        return policy
    name, names = session.key.name, list(policies)
    hint = closest(address, names) or f"its policies are: {', '.join(names[:10]) or 'none'}"
    if own := [
        at for at, each in policies.items() if (g := group_of(session, each)) and g.address == address
    ]:
        hint = f"that is a group, whose policies are: {', '.join(own[:10])}"
    raise InputError(f"stack '{name}' has no scaling policy '{address}'", hint=hint)


def note_planned(session: Session, planner: engine.Planner) -> None:
    """For a plan that has policies: keep their URLs with the stack, and tell of those that cannot work."""
    tracker, items = session.tracker, planner.items.values()
    groups = [i for i in items if isinstance(i, engine.Expanded) and i.scope.type_name == SCALING_GROUP]
    policies = {
        decision.address: resource.auto_scaling_group_id
        for decision in planner.decisions
        if decision.wanted and isinstance(resource := decision.wanted.resource, ScalingPolicy)
    }
    for address, reference in policies.items():
        if isinstance(reference, str) and not any(
            _means(address, reference, g.address, g.id) for g in groups
        ):
            tracker.notice(f"{address}: {NO_GROUP}, so a signal would fail")
    if urls := tracker.peers.signal_urls:
        session.stack.signal_urls = dict(vars(urls))
    elif names := sorted(policies):
        listed = ", ".join(names[:8]) + " and more" * (len(names) > 8)
        command = shlex.join(("hotplate", "signal", session.key.name, names[0]))
        tracker.notice(
            f"nothing will call {listed}, since no server has applied this stack; "
            f"signal a policy by hand or from cron, as in `{command}`"
        )


def note_adopted(session: Session, planner: engine.Planner) -> None:
    """Signals work at once, and the next apply keeps the size that Heat's policies gave a group."""
    for address, record in session.tracker.scopes.items():
        item = planner.items.get(address)
        if record.type == SCALING_GROUP and isinstance(item, engine.Expanded) and item.expansion:
            record.memo["state"] = overruling(item.expansion.memo)
