"""The text in which Mistral takes and keeps a workflow."""

import json

import yaml

from hotplate.files import HOT, parse_yaml, plain
from hotplate.model.values import Json
from . import tasks

TEXT = {"Content-Type": "text/plain", "Accept": "*/*"}  # it calls its answer text too, though that is JSON
KEYS = ("type", "description", "tags", "input", "output", "tasks", "task_defaults")
SPEC = "(spec)"


def spec_of(body: Json) -> Json:
    """What the definition has under the workflow's name. One that came in a workbook has no version."""
    if SPEC not in body:
        document = plain(parse_yaml(body["definition"], f"workflow {body['name']}", HOT))
        body[SPEC] = next(spec for name, spec in document.items() if name != "version")
    spec: Json = body[SPEC]
    return spec


def properties_of(spec: Json) -> Json:
    """Only the names of the inputs are in a definition."""
    return {
        **dict.fromkeys(KEYS),
        "type": "direct",
        **{key.replace("-", "_"): value for key, value in spec.items()},
        "input": [next(iter(each)) if isinstance(each, dict) else each for each in spec.get("input", ())],
        "tasks": [{"name": name, **tasks.from_language(task)} for name, task in spec["tasks"].items()],
        "task_defaults": tasks.from_language(spec.get("task-defaults", {})) or None,
    }


def text(name: str, properties: Json, base: Json) -> bytes:
    """The definition `base`, with these properties in it."""
    values = {key: properties[key] for key in KEYS if key in properties}
    for key, translate in (("input", list), ("tasks", tasks.by_name), ("task_defaults", tasks.to_language)):
        if values.get(key):
            values[key] = translate(values[key])
    spec = base | {key.replace("_", "-"): value for key, value in values.items()}
    document = {"version": "2.0", name: {key: value for key, value in spec.items() if value}}
    # Through JSON, since a value that occurs twice would become an alias, which Mistral does not read.
    return yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False).encode()


def beyond_templates(spec: Json) -> str | None:
    """What a definition has that the type's properties cannot say."""
    found = properties_of(spec)
    keys = found.keys() - set(KEYS)
    for task in (*found["tasks"], found["task_defaults"] or {}):
        keys |= task.keys() - tasks.Task.fields.keys()
    if any(isinstance(each, dict) for each in spec.get("input", ())):
        keys.add("defaults for its input")
    return f"a template cannot give its {', '.join(sorted(keys))}" if keys else None
