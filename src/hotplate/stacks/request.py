"""What a plan or an apply was asked to do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hotplate import engine, hot
from hotplate.model.errors import InputError
from hotplate.model.peers import SignalUrls
from .earlier import LAST
from .saved_plan import SavedPlan
from .validation import Document, File, Template, as_documents, as_files, as_paths, read


@dataclass(frozen=True)
class Request:
    """`source` is given the stored source, if there is one, and gives the one to apply."""

    source: Callable[["hot.Source | None"], "hot.Source"]
    options: engine.PlanOptions = field(default_factory=engine.PlanOptions)
    tags: Sequence[str] | None = None
    timeout: float | None = None  # seconds
    saved: SavedPlan | None = None
    needs_stack: bool = False
    loaded: "hot.Source | None" = None  # the source, where it does not build on the stored one
    has_new_template: bool = False
    pause_before: Sequence[str] = ()  # addresses whose pre-update hooks hold even with no change
    recover: bool = False
    check_quota: bool = True
    rollback: bool = False  # if it fails
    goes_back: bool = False  # it is itself a rollback
    name: str = "apply"  # in the history
    revert: int | None = None  # the run whose inputs take the place of `source`
    restore: str | None = None  # the same, for a snapshot
    snapshot: bool = False  # first copy what the plan would erase
    given_away: Mapping[str, str] = field(default_factory=dict)  # with either; see `earlier.note_given_away`
    signal_urls: SignalUrls | None = None  # in place of the stored ones
    noted: Mapping[str, str] = field(default_factory=dict)  # for its entry in the history
    same_inputs: bool = False  # it leaves the stack's inputs as they were, so there are none to revert to
    read_outputs: bool = True
    spares_only_drift: bool = False  # so the template still counts as applied in full
    on_success: Callable[[], None] = lambda: None  # what it journals is stored with the end of the run

    @property
    def is_old(self) -> bool:
        """Whether its source was applied before: its moves and imports are done, and its `protect` lets no harm through."""
        return bool(self.goes_back or self.revert or self.restore)


def from_inputs(
    template: Template | None,
    environments: Sequence[Document],
    parameters: Mapping[str, Any] | None,
    parameter_files: Mapping[str, File] | None,
    replace: Sequence[str] = (),
    targets: Sequence[str] = (),
    delete_first: Sequence[str] = (),
    excludes: Sequence[str] = (),
    refresh_names: bool = False,
    revert: bool | int = False,
) -> Request:
    if revert is not False and (
        template is not None or environments or parameters or parameter_files or refresh_names
    ):
        raise InputError("a revert takes the inputs and the ids of an earlier run, and no others")
    if revert is not False and not (isinstance(revert, int) and revert >= 1):
        raise InputError(f"the stack has no run {revert!r}", hint="give the number of a run in its history")
    inputs = as_documents(environments), parameters, as_paths(parameter_files)
    # Read before logging in, so that a faulty file is reported even where the cloud cannot be reached.
    amendment = template if isinstance(template, hot.Bundle) and template.amends else None
    loaded = None if template is None or amendment else read(template, *inputs)

    def source(stored: hot.Source | None) -> hot.Source:
        if loaded is not None:
            return loaded
        if stored is None:
            raise InputError("the stack has no template on record", hint="give one with -t FILE")
        return read(amendment, *inputs, stored) if amendment else hot.amend(stored, *inputs)

    options = engine.PlanOptions(
        as_files(replace),
        as_files(targets),
        as_files(delete_first),
        excludes=as_files(excludes),
        naming=engine.Naming(refresh_names),
    )
    run = LAST if revert is True else revert or None
    is_new = bool(loaded or (amendment and amendment.has_template))
    return Request(
        source, options, needs_stack=not loaded, loaded=loaded, revert=run, has_new_template=is_new
    )
