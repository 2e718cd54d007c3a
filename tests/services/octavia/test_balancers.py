import pytest

import hotplate
from tests.services.neutron.helpers import ROUTED, SUBNET, balanced
from tests.support.world import actions, attr, ids, ref, resource


def members(prefix="Octavia", count=3):
    return {
        f"m{at}": resource(
            f"{prefix}::PoolMember", pool=ref("pool"), address=f"10.1.0.{at + 9}", protocol_port=80
        )
        for at in range(count)
    }


def balancers(world):
    return world.api.list("load-balancer", "lbaas/loadbalancers")


@pytest.mark.exhaustive_on_the_lab
def test_the_lbaas_names_make_a_balancer_one_change_at_a_time(world):
    old = "Neutron::LBaaS"
    monitor = resource(
        f"{old}::HealthMonitor", pool=ref("pool"), type="TCP", delay=5, timeout=3, max_retries=3
    )
    address = resource(
        "Neutron::FloatingIP", floating_network="public", port_id=attr("balancer", "vip_port_id")
    )
    stack = world.stack()
    template = world.template(
        {**ROUTED, **balanced(old), **members(old), "monitor": monitor, "address": address}
    )
    stack.apply(template)
    pool, [balancer] = world.api.one("load-balancer", f"lbaas/pools/{ids(stack)['pool']}"), balancers(world)
    assert (len(pool["members"]), pool["healthmonitor_id"]) == (3, ids(stack)["monitor"])
    assert world.api.list("network", "floatingips")[0]["fixed_ip_address"] == balancer["vip_address"]
    assert stack.plan(template).empty
    stack.destroy()
    assert balancers(world) == world.leftovers() == []
    if not world.real:
        assert 409 not in [status for *_, status in world.sandbox.requests()]


def test_a_listener_that_must_go_first_takes_its_pool_and_members_along(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {**SUBNET, **balanced(), **members(count=2)}
    stack.apply(world.template(resources))
    resources["listener"]["properties"]["protocol"] = "TCP"
    stack.apply(template := world.template(resources))
    [pool] = world.api.list("load-balancer", "lbaas/pools")
    assert (pool["listeners"], len(pool["members"])) == ([{"id": ids(stack)["listener"]}], 2)
    assert stack.plan(template).empty


@pytest.mark.parametrize("path", ["/loadbalancers$", "/listeners$", "/members$"])
def test_a_lost_reply_makes_nothing_twice(sandbox_world, path):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("POST", path, drop_reply=True)
    stack.apply(world.template({**SUBNET, **balanced(), **members(count=2)}))
    [balancer], [pool] = balancers(world), world.api.list("load-balancer", "lbaas/pools")
    assert (len(balancer["listeners"]), len(pool["members"])) == (1, 2)


def test_a_balancer_that_fails_is_reported_and_then_replaced(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({**SUBNET, **balanced()})
    world.sandbox.fail_balancer(".*")
    with pytest.raises(hotplate.OperationError, match="ERROR"):
        stack.apply(template)
    world.sandbox.clear_faults()
    assert actions(stack.apply(template))["balancer"] == "replace"
    assert [balancer["provisioning_status"] for balancer in balancers(world)] == ["ACTIVE"]


def test_a_balancer_that_breaks_with_parts_on_it_can_be_destroyed(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    resources = {**SUBNET, **balanced(), **members(count=1)}
    stack.apply(world.template(resources))
    world.sandbox.fail_balancer(".*")
    resources["balancer"]["properties"]["description"] = "new"
    with pytest.raises(hotplate.OperationError, match="ERROR"):
        stack.apply(world.template(resources))
    world.sandbox.clear_faults()
    assert balancers(world)[0]["provisioning_status"] == "ERROR"
    stack.destroy()
    assert balancers(world) == world.leftovers() == []
