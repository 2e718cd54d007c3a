"""`heat.deployed` and `heat.absent`: a whole stack of our own, as one state."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from hotplate.cloud import briefly
from hotplate.engine import Consent
from hotplate.model.abilities import Named
from hotplate.model.coerce import Complaint
from hotplate.model.errors import HotplateError, InputError, OperationError, Problem, Refused, same_kind
from hotplate.model.fields import option
from hotplate.model.live import Condition, Health, LiveObject
from hotplate.model.plan import Change
from hotplate.model.records import Event
from hotplate.model.resource import Resource
from hotplate.model.results import Incomplete, Result
from hotplate.model.values import Json
from hotplate.runtime import Runtime
from hotplate.stacks.from_heat.heat import HEAT
from ..targets import CloudTarget, Surroundings
from .base import CloudState

if TYPE_CHECKING:  # most runs have no stack, and these take long to import
    from hotplate.stacks.request import Request
    from hotplate.stacks.session import Session, Settings

T = TypeVar("T")


@dataclass(frozen=True)
class Job:
    settings: "Settings"
    request: "Request | None"  # None destroys
    seconds: float
    dry_run: bool
    may_update: bool = True
    allow_data_loss: bool = False


class WholeStack(Resource[LiveObject], Named):
    name: str = option(required=True)
    job: Any = option()

    def identity(self) -> Hashable:
        return ("stack", self.name)

    async def _in_session(
        self, live: LiveObject, work: Callable[["Session"], Awaitable[T]], write: bool = False
    ) -> T:
        from hotplate.stacks.session import open_stack

        def report(event: Event) -> None:
            if event.address:
                live.report(f"{event.address}: {event.action} {event.status} {event.message}".strip())

        async def opened() -> T:
            async with open_stack(
                self.name, replace(self.job.settings, on_event=report), runtime, write=write
            ) as session:
                return await work(session)

        runtime = Runtime()  # of its own, so that its time-out stops no other state
        task = asyncio.ensure_future(opened())
        try:
            return await (asyncio.shield(task) if write else task)
        except asyncio.CancelledError:
            runtime.stop.set()
            await asyncio.gather(task, return_exceptions=True)
            raise
        except HotplateError as error:
            if isinstance(error, Incomplete):
                _note(live, error.result)
            raise same_kind(error, map(_for_a_state, error.problems)) from None

    async def _write(self, live: LiveObject, work: Callable[["Session"], Awaitable[Result]]) -> None:
        _note(live, await self._in_session(live, work, write=True))

    async def find(self, live: LiveObject) -> None:
        await self._in_session(live, lambda session: self._look(live, session))

    async def _look(self, live: LiveObject, session: "Session") -> None:
        from hotplate.stacks import runs

        job: Job = self.job
        live.id, live.body, live.findings = "", None, None
        if session.is_known:
            is_kept = (
                not job.may_update
                and session.stack.status != "failed"
                and session.stack.last_good_source is None
            )
            live.id, live.body = session.stack.id, {"is_settled": is_kept}
        else:
            await self._refuse_one_of_heats(session)
        if job.request is None:
            if not session.is_known:
                for gap in await session.refuse_unrecorded():
                    live.warn(gap)
            elif job.dry_run:
                live.findings = _findings((await runs.plan_destroy(session, False)).plan.changes) or None
        elif job.dry_run and not (live.body and live.body["is_settled"]):
            plan = await runs.preview(session, job.request, None)
            await Consent(job.allow_data_loss).obtain(plan, session.runtime)
            for notice in plan.notices:
                live.warn(notice)
            live.findings = _findings(plan.changes) or (None if live.body is None else {})
            if live.body:
                live.body["is_settled"] = plan.empty

    async def _refuse_one_of_heats(self, session: "Session") -> None:
        """Salt's own state made its stacks in Heat. Ignoring one would double it, or call it absent."""
        stacks: list[Json] = []
        if HEAT.on(session.cloud).available:
            with suppress(OperationError), briefly():
                stacks = await HEAT.on(session.cloud).list("stacks", key="stacks", query={"name": self.name})
        ours = (None, session.cloud.project_id)  # an administrator is shown those of every project
        if any(stack["stack_name"] == self.name and stack.get("project") in ours for stack in stacks):
            hint = f"take it over with `hotplate adopt {self.name} --from-heat {self.name}`"
            raise Refused("Heat has a stack of this name, which Hotplate does not manage", hint=hint)

    async def refresh(self, live: LiveObject) -> None:
        await self.find(live)

    def health(self, live: LiveObject) -> Health:
        return Health() if live.found["is_settled"] else Health(Condition.UNFINISHED)

    async def create(self, live: LiveObject) -> None:
        live.body = {"is_settled": False}

    async def wait_until_ready(self, live: LiveObject) -> None:
        from hotplate.stacks import runs

        job: Job = self.job
        request, consent = job.request, Consent(job.allow_data_loss)
        assert request
        await self._write(live, lambda session: runs.apply(session, request, consent))
        if not live.was_ready:
            live.findings = live.findings or None  # even an empty stack is new

    async def delete(self, live: LiveObject) -> None:
        from hotplate.stacks.runs import destroy

        await self._write(live, lambda session: destroy(session, Consent(True), self.job.seconds))
        live.findings = live.findings or None


def _note(live: LiveObject, result: Result) -> None:
    live.findings = _findings(result.changes)
    for notice in result.notices:
        live.warn(notice)


def _findings(changes: Iterable[Change]) -> Json:
    """By address. Of what is created or deleted whole, the fields would only be noise."""
    found: Json = {}
    for change in changes:
        if change.action.value == "delete" and found.get(change.address, {}).get("action") == "create":
            del found[change.address]  # rolled back
            continue
        fields = {entry.name: {"old": entry.before, "new": entry.after} for entry in change.fields}
        is_whole = change.action.value in ("create", "delete")
        found[change.address] = {"type": change.type, "action": change.action.value}
        found[change.address] |= {"fields": fields} if fields and not is_whole else {}
    return found


def _for_a_state(problem: Problem) -> Problem:
    hint = problem.hint and re.sub("--allow-data-loss.*", "`allow_data_loss: true`", problem.hint)
    return Problem(str(replace(problem, hint=None)), hint=hint)


class _StackState(CloudState):
    noun = "Stack"
    resource = WholeStack
    stands_alone = True

    timeout: float = option(60, wire=None, min=0.01, doc="Minutes.")
    poll: float | None = option(wire=None, doc="Hotplate paces its own polling, and says so.")

    def check(self) -> Iterable[Complaint]:
        from hotplate.stacks.session import check_name

        try:
            check_name(self.name)
        except InputError as error:
            yield Complaint(("name",), error.problems[0].message, error.problems[0].hint)

    @property
    def remarks(self) -> list[str]:
        return ["`poll` has no effect, since Hotplate paces its own polling"] if self.poll else []

    def target(self, around: Surroundings) -> CloudTarget:
        return (
            around.named_cloud(self.cloud_name)
            if self.cloud_name
            else around.profile(self.profile, self.endpoint_type)
        )

    def _job(self, around: Surroundings, request: "Request | None") -> Job:
        from hotplate.stacks.session import Settings

        cloud = self.target(around)
        settings = Settings(
            cloud.name, around.state, sandbox_strict=cloud.is_sandbox, credentials=cloud.settings
        )
        return Job(settings, request, self.timeout * 60, around.dry_run)


class Deployed(_StackState, call="heat.deployed"):
    """A stack that matches a template. Erasing a disk, a volume or an image takes `allow_data_loss`."""

    template: str = option(required=True, min=1)
    environment: Any = option(doc="A file, or a list of them.")
    params: dict[str, Any] = option()
    update: bool = option(True)
    rollback: bool = option(False)
    allow_data_loss: bool = option(False)

    def check(self) -> Iterable[Complaint]:
        yield from super().check()
        if not all(isinstance(entry, str) for entry in self._environments):
            yield Complaint(("environment",), "must be a file, or a list of them")

    @property
    def _environments(self) -> list[Any]:
        return (
            self.environment if isinstance(self.environment, list) else list(filter(None, [self.environment]))
        )

    def inputs(self, around: Surroundings) -> Json:
        from hotplate import hot
        from hotplate.stacks.request import Request
        from hotplate.stacks.validation import validate

        template, *environments = (
            around.path(file, with_neighbours=True) for file in (self.template, *self._environments)
        )
        validate(template, environments=environments, parameters=self.params)
        source = hot.load(template, environments, self.params)
        request = Request(lambda stored: source, timeout=self.timeout * 60, rollback=self.rollback)
        job = replace(
            self._job(around, request), may_update=self.update, allow_data_loss=self.allow_data_loss
        )
        return {"name": self.name, "job": job}


class Absent(_StackState, call="heat.absent"):
    """No stack has this name. Its objects are deleted, data and all."""

    def inputs(self, around: Surroundings) -> Json:
        return {"name": self.name, "job": self._job(around, None)}
