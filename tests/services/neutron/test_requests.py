"""What is sent to Neutron, and what happens when it answers badly."""

import json

import pytest

import hotplate
from tests.services.neutron.helpers import NET, ROUTED, ROUTER, SUBNET, addresses, make, port
from tests.support.world import actions, ids, ref, resource

PORTS = {f"p{number}": port() for number in range(6)}


@pytest.fixture
def world(sandbox_world):
    return sandbox_world


def sent(world, method, ending=""):
    return [path for _, verb, path, _ in world.sandbox.requests() if verb == method and ending in path]


def ports_in(world):
    return sorted(found["id"] for found in world.api.list("network", "ports", project_id=world.project_id))


def refusal(kind):
    return json.dumps({"NeutronError": {"type": kind, "message": "not now", "detail": ""}})


def test_ports_are_made_in_bulk_and_read_in_one_request_among_any_number_of_others(world):
    stack, template = world.stack(), world.template({**SUBNET, **PORTS})
    stack.apply(template)
    assert len(sent(world, "POST", "/ports")) < len(PORTS)
    for name in PORTS:
        assert f"-{name}-" in world.api.one("network", f"ports/{ids(stack)[name]}")["name"]
    world.api.post("network", "ports", {"ports": [{"network_id": ids(stack)["net"]}] * 20})
    world.sandbox.configure(page_size=10)
    world.sandbox.clear_requests()
    assert stack.plan(template).empty
    assert len(sent(world, "GET", "/ports")) == 1


def test_one_bad_port_does_not_take_its_bulk_down(world):
    stack = world.stack()
    with pytest.raises(hotplate.OperationError) as raised:
        stack.apply(world.template({**SUBNET, **PORTS, "bad": port(fixed_ips=[{"ip_address": "10.99.0.1"}])}))
    assert [problem.address for problem in raised.value.problems] == ["bad"]
    assert ports_in(world) == sorted(ids(stack)[name] for name in PORTS)


@pytest.mark.parametrize(
    "method, path",
    [
        ("POST", "/ports"),
        ("POST", "/security-group-rules"),
        ("PUT", "add_router_interface"),
        ("POST", "/floatingips"),
    ],
)
def test_a_lost_reply_makes_nothing_twice(world, method, path):
    resources = {**ROUTED, **PORTS, "group": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}])}
    resources["address"] = resource("Neutron::FloatingIP", floating_network="public", port_id=ref("p0"))
    stack, template = world.stack(), world.template(resources)
    world.sandbox.fail(method, path, drop_reply=True)
    stack.apply(template)
    assert len(world.api.list("network", "ports", network_id=ids(stack)["net"])) == len(PORTS) + 1
    assert stack.plan(template).empty
    stack.destroy()
    assert world.leftovers() == []


def test_a_delete_waits_out_a_brief_use(world):
    stack = world.stack()
    stack.apply(world.template(NET))
    world.sandbox.fail("DELETE", "/networks/", status=409, body=refusal("NetworkInUse"), times=3)
    stack.destroy()
    assert world.leftovers() == []


def test_a_delete_that_stays_in_use_names_the_port_and_leaves_it(world):
    stack = world.stack()
    stack.apply(world.template(SUBNET))
    theirs = make(world.api, "port", network_id=ids(stack)["net"])
    with pytest.raises(hotplate.OperationError, match=f"used by port {theirs['id']}"):
        stack.destroy()
    assert ports_in(world) == [theirs["id"]]


def test_what_a_list_leaves_out_is_not_taken_for_deleted(world):
    stack, template = world.stack(), world.template({**ROUTED, **PORTS})
    stack.apply(template)
    world.sandbox.hide_from_lists(*ports_in(world))
    assert stack.plan(template).empty


def test_an_interface_that_someone_else_made_is_not_taken_over(world):
    stack, without = world.stack(), {name: ROUTED[name] for name in ("net", "subnet", "router")}
    stack.apply(world.template(without))
    path, end = f"routers/{ids(stack)['router']}/add_router_interface", {"subnet_id": ids(stack)["subnet"]}
    theirs = world.api.put("network", path, end)["port_id"]
    with pytest.raises(hotplate.OperationError, match="already exists"):
        stack.apply(world.template(ROUTED))
    stack.apply(world.template(without))
    assert theirs in ports_in(world)


def test_a_gateway_that_is_given_twice_belongs_to_the_router(world):
    stack, gateway = (
        world.stack(),
        resource("Neutron::RouterGateway", router_id=ref("router"), network="public"),
    )
    for resources in ({**ROUTER, "gateway": gateway}, ROUTER):
        stack.apply(template := world.template(resources))
        assert world.api.one("network", f"routers/{ids(stack)['router']}")["external_gateway_info"]
        assert stack.plan(template).empty


def test_novas_floating_ip_needs_a_pool_only_where_there_is_a_choice(world):
    template = world.template({"address": resource("Nova::FloatingIP")})
    world.stack().apply(template)
    [public], [found] = (
        world.api.list("network", "networks", name="public"),
        world.api.list("network", "floatingips"),
    )
    assert found["floating_network_id"] == public["id"]
    make(world.admin, "network", name="second", **{"router:external": True})
    with pytest.raises(hotplate.InputError, match="public, second"):
        world.stack("other").plan(template)


def test_value_specs_outrank_a_default_and_blanks_count_as_not_given(world):
    blank = port(
        value_specs={"admin_state_up": "false", "description": "ours"},
        mac_address="",
        device_id="",
        fixed_ips=[{"subnet": "", "ip_address": ""}],
    )
    stack, template = world.stack(), world.template({**SUBNET, "port": blank})
    stack.apply(template)
    found = world.api.one("network", f"ports/{ids(stack)['port']}")
    assert (found["admin_state_up"], found["description"][:10], len(found["fixed_ips"])) == (
        False,
        "ours [hp1-",
        1,
    )
    assert stack.plan(template).empty


def test_dropped_properties_of_a_port_go_back_to_their_defaults(world):
    stack = world.stack()
    stack.apply(world.template({**SUBNET, "port": port(no_fixed_ips=True, port_security_enabled=False)}))
    path = f"ports/{ids(stack)['port']}"
    assert addresses(world.api.one("network", path)) == []
    assert actions(stack.apply(world.template({**SUBNET, "port": port()}))) == {"port": "update"}
    found, [default] = (
        world.api.one("network", path),
        world.api.list("network", "security-groups", name="default"),
    )
    assert (len(found["fixed_ips"]), found["security_groups"]) == (1, [default["id"]])


def test_a_subnet_takes_its_range_from_a_pool(world):
    pool = resource("Neutron::SubnetPool", prefixes=["10.64.0.0/16"])
    subnet = resource("Neutron::Subnet", network=ref("net"), subnetpool=ref("pool"), prefixlen=27, cidr="")
    stack, template = world.stack(), world.template({**NET, "pool": pool, "subnet": subnet})
    stack.apply(template)
    assert world.api.one("network", f"subnets/{ids(stack)['subnet']}")["cidr"] == "10.64.0.0/27"
    assert stack.plan(template).empty


def test_a_long_description_leaves_room_for_the_marker_and_says_so(world):
    stack = world.stack()
    template = world.template({"group": resource("Neutron::SecurityGroup", description="x" * 255)})
    assert any("first 210 characters" in notice for notice in stack.plan(template).notices)
    stack.apply(template)
    assert "hp1-" in world.api.one("network", f"security-groups/{ids(stack)['group']}")["description"]
    assert stack.plan(template).empty


def test_a_network_is_moved_onto_its_agents(world):
    extensions = {"extensions": [{"alias": "dhcp_agent_scheduler"}]}
    world.sandbox.fail("GET", "^/extensions$", status=200, body=extensions)
    world.sandbox.fail("GET", "/dhcp-agents$", status=200, body=json.dumps({"agents": [{"id": "old"}]}))
    world.sandbox.fail("*", "/agents/", status=201, body="{}", times=2)
    world.stack().apply(world.template({"net": resource("Neutron::Net", dhcp_agent_ids=["new"])}))
    assert len(sent(world, "DELETE", "/agents/old/dhcp-networks/")) == 1
    assert len(sent(world, "POST", "/agents/new/dhcp-networks")) == 1
