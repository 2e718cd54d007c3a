"""Booting from volumes, what counts as data loss, and deletion policies."""

import pytest

import hotplate
from tests.services.nova.helpers import NETWORK, body_of, change_at, ports_of, server, servers
from tests.support.api import eventually
from tests.support.world import actions, ids, ref, resource

ROOT = {"root": resource("Cinder::Volume", size=1, image="cirros")}


def attached(body):
    return {
        entry["id"]: entry["delete_on_termination"] for entry in body["os-extended-volumes:volumes_attached"]
    }


@pytest.mark.exhaustive_on_the_lab
def test_a_boot_volume_passes_from_server_to_server(world):
    stack = world.stack()

    def template(text, doomed):
        mapping = [{"device_name": "vda", "volume_id": ref("root"), "delete_on_termination": doomed}]
        return world.template({**ROOT, "s": server(image=None, block_device_mapping=mapping, user_data=text)})

    stack.apply(template("one", True))
    before = ids(stack)
    body = body_of(world, before["s"])
    assert body["image"] == "" and attached(body) == {before["root"]: True}
    assert change_at(stack.plan(world.template({})), "s").erases_data
    with pytest.raises(hotplate.Refused, match="root is to stay"):
        stack.plan(world.template(ROOT))
    with pytest.raises(hotplate.Refused, match="root is to stay"):
        stack.apply(template("two", True), allow_data_loss=True)

    assert actions(stack.apply(template("one", False))) == {"s": "update"}
    assert attached(body_of(world, before["s"])) == {before["root"]: False}
    change = change_at(stack.apply(template("two", False)), "s")  # nothing is lost, so no consent is needed
    assert (change.action.value, change.erases_data) == ("replace", False)
    [body] = servers(world)
    assert body["id"] != before["s"] and attached(body) == {before["root"]: False}
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_volumes_that_nova_makes_and_local_disks(world):
    stack = world.stack()
    mapping = [
        {"image_id": "cirros", "volume_size": 2, "delete_on_termination": True},
        {"volume_id": ref("data"), "boot_index": -1},
    ]
    resources = {
        "data": resource("Cinder::Volume", size=1),
        "s": server(image=None, block_device_mapping_v2=mapping),
    }
    stack.apply(world.template(resources))
    own = ids(stack)
    fates = attached(body_of(world, own["s"]))
    assert fates.pop(own["data"]) is False
    [(root, doomed)] = fates.items()
    assert doomed and world.api.one("volume", f"volumes/{root}")["size"] == 2
    assert stack.plan(world.template(resources)).empty
    assert change_at(stack.plan(world.template({"data": resources["data"]})), "s").erases_data
    stack.destroy()
    eventually(lambda: world.leftovers() == [])


def test_a_flavors_second_disk_counts_as_data(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    flavor = {"name": "roomy", "ram": 512, "vcpus": 1, "disk": 1, "swap": 8, "OS-FLV-EXT-DATA:ephemeral": 5}
    world.admin.post("compute", "flavors", {"flavor": flavor})
    mapping = [{"volume_id": ref("root")}, {"swap_size": 8}, {"ephemeral_size": 5, "ephemeral_format": "xfs"}]
    stack.apply(
        world.template({**ROOT, "s": server(image=None, flavor="roomy", block_device_mapping_v2=mapping)})
    )
    assert change_at(stack.plan(world.template(ROOT)), "s").erases_data


def test_retain_and_snapshot(world):
    stack = world.stack()
    world.stack("net").apply(world.template(NETWORK))
    [subnet] = world.api.list("network", "subnets", project_id=world.project_id)
    kept = server(name="kept", tags=["mine"], networks=[{"subnet": subnet["id"]}])
    resources = {
        "kept": {**kept, "deletion_policy": "Retain"},
        "copied": {**server(name="copied"), "deletion_policy": "Snapshot"},
    }
    stack.apply(world.template(resources))
    own = ids(stack)
    result = stack.apply(world.template({}))  # neither loses data
    [body] = servers(world)
    [port] = ports_of(world, own["kept"]).values()
    [image] = world.api.list("image", "images", owner=world.project_id)
    try:
        assert (body["id"], body["tags"], port["description"]) == (own["kept"], ["mine"], "")
        assert (image["status"], image["instance_uuid"]) == ("active", own["copied"])
        assert any(image["id"] in notice for notice in result.notices)
    finally:
        world.api.delete("image", f"images/{image['id']}")
        world.api.delete("compute", f"servers/{body['id']}")
        eventually(lambda: not servers(world))
        world.api.delete("network", f"ports/{port['id']}")


def test_a_failed_snapshot_keeps_the_server(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"s": {**server(), "deletion_policy": "Snapshot"}}))
    world.sandbox.fail("GET", "/images/.+", status=404)
    with pytest.raises(hotplate.Incomplete, match="the snapshot failed"):
        stack.destroy()
    assert len(servers(world)) == 1
