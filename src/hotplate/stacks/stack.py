"""The public face of a stack. Whatever is offered here is kept working in every later release."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace as changed
from typing import Any

from hotplate import hot
from hotplate.engine import Consent, PlanOptions
from hotplate.model.plan import Action, Plan
from hotplate.model.records import Event
from hotplate.model.results import ResourceInfo, Result, StackInfo
from hotplate.runtime import run
from . import queries, runs, secrecy
from .handle import Handle, in_session
from .request import Request, from_inputs
from .saved_plan import SavedPlan
from .session import Settings
from .validation import File

__all__ = ["Stack", "in_session", "list_stacks"]


class Stack(Handle):
    """A named stack in one project of a cloud. Each method is a whole operation, and holds nothing open.

    `cloud` is a name from clouds.yaml, or "sandbox"; by default the `OS_*` variables decide.
    `on_event` is called with progress, from another thread.
    """

    def plan(
        self,
        template: File | None = None,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
        replace: Sequence[str] = (),
        targets: Sequence[str] = (),
        delete_first: Sequence[str] = (),
        out: File | None = None,
        recover: bool = False,
        check_quota: bool = True,
    ) -> Plan:
        """What `apply` would do. With `out`, it is also saved for `apply_saved`."""
        request = from_inputs(
            template, environments, parameters, parameter_files, replace, targets, delete_first
        )
        request = changed(request, recover=recover, check_quota=check_quota)
        return in_session(
            self, lambda session: runs.preview(session, request, os.fspath(out) if out else None)
        )

    def apply(
        self,
        template: File | None = None,
        *,
        environments: Sequence[File] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
        replace: Sequence[str] = (),
        targets: Sequence[str] = (),
        delete_first: Sequence[str] = (),
        tags: Sequence[str] | None = None,
        timeout: float | None = None,
        recover: bool = False,
        rollback: bool = False,
        check_quota: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Make the cloud match a template, or with none the stack's own, amended by any other inputs.

        A plan that erases data is refused unless `allow_data_loss` is true or lists globs of its
        addresses. If `approve` is given, its answer decides instead. `timeout` is in seconds.
        Raises Incomplete if it fails part of the way; the next apply carries on from there. With `rollback`
        it first goes back to the last good template. `recover` rebuilds lost records from the cloud.
        """
        request = from_inputs(
            template, environments, parameters, parameter_files, replace, targets, delete_first
        )
        request = changed(
            request, tags=tags, timeout=timeout, recover=recover, rollback=rollback, check_quota=check_quota
        )
        return self._apply(request, Consent(allow_data_loss, approve, on_plan))

    def apply_saved(
        self,
        plan: File,
        *,
        tags: Sequence[str] | None = None,
        timeout: float | None = None,
        rollback: bool = False,
        check_quota: bool = True,
        allow_data_loss: bool | Sequence[str] = False,
        approve: Callable[[Plan], bool] | None = None,
        on_plan: Callable[[Plan], None] | None = None,
    ) -> Result:
        """Apply a saved plan. It is refused if the state or the cloud has changed under it."""
        saved = SavedPlan.read(plan)
        source = hot.Source.from_json(saved.source)
        options = PlanOptions(saved.replace, saved.targets, saved.delete_first)
        request = Request(lambda stored: source, options, tags, timeout, saved, loaded=source)
        request = changed(request, recover=saved.recover, rollback=rollback, check_quota=check_quota)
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

    def drift(self) -> Plan:
        """What was changed from outside, as the changes that would mend it."""
        return in_session(self, queries.drift)

    def resources(self) -> list[ResourceInfo]:
        return in_session(self, queries.resources)

    def outputs(self) -> dict[str, Any]:
        """Read live, and unmasked. A faulty one is None here, and raises when it is asked for by its key."""
        return in_session(self, queries.outputs)[0]

    def output(self, key: str) -> Any:
        return in_session(self, lambda session: queries.outputs(session, key))[0][key]

    def events(self) -> list[Event]:
        return in_session(self, queries.events)

    def _apply(self, request: Request, consent: Consent) -> Result:
        return in_session(
            self,
            lambda session: runs.apply(session, request, consent),
            write=True,
            brings_secrets=lambda: bool(request.loaded and secrecy.is_given_or_made(request.loaded)),
        )


def list_stacks(*, cloud: str | None = None, state: File | None = None) -> list[StackInfo]:
    """The stacks that the state has for the cloud's project and region."""
    return run(lambda runtime: queries.stacks(Settings(cloud, state)))
