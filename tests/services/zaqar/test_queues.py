import pytest

from hotplate import HotplateError
from tests.services.mistral.helpers import define, executions, workflow
from tests.services.zaqar.helpers import HOOKS, QUEUE, queues, subscriptions
from tests.stacks.capture.helpers import captured, left_behind, take_over
from tests.support.api import eventually
from tests.support.world import attr, ref, resource


def trigger(**properties):
    return resource("Zaqar::MistralTrigger", queue_name=ref("queue"), workflow_id=ref("flow"), **properties)


@pytest.mark.real
def test_a_message_starts_the_workflow(lab_world):
    world, stack = lab_world, lab_world.stack()
    flow = workflow(input={"who": None}, output={"said": "<% $.who %>: <% env().notification.body %>"})
    resources = {**QUEUE, "flow": flow, "trigger": trigger(input={"who": "alarm"})}
    stack.apply(world.template(resources, outputs={"runs": {"value": attr("flow", "executions")}}))
    world.api.post("message", "queues/jobs/messages", {"messages": [{"body": "down", "ttl": 60}]})
    eventually(lambda: [body for body in executions(world.api) if body["state"] in ("SUCCESS", "ERROR")])
    assert [run["output"] for run in stack.outputs()["runs"]] == [{"said": "alarm: down"}]
    assert stack.plan().empty


def test_losing_a_queue_needs_consent(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(QUEUE))
    for resources in (
        {"queue": resource("Zaqar::Queue", name="other")},
        {"v": resource("Heat::Value", value=1)},
    ):
        with pytest.raises(HotplateError, match="its messages"):
            stack.apply(world.template(resources))
        assert list(queues(world.api)) == ["jobs"]


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize("is_late", [False, True])
def test_someone_elses_queue_and_subscription_are_not_taken(world, is_late):
    """Zaqar answers a second create of either with success."""
    listener = resource("Zaqar::Subscription", queue_name="jobs", subscriber=HOOKS[0])
    intrusions = {
        "a queue named 'jobs' already exists": (QUEUE, "PUT", "queues/jobs", None),
        "has that subscriber": (
            {"it": listener},
            "POST",
            "queues/jobs/subscriptions",
            {"subscriber": HOOKS[0]},
        ),
    }
    for number, (message, (resources, method, path, body)) in enumerate(intrusions.items()):

        def intrude(plan=None, method=method, path=path, body=body):
            world.api.call(method, "message", path, json=body)

        if not is_late:
            intrude()
        with pytest.raises(HotplateError, match=message):
            world.stack(f"s{number}").apply(world.template(resources), on_plan=intrude)
    assert "hotplate_marker" not in queues(world.api)["jobs"]["metadata"]
    assert [body["options"] for body in subscriptions(world.api)] == [{}]


def test_a_queue_takes_one_trigger(sandbox_world):
    resources = {**QUEUE, "flow": workflow(), "a": trigger(), "b": trigger(input={"x": 1})}
    with pytest.raises(HotplateError, match="subscriber"):
        sandbox_world.stack().plan(sandbox_world.template(resources))


def test_many_queues_and_one_with_no_metadata_are_all_found(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.api.put("message", "queues/zzz")
    group = resource("Heat::ResourceGroup", count=21, resource_def={"type": "OS::Zaqar::Queue"})
    file = world.template({"many": group, "bare": resource("Zaqar::Queue", name="zzz")})
    stack.apply(file, environments=[{"hotplate": {"imports": {"bare": "zzz"}}}])
    assert "hotplate_marker" in world.api.get("message", "queues/zzz") and stack.plan().empty
    stack.destroy()
    assert queues(world.api) == {}


@pytest.mark.exhaustive_on_the_lab
def test_it_is_all_captured_and_taken_over_as_it_is(world):
    cron = resource("Mistral::CronTrigger", name="c", workflow={"name": ref("flow")}, pattern="0 3 1 1 *")
    resources = {
        "queue": resource("Zaqar::Queue", name="jobs", metadata={"team": "blue"}),
        "flow": workflow(name="flow"),
        "hook": resource("Zaqar::Subscription", queue_name=ref("queue"), subscriber=HOOKS[0]),
        "trigger": trigger(),
    }
    left_behind(world, resources | {"cron": cron})
    define(world.api, "rich", {"vars": {"a": 1}, "tasks": {"rest": {"action": "std.noop"}}})
    made, template = captured(world)
    found = {each["type"]: each["properties"] for each in template["resources"].values()}
    assert len(template["resources"]) == len(found) == 5
    assert found["OS::Zaqar::Queue"] == resources["queue"]["properties"]
    assert found["OS::Mistral::Workflow"] == resources["flow"]["properties"]
    assert found["OS::Zaqar::MistralTrigger"].keys() == {"queue_name", "workflow_id"}
    take_over(world, made).destroy()
    assert world.leftovers() == [("workflows", "rich")]


@pytest.mark.exhaustive_on_the_lab
def test_a_subscriptions_credentials_are_neither_shown_nor_captured(world):
    def resources(word):
        options = {"post_headers": {"Authorization": f"Bearer {word}"}}
        listener = {"queue_name": ref("queue"), "subscriber": f"{HOOKS[0]}?token=SESAME-url"}
        return {
            **QUEUE,
            "signed": resource("Zaqar::Subscription", **listener),
            "hook": resource("Zaqar::Subscription", **listener | {"subscriber": HOOKS[1]}, options=options),
        }

    for word in ("SESAME-old", "SESAME-new"):
        ran = world.cli("apply", "s", "-t", world.template(resources(word)), "--yes")
        assert ran.code == 0 and "options" in ran.out and "SESAME" not in ran.out + ran.err
    for address in resources(""):
        world.stack().forget(address)
    ran = world.cli("capture", "--out", world.folder / "captured")
    written = "".join(path.read_text() for path in (world.folder / "captured").iterdir())
    assert HOOKS[1] in written and "SESAME" not in written + ran.out + ran.err
    assert "its subscriber may hold a secret" in written + ran.out + ran.err
