"""A service that the template does not use neither fails a run nor holds it up."""

import socket

import pytest

import hotplate
from hotplate import HotplateError, Refused
from hotplate.cloud import patience
from tests.services.neutron.helpers import NET
from tests.support.world import actions, attr, resource

# A part that is deferred may be of any type, so every service is searched.
DEFERRED = {
    **NET,
    "group": resource(
        "Heat::ResourceGroup", count=attr("net", "mtu"), resource_def={"type": "OS::Heat::None"}
    ),
}
GAP = "Octavia could not be searched"
STATUSES = [400, 401, 403, 404, 429, 500, 503]


def gaps(plan):
    return [notice for notice in plan.notices if "could not be searched" in notice]


def asked(world):
    return [path for service, _, path, _ in world.sandbox.requests() if service == "load-balancer"]


@pytest.mark.parametrize("status", STATUSES)
def test_one_that_fails_is_asked_once_and_named(sandbox_world, status):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.clear_requests()
    assert gaps(stack.plan(world.template(DEFERRED))) == []
    when_well = len(asked(world))
    headers = {"Retry-After": "100"}
    world.sandbox.fail("*", "", status=status, headers=headers, times=-1, service="load-balancer")
    world.sandbox.clear_requests()
    [gap] = gaps(stack.plan(world.template(DEFERRED)))
    assert gap.startswith(GAP) and f"answered {status}" in gap
    assert 0 < len(asked(world)) < 2 * when_well

    ran = world.cli("show", "other")
    assert "there is no stack 'other'" in ran.err and f"note: {GAP}" in ran.err
    assert ran.err.count("error:") == 1

    world.sandbox.clear_requests()
    assert gaps(stack.apply(world.template(NET))) == [] and stack.drift().empty
    stack.destroy()
    assert asked(world) == []


@pytest.mark.parametrize("status", [400, 401, 503])
def test_recovering_and_using_it_stay_strict(sandbox_world, status):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("*", "", status=status, times=-1, service="network")
    with pytest.raises(HotplateError, match=f"answered {status}"):
        stack.plan(world.template({"value": resource("Heat::Value", value=1)}), recover=True)
    with pytest.raises(HotplateError, match=f"answered {status}"):
        stack.plan(world.template(DEFERRED))


def test_a_colleagues_stack_is_still_found_in_the_others(sandbox_world):
    world = sandbox_world
    world.stack(state=world.folder / "theirs.db").apply(
        world.template({"v": resource("Cinder::Volume", size=1)})
    )
    world.sandbox.fail("*", "", status=503, times=-1, service="load-balancer")
    with pytest.raises(Refused, match="may be a colleague's"):
        world.stack().plan(world.template(DEFERRED))


def test_an_expired_token_is_no_fault_of_a_service(sandbox_world):
    file = sandbox_world.template({})
    sandbox_world.stack().plan(file)
    sandbox_world.sandbox.expire_tokens()
    assert gaps(sandbox_world.stack().plan(file)) == []


@pytest.mark.parametrize(("listens", "words"), [(False, "cannot connect"), (True, "did not answer")])
def test_one_that_refuses_connections_or_hangs(world, behind, monkeypatch, listens, words):
    """With the usual time limit, a run that waited for it would take the best part of an hour."""
    monkeypatch.setattr(patience, "LEAST_SECONDS", 0.2)
    monkeypatch.setattr(patience, "MOST_SECONDS", 10)
    monkeypatch.setattr(patience, "LEEWAY", 1)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listens:
            dead.listen(50)
        url = f"http://127.0.0.1:{dead.getsockname()[1]}"
        cloud = behind(world).cloud(load_balancer_endpoint_override=url, api_timeout=600)
        plan = hotplate.Stack("s", cloud=cloud).plan(world.template(DEFERRED))
    assert actions(plan)["net"] == "create"
    assert any(gap.startswith(GAP) and words in gap for gap in gaps(plan))
