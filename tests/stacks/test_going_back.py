"""What a revert or a restore does to addresses, to protection and to objects from elsewhere."""

import pytest

from hotplate import HotplateError, InputError, Refused
from hotplate.model.markers import Marker, digest
from tests.stacks.by_hand import make
from tests.support.world import actions, ids, resource


def volumes(world, **names):
    return world.template({at: resource("Cinder::Volume", name=name, size=1) for at, name in names.items()})


def given(**directives):
    return [{"hotplate": directives}]


def protected(stack):
    return {address for address in ids(stack) if stack.resource(address).protected}


def rotated(world):
    """Gives the stack, and its ids from before the renames."""
    stack = world.stack()
    stack.apply(volumes(world, next="new", live="old"))
    before = ids(stack)
    stack.create_snapshot("then")
    moved = given(moved={"live": "old", "next": "live"})
    stack.apply(volumes(world, live="new", old="old"), environments=moved)
    return stack, before


def test_a_revert_moves_the_records_back_and_forth(sandbox_world):
    world = sandbox_world
    stack, before = rotated(world)
    after = ids(stack)
    with pytest.raises(Refused):
        stack.apply(revert=True, approve=lambda plan: False)
    assert ids(stack) == after
    assert actions(stack.apply(revert=True)) == {"live": "move", "old": "move"}
    assert ids(stack) == before and stack.plan().empty and stack.plan().notices == ()
    marks = world.api.one("volume", f"volumes/{before['next']}")["metadata"]
    assert Marker.find(*marks.values()).address == digest("next")
    assert [(c.address, c.id) for c in stack.plan(replace=["live"]).changes] == [("live", before["live"])]
    stack.apply(revert=True)
    assert ids(stack) == after
    stack.apply(revert=1)
    stack.apply(environments=given(protect=["live"]))
    assert ids(stack) == before and protected(stack) == {"live"}


def test_consent_to_a_restore_means_one_object_by_any_reading(sandbox_world):
    stack, before = rotated(sandbox_world)
    with pytest.raises(Refused) as caught:
        stack.restore_snapshot("then", allow_data_loss=["live"])
    hints = {problem.address: problem.hint.split()[-1] for problem in caught.value.problems}
    assert hints == {"live": "old", "next": "next"}
    stack.restore_snapshot("then", allow_data_loss=["next", "old"])
    for address, made in ids(stack).items():
        clone = sandbox_world.api.one("volume", f"volumes/{made}")["source_volid"]
        assert sandbox_world.api.one("volume", f"volumes/{clone}")["source_volid"] == before[address]


def test_a_rollback_undoes_the_moves_of_the_run_so_that_it_can_be_tried_again(sandbox_world):
    world, stack, net = sandbox_world, sandbox_world.stack(), resource("Neutron::Net")
    stack.apply(world.template({"next": net, "live": net}))
    before, moved = ids(stack), given(moved={"live": "old", "next": "live"})
    template = world.template({"live": net, "old": net, "router": resource("Neutron::Router")})
    world.sandbox.fail("POST", "routers", status=400)
    with pytest.raises(HotplateError, match="rolled back to the last good"):
        stack.apply(template, environments=moved, rollback=True)
    assert ids(stack) == before
    stack.apply(template, environments=moved)
    assert ids(stack)["live"] == before["next"]


def test_after_a_move_directives_and_consent_take_the_new_name(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(volumes(sandbox_world, disk="d", other="o"))
    stack.move("disk", "orders")
    stack.apply(replace=["orders"], allow_data_loss=["orders"])
    stack.apply(environments=given(protect=["orders"], ignore={"orders": ["name"]}))
    assert protected(stack) == {"orders"} and stack.resource("orders").ignored == ("name",)
    stack.move("orders", "sales")
    assert stack.plan().empty


def test_after_moves_a_name_that_means_two_objects_is_not_guessed_at(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(volumes(sandbox_world, next="new", live="old"))
    stack.move("live", "old")
    stack.move("next", "live")
    for directives in ({"protect": ["live"]}, {"ignore": {"li*": ["name"]}}):
        with pytest.raises(InputError, match="one object in the stack's template and another in `show`"):
            stack.apply(environments=given(**directives))
    with pytest.raises(Refused, match="erases"):
        stack.apply(replace=["old"], allow_data_loss=["live"])
    stack.plan(replace=["old"], out=sandbox_world.folder / "plan")
    before = ids(stack)
    stack.apply_saved(sandbox_world.folder / "plan", allow_data_loss=["old"])
    assert ids(stack)["live"] == before["live"] and ids(stack)["old"] != before["old"]


@pytest.mark.parametrize(
    ("then", "now"), [([], ["b"]), (["b"], ["b", "c"]), (["a", "b"], ["c"]), (["a"], [])]
)
def test_going_back_leaves_protection_as_it_is(sandbox_world, then, now):
    world, stack = sandbox_world, sandbox_world.stack()
    net = resource("Neutron::Net")
    template = world.template({"a": resource("Cinder::Volume", size=1), "b": net, "c": net})
    stack.apply(template, environments=given(protect=then))
    stack.create_snapshot("then")
    stack.apply(environments=given(protect=now))
    assert stack.apply(revert=True).changes == () and protected(stack) == set(now)
    assert actions(stack.restore_snapshot("then", allow_data_loss=True)) == {"a": "replace"}
    assert stack.apply(environments=[{"parameters": {}}]).changes == () and protected(stack) == set(now)
    stack.apply(environments=given(protect=then))
    assert protected(stack) == set(then)


@pytest.mark.parametrize("run", [1, 2])
def test_going_back_makes_no_second_of_what_another_stack_has(sandbox_world, run):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(volumes(world, a="a", k="one"))
    stack.apply(volumes(world, a="a", k="two"))
    made = ids(stack)
    stack.move("a", "there", to="other")
    stack.apply(volumes(world, k="three"))
    with pytest.raises(Refused, match="a: it is now there of stack 'other'") as caught:
        stack.apply(revert=run)
    assert world.cli(*caught.value.problems[0].hint.split("`")[1].split()[1:]).code == 0
    stack.apply(revert=run)
    assert ids(stack) == made


def test_reverting_an_import_says_that_it_deletes_what_was_made_by_hand(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({}))
    imports = given(imports={"net": make(world.api, "network", "networks")})
    stack.apply(world.template({"net": resource("Neutron::Net")}), environments=imports)
    [notice] = stack.plan(revert=True).notices
    assert "net: it was imported" in notice and "hotplate forget s net" in notice


def test_a_run_or_a_snapshot_needs_a_proper_name(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(volumes(sandbox_world, a="a"))
    with pytest.raises(InputError, match="no run 'x'"):
        stack.plan(revert="x")
    with pytest.raises(InputError, match="cannot be the name"):
        stack.create_snapshot("")


def test_a_relative_image_stays_with_the_templates_folder(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    image = resource("Glance::WebImage", location="disk.raw", disk_format="raw", container_format="bare")
    template = world.template({"image": image})
    (other := world.folder / "other").mkdir()
    (world.folder / "disk.raw").write_bytes(b"right")
    stack.apply(template)
    (other / "disk.raw").write_bytes(b"unrelated")
    monkeypatch.chdir(other)
    for inputs in ({}, {"revert": 1}, {"environments": given(protect=[])}):
        assert stack.plan(**inputs).empty
    stack.apply(replace=["image"], allow_data_loss=True)
    assert world.api.one("image", f"images/{ids(stack)['image']}")["size"] == len(b"right")


def test_another_checkout_is_no_change_of_inputs(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(template := volumes(world, a="a"))
    (other := world.folder / "other").mkdir()
    (other / template.name).write_bytes(template.read_bytes().replace(b"\n", b"\r\n"))
    stack.apply(other / template.name)
    with pytest.raises(Refused, match="nothing to revert to"):
        stack.plan(revert=True)
