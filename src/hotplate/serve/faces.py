"""What a stack shows of its template, and values as Heat shows them."""

import json
from typing import Any

from hotplate import Secret, Section
from hotplate.model.values import has_secret, map_leaves, reveal

HIDDEN = "******"


def shown(value: Any, *, with_secrets: bool) -> Any:
    if with_secrets:
        return reveal(value)
    return map_leaves(value, lambda leaf: HIDDEN if isinstance(leaf, Secret) else leaf)


def description_of(section: Section) -> str:
    return str(section.template.get("description") or "No description")


def face_of(section: Section) -> dict[str, Any]:
    """It holds no secret."""
    written = section.template.get("outputs") or {}
    texts = {
        name: dict(written.get(name) or {}).get("description")
        for name in section.outputs
        if isinstance(written.get(name), dict)
    }
    return {
        "description": description_of(section),
        "parameters": {name: _parameter(section, name) for name in section.parameters},
        "outputs": {name: texts.get(name) or "No description given" for name in section.outputs},
    }


def _parameter(section: Section, name: str) -> str:
    value = section.parameters[name]
    if has_secret(value):
        return HIDDEN
    declared = (section.template.get("parameters") or {}).get(name)
    if isinstance(value, list) and isinstance(declared, dict) and declared.get("type") != "json":
        return ",".join(map(str, value))
    return json.dumps(value) if isinstance(value, dict | list) else "" if value is None else str(value)
