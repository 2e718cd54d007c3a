"""Whatever cannot be made again goes only with consent, and the plan says what it is."""

import re
import shlex

import pytest

from hotplate import InputError, Refused
from tests.services.neutron.helpers import NET, SUBNET, make
from tests.services.nova.helpers import act, body_of, change_at, server, servers
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource

IRREPLACEABLE = {
    "Neutron::FloatingIP": ({"floating_network": "public"}, "floating_ip_address", "its address 172."),
    "Nova::FloatingIP": ({"pool": "public"}, "ip", "its address 172."),
    "Heat::RandomString": ({}, "value", "its generated value"),
    "Nova::KeyPair": (
        {"name": "deploy", "save_private_key": True},
        "private_key",
        "its generated private key",
    ),
}


def booting(**device):
    return server(image=None, block_device_mapping_v2=[{"boot_index": 0, **device}])


def volumes(world):
    return world.api.list("volume", "volumes/detail")


@pytest.mark.parametrize("kind", IRREPLACEABLE)
def test_a_rename_that_would_lose_something_is_refused_and_its_hint_works(world, kind):
    properties, attribute, loss = IRREPLACEABLE[kind]

    def named(name):
        outputs = {"it": {"value": attr(name, attribute)}}
        return world.template({name: resource(kind, **properties)}, outputs=outputs)

    stack = world.stack()
    stack.apply(named("old"))
    before = stack.output("it")
    refused = world.cli("apply", "s", "-t", named("new"), "--yes")
    assert refused.code == Refused.exit_code and f"ERASES ITS DATA: {loss}" in refused.out
    assert stack.output("it") == before
    assert world.cli(*shlex.split(re.search("`hotplate (move .*?)`", refused.err)[1])).code == 0
    assert world.cli("apply", "s", "-t", named("new"), "--yes").code == 0
    assert stack.output("it") == before


def test_a_new_salt_is_consent_enough_but_no_other_change_to_a_secret_is(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def secret(**properties):
        outputs = {"it": {"value": attr("it", "value")}}
        return world.template({"it": resource("Heat::RandomString", **properties)}, outputs=outputs)

    stack.apply(secret())
    first = stack.output("it")
    with pytest.raises(Refused, match="its generated value"):
        stack.apply(secret(length=40))
    assert world.cli("forget", "s", "it", "--yes").code == Refused.exit_code
    assert stack.output("it") == first
    stack.apply(secret(salt="1"))
    assert stack.output("it") != first
    assert world.cli("forget", "s", "it", "--yes", "--allow-data-loss").code == 0 and ids(stack) == {}


def test_a_boot_volume_that_nova_made_grows_in_place(world):
    stack = world.stack()
    stack.apply(world.template({"it": booting(image="cirros", volume_size=1)}))
    [volume], before = volumes(world), ids(stack)
    larger = world.template({"it": booting(image="cirros", volume_size=2)})
    assert actions(stack.apply(larger)) == {"it": "update"}
    assert [(found["id"], found["size"]) for found in volumes(world)] == [(volume["id"], 2)]
    assert ids(stack) == before and stack.plan(larger).empty

    plan = stack.plan(larger, replace=["it"])
    assert "stay behind" in change_at(plan, "it").loses and volume["id"] in " ".join(plan.notices)
    assert volume["id"] in " ".join(stack.destroy().notices)
    eventually(lambda: volumes(world)[0]["status"] == "available")
    world.api.delete("volume", f"volumes/{volume['id']}")


def test_a_replacement_is_a_loss_unless_it_boots_from_the_same_volume(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    disks = {name: resource("Cinder::Volume", size=1, image="cirros") for name in ("one", "two")}
    stack.apply(world.template({**disks, "it": booting(volume_id=ref("one"))}))
    assert change_at(stack.plan(replace=["it"]), "it").loses is None
    for other in (booting(volume_id=ref("two")), server()):
        with pytest.raises(Refused, match="which the new one does not boot from"):
            stack.apply(world.template({**disks, "it": other}))


def test_a_server_is_not_deleted_in_the_middle_of_a_resize(world):
    stack = world.stack()
    stack.apply(world.template({"it": booting(image="cirros", volume_size=1, delete_on_termination=True)}))
    server_id = ids(stack)["it"]
    [small] = [one["id"] for one in world.api.list("compute", "flavors") if one["name"] == "m1.small"]
    act(world, server_id, "resize", {"flavorRef": small})
    assert body_of(world, server_id)["status"] in ("RESIZE", "VERIFY_RESIZE")
    stack.destroy()
    eventually(lambda: not volumes(world), 30)
    if not world.real:
        sent = [(method, path.rpartition("/")[2]) for _, method, path, _ in world.sandbox.requests()]
        assert (
            sent[: sent.index(("DELETE", server_id))].count(("POST", "action")) == 2
        )  # with its confirmation


def test_destroy_goes_on_if_a_server_vanishes_while_it_plans(sandbox_world, monkeypatch):
    from hotplate.services.nova.server import made_volumes

    world, stack, find = sandbox_world, sandbox_world.stack(), made_volumes.find
    stack.apply(world.template({"it": booting(image="cirros", volume_size=1)}))

    def vanishing(live, devices):
        world.api.delete("compute", f"servers/{live.id}")
        world.sandbox.settle()
        return find(live, devices)

    monkeypatch.setattr(made_volumes, "find", vanishing)
    assert world.cli("destroy", "s", "--yes").code == 0
    assert servers(world) == [] and world.cli("list", "--json").json == {"stacks": []}


@pytest.mark.parametrize("state_is_lost", [False, True])
def test_a_destroy_leaves_no_signal_container(world, state_is_lost):
    def containers():
        return world.api.call("GET", "swift", "", params={"format": "json"}) or []

    world.stack().apply(world.template({"handle": resource("Heat::SwiftSignalHandle")}))
    eventually(containers)
    lost = ["--state", world.folder / "another.db", "--recover"] if state_is_lost else []
    assert world.cli("destroy", "s", "--yes", *lost).code == 0
    eventually(lambda: not containers(), 20)


def test_a_restriction_that_would_protect_nothing_is_an_error(sandbox_world):
    world = sandbox_world
    environment = world.folder / "env.yaml"
    world.template({"database": resource("Heat::None")}, "part.yaml")
    template = world.template({**NET, "part": resource("part.yaml")})
    for entry, hint in (
        ("nett: {restricted_actions: replace}", "did you mean 'net'"),
        ("part: {databse: {restricted_actions: replace}}", "did you mean 'database'"),
        ("restricted_actions: replace", "a resource's name"),
    ):
        environment.write_text(f"resource_registry: {{resources: {{{entry}}}}}")
        ran = world.cli("apply", "s", "-t", template, "-e", environment, "--yes")
        assert ran.code == InputError.exit_code and hint in ran.err and "env.yaml:1" in ran.err
    assert world.leftovers() == []


def test_an_import_leaves_undeclared_fields_alone_until_they_are_declared(world):
    stack = world.stack()
    stack.apply(world.template(NET))
    given = {"dns_nameservers": ["192.0.2.53"], "enable_dhcp": False, "name": "theirs"}
    made = make(world.api, "subnet", network_id=ids(stack)["net"], cidr="10.1.0.0/24", ip_version=4, **given)

    def now():
        return {key: world.api.one("network", f"subnets/{made['id']}")[key] for key in given}

    template = world.template(SUBNET)
    assert world.cli("import", "s", "subnet", made["id"], "-t", template, "--yes").code == 0
    stack.apply(template)
    assert now() == given and stack.drift().empty
    declared = resource("Neutron::Subnet", **SUBNET["subnet"]["properties"], dns_nameservers=["192.0.2.1"])
    stack.apply(world.template({**NET, "subnet": declared}))
    assert now() == {**given, "dns_nameservers": ["192.0.2.1"]}
    stack.apply(world.template(SUBNET))
    assert now() == {**given, "dns_nameservers": []}


def test_a_marker_that_a_restore_copied_does_not_give_a_volume_to_another_stack(world):
    first, second = world.stack("first"), world.stack("second")
    template = world.template({"data": resource("Cinder::Volume", size=1)})
    first.apply(template)
    [theirs] = volumes(world)
    first.destroy()
    second.apply(template)
    [ours] = volumes(world)
    world.api.put("volume", f"volumes/{ours['id']}/metadata", {"metadata": theirs["metadata"]})

    world.cli("destroy", "first", "--recover", "--yes")
    assert [found["id"] for found in volumes(world)] == [ours["id"]]
    assert actions(first.plan(template)) == {"data": "create"}
    assert actions(second.drift()) == actions(second.apply(template)) == {"data": "update"}
    assert volumes(world)[0]["metadata"] == ours["metadata"]


def test_a_state_file_that_was_cut_short_is_refused_and_left_untouched(sandbox_world):
    world = sandbox_world
    template = world.template(SUBNET)
    world.stack().apply(template)
    world.state.write_bytes(cut := world.state.read_bytes()[:-100])
    for name in ("s", "another"):
        ran = world.cli("apply", name, "-t", template, "--yes")
        assert ran.code == 1 and "is damaged" in ran.err
    assert world.state.read_bytes() == cut


def test_no_file_is_overwritten_that_may_be_the_only_copy(sandbox_world):
    world, file = sandbox_world, sandbox_world.folder / "export.json"
    template = world.template(NET)
    for name in ("one", "two"):
        world.stack(name).apply(template)
    assert [world.cli("state", "export", "one", file, *more).code for more in ([], ["--remove"])] == [0, 0]
    before = file.read_bytes(), template.read_bytes()
    for target in (file, template):
        assert world.cli("state", "export", "two", target, "--remove").code == Refused.exit_code
        assert world.cli("plan", "two", "--existing", "--out", target).code == Refused.exit_code
    assert (file.read_bytes(), template.read_bytes()) == before and world.stack("two").plan().empty


def test_an_older_export_does_not_take_a_newer_secret_away_unasked(sandbox_world, monkeypatch):
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "key")
    world, stack, file = sandbox_world, sandbox_world.stack(), sandbox_world.folder / "export.json"
    stack.apply(world.template({"old": resource("Heat::RandomString")}))
    assert world.cli("state", "export", "s", file).code == 0
    stack.apply(world.template(dict.fromkeys(("old", "new"), resource("Heat::RandomString"))))
    refused = world.cli("state", "import", "s", file, "--overwrite")
    assert refused.code == Refused.exit_code and "new: this copy lacks" in refused.err and "new" in ids(stack)
    assert world.cli("state", "import", "s", file, "--overwrite", "--allow-data-loss").code == 0
    assert list(ids(stack)) == ["old"]


def test_deleting_first_is_suggested_only_for_want_of_room(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"it": server()}))
    astray = server(scheduler_hints={"group": "11111111-1111-1111-1111-111111111111"})
    ran = world.cli("apply", "s", "-t", world.template({"it": astray}), "--yes", "--allow-data-loss")
    assert "the old one is still in place" in ran.err and "--delete-first" not in ran.err
