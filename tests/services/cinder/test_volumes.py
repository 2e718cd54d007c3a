import pytest

from hotplate import HotplateError, InputError, Refused
from tests.services.nova.helpers import body_of, server
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource


def volume(**properties):
    return resource("Cinder::Volume", **{"size": 1, **properties})


def attachment(to, of="volume", **properties):
    return resource("Cinder::VolumeAttachment", instance_uuid=ref(to), volume_id=ref(of), **properties)


def read(world, stack, address="volume"):
    return world.api.one("volume", f"volumes/{ids(stack)[address]}")


def holders(body):
    return {entry["server_id"] for entry in body["attachments"]}


def test_an_attached_volume_changes_grows_and_moves_without_losing_anything(world):
    def template(to="a", size=1, key="1", **more):
        disk = volume(size=size, metadata={"key": key}, **more)
        link = attachment(to, mountpoint="/dev/vdb")
        outputs = {"all": {"value": [attr("volume", "size"), attr("volume", "metadata_values"), ref("link")]}}
        return world.template({"a": server(), "b": server(), "volume": disk, "link": link}, outputs=outputs)

    stack = world.stack()
    stack.apply(template())
    made = ids(stack)
    gained = {"attached_mode": "rw", "readonly": "False", "theirs": "x"}  # older clouds add the first two
    world.api.post("volume", f"volumes/{made['volume']}/metadata", {"metadata": gained})
    before = read(world, stack)["metadata"]
    assert before.keys() >= {*gained, "hotplate_marker"}
    assert stack.plan(template()).empty

    assert actions(stack.apply(template(size=2, key="2"))) == {"volume": "update"}
    after = read(world, stack)
    assert (after["metadata"], after["size"], holders(after)) == ({**before, "key": "2"}, 2, {made["a"]})
    size, metadata, link = stack.output("all")
    assert (size, link, "hotplate" in str(metadata)) == ("2", made["volume"], False)

    with pytest.raises(InputError, match="cannot shrink"):
        stack.apply(template("b", size=1, key="3"))
    with pytest.raises(Refused, match="read_only cannot change"):
        stack.apply(template(size=2, key="3", read_only=True))
    assert read(world, stack) == after

    assert actions(stack.apply(template("b", size=2, key="2"))) == {"link": "replace"}
    assert (ids(stack)["volume"], holders(read(world, stack))) == (made["volume"], {made["b"]})
    assert body_of(world, made["a"])["os-extended-volumes:volumes_attached"] == []

    stack.suspend()
    stack.destroy()
    assert world.leftovers() == []


def test_a_volume_follows_its_server_through_a_replacement(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for user_data in ("one", "two"):
        resources = {"a": server(user_data=user_data), "volume": volume(), "link": attachment("a")}
        done = actions(stack.apply(world.template(resources), allow_data_loss=["a"]))
    assert done == {"a": "replace", "link": "replace"}
    assert holders(read(world, stack)) == {ids(stack)["a"]}


def test_a_plain_volume_serves_one_server(sandbox_world):
    resources = {"a": server(), "b": server(), "volume": volume()}
    resources |= {"to a": attachment("a"), "to b": {**attachment("b"), "depends_on": "to a"}}
    with pytest.raises(HotplateError, match="already attached"):
        sandbox_world.stack().apply(sandbox_world.template(resources))


def test_a_volume_changes_its_type_in_place(world):
    stack, resources = world.stack(admin=True), {"type": resource("Cinder::VolumeType", name="{unique}")}
    stack.apply(world.template({**resources, "volume": volume()}))
    template = world.template({**resources, "volume": volume(volume_type="{unique}")})
    assert actions(stack.apply(template)) == {"volume": "update"}
    assert read(world, stack)["volume_type"] == world.unique
    assert stack.plan(template).empty
    stack.destroy()


@pytest.mark.exhaustive_on_the_lab
def test_a_multiattach_volume_serves_two_servers(world):
    shared = resource("Cinder::VolumeType", name="{unique}", metadata={"multiattach": "<is> True"})
    resources = {"type": shared, "a": server(), "b": server(), "volume": volume(volume_type=ref("type"))}
    resources |= {"to a": attachment("a"), "to b": attachment("b")}
    stack = world.stack(admin=True)
    stack.apply(world.template(resources))
    body = read(world, stack)
    assert holders(body) == {ids(stack)["a"], ids(stack)["b"]}
    assert stack.plan(world.template(resources)).empty
    del resources["to a"]
    stack.apply(world.template(resources))
    assert holders(read(world, stack)) == {ids(stack)["b"]}
    stack.destroy()
    assert world.leftovers() == []


def test_volumes_from_snapshots_and_volumes_and_what_a_snapshot_holds_back(world):
    stack, resources = world.stack(), {"volume": volume(size=2, availability_zone="nova")}
    stack.apply(world.template(resources))
    request = {"snapshot": {"volume_id": ids(stack)["volume"], "name": "nightly"}}
    snapshot = world.api.post("volume", "snapshots", request)["snapshot"]["id"]
    eventually(lambda: world.api.one("volume", f"snapshots/{snapshot}")["status"] == "available")
    resources["restored"] = resource("Cinder::Volume", snapshot_id="nightly")
    resources["clone"] = resource("Cinder::Volume", source_volid=ref("volume"))
    stack.apply(world.template(resources))
    restored, clone = read(world, stack, "restored"), read(world, stack, "clone")
    assert (restored["snapshot_id"], restored["size"]) == (snapshot, 2)
    assert (clone["source_volid"], clone["size"]) == (ids(stack)["volume"], 2)
    with pytest.raises(Refused, match="has snapshots: nightly"):
        stack.destroy()
    assert len(world.leftovers()) == 4

    world.api.delete("volume", f"snapshots/{snapshot}")
    eventually(lambda: world.api.one("volume", f"snapshots/{snapshot}") is None)
    assert stack.plan(world.template(resources)).empty
    assert stack.plan(world.template({**resources, "restored": volume(size=2)})).empty


def test_the_policies_keep_the_data_and_leave_no_marker(world):
    stack = world.stack()
    resources = {
        name: {**volume(name=name, image="cirros", metadata={"a": "1"}), "deletion_policy": name}
        for name in ("Snapshot", "Retain")
    }
    stack.apply(world.template(resources))
    made = ids(stack)
    result = stack.destroy()
    left = {body["id"]: body for body in world.api.list("volume", "volumes/detail")}
    for volume_id in left:
        world.api.delete("volume", f"volumes/{volume_id}")
    assert left.pop(made["Retain"])["metadata"] == {"a": "1"}
    [copy] = world.api.list("volume", "backups/detail")
    world.api.delete("volume", f"backups/{copy['id']}")
    assert (left, copy["volume_id"], copy["status"]) == ({}, made["Snapshot"], "available")
    assert not copy["description"]
    assert any(copy["id"] in notice for notice in result.notices)


def test_a_volume_is_not_deleted_if_no_copy_can_be_made(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"volume": {**volume(), "deletion_policy": "Snapshot"}}))
    world.sandbox.fail_volume("kept", times=2)
    with pytest.raises(HotplateError, match="with no copy, it was not deleted"):
        stack.destroy()
    assert read(world, stack)["status"] == "available"


def test_a_clone_takes_the_place_of_a_backup_that_fails(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"volume": {**volume(), "deletion_policy": "Snapshot"}}))
    made = ids(stack)
    world.sandbox.fail_volume("kept")
    notices = stack.destroy().notices
    [copy] = world.api.list("volume", "volumes/detail")
    assert (copy["source_volid"], copy["status"], copy["metadata"]) == (made["volume"], "available", {})
    assert any(copy["id"] in notice for notice in notices)
    eventually(lambda: world.api.list("volume", "backups") == [])


def test_failed_and_unanswered_creates_leave_one_of_each(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({"a": server(), "volume": volume(), "link": attachment("a")})
    world.sandbox.fail_volume()
    with pytest.raises(HotplateError, match="its creation ended in error"):
        stack.apply(template)
    world.sandbox.fail("POST", "/volumes$", drop_reply=True)
    world.sandbox.fail("POST", "/os-volume_attachments$", drop_reply=True)
    stack.apply(template)
    [body] = world.api.list("volume", "volumes/detail")
    assert holders(body) == {ids(stack)["a"]}


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({}, "size is required"),
        ({"size": 1, "image": "cirros", "source_volid": "x"}, "a volume has one source"),
        ({"size": 1, "multiattach": True}, "choose a multiattach type"),
        ({"backup_id": "monday"}, "there is no backup 'monday'"),
    ],
)
def test_bad_volumes_are_refused(sandbox_world, properties, words):
    with pytest.raises(InputError, match=words):
        sandbox_world.stack().plan(sandbox_world.template({"v": resource("Cinder::Volume", **properties)}))


def test_a_detach_whose_reply_is_lost_still_ends(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"a": server(), "volume": volume(), "link": attachment("a")}))
    world.sandbox.fail("DELETE", "/os-volume_attachments/", drop_reply=True)
    stack.destroy()
    assert world.leftovers() == []
