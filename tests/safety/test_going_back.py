"""Rollback, history and forget."""

import pytest

from hotplate import Incomplete, Refused
from tests.safety.killing import run_until
from tests.safety.stacks import census, writes
from tests.support.web import image_url
from tests.support.world import actions, ids, ref, resource


def server(**properties):
    nowhere = [{"allocate_network": "none"}]
    return resource(
        "Nova::Server", **{"image": "cirros", "flavor": "m1.tiny", "networks": nowhere, **properties}
    )


def doomed(*after):
    """It passes every check, and then Neutron refuses the port: its address is in no subnet."""
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/24")
    port = resource("Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": "10.2.0.9"}])
    return {"subnet": subnet, "astray": {**port, "depends_on": ["subnet", *after]}}


GOOD = {
    "net": resource("Neutron::Net", name="good"),
    "old": resource("Neutron::Net"),
    "vm": server(user_data="1"),
}


def test_a_failed_apply_is_rolled_back(world):
    stack = world.stack()
    stack.apply(world.template(GOOD))
    before = census(world)
    changed = {
        "net": resource("Neutron::Net", name="bad"),
        "vm": server(user_data="2"),
        "data": resource("Cinder::Volume", size=1),
        **doomed("vm", "data"),
    }
    ran = world.cli(
        "apply", "s", "-t", world.template(changed), "--yes", "--allow-data-loss-in", "vm", "--rollback"
    )
    assert (ran.code, "astray" in ran.err, "was rolled back to the last good" in ran.err) == (
        1,
        True,
        True,
    ), ran.err
    assert census(world) == before
    assert stack.plan().empty and stack.plan(world.template(GOOD)).empty
    assert "nothing to roll back" in world.cli("apply", "s", "--rollback", "--yes").err


def test_a_first_apply_is_rolled_back_to_nothing_but_not_an_earlier_ones_objects(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    file = world.template({**GOOD, **doomed("vm")})
    with pytest.raises(Incomplete, match="what it had made is deleted"):
        stack.apply(file, rollback=True)
    assert world.leftovers() == []
    assert run_until(world, lambda: stack.apply(file), in_flight="POST .*/subnets$")[1]
    with pytest.raises(Incomplete, match="none was ever applied in full"):
        stack.apply(file, rollback=True)
    assert len(world.api.list("compute", "servers")) == 1


def test_rolling_back_later_needs_consent_to_data_loss(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(GOOD))
    before = census(world)
    for extra in ({"data": resource("Cinder::Volume", size=1)}, {"data": resource("Cinder::Volume", size=2)}):
        with pytest.raises(Incomplete):
            stack.apply(world.template({**GOOD, **extra, **doomed("data")}))
    assert "data: the plan would delete it" in world.cli("apply", "s", "--rollback", "--yes").err
    assert world.cli("apply", "s", "--rollback", "--yes", "--allow-data-loss").code == 0
    assert census(world) == before


@pytest.mark.parametrize("harm", ["rebuild", "delete", "replace"])
def test_a_rebuild_or_a_finished_delete_is_not_undone(sandbox_world, harm):
    world, stack = sandbox_world, sandbox_world.stack()
    image = resource(
        "Glance::WebImage", location=image_url("b"), disk_format="qcow2", container_format="bare"
    )
    good = {**GOOD, "image": image}
    stack.apply(world.template(good))
    changed = {**good, **doomed(), "vm": server(user_data="2")}
    if harm == "rebuild":
        changed["vm"] = server(user_data="1", image=ref("image"))
    elif harm == "delete":
        del changed["vm"]
    with pytest.raises(Incomplete):
        stack.apply(world.template(changed), allow_data_loss=True)
    world.sandbox.clear_requests()
    with pytest.raises(
        Refused, match="vm: cannot roll back: " + ("it was rebuilt" if harm == "rebuild" else ".* is gone")
    ):
        stack.roll_back(allow_data_loss=True)
    assert writes(world) == []


def test_history_has_who_when_and_what(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(GOOD))
    failing = world.template({**GOOD, **doomed()}, "next.yaml")
    assert run_until(world, lambda: stack.apply(failing), in_flight="POST .*/subnets$")[1]
    with pytest.raises(Incomplete):
        world.stack(admin=True).apply(failing, rollback=True)
    stack.suspend()
    runs = world.cli("history", "s", "--json").json["runs"]
    assert [
        (run["operation"], run["status"], run["user"].rpartition("-")[2], run["counts"]) for run in runs
    ] == [
        ("apply", "done", "member", {"create": 3}),
        ("apply", "killed", "member", {"create": 2}),
        ("apply", "failed", "boss", {"create": 1}),
        ("rollback", "done", "boss", {"delete": 1}),
        ("suspend", "done", "member", {"suspend": 1}),
    ]
    assert runs[0]["started"] <= runs[0]["ended"] <= runs[1]["started"] and "@" in runs[0]["by"]
    assert "apply next.yaml" in (shown := world.cli("history", "s").out)
    assert "planned: create subnet, astray" in shown


def test_forget_drops_the_record_and_the_marker_and_leaves_the_object(world):
    stack = world.stack()
    group = resource(
        "Heat::ResourceGroup",
        count=2,
        resource_def=resource("Neutron::Net", value_specs={"description": "mine"}),
    )
    stack.apply(world.template({"group": group, "groupie": resource("Neutron::Net")}))
    forgotten = [value for address, value in ids(stack).items() if address != "groupie"]
    assert "did you mean 'group'" in world.cli("forget", "s", "grup").err
    assert [change["address"] for change in world.cli("forget", "s", "group", "--json").json["changes"]] == [
        "group/0",
        "group/1",
    ]
    assert actions(stack.plan(recover=True)) == {"group/0": "create", "group/1": "create"}
    stack.destroy()
    for network in forgotten:
        assert world.api.one("network", f"networks/{network}")["description"] == "mine"
        world.api.delete("network", f"networks/{network}")


def test_forget_works_when_the_object_cannot_be_read(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(sandbox_world.template(GOOD))
    sandbox_world.sandbox.fail("GET", "/servers", status=403, times=-1)
    ran = sandbox_world.cli("forget", "s", "vm")
    assert (ran.code, "its marker may remain" in ran.out) == (0, True)
    assert ids(stack).keys() == {"net", "old"}


def test_replace_forces_a_replacement(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(sandbox_world.template(GOOD))
    before = ids(stack)
    assert sandbox_world.cli("apply", "s", "--existing", "--replace", "old", "--yes").code == 0
    assert [address for address, value in ids(stack).items() if value != before[address]] == ["old"]
    assert len(sandbox_world.leftovers()) == 3
