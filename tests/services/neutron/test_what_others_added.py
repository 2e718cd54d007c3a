"""Port forwards and routes that someone else has put on a stack's objects."""

import pytest

from hotplate import HotplateError, Refused
from hotplate.hot.reference.catalog import describe_all
from tests.services.neutron.helpers import ROUTED, make, server
from tests.services.neutron.test_extensions import FORWARD, ROUTE, changed, routes
from tests.support.world import actions, attr, ids, ref, resource

THEIRS = r"does not manage: tcp [\d.]+:7777 to 10\.1\.0\.11:22\b"


def forward_by_hand(world, address, port):
    path = f"floatingips/{address}/port_forwardings"
    inside = {"internal_port_id": port, "internal_ip_address": "10.1.0.11", "internal_port": 22}
    body = {"port_forwarding": {"protocol": "tcp", "external_port": 7777, **inside}}
    return f"{path}/{world.api.post('network', path, body)['port_forwarding']['id']}"


def forwards(world, address):
    found = world.api.one("network", f"floatingips/{address}")["port_forwardings"]
    return sorted((each["external_port"], each["internal_ip_address"]) for each in found)


def without(resources, *addresses):
    return {address: written for address, written in resources.items() if address not in addresses}


@pytest.mark.exhaustive_on_the_lab
def test_a_forward_or_route_of_someone_else_stops_the_plan_and_our_own_are_replaced(world):
    stack = world.stack()
    stack.apply(world.template(FORWARD))
    made = ids(stack)
    theirs = forward_by_hand(world, made["address"], made["port"])
    port_alone = changed(FORWARD, "port", fixed_ips=[{"ip_address": "10.1.0.12"}])
    moved = changed(port_alone, "it", internal_ip_address="10.1.0.12")
    bound = changed(without(moved, "it"), "address", port_id=ref("port"))
    for resources in (moved, changed(without(FORWARD, "it"), "address", port_id=ref("port"))):
        with pytest.raises(Refused, match=THEIRS):
            stack.apply(world.template(resources))
    assert forwards(world, made["address"]) == [(80, "10.1.0.11"), (7777, "10.1.0.11")]

    world.api.delete("network", theirs)
    with pytest.raises(Refused, match="a port forward of the template still leads"):
        stack.plan(world.template(port_alone))
    file = world.template(moved)
    assert actions(stack.plan(file)) == {"port": "update", "it": "replace"}
    stack.apply(file)
    assert forwards(world, made["address"]) == [(80, "10.1.0.12")]
    stack.apply(world.template(bound))

    world.api.put("network", f"routers/{made['router']}", {"router": {"routes": [ROUTE]}})
    with pytest.raises(Refused, match=r"does not manage: to 192\.0\.2\.0/24 through 10\.1\.0\.7"):
        stack.destroy()
    assert world.api.one("network", f"floatingips/{made['address']}")["port_id"] == made["port"]
    world.api.put("network", f"routers/{made['router']}", {"router": {"routes": []}})


def test_every_way_to_lose_a_port_or_bind_its_floating_ip_is_refused(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(FORWARD))
    made, bare = ids(stack), without(FORWARD, "it")
    forward_by_hand(world, made["address"], made["port"])
    link = resource("Neutron::FloatingIPAssociation", floatingip_id=ref("address"), port_id=ref("port"))
    for resources in (
        changed(bare, "port", mac_address="fa:16:3e:00:00:01"),
        changed(bare, "port", fixed_ips=None, no_fixed_ips=True),
        without(bare, "port"),
        without(bare, "address"),
        without(bare, "interface"),
        {**bare, "link": link},
        {**bare, "server": server(network=ref("net"), floating_ip=ref("address"))},
    ):
        with pytest.raises(Refused, match=THEIRS):
            stack.plan(world.template(resources))


def test_a_servers_own_port_is_checked_against_floating_ips_outside_the_stack(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()

    def template(last):
        address = f"10.1.0.{last}"
        inside = {"internal_port": attr("server", "addresses", ref("net"), 0, "port")}
        resources = {**without(FORWARD, "port"), "server": server(network=ref("net"), fixed_ip=address)}
        return world.template(changed(resources, "it", internal_ip_address=address, **inside))

    stack.apply(template(11))
    made = ids(stack)
    public = world.api.one("network", f"floatingips/{made['address']}")["floating_network_id"]
    outside = make(world.api, "floatingip", floating_network_id=public)["id"]
    [own] = world.api.list("network", "ports", device_id=made["server"])
    theirs = forward_by_hand(world, outside, own["id"])
    for last, replace in ((12, []), (11, ["server"])):
        with pytest.raises(Refused, match=THEIRS):
            stack.plan(template(last), replace=replace)
    world.api.delete("network", theirs)
    for replace in ([], ["server"]):
        assert actions(stack.apply(template(12), replace=replace, allow_data_loss=True))["it"] == "replace"
        assert forwards(world, made["address"]) == [(80, "10.1.0.12")]


@pytest.mark.exhaustive
def test_a_route_that_the_plan_could_not_see_is_named_when_neutron_refuses(sandbox_world):
    world, first, second = sandbox_world, sandbox_world.stack("first"), sandbox_world.stack("second")
    first.apply(world.template(without(ROUTED, "interface")))
    made = ids(first)
    joint = resource("Neutron::RouterInterface", router=made["router"], subnet=made["subnet"])
    ours = changed({"ours": routes({**ROUTE, "nexthop": "10.1.0.8"})}, "ours", router=made["router"])
    second.apply(world.template({"interface": joint, **ours}))
    world.api.put("network", f"routers/{made['router']}/add_extraroutes", {"router": {"routes": [ROUTE]}})
    with pytest.raises(
        HotplateError, match=r"(?s)manage: to 192\.0\.2\.0/24 through 10\.1\.0\.7.*remove route"
    ):
        second.destroy()


@pytest.mark.parametrize("name", ["FloatingIPPortForward", "Trunk"])
def test_the_references_example_applies(sandbox_world, name):
    path = sandbox_world.folder / "example.yaml"
    path.write_text(next(info.example for info in describe_all() if info.name == f"OS::Neutron::{name}"))
    assert actions(sandbox_world.stack(sandbox_strict=False).apply(path))["example"] == "create"
