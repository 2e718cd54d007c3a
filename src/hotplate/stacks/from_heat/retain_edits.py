"""The edits to a template that make Heat keep every object when its stack is deleted."""

import copy
import json
import re
from typing import Any

from hotplate.files import HOT, parse_yaml, plain
from hotplate.model.values import Json
from .heat import HeatStack

# A member that waited for a later batch would be updated with its old definition.
ALL_AT_ONCE = 100_000


def _spelling(template: Json) -> tuple[str, str]:
    """Heat writes some of its groups' own templates in the CloudFormation style."""
    return (
        ("resources", "deletion_policy")
        if "heat_template_version" in template
        else ("Resources", "DeletionPolicy")
    )


def retaining(stack: HeatStack, template: Json) -> Json:
    """Retain on each leaf. On a nested stack it would leave a hidden stack behind that still owns its objects."""
    edited = copy.deepcopy(template)
    section, policy = _spelling(edited)
    for resource in stack.resources:
        definition = edited.get(section, {}).get(resource.name, {})
        if resource.nested:
            definition.pop(policy, None)
        else:
            definition[policy] = "Retain"
            if resource.type == "OS::Glance::WebImage":
                _respell_tags(definition.setdefault("properties", {}))
    return calmed(edited)


def _respell_tags(properties: Json) -> None:
    """Heat 27 crashes updating such an image unless a property differs. These differ, and mean the same tags."""
    tags = properties.pop("tags", None)
    if tags != []:
        properties["tags"] = [*tags, tags[0]] if isinstance(tags, list) else tags or []


def not_retained(stack: HeatStack, template: Json) -> list[str]:
    section, policy = _spelling(template)
    return [
        resource.address
        for resource in stack.resources
        if (template.get(section, {}).get(resource.name, {}).get(policy) == "Retain") == bool(resource.nested)
    ]


def calmed(template: Json) -> Json:
    """Switch off what makes Heat replace an object in an update that changes nothing."""
    for definition in (template.get("resources") or {}).values():
        _calm(definition)
    return template


def _calm(definition: Any) -> None:
    properties = definition.get("properties") if isinstance(definition, dict) else None
    if not isinstance(properties, dict):
        return
    kind = definition.get("type")
    if kind == "OS::Nova::Server" and "user_data" in properties:
        properties["user_data_update_policy"] = "IGNORE"  # it may read an attribute that has changed since
    elif kind == "OS::Neutron::Port" and "replacement_policy" in properties:
        properties["replacement_policy"] = "AUTO"
    elif re.fullmatch(r"OS::Heat::(Software|Structured)Deployment(Group|s)?", str(kind)):
        # Any edit would run UPDATE in the guest. A component has actions of its own, so the config goes too.
        properties["actions"] = []
        properties.pop("config", None)
        definition.pop("update_policy", None)
    elif kind == "OS::Heat::ResourceGroup":
        definition.pop("update_policy", None)
        _calm(properties.get("resource_def"))
    elif kind == "OS::Heat::AutoScalingGroup":
        # To keep members in service Heat would add one and then delete the oldest, which no guard stops.
        properties["rolling_updates"] = {"min_in_service": 0, "max_batch_size": ALL_AT_ONCE, "pause_time": 0}
        properties.pop("desired_capacity", None)  # or it would shrink a group that has been scaled out
        _calm(properties.get("resource"))


def calmed_files(files: Json, stack: HeatStack, environment: Json) -> Json:
    """The nested templates that need it. An update of the root passes through them before they get their own."""
    used = {resource.type for resource in stack.all_resources() if resource.nested}
    used |= {name for name in files if json.dumps(name) in json.dumps(environment.get("resource_registry"))}
    changed = {}
    for name in used & files.keys():
        template = plain(parse_yaml(files[name], name, HOT))
        if isinstance(template, dict) and template != (edited := calmed(copy.deepcopy(template))):
            changed[name] = json.dumps(edited)
    return changed


def guard(levels: int) -> Json:
    """An environment that makes a replacement fail the update. Each "*" covers one level of nesting."""
    entry: Json = {}
    for _ in range(levels):
        entry = {"*": {"restricted_actions": "replace", **entry}}
    return {"resource_registry": {"resources": entry}}


def drop_guard(entries: Json) -> None:
    """It stays in Heat's environment after a release that stopped, and is no wish of the stack's owner."""
    if isinstance(everything := entries.get("*"), dict):
        drop_guard(everything)
        if everything.get("restricted_actions") in ("replace", ["replace"]):
            del everything["restricted_actions"]
        if not everything:
            del entries["*"]
