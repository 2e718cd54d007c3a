"""Making Heat let go of an adopted stack, without touching its objects.

Deleting a Heat stack keeps only what Heat itself knows to retain, and after a failed update its template
shows Retain though a delete destroys. So nothing is deleted until every stack has been updated with success.
"""

from collections.abc import Callable

from hotplate import engine
from hotplate.model.classes import dataclass
from hotplate.model.errors import HotplateError, OperationError, Problem, Refused, closest
from hotplate.model.records import Event, StackKey
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.runtime import Runtime, run
from hotplate.services.nova import NOVA, SERVER
from ..handle import Handle, in_session
from ..history import operation
from ..session import Session, Settings, open_stack, open_state
from .blockers import NO_RELEASE, blockers
from .heat import HEAT, HeatStack
from .records import translate
from .retain_edits import calmed_files, guard, not_retained, retaining

# In `StackRecord.heat`, from the first write on: the tokens of the objects that were there, and the servers that we locked.
EXISTING, LOCKED, RELEASED = "existing", "locked", "released"


@dataclass(frozen=True)
class Release:
    stack: str
    heat_stack: str
    objects: int
    locks_hold: bool  # they do not against an administrator


def release(name: str, settings: Settings, approve: Callable[[Release], bool]) -> Release:
    async def work(runtime: Runtime) -> Release:
        async with open_stack(await _adopter(name, settings), settings, runtime, write=True) as session:
            return await _Release(session).run(approve)

    return run(work)


def release_adopted(stack: Handle, approve: Callable[[Release], bool]) -> Release:
    async def work(session: Session) -> Release:
        await session.require_known()
        if not session.stack.heat:
            raise Refused(f"stack '{stack.name}' was not adopted from Heat")
        return await _Release(session).run(approve)

    return in_session(stack, work, write=True)


async def _adopter(name: str, settings: Settings) -> str:
    async with open_state(settings) as (_, cloud, store):
        keys = [
            StackKey(cloud.project_id, cloud.region, s.name)
            for s in await store.stacks(cloud.project_id, cloud.region)
        ]
        stored = [await store.load(key) for key in keys]  # a listing leaves out what may be encrypted
    adopted = {entry.stack.name: entry.stack.heat for entry in stored if entry and entry.stack.heat}
    matches = [own for own, heat in adopted.items() if name in (heat["name"], heat["id"])]
    if not matches:
        known = [heat["name"] for heat in adopted.values()]
        hint = closest(name, known) or f"first run: hotplate adopt STACK --from-heat {name}"
        raise Refused(
            f"no stack in this state was adopted from '{name}', so nothing would own its objects", hint=hint
        )
    return min(matches, key=lambda own: RELEASED in adopted[own])


class _Release:
    def __init__(self, session: Session) -> None:
        assert session.stack.heat
        self._session, self._tracker, self._notes = session, session.tracker, session.stack.heat
        self._heat = HeatStack(session.cloud, self._notes["name"], self._notes["id"])

    async def run(self, approve: Callable[[Release], bool]) -> Release:
        session, tracker, heat = self._session, self._tracker, self._heat
        begun = EXISTING in self._notes
        state = await (heat.at_rest() if begun else heat.state())
        await tracker.observe()
        existing = [
            tracked for tracked in tracker.all_objects() if tracked.exists and not tracked.resource.local
        ]
        summary = Release(session.key.name, heat.name, len(existing), not session.cloud.is_admin)
        if state is None and not begun:
            return summary
        if state:
            await heat.read_resources()
            theirs = (await translate(session, heat, self._notes["parameters"])).tracker
            if problems := await blockers(heat, theirs, tracker, begun=begun):
                is_final = any(problem.hint == NO_RELEASE for problem in problems)
                raise Refused([*problems, self._standing(state["stack_status"], is_final=is_final)])
            if not await session.runtime.in_caller(lambda: approve(summary)):
                raise Refused("the release was not approved, so nothing was changed")
        async with operation(session, "release", session.stack.status, session.stack.status):
            self._notes.setdefault(EXISTING, [tracked.record.token for tracked in existing])
            if state:
                await self._let_go()
            await self._verify()
        return summary

    def _servers(self) -> list[engine.Tracked]:
        return [t for t in self._tracker.all_objects() if t.exists and t.resource.kind is SERVER]

    def _standing(self, status: str, *, is_final: bool = False) -> Problem:
        then = "no release can free it" if is_final else f"run `hotplate release {self._heat.name}` again"
        hint = f"do not delete or update it yourself; {then}"
        return Problem(f"Heat's stack '{self._heat.name}' is {status}, and still owns the objects", hint=hint)

    async def _step(self, message: str) -> None:
        """No further write is begun after an interruption, or without the lock."""
        if self._session.runtime.stop.is_set():
            raise OperationError("the release was stopped before its next step")
        self._session.set_status(self._session.stack.status)
        self._tracker.emit(Event(self._heat.name, "release", "progress", message))
        await self._tracker.journal.flush()

    async def _let_go(self) -> None:
        heat = self._heat
        try:
            await self._lock()
            before = {resource.address: resource.physical_id for resource in heat.all_resources()}
            await self._retain()
            await self._check(before)
            await self._step("deleting Heat's stack, which now keeps every object")
            await HEAT.on(heat.cloud).delete("stacks", heat.name, heat.id)
            if state := await heat.at_rest():
                raise OperationError(f"Heat did not delete its stack: {state['stack_status_reason']}")
        except HotplateError as error:
            status = await heat.status()
            error.problems.append(self._standing(status))
            if status.endswith("IN_PROGRESS"):
                error.problems.append(Problem("the servers stay locked until then"))
            else:
                await self._unlock()
            raise

    async def _lock(self) -> None:
        """A locked server cannot be deleted, rebuilt or resized with a member's rights, which Heat acts with."""
        servers = [tracked.live.id for tracked in self._servers() if not tracked.live.found.get("locked")]
        self._notes[LOCKED] = sorted({*self._notes.get(LOCKED, ()), *servers})
        await self._step(f"locking {len(servers)} server{'s' * (len(servers) != 1)}")
        await gather(*(self._act(server, "lock") for server in servers))

    async def _unlock(self) -> None:
        there = {tracked.live.id for tracked in self._servers()}
        await gather(
            *(self._act(server, "unlock") for server in there.intersection(self._notes.get(LOCKED, ())))
        )
        self._notes.pop(LOCKED, None)

    async def _act(self, server: str, action: str) -> None:
        await NOVA.on(self._session.cloud).post(
            "servers", server, "action", json={action: None}, repeatable=True
        )

    async def _retain(self) -> None:
        """Parents first, since updating one wipes its children's Retain. So a second run starts from the root too."""
        heat = self._heat
        levels = list(heat.levels())
        _, files, environment = await heat.inputs()
        for depth, level in enumerate(levels):
            await self._step(
                f"telling {len(level)} stack{'s' * (len(level) != 1)} at depth {depth} to retain everything"
            )
            edited = {"files": calmed_files(files, heat, environment)} if depth == 0 else {}
            await gather(
                *(
                    self._update(stack, {"environment": guard(len(levels) - depth), **edited})
                    for stack in level
                )
            )

    async def _update(self, stack: HeatStack, body: Json) -> None:
        template = retaining(stack, await stack.get("template"))
        # A rollback would drop the guard.
        body = {**body, "template": template, "disable_rollback": True}
        await HEAT.on(stack.cloud).call("PATCH", "stacks", stack.name, stack.id, json=body)
        state = await stack.at_rest() or {"stack_status": "deleted", "stack_status_reason": ""}
        if state["stack_status"] != "UPDATE_COMPLETE":
            raise OperationError(
                f"Heat's update of {stack.name} ended {state['stack_status']}: {state['stack_status_reason']}"
            )

    async def _check(self, before: dict[str, str]) -> None:
        """Everything is read afresh. Any doubt stops it."""
        heat = self._heat
        await heat.read_resources()
        after = {resource.address: resource.physical_id for resource in heat.all_resources()}
        doubts = [
            f"{address} is no longer the same object"
            for address in before | after
            if before.get(address) != after.get(address)
        ]
        doubts += [
            f"{r.address} is {r.status}" for r in heat.all_resources() if not r.status.endswith("COMPLETE")
        ]

        async def check(stack: HeatStack) -> None:
            doubts.extend(
                f"{address} is not set to be retained"
                for address in not_retained(stack, await stack.get("template"))
            )
            if (status := await stack.status()) != "UPDATE_COMPLETE":
                doubts.append(f"{stack.name} is {status}")

        await gather(*(check(stack) for level in heat.levels() for stack in level))
        if doubts:
            raise Refused(Problem(f"Heat's stack was not deleted, since {doubt}") for doubt in doubts)

    async def _verify(self) -> None:
        await self._tracker.observe()
        await self._unlock()
        expected = set(self._notes.pop(EXISTING))
        self._notes.update({RELEASED: True, "parameters": {}})
        if lost := [t for t in self._tracker.all_objects() if t.record.token in expected and not t.exists]:
            hint = "`hotplate apply STACK --existing` creates it again"
            raise OperationError(
                Problem("it did not survive the release", address=t.record.address, hint=hint) for t in lost
            )
