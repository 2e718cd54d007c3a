"""From an object's body to the properties that a person would have written."""

import re
from contextlib import suppress
from typing import Any

from hotplate.cloud.lookup import is_uuid
from hotplate.hot.catalog import EVERY_FUNCTION
from hotplate.model.coerce import Coercion, convert, map_references
from hotplate.model.contents import CHOSEN, Contents
from hotplate.model.fields import GENERATED, UNSET, Effect, Field, Kind, Spec
from hotplate.model.scrub import has_password
from hotplate.model.values import Json, Path, leaves, map_leaves, reveal
from .found import Found, Index, Reference

# An id in one of these is a remark, and no reference.
FREE_TEXT = ("name", "description", "tags", "metadata", "value_specs")
_SECRET_KEY = re.compile(
    r"passw|passphrase|(pass|pwd?)(\b|_)|secret|token|cred(s|ential)|(private|api|url|access).?key",
    re.IGNORECASE,
)


_SECRET_TEXT = re.compile(
    r"PRIVATE KEY-----|(passw(or)?d|secret|token|api.?key)\W?\s*[=:]\s*\S", re.IGNORECASE
)


def describe(found: Found, contents: Contents, index: Index) -> None:
    """Fill in its properties and what is to be said of them, or else why it cannot be written."""
    found.notes, found.unread = [], []
    found.live.warn = found.notes.append
    values = _read(found, contents)
    secret = [name for name, value in values.items() if _has_password(value)]
    for name in list(values):
        _withhold(found, values, name)
    _drop_faulty(found, values)
    if needed := [name for name in secret if name not in values and found.type.fields[name].required]:
        found.left_out = f"its {', '.join(needed)} may hold a secret, and it cannot be written without"
    found.properties = _with_references(found, values, index)


def _read(found: Found, contents: Contents) -> Json:
    kind, live = found.type, found.live
    live.resource = kind({})
    fields = [field for field in kind.fields.values() if field.effect is not Effect.NONE]
    read = {field.name: live.resource.read_field(field, live) for field in fields if not field.secret}
    read = {name: value for name, value in read.items() if value is not UNSET}
    live.resource = kind(read)
    said, values = found.hooks.captured(live, contents), {}
    for field in sorted(fields, key=_rank):
        name, usual = field.name, found.hooks.usual.get(field.name, UNSET)
        if name in said:
            if said[name] is not None:
                values[name] = _tidied(field.spec, said[name])
        elif usual is CHOSEN:
            continue
        elif name not in read:
            if field.secret or not field.readable or name in kind.readers:
                found.unread.append(name)
        elif not _goes_without_saying(field, read[name], usual, live.target.project_id):
            values[name] = _tidied(field.spec, read[name])
    for name in list(values):
        field = kind.fields[name]
        if field.excludes in values or (field.needs and field.needs not in values):
            del values[name]
    return values


def _rank(field: Field) -> tuple[bool, ...]:
    return field.name != "name", not field.required, field.name in FREE_TEXT[2:], field.spec.base is list


def _goes_without_saying(field: Field, value: Any, usual: Any, project: str) -> bool:
    if value is None or value == "":
        return True
    if field.required:
        return False
    if value == project and field.wire == "project_id":
        return True
    defaults = [each for each in (usual, field.default, field.reset) if each not in (UNSET, GENERATED, None)]
    if not defaults:
        return value is False or value in ([], {})
    normal = field.normal or (lambda same: same)
    return bool(normal(value) == normal(defaults[0]))


def _tidied(spec: Spec, value: Any) -> Any:
    """Of its declared type, and inside a nested map under the template's keys and without defaults."""
    if spec.shape and isinstance(value, dict):
        given = ((field, value.get(name, value.get(field.wire))) for name, field in spec.shape.fields.items())
        return {
            field.name: _tidied(field.spec, item)
            for field, item in given
            if item not in (None, "", [], {}, field.default)
        }
    if spec.item and isinstance(value, list):
        return [_tidied(spec.item, item) for item in value]
    with suppress(ValueError):  # the check that follows tells of it
        return convert(spec.base, value)
    return value


def _withhold(found: Found, values: Json, name: str) -> None:
    """A map is written whole or not at all, since an apply would remove the keys that it lacks."""
    field, value = found.type.fields[name], values[name]
    entries = value if field.spec.base is dict and isinstance(value, dict) else {}
    keys = [key for key, item in entries.items() if _SECRET_KEY.search(key) or _has_password(item)]
    if keys and field.shared:
        found.notes.append(f"{name} is written without {', '.join(keys)}, which may be secret")
        value = values[name] = entries = {key: item for key, item in entries.items() if key not in keys}
        if not value:
            del values[name]
    elif keys or _has_password(value):
        found.notes.append(f"{name} is not written, since {', '.join(keys) or 'it'} may be secret")
        del values[name]
    if name in values and len(entries) == 1 and (key := next(iter(entries))) in EVERY_FUNCTION:
        found.notes.append(f"{name} is not written, since its key {key} would be taken for a function")
        del values[name]


def _has_password(value: Any) -> bool:
    texts = (leaf for leaf in leaves(value) if isinstance(leaf, str))
    return any(has_password(text) or _SECRET_TEXT.search(text) for text in texts)


def _drop_faulty(found: Found, values: Json) -> None:
    """A cloud can hold what no template may say. Leaves the object's `resource` with its defaults filled in."""
    while True:
        coercion = Coercion()
        found.live.resource = found.type(reveal(coercion.shape(found.type, values)))
        complaint = next(iter(coercion.complaints or found.live.resource.check()), None)
        if complaint is None:
            return
        name = str(complaint.path[0]) if complaint.path else ""
        if name not in values or found.type.fields[name].required:
            lacking = [each for each in found.unread if found.type.fields[each].required]
            why = f"its {', '.join(lacking)} cannot be read" if lacking else None
            found.left_out = why or f"no template can say it: {complaint}"
            return
        found.notes.append(f"{name} is not written, since no template can say it: {complaint}")
        del values[name]


def _with_references(found: Found, values: Json, index: Index) -> Json:
    def declared(kind: Kind, text: str, path: Path) -> Reference:
        name = [key for key in path if isinstance(key, str)][-1]
        return Reference(kind, text, needs_id=name.endswith(("id", "ref")))

    def undeclared(leaf: Any) -> Any:
        """Such as a server group's id among scheduler hints."""
        other = index.by_id.get(leaf) if isinstance(leaf, str) and (is_uuid(leaf) or "://" in leaf) else None
        kind = other.type.kind if other and other is not found else None
        return Reference(kind, leaf, needs_id=True) if kind else leaf

    return {
        name: value if name in FREE_TEXT else map_leaves(value, undeclared)
        for name, value in map_references(found.type, values, declared).items()
    }
