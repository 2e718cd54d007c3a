"""The template, files and environment of a request, and those that a stack has."""

from collections.abc import Iterable
from typing import Any

from hotplate import Bundle, InputError, StoredInputs
from hotplate.files import HOT, parse_yaml, plain
from ..faces import HIDDEN, face_of, shown
from ..web.calls import Call, Json, Refusal, route
from .places import STACK, Place, located, name_of

UNSUPPORTED = {
    "files_container": "send the files in the request",
    "adopt_stack_data": "`hotplate adopt` takes a stack over from Heat",
}


def bundle_of(call: Call) -> Bundle:
    call.bundle = call.bundle or _bundle(call)
    return call.bundle


def _bundle(call: Call) -> Bundle:
    for name, instead in UNSUPPORTED.items():
        if call.body.get(name):
            raise Refusal(400, f"{name} is not supported: {instead}", "NotSupported")
    files, names = call.field("files", dict) or {}, _texts(call, "environment_files")
    if odd := [name for name, text in files.items() if not isinstance(text, str | dict)]:
        raise Refusal(400, f"the file {odd[0]} must be text")
    template = call.field("template", str, dict) or None
    bundle = Bundle(
        template,
        files,
        None
        if names
        else call.field("environment", str, dict),  # which is then the client's own merge of them
        names,
        None if template else call.field("template_url", str) or None,
        amends=call.method == "PATCH",
        clears=_texts(call, "clear_parameters"),
    )
    if not (bundle.has_template or bundle.amends):
        raise Refusal(400, "No template specified")
    return bundle


def parameters_of(call: Call) -> Json:
    return dict(call.field("parameters", dict) or {})


def _texts(call: Call, name: str) -> list[str]:
    if not all(isinstance(each, str) for each in call.field(name, list) or ()):
        raise Refusal(400, f"{name} must be a list of texts")
    return list(call.field(name, list) or ())


def tags_of(call: Call) -> list[str] | None:
    if (given := call.field("tags", str, list)) is None:
        return None
    tags = given.split(",") if isinstance(given, str) else _texts(call, "tags")
    if len(tags) > 100 or any("," in tag or len(tag) > 80 for tag in tags):
        raise Refusal(400, "a stack can have 100 tags, each with no comma and at most 80 characters")
    return list(dict.fromkeys(tag.strip() for tag in tags if tag.strip()))


def parsed(text: str) -> Any:
    try:
        return plain(parse_yaml(text, "", HOT))
    except InputError:
        return text


def merged_environment(texts: Iterable[str], parameters: Json) -> Json:
    """As Heat shows it."""
    whole: Json = {
        "parameters": {},
        "parameter_defaults": {},
        "resource_registry": {"resources": {}},
        "event_sinks": [],
    }
    for document in map(parsed, texts):
        for name, section in document.items() if isinstance(document, dict) else ():
            if section and name.startswith("parameter") and isinstance(section, dict):
                whole[name] = {**whole.get(name, {}), **section}
            elif section:
                whole[name] = _deeply(whole.get(name), section)
    return {**whole, "parameters": {**whole["parameters"], **parameters}}


def _deeply(old: Any, new: Any) -> Any:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**old, **{key: _deeply(old.get(key), value) for key, value in new.items()}}


def _stored(place: Place, *, reveal: bool) -> StoredInputs:
    return place.stack.inputs(reveal=reveal) if place.is_stored else StoredInputs("", (), {"": "{}"}, {}, {})


@route("GET", STACK + "/template")
def template(call: Call) -> Any:
    place = located(call)
    stored = _stored(place, reveal=call.sees_secrets)
    if not place.nested:
        return parsed(stored.files[stored.template])
    outline = place.outline()
    if (file := place.section(outline).file) and file in stored.files:
        return parsed(stored.files[file])
    members = (part for address, part in outline.parts.items() if place.depth_of(address) == 0)
    resources = {
        name_of(part.address): {"type": part.type, "properties": dict(part.properties)} for part in members
    }
    return {"heat_template_version": "wallaby", "resources": shown(resources, with_secrets=False)}


@route("GET", STACK + "/files")
def files(call: Call) -> Json:
    stored = _stored(located(call), reveal=call.sees_secrets)
    return {
        name: text
        for name, text in stored.files.items()
        if name not in (stored.template, *stored.environments)
    }


@route("GET", STACK + "/environment")
def environment(call: Call) -> Json:
    place = located(call)
    stored = _stored(place, reveal=False)
    given = shown(dict(stored.parameters), with_secrets=False)
    whole = merged_environment((stored.files[name] for name in stored.environments), given)
    if place.nested:
        section = place.section(place.outline())
        whole["parameters"] = {
            name: face_of(section)["parameters"].get(name, HIDDEN) for name in section.given
        }
    return {"encrypted_param_names": [], **whole}
