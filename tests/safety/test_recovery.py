"""A lost state file is not a disaster."""

import shutil

import pytest

from hotplate import Incomplete, Refused
from tests.safety.killing import run_until
from tests.safety.stacks import census, resources, template, writes
from tests.support.world import actions, attr, ids, ref, resource

SERVER = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"allocate_network": "none"}]}


def lose_state(world):
    for file in world.folder.glob("state.db*"):
        file.unlink() if file.is_file() else shutil.rmtree(file)


def test_a_whole_stack_is_refused_then_recovered_then_destroyed_from_nothing(world):
    stack, file = world.stack(), template(world)
    stack.apply(file)
    before, recorded = census(world), ids(stack)
    lose_state(world)
    for command in (
        ["plan", "s", "-t", file],
        ["apply", "s", "-t", file, "--yes"],
        ["destroy", "s", "--yes"],
    ):
        ran = world.cli(*command)
        assert (ran.code, "may be a colleague's" in ran.err, "--recover" in ran.err) == (1, True, True)

    plan = stack.plan(file, recover=True)
    assert actions(plan) == {"password": "create"}
    assert any(
        notice.startswith("password: its generated secret cannot be recovered") and "web may hold" in notice
        for notice in plan.notices
    )
    assert world.cli("list", "--json").json == {"stacks": []}

    assert world.cli("apply", "s", "-t", file, "--recover", "--yes").code == 0
    assert census(world) == before
    assert {**ids(stack), "password": None} == {**recorded, "password": None}
    assert stack.plan(file).empty and stack.drift().empty

    lose_state(world)
    ran = world.cli("destroy", "s", "--recover", "--yes")
    assert ran.code == 0, ran.err
    assert world.leftovers() == [("os-keypairs", "key")]
    assert "cannot carry a marker" in ran.out
    world.api.delete("compute", "os-keypairs/key")


def test_a_changed_template_is_planned_against_what_is_there(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template(world))
    changed = world.template({**resources(role="api", flavor="m1.small", worker=False, disk_on="web")})
    with_state = actions(stack.plan(changed))
    lose_state(world)
    recovered = actions(stack.plan(changed, recover=True))
    assert recovered.pop("password") == "create"
    assert recovered.pop("disk") == "create" and with_state.pop("disk") == "replace"
    assert recovered == with_state == {"web": "resize", "worker": "delete"}
    with pytest.raises(Refused, match="worker: the plan would delete it, which erases its data"):
        stack.apply(changed, recover=True)
    assert world.cli("list", "--json").json == {"stacks": []}


def test_groups_keep_their_gaps_and_sizes_and_generated_names_are_recognised(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.template({"net": resource("Neutron::Net")}, "member.yaml")

    def file(**policy):
        member = {"type": "member.yaml"}
        return world.template(
            {
                "row": resource("Heat::ResourceGroup", count=2, resource_def=member, **policy),
                "pool": resource("Heat::AutoScalingGroup", min_size=1, max_size=5, resource=member),
                "apart": resource("Nova::ServerGroup"),
                "label": resource("Heat::Value", value="x"),
                "vm": resource("Nova::Server", **SERVER, scheduler_hints={"group": ref("apart")}),
            }
        )

    stack.apply(file(removal_policies=[{"resource_list": ["0"]}]))
    assert world.cli("scale", "s", "pool", "3", "--yes").code == 0
    assert stack.plan(file()).empty
    before = census(world)
    lose_state(world)
    assert stack.apply(file(), recover=True).changes == ()
    assert stack.plan(file()).empty and census(world) == before
    lose_state(world)
    assert {"row/2/net", "pool/2/net", "vm"} < actions(stack.destroy(recover=True)).keys()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_snapshots_and_retained_objects_are_never_taken(world):
    stack = world.stack()
    volume = resource("Cinder::Volume", size=1)
    kept = {name: {**volume, "deletion_policy": "Retain"} for name in ("left", "staying")}
    made = {"vm": {**resource("Nova::Server", **SERVER), "deletion_policy": "Snapshot"}, "plain": volume}
    stack.apply(world.template({**kept, **made}))
    recorded = ids(stack)
    file = world.template({"staying": kept["staying"], "plain": volume})
    stack.apply(file)
    lose_state(world)
    assert stack.apply(file, recover=True).changes == ()
    assert ids(stack) == {name: recorded[name] for name in ("staying", "plain")}
    lose_state(world)
    assert actions(stack.destroy(recover=True)) == {"staying": "retain", "plain": "delete"}
    assert {volume["id"] for volume in world.api.list("volume", "volumes")} == {
        recorded["left"],
        recorded["staying"],
    }
    [snapshot] = world.api.list("image", "images", owner=world.project_id)
    assert "nothing to recover" in stack.plan(file, recover=True).notices[0]
    world.api.delete("image", f"images/{snapshot['id']}")
    for name in kept:
        world.api.delete("volume", f"volumes/{recorded[name]}")


def test_a_stack_of_only_retained_objects_is_noticed_too(sandbox_world):
    file = sandbox_world.template(
        {"data": {**resource("Cinder::Volume", size=1), "deletion_policy": "Retain"}}
    )
    sandbox_world.stack().apply(file)
    lose_state(sandbox_world)
    with pytest.raises(Refused, match="may be a colleague's"):
        sandbox_world.stack().apply(file)


def test_what_depends_on_a_lost_secret_is_not_replaced_without_consent(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack(admin=True)
    file = world.template(
        {
            "secret": resource("Heat::RandomString"),
            "copy": resource("Heat::Value", value=attr("secret", "value")),
            "flavor": resource("Nova::Flavor", name=attr("copy", "value"), ram=64, vcpus=1),
            "vm": resource("Nova::Server", **SERVER, metadata={"password": attr("secret", "value")}),
        },
        outputs={"secret": {"value": attr("secret", "value")}},
    )
    stack.apply(file)
    old = stack.output("secret")
    lose_state(world)
    world.sandbox.clear_requests()
    assert old not in str(stack.plan(file, recover=True).to_json())
    with pytest.raises(Refused, match="flavor: the plan would replace it, and it depends on the lost secret"):
        stack.apply(file, recover=True)
    assert writes(world) == []
    stack.apply(file, recover=True, allow_data_loss=["flavor"])
    [server] = world.admin.list("compute", "servers/detail")
    assert server["metadata"] == {"password": stack.output("secret")} != {"password": old}
    assert stack.plan(file).empty


def test_a_deleted_image_does_not_cost_a_recovered_server(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    file = world.template({"vm": resource("Nova::Server", **SERVER)})
    stack.apply(file)
    world.admin.delete("image", f"images/{world.api.list('image', 'images', name='cirros')[0]['id']}")
    lose_state(world)
    result = stack.apply(file, recover=True)
    assert result.changes == () and "vm: its image no longer exists" in result.notices[0]
    assert stack.plan(file).empty


def test_an_old_backup_catches_up(sandbox_world):
    world, stack, backup = sandbox_world, sandbox_world.stack(), sandbox_world.folder / "backup.json"
    stack.apply(world.template({"a": resource("Neutron::Net"), "secret": resource("Heat::RandomString")}))
    world.cli("state", "export", "s", backup)
    file = world.template(
        {
            "a": resource("Neutron::Net"),
            "b": resource("Neutron::Net"),
            "secret": resource("Heat::RandomString"),
        }
    )
    stack.apply(file, replace=["a"])
    recorded = ids(stack)
    world.cli("state", "import", "s", backup, "--overwrite")
    assert stack.apply(file, recover=True).changes == ()
    assert ids(stack) == recorded and len(stack.resources()) == 3


def test_the_port_of_a_server_that_never_came_to_be_is_cleared_away(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    file = world.template({name: resources()[name] for name in ("net", "subnet", "worker")})
    assert run_until(world, lambda: stack.apply(file), in_flight="POST .*/servers$")[1]
    lose_state(world)
    stack.apply(file, recover=True)
    assert [port["device_id"] for port in world.api.list("network", "ports")] == [ids(stack)["worker"]]


def test_a_recovering_destroy_that_fails_is_finished_by_a_plain_one(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    made = {name: resources()[name] for name in ("net", "subnet", "router", "uplink", "worker")}
    made["worker"]["properties"]["name"] = "nothing like its address"
    stack.apply(world.template(made))
    lose_state(world)
    world.sandbox.fail("DELETE", "/servers/", status=400)
    with pytest.raises(Incomplete):
        stack.destroy(recover=True)
    stack.destroy()
    assert world.leftovers() == []
    assert "there is no stack 's'" in world.cli("destroy", "s", "--recover", "--yes").err


def test_recovering_deletes_what_may_be_a_colleagues_only_with_consent(world):
    theirs, ours = world.stack(state=world.folder / "theirs.db"), world.stack()
    theirs.apply(world.template({"net": resource("Neutron::Net", name="theirs")}, "theirs.yaml"))
    file = world.template({"group": resource("Neutron::SecurityGroup")})
    ours.apply(file)
    with pytest.raises(Refused, match="may be of a colleague's stack"):
        ours.apply(file, recover=True)
    assert ("networks", "theirs") in world.leftovers()
