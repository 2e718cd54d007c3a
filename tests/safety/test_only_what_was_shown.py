"""No command leaves a change behind that a later one carries out as a side effect."""

import pytest

from hotplate import InputError, Refused
from tests.support.world import actions, attr, ids, ref, resource


def net(name):
    return resource("Neutron::Net", name=name)


def group(count=1, name="member-%index%"):
    return resource("Heat::ResourceGroup", count=count, resource_def=net(name))


def names(world):
    return sorted(
        found["name"] for found in world.api.list("network", "networks", project_id=world.project_id)
    )


def test_a_moved_object_outlives_every_run_of_the_stored_template(world):
    def template(name):
        subnet = resource("Neutron::Subnet", network=ref(name), cidr="10.1.0.0/24")
        resources = {name: net("one"), "subnet": subnet, "group": group()}
        return world.template(resources, outputs={"id": {"value": ref(name)}})

    stack = world.stack()
    stack.apply(template("old"))
    before = ids(stack)
    moved = world.cli("move", "s", "old", "new")
    assert moved.code == 0 and "> move old" in moved.out and "address: old -> new" in moved.out
    assert "move" in world.cli("history", "s").out
    assert actions(stack.apply()) == {} and stack.drift().empty and stack.output("id") == before["old"]
    assert world.cli("scale", "s", "group", 2, "--yes").code == 0
    assert set(actions(stack.apply(template("new")))) <= {"group/1"}
    assert (ids(stack)["new"], ids(stack)["subnet"]) == (before["old"], before["subnet"])
    assert world.api.one("network", f"networks/{before['old']}")["name"] == "one"


@pytest.mark.parametrize("name", ["network:net", "a//b", "a*", " a", "", "other/inside", "other"])
def test_a_move_to_a_name_that_no_template_could_have_is_refused(sandbox_world, name):
    stack = sandbox_world.stack()
    stack.apply(sandbox_world.template({"net": net("one"), "other": net("two")}))
    before = ids(stack)
    assert sandbox_world.cli("move", "s", "net", name).code == InputError.exit_code
    assert ids(stack) == before


def test_scale_changes_only_the_size(world):
    stack = world.stack()
    stack.apply(world.template({"a": net("a1"), "b": net("b1"), "dropped": net("d"), "group": group()}))
    stack.apply(
        world.template({"a": net("a2"), "b": net("b2"), "c": net("c"), "group": group()}), targets=["a"]
    )
    scaled = world.cli("scale", "s", "group", 2, "--yes")
    assert scaled.code == 0 and "changes to b, c, dropped are left waiting" in scaled.out + scaled.err
    assert names(world) == ["a2", "b1", "d", "member-0", "member-1"]
    waiting = {"b": "update", "c": "create", "dropped": "delete"}
    assert actions(stack.drift()) == actions(stack.apply()) == waiting
    assert names(world) == ["a2", "b2", "c", "member-0", "member-1"]


def test_scale_leaves_drift_alone_and_refuses_to_mix_two_changes(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(word):
        follower = resource("Heat::Value", value=[word, attr("group", "refs")])
        return world.template({"a": net(word), "group": group(), "follower": follower})

    stack.apply(template("one"))
    world.api.put("network", f"networks/{ids(stack)['a']}", {"network": {"name": "by hand"}})
    assert world.cli("scale", "s", "group", 2, "--yes").code == 0
    assert names(world) == ["by hand", "member-0", "member-1"]
    stack.apply(template("two"), targets=["a"])
    refused = world.cli("scale", "s", "group", 3, "--yes")
    assert refused.code == Refused.exit_code and "follower" in refused.err
    assert "member-2" not in names(world)


def test_a_move_outlasts_templates_that_still_have_the_old_name(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"old": net("one"), "other": net("a")}))
    before = ids(stack)["old"]
    assert [world.cli("move", "s", *pair).code for pair in (("old", "nwe"), ("nwe", "new"))] == [0, 0]
    stack.apply(world.template({"old": net("one"), "other": net("b")}), targets=["other"])
    [notice] = stack.plan().notices
    assert "calls new 'old'" in notice and actions(stack.apply()) == {} and ids(stack)["new"] == before
    assert list(actions(stack.plan(replace=["new"])).values()) == ["replace"]
    assert actions(stack.apply(world.template({"new": net("one"), "other": net("b")}))) == {}


def test_two_resources_exchange_their_names(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"a": net("one"), "b": net("two")}))
    assert [world.cli("move", "s", *pair).code for pair in ("at", "ba", "tb")] == [0, 0, 0]
    assert actions(stack.apply()) == {}
    assert actions(stack.apply(world.template({"a": net("two"), "b": net("one")}))) == {}


def test_drift_has_what_was_forgotten_but_is_still_declared(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"a": net("one"), "b": net("two")}))
    assert world.cli("forget", "s", "b", "--yes").code == 0
    assert actions(stack.drift()) == {"b": "create"}
    stack.apply(world.template({"a": net("one")}))
    assert stack.drift().empty
