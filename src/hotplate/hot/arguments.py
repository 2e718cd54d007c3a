"""Gives each of a template's parameters its value."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from hotplate.model.errors import NOWHERE, Place, Problem, closest
from hotplate.model.graph import Lookup
from hotplate.model.outline import Section
from hotplate.model.values import UNKNOWN, Json, Secret, conceal, has_unknown, reveal
from . import custom_constraints
from .context import Findings, Frame
from .parameters import Given, Parameter
from .template import Template


def bind(
    frame: Frame, template: Template, given: Mapping[str, Given], user: Place, findings: Findings
) -> Json:
    """`user` is where a nested template is used; its parameters are that resource's properties."""
    environment, nested = frame.run.environment, bool(frame.address)
    noun = "property" if nested else "parameter"

    def complain(message: str, place: Place, hint: str | None = None) -> None:
        findings.problems.append(Problem(message, place, frame.address or None, hint))

    for name, entry in given.items():
        if name not in template.parameters:
            hint = closest(name, template.parameters)
            if not hint and not nested and entry.place != NOWHERE:
                hint = "values for nested templates, or for several stacks, go under parameter_defaults"
            complain(f"{frame.run.source.shown(template.name)} has no parameter '{name}'", entry.place, hint)

    values: Json = {
        "OS::stack_name": frame.stack_name,
        "OS::stack_id": frame.stack_id,
        "OS::project_id": frame.project_id or frame.run.context.project_id,
    }
    for name, parameter in template.parameters.items():
        hidden = name in environment.hidden
        if chosen := given.get(name) or environment.defaults.get(name) or parameter.default:
            values[name], faults = parameter.accept(chosen.value, hidden)
            for fault in faults:
                complain(
                    f"the {noun} '{name}' {fault}", chosen.place if chosen.place.file else parameter.place
                )
            if faults:
                values[name] = UNKNOWN
            continue
        values[name] = UNKNOWN
        if not parameter.type:
            continue  # its faulty declaration has been reported
        if nested:
            complain(f"the property '{name}' is required", user, f"it has no default in {parameter.place}")
        elif not frame.run.context.offline:
            complain(
                f"the parameter '{name}' has no value", parameter.place, f"give --parameter {name}=VALUE"
            )
    return values


def section(
    frame: Frame, template: Template, given: Mapping[str, Given], values: Json, outputs: Json
) -> Section:
    named = {*given, *frame.run.environment.defaults} & template.parameters.keys()
    return Section(frame.stack_name, frame.stack_id, template.name, template.document, values, named, outputs)


def hidden_values(template: Template, values: Json) -> list[Secret]:
    return [conceal(values[name]) for name in template.parameters if isinstance(values[name], Secret)]


def _watched(parameter: Parameter) -> bool:
    return parameter.immutable or any(constraint.custom for constraint in parameter.constraints)


def fingerprints(frame: Frame, template: Template, values: Json, every: bool = False) -> dict[str, str]:
    """Enough to tell later whether a value changed, and too little to tell what it was."""

    def fingerprint(value: Any) -> str:
        text = json.dumps([frame.stack_id, reveal(value)], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:8]

    return {
        name: fingerprint(values[name])
        for name, parameter in template.parameters.items()
        if (every or _watched(parameter)) and not has_unknown(values[name])
    }


def compare(
    frame: Frame,
    template: Template,
    values: Json,
    earlier: Callable[[], Mapping[str, str]],
    findings: Findings,
) -> dict[str, str]:
    """Refuse a change to what is immutable, and have the cloud check each name that is new."""
    now = fingerprints(frame, template, values)
    before = earlier() if now else {}
    for name, fingerprint in now.items():
        parameter = template.parameters[name]
        if before.get(name) == fingerprint:
            continue
        if parameter.immutable and name in before:
            message = f"the parameter '{name}' is immutable, and the stack has another value for it"
            hint = "give the value that it was applied with"
            findings.problems.append(Problem(message, parameter.place, frame.address or None, hint))
        texts = custom_constraints.texts(reveal(values[name]))
        for custom in (constraint.custom for constraint in parameter.constraints if texts):
            if custom == "expiration" and any(map(custom_constraints.has_passed, texts)):
                message = f"the parameter '{name}' must be a time in the future"
                findings.problems.append(Problem(message, parameter.place, frame.address or None))
            elif custom and (kind := custom_constraints.kind_of(custom)):
                label, names = f"parameter '{name}'", () if frame.run.context.offline else texts
                findings.lookups += [Lookup(kind, text, parameter.place, label) for text in names]
            elif custom in custom_constraints.UNCHECKED:
                message = f"the parameter '{name}' is not checked against its constraint {custom}"
                findings.warnings.append(Problem(message, parameter.place))
    return now
