"""`imports`, `moved`, `protect` and `ignore`."""

import pytest

from hotplate import InputError, Refused
from hotplate.model.markers import Marker, digest
from tests.safety.killing import WRITE, run_until
from tests.safety.test_recovery import lose_state
from tests.stacks.by_hand import build, environment, make, server
from tests.support.world import actions, ids, ref, resource

NET = resource("Neutron::Net")


def writes(world):
    return [entry for entry in world.sandbox.requests() if entry[1] != "GET" and entry[0] != "identity"]


@pytest.mark.parametrize("names_links", [True, False])
def test_a_project_is_imported_with_its_links_in_one_run(sandbox_world, names_links):
    world, stack = sandbox_world, sandbox_world.stack()
    made, resources = build(world)
    if names_links:
        made |= {
            "uplink": f"{made['router']}:subnet_id={made['subnet']}",
            "plugged": f"{made['vm']}:{made['data']}",
        }
    template, given = world.template(resources), environment(world, imports=made)
    world.sandbox.clear_requests()
    assert actions(stack.plan(template, environments=given)) == dict.fromkeys(resources, "import")
    assert world.cli("apply", "s", "-t", template, "-e", *given).code == 1
    assert writes(world) == [] and world.cli("list", "--json").json == {"stacks": []}
    assert actions(stack.apply(template, environments=given)) == dict.fromkeys(resources, "import")
    assert all("/tags" in path or path.endswith("/metadata") for _, _, path, _ in writes(world))
    assert made.items() <= ids(stack).items()
    assert (
        stack.plan(template, environments=given).empty and stack.plan(template).empty and stack.drift().empty
    )
    assert "import 8 resources" in world.cli("history", "s").out
    lose_state(world)
    assert stack.apply(template, recover=True).changes == ()
    stack.destroy()
    assert world.leftovers() == []


def test_imports_are_read_in_as_many_requests_whatever_their_number(sandbox_world):
    world, counts = sandbox_world, []
    for size in (3, 12):
        made = {f"n{n}": make(world.api, "network", "networks", name="x") for n in range(size)}
        made |= {f"v{n}": make(world.api, "volume", "volumes", size=1) for n in range(min(size - 1, 7))}
        world.sandbox.settle()
        declared = {name: NET if name[0] == "n" else resource("Cinder::Volume", size=1) for name in made}
        template, given = world.template(declared), environment(world, imports=made)
        world.sandbox.clear_requests()
        assert set(actions(world.stack().plan(template, environments=given)).values()) == {"import"}
        counts.append(sum(entry[0] != "identity" for entry in world.sandbox.requests()))
    assert counts[0] == counts[1]


def test_an_import_that_is_killed_is_finished_with_its_markers(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    made = {name: make(world.api, "network", "networks", name=name) for name in "abc"}
    template, given = world.template(dict.fromkeys(made, NET)), environment(world, imports=made)
    assert run_until(world, lambda: stack.apply(template, environments=given), 0, counting=WRITE)[1]
    stack.apply(template, environments=given)
    assert ids(stack) == made
    assert all(Marker.find(*world.api.one("network", f"networks/{each}")["tags"]) for each in made.values())


def test_an_import_is_updated_in_the_same_run_but_never_replaced(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    made, resources = build(world)
    given = environment(world, imports=made)
    wrong = {**resources, "subnet": resource("Neutron::Subnet", network=ref("net"), cidr="10.5.0.0/24")}
    with pytest.raises(Refused, match="subnet: importing it would replace it, since it differs in cidr"):
        stack.apply(world.template(wrong), environments=given, allow_data_loss=True)
    resources["vm"]["properties"]["tags"] = ["new"]
    result = stack.apply(world.template(resources), environments=given)
    assert [str(change.action) for change in result.changes if change.address == "vm"] == ["import", "update"]
    tags = world.api.one("compute", f"servers/{made['vm']}")["tags"]
    assert "new" in tags and Marker.find(*tags)


def test_every_faulty_import_is_named_with_its_line(sandbox_world):
    world = sandbox_world
    world.stack("other").apply(world.template({"a": NET}))
    free = make(world.api, "network", "networks")
    entries = {"a": ids(world.stack("other"))["a"], "b": "0" * 32, "c": free, "d": free, "ee": free}
    with pytest.raises(InputError) as caught:
        world.stack().apply(
            world.template(dict.fromkeys("abcde", NET)), environments=environment(world, imports=entries)
        )
    found = {problem.place.line: problem.message for problem in caught.value.problems}
    expected = {
        3: "another Hotplate stack",
        4: "there is no OS::",
        6: "already has it, as c",
        7: "no resource 'ee'",
    }
    assert found.keys() == expected.keys() and all(words in found[line] for line, words in expected.items())


def network(name):
    return {name: NET, "subnet": resource("Neutron::Subnet", network=ref(name), cidr="10.1.0.0/24")}


def test_moved_goes_through_the_plan_and_is_harmless_afterwards(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"old": NET}))
    before = ids(stack)["old"]
    world.template({"net": NET}, "inner.yaml")
    template, given = (
        world.template({"back": resource("inner.yaml")}),
        environment(world, moved={"old": "back/net"}),
    )
    with pytest.raises(Refused):
        stack.apply(template, environments=given, approve=lambda plan: False)
    assert ids(stack) == {"old": before}
    assert actions(stack.plan(template, environments=given, out=world.folder / "p")) == {"old": "move"}
    assert actions(stack.apply_saved(world.folder / "p")) == {"old": "move"}
    assert ids(stack) == {"back/net": before}
    assert Marker.find(world.api.one("network", f"networks/{before}")["description"]).address == digest(
        "back/net"
    )
    assert stack.plan(template, environments=given).empty and stack.plan().empty
    assert actions(world.stack("fresh").plan(template, environments=given)) == {"back/net": "create"}
    assert "move old" in world.cli("history", "s").out


def test_a_rollback_follows_a_move(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(network("old")))
    before = set(ids(stack).values())
    world.sandbox.fail("POST", "routers", status=400)
    template = world.template({**network("new"), "router": resource("Neutron::Router")})
    ran = world.cli(
        "apply", "s", "-t", template, "-e", *environment(world, moved={"old": "new"}), "--rollback", "-y"
    )
    assert "rolled back to the last good" in ran.err and set(ids(stack).values()) == before


@pytest.mark.parametrize(
    ("directives", "words"),
    [
        ({"moved": {"nett": "other"}}, "env.yaml:3: moved: the stack has no resource 'nett'"),
        ({"moved": {"net": "typo"}}, "the template has no resource 'typo'"),
        ({"moved": {"net": "subnet"}}, "already has a resource 'subnet'"),
        ({"protect": ["nett"]}, "env.yaml:3: protect: 'nett' matches no resource"),
        ({"protect": "net"}, "protect must be of the form"),
        ({"protect": None}, "protect must be of the form"),
        ({"ignore": {"x/*": ["name"]}}, "matches no resource"),
        ({"ignore": {"net": ["nmae"]}}, "has the property 'nmae'"),
        ({"protects": []}, "did you mean 'protect'"),
    ],
)
def test_an_entry_that_would_do_nothing_is_an_error(sandbox_world, directives, words):
    world = sandbox_world
    world.stack().apply(template := world.template(network("net")))
    with pytest.raises(InputError, match=words):
        world.stack().apply(template, environments=environment(world, **directives))
    assert ids(world.stack()).keys() == {"net", "subnet"}


def test_protection_outlasts_its_file_and_every_flag(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template := world.template({"vm": server(), "net": NET}))
    shown = world.cli("apply", "s", "-t", template, "-e", *environment(world, protect=["v*"]), "--yes").out
    assert "protect: false -> true" in shown and "protect v*" in world.cli("history", "s").out
    assert stack.apply(template).changes == ()
    assert world.cli("move", "s", "vm", "pet").code == 0
    world.template({"pet": server(), "net": NET})
    image = resource(
        "Glance::WebImage", location="http://example.test/i", disk_format="raw", container_format="bare"
    )
    rebuilt = world.template({"pet": server(image=ref("image")), "image": image, "net": NET}, "rebuilt.yaml")
    for action, attempt in (
        ("replace", lambda: stack.apply(template, replace=["pet"], allow_data_loss=True)),
        ("rebuild", lambda: stack.apply(rebuilt, approve=lambda plan: True)),
        ("delete", lambda: stack.apply(world.template({"net": NET}, "less.yaml"), allow_data_loss=True)),
        ("delete", stack.destroy),
    ):
        with pytest.raises(Refused, match=f"pet: it is protected, and the plan would {action} it"):
            attempt()
    assert len(world.api.list("compute", "servers")) == 1 and len(ids(stack)) == 2
    stack.apply(template, environments=environment(world, protect=[]))
    stack.destroy()
    assert world.leftovers() == []


def test_an_ignored_field_is_set_by_the_create_and_then_left_to_others(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(name, count=1, **more):
        member = resource("Neutron::Net", name=name, **more)
        return world.template({"web": resource("Heat::ResourceGroup", count=count, resource_def=member)})

    def name_of(address):
        return world.api.one("network", f"networks/{ids(stack)[address]}")["name"]

    given = environment(world, ignore={"web/*": ["name"]})
    stack.apply(template("first", 0), environments=given)
    assert "ignore: [name]" in world.cli("apply", "s", "-t", template("first"), "-e", *given, "--yes").out
    world.api.put("network", f"networks/{ids(stack)['web/0']}", {"network": {"name": "theirs"}})
    assert stack.drift().empty and stack.plan(template("second"), environments=given).empty
    stack.apply(template("second", 2, admin_state_up=False), environments=given)
    assert (name_of("web/0"), name_of("web/1")) == ("theirs", "second")
    assert "ignore name of web/*" in world.cli("history", "s").out
    stack.apply(template("second", 2))
    assert name_of("web/0") == "second"


def test_a_destroy_heeds_protection_that_a_limited_run_did_not_come_to(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"a": NET, "b": NET}))
    stack.apply(environments=environment(world, protect=["a"]), targets=["b"])
    with pytest.raises(Refused, match="a: it is protected"):
        stack.destroy()
