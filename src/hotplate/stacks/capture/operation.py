"""The whole operation, and what it gives back."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError, Problem
from hotplate.model.tasks import gather
from hotplate.model.values import Json
from hotplate.runtime import run
from ..session import Settings, open_state
from ..validation import File
from . import listing, owners, text
from .choice import Choice
from .naming import give_addresses
from .template import Template, names_outside


@dataclass(frozen=True)
class CapturedObject:
    address: str
    type: str
    id: str
    unread: tuple[str, ...] = ()  # the properties that the cloud does not tell
    notes: tuple[str, ...] = ()  # where else a copy may differ


@dataclass(frozen=True)
class LeftOut:
    type: str
    id: str
    name: str
    reason: str


@dataclass(frozen=True)
class Capture:
    template: Path
    imports: Path
    resources: tuple[CapturedObject, ...]
    left_out: tuple[LeftOut, ...]
    notices: tuple[str, ...]

    def to_json(self) -> Json:
        return {**asdict(self), "template": str(self.template), "imports": str(self.imports)}


def capture(
    out: File,
    *,
    names: Sequence[str] = (),
    ids: Sequence[str] = (),
    beyond_heat: bool = False,
    cloud: str | None = None,
    state: File | None = None,
    parallel: int | None = None,
) -> Capture:
    """Write the project's objects to `template.yaml` in the folder `out`, and their ids to `imports.yaml`.

    With `names`, which are globs, or `ids`, it takes only those objects and the nameless ones that serve them.
    An object of a type that Heat lacks is taken only with `beyond_heat`, or by its id.
    It changes neither the cloud nor the state, and refuses to overwrite a file.
    """
    if isinstance(names, str) or isinstance(ids, str) or not all((*names, *ids)):
        raise InputError("names and ids are lists of texts, none of them empty")
    if parallel is not None and parallel < 1:
        raise InputError("parallel must be at least 1")
    if not os.fspath(out) or (os.path.lexists(out) and not os.path.isdir(out)):
        raise InputError(f"'{os.fspath(out)}' is not a folder", hint="name a folder, which may be a new one")
    template_file, imports_file = Path(out, "template.yaml"), Path(out, "imports.yaml")
    text.refuse_existing(template_file, imports_file)
    notices: list[str] = []
    choice, template = run(
        lambda runtime: _read(Settings(cloud, state, parallel), names, ids, beyond_heat, notices)
    )
    left_out = tuple(
        LeftOut(found.type.type_name, found.id, found.name, str(found.left_out)) for found in choice.left_out
    )
    if not template.resources:
        reasons = [f"{entry.type} {entry.name or entry.id}: {entry.reason}" for entry in left_out]
        raise OperationError(map(Problem, ["the project has nothing to capture", *reasons, *notices]))
    text.write_new({imports_file: text.imports_text(template), template_file: text.template_text(template)})
    resources = tuple(
        CapturedObject(found.address, found.type.type_name, found.id, tuple(found.unread), tuple(found.notes))
        for found in template.resources
    )
    return Capture(template_file, imports_file, resources, left_out, tuple(notices))


async def _read(
    settings: Settings, names: Sequence[str], ids: Sequence[str], beyond_heat: bool, notices: list[str]
) -> tuple[Choice, Template]:
    async with open_state(settings) as (clouds, cloud, store):
        objects, in_heat, in_state = await gather(
            listing.of_project(cloud, notices),
            owners.by_heat(cloud, notices),
            owners.by_the_state(cloud, store),
        )
        if others := sorted(set(ids).difference(found.id for found in objects)):
            objects += await listing.of_cloud(cloud, others)
        choice = Choice(objects, owners.owners_of(objects, [*in_heat, *in_state]), beyond_heat).make(
            names, ids
        )
        give_addresses(choice)
        template = Template(choice, await names_outside(cloud, choice))
        notices += clouds.notices
        return choice, template
