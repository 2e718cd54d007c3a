"""Judged by the executions that Mistral has."""

import re

import pytest

from hotplate import HotplateError
from tests.safety.killing import run_until
from tests.safety.stacks import Checkpoint
from tests.services.mistral.helpers import executions, external, workflow
from tests.support.world import actions, attr, ref, resource

ACTIONS = ("CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE")
FAILING = [{"name": "give_up", "action": "std.fail"}]
OUTPUTS = {"output": {"value": attr("it", "output")}, "id": {"value": ref("it")}}


def template(world, host="a", size=1, declared=ACTIONS, failing=(), **properties):
    flows = {
        name: workflow(name=name, input={"host": None, "size": None}, output={name: "<% $.size %>"})
        for name in map(str.lower, declared)
    }
    flows["create"]["properties"]["output"]["resource_id"] = "<% $.host %>"
    for name in failing:
        flows[name]["properties"]["tasks"] = FAILING
    properties = {"input": {"host": host, "size": size}, "replace_on_change_inputs": ["host"], **properties}
    return world.template({**flows, "it": external(*declared, **properties)}, outputs=OUTPUTS)


class Log:
    def __init__(self, world):
        self.api, self.seen = world.api, set()

    def new(self):
        """As "WORKFLOW HOST SIZE"."""
        found = [body for body in executions(self.api) if body["id"] not in self.seen]
        self.seen |= {body["id"] for body in found}
        return sorted("{} {host} {size}".format(body["workflow_name"], **body["input"]) for body in found)


@pytest.mark.exhaustive_on_the_lab
def test_each_action_runs_its_workflow(world):
    stack, log = world.stack(), Log(world)
    stack.apply(template(world))
    assert log.new() == ["create a 1"]
    assert stack.outputs() == {"output": {"create": 1, "resource_id": "a"}, "id": "a"}
    assert stack.plan().empty and stack.drift().empty

    [change] = stack.apply(template(world, size=2)).changes
    assert "it runs its UPDATE workflow" in change.reason and log.new() == ["update a 2"]
    [update] = (body for body in executions(world.api) if body["workflow_name"] == "update")
    assert update["params"]["env"] == {"heat_extresource_data": {"create": 1, "resource_id": "a"}}
    assert stack.outputs()["output"] == {"create": 1, "update": 2, "resource_id": "a"}

    stack.suspend()
    assert log.new() == ["suspend a 2"]
    stack.resume()
    assert log.new() == ["resume a 2"]

    assert actions(stack.apply(template(world, "b", 2))) == {"it": "replace"}
    assert log.new() == ["create b 2", "delete a 2"]
    assert actions(stack.apply(template(world, "b", 2, description="new"))) == {"it": "update"}
    assert log.new() == []
    stack.destroy()
    assert log.new() == ["delete b 2"] and world.leftovers() == []


def test_a_kill_after_the_request_does_not_run_it_again(world):
    stack, log = world.stack(), Log(world)
    file = template(world, declared=["CREATE"])
    labels, killed = run_until(world, lambda: stack.apply(file), 0, counting="after POST .*executions")
    assert killed and log.new() == ["create a 1"], labels
    stack.apply(file)
    assert log.new() == [] and stack.outputs()["id"] == "a"


def test_wherever_it_is_killed_each_workflow_runs_once(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    declared = ["CREATE", "UPDATE", "DELETE"]
    stack.apply(world.template({name: workflow(name=name) for name in map(str.lower, declared)}))
    steps = {
        "create a 1": lambda: stack.apply(template(world, declared=declared)),
        "update a 2": lambda: stack.apply(template(world, size=2, declared=declared)),
        "delete a 2": stack.destroy,
    }
    done = []
    for step, work in steps.items():
        done.append(step)
        start = Checkpoint(world)
        labels, _ = run_until(world, work)
        end, points = Checkpoint(world), "after POST .*executions|after a journal write"
        count = sum(bool(re.match(points, label)) for label in labels)
        assert count > 3
        for at in range(count - 1):
            start.restore()
            labels, killed = run_until(world, work, at, counting=points)
            if killed:
                work()
            assert Log(world).new() == sorted(done), labels
        end.restore()


def test_a_request_that_lands_late_runs_nothing_more(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    file = template(world)
    assert run_until(world, lambda: stack.apply(file), in_flight="POST .*executions")[1]
    stack.apply(file)
    assert world.sandbox.release() == [201] and Log(world).new() == ["create a 1"]


def test_an_update_that_was_cut_short_is_undone_by_the_old_template(sandbox_world):
    world, stack, log = sandbox_world, sandbox_world.stack(), Log(sandbox_world)
    stack.apply(template(world))
    file = template(world, size=2)
    assert run_until(world, lambda: stack.apply(file), 0, counting="after POST .*executions")[1]
    stack.apply(template(world))
    assert log.new() == ["create a 1", "update a 1", "update a 2"] and stack.plan().empty


@pytest.mark.exhaustive_on_the_lab
def test_one_that_failed_is_run_again(world):
    stack, log = world.stack(), Log(world)
    with pytest.raises(
        HotplateError, match=r"CREATE workflow \(execution .*\) ended in ERROR: .*Fail action"
    ):
        stack.apply(template(world, failing=["create"]))
    assert log.new() == ["create a 1"]
    stack.apply(template(world, size=2, failing=["delete"]))
    assert log.new() == ["create a 2"] and stack.plan().empty
    with pytest.raises(HotplateError, match="DELETE workflow"):
        stack.destroy()
    assert log.new() == ["delete a 2"]
    stack.apply(template(world, size=2))
    stack.destroy()
    assert log.new() == ["delete a 2"] and world.leftovers() == []


def test_executions_that_expire_change_nothing(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template(world))
    [made] = executions(world.api)
    world.api.delete("workflow", f"executions/{made['id']}")
    assert stack.plan().empty and stack.outputs()["id"] == "a"


def test_always_update_runs_once_in_each_apply_and_is_no_drift(sandbox_world):
    world, stack, log = sandbox_world, sandbox_world.stack(), Log(sandbox_world)
    for expected in ("create a 1", "update a 1", "update a 1"):
        stack.apply(template(world, always_update=True))
        assert log.new() == [expected] and stack.drift().empty


def test_whoever_uses_its_output_follows_an_update(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for size in (1, 2):
        flow = workflow(input={"size": None}, output={"size": "<% $.size %>"})
        resources = {"create": flow, "update": flow, "it": external("CREATE", "UPDATE", input={"size": size})}
        resources["queue"] = resource("Zaqar::Queue", name="q", metadata=attr("it", "output"))
        stack.apply(world.template(resources))
        assert world.api.get("message", "queues/q")["size"] == size and stack.plan().empty


def test_a_lost_delete_workflow_stops_the_plan(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template(world))
    world.api.delete("workflow", "workflows/delete")
    with pytest.raises(HotplateError, match="its DELETE workflow 'delete' no longer exists"):
        stack.destroy()
    stack.forget("it")
    stack.destroy()
    assert world.leftovers() == []


def test_recovery_does_not_run_it_again(sandbox_world):
    world, log = sandbox_world, Log(sandbox_world)
    world.stack().apply(file := template(world))
    result = world.stack(state=world.folder / "other.db").apply(file, recover=True)
    assert log.new() == ["create a 1"] and any("it is taken as done" in text for text in result.notices)
