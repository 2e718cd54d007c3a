"""A JSON Schema of templates, for editors. It accepts what `validate` accepts, and catches the commonest slips."""

from typing import Any

from hotplate.model.fields import GENERATED, UNSET, Field, Shape, Spec
from hotplate.model.values import Json
from .. import directives, environment
from ..catalog import EVERY_FUNCTION
from ..parameter_types import TYPES
from ..parameters import KEYS as PARAMETER_KEYS
from ..template import OUTPUT_KEYS, RESOURCE_KEYS, SECTIONS, VERSIONS
from .catalog import declarations, describe, notes

DRAFT = "http://json-schema.org/draft-07/schema#"
FUNCTION = {"$ref": "#/definitions/function"}
NULL = {"type": "null"}
# With the spellings that Heat converts.
SCALARS: dict[type, Json] = {
    str: {"type": ["string", "number", "boolean"]},
    int: {"type": ["number", "string"], "pattern": r"^\s*[-+]?[0-9_.]+\s*$"},
    float: {"type": ["number", "string"], "pattern": r"^\s*[-+]?[0-9_.eE+-]+\s*$"},
    bool: {"type": ["boolean", "string"], "pattern": "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$"},
}


def template_schema() -> Json:
    types = declarations()
    usages = {name: function.usage for name, function in EVERY_FUNCTION.items()}
    sections = {
        "heat_template_version": {"enum": list(VERSIONS)},
        "parameters": _named({"$ref": "#/definitions/parameter"}),
        "resources": _named({"$ref": "#/definitions/resource"}),
        "outputs": _named({**_keys(OUTPUT_KEYS, {}), "required": ["value"]}),
        "parameter_groups": {"type": ["array", "null"]},
        "conditions": {"type": ["object", "null"]},
    }
    function = _keys(tuple(usages), {name: {"description": usage} for name, usage in usages.items()})
    return {
        "$schema": DRAFT,
        "title": "Heat Orchestration Template",
        **_keys(SECTIONS, sections),
        "required": ["heat_template_version"],
        "definitions": {
            "function": {**function, "minProperties": 1, "maxProperties": 1},
            "parameter": {**_keys(PARAMETER_KEYS, {"type": {"enum": list(TYPES)}}), "required": ["type"]},
            "resource": _resource(list(types)),
            **{
                name: _or_function({**_shape(kind), "description": describe(name).summary})
                for name, kind in types.items()
            },
        },
    }


def environment_schema() -> Json:
    word = {"type": ["string", "integer"], "minLength": 1}
    words = {"type": "array", "items": word}
    values = {"imports": word, "moved": word, "clouds": word, "ignore": words}
    own = {
        key: {
            "description": doc,
            **({"type": "object", "additionalProperties": values[key]} if key in values else words),
        }
        for key, (_, doc) in directives.KEYS.items()
    }
    own["health_timeout"] = {
        "description": own["health_timeout"]["description"],
        "type": "number",
        "exclusiveMinimum": 0,
    }
    login = _keys(tuple(directives.SshLogin.fields), _ssh_settings())
    own["ssh"] = {**_named({**login, "type": ["object", "null"]}), "description": own["ssh"]["description"]}
    seconds = {"type": "integer", "minimum": 1, "description": own["deployment_timeout"]["description"]}
    own["deployment_timeout"] = seconds
    sections: Json = {
        name: {"type": ["object" if kind is dict else "array", "null"]}
        for name, kind in environment.SECTIONS.items()
    }
    sections["parameter_merge_strategies"] = _named({"enum": list(environment.STRATEGIES)})
    sections[directives.SECTION] = {**_keys(tuple(own), own), "type": ["object", "null"]}
    return {"$schema": DRAFT, "title": "Heat environment", **_keys(tuple(sections), sections)}


def _ssh_settings() -> Json:
    fields = directives.SshLogin.fields
    return {name: {**SCALARS[field.spec.base], "description": notes(field)} for name, field in fields.items()}


def _keys(allowed: tuple[str, ...], schemas: Json) -> Json:
    properties = {key: schemas.get(key, {}) for key in allowed}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _named(schema: Json) -> Json:
    return {"type": ["object", "null"], "additionalProperties": schema}


def _resource(names: list[str]) -> Json:
    known = {
        # Any other text may be a template's file, or an alias from an environment.
        "type": {"anyOf": [{"enum": names}, {"type": "string"}]},
        "depends_on": {"type": ["string", "array", "null"]},
    }
    by_type = [
        {
            "if": {"properties": {"type": {"const": name}}},
            "then": {"properties": {"properties": {"$ref": f"#/definitions/{name}"}}},
        }
        for name in names
    ]
    return {**_keys(RESOURCE_KEYS, known), "required": ["type"], "allOf": by_type}


def _or_function(schema: Json) -> Json:
    return {"anyOf": [schema, FUNCTION, NULL]}


def _shape(shape: type[Shape]) -> Json:
    schema: Json = {
        "type": "object",
        "properties": {name: _field(field, name) for name, field in shape.spellings.items()},
        "additionalProperties": shape.open_ended,
    }
    required = [field for field in shape.fields.values() if field.required]
    if plain := [field.name for field in required if not field.aliases]:
        schema["required"] = plain
    if spelt := [(field.name, *field.aliases) for field in required if field.aliases]:
        schema["allOf"] = [{"anyOf": [{"required": [name]} for name in names]} for names in spelt]
    return schema


def _field(field: Field, spelling: str) -> Json:
    schema: dict[str, Any] = {**_value(field, field.spec), "description": notes(field)}
    if field.default not in (UNSET, GENERATED):
        schema["default"] = field.default
    if spelling != field.name:
        schema["deprecationMessage"] = f"An old name for {field.name}."
    return schema


def _value(field: Field, spec: Spec) -> Json:
    if spec.shape:
        return _or_function(_shape(spec.shape))
    if spec.item:
        inner = _value(field, spec.item)
        whole = (
            {"type": "array", "items": inner}
            if spec.base is list
            else {"type": "object", "additionalProperties": inner}
        )
        return {"anyOf": [whole, {"const": ""}, FUNCTION, NULL]}
    if field.choices:
        spelt = [str(choice) for choice in field.choices if not isinstance(choice, str)]
        return _or_function({"enum": [*field.choices, *spelt]})
    return _or_function(SCALARS[spec.base]) if spec.base in SCALARS else {}
