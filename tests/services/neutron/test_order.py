import pytest

import hotplate
from tests.services.neutron.helpers import NET, ROUTED, SUBNET, addresses, make, port, server
from tests.support.world import actions, attr, ids, ref, resource

MAC = "52:54:00:10:20:30"


def floating(**properties):
    return resource("Neutron::FloatingIP", floating_network="public", **properties)


def association(port_name):
    return resource("Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref(port_name))


def subnet(cidr):
    return resource("Neutron::Subnet", network=ref("net"), cidr=cidr)


def look(world, stack, kind, address):
    return world.api.one("network", f"{kind}s/{ids(stack)[address]}")


def converge(world, stack, resources, lose=False, **options):
    """Applies, checks that nothing is left to do, and gives the plan's changes by address."""
    template = world.template(resources)
    planned = {change.address: change for change in stack.plan(template, **options).changes}
    stack.apply(template, allow_data_loss=lose, **options)
    again = stack.plan(template)
    assert again.empty, again.to_json()
    return planned


def refusals(world):
    if world.real:
        return []
    writes = [request for request in world.sandbox.requests() if request[1] != "GET"]
    return [request for request in writes if request[-1] >= 400]


@pytest.mark.exhaustive_on_the_lab
def test_a_floating_ip_needs_no_depends_on(world):
    resources = {"address": floating(port_id=ref("port")), "port": port(), **dict(reversed(ROUTED.items()))}
    stack, template = world.stack(), world.template(resources)
    for _ in range(2 if world.real else 10):
        if not world.real:  # so that an address which did not wait would surely come first
            world.sandbox.fail("PUT", "add_router_interface", delay=0.03)
            world.sandbox.fail("DELETE", "/floatingips/", delay=0.03)
        stack.apply(template)
        assert look(world, stack, "floatingip", "address")["port_id"] == ids(stack)["port"]
        stack.destroy()
    assert world.leftovers() == []
    assert refusals(world) == []


def test_a_port_that_names_only_the_network_comes_after_the_subnet_and_goes_before_it(world):
    stack = world.stack()
    if not world.real:
        world.sandbox.fail("POST", "/subnets", delay=0.03)
        world.sandbox.fail("DELETE", "/ports/", delay=0.03)
    stack.apply(world.template({"port": port(), **SUBNET}))
    assert addresses(look(world, stack, "port", "port"))[0].startswith("10.1.0.")
    stack.destroy()
    assert world.leftovers() == []
    assert refusals(world) == []


@pytest.mark.exhaustive_on_the_lab
def test_an_association_that_is_replaced_ends_on_the_new_port(world):
    stack, base = world.stack(), {**ROUTED, "a": port(), "b": port(), "address": floating()}
    stack.apply(world.template({**base, "old": association("a")}))
    before = look(world, stack, "floatingip", "address")
    assert before["port_id"] == ids(stack)["a"]
    converge(world, stack, {**base, "new": association("b")})
    after = look(world, stack, "floatingip", "address")
    assert (after["port_id"], after["floating_ip_address"]) == (
        ids(stack)["b"],
        before["floating_ip_address"],
    )


def test_removing_an_association_leaves_an_address_that_was_pointed_elsewhere(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    base = {**ROUTED, "a": port(), "b": port(), "address": floating()}
    stack.apply(world.template({**base, "link": association("a")}))
    world.api.put(
        "network", f"floatingips/{ids(stack)['address']}", {"floatingip": {"port_id": ids(stack)["b"]}}
    )
    converge(world, stack, base)
    assert look(world, stack, "floatingip", "address")["port_id"] == ids(stack)["b"]


@pytest.mark.exhaustive_on_the_lab
def test_the_address_survives_whatever_is_replaced_under_it(world):
    stack = world.stack()
    resources = {**ROUTED, "port": port(), "address": floating(port_id=ref("port"))}
    stack.apply(world.template(resources))
    public = look(world, stack, "floatingip", "address")["floating_ip_address"]

    def change(**changed):
        resources.update(changed)
        planned = converge(world, stack, resources)
        found = look(world, stack, "floatingip", "address")
        assert (found["floating_ip_address"], found["port_id"]) == (public, ids(stack)["port"])
        return planned, found["fixed_ip_address"]

    planned, _ = change(subnet=subnet("10.1.0.0/25"))
    assert planned["subnet"].order.name == "DELETE_FIRST"
    assert change(subnet=subnet("10.7.0.0/24"))[1].startswith("10.7.0.")
    assert change(port=port(fixed_ips=[{"ip_address": "10.7.0.9"}]))[1] == "10.7.0.9"
    planned, _ = change(port=port(fixed_ips=[{"ip_address": "10.7.0.9"}], mac_address=MAC))
    assert planned["port"].order.name == "DELETE_FIRST"
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize("linked", [False, True])
def test_a_router_is_replaced_under_a_floating_ip(sandbox_world, linked):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {**ROUTED, "port": port(), "address": floating(port_id=ref("port"))}
    if linked:
        resources |= {"address": floating(), "link": association("port")}
    stack.apply(world.template(resources))
    before = ids(stack)
    resources["new"] = resources.pop("router")
    resources["interface"] = resource("Neutron::RouterInterface", router=ref("new"), subnet=ref("subnet"))
    converge(world, stack, resources)
    found = look(world, stack, "floatingip", "address")
    assert (found["id"], found["port_id"], found["router_id"]) == (
        before["address"],
        before["port"],
        ids(stack)["new"],
    )
    assert refusals(world) == []


@pytest.mark.exhaustive_on_the_lab
def test_an_interface_made_from_a_port_moves_to_another_router(world):
    stack = world.stack()
    resources = {**SUBNET, "port": port(fixed_ips=[{"ip_address": "10.1.0.1"}])}
    resources |= {"a": resource("Neutron::Router"), "b": resource("Neutron::Router")}
    for router in "ab":
        interface = resource("Neutron::RouterInterface", router=ref(router), port=ref("port"))
        converge(world, stack, {**resources, "interface": interface})
        assert look(world, stack, "port", "port")["device_id"] == ids(stack)[router]
    stack.destroy()
    assert world.leftovers() == []


def test_a_network_is_renamed_in_the_template_behind_one_router(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(ROUTED))
    renamed = {
        "router": ROUTED["router"],
        "net2": resource("Neutron::Net"),
        "subnet2": resource("Neutron::Subnet", network=ref("net2"), cidr="10.1.0.0/24"),
        "interface2": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet2")),
    }
    converge(world, stack, renamed)
    [found] = world.api.list("network", "ports", network_id=ids(stack)["net2"])
    assert found["device_id"] == ids(stack)["router"]


def test_subnets_coexist_unless_they_overlap(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({**NET, "a": subnet("10.1.0.0/25"), "b": subnet("10.2.0.0/25")}))
    planned = converge(world, stack, {**NET, "a": subnet("10.1.0.0/25"), "b": subnet("10.1.0.128/25")})
    assert planned["b"].order.name == "CREATE_FIRST"
    converge(world, stack, {**NET, "whole": subnet("10.1.0.0/24")})
    assert [
        found["cidr"] for found in world.api.list("network", "subnets", network_id=ids(stack)["net"])
    ] == ["10.1.0.0/24"]
    assert refusals(world) == []
    with pytest.raises(hotplate.InputError, match="same address range as whole"):
        stack.plan(world.template({**NET, "whole": subnet("10.1.0.0/24"), "part": subnet("10.1.0.64/26")}))


@pytest.mark.parametrize("fixed", [[], [{"ip_address": "10.1.0.9"}]])
def test_a_port_that_is_always_replaced_is_swapped_under_its_server(sandbox_world, fixed):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {
        **ROUTED,
        "port": port(fixed_ips=fixed, replacement_policy="REPLACE_ALWAYS"),
        "server": server(port=ref("port")),
        "address": floating(port_id=ref("port")),
    }
    stack.apply(template := world.template(resources))
    before = ids(stack)
    assert actions(stack.apply(template)) == {"port": "replace", "server": "update", "address": "update"}
    [found] = world.api.list("network", "ports", device_id=before["server"])
    assert found["id"] == ids(stack)["port"] != before["port"]
    assert look(world, stack, "floatingip", "address")["port_id"] == found["id"]


def test_a_floating_ip_that_was_left_off_a_moving_port_is_put_back_by_the_next_apply(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({**ROUTED, "port": port(fixed_ips=[{"ip_address": "10.1.0.8"}])}))
    [public] = world.api.list("network", "networks", name="public")
    theirs = make(world.api, "floatingip", floating_network_id=public["id"], port_id=ids(stack)["port"])
    moved = {**ROUTED, "port": port(fixed_ips=[{"ip_address": "10.1.0.9"}])}
    assert any(
        theirs["floating_ip_address"] in notice for notice in stack.plan(world.template(moved)).notices
    )
    world.sandbox.fail("PUT", "/floatingips/", status=500, skip=1, times=-1)
    with pytest.raises(hotplate.OperationError):
        stack.apply(world.template(moved))
    world.sandbox.clear_faults()
    assert world.api.one("network", f"floatingips/{theirs['id']}")["port_id"] is None
    converge(world, stack, moved)
    assert world.api.one("network", f"floatingips/{theirs['id']}")["fixed_ip_address"] == "10.1.0.9"


def test_a_floating_ip_is_replaced_on_the_same_port(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    for name in ("old", "new"):
        converge(world, stack, {**ROUTED, "port": port(), name: floating(port_id=ref("port"))}, lose=["old"])
    assert [found["id"] for found in world.api.list("network", "floatingips")] == [ids(stack)["new"]]


def test_a_gateway_in_use_moves_to_another_network(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    second = make(world.admin, "network", name="second", **{"router:external": True})
    make(world.admin, "subnet", network_id=second["id"], cidr="198.18.0.0/24", ip_version=4)
    before = {**ROUTED, "port": port(), "address": floating(port_id=ref("port"))}
    after = {
        **before,
        "router": resource("Neutron::Router", external_gateway_info={"network": "second"}),
        "address": resource("Neutron::FloatingIP", floating_network="second", port_id=ref("port")),
    }
    stack.apply(world.template(before))
    with pytest.raises(hotplate.Refused, match="its address 172"):
        stack.apply(world.template(after))
    assert look(world, stack, "floatingip", "address")["port_id"] == ids(stack)["port"]
    converge(world, stack, after, lose=["address"])
    [found] = world.api.list("network", "floatingips")
    assert (found["floating_network_id"], found["port_id"]) == (second["id"], ids(stack)["port"])


def test_attributes_tell_of_what_is_made_later_and_hide_the_marker(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    wanted = {"subnets": attr("net", "subnets"), "cidr": attr("port", "subnets", 0, "cidr")}
    wanted |= {"all": [attr("port", "show"), attr("port", "network"), attr("port", "subnets")]}
    outputs = {name: {"value": value} for name, value in wanted.items()}
    stack.apply(world.template({**SUBNET, "port": port()}, outputs=outputs))
    found = stack.outputs()
    assert (found["subnets"], found["cidr"]) == ([ids(stack)["subnet"]], "10.1.0.0/24")
    assert "hp1-" in look(world, stack, "port", "port")["description"]
    assert "hp1-" not in str(found["all"])
