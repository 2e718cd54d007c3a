"""The calls of a Stack that only look. Those that are seldom used load their code when they are."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from hotplate.model.plan import Plan
from hotplate.model.records import Event
from hotplate.model.results import DriftEdit, ResourceDetail, ResourceInfo, Run, SnapshotInfo, StoredInputs
from . import history, queries, snapshots
from .handle import Handle, in_session
from .validation import Document, File

if TYPE_CHECKING:
    from .diagram import Box
    from .inventory import Host


class Looking(Handle):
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

    def inputs(self, run: int | None = None) -> StoredInputs:
        """The stack's own, or those of an earlier run."""
        from .stored_inputs import stored_inputs

        return in_session(self, lambda session: stored_inputs(session, run))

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
