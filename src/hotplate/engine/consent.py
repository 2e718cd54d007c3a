"""Who agrees to a plan, and to what."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase

from hotplate.model.classes import dataclass
from hotplate.model.errors import Problem, Refused
from hotplate.model.plan import Action, Change, Plan
from hotplate.runtime import Runtime


@dataclass(frozen=True)
class Consent:
    """With `approve`, its answer is all that counts. Without it, a plan is approved unless it erases data."""

    allow_data_loss: bool | Sequence[str] = False  # or globs of the addresses where it is allowed
    approve: Callable[[Plan], bool] | None = None
    on_plan: Callable[[Plan], None] | None = None
    expendable: frozenset[tuple[str, str | None]] = frozenset()  # objects whose data may go: address and id

    async def obtain(self, plan: Plan, runtime: Runtime, guarded: Mapping[str, str] = {}) -> None:
        """`guarded` has more addresses that need the same consent as data loss, each with the reason."""
        if on_plan := self.on_plan:
            await runtime.in_caller(lambda: on_plan(plan))
        if plan.empty:
            return
        if approve := self.approve:
            if not await runtime.in_caller(lambda: approve(plan)):
                raise Refused("the plan was not approved, so it was not carried out")
            return
        grave = [change for change in plan.changes if change.erases_data or change.address in guarded]
        if losses := [change for change in grave if not self._allows(plan, change)]:
            raise Refused(_unapproved(plan, change, guarded.get(change.address)) for change in losses)

    async def obtain_again(self, plan: Plan, surprises: Sequence[Change], runtime: Runtime) -> None:
        """For harm that no earlier plan showed. Only someone who sees this plan can agree to that."""
        if self.approve:
            return await self.obtain(plan, runtime)
        raise Refused(
            Problem(
                f"it turns out to need a {change.action}, which the plan did not show",
                address=change.address,
                hint="apply again, to see and approve the rest",
            )
            for change in surprises
        )

    def _allows(self, plan: Plan, change: Change) -> bool:
        allowed = (change.address, change.id) in self.expendable or self.allow_data_loss
        if isinstance(allowed, bool):
            return allowed
        patterns = [allowed] if isinstance(allowed, str) else allowed
        return any(
            all(any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns) for name in names)
            for names in _ways_to_name(plan, change.address)
        )


def _ways_to_name(plan: Plan, address: str) -> list[list[str]]:
    """An object that is moved has two addresses. One that is, or was, also another's will not do by itself."""
    if (former := plan._former.get(address)) is None:
        return [[address]]
    is_clear = {address: address not in plan._former.values(), former: former not in plan._former}
    return [*([name] for name in is_clear if is_clear[name]), [address, former]]


def _unapproved(plan: Plan, change: Change, why: str | None) -> Problem:
    hint = "to agree, add --allow-data-loss"
    if change.action is not Action.RETAIN:  # `forget` has only that
        names = _ways_to_name(plan, change.address)[0]
        hint += " or" + "".join(f" --allow-data-loss-in {shlex.quote(name)}" for name in names)
    has_namesake = any((other.action, other.type) == (Action.CREATE, change.type) for other in plan.changes)
    if change.action in (Action.DELETE, Action.RETAIN) and has_namesake:
        words = shlex.join((plan.stack, change.address, plan._renames.get(change.address, "NEW_NAME")))
        hint = f"if it was only renamed, first run `hotplate move {words}`; {hint}"
    why = why or f"which erases its data: {change.loses}"
    return Problem(
        f"the plan would {change.action} it, {why}; nothing was changed", address=change.address, hint=hint
    )
