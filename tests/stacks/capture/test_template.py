"""What the template says of objects that were made by hand."""

import pytest
import yaml

from tests.pairs import census
from tests.services.nova.helpers import PUBLIC_KEY
from tests.stacks.capture.helpers import (
    by_hand,
    captured,
    id_of,
    ids_in,
    look,
    network_by_hand,
    properties,
    server_by_hand,
    take_over,
)
from tests.support.api import eventually
from tests.support.world import attr, ids, ref


@pytest.fixture
def world(sandbox_world):
    return sandbox_world


def rule(world, group, **given):
    given = {"security_group_id": group, "direction": "ingress", **given}
    return by_hand(world, "network", "security-group-rules", **given)


def tcp(port, **more):
    return {"protocol": "tcp", "port_range_min": port, "port_range_max": port, **more}


def assert_copied(world, made):
    text = made.template.read_text()
    original, stack = look(world, ids_in(made), text), take_over(world, made)
    stack.destroy()
    stack.apply(made.template)
    census.assert_same(original, look(world, ids(stack), text))


def test_it_reads_as_a_person_would_have_written_it(world):
    net, subnet = network_by_hand(world, "Shop")
    public = id_of(world, "network", "networks", "public")
    router = by_hand(world, "network", "routers", name="edge", external_gateway_info={"network_id": public})
    world.api.put("network", f"routers/{router}/add_router_interface", {"subnet_id": subnet})
    rule(world, by_hand(world, "network", "security-groups", name="web"), **tcp(443))
    world.api.post("compute", "os-keypairs", {"keypair": {"name": "deploy", "public_key": PUBLIC_KEY}})
    nics, groups = [{"uuid": net, "fixed_ip": "10.1.0.9"}], [{"name": "web"}]
    server = server_by_hand(world, "web", nics, security_groups=groups, key_name="deploy")
    [port] = world.api.list("network", "ports", device_id=server)
    by_hand(world, "network", "floatingips", floating_network_id=public, port_id=port["id"])
    made, _ = captured(world)
    assert made.template.read_text() == (
        """heat_template_version: 2018-08-31

parameters:
  deploy_key_pair:
    type: string
    description: An existing key pair.
    default: deploy
  public_network:
    type: string
    description: An existing network.
    default: public

resources:
  web_floating_ip:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}

  shop:
    type: OS::Neutron::Net
    properties:
      name: Shop

  edge:
    type: OS::Neutron::Router
    properties:
      name: edge
      external_gateway_info:
        network: {get_param: public_network}

  web_security_group:
    type: OS::Neutron::SecurityGroup
    properties:
      name: web
      rules:
        - port_range_min: 443
          port_range_max: 443
          protocol: tcp

  shop_subnet:
    type: OS::Neutron::Subnet
    properties:
      name: Shop-subnet
      network: {get_resource: shop}
      cidr: 10.1.0.0/24

  shop_subnet_router_interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: edge}
      subnet: {get_resource: shop_subnet}

  # cannot be read: admin_pass, scheduler_hints, user_data, personality, software_config_transport,
  # deployment_swift_data
  web_server:
    type: OS::Nova::Server
    depends_on: [shop_subnet_router_interface]
    properties:
      name: web
      flavor: m1.tiny
      image: cirros
      key_name: {get_param: deploy_key_pair}
      networks:
        - network: {get_resource: shop}
          subnet: {get_resource: shop_subnet}
          fixed_ip: 10.1.0.9
          floating_ip: {get_resource: web_floating_ip}
      security_groups:
        - {get_resource: web_security_group}
"""
    )
    assert [(entry.name, entry.reason) for entry in made.left_out] == [
        ("default", "the cloud gives one to every project")
    ]
    assert_copied(world, made)


def test_groups_that_name_each_other_and_rules_of_the_default_group(world):
    web, db = (by_hand(world, "network", "security-groups", name=name) for name in ("web", "db"))
    default = id_of(world, "network", "security-groups", "default")
    rule(world, db, **tcp(5432, remote_group_id=web))
    rule(world, web, remote_group_id=db)
    rule(world, web, remote_group_id=web, protocol="icmp", port_range_min=0)
    rule(world, default, **tcp(22))
    made, template = captured(world)
    remote = {"remote_mode": "remote_group_id"}
    assert properties(template) == {
        "db": {"name": "db"},
        "web": {
            "name": "web",
            "rules": [
                {"protocol": "icmp", "port_range_min": 0, **remote},
                {**remote, "remote_group_id": ref("db")},
            ],
        },
        "db_security_group_rule": {
            "security_group": ref("db"),
            "port_range_min": 5432,
            "port_range_max": 5432,
            "remote_group": ref("web"),
        },
        "security_group_rule": {"security_group": "default", "port_range_min": 22, "port_range_max": 22},
    }
    assert_copied(world, made)


def test_a_group_that_allows_no_egress_is_remarked_on(world):
    group = by_hand(world, "network", "security-groups", name="shut")
    for each in world.api.list("network", "security-group-rules", security_group_id=group):
        world.api.delete("network", f"security-group-rules/{each['id']}")
    made, _ = captured(world)
    assert "a copy allows all outgoing traffic" in made.resources[0].notes[0]
    take_over(world, made)


def test_a_router_on_a_port_and_a_subnet_with_no_gateway(world):
    net, subnet = network_by_hand(world, "net", gateway_ip=None, description="no way out")
    address = {"subnet_id": subnet, "ip_address": "10.1.0.7"}
    port = by_hand(world, "network", "ports", network_id=net, name="side", fixed_ips=[address])
    router = by_hand(world, "network", "routers", name="inner")
    world.api.put("network", f"routers/{router}/add_router_interface", {"port_id": port})
    made, template = captured(world)
    written = properties(template)
    assert written["side_router_interface"] == {"router": ref("inner"), "port": ref("side")}
    assert written["net_subnet"]["gateway_ip"] == "" and "allocation_pools" not in written["net_subnet"]
    assert_copied(world, made)


def test_disks_and_a_server_group(world):
    group = by_hand(world, "compute", "os-server-groups", name="apart", policies=["soft-anti-affinity"])
    image = id_of(world, "image", "images", "cirros")
    root, data = (
        by_hand(world, "volume", "volumes", size=1, **more)
        for more in ({"name": "root", "imageRef": image}, {"name": "data"})
    )
    eventually(
        lambda: {each["status"] for each in world.api.list("volume", "volumes/detail")} == {"available"}
    )
    device = {"uuid": root, "source_type": "volume", "destination_type": "volume", "boot_index": 0}
    body = {"name": "db", "networks": "none", "flavorRef": id_of(world, "compute", "flavors", "m1.tiny")}
    body["block_device_mapping_v2"] = [{**device, "delete_on_termination": True}]
    server = world.api.post("compute", "servers", {"server": body, "os:scheduler_hints": {"group": group}})[
        "server"
    ]["id"]
    eventually(lambda: world.api.one("compute", f"servers/{server}")["status"] == "ACTIVE")
    world.api.post(
        "compute", f"servers/{server}/os-volume_attachments", {"volumeAttachment": {"volumeId": data}}
    )
    eventually(lambda: world.api.one("volume", f"volumes/{data}")["status"] == "in-use")
    made, template = captured(world)
    written = properties(template)
    assert written.keys() == {"apart", "root", "data", "db", "data_volume_attachment"}
    assert written["root"] == {"name": "root", "size": 1, "image": "cirros"}
    assert written["db"]["scheduler_hints"] == {"group": ref("apart")}
    assert written["db"]["block_device_mapping_v2"] == [
        {"volume_id": ref("root"), "boot_index": 0, "delete_on_termination": True}
    ]
    assert_copied(world, made)


def test_a_balancer_waits_for_the_addresses_that_its_appliance_could_take(world):
    net, subnet = network_by_hand(world, "net")
    by_hand(world, "network", "ports", network_id=net, name="first")
    balancer = by_hand(world, "load-balancer", "lbaas/loadbalancers", name="front", vip_subnet_id=subnet)
    path = f"lbaas/loadbalancers/{balancer}"
    eventually(lambda: world.api.one("load-balancer", path)["provisioning_status"] == "ACTIVE")
    public = id_of(world, "network", "networks", "public")
    router = by_hand(world, "network", "routers", name="edge", external_gateway_info={"network_id": public})
    world.api.put("network", f"routers/{router}/add_router_interface", {"subnet_id": subnet})
    vip = world.api.one("load-balancer", path)["vip_port_id"]
    by_hand(world, "network", "floatingips", floating_network_id=public, port_id=vip)
    made, template = captured(world)
    assert template["resources"]["front"]["depends_on"] == ["first"]
    assert properties(template)["front_floating_ip"]["port_id"] == attr("front", "vip_port_id")
    assert_copied(world, made)


def test_no_secret_is_written_and_none_is_lost(world):
    metadata = {"admin_pass": "hunter2-1", "role": "db"}
    server_by_hand(world, "db", user_data="aHVudGVyMi0y", metadata=metadata)
    server_by_hand(world, "app", metadata={"database": "mysql://app:hunter2-3@db/app"})
    headers = {"X-Container-Meta-Temp-URL-Key": "hunter2-4", "X-Container-Meta-Team": "shop"}
    world.api.put("swift", "files", headers=headers)
    words = {
        "a": "-----BEGIN RSA PRIVATE KEY-----hunter2",
        "b": '{"password":"hunter2"}',
        "mysqlpw": "hunter2",
    }
    by_hand(world, "volume", "volumes", name="disk", size=1, metadata=words, description="token=hunter2")
    secret = {"name": "login", "payload": "hunter2-5", "payload_content_type": "text/plain"}
    world.api.post("key-manager", "secrets", secret)
    ran = world.cli("capture", "--out", world.folder / "out", "--os-cloud", world.admin_cloud, "--json")
    texts = [ran.out, ran.err, *(file.read_text() for file in (world.folder / "out").iterdir())]
    assert ran.code == 0 and not [text for text in texts if "hunter2" in text or "aHVudGVy" in text]
    assert "db: metadata is written without admin_pass" in ran.err
    made, template = captured(world, "again")
    assert properties(template)["files"]["X-Container-Meta"] == {"team": "shop"}
    assert {entry.address: entry.unread for entry in made.resources}["login"] == ("payload",)
    stack, db = take_over(world, made), properties(template)["db"]
    assert db["metadata"] == {"role": "db"}
    db["metadata"] = {"a b": 1}
    made.template.write_text(yaml.safe_dump(template))
    assert "hunter2" not in world.cli("apply", "s", "-t", made.template, "--yes").out
    kept = world.api.one("compute", f"servers/{ids_in(made)['db']}")["metadata"]
    assert kept == {"admin_pass": "hunter2-1", "a b": "1"} and stack.plan().empty
    assert world.api.request("HEAD", "swift", "files").headers["X-Container-Meta-Temp-URL-Key"] == "hunter2-4"


def test_the_clouds_text_stays_text(world):
    names = [
        "yes",
        "010",
        "a: b #c",
        "{get_param: x}",
        "Ünï\u00a0côde",
        "日本",
        "日本",
        "two\nlines\u2028here",
        "\x1b[2J",
        "twin",
        "twin",
    ]
    for name in names:
        by_hand(world, "network", "networks", name=name)
    by_hand(world, "volume", "volumes", name="trap", size=1, metadata={"get_file": "maker.yaml"})
    by_hand(world, "volume", "volumes", name="lines", size=1, metadata={"token\nresources: {}": "x"})
    eventually(
        lambda: {each["status"] for each in world.api.list("volume", "volumes/detail")} == {"available"}
    )
    assert "\x1b" not in world.cli("capture", "--out", world.folder / "shown").out
    made, template = captured(world)
    written = properties(template)
    assert sorted(each["name"] for each in written.values()) == sorted([*names, "trap", "lines"])
    assert {"twin", "twin_2", "net", "net_2", "uni_code"} < written.keys() and "metadata" not in written[
        "trap"
    ]
    take_over(world, made)


def test_an_image_that_is_gone_or_has_a_namesake_goes_by_its_id(world):
    images = []
    for name in ("old", "same", "same"):
        body = {"name": name, "disk_format": "raw", "container_format": "bare"}
        images.append(world.api.post("image", "images", body)["id"])
        headers = {"Content-Type": "application/octet-stream"}
        world.api.call("PUT", "image", f"images/{images[-1]}/file", data=b"1" * 512, headers=headers)
    server_by_hand(world, "a", imageRef=images[0])
    server_by_hand(world, "b", imageRef=images[1])
    world.api.delete("image", f"images/{images[0]}")
    made, template = captured(world)
    assert [each["default"] for each in template["parameters"].values()] == images[:2]
    assert ["is gone" in "".join(entry.notes) for entry in made.resources] == [True, False]
    assert [entry.reason for entry in made.left_out if entry.name == "same"] == [
        "its location cannot be read"
    ] * 2
    take_over(world, made)
