import pytest

import hotplate
from hotplate import HotplateError
from hotplate.services.zun.container import Container
from tests.safety.test_recovery import lose_state
from tests.services.zun.helpers import NETWORK, addresses, container
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource


@pytest.mark.exhaustive_on_the_lab
def test_its_replacement_needs_consent_and_takes_over_its_port_and_volume(world):
    def template(image):
        mounts = [
            {"mount_path": "/data", "volume_id": ref("disk")},
            {"mount_path": "/cache", "volume_size": 1},
        ]
        resources = {
            **NETWORK,
            "port": resource("Neutron::Port", network=ref("net")),
            "disk": resource("Cinder::Volume", size=1),
            "it": container(image=image, mounts=mounts, networks=[{"port": ref("port")}]),
        }
        return world.template(
            resources, outputs={"port": {"value": attr("it", "addresses", "inner", 0, "port")}}
        )

    stack = world.stack()
    stack.apply(template("redis:7"))
    with pytest.raises(HotplateError, match="its files, and the volumes that Zun made"):
        stack.apply(template("redis:8"))
    assert actions(stack.apply(template("redis:8"), allow_data_loss=True)) == {"it": "replace"}
    made = ids(stack)
    assert stack.outputs() == {"port": made["port"]} and stack.plan(template("redis:8")).empty
    assert world.api.one("network", f"ports/{made['port']}")["device_id"] == made["it"]
    volumes = world.api.list("volume", "volumes/detail")
    assert [each["server_id"] for volume in volumes for each in volume["attachments"]] == [made["it"]] * 2
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_an_address_that_is_taken_costs_it_no_port(world):
    def template(address):
        return world.template(
            {**NETWORK, "it": container(networks=[{"network": ref("net"), "fixed_ip": address}])}
        )

    stack = world.stack()
    stack.apply(template("10.8.0.50"))
    port = {"network_id": ids(stack)["net"], "fixed_ips": [{"ip_address": "10.8.0.60"}]}
    taken = world.api.post("network", "ports", {"port": port})["port"]
    with pytest.raises(HotplateError, match=r"has the address 10\.8\.0\.60"):
        stack.plan(template("10.8.0.60"))
    world.api.delete("network", f"ports/{taken['id']}")

    def take_it_meanwhile(plan):
        [change] = plan.changes
        assert change.goes_down and change.fields[0].before[0]["fixed_ip"] == "10.8.0.50"
        taken.update(world.api.post("network", "ports", {"port": port})["port"])
        return True

    with pytest.raises(HotplateError, match="network_attach failed"):
        stack.apply(template("10.8.0.60"), approve=take_it_meanwhile)
    assert addresses(world.api.one("zun", f"containers/{ids(stack)['it']}")) == ["10.8.0.50"]
    world.api.delete("network", f"ports/{taken['id']}")
    assert actions(stack.apply(template("10.8.0.60"))) == {"it": "update"}
    assert addresses(world.api.one("zun", f"containers/{ids(stack)['it']}")) == ["10.8.0.60"]


@pytest.mark.exhaustive_on_the_lab
def test_one_that_fails_says_why_and_can_be_destroyed(world):
    if not world.real:
        world.sandbox.fail_container()
    stack = world.stack()
    with pytest.raises(HotplateError, match=r"its status is Error: .* could not be found"):
        stack.apply(world.template({**NETWORK, "it": container(image="lab-missing")}))
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        *(
            ({"image": image}, "only lower-case")
            for image in ("Nginx:1.29", "Bad Image!!", "a:", "a@sha256:1")
        ),
        ({"restart_policy": "always:3"}, "must be no, always"),
        ({"command": "echo 'open"}, "No closing quotation"),
        ({"mounts": [{"mount_path": "/data"}]}, "either 'volume_id' or 'volume_size' is required"),
        ({"networks": [{"network": "public"}] * 2}, "only one port on each network"),
        ({"networks": [{"port": "mine", "fixed_ip": "10.8.0.5"}]}, "cannot be given with 'port'"),
    ],
)
def test_what_cannot_work_fails_the_plan(sandbox_world, properties, message):
    with pytest.raises(HotplateError, match=message):
        sandbox_world.stack().plan(sandbox_world.template({**NETWORK, "it": container(**properties)}))


@pytest.mark.parametrize("image", ["Registry.example:5000/a_b/c--d:V1.0", f"nginx@sha256:{'0' * 64}"])
def test_any_valid_reference_passes(sandbox_world, image):
    plan = sandbox_world.stack().plan(sandbox_world.template({**NETWORK, "it": container(image=image)}))
    assert actions(plan)["it"] == "create"


@pytest.mark.exhaustive_on_the_lab
def test_one_that_is_stuck_in_creating_is_not_waited_for(world, monkeypatch):
    monkeypatch.setattr(Container.fields["image"], "valid", None)
    stack = world.stack()
    with pytest.raises(HotplateError, match=r"an administrator must run .* --force"):
        stack.apply(world.template({**NETWORK, "it": container(image="Nginx")}), timeout=60)
    with pytest.raises(HotplateError, match=r"an administrator must run .* --force"):
        stack.destroy()
    world.stack(admin=True).destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_the_volumes_that_zun_made_stay_the_containers_own(world, tmp_path):
    base = world.stack("base")
    base.apply(world.template(NETWORK))
    lent = world.api.post("volume", "volumes", {"volume": {"size": 1, "name": "lent"}})["volume"]["id"]
    eventually(lambda: world.api.one("volume", f"volumes/{lent}")["status"] == "available")
    request = {"name": "app", "image": "redis:7", "nets": [{"network": ids(base)["net"]}], "auto_heal": True}
    request["mounts"] = [{"size": 1, "destination": "/cache"}, {"source": lent, "destination": "/data"}]
    made = world.api.post("zun", "containers?run=true", request)["uuid"]
    eventually(lambda: world.api.one("zun", f"containers/{made}")["status"] == "Running")
    [own] = {each["id"] for each in world.api.list("volume", "volumes")} - {lent}
    captured = hotplate.capture(tmp_path / "out", cloud=world.cloud).resources
    assert {each.id for each in captured} == {made, lent}
    assert any("auto_heal" in note for each in captured for note in each.notes)

    def template(image="redis:7", **more):
        return world.template({"it": resource("Zun::Container", name="app", image=image, **more)})

    stack = world.stack()
    stack.import_object("it", made, template())
    assert stack.plan(template("redis:8")).changes[0].loses.endswith(f"Zun made for it: {own}")
    mounts = [{"mount_path": "/cache", "volume_size": 1}, {"mount_path": "/data", "volume_id": "lent"}]
    assert actions(stack.plan(template(mounts=mounts[:1]))) == {"it": "replace"}
    assert actions(stack.apply(template(mounts=mounts))) == {} and stack.plan(template(mounts=mounts)).empty
    stack.destroy()
    eventually(lambda: [each["id"] for each in world.api.list("volume", "volumes")] == [lent])
    world.api.delete("volume", f"volumes/{lent}")


def test_a_recovered_one_names_the_volume_that_goes_with_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({**NETWORK, "it": container(mounts=[{"mount_path": "/d", "volume_size": 1}])}))
    [volume] = world.api.list("volume", "volumes")
    lose_state(world)
    losses = [change.loses for change in stack.destroy(recover=True).changes if change.loses]
    assert losses == [f"its files, and the volumes that Zun made for it: {volume['id']}"]
