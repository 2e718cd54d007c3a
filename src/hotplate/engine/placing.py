"""Which target the members of a scope are in."""

from hotplate.model.directives import Directives
from hotplate.model.errors import HotplateError, Problem, same_kind
from hotplate.model.graph import Scope, matches_any, parent_address
from hotplate.model.records import Target, TargetKey
from hotplate.model.values import UNKNOWN, Json, Unknown, has_unknown, reveal
from .aliases import is_within
from .resolver import Resolver
from .tracker import Tracker


def written_target(
    scope: Scope, inputs: Json, directives: Directives, tracker: Tracker
) -> TargetKey | Unknown:
    """What it does not say is as for the scope around it, but another cloud starts at its own region."""
    cloud, region = directives.clouds.get(scope.address), scope.region(inputs)
    if has_unknown(region):
        return UNKNOWN
    region = str(reveal(region) or "") or None
    if not (cloud or region):
        return scope.target
    cloud = cloud or (scope.target.cloud if isinstance(scope.target, Target) else None)
    return Target(cloud, region) if cloud or region != tracker.context.region else None


def is_out_of_reach(address: str, target: TargetKey | Unknown, tracker: Tracker) -> bool:
    """Whether the run is to leave a scope unopened, so as to ask nothing of another region or cloud."""
    inside = [record.address for record in tracker.unread if is_within(record.address, address)]
    if matches_any(address, tracker.excludes):
        return isinstance(target, Target) or bool(inside)
    return address in map(parent_address, inside)


def placed(scope: Scope, target: TargetKey | Unknown, resolver: Resolver) -> TargetKey | Unknown:
    """With its project, which takes a login."""
    if resolver.offline:
        return scope.target
    if not isinstance(target, Target) or target is scope.target:
        return target
    try:
        found: TargetKey | Unknown = resolver.ask(
            ("target", target), lambda: resolver.tracker.context.place(target)
        )
    except HotplateError as error:
        problems = (Problem(f"{target}: {problem.message}", hint=problem.hint) for problem in error.problems)
        raise same_kind(error, problems) from None
    return found
