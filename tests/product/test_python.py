"""The public calls that no other test makes."""

import datetime

import pytest

import hotplate
from tests.stacks.by_hand import make
from tests.support.world import actions, ids, resource


def test_every_public_name_loads():
    assert sorted(hotplate.__all__) == sorted(name for names in hotplate._HOMES.values() for name in names)
    assert all(getattr(hotplate, name) for name in hotplate.__all__)


def test_a_template_and_an_environment_may_be_maps(sandbox_world, monkeypatch):
    world, stack = sandbox_world, sandbox_world.stack()
    monkeypatch.chdir(world.folder)
    (world.folder / "note.txt").write_text("0644")
    template = {
        "heat_template_version": datetime.date(2021, 4, 16),
        "parameters": {"word": {"type": "string"}},
        "outputs": {"both": {"value": ({"get_param": "word"}, {"get_file": "note.txt"})}},
    }
    assert hotplate.validate(template) == []
    assert stack.apply(template, environments={"parameters": {"word": "no"}}).outputs == {
        "both": ["no", "0644"]
    }
    assert stack.apply(environments=[{"parameters": {"word": "é\n"}}]).outputs == {"both": ["é\n", "0644"]}
    with pytest.raises(hotplate.InputError, match=r"\(template\): it holds a value that is not YAML"):
        stack.plan({**template, "description": object()})


def test_importing_scaling_moving_and_forgetting(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    group = resource("Heat::ResourceGroup", count=1, resource_def=resource("Neutron::Net"))
    template = world.template({"net": resource("Neutron::Net"), "group": group})
    made = make(world.api, "network", "networks", name="mine")
    assert stack.import_object("net", made, template).empty
    stack.apply()
    assert actions(stack.scale("group", 2)) == {"group/1": "create"}
    assert {box.address for box in stack.graph()} == ids(stack).keys()
    stack.move("net", "mine")
    assert stack.resource("mine").fields["name"] == "mine"
    stack.forget("mine")
    assert [run.operation for run in stack.history()] == ["import", "apply", "scale", "move", "forget"]
    with pytest.raises(hotplate.Refused, match="not adopted"):
        stack.release()


def test_salt_states_are_applied_and_functions_called(tmp_path):
    (tmp_path / "f.sls").write_text(
        "big: {novav21.flavor_present: [{ram: 64}, {vcpus: 1}, {disk: 1}, {cloud_name: c}]}"
    )
    salt = hotplate.Salt(file_roots=[tmp_path], cloud="sandbox")
    for test, verdict in ((True, None), (False, True)):
        assert [entry["result"] for entry in salt.apply("f", test=test).results.values()] == [verdict]
        assert ("'big'" in str(salt.call("novav21.flavor_list", cloud_name="c"))) is not test
