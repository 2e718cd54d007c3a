"""Resizing, rebuilding, power and the policies."""

import pytest

import hotplate
from tests.services.nova.helpers import (
    act,
    add_image,
    body_of,
    flavor_that_fits_nowhere,
    history,
    server,
    servers,
    user_data_of,
)
from tests.support.world import actions, attr, ids


def test_one_server_through_resizes_rebuilds_and_power(world):
    stack, first, second = world.stack(), add_image(world, "one"), add_image(world, "two", min_ram=1024)
    wanted = {"image": "one", "user_data_format": "RAW", "user_data": "é 1", "tags": ["a"]}

    def template(**changes):
        wanted.update(changes)
        return world.template({"s": server(**wanted)})

    stack.apply(template())
    own = ids(stack)["s"]
    assert user_data_of(world, own) == "é 1".encode()

    stack.suspend()
    assert body_of(world, own)["status"] == "SUSPENDED"
    assert stack.drift().empty and not stack.suspend().changes
    with pytest.raises(hotplate.Refused, match=r"flavor while the server is SUSPENDED.*hotplate resume"):
        stack.apply(template(flavor="m1.small"))
    stack.resume()
    assert body_of(world, own)["status"] == "ACTIVE"

    # The second image does not fit the first flavor.
    both = template(image="two", user_data="2", user_data_update_policy="REBUILD")
    with pytest.raises(hotplate.Refused):
        stack.apply(both)
    assert body_of(world, own)["image"]["id"] == first
    assert actions(stack.apply(both, allow_data_loss=True)) == {"s": "rebuild"}
    body = body_of(world, own)
    assert (body["status"], body["image"]["id"], body["flavor"]["original_name"]) == (
        "ACTIVE",
        second,
        "m1.small",
    )
    assert history(world, own)[-3:] == ["resize", "confirmResize", "rebuild"]
    assert user_data_of(world, own) == b"2" and "a" in body["tags"]
    assert stack.plan(both).empty

    # As a run leaves it that is killed before it confirms.
    medium = next(f["id"] for f in world.api.list("compute", "flavors") if f["name"] == "m1.medium")
    act(world, own, "resize", {"flavorRef": medium}, until="VERIFY_RESIZE")
    assert actions(stack.apply(template(flavor="m1.medium"))) == {"s": "update"}
    assert body_of(world, own)["status"] == "ACTIVE"
    assert history(world, own)[-3:] == ["rebuild", "resize", "confirmResize"]

    # Its image goes. It can still be planned, changed and destroyed, but not replaced or rebuilt.
    world.api.delete("image", f"images/{second}")
    assert stack.plan(template()).empty
    assert actions(stack.apply(template(metadata={"k": "v"}))) == {"s": "update"}
    with pytest.raises(hotplate.InputError, match="no image 'two'"):
        stack.apply(template(), replace=["s"], allow_data_loss=True)
    with pytest.raises(hotplate.Refused, match=f"image {second} no longer exists"):
        stack.apply(template(user_data="3"), allow_data_loss=True)
    assert [(body["id"], body["metadata"]) for body in servers(world)] == [(own, {"k": "v"})]
    assert history(world, own)[-1] == "confirmResize"
    stack.destroy()
    assert world.leftovers() == [("images", "one")]
    world.api.delete("image", f"images/{first}")


@pytest.mark.exhaustive_on_the_lab
def test_a_resize_that_nova_gives_up_is_a_failure(world):
    stack = world.stack()
    stack.apply(world.template({"s": server()}))
    with flavor_that_fits_nowhere(world) as flavor:
        if world.sandbox:
            world.sandbox.fail_server(on="resize")
        template = world.template({"s": server(flavor=flavor)})
        with pytest.raises(hotplate.Incomplete, match=r"gave up the resize|could not resize"):
            stack.apply(template)
        [body] = servers(world)
        assert body["flavor"]["original_name"] == "m1.tiny"
        if world.real:
            assert body["status"] == "ACTIVE"
            assert actions(stack.plan(template)) == {"s": "resize"}


# A change, the action that it takes, and whether that erases data.
CHANGES = [
    ({"flavor": "m1.small"}, "resize", False),
    ({"flavor": "m1.small", "flavor_update_policy": "REPLACE"}, "replace", True),
    ({"image": "other"}, "rebuild", True),
    ({"image": "other", "image_update_policy": "REBUILD_PRESERVE_EPHEMERAL"}, "rebuild", True),
    ({"image": "other", "image_update_policy": "REPLACE"}, "replace", True),
    ({"user_data": "new"}, "replace", True),
    ({"user_data": None}, "replace", True),
    ({"user_data": "new", "user_data_update_policy": "REBUILD"}, "rebuild", True),
    ({"user_data": "new", "user_data_update_policy": "IGNORE"}, None, False),
    ({"user_data_format": "RAW"}, "replace", True),
    ({"admin_user": "ops"}, "replace", True),
    ({"admin_pass": "another"}, "update", False),
    ({"admin_pass": None, "availability_zone": "", "config_drive": "no", "personality": {}}, None, False),
]


def test_what_a_change_takes(sandbox_world):
    world, before = sandbox_world, {"user_data": "old", "admin_pass": "first-one"}
    stack = world.stack()
    add_image(world, "other")
    stack.apply(world.template({"s": server(**before)}))
    for changes, action, erases in CHANGES:
        plan = stack.plan(world.template({"s": server(**{**before, **changes})}))
        found = [(change.action.value, change.erases_data) for change in plan.changes]
        assert found == ([(action, erases)] if action else []), changes
        assert "first-one" not in str(plan.to_json()) and "another" not in str(plan.to_json())


def test_power_and_delete_faults_are_clear(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"a": server(), "b": server()}))
    own = ids(stack)
    act(world, own["a"], "os-stop", until="SHUTOFF")
    with pytest.raises(hotplate.Incomplete, match="cannot suspend a server that is SHUTOFF"):
        stack.suspend()
    assert body_of(world, own["b"])["status"] == "SUSPENDED"

    act(world, own["a"], "lock")
    with pytest.raises(hotplate.Refused, match="is locked"):
        stack.destroy()
    assert len(servers(world)) == 2
    act(world, own["a"], "unlock")

    world.api.delete("compute", f"servers/{own['b']}")
    world.sandbox.settle()
    for switch in (stack.suspend, stack.resume):
        with pytest.raises(hotplate.Refused, match=f"{own['b']} no longer exists"):
            switch()

    world.sandbox.fail_server(on="delete", message="The host is away.")
    with pytest.raises(hotplate.Incomplete, match="could not delete the server: The host is away"):
        stack.destroy()
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_every_create_property_reaches_nova(world):
    group = {"type": "OS::Nova::ServerGroup", "properties": {"policies": ["soft-affinity"]}}
    properties = {
        "availability_zone": "nova",
        "scheduler_hints": {"group": {"get_resource": "group"}},
        "config_drive": True,
        "diskConfig": "AUTO",
        "personality": {"/etc/motd": "hello"},
        "admin_pass": "s3cret-word",
        "admin_user": "ops",
        "reservation_id": "r-1",
        "tags": ["x"],
    }
    names = ("name", "tags", "accessIPv4", "first_address", "instance_name", "console_urls", "show")
    outputs = {name: {"value": attr("a-very-long-name-" * 4, name)} for name in names}
    template = world.template(
        {"group": group, "a-very-long-name-" * 4: server(**properties)}, outputs=outputs
    )
    stack = world.stack()
    assert any("reservation_id has no effect" in notice for notice in stack.apply(template).notices)
    [body] = servers(world)
    assert len(body["name"]) <= 53
    assert (body["config_drive"], body["OS-DCF:diskConfig"]) == ("True", "AUTO")
    assert body["OS-EXT-AZ:availability_zone"] == "nova"
    assert world.api.one("compute", f"os-server-groups/{ids(stack)['group']}")["members"] == [body["id"]]
    assert b'user: "ops"' in user_data_of(world, body["id"])
    found = stack.outputs()
    assert (found["name"], found["tags"], found["show"]["tags"]) == (body["name"], ["x"], ["x"])
    assert (found["accessIPv4"], found["first_address"], found["instance_name"]) == ("", "", None)
    assert found["show"]["flavor"]["original_name"] == "m1.tiny" and "hp1-" not in str(found)
    assert found["console_urls"]["novnc"].startswith(("http", "Cannot get console url: "))
    assert stack.plan(template).empty


def test_user_data_is_in_doubt_after_a_rebuild_that_was_cut_short(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(text):
        return world.template(
            {"s": server(user_data=text, user_data_format="RAW", user_data_update_policy="REBUILD")}
        )

    stack.apply(template("one"))
    world.sandbox.fail("POST", "/action$", status=409)
    with pytest.raises(hotplate.Incomplete):
        stack.apply(template("two"), allow_data_loss=True)
    assert stack.plan(template("one")).empty

    world.sandbox.fail("GET", "/servers/[0-9a-f-]{36}$", status=403, skip=1)
    with pytest.raises(hotplate.Incomplete):
        stack.apply(template("two"), allow_data_loss=True)
    assert user_data_of(world, ids(stack)["s"]) == b"two"
    assert actions(stack.apply(template("one"), allow_data_loss=True)) == {"s": "rebuild"}
    assert user_data_of(world, ids(stack)["s"]) == b"one" and stack.plan(template("one")).empty


def test_a_cloud_that_only_soft_deletes_is_made_to_finish(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"s": server()}))
    own = ids(stack)["s"]
    soft = {"server": {**body_of(world, own), "status": "SOFT_DELETED"}}
    world.sandbox.hide_from_lists()
    world.sandbox.fail("DELETE", f"/servers/{own}$", status=204)
    world.sandbox.fail("GET", f"/servers/{own}$", status=200, body=soft, skip=1)
    stack.destroy()
    assert body_of(world, own) is None


@pytest.mark.parametrize(("files", "action"), [({}, "rebuild"), ({"/etc/motd": "hello"}, "replace")])
def test_new_user_data_never_costs_a_server_its_personality_files(sandbox_world, files, action):
    def template(text):
        web = server(user_data=text, user_data_update_policy="REBUILD", personality=files)
        return sandbox_world.template({"web": web})

    stack = sandbox_world.stack()
    stack.apply(template("#one"))
    assert actions(stack.apply(template("#two"), allow_data_loss=True)) == {"web": action}
