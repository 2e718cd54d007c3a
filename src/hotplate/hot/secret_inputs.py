"""Secrets that are written in a stack's files, also in a part that is switched off and so is in no graph."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from hotplate.model.errors import InputError
from . import type_index
from .source import Source


def has_written_secret(source: Source) -> bool:
    documents = list(_documents(source))
    hidden = {str(name) for document in documents for name in _listed(document, "encrypted_param_names")}
    given = list(source.parameters.items())
    for document in documents:
        if "heat_template_version" not in document:
            given += [*_entries(document, "parameters"), *_entries(document, "parameter_defaults")]
            continue
        for name, declared in _entries(document, "parameters"):
            if _is_hidden(declared):
                hidden.add(name)
                given.append((name, declared.get("default")))
        for definition in _definitions(document.get("resources")):
            texts = [entry for entry in _entries(definition, "properties") if isinstance(entry[1], str)]
            kind = type_index.find_type(definition["type"]) if definition["type"].startswith("OS::") else None
            if kind is None:
                given += texts
            elif any(text and name in kind.fields and kind.fields[name].secret for name, text in texts):
                return True
    return any(name in hidden and value not in (None, "", [], {}) for name, value in given)


def secret_names(source: Source) -> set[str]:
    """The keys under which its files may hold a secret: hidden parameters, and secret properties."""
    names: set[str] = set()
    for document in _documents(source):
        names.update(map(str, _listed(document, "encrypted_param_names")))
        if "heat_template_version" in document:
            names.update(name for name, declared in _entries(document, "parameters") if _is_hidden(declared))
        for definition in _definitions(document.get("resources")):
            kind = type_index.find_type(definition["type"]) if definition["type"].startswith("OS::") else None
            names.update(name for name, field in (kind.spellings if kind else {}).items() if field.secret)
    return names


def declared_names(source: Source) -> set[str]:
    """The parameters of all its templates."""
    templates = (document for document in _documents(source) if "heat_template_version" in document)
    return {str(name) for template in templates for name, _ in _entries(template, "parameters")}


def _is_hidden(declared: Any) -> bool:
    return isinstance(declared, dict) and str(declared.get("hidden")).lower() == "true"


def _documents(source: Source) -> Iterator[dict[str, Any]]:
    for name, text in source.files.items():
        if name in source.environments or "heat_template_version" in text:
            with suppress(InputError):
                if isinstance(document := source.document(name)[0], dict):
                    yield document


def _entries(document: dict[str, Any], key: str) -> list[tuple[str, Any]]:
    return list(section.items()) if isinstance(section := document.get(key), dict) else []


def _listed(document: dict[str, Any], key: str) -> list[Any]:
    return section if isinstance(section := document.get(key), list) else []


def _definitions(value: Any) -> Iterator[dict[str, Any]]:
    """With those of groups' members."""
    if isinstance(value, dict):
        if isinstance(value.get("type"), str):
            yield value
        for inner in value.values():
            yield from _definitions(inner)
