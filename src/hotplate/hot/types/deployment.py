"""Software deployments. They exist only in the state, and in what their guests have done."""

import hashlib
import json
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from hotplate.model.abilities import (
    Adoptable,
    Connected,
    Guarded,
    Ordered,
    Predictable,
    Reporting,
    Signallable,
    Suspendable,
    Watching,
)
from hotplate.model.coerce import Complaint
from hotplate.model.declaration import Attribute, attribute
from hotplate.model.errors import HotplateError, OperationError
from hotplate.model.fields import Effect, replaces, updates
from hotplate.model.graph import SEPARATOR
from hotplate.model.live import Diff, HeatOrigin, LiveObject, OrderKey
from hotplate.model.values import Json, NotKnownYet, Unknown, has_unknown
from ..deployments import documents
from ..schemas import DEPLOY_ACTIONS, SIGNAL_TRANSPORTS
from .configs import COMPONENT, UNGROUPED
from .local import LocalResource

if TYPE_CHECKING:
    from ..deployments.runs import Run

# In the memo. One that was adopted or recovered has neither of the first two, and is as its inputs say.
APPLIED = "applied"  # the digest of the inputs that the guest has; empty while that is not sure
INSTALLED = "installed"  # its server's erasures when CREATE succeeded; None until then
OUTPUTS, FAILED, SUSPENDED, UNDONE = "outputs", "failed", "suspended", "undone"
NOTHING = {"group": UNGROUPED, "config": ""}


def _unnamed(config: Any) -> Any:
    """A config that has moved is the same."""
    return (
        {key: value for key, value in config.items() if key != "from"} if isinstance(config, dict) else config
    )


def _run(live: LiveObject, server: Any) -> "Run":
    """Imported late: a stack without deployments need not load Nova and Swift for them."""
    from ..deployments.guests import Guest
    from ..deployments.runs import Run

    return Run(live, Guest(live, server))


class SoftwareDeployment(
    LocalResource,
    Reporting,
    Predictable,
    Connected,
    Ordered,
    Guarded,
    Suspendable,
    Adoptable,
    Watching,
    Signallable,
    name="OS::Heat::SoftwareDeployment",
):
    """Runs a config in a server, and waits for the reply. The config's outputs are its attributes too."""

    report = "run"
    example = "server: {get_resource: machine}\nconfig: {get_resource: script}"
    exposes = {
        documents.STDOUT: Attribute("The standard output of its last run."),
        documents.STDERR: Attribute("The standard error of its last run."),
        documents.CODE: Attribute("The exit code of its last run."),
    }

    server: str = replaces(required=True, min=1, doc="get_resource of a server, or its id.")
    config: Any = updates({}, described=True, normal=_unnamed, doc="get_resource of a config.")
    input_values: dict[str, Any] = updates({})
    actions: list[str] = updates(
        ["CREATE", "UPDATE"], choices=DEPLOY_ACTIONS, normal=sorted, doc="When it runs."
    )
    name: str = updates("", doc="Those that reach an agent together run in the order of their names.")
    signal_transport: str = updates(
        "CFN_SIGNAL",
        choices=SIGNAL_TRANSPORTS,
        doc="With NO_SIGNAL nothing is waited for. The others are alike: the plan says which way is used.",
    )

    # Planning

    @property
    def _config(self) -> Json:
        if isinstance(self.config, Unknown):
            raise NotKnownYet
        return self.config or NOTHING

    @property
    def _waits(self) -> bool:
        return self.signal_transport != "NO_SIGNAL"

    def _runs_on(self, action: str) -> bool:
        if self._config["group"] != COMPONENT:
            return action in (self.actions or ())
        return any(action in stage["actions"] for stage in self._config["config"]["configs"])

    def _may_run_on(self, action: str) -> bool:
        try:
            return self._runs_on(action)
        except NotKnownYet:
            return True

    def check(self) -> Iterable[Complaint]:
        if self.config and not (isinstance(self.config, dict | Unknown) and "from" in self.config):
            hint = "there is no Heat to keep configs by id, so declare it in the stack"
            yield Complaint(("config",), "must be get_resource of a config", hint)
        elif self._config["group"] == COMPONENT:
            stages = (
                self._config["config"].get("configs") if isinstance(self._config["config"], dict) else None
            )
            if not isinstance(stages, list) or not all(
                isinstance(stage, dict) and {"actions", "tool", "config"} <= stage.keys() for stage in stages
            ):
                yield Complaint(("config",), "has the group component", "use an OS::Heat::SoftwareComponent")

    def reported(self) -> Iterable[str]:
        if not isinstance(self._config, dict) or has_unknown(self._config.get("outputs")):
            raise NotKnownYet
        return [*documents.STANDARD, *(entry["name"] for entry in self._config.get("outputs", ()))]

    def _decisive(self) -> Json:
        """The inputs whose change is an UPDATE."""
        return {
            name: field.normal(value) if field.normal and not has_unknown(value) else value
            for name, value in self.raw.items()
            if (field := self.fields.get(name)) and name not in ("server", "signal_transport")
        }

    def _digest(self) -> str:
        if has_unknown(inputs := self._decisive()):
            return "unknown"
        return hashlib.sha256(json.dumps(inputs, sort_keys=True, default=str).encode()).hexdigest()

    def _due(self, live: LiveObject, run: "Run", *, planning: bool) -> str | None:
        """What the guest has yet to be told, whether or not it runs anything then."""
        guest = run.guest
        if live.memo.get(INSTALLED, 0) != guest.erasures or (planning and guest.will_be_erased):
            return "CREATE"
        if APPLIED in live.memo:
            return None if live.memo[APPLIED] == self._digest() else "UPDATE"
        now, recorded = self._decisive(), live.resource._decisive()
        return "UPDATE" if any(now.get(name) != value for name, value in recorded.items()) else None

    def hidden_diffs(self, live: LiveObject) -> Iterable[Diff]:
        action = self._due(live, _run(live, self.server), planning=True)
        if action and self._may_run_on(action):
            yield Diff(self.report, self.status(live), action)

    def effect(self, diff: Diff, live: LiveObject) -> Effect:
        if diff.name not in ("config", "input_values") or live.memo.get(INSTALLED, 0) is None:
            return diff.effect
        old = live.resource
        config = old._config if isinstance(self.config, Unknown) else self._config
        before = {
            each["name"]: each["value"] for each in documents.inputs_of(old._config, old.input_values or {})
        }
        decisive = [each for each in config.get("inputs", ()) if each.get("replace_on_change")]
        if decisive and isinstance(self.input_values, Unknown):
            return Effect.REPLACE
        now = (
            documents.inputs_of({"inputs": decisive}, self.input_values)[: len(decisive)] if decisive else []
        )
        differs = any(before.get(each["name"], each["value"]) != each["value"] for each in now)
        return Effect.REPLACE if differs else diff.effect

    def uses(self, live: LiveObject) -> Iterable[str]:
        """So that DELETE runs before a server that is deleted first."""
        return [self.server] if self.server and self._may_run_on("DELETE") else []

    def needs(self) -> Iterable[OrderKey]:
        """What lets a guest be reached must be there before it, and stay until it has gone."""
        from hotplate.services.neutron.order import FORWARDING, ROUTING

        return [ROUTING, FORWARDING]

    def watches(self) -> Iterable[Hashable]:
        return [("server", self.server)]

    def interrupts(self, diffs: Mapping[str, Diff] | None) -> bool:
        return self._may_run_on("CREATE") if diffs is None else self.report in diffs

    def ailment(self, live: LiveObject) -> str | None:
        return {"failed": "its deployment failed", "waiting": "its deployment has not finished"}.get(
            self.status(live)
        )

    def status(self, live: LiveObject) -> str:
        if live.memo.get("run", {}).get("pending"):
            return "waiting"
        return "failed" if live.memo.get(FAILED) else "suspended" if live.memo.get(SUSPENDED) else "done"

    def show(self, live: LiveObject) -> Json:
        return {
            "id": live.id,
            "server_id": self.server,
            "action": live.memo.get("run", {}).get("action"),
            "status": {"waiting": "IN_PROGRESS", "failed": "FAILED"}.get(self.status(live), "COMPLETE"),
            "output_values": live.memo.get(OUTPUTS),
        }

    @attribute("run")
    async def outputs(self, live: LiveObject) -> Json:
        """All that the guest has sent back, as a map."""
        return dict(live.memo.get(OUTPUTS, {}))

    async def preflight(self, live: LiveObject, diffs: Mapping[str, Diff] | None) -> None:
        run = _run(live, self.server)
        action = "CREATE" if diffs is None else self._due(live, run, planning=True)
        if not (action and self._may_run_on(action)):
            live.remark = "nothing is run now"
            if diffs is None and any(map(self._may_run_on, DEPLOY_ACTIONS)):
                await run.way(planning=True)
            return
        if run.resumes(action, self._digest()):
            live.remark = f"it goes on waiting for the {action} that {run.guest} was given"
            return
        way = await run.way(planning=True)
        if self._waits:
            run.guest.refuse_if_off()
        live.remark = f"it runs {action} {way}" + ("" if self._waits else ", and is not waited for")
        if caveat := live.target.route.caveat("agents"):
            live.target.notices.append(caveat)
        if self._waits and self._config["group"] == UNGROUPED:
            live.warn("its config has no `group`, such as script, and no stock hook runs it without one")

    async def preflight_delete(self, live: LiveObject) -> None:
        if self._runs_on("DELETE") and not live.memo.get(UNDONE):
            run = _run(live, self.server)
            if why := await self._why_not(run, "DELETE"):
                live.remark = f"DELETE is not run: {why}"
            else:
                live.remark = f"it runs DELETE {await run.way()}"

    # Running

    def _entry(self, live: LiveObject, action: str, signal: Json) -> Json:
        config = self._config
        given = {
            "deploy_server_id": self.server,
            "deploy_action": action,
            "deploy_stack_id": f"{live.stack}/{live.stack_id}",
            "deploy_resource_name": unquote(live.address.rpartition(SEPARATOR)[2]),
        }
        inputs = documents.inputs_of(config, self.input_values or {}) + documents.as_inputs(given | signal)
        text = self._text(config["config"], {entry["name"]: entry["value"] for entry in inputs})
        if documents.stage_of(config, action)[0] == "script":  # whose stock hook crashes on a number
            inputs = [{**entry, "value": documents.as_variable(entry)} for entry in inputs]
        return {
            "name": self.name or f"{live.stack}-{config.get('from', live.address)}",
            "group": config["group"],
            "config": text,
            "options": config.get("options", {}),
            "inputs": [{"description": "", **entry} for entry in inputs],
            "outputs": [{"description": "", **entry} for entry in config.get("outputs", ())],
        }

    def _text(self, config: Any, values: Json) -> Any:
        return config or ""

    async def _perform(self, live: LiveObject, run: "Run", action: str, done: Json) -> None:
        """`done` is noted in the same commit as the reply, if that is a success."""
        reply = await run.carry_out(
            action, self._digest(), lambda signal: self._entry(live, action, signal), waits=self._waits
        )
        failure = documents.failure_in(reply, self._config) if self._waits else None
        if self._waits:
            live.memo[OUTPUTS] = {**live.memo.get(OUTPUTS, {}), **documents.outputs_in(reply, self._config)}
        live.memo.update({FAILED: bool(failure), **({} if failure else done)})
        await run.close()
        if failure:
            hint = "mend the cause and run this again, which runs it anew"
            if action == "DELETE":
                hint += "; with the server stopped, DELETE is left out"
            raise OperationError(f"{action} failed on {run.guest}, with {failure}", hint=hint)

    async def create(self, live: LiveObject) -> None:
        """The comparison that follows finds that CREATE is due."""
        await super().create(live)
        live.memo.update({"made": True, INSTALLED: None, APPLIED: ""})

    async def wait_until_ready(self, live: LiveObject) -> None:
        if not self._runs_on("CREATE") and live.memo.get(INSTALLED, 0) is None:
            live.memo.update({INSTALLED: _run(live, self.server).guest.erasures, APPLIED: self._digest()})

    async def update_fields(self, live: LiveObject, diffs: Mapping[str, Diff]) -> None:
        run = _run(live, self.server)
        if not (action := self._due(live, run, planning=False)):
            return
        done = {INSTALLED: run.guest.erasures, APPLIED: self._digest()}
        if not self._runs_on(action):
            live.memo.update({**done, FAILED: False})
            await run.abandon()
            return
        if self._waits and not run.resumes(action, self._digest()):
            await run.check_server()
        live.memo.update(
            {APPLIED: "", UNDONE: False, **({INSTALLED: None, OUTPUTS: {}} if action == "CREATE" else {})}
        )
        await self._perform(live, run, action, done)

    async def _why_not(self, run: "Run", action: str) -> str | None:
        """Why there is no use in waiting for an action that only accompanies the server's own."""
        if why := await run.guest.why_silent(needs_address=True):
            return why
        if await run.is_unanswered("CREATE"):
            return f"{run.guest} never answered its CREATE"
        try:
            await run.way()
        except HotplateError:
            if action != "DELETE" or run.guest.polls_heat:
                raise
            return f"no way leads to {run.guest}"
        return None

    async def _accompany(self, live: LiveObject, action: str, done: Json) -> None:
        from ..deployments.runs import Silent

        run = _run(live, self.server)
        if self._runs_on(action) and not (why := await self._why_not(run, action)):
            try:
                if action == "DELETE":
                    live.memo.update({INSTALLED: None, APPLIED: ""})
                await self._perform(live, run, action, done)
                return
            except Silent as error:
                why = error.why
        if self._runs_on(action):
            live.warn(f"{action} was not run: {why}")
        live.memo.update(done)
        await live.save()

    async def delete(self, live: LiveObject) -> None:
        if not live.memo.get(UNDONE):
            await self._accompany(live, "DELETE", {UNDONE: True, INSTALLED: None})
        # One that is not waited for stays until the server goes, or the guest might never see it.
        if self._waits or not self._runs_on("DELETE"):
            with suppress(NotKnownYet):
                await _run(live, self.server).withdraw()

    async def take_signal(self, live: LiveObject, body: bytes) -> None:
        await _run(live, self.server).answer(body)

    def takes_part(self) -> bool:
        return self._runs_on("SUSPEND") or self._runs_on("RESUME")

    def is_suspended(self, live: LiveObject) -> bool:
        return bool(live.memo.get(SUSPENDED))

    async def suspend(self, live: LiveObject) -> None:
        await self._accompany(live, "SUSPEND", {SUSPENDED: True})

    async def resume(self, live: LiveObject) -> None:
        await self._accompany(live, "RESUME", {SUSPENDED: False})

    async def take_from_heat(self, live: LiveObject, origin: HeatOrigin) -> None:
        from ..deployments.runs import HEATS, MADE

        shown = await origin.attribute("show") or {}
        live.memo.update(
            {MADE: True, HEATS: shown.get("config_id"), OUTPUTS: shown.get("output_values") or {}}
        )


class StructuredDeployment(SoftwareDeployment, name="OS::Heat::StructuredDeployment"):
    """A software deployment that first puts its inputs in the config, wherever that has `{get_input: NAME}`."""

    example = "server: {get_resource: machine}\nconfig: {get_resource: settings}\ninput_values: {port: 80}"

    input_key: str = updates("get_input", doc="What the config has in place of get_input.")
    input_values_validate: str = updates(
        "LAX", choices=("LAX", "STRICT"), doc="Whether a name with no input gives null, or is refused."
    )

    def check(self) -> Iterable[Complaint]:
        yield from (complaints := list(super().check()))
        if self.input_values_validate == "STRICT" and not complaints and not has_unknown(self.input_key):
            known = [entry["name"] for entry in documents.inputs_of(self._config, self.input_values)]
            for name in dict.fromkeys(documents.inputs_asked(self._config["config"], self.input_key)):
                if name not in (*known, *documents.GIVEN):
                    yield Complaint(("input_values",), f"has no '{name}', which the config asks for")

    def _text(self, config: Any, values: Json) -> Any:
        return documents.substitute(config, self.input_key, values) or {}
