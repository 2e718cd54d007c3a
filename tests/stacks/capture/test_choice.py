"""What is captured and what is left out, and the command around that."""

from collections import Counter

import pytest

import hotplate
from bench import workloads
from hotplate.hot import type_index
from hotplate.model.abilities import Capturable
from tests.services.nova.helpers import PUBLIC_KEY, ROUTED, act, server
from tests.stacks.capture.helpers import (
    by_hand,
    captured,
    id_of,
    ids_in,
    left_behind,
    network_by_hand,
    properties,
    server_by_hand,
    take_over,
)
from tests.stacks.heat import template as heat_template
from tests.support.world import ids, ref, resource

SERVED = {
    **ROUTED,
    "address": resource("Neutron::FloatingIP", floating_network="public"),
    "web": server(name="web", networks=[{"subnet": ref("subnet"), "floating_ip": ref("address")}]),
    "disk": resource("Cinder::Volume", name="disk", size=1),
    "attachment": resource("Cinder::VolumeAttachment", instance_uuid=ref("web"), volume_id=ref("disk")),
}


def reasons(made):
    return Counter(entry.reason for entry in made.left_out)


def test_what_a_stack_has_is_left_out_and_may_be_referred_to(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack("theirs")
    stack.apply(world.template(SERVED))
    by_hand(world, "network", "ports", name="mine", network_id=ids(stack)["net"])
    made, template = captured(world)
    assert properties(template) == {
        "mine": {"name": "mine", "network": {"get_param": f"{world.unique}_network"}}
    }
    assert reasons(made)["it belongs to stack 'theirs'"] == len(SERVED)
    unaware, _ = captured(world, "other", state=world.folder / "other.db")
    assert ids_in(unaware) == ids_in(made) and not (world.folder / "other.db").exists()
    assert reasons(unaware)["it joins only objects that are left out"] == 2
    take_over(world, made)


@pytest.mark.real
def test_what_heat_has_is_left_out(lab_world, in_heat):
    world = lab_world
    made_for_it = {"web": server(networks=[{"subnet": ref("subnet")}])}
    heat = in_heat(heat_template({"net": ROUTED["net"], "subnet": ROUTED["subnet"], **made_for_it}))
    port = by_hand(world, "network", "ports", name="mine", network_id=heat.id_of("net"))
    try:
        made, _ = captured(world)
    finally:
        world.api.delete("network", f"ports/{port}")
    assert ids_in(made) == {"mine": port}
    assert reasons(made)["it belongs to Heat's stack 'old'"] == 3


def test_what_the_cloud_has_and_what_is_broken_is_left_out(sandbox_world):
    world = sandbox_world
    net, _ = network_by_hand(world, "net")
    for owner in ("network:dhcp", "Octavia", "compute:nova"):
        port = {"network_id": net, "name": owner, "device_owner": owner, "device_id": "elsewhere"}
        world.admin.post("network", "ports", {"port": port})
    broken = server_by_hand(world, "broken")
    world.admin.post("compute", f"servers/{broken}/action", {"os-resetState": {"state": "error"}})
    act(world, server_by_hand(world, "stopped"), "os-stop", until="SHUTOFF")
    world.api.post("key-manager", "secrets", {"payload": "key", "payload_content_type": "text/plain"})
    made, _ = captured(world, cloud=world.admin_cloud)
    assert ids_in(made).keys() == {"net", "net_subnet", "stopped"}
    why = {entry.name: entry.reason for entry in made.left_out}
    assert why["network:dhcp"] == "the cloud made it, for network:dhcp" and "ERROR" in why["broken"]
    assert len(made.left_out) == 6
    take_over(world, made)


def test_the_container_of_the_state_is_left_out(sandbox_world):
    world = sandbox_world
    world.stack(state="swift://state").apply(world.template({"net": ROUTED["net"]}))
    world.api.put("swift", "files")
    made, _ = captured(world, state="swift://state")
    assert ids_in(made) == {"files": "files"} and reasons(made)["it belongs to Hotplate's state"] == 1


def test_a_name_brings_along_what_has_none(sandbox_world):
    world = sandbox_world
    left_behind(world, {**SERVED, "other": server(name="other")})
    made, template = captured(world, names=["web*"])
    assert ids_in(made).keys() == {"web", "web_port_0", "web_port_0_floating_ip"}
    assert "fixed_ips" not in properties(template)["web_port_0"] and not made.left_out
    take_over(world, made)
    made, _ = captured(world, "more", names=["other"], ids=[id_of(world, "volume", "volumes", "disk")])
    assert ids_in(made).keys() == {"other", "disk", "disk_volume_attachment"}
    take_over(world, made, "more")


def test_what_is_no_projects_is_captured_only_by_its_id(sandbox_world):
    world = sandbox_world
    world.admin.post("compute", "os-keypairs", {"keypair": {"name": "key", "public_key": PUBLIC_KEY}})
    flavor = {"name": "own", "id": "own-1", "ram": 64, "vcpus": 1, "disk": 0}
    world.admin.post("compute", "flavors", {"flavor": flavor})
    role = world.admin.post("identity", "roles", {"role": {"name": "auditor"}})["role"]["id"]
    made, template = captured(world, cloud=world.admin_cloud, ids=["key", "own-1", role])
    assert properties(template) == {
        "key": {"name": "key", "public_key": PUBLIC_KEY},
        "own": {"name": "own", "ram": 64, "vcpus": 1, "flavorid": "own-1"},
        "auditor": {"name": "auditor"},
    }
    take_over(world, made, admin=True)


def test_an_administrator_captures_the_projects_policies_and_nothing_of_the_clouds(sandbox_world):
    world = sandbox_world
    other = world.admin.post("identity", "projects", {"project": {"name": "other"}})["project"]["id"]
    share = {"object_type": "network", "action": "access_as_shared", "target_tenant": other}
    resources = {
        "bronze": resource("Neutron::QoSPolicy", name="bronze", shared=True),
        "limit": resource("Neutron::QoSBandwidthLimitRule", policy=ref("bronze"), max_kbps=1000),
        "net": resource("Neutron::Net", name="net", qos_policy=ref("bronze")),
        "share": resource("Neutron::RBACPolicy", object_id=ref("net"), **share),
        "specs": resource("Cinder::QoSSpecs", name="specs", specs={"read_iops_sec": "1"}),
        "domain": resource("Keystone::Domain", name="domain"),
    }
    left_behind(world, resources, admin=True)
    made, template = captured(world, cloud=world.admin_cloud)
    types = sorted(entry.type.removeprefix("OS::Neutron::") for entry in made.resources)
    assert types == ["Net", "QoSBandwidthLimitRule", "QoSPolicy", "RBACPolicy"]
    assert ref("net") in [given.get("object_id") for given in properties(template).values()]
    stack = take_over(world, made, admin=True)
    stack.destroy()
    stack.apply(made.template)
    assert len(world.admin.list("network", "rbac-policies", target_tenant=other)) == 1


def test_every_type_in_a_cloud_is_captured_but_for_some_links():
    kinds = {name: kind for name, kind in type_index.all_types().items() if name.startswith("OS::")}
    others = {
        name for name, kind in kinds.items() if not (issubclass(kind, Capturable) or "::Heat::" in name)
    }
    assert others == {
        "OS::Cinder::EncryptedVolumeType",
        "OS::Cinder::QoSAssociation",
        "OS::Keystone::GroupRoleAssignment",
        "OS::Keystone::UserRoleAssignment",
        "OS::Mistral::ExternalResource",
        "OS::Neutron::ExtraRouteSet",
        "OS::Neutron::FloatingIPAssociation",
        "OS::Neutron::RouterGateway",
        "OS::Nova::FloatingIPAssociation",
    }


def test_it_only_reads_and_takes_as_many_requests_whatever_the_size(sandbox_world):
    world, counts = sandbox_world, []
    for size in (2, 9):
        left_behind(world, workloads.hot("fleet", f"fleet{size}", size, 0)["resources"])
        world.sandbox.clear_requests()
        captured(world, f"out{size}")
        counts.append(Counter(each[:3] for each in world.sandbox.requests() if each[0] != "identity"))
    assert counts[0] == counts[1] and max(counts[0].values()) <= 2
    assert {method for _, method, _ in counts[0]} == {"GET"}


@pytest.mark.parametrize("name", ["template.yaml", "imports.yaml"])
def test_no_file_is_overwritten(sandbox_world, name):
    world = sandbox_world
    network_by_hand(world, "net")
    (out := world.folder / "out").mkdir()
    (out / name).write_text("mine")
    ran = world.cli("capture", "--out", out)
    assert ran.code == 1 and f"{name} exists" in ran.err
    assert {file.name: file.read_text() for file in out.iterdir()} == {name: "mine"}


def test_what_cannot_be_done_is_said_and_writes_nothing(sandbox_world):
    world, out = sandbox_world, sandbox_world.folder / "out"
    ran = world.cli("capture", "--out", out)
    assert ran.code == 1 and "the project has nothing to capture" in ran.err
    net, _ = network_by_hand(world, "shop")
    [port] = world.api.list("network", "ports", device_id=server_by_hand(world, "web", [{"uuid": net}]))
    for arguments, words in (
        (["--name", "shap"], "did you mean 'shop'?"),
        (["--id", "nothing"], "no object of the project has the id 'nothing'"),
        (["--name", "default"], "cannot be captured: the cloud gives one to every project"),
        (["--id", port["id"]], "it is a part of the server web"),
        (["--name", ""], "none of them empty"),
    ):
        ran = world.cli("capture", "--out", out, *arguments)
        assert ran.code == 2 and words in ran.err, ran.err
    assert world.cli("capture", "--out", world.folder / "clouds.yaml").code == 2
    assert "cannot write to" in world.cli("capture", "--out", world.folder / "clouds.yaml" / "below").err
    with pytest.raises(hotplate.InputError):
        hotplate.capture(out, names="shop")
    assert not out.exists()
