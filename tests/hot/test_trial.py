import pytest

from hotplate import HotplateError
from tests.hot.heat import HeatStack
from tests.support.world import actions, attr, resource

# Each change, what it takes, and the output afterwards.
STEPS = [
    ({}, "create", "test_string"),
    ({"value": "a", "action_wait_secs": {"update": 0.01}}, "update", "a"),
    ({"value": "b", "update_replace": True}, "replace", "b"),
    ({"value": "b", "update_replace_value": "x"}, "replace", "b"),
]


def sections(properties):
    return {
        "resources": {"it": resource("Heat::TestResource", **properties)},
        "outputs": {"out": {"value": attr("it", "output")}},
    }


def test_it_changes_and_fails_on_request(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for properties, action, output in STEPS:
        assert actions(stack.apply(world.template(**sections(properties)))) == {"it": action}
        assert stack.output("out") == output
    with pytest.raises(HotplateError, match="as its property fail asks"):
        stack.apply(world.template(**sections({**properties, "value": "c", "fail": True})))
    with pytest.raises(HotplateError, match="Heat's own engine"):
        stack.plan(world.template(**sections({"client_name": "nova"})))


@pytest.mark.exhaustive
def test_heat_takes_the_same_steps(lab_world):
    heat, before = HeatStack(lab_world.api), None
    for properties, action, output in STEPS:
        heat.apply({"heat_template_version": "wallaby", **sections(properties)})
        found = lab_world.api.get("heat", f"{heat.path}/resources/it")["resource"]
        assert (found["physical_resource_id"] == before) == (action == "update")
        assert found["attributes"]["output"] == output
        before = found["physical_resource_id"]
    lab_world.api.delete("heat", heat.path)
