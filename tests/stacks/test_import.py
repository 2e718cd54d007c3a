import pytest

from tests.safety.test_recovery import lose_state
from tests.support.world import actions, attr, ids, ref, resource

RESOURCES = {
    "net": resource("Neutron::Net", name="renamed"),
    "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.3.0.0/24"),
}


def test_an_object_is_imported_after_showing_how_it_differs(world):
    stack, template = world.stack(), world.template(RESOURCES)
    network = world.api.post("network", "networks", {"network": {"name": "by hand", "description": "mine"}})[
        "network"
    ]

    network = world.api.one("network", f"networks/{network['id']}")

    unapproved = world.cli("import", "s", "net", network["id"], "-t", template)
    assert unapproved.code == 1 and "name: by hand -> renamed" in unapproved.out
    assert world.api.one("network", f"networks/{network['id']}") == network

    assert world.cli("import", "s", "net", network["id"], "-t", template, "--yes").code == 0
    assert world.api.one("network", f"networks/{network['id']}")["description"] == "mine"
    assert actions(stack.apply()) == {"net": "update", "subnet": "create"}
    assert ids(stack)["net"] == network["id"]
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_the_tag_that_marks_what_was_taken_over_is_kept_hidden_moved_and_removed(world):
    path = "networks/" + world.api.post("network", "networks", {"network": {"name": "n"}})["network"]["id"]
    world.api.put("network", f"{path}/tags", {"tags": ["old"]})

    def template(address, tags, policy="Delete"):
        network = {**resource("Neutron::Net", name="n", tags=tags), "deletion_policy": policy}
        return world.template({address: network}, outputs={"tags": {"value": attr(address, "show", "tags")}})

    def marker():
        [found] = set(world.api.one("network", path)["tags"]) - {"old", "new"}
        return found

    stack = world.stack()
    assert world.cli("import", "s", "a", "n", "-t", template("a", ["old"]), "--yes").code == 0
    first = marker()
    assert stack.plan().empty
    assert stack.apply(template("a", ["new"])).outputs == {"tags": ["new"]}
    assert marker() == first

    assert world.cli("move", "s", "a", "b").code == 0
    assert marker() != first
    lose_state(world)
    assert stack.apply(template("b", ["new"]), recover=True).changes == ()
    assert path.endswith(ids(stack)["b"])

    stack.apply(template("b", ["new"], "Retain"))
    stack.destroy()
    assert world.api.one("network", path)["tags"] == ["new"]
    world.api.delete("network", path)


def test_what_is_not_free_or_not_there_is_refused(sandbox_world):
    world, template = sandbox_world, sandbox_world.template(RESOURCES)
    world.stack("other").apply(template)
    theirs = ids(world.stack("other"))
    for stack, address, object_id, code, words in (
        ("s", "net", theirs["net"], 1, "another Hotplate stack"),
        ("s", "net", "public", 1, "another project"),
        ("s", "net", "nothing", 2, "no network 'nothing'"),
        ("s", "nett", theirs["net"], 2, "did you mean 'net'"),
        ("other", "net", theirs["net"], 1, "already has an object"),
    ):
        ran = world.cli("import", stack, address, object_id, "-t", template, "--yes", "--sandbox-strict")
        assert ran.code == code and words in ran.err, ran.err
    assert [stack["name"] for stack in world.cli("list", "--json").json["stacks"]] == ["other"]


def test_an_imported_server_is_not_replaced_for_what_cannot_be_read(sandbox_world):
    world = sandbox_world
    [image] = world.api.list("image", "images", name="cirros")
    request = {"name": "pet", "imageRef": image["id"], "flavorRef": "1", "networks": "none"}
    world.api.post("compute", "servers", {"server": request})
    world.sandbox.settle()

    def template(user_data):
        networks = [{"allocate_network": "none"}]
        return world.template(
            {
                "pet": resource(
                    "Nova::Server", image="cirros", flavor="m1.tiny", networks=networks, user_data=user_data
                )
            }
        )

    assert world.cli("import", "s", "pet", "pet", "-t", template("one"), "--yes").code == 0
    assert world.stack().plan(template("one")).empty
    assert actions(world.stack().plan(template("two"))) == {"pet": "replace"}


def test_nothing_gets_a_second_owner(sandbox_world):
    world = sandbox_world
    networks = [{"subnet": ref("subnet")}]
    owned = {
        **RESOURCES,
        "box": resource("Swift::Container", name="box"),
        "address": resource("Neutron::FloatingIP", floating_network="public"),
        "vm": resource("Nova::Server", image="cirros", flavor="m1.tiny", networks=networks),
    }
    world.stack().apply(world.template(owned))
    made = ids(world.stack())
    [port] = world.api.list("network", "ports", device_id=made["vm"])
    for stack, declared, object_id, words in (
        ("other", owned["box"], "box", "another Hotplate stack has box"),
        ("s", owned["box"], "box", "already has it, as box"),
        ("s", resource("Nova::FloatingIP", pool="public"), made["address"], "already has it, as address"),
        ("s", resource("Neutron::Port", network=ref("net")), port["id"], "as a part of vm"),
    ):
        template = world.template({**owned, "again": declared})
        ran = world.cli("import", stack, "again", object_id, "-t", template, "--yes")
        assert ran.code == 1 and words in ran.err, ran.err
    assert ids(world.stack()) == made
