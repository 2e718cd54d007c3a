import pytest

from hotplate import HotplateError
from hotplate.services.mistral import cron_trigger
from tests.services.mistral.helpers import GREET, define, executions, external, spec_of, workflow
from tests.support.api import eventually
from tests.support.world import actions, attr, ref, resource

NOOP = {"tasks": {"rest": {"action": "std.noop"}}}


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"tasks": [{"name": "a"}]}, "either 'action' or 'workflow' is required"),
        ({"tasks": [GREET, GREET]}, r"tasks\[1\].name: an earlier task is named 'greet' too"),
        ({"tasks": [{**GREET, "on_error": [{"gret": "<% true %>"}]}]}, "there is no task 'gret'"),
        ({"task_defaults": {"on_error": ["tidy"]}}, "there is no task 'tidy'"),
        ({"tasks": [{**GREET, "requires": ["greet"]}]}, "only for a workflow of type reverse"),
        ({"tasks": [{**GREET, "concurrency": 2}]}, "'concurrency' needs 'with_items'"),
        ({"tasks": [{**GREET, "timeout": 1, "policies": {"timeout": 2}}]}, "under 'policies' too"),
        ({"tasks": [{"name": "a", "workflow": "nowhere"}]}, "there is no workflow 'nowhere'"),
        ({"name": "version"}, "Mistral takes no workflow named 'version'"),
        ({"use_request_body_as_input": True}, "is not supported"),
    ],
)
def test_a_faulty_one_is_refused(sandbox_world, properties, message):
    with pytest.raises(HotplateError, match=message):
        sandbox_world.stack().plan(sandbox_world.template({"it": workflow(**properties)}))


def test_what_only_heat_could_use_draws_a_notice(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {
        "it": workflow(type="reverse", params={"task_name": "greet"}),
        "user": resource("Heat::Value", value=[attr("it", "alarm_url")]),
    }
    notices = "\n".join(stack.apply(world.template(resources)).notices)
    assert "its alarm_url is null" in notices and "only Heat's signals would use its params" in notices


@pytest.mark.exhaustive_on_the_lab
def test_an_administrator_leaves_another_projects_namesake_alone(world):
    other, stack = world._root, world.stack(admin=True)
    define(other, world.unique, NOOP)
    [theirs] = other.list("workflow", "workflows", name=world.unique)
    stack.apply(world.template({"it": workflow(name="{unique}")}))
    stack.apply(world.template({"it": workflow(name="{unique}", description="ours")}))
    assert stack.plan().empty
    stack.destroy()
    assert other.list("workflow", "workflows", name=world.unique) == [theirs]
    other.delete("workflow", f"workflows/{theirs['id']}")


@pytest.mark.exhaustive_on_the_lab
def test_one_that_exists_is_refused_and_keeps_the_rest_once_imported(world):
    stack = world.stack()
    define(world.api, "old", {**NOOP, "vars": {"a": 1}})
    file = world.template({"it": workflow(name="old")})
    with pytest.raises(HotplateError, match="a workflow named 'old' already exists"):
        stack.plan(file)
    stack.apply(file, environments=[{"hotplate": {"imports": {"it": "old"}}}])
    spec = spec_of(world.api.one("workflow", "workflows/old"))
    assert (list(spec["tasks"]), spec["vars"]) == (["greet"], {"a": 1})


def test_a_trigger_that_has_run_out_is_not_made_again(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    once = resource(
        "Mistral::CronTrigger", name="once", workflow={"name": ref("flow")}, first_time="2090-01-31 12:00"
    )
    outputs = {"left": {"value": attr("once", "remaining_executions")}}
    stack.apply(world.template({"flow": workflow(), "once": once}, outputs=outputs))
    world.api.delete("workflow", "cron_triggers/once")
    assert actions(stack.plan()) == {"once": "create"}
    monkeypatch.setattr(cron_trigger, "_soon", lambda: cron_trigger._moment("2090-01-31 12:01"))
    assert stack.plan().empty and stack.outputs() == {"left": 0}
    with pytest.raises(HotplateError, match="must be at least a minute ahead"):
        stack.plan(replace=["once"])
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive
def test_mistral_drops_a_trigger_that_has_fired_and_it_stays_spent(lab_world):
    world, stack = lab_world, lab_world.stack()
    once = resource("Mistral::CronTrigger", workflow={"name": ref("flow")}, pattern="* * * * *", count=1)
    stack.apply(world.template({"flow": workflow(), "once": once}))
    eventually(lambda: [body for body in executions(world.api) if body["state"] == "SUCCESS"])
    assert world.api.list("workflow", "cron_triggers") == [] and stack.plan().empty


def nightly(flow, pattern="0 3 * * *", **given):
    start = {"name": flow, "input": given}
    return resource("Mistral::CronTrigger", name="nightly", pattern=pattern, workflow=start)


@pytest.mark.exhaustive_on_the_lab
def test_what_mistral_would_reject_does_not_cost_the_working_trigger(world):
    stack, flow = world.stack(), workflow(input={"days": 1})
    define(world.api, "theirs", {**NOOP, "input": ["days", {"depth": 2}]})
    stack.apply(world.template({"flow": flow, "cron": nightly(ref("flow"), days=1)}))
    before = world.api.one("workflow", "cron_triggers/nightly")["id"]
    for message, resources in [
        ("has no input 'typo'", {"cron": nightly(ref("flow"), days=1, typo=2)}),
        ("needs the input 'days'", {"cron": nightly(ref("flow"))}),
        ("needs the input 'days'", {"cron": nightly("theirs", depth=1)}),
        ("has no input 'days'", {"cron": nightly(ref("flow"), days=2), "flow": workflow(input={"age": 1})}),
        ("has no input 'days'", {"cron": nightly(ref("new"), days=1), "new": workflow()}),
        ("there is no hour 24", {"cron": nightly(ref("flow"), "*/90 24 * * *", days=1)}),
    ]:
        with pytest.raises(HotplateError, match=message):
            stack.apply(world.template({"flow": flow, **resources}))
        assert world.api.one("workflow", "cron_triggers/nightly")["id"] == before
    stack.apply(world.template({"flow": workflow(input={"age": 1}), "cron": nightly(ref("flow"), age=1)}))
    stack.apply(world.template({"flow": flow, "cron": nightly("theirs", days=1)}))
    assert world.api.one("workflow", "cron_triggers/nightly")["workflow_name"] == "theirs"


@pytest.mark.parametrize(
    "starter",
    [
        external("CREATE", input={"typo": 1}),
        resource("Zaqar::MistralTrigger", queue_name="q", workflow_id=ref("create"), input={"typo": 1}),
    ],
)
def test_whatever_starts_a_workflow_must_give_its_input(sandbox_world, starter):
    with pytest.raises(HotplateError, match="has no input 'typo'"):
        sandbox_world.stack().plan(sandbox_world.template({"create": workflow(), "it": starter}))
