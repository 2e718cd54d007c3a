"""The ways in which users tell the sandbox to be another cloud."""

import pytest

import hotplate
from tests.support.world import resource, run_cli

VOLUME = {"data": resource("Cinder::Volume", size=1)}


def test_the_command_sets_lists_and_clears_them(sandbox_world):
    def plan():
        return run_cli("plan", "s", "-t", sandbox_world.template(VOLUME), "--os-cloud", "sandbox")

    assert plan().code == 0
    assert run_cli("sandbox", "dialect", "rocky", "no-cinder").code == 0
    assert "has no block-storage service" in plan().err
    assert run_cli("sandbox", "dialect", "--json").json["dialects"] == ["rocky", "no-cinder"]
    assert "small-pages" in run_cli("sandbox", "dialect").out

    for wrong, words in ((["rokky"], "did you mean 'rocky'"), (["rocky", "--none"], "either")):
        ran = run_cli("sandbox", "dialect", *wrong)
        assert ran.code == 2 and words in ran.err
    assert sandbox_world.sandbox.dialects == ["rocky", "no-cinder"]

    hotplate.set_sandbox_dialects("rocky")
    ran = plan()
    assert ran.code == 0 and "the sandbox behaves as: rocky" in ran.out + ran.err
    run_cli("sandbox", "dialect", "--none")
    assert sandbox_world.sandbox.dialects == []
    hotplate.set_sandbox_dialects("rocky")
    run_cli("sandbox", "reset")
    assert run_cli("sandbox", "dialect", "--json").json["dialects"] == []


@pytest.mark.parametrize(
    ("sandbox_dialect", "words"), [("volume-flavors", "has no disk"), ("rocky no-glance", "no image service")]
)
def test_the_fixture_takes_them(sandbox_stack, tmp_path, words):
    (tmp_path / "t.yaml").write_text(
        "{heat_template_version: 2021-04-16, resources: {vm: {type: 'OS::Nova::Server', "
        "properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]}}}}"
    )
    with pytest.raises(hotplate.InputError, match=words):
        sandbox_stack.apply(tmp_path / "t.yaml")
