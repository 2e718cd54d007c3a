import uuid

import pytest

from hotplate import InputError
from tests.support.world import attr, ref, resource

WHERE = {
    "image": ("image", "images"),
    "flavor": ("compute", "flavors"),
    "network": ("network", "networks"),
    "subnet": ("network", "subnets"),
    "subnet pool": ("network", "subnetpools"),
    "port": ("network", "ports"),
    "security group": ("network", "security-groups"),
    "router": ("network", "routers"),
    "QoS policy": ("network", "qos/policies"),
    "volume": ("volume", "volumes"),
    "snapshot": ("volume", "snapshots"),
    "backup": ("volume", "backups"),
    "server": ("compute", "servers"),
    "volume type": ("volume", "types"),
}


def test_each_kind_is_made_up_once_by_name_and_by_id(sandbox, member):
    for kind, (service, path) in WHERE.items():
        wanted = str(uuid.uuid4())
        for name in ("Theirs 1", "Theirs 1", wanted):
            assert f"{kind} '{name}'" in sandbox.invent(kind, name, member.project_id, member.user_id)
        assert [item["name"] for item in member.list(service, path)].count("Theirs 1") == 1, kind
        assert member.one(service, f"{path}/{wanted}"), kind


@pytest.mark.parametrize(("kind", "name"), [("project", "p"), ("image", ""), ("network", "n" * 300)])
def test_what_no_cloud_could_have_is_not_made_up(sandbox, member, kind, name):
    assert sandbox.invent(kind, name, member.project_id, member.user_id) is None


def test_a_made_up_zone_takes_servers_and_volumes(sandbox, api, boot):
    assert sandbox.invent("availability zone", "theirs", api.project_id, api.user_id)
    server = boot(availability_zone="theirs")
    api.post("volume", "volumes", {"volume": {"size": 1, "availability_zone": "theirs"}})
    sandbox.settle()
    found = api.one("compute", server)
    assert (found["status"], found["OS-EXT-AZ:availability_zone"]) == ("ACTIVE", "theirs")


@pytest.mark.parametrize(("version", "cidr"), [(4, "10.0.0.0/24"), (6, "fd00::/64")])
def test_a_made_up_pool_serves_the_version_that_asks_first(sandbox, member, version, cidr):
    sandbox.invent("subnet pool", pool := str(uuid.uuid4()), member.project_id, member.user_id)
    network = member.post("network", "networks", {"network": {}})["network"]["id"]
    wanted = {"network_id": network, "subnetpool_id": pool, "ip_version": version}
    assert member.post("network", "subnets", {"subnet": wanted})["subnet"]["cidr"] == cidr


def test_another_projects_object_is_not_made_up(sandbox, api, member):
    [network] = api.list("network", "networks", name="private")
    assert sandbox.invent("network", network["id"], member.project_id, member.user_id) is None


FOREIGN = {
    "port": resource(
        "Neutron::Port",
        network="their-net",
        fixed_ips=[{"subnet": "their-subnet", "ip_address": "192.168.7.7"}],
    ),
    "server": resource(
        "Nova::Server",
        image="their-image",
        flavor="their-flavor",
        key_name="me@work",
        availability_zone="their-zone",
        networks=[{"port": ref("port")}, {"network": "their-other-net"}],
    ),
    "address": resource("Neutron::FloatingIP", floating_network="their-internet", port_id=ref("port")),
}


def test_a_template_for_another_cloud_applies_and_the_plan_says_how(sandbox_world):
    template = sandbox_world.template(
        FOREIGN, outputs={"fixed": {"value": attr("address", "fixed_ip_address")}}
    )
    with pytest.raises(InputError, match="no image 'their-image'"):
        sandbox_world.stack().plan(template)
    ran = sandbox_world.cli("apply", "s", "-t", template, "--yes")
    assert ran.code == 0, ran.err
    for name in ("their-net", "their-subnet", "their-image", "their-flavor", "me@work", "their-zone"):
        assert f"'{name}'" in ran.out
    assert sandbox_world.cli("output", "s", "--json").json == {"fixed": "192.168.7.7"}
    assert sandbox_world.cli("plan", "s", "-t", template, "--check").code == 0


def test_made_up_servers_backups_and_networks_serve_a_template(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack(sandbox_strict=False)
    forward = {
        "internal_port": ref("port"),
        "internal_port_number": 22,
        "external_port": 22,
        "protocol": "tcp",
    }
    forward["internal_ip_address"] = attr("port", "fixed_ips", 0, "ip_address")
    resources = {
        "disk": resource("Cinder::Volume", backup_id="monday"),
        "link": resource("Cinder::VolumeAttachment", instance_uuid="theirs", volume_id=ref("disk")),
        "first": resource("Neutron::FloatingIP", floating_network="public"),
        "bound": resource("Nova::FloatingIPAssociation", server_id="theirs", floating_ip=ref("first")),
        "port": resource("Neutron::Port", network="inner"),
        "vm": resource("Nova::Server", image="any", flavor="any", networks=[{"network": "inner"}]),
        "third": resource("Neutron::FloatingIP", floating_network="outer"),
        "forward": resource("Neutron::FloatingIPPortForward", floating_ip=ref("third"), **forward),
        "second": resource("Nova::FloatingIP", pool="public"),
        "also": resource("Nova::FloatingIPAssociation", server_id=ref("vm"), floating_ip=ref("second")),
    }
    notices = stack.apply(world.template(resources)).notices
    assert not [notice for notice in notices if "made up" not in notice]
    assert [bool(ip["router_id"]) for ip in world.api.list("network", "floatingips")] == [True] * 3
    assert [body["status"] for body in world.api.list("volume", "volumes/detail")] == ["in-use"]
    assert stack.plan().empty


def test_what_an_external_id_names_is_made_up_unless_strict(sandbox_world):
    theirs = str(uuid.uuid4())
    resources = {"it": {"type": "OS::Nova::Server", "external_id": theirs}}
    template = sandbox_world.template(resources, outputs={"id": {"value": attr("it", "show", "id")}})
    with pytest.raises(InputError, match="there is no OS::Nova::Server"):
        sandbox_world.stack().plan(template)
    stack = sandbox_world.stack(sandbox_strict=False)
    assert f"the sandbox made up the server '{theirs}'" in stack.apply(template).notices
    assert stack.output("id") == theirs
