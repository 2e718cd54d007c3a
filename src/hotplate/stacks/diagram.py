"""A stack as boxes and links, with what a plan would do to each."""

from dataclasses import field, replace

from hotplate import engine
from hotplate.model.classes import dataclass
from hotplate.model.plan import Action
from hotplate.model.values import Unknown, leaves
from .handle import Handle, in_session
from .request import Request
from .runs import first_work_plan
from .session import Session


@dataclass
class Box:
    address: str
    type: str
    kind: str  # what others refer to it as, such as "network"; empty for a mere link
    action: Action | None = None
    detail: str = ""
    outside: bool = False  # the stack only refers to it
    links: list[str] = field(default_factory=list)  # the addresses that it refers to


def diagram(stack: Handle, request: Request) -> list[Box]:
    async def work(session: Session) -> list[Box]:
        return _boxes((await first_work_plan(session, replace(request, check_quota=False)))[1])

    return in_session(stack, work)


def _boxes(work_plan: engine.WorkPlan) -> list[Box]:
    tracker, scrub = work_plan.tracker, work_plan.tracker.context.scrubber.text
    actions = {change.address: change.action for change in reversed(work_plan.changes.values())}
    addresses = {
        tracked.live.id: tracked.record.address for tracked in tracker.all_objects() if tracked.exists
    }
    current = (tracked for tracked in tracker.all_objects() if tracked.record.current)
    described = {
        t.record.address: (t.resource, t.record.pins, t.record.secret_paths, set[str]()) for t in current
    }
    for decision in work_plan.planner.decisions:
        if wanted := decision.wanted:
            described[decision.address] = wanted.resource, wanted.pins, wanted.secret_paths, decision.requires
    boxes: dict[str, Box] = {}
    for address, (resource, pins, secret_paths, requires) in described.items():
        box = Box(
            address, resource.type_name, resource.kind.name if resource.kind else "", actions.get(address)
        )
        shown = {key: value for key, value in resource.raw.items() if [key] not in secret_paths}
        names = {pinned: pin.partition(":")[2] for pin, pinned in pins.items()}
        details = (shown.get(key) for key in ("cidr", "flavor", "size"))
        box.detail = scrub(
            " ".join(str(names.get(str(text), text)) for text in details if isinstance(text, str | int))
        )
        for leaf in leaves(shown):
            if isinstance(leaf, Unknown) and leaf.origin in described:
                box.links.append(str(leaf.origin))
            elif isinstance(leaf, str) and leaf in addresses:
                box.links.append(addresses[leaf])
            elif isinstance(leaf, str) and leaf in names and f"network:{names[leaf]}" in pins:
                box.links.append(name := scrub(f"{names[leaf]} (outside)"))
                boxes[name] = Box(name, "", "network", outside=True)
        box.links = sorted({*box.links, *(other for other in requires if other in described)} - {address})
        boxes[address] = box
    return sorted(boxes.values(), key=lambda box: (not box.outside, box.address))
