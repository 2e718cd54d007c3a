"""Refusing a change for which its target lacks a feature. What is unchanged asks nothing."""

from hotplate.model import features
from hotplate.model.coerce import Complaint
from hotplate.model.errors import HotplateError, InputError, Problem, merged, same_kind
from hotplate.model.fields import Feature
from hotplate.model.graph import Ownership
from hotplate.model.values import Path
from .decision import Decision
from .tracker import Tracker


async def refuse_what_is_lacking(tracker: Tracker, decision: Decision) -> None:
    """Raises with every feature that is lacking, each at the first place that needs it."""
    needed: dict[Feature, Path] = {}
    for path, feature in _needs(decision):
        needed.setdefault(feature, path)
    if not needed:
        return
    node, target = decision.node, await tracker.context.connect(decision.node.target)
    errors: dict[str, HotplateError] = {}

    def problem(path: Path, message: str, hint: str | None = None) -> Problem:
        return Problem(str(Complaint(path, message)), node.locate(path), node.address, hint)

    for feature, path in needed.items():
        try:
            if why := await feature.lack(target):
                errors.setdefault(why, InputError(problem(path, why)))
        except HotplateError as error:
            placed = (problem(path, entry.message, entry.hint) for entry in error.problems)
            errors.setdefault(str(error), same_kind(error, placed))
    if errors:
        raise merged(errors.values())


def _needs(decision: Decision) -> list[tuple[Path, Feature]]:
    node = decision.node
    wanted = decision.wanted or decision.written
    if wanted is None or node.ownership is Ownership.ABSENT:
        return []
    if decision.keep:
        return list(features.of_inputs(node.type, wanted.resource.raw, decision.diffs))
    of_type: list[tuple[Path, Feature]] = [((), feature) for feature in node.type.features()]
    return [*of_type, *features.of_inputs(node.type, wanted.resource.raw)]
