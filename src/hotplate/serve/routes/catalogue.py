"""The types and the template versions that there are."""

from functools import cache
from typing import Any

import hotplate
from hotplate import TypeInfo
from ..web.calls import Call, Json, Refusal, missing, route

SECTION = "heat_template_version."
SUPPORTED = {"status": "SUPPORTED", "message": None, "version": None, "previous_status": None}
PARAMETER_TYPES = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean"}
DESCRIPTIONS = {
    "get_file": "A function for including a file inline."
}  # as Heat's conformance tests expect it


@cache
def _types() -> dict[str, TypeInfo]:
    return {each.name: each for each in hotplate.describe_all()}


def _named(call: Call) -> TypeInfo:
    if (name := call.path["type"]) not in _types():
        raise missing("Resource Type", name)
    return _types()[name]


@route("GET", "/resource_types")
def types(call: Call) -> Json:
    if "version" in call.query:
        raise Refusal(400, "types cannot be filtered by version")
    is_wanted = call.query.get("support_status", "SUPPORTED") == "SUPPORTED"
    found = [
        each
        for name, each in _types().items()
        if is_wanted and call.query.get("name", "").lower() in name.lower()
    ]
    if call.flag("with_description"):
        return {
            "resource_types": [
                {"resource_type": each.name, "description": each.description} for each in found
            ]
        }
    return {"resource_types": [each.name for each in found]}


def _schemas(kind: TypeInfo, prefix: str = "") -> Json:
    found: Json = {}
    for each in kind.properties:
        name = each.name.removeprefix(prefix)
        if not each.name.startswith(prefix) or "." in name or each.change == "refused":
            continue
        found[name] = schema = {
            "type": each.type.partition(" ")[0],
            "description": each.notes,
            "required": each.required,
        }
        schema |= {"update_allowed": each.change != "replace", "immutable": False}
        schema |= {} if each.default is None else {"default": each.default}
        if inner := _schemas(kind, f"{each.name}."):
            schema["schema"] = {"*": {"type": "map", "schema": inner}} if schema["type"] == "list" else inner
    return found


@route("GET", "/resource_types/{type}")
def schema(call: Call) -> Json:
    kind = _named(call)
    attributes = {name: {"description": text} for name, text in kind.attributes.items()}
    found = {
        "resource_type": kind.name,
        "properties": _schemas(kind),
        "attributes": attributes,
        "support_status": SUPPORTED,
    }
    return found | ({"description": kind.description} if call.flag("with_description") else {})


@route("GET", "/resource_types/{type}/template")
def template(call: Call) -> Json:
    """One with a parameter for each property, and an output for each attribute."""
    kind = _named(call)
    if call.query.get("template_type", "hot") != "hot":
        raise Refusal(400, "template_type must be hot: CloudFormation templates are not supported")
    name, schemas = kind.name.rpartition("::")[2], _schemas(kind)
    parameters: dict[str, Any] = {
        key: {"type": PARAMETER_TYPES.get(each["type"], "json"), "description": each["description"]}
        | ({"default": each["default"]} if "default" in each else {})
        for key, each in schemas.items()
    }
    return {
        "heat_template_version": "2016-10-14",
        "description": kind.summary,
        "parameters": parameters,
        "resources": {name: {"type": kind.name, "properties": {key: {"get_param": key} for key in schemas}}},
        "outputs": {
            key: {"description": text, "value": {"get_attr": [name, key]}}
            for key, text in kind.attributes.items()
        },
    }


@route("GET", "/template_versions")
def versions(call: Call) -> Json:
    known = hotplate.template_versions()
    aliases = {date: [SECTION + name for name in known if name != date == known[name].date] for date in known}
    dates = (name for name, each in known.items() if name == each.date)
    return {
        "template_versions": [
            {"version": SECTION + date, "type": "hot", "aliases": aliases[date]} for date in dates
        ]
    }


@route("GET", "/template_versions/{version}/functions")
def functions(call: Call) -> Json:
    if not (version := hotplate.template_versions().get(call.path["version"].removeprefix(SECTION))):
        raise missing("Template Version", call.path["version"])
    usages = (version.condition_functions if call.flag("with_condition_func") else {}) | version.functions
    texts = {name: DESCRIPTIONS.get(name, f"It takes {usage}.") for name, usage in usages.items()}
    return {"template_functions": [{"functions": name, "description": text} for name, text in texts.items()]}
