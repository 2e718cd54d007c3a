from tests.services.mistral.helpers import GREET, define, spec_of, workflow
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref

AT = at("workflow", "workflows")
FIRST = {**GREET, "on_success": [{"call": "<% $.who %>"}], "keep_result": False, "policies": {"timeout": 9}}
CALL = {"name": "call", "workflow": ref("inner"), "join": "1", "publish": {}}


def fetch(probe):
    body = AT(probe)
    return body and spec_of(body)


def tamper(probe):
    spec = {"type": "direct", "tags": AT(probe)["tags"], "tasks": {"other": {"action": "std.noop"}}}
    define(probe.api, probe.id, spec, "PUT")


SCENARIO = Scenario(
    "OS::Mistral::Workflow",
    {"type": "direct", "tasks": [GREET], "tags": ["a"], "description": "grüßt"},
    around={"inner": workflow()},
    fetch=fetch,
    remove=AT.remove,
    expect={"description": "grüßt", "tags": ["a"], "tasks": {"greet": {"action": "std.echo output='hello'"}}},
    updates=[
        Update(
            {
                "tasks": [FIRST, CALL],
                "input": {"who": "me"},
                "output": {"to": "<% $.who %>"},
                "task_defaults": {"wait_before": 1},
                "tags": None,
            },
            "update",
            {
                "input": ["who"],
                "tags": [],
                "task-defaults": {"wait-before": 1},
                "tasks": {"greet": {"keep-result": False, "timeout": 9}, "call": {"join": 1}},
            },
        ),
        Update({"name": "{unique}", "task_defaults": None}, "replace", {"output": {"to": "<% $.who %>"}}),
    ],
    tamper=tamper,
)
