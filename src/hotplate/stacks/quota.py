"""Whether a plan fits the project's quotas at its peak, when old and new objects exist side by side."""

from collections import Counter
from collections.abc import Iterable

from hotplate import engine, services
from hotplate.cloud.quotas import Allowance, Quotas
from hotplate.model.errors import OperationError, Refused
from hotplate.model.plan import Order
from hotplate.model.records import TargetKey
from hotplate.model.tasks import gather
from .session import Session


async def check(session: Session, work_plan: engine.WorkPlan) -> None:
    await gather(*(_check_at(session, work_plan, *entry) for entry in engine.peak_demand(work_plan).items()))


async def _check_at(
    session: Session, work_plan: engine.WorkPlan, target: TargetKey, needs: Counter[str]
) -> None:
    """One request for each service from which the plan takes something."""
    cloud, where = await session.targets.connect(target), f" in {target}" if target else ""
    labels: dict[str, str] = {}
    allowances: dict[str, Allowance] = {}

    async def read(service: str) -> None:
        quotas: Quotas = services.declared(service, "QUOTAS")
        try:
            for name, allowance in (await quotas.allowances(cloud)).items():
                key = f"{service}.{name}"
                labels[key] = quotas.labels.get(name, name)
                if allowance.limit or not quotas.doubt_of_zero:
                    allowances[key] = allowance
                elif needs.get(key, 0) > 0:
                    session.tracker.notice(
                        f"{service.title()} shows a quota of 0 for {labels[key]}{where}, so the plan may not fit; "
                        f"it is tried, since {quotas.doubt_of_zero}"
                    )
        except (OperationError, LookupError, TypeError, ValueError, AttributeError):
            session.tracker.notice(
                f"the cloud does not show {service.title()}'s quotas{where}, so the plan may not fit them"
            )

    await gather(*map(read, sorted({key.partition(".")[0] for key in needs})))
    short = [key for key, need in needs.items() if key in allowances and need > allowances[key].free]
    if not short:
        return
    rows = [("Quota", "Needed", "Free", "In use", "Limit")]
    for key in sorted(short):
        numbers = needs[key], allowances[key].free, allowances[key].used, allowances[key].limit
        rows.append((labels[key], *map(str, numbers)))  # type: ignore[arg-type]
    hint = "free something or have the quota raised; --no-quota-check tries anyway"
    if any(item.order in (Order.CREATE_FIRST, Order.RELEASE_FIRST) for item in work_plan.planner.changing):
        hint = f"a replacement needs room for both the old and the new; {hint}"
    raise Refused("\n".join([f"the plan does not fit the project's quotas{where}", *_table(rows)]), hint=hint)


def _table(rows: Iterable[tuple[str, ...]]) -> list[str]:
    return [f"{label:<22}" + "".join(f"{cell:>9}" for cell in cells) for label, *cells in rows]
