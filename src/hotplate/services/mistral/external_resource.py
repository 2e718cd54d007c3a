import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hotplate.cloud.collection import Remote
from hotplate.cloud.features import offered
from hotplate.model.abilities import Adoptable, Connected, Guarded, Predictable, Recoverable, Suspendable
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import attribute
from hotplate.model.errors import Refused
from hotplate.model.fields import Effect, Shape, option, updates
from hotplate.model.live import Condition, Diff, Health, HeatOrigin, LiveObject
from hotplate.model.resource import Resource
from hotplate.model.values import Json, Unknown, has_unknown
from . import MISTRAL, WORKFLOW, WORKFLOWS, check_input, runs

RESULTS = ("output", "resource_id")
SPARED = "no DELETE workflow is run, since the current one has the same input"
MAY_BE_SPARED = (
    "the old one has the same input, so its DELETE workflow runs only if it is deleted first "
    "or CREATE gives another resource_id"
)
DELETED = "it runs its DELETE workflow"


class Action(Shape):
    workflow: str = option(required=True, refers=WORKFLOW)
    params: dict[str, Any] = option({}, doc="Such as `env`, or the `task_name` of a reverse workflow.")


class Actions(Shape):
    CREATE: Action | None = option()
    UPDATE: Action | None = option()
    SUSPEND: Action | None = option()
    RESUME: Action | None = option()
    DELETE: Action | None = option()


class External(Remote):
    is_fresh = False  # this apply has run its CREATE or UPDATE
    is_duplicate = False  # it is leaving, and the address's current one stands for the same thing
    is_made_again = False  # the plan runs a CREATE with its input, for its replacement


def _are_rivals(one: LiveObject, other: LiveObject) -> bool:
    return one is not other and one.address == other.address and one.target is other.target


class ExternalResource(
    Resource[External],
    Predictable,
    Guarded,
    Suspendable,
    Connected,
    Adoptable,
    Recoverable,
    name="OS::Mistral::ExternalResource",
):
    """Something that workflows make, change and delete. Only the state knows of it."""

    local = True
    live_class = External
    requires = [offered(MISTRAL)]
    busy_while_used = False
    reference_attribute = "resource_id"
    example = "actions:\n  CREATE: {workflow: register}\n  DELETE: {workflow: unregister}\ninput: {host: web}"

    actions: Actions = updates(required=True, doc="The workflows. A change to `CREATE` replaces it.")
    input: dict[str, Any] = updates({}, affects=RESULTS, doc="For each workflow. A change runs `UPDATE`.")
    description: str = updates("Hotplate managed", max=255, doc="Of its executions.")
    replace_on_change_inputs: list[str] = option(doc="The inputs whose change replaces it.")
    always_update: bool = option(False, affects=RESULTS, doc="Every apply runs `UPDATE`.")

    @attribute("output")
    async def output(self, live: External) -> Json:
        """The outputs of its executions, merged. Later workflows get it as `env().heat_extresource_data`."""
        if live.memo.get(runs.IS_LOST):
            raise Refused(
                f"the output of {live.address} was lost with the state, and Mistral has no execution that tells it",
                hint=f"apply with --replace {shlex.quote(live.address)}, which runs its CREATE again; "
                "or write the values into the template in place of the references",
            )
        return dict(live.memo.get(runs.OUTPUT, {}))

    @attribute("resource_id")
    async def resource_id(self, live: External) -> str:
        """What `get_resource` gives: the output `resource_id`, or else the id of its first execution."""
        given = (await self.output(live)).get("resource_id")
        return str(given or live.memo.get(runs.REFERENCE, live.id))

    def _action(self, name: str) -> Action | None:
        return getattr(self.actions, name, None)

    def check(self) -> Iterable[Complaint]:
        for name in Actions.fields:
            if (action := self._action(name)) and not isinstance(
                action.params.get("env", {}), dict | Unknown
            ):
                yield Complaint(("actions", name, "params", "env"), "must be a map")

    def effect(self, diff: Diff, live: External) -> Effect:
        is_made = runs.state_of(live) in (runs.MADE, runs.SUSPENDED)
        decisive = {"actions": ["CREATE"] * is_made, "input": self.replace_on_change_inputs}.get(diff.name)
        if not decisive or runs.state_of(live) == runs.ABSENT:
            return diff.effect
        if isinstance(diff.after, Unknown):
            return Effect.REPLACE
        differs = any((diff.before or {}).get(key) != diff.after.get(key) for key in decisive)
        return Effect.REPLACE if differs else diff.effect

    def _due(self, live: External) -> str | None:
        """The action that would bring it in line."""
        if runs.state_of(live) in (runs.ABSENT, runs.PARTLY_MADE):
            return "CREATE"
        applied = live.memo.get(runs.APPLIED, runs.digest_of(live.resource.input))
        is_forced = self.always_update and self is not live.resource and not live.is_fresh
        return (
            "UPDATE"
            if is_forced or has_unknown(self.input) or applied != runs.digest_of(self.input)
            else None
        )

    def hidden_diffs(self, live: External) -> Iterable[Diff]:
        """Under the name of a field, so that a plan takes the results as unknown."""
        due = self._due(live)
        if due == "CREATE" or (due and self._action(due) and self.input == live.resource.input):
            yield Diff(
                "always_update" if self.always_update and due == "UPDATE" else "input", self.status(live), due
            )

    def health(self, live: External) -> Health:
        pending = live.memo.get(runs.PENDING)
        return Health(Condition.UNFINISHED, f"its {pending['action']} was cut short") if pending else Health()

    def status(self, live: External) -> str:
        return runs.state_of(live)

    def show(self, live: External) -> Json:
        return {"state": self.status(live), "output": live.memo.get(runs.OUTPUT, {})}

    def uses(self, live: External) -> Iterable[str]:
        """A workflow may be made anew without it."""
        return ()

    def takes_part(self) -> bool:
        return bool(self._action("SUSPEND") or self._action("RESUME"))

    def is_suspended(self, live: External) -> bool:
        return runs.state_of(live) == runs.SUSPENDED

    @classmethod
    async def read_all(cls, lives: Sequence[External]) -> None:
        for live in lives:
            live.body = live.memo

    async def preflight(self, live: External, diffs: Mapping[str, Diff] | None) -> None:
        due = "CREATE" if diffs is None else self._due(live)
        if runs.PENDING not in live.memo:
            live.remark = f"it runs its {due} workflow" if due and self._action(due) else "no workflow is run"
        for old in live.recorded() if due == "CREATE" else ():
            if isinstance(old, External) and _are_rivals(live, old) and self._has_input_of(old.resource):
                old.is_made_again = True
                old.remark = MAY_BE_SPARED if old.remark == DELETED else old.remark
        if due and (action := self._action(due)):
            await check_input(live, action.workflow, self.input)

    def _has_input_of(self, other: object) -> bool:
        """Where some inputs are said to make another thing of it, the rest do not."""
        if not isinstance(other, ExternalResource):
            return False
        keys = {*(self.replace_on_change_inputs or ()), *(other.replace_on_change_inputs or ())}
        return all(self.input.get(key) == other.input.get(key) for key in keys or {*self.input, *other.input})

    def _is_duplicate(self, live: External) -> bool:
        """Whether its DELETE would remove what the address's current one stands for."""
        for other in live.neighbours():
            if _are_rivals(live, other):
                ids = [each.memo.get(runs.OUTPUT, {}).get("resource_id") for each in (live, other)]
                return self._has_input_of(other.resource) and not (all(ids) and ids[0] != ids[1])
        return False

    async def preflight_delete(self, live: External) -> None:
        if (action := self._action("DELETE")) and runs.state_of(live) != runs.ABSENT:
            # Noted now, since the current one may leave first, by its own DELETE or retained.
            live.is_duplicate = runs.PENDING not in live.memo and self._is_duplicate(live)
            if live.is_duplicate or self._is_duplicate(live):
                live.remark = SPARED
                return
            live.remark = MAY_BE_SPARED if live.is_made_again else DELETED
            if not await MISTRAL.on(live.cloud).get_or_none(WORKFLOWS.path, action.workflow):
                raise Refused(
                    f"its DELETE workflow '{action.workflow}' no longer exists",
                    hint="make a workflow of that name again, or let it go undeleted with `hotplate forget`",
                )

    async def create(self, live: External) -> None:
        """The update that follows runs CREATE, as one does after a failure."""
        assert live.marker
        live.memo[runs.STATE] = runs.ABSENT
        live.id, live.body = live.marker.token, live.memo

    async def wait_until_ready(self, live: External) -> None:
        await runs.settle(live)
        live.is_fresh = live.is_fresh or not live.was_ready

    async def update_fields(self, live: External, diffs: Mapping[str, Diff]) -> None:
        if due := self._due(live):
            await self._run(live, due)
            live.is_fresh = True

    async def suspend(self, live: External) -> None:
        await self._reach(live, "SUSPEND")

    async def resume(self, live: External) -> None:
        await self._reach(live, "RESUME")

    async def delete(self, live: External) -> None:
        await runs.settle(live, must_succeed=live.memo.get(runs.PENDING, {}).get("action") == "DELETE")
        if not (live.is_duplicate or self._is_duplicate(live)):
            await self._reach(live, "DELETE")
        elif self._action("DELETE") and runs.state_of(live) != runs.ABSENT:
            live.warn(f"for the one that was left over, {SPARED}")

    async def _reach(self, live: External, action: str) -> None:
        """What a killed run began may have got it there already."""
        await runs.settle(live, must_succeed=live.memo.get(runs.PENDING, {}).get("action") == action)
        if runs.state_of(live) != runs.STATE_AFTER[action]:
            await self._run(live, action)

    async def _run(self, live: External, name: str) -> None:
        if not (action := self._action(name)):
            await runs.skip(live, name, self.input)
            return
        params = action.params
        if name != "CREATE":
            params = {
                **params,
                "env": {**params.get("env", {}), "heat_extresource_data": live.memo.get(runs.OUTPUT, {})},
            }
        request = {"input": self.input, "params": params, "description": self.description}
        await runs.run(live, name, action.workflow, request)

    async def recall(self, live: External) -> None:
        await runs.recall(live)
        if live.memo.get(runs.IS_LOST):
            live.warn("it is taken as done, but its output is lost, since Mistral has no execution of it")

    async def take_from_heat(self, live: External, origin: HeatOrigin) -> None:
        """Heat gives the output as JSON in a string."""
        output = live.memo[runs.OUTPUT] = json.loads(await origin.attribute("output") or "{}")
        if not output.get("resource_id") and (execution := await origin.attribute("show")):
            live.memo[runs.REFERENCE] = execution["id"]
