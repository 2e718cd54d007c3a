"""Refuses a stack of too many resources before they are made."""

from collections.abc import Iterable
from typing import Any

from hotplate.model.errors import InputError, Place, Problem
from . import limits
from .context import Findings, Frame, Run


def within_limit(
    frame: Frame, definitions: Iterable[Any], copies: int, place: Place, findings: Findings
) -> bool:
    """Whether the scope of `frame` may hold that many copies of each definition."""
    run, listed = frame.run, list(definitions)
    if run.excess is None:
        try:
            least = copies * sum(_least(run, frame.files[0], each, frame.depth) for each in listed)
            if max(frame.copies * least, run.count(frame.address, copies * len(listed))) <= limits.RESOURCES:
                return True
            message = f"the stack would have more than the limit of {limits.RESOURCES:,} resources"
        except _TooDeep:
            message = limits.TOO_DEEP
        run.excess = Problem(message, place, frame.address or None)
    findings.problems.append(run.excess)
    return False


class _TooDeep(Exception):
    pass


def _least(run: Run, file: str, definition: Any, depth: int) -> int:
    """How many resources a definition surely makes, going by what is written in plain sight."""
    if not isinstance(definition, dict) or not isinstance(kind := definition.get("type"), str):
        return 1
    properties = definition.get("properties")
    if kind == "OS::Heat::ResourceGroup" and isinstance(properties, dict):
        count = properties.get("count")
        if isinstance(count, int) and count > 0:
            return 1 + count * _least(run, file, properties.get("resource_def"), depth + 1)
    inner = run.source.links.get(file, {}).get(kind)
    if inner is None:
        return 1
    if depth > limits.NESTING:
        raise _TooDeep
    if inner not in run.least:
        try:
            written = run.template(inner).resources.values()
        except InputError:
            return 1  # reported when it is expanded
        certain = (each for each in written if each and "condition" not in each)
        run.least[inner] = sum(_least(run, inner, each, depth + 1) for each in certain)
    return 1 + run.least[inner]
