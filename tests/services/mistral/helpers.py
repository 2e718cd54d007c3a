import json

import yaml

from tests.support.world import ref, resource

GREET = {"name": "greet", "action": "std.echo output='hello'"}


def workflow(**properties):
    return resource("Mistral::Workflow", **{"type": "direct", "tasks": [GREET], **properties})


def external(*actions, **properties):
    """Each action has the workflow at the address of its name in lower case."""
    declared = {action: {"workflow": ref(action.lower())} for action in actions}
    return resource("Mistral::ExternalResource", actions=declared, **properties)


def decoded(body):
    maps = ("workflow_input", "workflow_params", "input", "params", "output")
    return body and body | {key: json.loads(body[key]) for key in maps if body.get(key)}


def spec_of(body):
    """Without the marker."""
    spec = yaml.safe_load(body["definition"])[body["name"]]
    return spec | {"tags": [tag for tag in spec.get("tags", ()) if not tag.startswith("hp1-")]}


def define(api, name, spec, method="POST"):
    text = yaml.safe_dump({"version": "2.0", name: spec})
    path = "workflows" if method == "POST" else f"workflows/{name}"
    api.call(method, "workflow", path, data=text, headers={"Content-Type": "text/plain"})


def executions(api):
    return [decoded(body) for body in api.list("workflow", "executions")]
