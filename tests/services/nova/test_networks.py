import pytest

import hotplate
from tests.services.nova.helpers import (
    NETWORK,
    ROUTED,
    body_of,
    change_at,
    flavor_that_fits_nowhere,
    ports_of,
    server,
    servers,
)
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, ref, resource

FLOATING = resource("Neutron::FloatingIP", floating_network="public")


@pytest.mark.exhaustive_on_the_lab
def test_interfaces_and_groups_change_in_place(world):
    stack = world.stack()
    around = {**ROUTED, "address": FLOATING, "web": resource("Neutron::SecurityGroup")}
    outputs = {name: {"value": attr("s", name)} for name in ("networks", "addresses", "first_address")}

    def apply(*networks, **more):
        template = world.template({**around, "s": server(networks=list(networks), **more)}, outputs=outputs)
        result = stack.apply(template)
        assert stack.plan(template).empty
        return actions(result)

    first = {"uuid": ref("net"), "fixed_ip": "10.1.0.10"}
    apply(first)
    own = ids(stack)
    kept = ports_of(world, own["s"])["10.1.0.10"]["id"]
    # Someone else's interface is none of our business.
    foreign = {"net_id": own["net"], "fixed_ips": [{"ip_address": "10.1.0.99"}]}
    world.api.post("compute", f"servers/{own['s']}/os-interface", {"interfaceAttachment": foreign})
    assert stack.drift().empty

    pairs = {"allowed_address_pairs": [{"ip_address": "10.1.0.200"}]}
    second = {"subnet": ref("subnet"), "fixed_ip": "10.1.0.11", "floating_ip": ref("address")}
    assert apply({**second, "port_extra_properties": pairs}, first, security_groups=[ref("web")]) == {
        "s": "update"
    }
    ports = ports_of(world, own["s"])
    assert ports["10.1.0.10"]["id"] == kept
    assert [ports[ip]["security_groups"] == [own["web"]] for ip in sorted(ports)] == [True, True, False]
    assert [pair["ip_address"] for pair in ports["10.1.0.11"]["allowed_address_pairs"]] == ["10.1.0.200"]
    address = world.api.one("network", f"floatingips/{own['address']}")
    assert address["port_id"] == ports["10.1.0.11"]["id"]

    found = stack.outputs()
    assert found["networks"][world.unique] == found["networks"][own["net"]]
    assert found["networks"][own["net"]] == [
        "10.1.0.10",
        "10.1.0.99",
        "10.1.0.11",
        address["floating_ip_address"],
    ]
    entry = found["addresses"][world.unique][0]
    assert (found["first_address"], entry["port"], entry["subnets"][0]["cidr"]) == (
        "10.1.0.10",
        kept,
        "10.1.0.0/24",
    )
    assert "hp1-" not in str(found)

    world.api.put("network", f"floatingips/{own['address']}", {"floatingip": {"port_id": None}})
    assert actions(stack.drift()) == {"s": "update"}
    assert apply(second) == {"s": "update"}
    after = ports_of(world, own["s"])
    assert sorted(after) == ["10.1.0.11", "10.1.0.99"] and world.api.one("network", f"ports/{kept}") is None
    assert after["10.1.0.11"]["id"] == ports["10.1.0.11"]["id"]
    assert after["10.1.0.11"]["allowed_address_pairs"] == []
    assert after["10.1.0.11"]["security_groups"] == after["10.1.0.99"]["security_groups"]
    assert world.api.one("network", f"floatingips/{own['address']}")["port_id"] == after["10.1.0.11"]["id"]

    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_replacement_takes_over_the_port_and_the_address(world):
    stack = world.stack()
    around = {
        **ROUTED,
        "port": resource("Neutron::Port", network=ref("net"), fixed_ips=[{"ip_address": "10.1.0.5"}]),
        "address": resource("Neutron::FloatingIP", floating_network="public", port_id=ref("port")),
    }
    networks = [{"port": ref("port")}, {"subnet": ref("subnet"), "fixed_ip": "10.1.0.6"}]

    def template(text):
        return world.template({**around, "s": server(networks=networks, user_data=text)})

    stack.apply(template("one"))
    before = ids(stack)
    plan = stack.plan(template("two"))
    assert actions(plan) == {"s": "replace"} and change_at(plan, "s").order.value == "release-first"

    # With no room for both, the old one stays as it is.
    world.admin.put("compute", f"os-quota-sets/{world.project_id}", {"quota_set": {"cores": 1}})
    for check_quota in (True, False):
        with pytest.raises(hotplate.OperationError, match=r"(?i)quota.*cores|cores.*quota"):
            stack.apply(template("two"), allow_data_loss=True, check_quota=check_quota)
        assert ids(stack) == before and [body["id"] for body in servers(world)] == [before["s"]]
        assert sorted(ports_of(world, before["s"])) == ["10.1.0.5", "10.1.0.6"]
    world.admin.put("compute", f"os-quota-sets/{world.project_id}", {"quota_set": {"cores": 2}})

    stack.apply(template("two"), allow_data_loss=True)
    [new] = servers(world)
    ports = ports_of(world, new["id"])
    assert new["id"] != before["s"] and sorted(ports) == ["10.1.0.5", "10.1.0.6"]
    assert ports["10.1.0.5"]["id"] == before["port"]
    assert world.api.one("network", f"floatingips/{before['address']}")["port_id"] == before["port"]
    assert stack.plan(template("two")).empty
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_server_that_fits_nowhere_leaves_no_orphans(world):
    stack = world.stack()

    def template(flavor):
        networks = [{"subnet": ref("subnet"), "fixed_ip": "10.1.0.7"}]
        return world.template({**NETWORK, "s": server(flavor=flavor, networks=networks)})

    def fail(flavor):
        if world.sandbox:
            world.sandbox.fail_server()
        with pytest.raises(hotplate.Incomplete, match="No valid host was found"):
            stack.apply(template(flavor))

    with flavor_that_fits_nowhere(world) as flavor:
        fail(flavor)
        stack.destroy()
        assert world.leftovers() == []
        fail(flavor)
    stack.apply(template("m1.tiny"))  # it never held data, so this needs no consent
    [body] = servers(world)
    ports = world.api.list("network", "ports", project_id=world.project_id)
    assert body["status"] == "ACTIVE" and [port["device_id"] for port in ports] == [body["id"]]

    # Its port outlives a server that someone else deletes.
    world.api.delete("compute", f"servers/{body['id']}")
    eventually(lambda: body_of(world, body["id"]) is None)
    stack.destroy()
    assert world.leftovers() == []


def test_a_server_comes_after_its_networks_subnet_and_goes_before_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("POST", "/subnets$", delay=0.1)
    stack.apply(world.template({"s": server(networks=[{"network": ref("net")}]), **NETWORK}))
    assert len(ports_of(world, ids(stack)["s"])) == 1
    assert list(actions(stack.destroy())) == ["s", "subnet", "net"]


def test_a_subnet_is_replaced_under_a_server_that_stays(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {**NETWORK, "s": server(networks=[{"network": ref("net")}])}
    stack.apply(world.template(resources))
    own = ids(stack)["s"]
    resources["subnet"] = resource("Neutron::Subnet", network=ref("net"), cidr="10.1.0.0/16")
    stack.apply(world.template(resources))
    [port] = ports_of(world, own).values()
    assert port["fixed_ips"][0]["subnet_id"] == ids(stack)["subnet"]
    assert stack.drift().empty


def test_with_no_networks_it_joins_the_only_one(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.stack("first").apply(world.template(NETWORK))
    stack.apply(world.template({"s": server(networks=None)}))
    own = ids(stack)["s"]
    assert len(ports_of(world, own)) == 1
    for choice, count in (("auto", 1), ("none", 0), ("auto", 1)):
        template = world.template({"s": server(networks=[{"allocate_network": choice}])})
        stack.apply(template)
        assert len(ports_of(world, own)) == count and stack.plan(template).empty

    world.api.post("network", "networks", {"network": {"name": "second"}})
    with pytest.raises(hotplate.InputError, match=r"can use 2 networks.*second"):
        stack.plan(world.template({"s": server(), "t": server(networks=None)}))


@pytest.mark.parametrize(("path", "service"), [("/ports$", "network"), ("/servers$", "compute")])
def test_a_lost_answer_makes_no_second_port_or_server(sandbox_world, path, service):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("POST", path, drop_reply=True, service=service)
    stack.apply(world.template({**NETWORK, "s": server(networks=[{"subnet": ref("subnet")}])}))
    [body] = servers(world)
    ports = world.api.list("network", "ports", project_id=world.project_id)
    assert [port["device_id"] for port in ports] == [body["id"]]
    stack.destroy()
    assert world.leftovers() == []


def test_a_changed_port_is_swapped_and_both_outlive_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    port = resource("Neutron::Port", network=ref("net"))
    around = {**ROUTED, "a": port, "b": port, "address": FLOATING}
    for name in "ab":
        networks = [{"port": ref(name), "floating_ip": ref("address"), "tag": "front"}]
        stack.apply(world.template({**around, "s": server(networks=networks)}))
        own = ids(stack)
        assert [port["id"] for port in ports_of(world, own["s"]).values()] == [own[name]]
        assert world.api.one("network", f"floatingips/{own['address']}")["port_id"] == own[name]
    stack.apply(world.template(around), allow_data_loss=True)
    assert world.api.one("network", f"floatingips/{own['address']}")["port_id"] is None
    assert stack.drift().empty


def test_an_update_that_fails_halfway_can_be_undone(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    around = {**NETWORK, "port": resource("Neutron::Port", network=ref("net"))}
    stack.apply(world.template({**around, "s": server()}))
    own = ids(stack)
    world.sandbox.fail("POST", "/os-interface$", status=400, skip=1)
    with pytest.raises(hotplate.Incomplete):
        stack.apply(
            world.template({**around, "s": server(networks=[{"port": ref("port")}, {"network": ref("net")}])})
        )
    assert len(ports_of(world, own["s"])) == 1
    stack.apply(world.template({**around, "s": server()}))
    ports = world.api.list("network", "ports", project_id=world.project_id)
    assert [(port["id"], port["device_id"]) for port in ports] == [(own["port"], "")]
