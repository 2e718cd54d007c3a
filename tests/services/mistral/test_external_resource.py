"""Judged by the executions that Mistral has."""

import re

import pytest

from hotplate import HotplateError
from tests.safety.killing import run_until
from tests.safety.stacks import Checkpoint
from tests.services.mistral.helpers import executions, external, workflow
from tests.support.world import actions, attr, ids, ref, resource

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
    assert log.new() == ["create a 1"] and result.outputs == world.stack().outputs()


def with_readers(world, size=1):
    flow = workflow(input={"size": None}, output={"resource_id": "host-42", "size": "<% $.size %>"})
    resources = {"create": flow, "update": flow, "it": external("CREATE", "UPDATE", input={"size": size})}
    resources["net"] = resource("Neutron::Net", name=ref("it"))
    resources["queue"] = resource("Zaqar::Queue", name="q", metadata={"size": attr("it", "output", "size")})
    return world.template(resources)


def read_by_readers(world):
    [net] = world.api.list("network", "networks", project_id=world.project_id)
    return net["name"], world.api.get("message", "queues/q")["size"]


@pytest.mark.exhaustive_on_the_lab
def test_recovery_gives_its_readers_the_values_that_they_had(world):
    stack = world.stack()
    stack.apply(with_readers(world))
    for size in (2, 3):
        stack.apply(file := with_readers(world, size))
        stack = world.stack(state=world.folder / f"{size}.db")
        assert not stack.apply(file, recover=True).changes and stack.plan().empty
        assert read_by_readers(world) == ("host-42", size) and len(executions(world.api)) == size
    [net] = world.api.list("network", "networks", project_id=world.project_id)
    world.api.put("network", f"networks/{net['id']}", {"network": {"name": "edited"}})
    [change] = world.stack(state=world.folder / "last.db").plan(file, recover=True).changes
    assert [(field.before, field.after) for field in change.fields] == [("edited", "host-42")]


@pytest.mark.exhaustive_on_the_lab
def test_recovery_is_refused_if_a_value_that_is_read_is_lost(world):
    world.stack().apply(file := with_readers(world))
    world.api.delete("workflow", f"executions/{executions(world.api)[0]['id']}")
    stack = world.stack(state=world.folder / "other.db")
    with pytest.raises(HotplateError, match=r"(?s)the output of it was lost.*--replace it"):
        stack.apply(file, recover=True)
    assert read_by_readers(world) == ("host-42", 1) and executions(world.api) == []
    stack.apply(file, recover=True, replace=["it"])
    assert read_by_readers(world) == ("host-42", 1) and stack.plan().empty


def test_a_lost_output_that_no_object_reads_does_not_stop_recovery(sandbox_world):
    world, log = sandbox_world, Log(sandbox_world)
    world.stack().apply(file := template(world))
    world.api.delete("workflow", f"executions/{executions(world.api)[0]['id']}")
    stack = world.stack(state=world.folder / "other.db")
    assert any("its output is lost" in text for text in stack.apply(file, recover=True).notices)
    assert stack.plan().empty and ids(stack)["it"]
    stack.destroy()
    assert log.new() == ["delete a 1"]


def made_by(world, create, size=1, mended=False, **entries):
    given = {"host": None, "size": None}
    flows = {name: workflow(name=name, input=given) for name in ("plain", "delete")}
    flows["bad"] = workflow(name="bad", input=given, **{} if mended else {"tasks": FAILING})
    flows |= {name: workflow(name=name, input=given, output={"resource_id": name}) for name in ("one", "two")}
    it = external("DELETE", input={"host": "a", "size": size}, replace_on_change_inputs=["host"])
    it["properties"]["actions"]["CREATE"] = {"workflow": ref(create)}
    return world.template({**flows, "it": it | entries})


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.parametrize(("rollback", "size"), [(True, 1), (False, 2)])
def test_going_back_from_a_failed_replacement_keeps_the_live_thing(world, rollback, size):
    stack, log = world.stack(), Log(world)
    stack.apply(made_by(world, "one"))
    with pytest.raises(HotplateError, match="CREATE workflow"):
        stack.apply(made_by(world, "bad", size), rollback=rollback)
    reasons = [change.reason for change in stack.apply(made_by(world, "one")).changes]
    assert rollback or "no DELETE workflow is run" in reasons[0]
    assert log.new() == [f"bad a {size}", "one a 1"] and stack.plan().empty
    stack.destroy()
    assert log.new() == ["delete a 1"]


def test_a_failed_replacement_that_is_mended_keeps_the_live_thing(sandbox_world):
    world, stack, log = sandbox_world, sandbox_world.stack(), Log(sandbox_world)
    stack.apply(made_by(world, "one"))
    with pytest.raises(HotplateError, match="CREATE workflow"):
        stack.apply(made_by(world, "bad"))
    log.new()
    changes = stack.apply(made_by(world, "bad", mended=True)).changes
    assert any("has the same input" in (change.reason or "") for change in changes)
    assert log.new() == ["bad a 1"] and stack.plan().empty


@pytest.mark.parametrize(("policy", "expected"), [("Delete", ["delete a 1"]), ("Retain", [])])
def test_a_destroy_runs_no_delete_for_the_failed_replacement(sandbox_world, policy, expected):
    world, stack, log = sandbox_world, sandbox_world.stack(), Log(sandbox_world)
    stack.apply(made_by(world, "one", deletion_policy=policy))
    with pytest.raises(HotplateError, match="CREATE workflow"):
        stack.apply(made_by(world, "bad", deletion_policy=policy))
    log.new()
    stack.destroy()
    assert log.new() == expected


@pytest.mark.exhaustive_on_the_lab
def test_a_replacement_with_the_same_input_is_deleted_only_if_it_is_another_thing(world):
    stack, log = world.stack(), Log(world)
    stack.apply(made_by(world, "plain"))
    [change] = stack.apply(made_by(world, "one")).changes
    assert log.new() == ["one a 1", "plain a 1"] and "has the same input" in change.reason
    stack.apply(replace=["it"])
    assert log.new() == ["one a 1"]
    stack.apply(made_by(world, "two"))
    assert log.new() == ["delete a 1", "two a 1"]
    stack.apply(replace=["it"], delete_first=["it"])
    assert log.new() == ["delete a 1", "two a 1"]
