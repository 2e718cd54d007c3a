"""The public face of a stack. Whatever is offered here is kept working in every later release."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as changed
from datetime import datetime
from typing import TYPE_CHECKING, Any

from hotplate import hot
from hotplate.engine import Consent, Naming, PlanOptions
from hotplate.model.errors import InputError
from hotplate.model.peers import SignalUrls
from hotplate.model.plan import Action, Pause, Plan
from hotplate.model.records import Event
from hotplate.model.results import Result, StackInfo
from hotplate.runtime import run
from . import pausing, queries, runs, secrecy, snapshots
from .handle import in_session
from .looking import Looking
from .mending import Mending
from .request import Request, from_inputs
from .saved_plan import SavedPlan
from .session import Session, settings_for
from .validation import Document, File, Template

if TYPE_CHECKING:
    from hotplate.cloud.callers import Caller
    from .policies import Policy
    from .signalling import Signalled

__all__ = ["Stack", "in_session", "list_stacks"]


class Stack(Looking, Mending):
    """A named stack in one project of a cloud. Each method is a whole operation, and holds nothing open.

    `cloud` is a name from clouds.yaml, or "sandbox"; by default the `OS_*` variables decide.
    `on_event` is called with progress, from another thread. `on_pause` is asked at each hook whether to go on;
    without it, or on a no, the run ends with Paused.
    """

    def plan(
        self,
        template: Template | None = None,
        *,
        environments: Sequence[Document] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
        replace: Sequence[str] = (),
        targets: Sequence[str] = (),
        delete_first: Sequence[str] = (),
        excludes: Sequence[str] = (),
        refresh_names: bool = False,
        revert: bool | int = False,
        out: File | None = None,
        recover: bool = False,
        check_quota: bool = True,
        signal_urls: SignalUrls | None = None,
    ) -> Plan:
        """What `apply` would do. With `out`, it is also saved for `apply_saved`."""
        request = from_inputs(
            template,
            environments,
            parameters,
            parameter_files,
            replace,
            targets,
            delete_first,
            excludes,
            refresh_names,
            revert,
        )
        request = changed(request, recover=recover, check_quota=check_quota, signal_urls=signal_urls)
        return in_session(
            self, lambda session: runs.preview(session, request, os.fspath(out) if out else None)
        )

    def apply(
        self,
        template: Template | None = None,
        *,
        environments: Sequence[Document] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
        replace: Sequence[str] = (),
        targets: Sequence[str] = (),
        delete_first: Sequence[str] = (),
        excludes: Sequence[str] = (),
        refresh_names: bool = False,
        revert: bool | int = False,
        tags: Sequence[str] | None = None,
        timeout: float | None = None,
        recover: bool = False,
        rollback: bool = False,
        snapshot: bool = False,
        pause_before: Sequence[str] = (),
        check_quota: bool = True,
        signal_urls: SignalUrls | None = None,
        read_outputs: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Make the cloud match a template, or with none the stack's own, amended by any other inputs.

        A plan that erases data is refused unless `allow_data_loss` is true or lists globs of its
        addresses. If `approve` is given, its answer decides instead. `timeout` is in seconds.
        Raises Incomplete if it fails part of the way; the next apply carries on from there. With `rollback`
        it first goes back to the last good template. `recover` rebuilds lost records from the cloud.
        `revert` applies the inputs before the present ones, or those of the run with that number. `snapshot` first
        copies what the plan would erase. `signal_urls` is where a server takes signals; the stack keeps it.
        The pre-update hooks of the addresses in `pause_before` hold even with no change. Without `read_outputs`
        the result has none, which saves reading the objects once more.
        """
        request = from_inputs(
            template,
            environments,
            parameters,
            parameter_files,
            replace,
            targets,
            delete_first,
            excludes,
            refresh_names,
            revert,
        )
        request = changed(
            request,
            tags=tags,
            timeout=timeout,
            recover=recover,
            rollback=rollback,
            snapshot=snapshot,
            pause_before=pause_before,
            check_quota=check_quota,
            signal_urls=signal_urls,
            read_outputs=read_outputs,
        )
        return self._apply(request, Consent(allow_data_loss, approve, on_plan))

    def apply_saved(
        self,
        plan: File,
        *,
        tags: Sequence[str] | None = None,
        timeout: float | None = None,
        rollback: bool = False,
        snapshot: bool = False,
        check_quota: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Apply a saved plan. It is refused if the state or the cloud has changed under it."""
        saved = SavedPlan.read(plan)
        source = hot.Source.from_json(saved.source)
        options = PlanOptions(
            saved.replace,
            saved.targets,
            saved.delete_first,
            excludes=saved.excludes,
            naming=Naming(saved.refresh_names),
        )
        request = Request(
            lambda stored: source, options, tags, timeout, saved, loaded=source, revert=saved.revert
        )
        request = changed(
            request, recover=saved.recover, rollback=rollback, snapshot=snapshot, check_quota=check_quota
        )
        request = changed(request, signal_urls=SignalUrls(**saved.signal_urls) if saved.signal_urls else None)
        return self._apply(request, Consent(allow_data_loss, approve, on_plan))

    def roll_back(
        self,
        *,
        tags: Sequence[str] | None = None,
        timeout: float | None = None,
        check_quota: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """After a failed apply, go back to the last good template. It undoes no rebuild or finished delete."""
        consent = Consent(allow_data_loss, approve, on_plan)
        return in_session(
            self, lambda session: runs.roll_back(session, consent, timeout, tags, check_quota), write=True
        )

    def pauses(self) -> list[Pause]:
        """The hooks at which the last run stopped."""
        return in_session(self, pausing.waiting)

    def proceed(self, *addresses: str) -> list[Pause]:
        """Let the next run pass the hooks at which the last one stopped: all, or those of these addresses or globs."""
        return in_session(self, lambda session: pausing.clear(session, addresses), write=True)

    def plan_destroy(self, *, recover: bool = False) -> Plan:
        """What `destroy` would do."""

        async def work(session: Session) -> Plan:
            return session.with_notices((await runs.plan_destroy(session, recover)).plan)

        return in_session(self, work)

    def plan_from_heat(
        self,
        name: str,
        template: Document | None = None,
        *,
        environments: Sequence[Document] = (),
        parameters: Mapping[str, Any] | None = None,
    ) -> Plan:
        """What an apply would do to a stack that Heat owns, if this one adopted it."""
        from .from_heat import preview

        inputs = {"environments": environments, "parameters": parameters or {}, "parameter_files": {}}
        return preview.plan(self, name, template, check_quota=True, **inputs)

    def drift_from_heat(self, name: str, *, parameters: Mapping[str, Any] | None = None) -> Plan:
        """The drift of a stack that Heat owns. `parameters` are the hidden ones."""
        from .from_heat import preview

        return preview.drift(self, name, parameters or {})

    def scale(
        self,
        address: str,
        size: int,
        *,
        timeout: float | None = None,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Give a group this many members."""
        from .scale import scale

        return scale(self, address, size, timeout, Consent(allow_data_loss, approve, on_plan))

    def policies(self) -> "list[Policy]":
        """Its scaling policies, from the state alone."""
        from .policies import listed

        return in_session(self, listed)

    def signal(
        self,
        address: str,
        *,
        received: datetime | None = None,
        on_event: Callable[[Event], None] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> "Signalled":
        """Fire a scaling policy. It never waits for the lock.

        `received` is for a signal that was queued: one that came before the last cooldown ended is ignored.
        """
        from .signalling import signal

        return signal(self, address, received, on_event, on_plan)

    def send(self, address: str, body: bytes) -> None:
        """Signal a deployment or a handle in its guest's place, while another run waits for that."""
        from .outline import send

        in_session(self, lambda session: send(session, address, body))

    def publish(self, queue: str, bodies: Sequence[Mapping[str, Any]], seconds: int) -> None:
        """Post messages to a Zaqar queue of its project, where they last so long."""
        from hotplate.services import zaqar

        in_session(self, lambda session: zaqar.post(session.cloud, queue, bodies, seconds))

    def create_snapshot(
        self,
        name: str | None = None,
        *,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Copy its servers' disks and its volumes. By default it is named after the run."""
        consent = Consent(False, approve, on_plan)
        return in_session(self, lambda session: snapshots.create(session, name, consent), write=True)

    def restore_snapshot(
        self,
        name: str,
        *,
        snapshot: bool = False,
        timeout: float | None = None,
        check_quota: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Go back to its data and its inputs. That erases the present data, so it takes consent as in `apply`."""
        request = changed(from_inputs(None, (), None, None), name="restore", restore=name)
        if not name:
            raise InputError("give the name of a snapshot")
        request = changed(request, snapshot=snapshot, timeout=timeout, check_quota=check_quota)
        return self._apply(request, Consent(allow_data_loss, approve, on_plan))

    def delete_snapshot(
        self,
        name: str,
        *,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        consent = Consent(True, approve, on_plan)
        return in_session(self, lambda session: snapshots.delete(session, name, consent), write=True)

    def destroy(
        self,
        *,
        recover: bool = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Delete every object of the stack, data and all, but for those that it retains."""
        consent = Consent(True, approve, on_plan)
        return in_session(self, lambda session: runs.destroy(session, consent, recover=recover), write=True)

    def suspend(
        self, *, approve: Callable[[Plan], bool] | None = None, on_plan: Callable[[Plan], None] | None = None
    ) -> Result:
        consent = Consent(False, approve, on_plan)
        return in_session(
            self, lambda session: runs.switch_power(session, Action.SUSPEND, consent), write=True
        )

    def resume(
        self, *, approve: Callable[[Plan], bool] | None = None, on_plan: Callable[[Plan], None] | None = None
    ) -> Result:
        consent = Consent(False, approve, on_plan)
        return in_session(
            self, lambda session: runs.switch_power(session, Action.RESUME, consent), write=True
        )

    def _apply(self, request: Request, consent: Consent) -> Result:
        return in_session(
            self,
            lambda session: runs.apply(session, request, consent),
            write=True,
            brings_secrets=lambda: bool(request.loaded and secrecy.is_given_or_made(request.loaded)),
        )


def list_stacks(*, cloud: "str | Caller | None" = None, state: File | None = None) -> list[StackInfo]:
    """The stacks that the state has for the cloud's project and region."""
    return run(lambda runtime: queries.stacks(settings_for(cloud, state)))
