"""Stacks that read each other, and objects that pass from one to another."""

import json

import pytest

from hotplate import InputError, Refused
from hotplate.model.markers import Marker, digest
from tests.safety.killing import run_until
from tests.stacks.by_hand import server
from tests.support.world import actions, attr, ids, ref, resource

NET = resource("Neutron::Net")
BASE = {"type": "OS::Heat::Stack", "external_id": "base"}


def base(world, word="one"):
    resources = {"net": NET, "password": resource("Heat::RandomString")}
    values = {"net": ref("net"), "password": attr("password", "value"), "word": word}
    return world.template(
        resources, "base.yaml", outputs={key: {"value": value} for key, value in values.items()}
    )


def app(world):
    inputs = {key: attr("base", "outputs", name) for key, name in (("network", "net"), ("name", "word"))}
    subnet = resource(
        "Neutron::Subnet", cidr="10.1.0.0/24", tags=[attr("base", "outputs", "password")], **inputs
    )
    outputs = {"password": {"value": attr("base", "outputs", "password")}}
    return world.template({"base": BASE, "subnet": subnet}, "app.yaml", outputs=outputs)


def test_a_stack_follows_anothers_outputs_and_keeps_its_secrets(sandbox_world):
    world = sandbox_world
    lower, upper = world.stack("base"), world.stack("app")
    assert world.cli("validate", "-t", app(world)).code == 0
    with pytest.raises(InputError, match="there is no stack 'base'"):
        upper.plan(app(world))
    lower.apply(base(world))
    password, ran = lower.output("password"), world.cli("apply", "app", "-t", app(world), "--yes")
    found = world.api.one("network", f"subnets/{ids(upper)['subnet']}")
    assert (found["network_id"], found["name"]) == (ids(lower)["net"], "one") and password in found["tags"]
    said = [
        ran,
        *(world.cli(*words) for words in (("show", "app", "subnet"), ("events", "app"), ("inputs", "app"))),
    ]
    assert all(each.code == 0 and password not in each.out + each.err for each in said)
    assert upper.output("password") == password and upper.plan().empty
    lower.apply(base(world, "two"))
    assert actions(upper.apply()) == {"subnet": "update"}
    typo = world.template(
        {"base": BASE, "net": resource("Neutron::Net", name=attr("base", "outputs", "wrod"))}
    )
    with pytest.raises(InputError, match=r"stack 'base' has no output 'wrod' \(did you mean 'word'"):
        upper.plan(typo)


def test_what_another_stack_uses_is_not_taken_away(sandbox_world):
    world = sandbox_world
    lower, upper = world.stack("base"), world.stack("app")
    lower.apply(base(world))
    upper.apply(app(world))
    for attempt in (
        lambda: lower.apply(replace=["net"]),
        lambda: lower.apply(world.template({})),
        lower.destroy,
    ):
        with pytest.raises(Refused, match="used by subnet of stack 'app'"):
            attempt()
    upper.apply(world.template({"base": BASE}))
    with pytest.raises(Refused, match="stack 'app' reads this stack's outputs"):
        lower.destroy()
    upper.destroy()
    lower.destroy()
    assert world.leftovers() == []


def test_stacks_that_read_each_other_in_a_circle_are_told_so(sandbox_world):
    world = sandbox_world

    def reading(name):
        other = {"type": "OS::Heat::Stack", "external_id": name}
        return world.template({"other": other}, outputs={"x": {"value": attr("other", "outputs", "x")}})

    world.stack("a").apply(world.template({}, outputs={"x": {"value": 1}}))
    world.stack("b").apply(reading("a"))
    world.stack("a").apply(reading("b"))
    with pytest.raises(InputError, match="a -> b -> a"):
        world.stack("a").output("x")


def test_a_new_key_names_the_servers_that_keep_the_old_one(sandbox_world):
    world = sandbox_world
    key = resource("Nova::KeyPair", name="deploy")
    world.stack("base").apply(world.template({"key": key, "own": server(key_name=ref("key"))}))
    world.stack("app").apply(world.template({"vm": server(key_name="deploy")}))
    notices = "\n".join(world.stack("base").plan(replace=["key"]).notices)
    assert "the old key still opens own" in notices and "vm of stack 'app' will keep the old one" in notices


def whole(world):
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24")
    return {"net": NET, "subnet": subnet, "vm": server(networks=[{"subnet": ref("subnet")}])}


def test_a_stack_is_split_and_merged_and_no_template_loses_an_object_meanwhile(sandbox_world):
    world, resources = sandbox_world, whole(sandbox_world)
    one, two = world.stack("one"), world.stack("two")
    one.apply(template := world.template(resources, outputs={"vm": {"value": ref("vm")}}))
    two.apply(world.template({"own": NET}, "two.yaml"))
    made = ids(one)
    assert "already has a resource 'own'" in world.cli("move", "one", "vm", "--to", "two:own").err
    assert world.cli("move", "one", "vm", "--to", "two:pet").code == 0
    assert (ids(one).keys(), ids(two)["pet"]) == ({"net", "subnet"}, made["vm"])
    marker = Marker.find(*world.api.one("compute", f"servers/{made['vm']}")["tags"])
    assert (marker.stack, marker.address) == (digest(world.project_id, "two"), digest("pet"))
    assert one.apply(template).changes == two.apply().changes == () and one.output("vm") == made["vm"]
    assert (
        "moved to stack 'two'" in one.plan().notices[0]
        and "until a template declares" in two.plan().notices[0]
    )
    with pytest.raises(Refused, match="pet of stack 'two'"):
        one.destroy()

    one.move("*net", to="two")
    declared = {"own": NET, "net": NET, "subnet": resources["subnet"], "pet": resources["vm"]}
    assert two.apply(world.template(declared, "two.yaml")).changes == ()
    two.move("pet", "vm", to="one")
    assert ids(one) == {"vm": made["vm"]} and one.plan().empty
    one.destroy()
    two.destroy()
    assert world.leftovers() == []


def test_a_move_that_is_killed_leaves_the_object_in_exactly_one_stack(sandbox_world):
    world = sandbox_world
    one, two = world.stack("one"), world.stack("two")
    one.apply(world.template({"net": NET}))
    two.apply(world.template({}))
    made, owners, is_killed = ids(one), [], True
    while is_killed:
        _, is_killed = run_until(
            world, lambda: one.move("net", to="two"), len(owners), counting="after (a journal|PUT)"
        )
        held = [ids(one), ids(two)]
        assert sorted(held, key=len) == [{}, made], json.dumps(held)
        assert one.plan().empty and one.plan_destroy().empty == (not held[0])
        owners.append(held.index(made))
        one.move("net", to="two")
        marker = Marker.find(world.api.one("network", f"networks/{made['net']}")["description"])
        assert marker.stack == digest(world.project_id, "two")
        two.move("net", to="one")
    assert owners == sorted(owners) and set(owners) == {0, 1}


def doomed(volume, goes=True):
    return server(
        block_device_mapping_v2=[{"volume_id": volume, "boot_index": -1, "delete_on_termination": goes}]
    )


@pytest.mark.parametrize("how", ["volume moved", "server moved", "read"])
def test_a_server_does_not_take_another_stacks_volume_with_it(sandbox_world, how):
    world, data = sandbox_world, {"data": resource("Cinder::Volume", size=1)}
    holder, user = world.stack("base"), world.stack("app")
    if how == "read":
        holder.apply(world.template(data, outputs={"id": {"value": ref("data")}}))
        user.apply(world.template({"base": BASE, "vm": doomed(attr("base", "outputs", "id"))}))
    elif how == "volume moved":
        user.apply(world.template({**data, "vm": doomed(ref("data"))}))
        user.move("data", to="base")
    else:
        holder.apply(world.template({**data, "vm": doomed(ref("data"))}))
        holder.move("vm", to="app")
    volume = ids(holder)["data"]
    user.apply(world.template({"vm": doomed(volume)}))
    bare = world.template({"vm": server()}, "bare.yaml")
    for attempt in (user.destroy, lambda: user.apply(bare, allow_data_loss=True)):
        with pytest.raises(Refused, match="with it the cloud would delete data of stack 'base'"):
            attempt()
    user.apply(world.template({"vm": doomed(volume, goes=False)}))
    user.destroy()
    assert world.api.one("volume", f"volumes/{volume}")["status"] == "available"


@pytest.mark.parametrize("goes", ["child", "parent"])
@pytest.mark.parametrize("kind", ["network", "zone"])
def test_nothing_is_deleted_with_its_parent_after_a_move(sandbox_world, kind, goes):
    world = sandbox_world
    parent, child = {
        "network": (NET, resource("Neutron::Subnet", network=ref("parent"), cidr="10.1.0.0/24")),
        "zone": (
            resource("Designate::Zone", name="a.test.", email="me@a.test"),
            resource("Designate::RecordSet", zone=ref("parent"), name="w", type="A", records=["192.0.2.1"]),
        ),
    }[kind]
    one, two = world.stack("one"), world.stack("two")
    one.apply(world.template({"parent": parent, "child": child}))
    one.move(goes, to="two")
    with pytest.raises(Refused, match="used by child of stack"):
        (one if goes == "child" else two).destroy()
    one.move("*", to="two")
    two.apply(world.template({"parent": parent}))
    with pytest.raises(Refused, match="used by child of stack 'two'"):
        two.apply(world.template({}), allow_data_loss=True)


def test_a_stack_that_a_move_made_can_lift_protection(sandbox_world):
    world = sandbox_world
    one, two, lift = world.stack("one"), world.stack("two"), [{"hotplate": {"protect": []}}]
    one.apply(world.template({"a": NET, "b": NET}), environments=[{"hotplate": {"protect": ["*"]}}])
    one.move("a", to="two")
    assert actions(two.apply(environments=lift)) == {"a": "update"}
    one.move("b", to="two")
    assert two.apply().changes == () and two.resource("b").protected
    assert actions(two.apply(environments=lift)) == {"b": "update"}
    two.destroy()
    assert world.leftovers() == []
