"""Members are added in a batch, and a balancer is deleted with a cascade, wherever that is safe."""

from itertools import count

import pytest

import hotplate
from hotplate.cloud.service import Endpoint
from tests.safety.killing import run_until
from tests.services.neutron.helpers import SUBNET, balanced, server
from tests.services.octavia.test_balancers import balancers, members
from tests.support.world import actions, attr, ids, ref, resource

BASE = {**SUBNET, **balanced()}
MONITOR = resource("Octavia::HealthMonitor", pool=ref("pool"), type="TCP", delay=5, timeout=3, max_retries=3)
exhaustive = pytest.mark.exhaustive


def writes(world):
    """As the method and the collection, since the last call."""
    return [
        (method, "members" if "/members" in path else path.split("/lbaas/")[1].split("/")[0])
        for _, method, path, _ in world.requests()
        if method != "GET" and "/lbaas/" in path
    ]


def pooled(world, stack):
    found = world.api.list("load-balancer", f"lbaas/pools/{ids(stack)['pool']}/members")
    return {member["address"]: member for member in found}


def add_foreign(world, stack, address):
    body = {"member": {"address": address, "protocol_port": 80, "weight": 7}}
    world.api.post("load-balancer", f"lbaas/pools/{ids(stack)['pool']}/members", body)
    world.sandbox.settle()
    world.requests()


def test_one_request_adds_the_members_and_one_deletes_everything(world):
    stack = world.stack()
    if world.real:
        world.behave_as()
    stack.apply(world.template({**BASE, **members(count=1)}))
    world.requests()
    stack.apply(world.template({**BASE, **members(count=4)}))
    assert writes(world) == [("PUT", "members")]
    found = pooled(world, stack)
    assert [found[f"10.1.0.{at + 9}"]["id"] for at in range(4)] == [ids(stack)[f"m{at}"] for at in range(4)]
    assert {member["provisioning_status"] for member in found.values()} == {"ACTIVE"}
    assert stack.plan(world.template({**BASE, **members(count=4)})).empty
    assert actions(stack.destroy()).keys() == {*BASE, *members(count=4)}
    assert writes(world) == [("DELETE", "loadbalancers")]
    assert balancers(world) == world.leftovers() == []


def test_a_pool_with_anothers_member_gets_no_batch_and_no_cascade(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template(BASE))
    add_foreign(world, stack, "10.1.0.9")
    with pytest.raises(hotplate.OperationError, match="Duplicate") as caught:
        stack.apply(world.template({**BASE, **members()}))
    assert [problem.address for problem in caught.value.problems] == ["m0"]
    assert writes(world) == [("POST", "members")] * 3
    assert pooled(world, stack)["10.1.0.9"]["weight"] == 7
    stack.destroy()
    assert ("DELETE", "listeners") in writes(world)


def test_a_listener_that_comes_after_the_plan_is_not_deleted(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({**BASE, "extra": resource("Neutron::Port", network=ref("net"))}))
    body = {"loadbalancer_id": ids(stack)["balancer"], "protocol": "TCP", "protocol_port": 22}
    made = []

    def meddle(event):
        if event.status == "started" and not made:
            made.append(world.api.post("load-balancer", "lbaas/listeners", {"listener": body})["listener"])
            world.sandbox.settle()

    with pytest.raises(hotplate.OperationError, match="has children"):
        world.stack(on_event=meddle).destroy()
    assert balancers(world)[0]["listeners"] == [{"id": made[0]["id"]}]


def test_servers_go_beside_the_cascade_and_the_subnet_after_it(sandbox_world):
    world, events = sandbox_world, []
    stack = world.stack(on_event=lambda event: events.append((event.address, event.status)))
    member = resource(
        "Octavia::PoolMember", pool=ref("pool"), address=attr("vm", "first_address"), protocol_port=80
    )
    resources = {**BASE, "vm": server(subnet=ref("subnet")), "member": member, "monitor": MONITOR}
    stack.apply(world.template(resources))
    world.requests(), events.clear()
    stack.destroy()
    assert writes(world) == [("DELETE", "loadbalancers")]
    order = [("vm", "started"), ("member", "done"), ("balancer", "done"), ("subnet", "started")]
    assert [event for event in events if event in order] == order


def test_a_hook_on_a_part_holds_the_cascade_back(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    hooks = [{"resource_registry": {"resources": {"m0": {"hooks": "pre-delete"}}}}]
    stack.apply(world.template({**BASE, **members(count=2)}), environments=hooks)
    with pytest.raises(hotplate.Paused):
        stack.destroy()
    assert list(pooled(world, stack)) == ["10.1.0.9"]


@pytest.mark.parametrize(
    ("fault", "singles"),
    [
        ({"status": 403}, 3),
        pytest.param({"status": 501}, 3, marks=exhaustive),
        pytest.param({"status": 502}, 3, marks=exhaustive),
        ({"drop_reply": True}, 0),
    ],
)
def test_a_batch_or_a_cascade_that_fails_is_made_up_for(sandbox_world, fault, singles):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("PUT", "/members", **fault)
    world.sandbox.fail("DELETE", "/loadbalancers/", **fault)
    stack.apply(world.template({**BASE, **members()}))
    assert writes(world).count(("POST", "members")) == singles
    assert {m["id"] for m in pooled(world, stack).values()} == {ids(stack)[name] for name in members()}
    stack.destroy()
    assert balancers(world) == world.leftovers() == []


@pytest.mark.parametrize("revisions", [pytest.param(["2.10"], marks=exhaustive), []])
def test_no_batch_unless_octavia_is_known_to_add(sandbox_world, monkeypatch, revisions):
    async def listed(endpoint):
        return revisions

    monkeypatch.setattr(Endpoint, "revisions", listed)
    sandbox_world.stack().apply(sandbox_world.template({**BASE, **members(count=2)}))
    assert writes(sandbox_world)[3:] == [("POST", "members")] * 2


@exhaustive
@pytest.mark.parametrize("then", ["apply", "destroy"])
@pytest.mark.parametrize("killed", ["apply", "destroy"])
def test_a_kill_around_a_batch_or_a_cascade(sandbox_world, killed, then):
    world, stack = sandbox_world, sandbox_world.stack()
    template = world.template({**BASE, **members(count=2), "monitor": MONITOR})
    work = {"apply": lambda: stack.apply(template), "destroy": stack.destroy}
    points = ".*PUT .*/members" if killed == "apply" else ".*DELETE .*/loadbalancers"
    for at in count():
        if killed == "destroy":
            stack.apply(template)
        was_killed = run_until(world, work[killed], at, counting=points)[1]
        if not was_killed:
            break
        work[then]()
        if then == "apply":
            assert len(pooled(world, stack)) == 2 and len(balancers(world)) == 1
            assert stack.plan(template).empty
            stack.destroy()
        assert balancers(world) == world.leftovers() == []
    assert at
