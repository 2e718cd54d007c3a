"""Each known way in which looking at, adopting or releasing a Heat stack can go wrong."""

import copy
import subprocess
import sys

import pytest

from hotplate.stacks.from_heat import release, retain_edits
from tests.safety.test_secrets import Transcript
from tests.stacks.heat import NETWORK, PUBLIC_KEY, everything, server, template
from tests.support.api import eventually
from tests.support.web import qcow2
from tests.support.world import ROOT, attr, ids, ref, resource


def actions(ran):
    return {change["address"]: change["action"] for change in ran.json["changes"]}


def upload(world, name):
    image = world.api.post(
        "image", "images", {"name": name, "disk_format": "qcow2", "container_format": "bare"}
    )
    world.api.call(
        "PUT",
        "image",
        f"images/{image['id']}/file",
        data=qcow2(),
        headers={"Content-Type": "application/octet-stream"},
    )
    return image["id"]


def adopt(world, *arguments):
    world.stack("new")
    ran = world.cli("adopt", "new", "--from-heat", "old", "--yes", *arguments)
    assert ran.code == 0, ran.err


def assert_refused(world, heat, words):
    before, state = everything(world), heat.state()
    ran = world.cli("release", "old", "--yes")
    assert ran.code == 1 and words in ran.err and state["stack_status"] in ran.err, ran.err
    assert (everything(world), heat.state()) == (before, state)


def assert_released(world, heat, before):
    ran = world.cli("release", "old", "--yes")
    assert ran.code == 0, ran.err
    assert (heat.state()["stack_status"], everything(world)) == ("DELETE_COMPLETE", before)


@pytest.mark.exhaustive
@pytest.mark.real
def test_looking_writes_nothing_and_a_deleted_image_blocks_only_the_release(lab_world, in_heat):
    world = lab_world
    image = upload(world, "base")
    resources = {"server": server(image="base", metadata={"a": "1"}, user_data={"get_param": "password"})}
    heat = in_heat(
        template(resources, parameters={"password": {"type": "string", "hidden": True}}),
        parameters={"password": "hunter22"},
    )
    server_id, hidden = heat.id_of("server"), ("--parameter", "password=hunter22")

    asked = world.cli("adopt", "new", "--from-heat", "old", "--yes")
    assert asked.code == 2 and "hidden parameter 'password'" in asked.err
    assert "nothing would own" in world.cli("release", "old", "--yes").err
    assert world.cli("drift", "--from-heat", "old", *hidden).code == 0
    changed = copy.deepcopy(heat.document)
    changed["resources"]["server"]["properties"].update(user_data="other", flavor="m1.small")
    planned = world.cli("plan", "--from-heat", "old", *heat.as_files(changed), "--json")
    assert actions(planned) == {"server": "replace"} and "hunter22" not in planned.out
    assert {field["name"] for field in planned.json["changes"][0]["fields"]} == {"flavor", "user_data"}
    world.api.post("compute", f"servers/{server_id}/metadata", {"metadata": {"a": "2"}})
    assert actions(world.cli("drift", "--from-heat", "old", *hidden, "--json")) == {"server": "update"}
    assert world.cli("list", "--json").json == {"stacks": []}
    assert world.api.one("compute", f"servers/{server_id}")["tags"] == []

    world.api.post("compute", f"servers/{server_id}/metadata", {"metadata": {"a": "1"}})
    world.api.delete("image", f"images/{image}")
    adopt(world, *hidden)
    assert world.cli("plan", "new", *heat.as_files(), "--check").code == 0
    assert "another Hotplate stack" in world.cli("adopt", "twice", "--from-heat", "old", "--yes", *hidden).err
    assert_refused(world, heat, "upload any small image")
    stand_in = upload(world, "base")
    assert_released(world, heat, everything(world))
    assert world.api.one("compute", f"servers/{server_id}")["image"]["id"] == image
    world.api.delete("image", f"images/{stand_in}")


@pytest.mark.real
def test_a_failed_or_interrupted_release_deletes_nothing_and_can_be_run_again(
    lab_world, in_heat, monkeypatch
):
    world = lab_world
    port = resource("Neutron::Port", network={"get_param": "net"}, replacement_policy="REPLACE_ALWAYS")
    inner = template({"port": port}, parameters={"net": {"type": "string"}})
    # Retain on a nested template would leave a hidden stack behind, which still owns the port.
    nested = {**resource("inner.yaml", net=ref("net")), "deletion_policy": "Retain", "depends_on": "subnet"}
    # A rollback of the update would drop the guard.
    heat = in_heat(
        template({**NETWORK, "inner": nested}), files={"inner.yaml": inner}, disable_rollback=False
    )
    adopt(world)
    before = everything(world)

    with monkeypatch.context() as patch:  # as if Heat had a reason to replace that we do not know of
        patch.setattr(retain_edits, "_calm", lambda definition: None)
        tripped = world.cli("release", "old", "--yes")
    assert tripped.code == 1 and "is UPDATE_FAILED, and still owns" in tripped.err, tripped.err
    assert world.api.get("heat", f"{heat.path}/template")["resources"]["net"]["deletion_policy"] == "Retain"
    assert everything(world) == before

    original = release._Release._check

    async def update_the_root_again(self, ids):
        await self._update(self._heat, {})  # which wipes its child's Retain
        await original(self, ids)

    with monkeypatch.context() as patch:
        patch.setattr(release._Release, "_check", update_the_root_again)
        doubted = world.cli("release", "old", "--yes")
    assert doubted.code == 1 and "inner/port is not set to be retained" in doubted.err, doubted.err

    process = world.spawn("release", "old", "--yes")
    assert any("at depth 1" in line for line in process.stderr)
    process.kill()
    process.communicate()
    assert_released(world, heat, before)
    eventually(lambda: world.api.get("heat", "stacks", show_nested=True)["stacks"] == [], 30)
    assert world.cli("release", "old", "--yes").code == 0


@pytest.mark.real
def test_servers_are_locked_meanwhile_and_a_failed_resource_blocks_it(lab_world, in_heat, monkeypatch):
    world = lab_world
    heat = in_heat(template({"free": server(), "pet": server()}))
    adopt(world)
    world.api.post("compute", f"servers/{heat.id_of('pet')}/action", {"lock": None})
    before = everything(world)

    world.api.call("PATCH", "heat", f"{heat.path}/resources/free", json={"mark_unhealthy": True})
    assert_refused(world, heat, "free: in Heat it is CHECK_FAILED")
    world.api.call("PATCH", "heat", f"{heat.path}/resources/free", json={"mark_unhealthy": False})

    locks, original = [], release._Release._update

    async def look_first(self, stack, body):
        locks.extend(item["locked"] for item in world.api.list("compute", "servers/detail"))
        await original(self, stack, body)

    monkeypatch.setattr(release._Release, "_update", look_first)
    assert_released(world, heat, before)  # in which only the pet is locked
    assert locks == [True, True]
    world.api.post("compute", f"servers/{ids(world.stack('new'))['pet']}/action", {"unlock": None})


@pytest.mark.real
def test_no_secret_that_heat_returns_is_shown(lab_world, in_heat):
    """Heat masks a hidden parameter in the stack, and shows it everywhere else."""
    world, hidden = lab_world, {"type": "string", "hidden": True}
    inner = template(
        {"net": resource("Neutron::Net", tags=[{"get_param": "plain"}])},
        parameters={"plain": {"type": "string"}},
    )
    resources = {
        "made": resource("Heat::RandomString"),
        "inner": resource("inner.yaml", plain={"get_param": "given"}),
        "group": resource(
            "Heat::ResourceGroup", resource_def=resource("Neutron::Net", name={"get_param": "defaulted"})
        ),
        "net": resource("Neutron::Net", name=attr("made", "value")),
    }
    document = template(
        resources,
        parameters={"given": hidden, "defaulted": {**hidden, "default": "canary-default"}},
        outputs={"made": {"value": attr("made", "value")}},
    )
    heat = in_heat(document, files={"inner.yaml": inner}, parameters={"given": "canary-given"})
    made, given, run = heat.outputs()["made"], "--parameter=given=canary-given", Transcript(world)
    for network in world.api.list("network", "networks", project_id=world.project_id):
        world.api.put("network", f"networks/{network['id']}", {"network": {"name": network["name"] + "!"}})
        world.api.put("network", f"networks/{network['id']}/tags", {"tags": ["other"]})

    world.stack("s")
    run("drift", "--from-heat", "old", given, code=3)
    run("plan", "--from-heat", "old", *heat.as_files())
    run("adopt", "s", "--from-heat", "old", given, code=1)
    run("adopt", "s", "--from-heat", "old", given, "--yes")
    run("drift", "s", code=3)
    run("release", "old", "--yes")
    run.look_around("net")
    for secret in ("canary", made):
        assert not (leaks := run.places_of(secret)), leaks


@pytest.mark.real
@pytest.mark.alone
def test_a_generated_key_carries_over_and_blocks_a_heat_that_has_moved_on(lab_world, in_heat):
    world = lab_world

    def restart_heat(*options):
        subprocess.run([sys.executable, ROOT / "tests/lab/lab", "restart-heat", *options], check=True)

    key = resource("Nova::KeyPair", name="key", save_private_key=True)
    try:
        restart_heat("--nova-version=2.91")
        heat = in_heat(template({"key": key}, outputs={"private": {"value": attr("key", "private_key")}}))
        private = heat.outputs()["private"]
        restart_heat()
        adopt(world)
        assert "PRIVATE KEY" in private and world.stack("new").output("private") == private
        assert world.cli("plan", "new", *heat.as_files(), "--check").code == 0
        assert_refused(world, heat, "max_nova_api_microversion")
        restart_heat("--nova-version=2.91")
        assert_released(world, heat, everything(world))
    finally:
        restart_heat()


@pytest.mark.exhaustive
def test_a_suspended_stack_a_colleagues_key_and_a_deleted_flavor_block_it(lab_world, in_heat, monkeypatch):
    world = lab_world
    flavor = world.admin.post(
        "compute", "flavors", {"flavor": {"name": world.unique, "ram": 64, "vcpus": 1, "disk": 1}}
    )["flavor"]
    key = resource("Nova::KeyPair", name="key", public_key=PUBLIC_KEY)
    heat = in_heat(template({"key": key, "server": server(flavor=world.unique, key_name=ref("key"))}))
    adopt(world)

    world.api.post("heat", f"{heat.path}/actions", {"suspend": None})
    eventually(lambda: heat.state()["stack_status"] == "SUSPEND_COMPLETE", 600)
    assert_refused(world, heat, "stack resume")
    world.api.post("heat", f"{heat.path}/actions", {"resume": None})
    eventually(lambda: heat.state()["stack_status"] == "RESUME_COMPLETE", 600)

    with monkeypatch.context() as patch:
        patch.setenv("OS_CLOUD", world.add_user("colleague")[0])
        assert_refused(world, heat, "they must release")

    world.admin.delete("compute", f"flavors/{flavor['id']}")
    assert_refused(world, heat, "make a flavor of that name")


def test_the_guard_covers_each_level():
    restricted = {"restricted_actions": "replace"}
    assert retain_edits.guard(2) == {
        "resource_registry": {"resources": {"*": {**restricted, "*": restricted}}}
    }


@pytest.mark.exhaustive
@pytest.mark.real
def test_what_heat_left_without_a_name_is_adopted_without_one(lab_world, in_heat):
    order = resource("Barbican::Order", type="key", algorithm="aes", bit_length=128)
    in_heat(
        template(
            {
                "order": order,
                "secret": resource("Barbican::Secret", payload="sesame", payload_content_type="text/plain"),
            }
        )
    )
    adopt(lab_world)
    assert lab_world.stack("new").plan().empty
    lab_world.stack("new").destroy()


@pytest.mark.real
def test_the_library_looks_at_adopts_and_releases_a_stack(lab_world, in_heat):
    world, stack = lab_world, lab_world.stack("new")
    heat = in_heat(template({"net": resource("Neutron::Net", name="one")}))
    renamed = template({"net": resource("Neutron::Net", name="two")})
    assert stack.drift_from_heat("old").empty
    assert [change.action for change in stack.plan_from_heat("old", renamed).changes] == ["update"]
    net = heat.id_of("net")
    stack.adopt("old")
    stack.release()
    assert (heat.state()["stack_status"], ids(stack)) == ("DELETE_COMPLETE", {"net": net})
    assert world.api.one("network", f"networks/{net}")["name"] == "one"
    stack.destroy()
