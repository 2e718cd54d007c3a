import hashlib

import pytest
import yaml

from hotplate.services.glance import transfer
from tests.support.api import Api, eventually
from tests.support.salt_states import Estate, state, verdicts
from tests.support.web import qcow2
from tests.support.world import ref, resource


def images(world):
    keys = ("name", "status", "checksum", "disk_format", "tags", "os_distro")
    return lambda: [
        {key: i.get(key) for key in keys} for i in world.api.list("image", "images", owner=world.project_id)
    ]


def test_image_from_a_url(world, estate, web):
    data, look = qcow2(world.unique), images(world)
    arguments = {
        "name": world.unique,
        "location": web.serve("/disk.img", data),
        "import_from_format": "qcow2",
    }
    properties = {"os_distro": "debian", "tags": ["b", "a"], "protected": "false"}
    image = state(
        "glancev2.image_present",
        **arguments,
        image_properties=properties,
        checksum=hashlib.sha256(data).hexdigest(),
    )
    estate.converge(image, look)
    [made] = look()
    assert (made["status"], made["checksum"], sorted(made["tags"])) == (
        "active",
        hashlib.md5(data).hexdigest(),
        ["a", "b"],
    )

    [found] = world.api.list("image", "images", name=world.unique)
    patch = '[{"op": "replace", "path": "/os_distro", "value": "other"}]'
    headers = {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    world.api.call("PATCH", "image", f"images/{found['id']}", data=patch, headers=headers)
    assert estate.converge(image, look) == {
        "image_properties": {"old": {"os_distro": "other"}, "new": {"os_distro": "debian"}}
    }

    wrong = state("glancev2.image_present", **arguments, checksum="a" * 32)
    assert "left alone" in estate.one(wrong, code=1)["comment"] and look() == [made]
    assert (
        estate.converge(state("glancev2.image_absent", name=world.unique), look)["old"]["id"] == found["id"]
    )
    removed = estate.one(wrong, code=1)
    assert "was removed" in removed["comment"] and removed["changes"] == {} and look() == []


def test_image_from_a_file_and_from_a_volume(world, estate):
    look = images(world)
    estate.write("disks/small.raw", "x" * 4096)
    estate.converge(
        state("glancev2.image_present", name="file", location="salt://disks/small.raw", timeout=600), look
    )
    assert look()[0]["checksum"] == hashlib.md5(b"x" * 4096).hexdigest()

    volume = world.api.post("volume", "volumes", {"volume": {"name": "golden", "size": 1}})["volume"]

    def is_available():
        return world.api.one("volume", f"volumes/{volume['id']}")["status"] == "available"

    eventually(is_available)
    arguments = {"volume_name": "golden", "volume_kwargs": {"disk_format": "raw"}, "sleep_time": 0.05}
    estate.converge(
        state("glancev2.image_present", name="copy", **arguments, image_properties={"os_distro": "x"}), look
    )
    assert {(image["name"], image["status"], image["os_distro"]) for image in look()} == {
        ("file", "active", None),
        ("copy", "active", "x"),
    }
    estate.apply({"gone": state("glancev2.image_absent", names=["file", "copy"])})
    assert look() == []
    eventually(is_available)
    world.api.delete("volume", f"volumes/{volume['id']}")


def test_an_import_has_not_ended_while_glance_holds_its_lock(monkeypatch):
    locked = {"status": "active", "os_glance_import_task": "1"}
    assert [transfer.import_ends()(image) for image in (locked, {"status": "active"})] == [False, True]
    monkeypatch.setattr(transfer, "IDLE_SECONDS", -1)  # its worker has died
    assert transfer.import_ends()(locked)


def test_several_images_of_one_name_are_listed(world, estate):
    ids = [world.api.post("image", "images", {"name": world.unique})["id"] for _ in range(2)]
    comment = estate.one(state("glancev2.image_absent", name=world.unique), code=1)["comment"]
    assert all(image_id in comment for image_id in ids)
    estate.apply({"gone": state("glancev2.image_absent", names=ids)})
    assert images(world)() == []


def test_volume_type(world, admin):
    name = world.unique

    def look():
        return [
            entry["extra_specs"] for entry in world.admin.list("volume", "types") if entry["name"] == name
        ]

    admin.converge(state("cinderv3.volume_type_present", name=name), look)
    admin.one(state("cinderv3.volume_type_key_present", name=name, key="other", value="kept"))
    admin.converge(state("cinderv3.volume_type_key_present", name=name, key="iops", value=100), look)
    changes = admin.converge(
        state("cinderv3.volume_type_key_present", name=name, key="iops", value=200), look
    )
    assert changes == {"value": {"old": "100", "new": "200"}}
    assert look() == [{"iops": "200", "other": "kept"}]
    admin.converge(state("cinderv3.volume_type_key_absent", name=name, key="iops"), look)
    assert look() == [{"other": "kept"}]
    admin.converge(state("cinderv3.volume_type_absent", name=name), look)
    assert look() == []


def test_keystone(world, admin):
    name = f"{world.unique}-new"

    def looker(kind):
        return lambda: world.admin.list("identity", kind, name=name)

    project, user, role = map(looker, ("projects", "users", "roles"))
    admin.converge(
        state("keystonev3.project_present", name=name, domain_id="Default", description="a"), project
    )
    changes = admin.converge(state("keystonev3.project_present", name=name, description="b"), project)
    assert changes == {"description": {"old": "a", "new": "b"}}
    admin.converge(state("keystonev3.role_present", name=name), role)
    created = admin.converge(
        state("keystonev3.user_present", name=name, password="first-canary", email="a@b.c"), user
    )
    assert created["new"]["password"] == "******"
    assert set(admin.converge(state("keystonev3.user_present", name=name, email="d@e.f"), user)) == {"email"}

    def grants():
        return world.admin.list("identity", f"projects/{project()[0]['id']}/users/{user()[0]['id']}/roles")

    grant = {"name": name, "role_id": name, "project_id": name}
    admin.converge(state("keystonev3.user_role_assigned", **grant), grants)
    assert admin.one(state("keystonev3.user_present", name=name, password="second-canary"))["changes"] == {}
    reset = admin.one(
        state("keystonev3.user_present", name=name, password="second-canary", password_reset=True)
    )
    assert reset["changes"] and "canary" not in str(reset)
    login = {
        "auth_url": world.api.auth["auth_url"],
        "username": name,
        "password": "second-canary",
        "project_name": name,
    }
    assert Api(login, world.sandbox and world.sandbox.adapter()).project_id == project()[0]["id"]

    admin.converge(state("keystonev3.user_role_unassign", **grant), grants)
    for kind, look in (("user", user), ("role", role), ("project", project)):
        admin.converge(state(f"keystonev3.{kind}_absent", name=name), look)
        assert look() == []


def test_a_state_may_log_in_as_a_user_that_an_earlier_one_makes(world, admin):
    name = f"{world.unique}-new"
    auth = {
        "username": name,
        "password": "fresh",
        "user_domain_id": "default",
        "project_id": world.project_id,
    }
    results = admin.apply(
        {
            "user": state("keystonev3.user_present", name=name, password="fresh"),
            "grant": state(
                "keystonev3.user_role_assigned", name=name, role_id="member", project_id=world.unique
            ),
            "key": state("novav21.keypair_absent", cloud_name=world.add_cloud("fresh", auth)),
            "gone": state("keystonev3.user_absent", name=name),
        }
    )
    assert verdicts(results) == {"user": "changed", "grant": "changed", "key": "same", "gone": "changed"}


@pytest.mark.exhaustive_on_the_lab
def test_stack(world, estate):
    def write(**resources):
        template = {"heat_template_version": "2021-04-16", "parameters": {"label": {"type": "string"}}}
        estate.write("stacks/app.yaml", yaml.safe_dump({**template, "resources": resources}))

    def look():
        networks = world.api.list("network", "networks", project_id=world.project_id)
        return [entry["name"] for entry in networks], len(world.api.list("volume", "volumes"))

    def deployed(label="one", **more):
        return state(
            "heat.deployed", name="app", template="salt://stacks/app.yaml", params={"label": label}, **more
        )

    net = resource("Neutron::Net", name={"get_param": "label"})
    write(net=net, disk=resource("Cinder::Volume", size=1))
    stack = world.stack("app")
    assert estate.converge(deployed(), look)["net"] == {"type": "OS::Neutron::Net", "action": "create"}
    assert look() == (["one"], 1)
    assert {entry.address for entry in stack.resources()} == {"net", "disk"}

    assert estate.one(deployed("two", update=False))["changes"] == {}
    assert estate.converge(deployed("two"), look)["net"]["fields"] == {"name": {"old": "one", "new": "two"}}

    write(net=net)
    for mode in (["--test"], []):
        refused = estate.one(deployed("three"), *mode, code=1)
        assert "`allow_data_loss: true`" in refused["comment"] and refused["changes"] == {}
    assert look() == (["two"], 1)
    estate.converge(deployed("two", allow_data_loss=True), look)
    assert look() == (["two"], 0)

    assert estate.converge(state("heat.absent", name="app"), look)["net"]["action"] == "delete"
    assert world.leftovers() == []


@pytest.mark.real
def test_a_stack_that_heat_has_is_refused(lab_world, estate):
    api, template = lab_world.api, {"heat_template_version": "2021-04-16"}
    made = api.post("heat", "stacks", {"stack_name": "app", "template": template})["stack"]
    try:
        for wanted in (state("heat.deployed", template=str(lab_world.template({}))), state("heat.absent")):
            assert "hotplate adopt app" in estate.one(wanted, name="app", code=1)["comment"]
    finally:
        api.delete("heat", f"stacks/app/{made['id']}")


def test_a_stack_that_needs_an_earlier_state(sandbox_world):
    world = sandbox_world
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)
    template = world.template({"disk": resource("Cinder::Volume", size=1, volume_type="fast")})
    states = {
        "fast": state("cinderv3.volume_type_present"),
        "app": state("heat.deployed", template=str(template)),
        "after": state("novav21.flavor_present", onchanges=["app"]),
    }
    assert set(verdicts(admin.apply(states, "--test")).values()) == {"pending"}
    assert set(verdicts(admin.apply(states)).values()) == {"changed"}
    assert set(verdicts(admin.apply(states)).values()) == {"same"}
    assert [volume["volume_type"] for volume in world.admin.list("volume", "volumes/detail")] == ["fast"]


@pytest.mark.parametrize("rollback", [False, True])
def test_a_stack_that_fails_half_way(sandbox_world, estate, rollback):
    world = sandbox_world
    subnet = resource("Neutron::Subnet", network=ref("net"), cidr="10.9.0.0/24")
    template = world.template({"net": resource("Neutron::Net"), "subnet": subnet})
    world.sandbox.fail("POST", "/subnets$", status=400)
    result = estate.one(state("heat.deployed", template=str(template), rollback=rollback), code=1)
    assert "subnet: " in result["comment"]
    assert (len(world.leftovers()), list(result["changes"])) == ((0, []) if rollback else (1, ["net"]))


def test_a_faulty_template_stops_the_run_before_any_write(sandboxed):
    sandboxed.write(
        "bad.yaml", "heat_template_version: 2021-04-16\nresources:\n  a: {type: OS::Nova::Sever}\n"
    )
    [error] = sandboxed.errors({"app": state("heat.deployed", template="salt://bad.yaml")})
    assert error.startswith("bad.yaml:3: ")
