"""The checks that need no cloud, and how a pass's errors are told."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from hotplate.model.abilities import Guarded
from hotplate.model.errors import (
    HotplateError,
    InputError,
    Problem,
    merged,
)
from hotplate.model.graph import SEPARATOR, Graph
from hotplate.model.scrub import Scrubber
from . import directives
from .planner import Planner
from .resolver import Resolver
from .tracker import Context, Tracker


def offline(graph: Graph, scrubber: Scrubber | None = None) -> Planner:
    async def no_target(key: str | None) -> None:
        raise AssertionError("validating connects to nothing")

    tracker = Tracker(Context(no_target, scrubber=scrubber or Scrubber()))
    return Planner(tracker, graph, Resolver(tracker, offline=True)).run()


def validate(graph: Graph) -> list[Problem]:
    """Check all that can be checked without a cloud. Raises InputError, or gives the warnings."""
    planner = offline(graph)
    check_outputs(planner)
    check_directives(planner)
    raise_errors(planner, of_items=True)
    return [planner.tracker.context.scrubber.problem(warning) for warning in dict.fromkeys(planner.warnings)]


def secrets_in(graph: Graph, scrubber: Scrubber | None = None) -> tuple[bool, bool]:
    """Whether it is given any secret, and whether applying it would generate one. `scrubber` learns them."""
    planner = offline(graph, scrubber)
    resources = (decision.wanted.resource for decision in planner.decisions if decision.wanted)
    return planner.tracker.context.scrubber.has_secrets, any(
        Guarded.of(item).makes_secret() for item in resources
    )


def check_outputs(planner: Planner) -> None:
    """As in Heat, a faulty one stops nothing. Nothing is fetched, and nothing counts as consumed."""
    resolver = planner.resolver
    consumed, was_offline, resolver.consumed, resolver.offline = resolver.consumed, resolver.offline, {}, True
    for value in planner.outputs(planner.graph.outputs).values():
        planner.warnings += value.problems if isinstance(value, HotplateError) else ()
    resolver.offline, resolver.consumed = was_offline, consumed


def check_directives(planner: Planner) -> None:
    is_sound = not (planner.errors or any(item.errors for item in planner.items.values()))
    if is_sound and (problems := list(directives.faults(planner.graph.directives, planner.resolver))):
        planner.errors.append(InputError(problems))


def raise_errors(planner: Planner, *, of_items: bool) -> None:
    item_errors = [error for item in planner.items.values() for error in item.errors]
    if planner.errors or (of_items and item_errors):
        error = merged([*planner.errors, *item_errors])
        error.problems = [
            planner.tracker.context.scrubber.problem(problem) for problem in _folded(error.problems)
        ]
        error.problems.sort(key=lambda problem: (problem.place.file or "", problem.place.line or 0))
        raise error


def _folded(problems: list[Problem]) -> Iterator[Problem]:
    """A fault in a template that a group repeats is told once."""
    alike: dict[object, list[Problem]] = defaultdict(list)
    for problem in problems:
        is_member = problem.place.line and SEPARATOR in (problem.address or "")
        alike[replace(problem, address=None) if is_member else problem].append(problem)
    for first, *rest in alike.values():
        yield replace(first, message=f"{first.message} (and so for {len(rest)} more)") if rest else first
