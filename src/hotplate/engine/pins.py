"""Names that have moved on since they were pinned, as when a provider rotates an image."""

from collections import defaultdict
from contextlib import suppress

from hotplate.model.errors import HotplateError
from hotplate.model.records import TargetKey
from hotplate.model.tasks import gather
from .planner import Planner

ADDRESSES_LISTED = 5


async def notice_stale_pins(planner: Planner) -> None:
    """One look-up for each name, however many objects have it. A name that leads nowhere is no news."""
    tracker, kinds = planner.tracker, planner.decider.inputs.pinned_kinds
    users: dict[tuple[TargetKey, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for decision in planner.decisions:
        for pin, pinned in decision.wanted.pins.items() if decision.wanted and decision.keep else ():
            if pin in kinds and pinned != pin.partition(":")[2]:
                users[decision.node.target, pin][pinned].append(decision.address)

    async def look(target: TargetKey, pin: str) -> str | None:
        with suppress(HotplateError):
            return await kinds[pin].resolve(await tracker.context.connect(target), pin.partition(":")[2])
        return None

    for (target, pin), now in zip(users, await gather(*(look(*key) for key in users)), strict=True):
        for pinned, addresses in users[target, pin].items():
            if now not in (None, pinned):
                listed = ", ".join(addresses[:ADDRESSES_LISTED]) + " and more" * (
                    len(addresses) > ADDRESSES_LISTED
                )
                tracker.notice(
                    f"the {kinds[pin].name} '{pin.partition(':')[2]}' now means {now}, "
                    f"but stays {pinned} for {listed}; --refresh-names takes it up"
                )
