"""Carrying out the steps at the two ends of a scope, which keep its record."""

from hotplate.model.errors import merged
from hotplate.model.expressions import Ref
from hotplate.model.graph import Scope
from hotplate.model.records import Phase, Record
from .bookkeeper import Bookkeeper
from .decision import UNFINISHED, Expanded, recorded_hooks, recorded_target
from .tally import Tally
from .work_plan import WorkPlan
from .writes import Exceeded


class ScopeSteps:
    def __init__(self, work_plan: WorkPlan, tally: Tally, bookkeeper: Bookkeeper) -> None:
        self._work_plan = work_plan
        self._planner = work_plan.planner
        self._resolver = work_plan.planner.resolver
        self._tracker = work_plan.tracker
        self._tally = tally
        self._bookkeeper = bookkeeper

    async def enter(self, planned: Expanded) -> None:
        expanded = planned
        if planned.uncertain or self._tally.is_redefined(planned):
            scope = self._tally.definitions.get(planned.address, planned.scope)
            assert isinstance(scope, Scope)
            expanded = await self._resolver.settled(lambda: self._planner.expand(scope, planned.policy))
            self._bookkeeper.record_consumed()
        if expanded.errors:
            raise merged(expanded.errors)
        assert expanded.expansion and planned.expansion
        if expanded is not planned:
            members = {member.address: member for member in expanded.expansion.items}
            if members.keys() != {member.address for member in planned.expansion.items}:
                raise Exceeded
            self._tally.definitions.update(members)
            self._planner.items[planned.address] = expanded
        address = planned.address
        old = self._tracker.scopes.get(address)
        record = Record(address, planned.scope.type_name, f"scope:{address}", Phase.SCOPE, id=planned.id)
        record.memo = {**(old.memo if old else {}), "state": expanded.expansion.memo}
        record.requires = self._work_plan.steps.dependencies_to_record(address)
        record.target, record.hooks = recorded_target(expanded), recorded_hooks(planned.scope)
        if not old and (planned.scope.hooks or not planned.scope.may_update):
            record.memo[UNFINISHED] = True
        if not old or any(
            vars(old)[key] != vars(record)[key] for key in ("type", "memo", "requires", "target", "hooks")
        ):
            self._tracker.scopes[address] = record
            self._tracker.journal.put(record)

    async def leave(self, expanded: Expanded) -> None:
        record = self._tracker.scopes[expanded.address]
        if record.memo.pop(UNFINISHED, None):
            self._tracker.journal.put(record)
        reference = await self._resolver.settled(lambda: self._resolver.reference(Ref(expanded.address)))
        if isinstance(reference, str) and record.memo.get("reference", record.id) != reference:
            record.memo["reference"] = reference
            self._tracker.journal.put(record)
