"""The calls of a Stack that only look. Those that are seldom used load their code when they are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace as changed
from typing import TYPE_CHECKING, Any

from hotplate.model.outline import Outline
from hotplate.model.peers import SignalUrls
from hotplate.model.plan import Plan
from hotplate.model.records import Event
from hotplate.model.results import (
    DriftEdit,
    ResourceDetail,
    ResourceInfo,
    Run,
    SnapshotInfo,
    StackInfo,
    StoredInputs,
)
from . import history, queries, snapshots
from .handle import Handle, in_session
from .validation import Document, File, Template

if TYPE_CHECKING:
    from .diagram import Box
    from .inventory import Host


class Looking(Handle):
    def info(self) -> StackInfo | None:
        """None if the state has no such stack. The cloud is not asked."""
        return in_session(self, queries.info)

    def is_locked(self) -> bool:
        """Whether a run holds it now. If none does, this takes the lock for an instant."""
        return in_session(self, queries.is_locked)

    def outline(
        self, *, outputs_of: str | None = None, attributes_of: Sequence[str] = (), or_empty: bool = False
    ) -> Outline:
        """By its records. Only the outputs of one section ("" is the top) or attributes are read from the cloud."""
        from .outline import of_stack

        return in_session(self, lambda session: of_stack(session, outputs_of, attributes_of, or_empty))

    def preview(
        self,
        template: Template,
        *,
        parameters: Mapping[str, Any] | None = None,
        replace: Sequence[str] = (),
        signal_urls: SignalUrls | None = None,
    ) -> Outline:
        """The outline that an apply would lead to, with its plan."""
        from .outline import of_plan
        from .request import from_inputs

        request = changed(from_inputs(template, (), parameters, None, replace), signal_urls=signal_urls)
        return in_session(self, lambda session: of_plan(session, request))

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

    def drift_edit(self) -> DriftEdit:
        """The edit that would make the template match the cloud."""
        from .accept import drift_edit

        return in_session(self, drift_edit)

    def resource(self, address: str) -> ResourceDetail:
        return in_session(self, lambda session: queries.resource(session, address))

    def history(self) -> list[Run]:
        """Oldest first."""
        known = Run.__dataclass_fields__
        return [
            Run(**{key: run[key] for key in run if key in known}) for run in in_session(self, history.runs)
        ]

    def inputs(self, run: int | None = None, *, reveal: bool = False) -> StoredInputs:
        """The stack's own, or those of an earlier run. Secrets are masked, unless you `reveal` them."""
        from .stored_inputs import stored_inputs

        return in_session(self, lambda session: stored_inputs(session, run, reveal))

    def snapshots(self) -> list[SnapshotInfo]:
        return in_session(self, snapshots.listed)

    def hosts(self) -> "list[Host]":
        """Its servers, and how to reach each."""
        from .inventory import hosts

        return hosts(self)

    def graph(
        self,
        template: Document | None = None,
        *,
        environments: Sequence[Document] = (),
        parameters: Mapping[str, Any] | None = None,
        parameter_files: Mapping[str, File] | None = None,
    ) -> "list[Box]":
        """Its resources and their links, with what a plan would do to each."""
        from .diagram import diagram
        from .request import from_inputs

        return diagram(self, from_inputs(template, environments, parameters, parameter_files))
