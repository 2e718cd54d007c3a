"""Checks a template without a cloud, and says what parameters it takes. Horizon builds its form from that."""

import re
from typing import Any

import hotplate
from hotplate import HotplateError, InputError, Outline, Section
from hotplate.model.graph import parent_address
from ..faces import description_of, shown
from ..web.calls import Call, Json, route
from ..web.door import refusal_of
from .inputs import bundle_of, merged_environment, parameters_of
from .places import name_of

TYPES = {
    "string": "String",
    "number": "Number",
    "json": "Json",
    "boolean": "Boolean",
    "comma_delimited_list": "CommaDelimitedList",
}
BOUNDS = {
    "length": {"min": "MinLength", "max": "MaxLength"},
    "range": {"min": "MinValue", "max": "MaxValue"},
    "modulo": {"step": "Step", "offset": "Offset"},
}
RULES = {
    "allowed_values": "AllowedValues",
    "allowed_pattern": "AllowedPattern",
    "custom_constraint": "CustomConstraint",
}
# Whoever asks what the nested templates take may not have given them the right properties yet.
UNMATCHED = re.compile(r".* has no parameter '.*'|the property '.*' is required")


@route("POST", "/validate", writes=False, plans=True)
def validate(call: Call) -> Json:
    bundle, given, with_nested = bundle_of(call), parameters_of(call), call.flag("show_nested")
    texts = bundle.texts()
    try:
        outline = hotplate.outline(bundle, parameters=given)
        if problems := [
            p for p in outline.problems if not (with_nested and p.address and UNMATCHED.fullmatch(p.message))
        ]:
            raise InputError(problems)
    except HotplateError as error:
        raise refusal_of(error, texts) from None
    environment = merged_environment((texts.get(name, "") for name in bundle.environment_names), given)
    files = (
        part.type
        for at, part in outline.parts.items()
        if part.inside and "/" not in at and part.type in texts
    )
    environment["resource_registry"] |= {name: name for name in files}
    return {**_described(outline, "", outline.top, with_nested), "Environment": environment}


def _described(outline: Outline, address: str, section: Section, with_nested: bool) -> Json:
    declared = section.template.get("parameters") or {}
    found = {
        "Description": description_of(section),
        "Parameters": {name: _parameter(section, name, each) for name, each in declared.items()},
    }
    groups = section.template.get("parameter_groups")
    nested = {
        name_of(at): {"Type": part.type, **_described(outline, at, part.inside, True)}
        for at, part in (outline.parts.items() if with_nested else ())
        if part.inside and parent_address(at) == address
    }
    return (
        found
        | ({"ParameterGroups": groups} if groups else {})
        | ({"NestedParameters": nested} if nested else {})
    )


def _parameter(section: Section, name: str, written: Json) -> Json:
    is_hidden = str(written.get("hidden")).lower() in ("true", "yes", "on", "1", "y", "t")
    found: dict[str, Any] = {
        "Type": TYPES[written["type"]],
        "Description": written.get("description") or "",
        "Label": written.get("label") or name,
        "NoEcho": str(is_hidden).lower(),
    }
    if written.get("default") is not None:
        found["Default"] = written["default"]
    if name in section.given and section.parameters[name] is not None:
        found["Value"] = shown(section.parameters[name], with_secrets=True)  # the caller has just sent it
    if written.get("tags"):
        found["Tags"] = written["tags"]
    constraints = written.get("constraints") or []
    for kind, detail in (pair for constraint in constraints for pair in constraint.items()):
        if kind in BOUNDS:
            found |= {BOUNDS[kind][key]: value for key, value in detail.items() if value is not None}
        elif kind in RULES:
            found[RULES[kind]] = detail
    if texts := [str(each["description"]) for each in constraints if each.get("description")]:
        found["ConstraintDescription"] = " ".join(texts)
    return found
