"""What the scenarios do not reach on other kinds of cloud."""

import re
import uuid

import pytest

import hotplate
from hotplate.sandbox import dialects
from hotplate.services.glance import transfer
from tests.dialects.helpers import writes
from tests.services.neutron.helpers import SUBNET, balanced, make, port
from tests.support.web import image_url
from tests.support.world import actions, attr, ids, ref, resource


def server(**properties):
    usual = {"image": "cirros", "flavor": "m1.tiny", "networks": [{"subnet": ref("subnet")}]}
    return resource("Nova::Server", **usual | properties)


def image(**properties):
    formats = {"disk_format": "qcow2", "container_format": "bare"}
    return resource("Glance::WebImage", name="{unique}", location=image_url(), **formats | properties)


def refusals(world, resources, **options):
    world.requests()
    with pytest.raises(hotplate.InputError) as caught:
        world.stack(**options).apply(world.template(resources))
    assert writes(world) == []
    return caught.value.problems


def test_everything_that_is_lacking_is_told_at_once_with_its_place(sandbox_world):
    sandbox_world.behave_as("rocky", "provider-networks", "no-security-groups", "no-cinder")
    nic = {
        "subnet": ref("subnet"),
        "port_extra_properties": {"allowed_address_pairs": [{"ip_address": "10.1.0.9"}]},
    }
    resources = {
        **SUBNET,
        "vm": server(security_groups=["default"], networks=[nic]),
        "link": resource("Neutron::RouterInterface", router="router", subnet=ref("subnet")),
        "data": resource("Cinder::Volume", size=1),
        "packed": image(container_format="compressed"),
    }
    problems = refusals(sandbox_world, resources)
    lacks = "this cloud's Neutron lacks the extension"
    assert {(problem.address, problem.message) for problem in problems} == {
        ("vm", f"security_groups: {lacks} security-group"),
        ("vm", f"networks[0].port_extra_properties.allowed_address_pairs: {lacks} allowed-address-pairs"),
        ("link", f"router: {lacks} router"),
        ("data", "this cloud has no block-storage service (Cinder) in this region"),
        ("packed", "container_format: this cloud's Glance lacks version 2.9 of its API, and has only 2.7"),
    }
    lines = (sandbox_world.folder / "stack.yaml").read_text().splitlines()
    [groups] = [problem for problem in problems if problem.message.startswith("security_groups")]
    assert "security_groups" in lines[groups.place.line - 1]


def test_an_octavia_of_stein_serves_what_it_has_and_names_the_version_for_the_rest(sandbox_world):
    world, parts = sandbox_world, balanced()
    versions = {"versions": [{"id": "v2.0"}, {"id": "v2.5"}]}
    world.sandbox.fail("GET", "^/load-balancer/?$", status=200, body=versions, times=-1)
    newer = {
        "balancer": {"flavor": "big", "availability_zone": "a"},
        "listener": {"allowed_cidrs": ["192.0.2.0/24"], "protocol": "PROMETHEUS"},
        "pool": {"tls_enabled": True, "lb_algorithm": "SOURCE_IP_PORT", "protocol": "PROXYV2"},
    }
    asking = {name: {**part, "properties": part["properties"] | newer[name]} for name, part in parts.items()}
    problems = refusals(world, {**SUBNET, **asking})
    needed = {re.search(r"lacks version (\S+)", problem.message)[1] for problem in problems}
    assert needed == {"2.6", "2.14", "2.12", "2.25", "2.8", "2.13", "2.22"}
    world.stack().apply(world.template({**SUBNET, **parts}))
    assert len(world.api.list("load-balancer", "lbaas/pools")) == 1


def test_rocky_takes_a_stateful_group_and_refuses_a_stateless_one(sandbox_world):
    world = sandbox_world
    world.behave_as("rocky")
    world.stack().apply(world.template({"group": resource("Neutron::SecurityGroup", stateful=True)}))
    [problem] = refusals(world, {"group": resource("Neutron::SecurityGroup", stateful=False)})
    assert problem.message == "stateful: this cloud's Neutron lacks the extension stateful-security-group"


def test_only_a_change_asks_what_the_cloud_has(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def asked(**properties):
        world.requests()
        stack.apply(world.template({**SUBNET, "one": port(security_groups=["default"], **properties)}))
        return [path for *_, path, _ in world.requests()].count("/extensions")

    assert [asked(), asked(), asked(name="other"), asked(name="other", tags=["a"])] == [1, 0, 0, 1]


def test_a_cloud_that_hides_its_extensions_is_taken_to_have_them(sandbox_world):
    sandbox_world.sandbox.fail("GET", "^/extensions$", status=403, times=-1)
    sandbox_world.stack().apply(sandbox_world.template({"router": resource("Neutron::Router")}))
    assert len(sandbox_world.api.list("network", "routers")) == 1


def test_a_salt_state_is_refused_too(sandbox_world):
    sandbox_world.behave_as("provider-networks")
    (sandbox_world.folder / "f.sls").write_text("r: {neutronv2.router_present: [{cloud_name: member}]}")
    salt = hotplate.Salt(file_roots=[sandbox_world.folder], cloud="sandbox")
    [result] = salt.apply("f").results.values()
    assert result["result"] is False and "lacks the extension router" in result["comment"]


@pytest.mark.exhaustive_on_the_lab
def test_servers_and_ports_without_routers_or_security_groups(world):
    world.behave_as("provider-networks", "no-security-groups")
    stack = world.stack()
    outputs = {name: {"value": attr("vm", name)} for name in ("addresses", "networks", "first_address")}

    def apply(settings, **of_port):
        nic = {"subnet": ref("subnet"), "port_extra_properties": {"allowed_address_pairs": [], **settings}}
        resources = {**SUBNET, "vm": server(networks=[nic], security_groups=[]), "one": port(**of_port)}
        template = world.template(resources, outputs=outputs)
        stack.apply(template)
        assert stack.plan(template).empty
        [own] = world.api.list("network", "ports", device_id=ids(stack)["vm"])
        return own, world.api.one("network", f"ports/{ids(stack)['one']}")

    own, _ = apply({}, security_groups=[], allowed_address_pairs=[])
    address, net, shown = own["fixed_ips"][0]["ip_address"], ids(stack)["net"], stack.outputs()
    assert (shown["first_address"], shown["networks"][net]) == (address, [address])
    assert [entry["addr"] for entry in shown["addresses"][net]] == [address]
    opened = apply({"port_security_enabled": False}, port_security_enabled=False)
    assert [body["port_security_enabled"] for body in opened] == [False, False]
    assert [body["port_security_enabled"] for body in apply({})] == [True, True]
    stack.destroy()
    assert world.leftovers() == []


def test_a_project_is_captured_on_an_old_and_partial_cloud(sandbox_world):
    world = sandbox_world
    world.behave_as("rocky", "provider-networks", "no-security-groups", "no-cinder", "small-pages")
    net = make(world.api, "network", name="net")
    make(world.api, "subnet", network_id=net["id"], cidr="10.1.0.0/24", ip_version=4)
    [cirros], flavors = world.api.list("image", "images", name="cirros"), world.api.list("compute", "flavors")
    body = {
        "name": "vm",
        "imageRef": cirros["id"],
        "flavorRef": flavors[0]["id"],
        "networks": [{"uuid": net["id"]}],
    }
    world.api.post("compute", "servers", {"server": body})
    world.sandbox.settle()
    hotplate.capture(world.folder / "captured", cloud=world.cloud)
    [out] = [
        path for path in (world.folder / "captured").iterdir() if "heat_template_version" in path.read_text()
    ]
    assert "OS::Nova::Server" in out.read_text() and "security_groups" not in out.read_text()
    assert world.stack().plan(out).changes


def test_rocky_finds_the_images_of_a_lost_state(sandbox_world):
    world = sandbox_world
    world.behave_as("rocky")
    template = world.template({"a": image(visibility="community"), "b": image(os_hidden=True), "c": image()})
    world.stack().apply(template)
    assert len(world.stack(state=world.folder / "new.db").destroy(recover=True).changes) == 3
    assert world.api.list("image", "images", owner=world.project_id, visibility="all", os_hidden="true") == []
    assert world.leftovers() == []


def test_a_name_is_found_beyond_the_first_page(world):
    world.behave_as("small-pages")
    kinds = {f"t{at}": resource("Cinder::VolumeType", name=f"{{unique}}-{at}") for at in range(3)}
    world.stack("types", admin=True).apply(world.template(kinds))
    volumes = {
        f"v{at}": resource("Cinder::Volume", size=1, volume_type=f"{{unique}}-{at}") for at in range(3)
    }
    assert len(world.stack().plan(world.template(volumes)).changes) == 3


def test_limits_that_nobody_has_set_give_a_notice(sandbox_world):
    world = sandbox_world
    world.behave_as("unified-limits")
    result = world.stack().apply(world.template({**SUBNET, "vm": server(metadata={"a": "b"})}))
    assert len([notice for notice in result.notices if "shows a quota of 0" in notice]) == 2
    assert [body["metadata"] for body in world.api.list("compute", "servers/detail")] == [{"a": "b"}]


def test_a_rounded_volume_is_left_alone_until_its_size_is_lowered(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.behave_as("rounded-sizes")

    def sized(size):
        disk = {"image": "cirros", "volume_size": size, "delete_on_termination": True}
        vm = server(image=None, block_device_mapping_v2=[disk])
        return {**SUBNET, "data": resource("Cinder::Volume", size=size), "vm": vm}

    for size, rounded in ((1, 8), (3, 8), (9, 16)):
        stack.apply(template := world.template(sized(size)))
        assert [body["size"] for body in world.api.list("volume", "volumes/detail")] == [rounded] * 2
        assert stack.plan(template).empty and stack.drift().empty
    [problem] = refusals(world, {**sized(9), "data": resource("Cinder::Volume", size=8)})
    assert "cannot shrink" in problem.message


def test_a_clone_of_a_rounded_volume_may_declare_the_same_size(sandbox_world):
    world = sandbox_world
    world.behave_as("rounded-sizes")
    copy = resource("Cinder::Volume", size=1, source_volid=ref("data"))
    world.stack().apply(
        template := world.template({"data": resource("Cinder::Volume", size=1), "copy": copy})
    )
    assert [body["size"] for body in world.api.list("volume", "volumes/detail")] == [8, 8]
    assert world.stack().plan(template).empty


def test_a_volume_is_marked_again_after_a_restore_replaced_its_metadata(sandbox_world, monkeypatch):
    world, template = sandbox_world, sandbox_world.template({"data": resource("Cinder::Volume", size=1)})
    world.stack("first").apply(template)
    [theirs] = world.api.list("volume", "volumes/detail")
    world.stack("first").destroy()

    def restoring(request, forward):
        if request.at("block-storage", "volumes", "POST"):
            asked.update(request.body["volume"]["metadata"])
            request.body["volume"]["metadata"] = theirs["metadata"]
        return forward(request)

    asked = {}
    monkeypatch.setitem(dialects.known(), "restoring", dialects.Dialect("", [restoring]))
    world.behave_as("restoring")
    world.stack("second").apply(template)
    assert [body["metadata"] for body in world.api.list("volume", "volumes/detail")] == [asked]
    assert asked != theirs["metadata"]


@pytest.mark.parametrize("dialect", ["swift-403", "swift-404"])
def test_a_handle_is_refused_where_swift_serves_nobody(sandbox_world, dialect):
    sandbox_world.behave_as(dialect)
    template = sandbox_world.template({**SUBNET, "handle": resource("Heat::SwiftSignalHandle")})
    sandbox_world.requests()
    with pytest.raises(hotplate.HotplateError, match=f"needs Swift, and .* answers {dialect[-3:]}"):
        sandbox_world.stack().apply(template)
    assert writes(sandbox_world) == []


def test_a_server_is_refused_without_neutron(sandbox_world):
    sandbox_world.behave_as("no-neutron")
    [problem] = refusals(sandbox_world, {"vm": server(networks=[{"allocate_network": "none"}])})
    assert "no network service" in problem.message


def test_a_flavor_with_no_disk_is_refused_until_the_project_has_such_a_server(world):
    world.behave_as()
    flavor = resource("Nova::Flavor", name="{unique}", ram=64, vcpus=1, disk=0)
    world.stack("flavor", admin=True).apply(world.template({"flavor": flavor}))
    resources = {"vm": server(flavor="{unique}", networks=[{"allocate_network": "none"}])}
    [problem] = refusals(world, resources)
    assert "has no disk" in problem.message
    world.stack("first", admin=True).apply(world.template(resources))
    assert actions(world.stack().plan(world.template(resources))) == {"vm": "create"}


def test_a_server_is_not_resized_to_a_flavor_with_no_disk(sandbox_world):
    world, flavor = sandbox_world, resource("Nova::Flavor", name="{unique}", ram=64, vcpus=1, disk=0)
    world.stack("flavor", admin=True).apply(world.template({"flavor": flavor}))
    world.stack().apply(world.template({**SUBNET, "vm": server()}))
    [problem] = refusals(world, {**SUBNET, "vm": server(flavor="{unique}")})
    assert "resizes only a server on a volume" in problem.message


def test_a_slow_store_is_waited_for_once_every_byte_is_sent(sandbox_world, monkeypatch):
    world, image_id = sandbox_world, str(uuid.uuid4())
    monkeypatch.setattr(transfer, "IDLE_SECONDS", 0.001)
    world.sandbox.configure(web_download=False)
    world.sandbox.fail("PUT", "/file$", drop_reply=True)
    saving = {"id": image_id, "status": "saving"}
    world.sandbox.fail("GET", f"/images/{image_id}$", status=200, body=saving, skip=1, times=5)
    world.stack().apply(world.template({"it": image(id=image_id)}))
    assert [method for _, method, path, _ in world.requests() if path.endswith("/file")] == ["PUT"]
    assert world.api.one("image", f"images/{image_id}")["status"] == "active"
