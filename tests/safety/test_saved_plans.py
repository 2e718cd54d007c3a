import json

import pytest

from hotplate import InputError, Refused
from tests.safety.stacks import census, resources, template, writes
from tests.support.world import actions, ids, resource


@pytest.fixture
def saved(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    server = resource(
        "Nova::Server", image="cirros", flavor="m1.tiny", networks=[{"allocate_network": "none"}]
    )
    stack.apply(
        world.template({"net": resource("Neutron::Net", name="old"), "gone": resource("Neutron::Net")})
    )
    stack.plan(
        world.template({"net": resource("Neutron::Net", name="new"), "vm": server}), out=world.folder / "plan"
    )
    return world.folder / "plan"


def test_a_saved_plan_is_private_needs_no_template_and_works_once(sandbox_world, saved):
    assert saved.stat().st_mode & 0o777 == 0o600
    (sandbox_world.folder / "stack.yaml").unlink()
    stack = sandbox_world.stack()
    assert actions(stack.apply_saved(saved)) == {"net": "update", "vm": "create", "gone": "delete"}
    with pytest.raises(Refused, match="state has changed"):
        stack.apply_saved(saved)
    with pytest.raises(InputError, match="is for stack 's'"):
        sandbox_world.stack("other").apply_saved(saved)


def rename(world, recorded):
    world.api.put("network", f"networks/{recorded['net']}", {"network": {"name": "someone's"}})


def delete(world, recorded):
    world.api.delete("network", f"networks/{recorded['net']}")


def rotate_the_image(world, recorded):
    [old] = world.api.list("image", "images", name="cirros")
    world.admin.delete("image", f"images/{old['id']}")
    assert world.sandbox.invent("image", "cirros", world.project_id, world.api.user_id)


def forget(world, recorded):
    assert world.cli("forget", "s", "gone").code == 0


@pytest.mark.parametrize(
    ("meddle", "what"), [(rename, "cloud"), (delete, "cloud"), (rotate_the_image, "cloud"), (forget, "state")]
)
def test_a_saved_plan_is_refused_once_something_has_changed(sandbox_world, saved, meddle, what):
    meddle(sandbox_world, ids(sandbox_world.stack()))
    sandbox_world.sandbox.clear_requests()
    ran = sandbox_world.cli("apply", "s", "--plan", saved, "--yes")
    assert (ran.code, f"{what} has changed since the plan was saved" in ran.err) == (1, True), ran.err
    assert writes(sandbox_world) == []


def test_a_plan_that_was_edited_to_look_milder_is_refused(sandbox_world, saved):
    saved.write_text(saved.read_text().replace('"action": "delete"', '"action": "retain"'))
    with pytest.raises(Refused, match="has been edited"):
        sandbox_world.stack().apply_saved(saved)


def test_a_saved_recovery_can_be_applied(sandbox_world):
    world, saved = sandbox_world, sandbox_world.folder / "plan"
    world.stack().apply(template(world))
    before, elsewhere = census(world), world.stack(state=world.folder / "other.db")
    elsewhere.plan(world.template(resources(role="api")), recover=True, out=saved)
    assert actions(elsewhere.apply_saved(saved)) == {"password": "create", "web": "update"}
    assert census(world).keys() == before.keys()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "but it is damaged"),
        (lambda text: json.dumps({**json.loads(text), "stack": 5}), "but it is damaged"),
        (lambda text: json.dumps({**json.loads(text), "source": []}), "is damaged"),
        (lambda text: json.dumps({**json.loads(text), "hotplate_plan": 3}), "newer format 3"),
        (lambda text: "heat_template_version: wallaby", "this is not a saved plan"),
        (lambda text: "", "this is not a saved plan"),
    ],
)
def test_a_spoilt_plan_is_explained(sandbox_world, spoil, message):
    saved = sandbox_world.folder / "plan"
    sandbox_world.stack().plan(sandbox_world.template({}), out=saved)
    saved.write_text(spoil(saved.read_text()))
    ran = sandbox_world.cli("apply", "s", "--plan", saved, "--yes")
    assert (ran.code, message in ran.err) == (2, True), ran.err
