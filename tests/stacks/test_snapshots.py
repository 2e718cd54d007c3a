import pytest

from hotplate import Refused
from tests.safety.killing import WRITE, run_until
from tests.stacks.by_hand import environment, server
from tests.support.world import actions, ids, ref, resource

DATA = resource("Cinder::Volume", size=1)
PLUGGED = resource("Cinder::VolumeAttachment", instance_uuid=ref("vm"), volume_id=ref("data"))


def copy_named(world, service, path, name):
    [found] = world.api.list(service, path, name=name)
    return found["id"]


def test_a_restore_puts_back_the_disks_and_the_inputs(world):
    stack, api = world.stack(), world.api
    stack.apply(world.template({"vm": server(name="then"), "data": DATA, "plugged": PLUGGED}))
    before = ids(stack)
    assert world.cli("snapshot", "create", "s", "good").code == 0
    [snapshot] = stack.snapshots()
    image = copy_named(world, "image", "images", snapshot.copies["vm"])
    clone = copy_named(world, "volume", "volumes", snapshot.copies["data"])
    assert api.one("volume", f"volumes/{clone}")["source_volid"] == before["data"]
    stack.apply(world.template({"vm": server(name="now"), "data": DATA, "plugged": PLUGGED}))

    refused = world.cli("snapshot", "restore", "s", "good", "--yes")
    assert refused.code == 1 and "as in snapshot good" in refused.out and ids(stack) == before
    result = stack.restore_snapshot("good", allow_data_loss=True)
    assert actions(result) == {"vm": "rebuild", "data": "replace", "plugged": "replace"}
    found, volume = (
        api.one("compute", f"servers/{before['vm']}"),
        api.one("volume", f"volumes/{ids(stack)['data']}"),
    )
    assert (found["name"], found["image"]["id"]) == ("then", image)
    assert (volume["source_volid"], volume["attachments"][0]["server_id"]) == (clone, before["vm"])
    assert world.cli("snapshot", "delete", "s", "good", "--yes").code == 0
    assert stack.snapshots() == [] and stack.plan().empty and stack.drift().empty
    stack.destroy()
    assert world.leftovers() == []


def test_an_apply_first_copies_what_it_erases_and_that_comes_back(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"vm": server(), "data": DATA, "other": DATA}))
    less = world.template({"other": DATA})
    with pytest.raises(Refused):
        stack.apply(less, snapshot=True)
    assert stack.snapshots() == []
    other = ids(stack)["other"]
    stack.apply(less, snapshot=True, allow_data_loss=True)
    [snapshot] = stack.snapshots()
    assert snapshot.copies.keys() == {"vm", "data"} and world.api.list("compute", "servers") == []
    assert actions(stack.restore_snapshot(snapshot.name)) == {"vm": "create", "data": "create"}
    made = ids(stack)
    image = copy_named(world, "image", "images", snapshot.copies["vm"])
    assert world.api.one("compute", f"servers/{made['vm']}")["image"]["id"] == image
    assert world.api.one("volume", f"volumes/{made['data']}")["source_volid"] and made["other"] == other
    assert stack.plan().empty
    stack.apply(environments=environment(world, protect=["data"]))
    with pytest.raises(Refused, match="data: it is protected"):
        stack.restore_snapshot(snapshot.name, allow_data_loss=True)
    stack.apply(environments=environment(world, protect=[]))
    assert "stays in the cloud" in stack.destroy().notices[0]
    assert sorted(name for _, name in world.leftovers()) == sorted(snapshot.copies.values())


def test_nothing_is_erased_if_its_copy_fails(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"data": DATA}))
    before = ids(stack)
    world.sandbox.fail("POST", "volumes", status=413)
    ran = world.cli("apply", "s", "-t", world.template({}), "--snapshot", "--yes", "--allow-data-loss")
    assert ran.code == 1 and ids(stack) == before and world.api.one("volume", f"volumes/{before['data']}")
    with pytest.raises(Refused, match="incomplete"):
        stack.restore_snapshot("run-2")


def test_a_root_volume_that_nova_made_is_restored_again_and_again(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    root = {"image": "cirros", "volume_size": 1, "delete_on_termination": True}
    stack.apply(world.template({"vm": server(image=None, block_device_mapping_v2=[root])}))
    for name in ("a", "b"):
        stack.create_snapshot(name)
        clone = copy_named(world, "volume", "volumes", stack.snapshots()[0].copies["vm"])
        assert actions(stack.restore_snapshot(name, allow_data_loss=True)) == {"vm": "replace"}
        [disk] = world.api.one("compute", f"servers/{ids(stack)['vm']}")[
            "os-extended-volumes:volumes_attached"
        ]
        assert (
            world.api.one("volume", f"volumes/{disk['id']}")["source_volid"] == clone and stack.plan().empty
        )
        stack.delete_snapshot(name)
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize("at", [0, 1])
def test_a_snapshot_that_is_killed_can_be_deleted_whole(sandbox_world, at):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"vm": server(), "data": DATA}))
    before = world.leftovers()
    assert run_until(world, lambda: stack.create_snapshot("x"), at, counting=WRITE)[1]
    assert not stack.snapshots()[0].complete and world.leftovers() != before
    stack.delete_snapshot("x")
    assert world.leftovers() == before
