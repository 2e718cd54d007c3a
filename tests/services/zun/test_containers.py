import pytest

from hotplate import HotplateError
from tests.services.zun.helpers import NETWORK, addresses, container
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
def test_an_address_that_is_taken_fails_the_change_and_is_mended(world):
    def template(address):
        return world.template(
            {**NETWORK, "it": container(networks=[{"network": ref("net"), "fixed_ip": address}])}
        )

    stack = world.stack()
    stack.apply(template("10.8.0.50"))
    port = {"network_id": ids(stack)["net"], "fixed_ips": [{"ip_address": "10.8.0.60"}]}
    taken = world.api.post("network", "ports", {"port": port})["port"]
    with pytest.raises(HotplateError, match="network_attach failed"):
        stack.apply(template("10.8.0.60"))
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
