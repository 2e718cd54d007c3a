"""Every type that a template can name, described from its declaration."""

import inspect
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from hotplate import hot
from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, closest
from hotplate.model.fields import GENERATED, UNSET, Effect, Field, Shape, Spec
from hotplate.model.resource import Resource
from .. import type_index
from ..catalog import functions_of
from ..template import CONDITIONS_SINCE, VERSIONS
from .examples import example_template

TYPE_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "list", dict: "map"}


@dataclass(frozen=True)
class PropertyInfo:
    name: str  # a key inside another property follows it after a dot
    type: str
    change: str  # what changing it does; empty for a key inside another, and for a mere setting
    required: bool
    default: Any
    notes: str


@dataclass(frozen=True)
class TypeInfo:
    name: str
    summary: str
    description: str
    holds: str | None
    properties: list[PropertyInfo]
    attributes: dict[str, str]
    example: str  # a whole template


@dataclass(frozen=True)
class VersionInfo:
    date: str
    functions: dict[str, str]  # what each takes
    condition_functions: dict[str, str]


@cache
def declarations() -> dict[str, type[Shape]]:
    resources = {name: kind for name, kind in type_index.all_types().items() if name.count("::") > 1}
    return dict(sorted({**resources, **hot.SCOPE_TYPES}.items()))


def describe(name: str) -> TypeInfo:
    """`name` may leave out its start, as in Nova::Server or Server, where that is unambiguous."""
    known = declarations()
    matches = (
        [name] if name in known else [full for full in known if full.lower().endswith(f"::{name.lower()}")]
    )
    if len(matches) != 1:
        hint = f"it could be {' or '.join(matches)}" if matches else closest(name, known)
        raise InputError(f"there is no type '{name}'", hint=hint or "`hotplate types` lists them")
    return _describe(matches[0], known[matches[0]])


def describe_all() -> list[TypeInfo]:
    return [_describe(name, kind) for name, kind in declarations().items()]


def _describe(name: str, kind: Any) -> TypeInfo:
    doc = inspect.getdoc(kind) or ""
    is_resource = issubclass(kind, Resource)
    attributes = (
        {key: entry.doc for key, entry in kind.attributes.items()} if is_resource else dict(kind.exposes)
    )
    return TypeInfo(
        name,
        _one_line(doc.partition("\n\n")[0]).partition(". ")[0].removesuffix(".") + ".",
        doc,
        kind.holds if is_resource else None,
        list(_properties(kind)),
        {key: _one_line(text) for key, text in sorted(attributes.items())},
        example_template(name, declarations()),
    )


def _properties(shape: type[Shape], prefix: str = "") -> Iterator[PropertyInfo]:
    for name, field in shape.fields.items():
        effect = "" if prefix or field.effect is Effect.NONE else field.effect.name.lower()
        change = "refused" if field.refusal else effect
        default = None if field.default in (UNSET, GENERATED) else field.default
        yield PropertyInfo(
            prefix + name, type_name(field.spec), change, field.required, default, notes(field)
        )
        if not field.refusal and (inner := (field.spec.item or field.spec).shape):
            yield from _properties(inner, f"{prefix}{name}.")


def type_name(spec: Spec) -> str:
    name = "map" if spec.shape else TYPE_NAMES.get(spec.base, "any")
    return f"{name} of {type_name(spec.item)}s" if spec.item and spec.item.base is not object else name


def notes(field: Field) -> str:
    if field.refusal:
        return f"Not supported: {field.refusal.removesuffix('.')}."
    required = f"Required without `{field.unless}`." if field.unless else "Required." * field.required
    sentences = [required, _one_line(field.doc)]
    if field.refers:
        sentences.append(f"{field.refers.name[0].upper()}{field.refers.name[1:]}, by name or id.")
    if field.choices:
        sentences.append(f"One of {', '.join(map(str, field.choices))}.")
    if field.default is GENERATED:
        sentences.append("Generated if left out.")
    elif field.default not in (UNSET, None, [], {}, ""):
        sentences.append(
            f"Default: {field.default if isinstance(field.default, str) else json.dumps(field.default)}."
        )
    if field.secret:
        sentences.append("Secret.")
    if field.aliases:
        sentences.append(f"Also written {', '.join(field.aliases)}.")
    return " ".join(filter(None, sentences))


def _one_line(text: str) -> str:
    return " ".join(text.split())


def template_versions() -> dict[str, VersionInfo]:
    """By each spelling of `heat_template_version`."""

    def usages(date: str, in_condition: bool) -> dict[str, str]:
        return {name: each.usage for name, each in functions_of(date, in_condition).items()}

    return {
        spelling: VersionInfo(
            date, usages(date, False), usages(date, True) if date >= CONDITIONS_SINCE else {}
        )
        for spelling, date in VERSIONS.items()
    }
