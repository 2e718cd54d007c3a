"""Environment files, merged in order into one set of values and one registry."""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import field, replace
from typing import Any

from hotplate.files import Map, place_of, plain
from hotplate.model.classes import dataclass
from hotplate.model.directives import Directives
from hotplate.model.errors import NOWHERE, Place, Problem, closest
from . import directives
from .parameter_types import convert
from .parameters import Given, Parameter
from .registry import Level, Registry
from .source import Source

SECTIONS: dict[str, type] = {
    "parameters": dict,
    "parameter_defaults": dict,
    "parameter_merge_strategies": dict,
    "resource_registry": dict,
    "encrypted_param_names": list,
    "event_sinks": list,
    directives.SECTION: dict,
}
STRATEGIES = ("overwrite", "merge", "deep_merge")
# By the text, since a server is made before it is known what conditions and groups will give.
_DEPLOYMENT = re.compile(r"(?::|\[|,|-)\s*[\"']?OS::Heat::(?:Software|Structured)Deployment")


@dataclass
class Environment:
    parameters: dict[str, Given] = field(default_factory=dict)
    defaults: dict[str, Given] = field(default_factory=dict)
    hidden: set[str] = field(default_factory=set)
    registry: Registry = field(default_factory=Registry)
    directives: Directives = field(default_factory=Directives)
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def merge_environments(source: Source, declared: Callable[[], Mapping[str, Parameter]]) -> Environment:
    """`declared` is consulted only for the types of parameters that are merged."""
    result, top = Environment(), Level()
    strategies: dict[str, str] = {}
    for name in source.environments:
        sections = _sections(source, name, result)
        written = sections.get("parameter_merge_strategies", {})
        for key, strategy in written.items():
            if strategy not in STRATEGIES:
                message = f"the merge strategy of '{key}' must be one of {', '.join(STRATEGIES)}"
                result.problems.append(Problem(message, place_of(written, [key])))
        for section, values in (("parameters", result.parameters), ("parameter_defaults", result.defaults)):
            for key, value in sections.get(section, {}).items():
                place = place_of(sections[section], [key])
                if value is None:
                    message = f"'{key}' has no value here, so it keeps its default or its earlier value"
                    result.warnings.append(Problem(message, place, hint="write '' for empty text"))
                    continue
                strategy = written.get(key, strategies.get(key, written.get("default", "overwrite")))
                try:
                    if strategies.setdefault(key, strategy) != strategy:
                        raise ValueError(
                            f"an earlier environment gave it the merge strategy {strategies[key]}"
                        )
                    if key in values and strategy in STRATEGIES[1:] and key in declared():
                        value = _merge(
                            declared()[key].type, values[key].value, value, strategy == "deep_merge"
                        )
                except ValueError as error:
                    result.problems.append(Problem(f"the parameter '{key}' cannot be merged: {error}", place))
                values[key] = Given(plain(value), place)
        top.read(
            sections.get("resource_registry", {}), source.links.get(name, {}), result.problems, None, top=True
        )
        own = sections.get(directives.SECTION, {})
        if name in source.lapsed:
            own = copy.copy(own)
            own.pop("protect", None)
        result.directives = directives.merged(result.directives, own, result.problems, result.warnings)
        result.hidden.update(map(str, sections.get("encrypted_param_names", ())))
        if "event_sinks" in sections:
            place = place_of(source.document(name)[0], ["event_sinks"])
            result.warnings.append(
                Problem(
                    "event_sinks get no events, except from `hotplate serve`",
                    place,
                    hint="use 'hotplate events'",
                )
            )
    for key, value in source.parameters.items():
        if value is not None:
            result.parameters[key] = Given(value, NOWHERE)
    if any("Deployment" in text and _DEPLOYMENT.search(text) for text in source.files.values()):
        result.directives = replace(result.directives, has_deployments=True)
    result.registry = Registry(top.types, tuple(top.inside.items()))
    return result


def directives_of(source: Source) -> Directives:
    """Without compiling the template. Whatever is wrong with them is a problem of the graph."""
    return merge_environments(source, dict).directives


def _sections(source: Source, name: str, result: Environment) -> dict[str, Any]:
    document, warnings = source.document(name)
    result.warnings.extend(warnings)
    if document is None:
        result.warnings.append(Problem("the environment is empty", Place(source.shown(name))))
        return {}
    if not isinstance(document, Map) or "heat_template_version" in document:
        message = "this is not an environment file, which is a map with sections such as 'parameters'"
        result.problems.append(Problem(message, Place(source.shown(name), 1)))
        return {}
    sections = {}
    for key, value in document.items():
        place = place_of(document, [key])
        if key not in SECTIONS:
            hint = closest(key, SECTIONS) or "values go under 'parameters:'"
            result.problems.append(Problem(f"an environment has no section '{key}'", place, hint=hint))
        elif value is not None and not isinstance(value, SECTIONS[key]):
            wanted = "a map" if SECTIONS[key] is dict else "a list"
            result.problems.append(Problem(f"the section '{key}' must be {wanted}", place))
        elif value:
            sections[key] = value
    return sections


def _merge(kind: str, old: Any, new: Any, deep: bool) -> Any:
    if kind == "boolean":
        raise ValueError("it is a boolean")
    old, new = convert(kind, old), convert(kind, new)
    if kind != "json" or (isinstance(old, list) and isinstance(new, list)):
        return old + new
    if not old or not new:
        return new or old
    if isinstance(old, dict) and isinstance(new, dict):
        return _merge_maps(old, new, deep)
    raise ValueError("the values are not both maps or both lists")


def _merge_maps(old: dict[str, Any], new: dict[str, Any], deep: bool) -> dict[str, Any]:
    merged = dict(old)
    for key, value in new.items():
        earlier = old.get(key) if deep else None
        if isinstance(earlier, dict) and isinstance(value, dict):
            merged[key] = _merge_maps(earlier, value, deep)
        elif any(isinstance(earlier, kind) and isinstance(value, kind) for kind in (list, str)):
            merged[key] = earlier + value
        elif value is not None:
            merged[key] = value
    return merged
