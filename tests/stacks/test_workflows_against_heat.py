"""Mistral and Zaqar: what real Heat makes of a template, and what Hotplate does."""

import json

import pytest
import yaml

from hotplate.hot import type_index
from tests.services.mistral.helpers import GREET, decoded, executions, external, spec_of, workflow
from tests.services.zaqar.helpers import HOOKS, queues, request_of, subscriptions
from tests.stacks.heat import template
from tests.support.world import ROOT, actions, attr, ref, resource

FIRST = {**GREET, "on_success": ["each"], "publish": {"a": 1}, "policies": {"timeout": 60}}
EACH = {"name": "each", "action": "std.noop", "with_items": "n in [1, 2]", "concurrency": 1, "join": "all"}
WHO = {"who": "me"}
START = {"queue_name": ref("queue"), "workflow_id": ref("create"), "input": WHO}
RESOURCES = {
    "create": workflow(
        name="flow",
        description="d",
        tags=["t"],
        input=WHO,
        output={"resource_id": "<% $.who %>"},
        tasks=[FIRST, EACH],
        task_defaults={"retry": {"count": 1, "delay": 1}},
    ),
    "outside": external("CREATE", input=WHO),
    "cron": resource(
        "Mistral::CronTrigger",
        name="cron",
        workflow={"name": ref("create"), "input": WHO},
        first_time="2090-01-31 12:00",
        pattern="0 3 * * *",
        count=2,
    ),
    "queue": resource("Zaqar::Queue", name="jobs", metadata={"a": 1}),
    "hook": resource("Zaqar::Subscription", queue_name=ref("queue"), subscriber=HOOKS[0], options={"a": "b"}),
    "trigger": resource("Zaqar::MistralTrigger", params={"env": {"a": 1}}, **START),
}
VALUES = {
    **{address: ref(address) for address in ("create", "outside", "cron", "queue")},
    **{name: attr("cron", name) for name in ("next_execution_time", "remaining_executions")},
    **{name: attr("queue", name) for name in ("queue_id", "href")},
    "data": attr("create", "data"),
    "output": attr("outside", "output"),
}
OUTPUTS = {name: {"value": value} for name, value in VALUES.items()}


@pytest.mark.real
def test_each_property_and_attribute_of_heats_is_ours(lab_world):
    def assert_has(shape, schemata, where):
        assert schemata.keys() <= shape.fields.keys(), where
        for name, schema in schemata.items():
            spec, inner = shape.fields[name].spec, schema.get("schema", {})
            if inner := inner["*"].get("schema") if "*" in inner else inner:
                assert_has(spec.shape or spec.item.shape, inner, name)

    for name in (each["type"] for each in RESOURCES.values()):
        heats, ours = lab_world.api.get("heat", f"resource_types/{name}"), type_index.find_type(name)
        assert_has(ours, heats["properties"], name)
        assert heats["attributes"].keys() <= ours.attributes.keys(), name


def look(api):
    def own(values):
        return {key: value for key, value in values.items() if not key.startswith(("hotplate_", "trust_id"))}

    hook, trigger = sorted(subscriptions(api), key=lambda body: body["subscriber"])
    cron = decoded(api.one("workflow", "cron_triggers/cron"))
    return {
        "workflow": spec_of(api.one("workflow", "workflows/flow")),
        "cron": [cron[key] for key in ("workflow_name", "workflow_input", "pattern", "first_execution_time")],
        "queue": own(queues(api)["jobs"]["metadata"]),
        "hook": (hook["subscriber"], hook["ttl"], own(hook["options"])),
        "trigger": (trigger["subscriber"], trigger["ttl"], request_of(trigger)),
    }


@pytest.mark.exhaustive
def test_heats_stack_is_adopted_and_then_made_alike(lab_world, in_heat):
    world, stack = lab_world, lab_world.stack("new")
    world.api.put("message", "queues/jobs")  # Heat fails to make a queue that has metadata
    kept = {address: {**RESOURCES[address], "deletion_policy": "Retain"} for address in ("hook", "trigger")}
    heat = in_heat(template(RESOURCES | kept, outputs=OUTPUTS))
    original, told = look(world.api), heat.outputs()
    told["output"] = json.loads(told["output"])  # Heat calls it a map, and gives text
    told["href"] = told["href"] or f"{world.api.roots['message']}/queues/jobs"  # it fails to work this out
    ran = world.cli("adopt", "new", "--from-heat", "old", "--yes", "--os-cloud", world.cloud)
    assert ran.code == 0, ran.out + ran.err
    file = world.template(RESOURCES, outputs=OUTPUTS)
    assert actions(stack.apply(file)) == dict.fromkeys(kept, "update") and stack.outputs() == told
    ran = world.cli("release", "old", "--yes", "--os-cloud", world.cloud)
    assert ran.code == 0, ran.out + ran.err
    assert look(world.api) == original and len(executions(world.api)) == 1
    stack.destroy()
    stack.apply(file)
    assert look(world.api) == original and stack.outputs() == told
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive
def test_what_heats_update_would_harm_is_not_released(lab_world, in_heat):
    world, flow = lab_world, workflow()
    resources = {"create": flow, "update": flow, "outside": external("CREATE", "UPDATE")}
    heat = in_heat(template(resources | {"queue": resource("Zaqar::Queue"), "hook": RESOURCES["hook"]}))
    assert world.cli("adopt", "new", "--from-heat", "old", "--yes", "--os-cloud", world.cloud).code == 0
    ran = world.cli("release", "old", "--yes", "--os-cloud", world.cloud)
    assert "would run its UPDATE workflow" in ran.err and "overwrites the options" in ran.err
    assert "no release can free it" in ran.err and "again" not in ran.err
    assert heat.state()["stack_status"] == "CREATE_COMPLETE" and len(executions(world.api)) == 1


@pytest.mark.exhaustive
def test_a_queue_that_was_never_used_keeps_heats_name(lab_world, in_heat):
    world, resources = lab_world, {"queue": resource("Zaqar::Queue")}
    name = in_heat(template(resources)).id_of("queue")
    assert queues(world.api) == {}
    assert world.cli("adopt", "new", "--from-heat", "old", "--yes", "--os-cloud", world.cloud).code == 0
    assert not world.stack("new").apply(world.template(resources)).changes
    assert world.cli("release", "old", "--yes", "--os-cloud", world.cloud).code == 0
    assert list(queues(world.api)) == [name] and "hotplate_marker" in queues(world.api)[name]["metadata"]


@pytest.mark.exhaustive
def test_heat_takes_the_manuals_schedule(lab_world, in_heat):
    text = (ROOT / "docs/workflows.md").read_text().split("```yaml\n")[1].partition("```")[0]
    in_heat(template(yaml.safe_load(text)["resources"]))
    [trigger] = lab_world.api.list("workflow", "cron_triggers")
    assert decoded(trigger)["workflow_input"] == {"days": 30}
