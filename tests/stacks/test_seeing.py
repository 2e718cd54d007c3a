"""Looking at a stack, limiting a plan, and going back to earlier inputs."""

import subprocess

import jsonschema
import pytest

import hotplate
from hotplate import InputError, Refused
from tests.stacks.by_hand import environment, server
from tests.support.world import actions, ids, ref, resource, run_cli

NET = resource("Neutron::Net")


def test_a_destroy_is_planned_and_ends_with_what_goes_down_and_is_lost(sandbox_world):
    world = sandbox_world
    world.stack().apply(
        world.template({"vm": server(), "data": resource("Cinder::Volume", size=1), "net": NET})
    )
    ran = world.cli("plan", "s", "--destroy", "--check")
    assert ran.code == 3 and len(world.leftovers()) == 3
    count, down, lost = ran.out.splitlines()[-3:]
    assert (
        (count, down) == ("Plan: 3 to delete.", "This takes down vm.")
        and "data" in lost[20:]
        and "vm" in lost
    )
    assert world.cli("plan", "s", "--destroy", "--target", "vm").code == 2


def test_deletes_that_are_held_back_are_listed_last(sandbox_world):
    world, stack, plans = sandbox_world, sandbox_world.stack(), []
    stack.apply(world.template({"old": resource("Neutron::Router")}))
    chain = {f"n{at}": {**NET, "depends_on": [f"n{at - 1}"] * bool(at)} for at in range(5)}
    result = stack.apply(world.template(chain), rollback=True, on_plan=plans.append)
    assert list(actions(plans[0])) == list(actions(result)) == [*chain, "old"]


def test_exclude_leaves_out_a_change_and_what_waits_for_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"old": NET, "kept": NET}))
    subnets = {
        f"on_{net}": resource("Neutron::Subnet", network=ref(net), cidr="10.1.0.0/24")
        for net in ("new", "kept")
    }
    template = world.template({"new": NET, "kept": NET, **subnets})
    plan = stack.plan(template, excludes=["n*", "old", "kept"], out=world.folder / "plan")
    assert "new, old, on_new are left waiting for an apply without --exclude" in plan.notices[0]
    assert actions(stack.apply_saved(world.folder / "plan")) == actions(plan) == {"on_kept": "create"}
    assert actions(stack.apply()) == {"new": "create", "on_new": "create", "old": "delete"}
    assert world.cli("plan", "s", "--existing", "--exclude", "typo").code == 2


def test_show_and_inputs_tell_all_but_the_secrets(sandbox_world):
    world = sandbox_world
    hidden = {"type": "string", "hidden": True}
    parameters = {
        "pin": {**hidden, "default": "zq7"},
        "token": hidden,
        "word": hidden,
        "size": {"type": "string"},
    }
    metadata = {key: {"get_param": key} for key in parameters}
    template = world.template({"vm": server(admin_pass="xq9", metadata=metadata)}, parameters=parameters)
    given = [{"parameters": {"token": "wq8"}}]
    world.stack().apply(template, environments=given, parameters={"word": "vq6", "size": "large"})
    world.api.put("compute", f"servers/{ids(world.stack())['vm']}", {"server": {"name": "renamed"}})
    shown = [
        world.cli(*words, *form).out
        for words in (("show", "s", "vm"), ("inputs", "s"))
        for form in ([], ["--json"])
    ]
    assert all("large" in text and not any(s in text for s in ("zq7", "xq9", "wq8", "vq6")) for text in shown)
    assert "name: renamed" in shown[0] and "flavor: m1.tiny" in shown[0] and "get_param: pin" in shown[2]
    assert "did you mean 'vm'" in world.cli("show", "s", "vmm").err


def rotate(world, name="base"):
    """Gives the id of a new image that takes the name."""
    for old in world.api.list("image", "images", name=name):
        patch = [{"op": "replace", "path": "/name", "value": "retired"}]
        kind = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
        world.api.call("PATCH", "image", f"images/{old['id']}", json=patch, headers=kind)
    made = world.api.post(
        "image", "images", {"name": name, "disk_format": "raw", "container_format": "bare"}
    )["id"]
    world.api.put(
        "image", f"images/{made}/file", data=b"x", headers={"Content-Type": "application/octet-stream"}
    )
    world.sandbox.settle()
    return made


def test_a_rotated_image_is_noticed_taken_up_and_reverted(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def image():
        return world.api.one("compute", f"servers/{ids(stack)['vm']}")["image"]["id"]

    first = rotate(world)
    stack.apply(world.template({"vm": server(image="base")}))
    second = rotate(world)
    plan = stack.plan()
    assert plan.empty and f"'base' now means {second}, but stays {first} for vm" in plan.notices[0]
    assert world.cli("apply", "s", "--existing", "--refresh-names", "--yes", "--allow-data-loss").code == 0
    assert image() == second and stack.plan().notices == ()
    assert world.cli("apply", "s", "--revert", "--yes").code == 1
    assert world.cli("apply", "s", "--revert", "--yes", "--allow-data-loss").code == 0
    assert image() == first and stack.plan().empty
    world.api.delete("image", f"images/{second}")
    with pytest.raises(InputError, match=f"no image '{second}'"):
        stack.plan(revert=2)


def test_a_revert_takes_any_run_that_succeeded_and_follows_moves(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def named(address, name):
        return world.template({address: resource("Neutron::Net", name=name)})

    def name():
        return world.api.one("network", f"networks/{made}")["name"]

    stack.apply(named("a", "one"))
    [made] = ids(stack).values()
    with pytest.raises(Refused, match="nothing to revert to"):
        stack.apply(revert=True)
    stack.apply(named("a", "two"))
    stack.apply(named("b", "three"), environments=environment(world, moved={"a": "b"}))
    world.sandbox.fail("PUT", "networks", status=400)
    assert world.cli("apply", "s", "-t", named("b", "four"), "--yes").code == 1
    for run in (4, 9):
        assert world.cli("plan", "s", "--revert", run).code == 2
    assert stack.plan(revert=True).empty
    stack.plan(revert=1, out=world.folder / "plan")
    assert actions(stack.apply_saved(world.folder / "plan")) == {"b": "move", "a": "update"}
    assert name() == "one" and stack.plan().empty and ids(stack) == {"a": made}
    stack.apply(revert=True)
    assert name() == "three" and "two" in stack.inputs(2).files["stack.yaml"]
    assert [run.operation for run in stack.history()][-2:] == ["revert", "revert"]


def test_a_revert_harms_nothing_that_is_protected_now(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({}), environments=environment(world, protect=[]))
    stack.apply(world.template({"net": NET}), environments=environment(world, protect=["net"]))
    with pytest.raises(Refused, match="protected"):
        stack.apply(revert=True, allow_data_loss=True)


def test_an_earlier_secret_still_needs_a_key_to_leave_the_state(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(
        world.template({}, parameters={"p": {"type": "string", "hidden": True}}), parameters={"p": "sesame"}
    )
    stack.apply(world.template({"net": NET}))
    with pytest.raises(hotplate.HotplateError, match="HOTPLATE_STATE_KEY"):
        stack.export_state(world.folder / "out.json")


DRIFTING = """\
heat_template_version: wallaby
parameters:
  label: {type: string, default: a}
resources:
  # Café
  net:
    type: OS::Neutron::Net
    properties:
      name: first  # stays
      tags:
        - x

  bare:
    type: OS::Neutron::Net
  flow: {type: OS::Neutron::Net, properties: {name: {get_param: label}}}
  firewall: {type: OS::Neutron::SecurityGroup}
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: net}
      security_groups: []
  vm:
    type: OS::Nova::Server
    properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]}
"""


def test_the_accepted_drift_is_a_patch_after_which_nothing_is_left_to_change(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    (template := world.folder / "t.yaml").write_text(DRIFTING)
    stack.apply(template)
    assert world.cli("drift", "s", "--accept").code == 0
    made, api = ids(stack), world.api
    api.put("network", f"networks/{made['net']}", {"network": {"name": "a: b", "admin_state_up": False}})
    api.put("network", f"networks/{made['net']}/tags", {"tags": ["y", "z"]})
    api.put("network", f"networks/{made['bare']}", {"network": {"name": "no"}})
    api.put("network", f"networks/{made['flow']}", {"network": {"name": "b c", "admin_state_up": False}})
    api.put("network", f"ports/{made['port']}", {"port": {"security_groups": [made["firewall"]]}})
    for action in ({"resize": {"flavorRef": "2"}}, {"confirmResize": None}):
        api.post("compute", f"servers/{made['vm']}/action", action)
        world.sandbox.settle()
    ran = world.cli("drift", "s", "--accept")
    assert ran.code == 3 and ran.err == "note: give --parameter 'label=b c'\n"
    subprocess.run(["patch", "-p0"], input=ran.out, text=True, cwd=world.folder, check=True)
    assert all(
        words in template.read_text() for words in ("# stays", "m1.small", "[{get_resource: firewall}]")
    )
    assert stack.apply(template, parameters={"label": "b c"}).changes == () and stack.drift().empty


def test_the_editor_schema_knows_our_section():
    editor = jsonschema.Draft7Validator(run_cli("schema", "--environment").json)
    own = {
        "clouds": {"a": "b"},
        "imports": {"a": "x"},
        "moved": {"a": "b"},
        "protect": ["a"],
        "ignore": {"a": ["name"]},
    }
    editor.validate({"parameters": {"a": 1}, "hotplate": own})
    for wrong in ({"clouds": ["a"]}, {"protect": "a"}, {"ignore": {"a": "name"}}, {"import": {}}):
        assert not editor.is_valid({"hotplate": wrong})


def test_inputs_mask_a_value_that_no_template_declares(sandbox_world):
    stack = sandbox_world.stack()
    template = sandbox_world.template({}, parameters={"size": {"type": "string"}})
    defaults = {"pw": "zq7", "keys": ["xq9"], "call": {"repeat": "wq8"}, "size": "large"}
    stack.apply(template, environments=[{"parameter_defaults": defaults}])
    shown = repr(stack.inputs())
    assert "size: large" in shown and not any(secret in shown for secret in ("zq7", "xq9", "wq8"))


BESIDE_A_SECRET = """\
heat_template_version: wallaby
parameters:
  pw: {type: string, hidden: true}
resources:
  data:
    type: OS::Cinder::Volume
    properties:
      size: 1
      metadata:
        plain: v  # stays
        secret: {get_param: pw}
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_patch_has_the_files_line_ends_and_the_plain_keys_beside_a_secret(sandbox_world, line_end):
    world, stack = sandbox_world, sandbox_world.stack()
    (template := world.folder / "t.yaml").write_text(BESIDE_A_SECRET, newline=line_end)
    stack.apply(template, parameters={"pw": "sesame"})
    changed = {"metadata": {"plain": "w", "secret": "another"}}
    world.api.post("volume", f"volumes/{ids(stack)['data']}/metadata", changed)
    edit = stack.drift_edit()
    subprocess.run(["patch", "-p0"], input=edit.patch.encode(), cwd=world.folder, check=True)
    assert template.read_bytes().decode() == BESIDE_A_SECRET.replace(": v ", ": w ").replace("\n", line_end)
    [notice] = edit.notices
    assert "the key secret of its metadata has changed" in notice and "another" not in repr(edit)
