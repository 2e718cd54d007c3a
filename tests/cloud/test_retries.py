"""Logins, catalogs that have changed, and being told to wait."""

import time

import pytest

import hotplate
from hotplate import HotplateError
from hotplate.cloud.wire import ATTEMPTS
from tests.services.neutron.helpers import NET
from tests.support.world import actions, resource

BOX = {"box": resource("Swift::Container", name="box")}


def logins(world):
    return [status for _, method, path, status in world.sandbox.requests() if path.endswith("/auth/tokens")]


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 503},
        {"status": 429, "headers": {"Retry-After": "0.01"}},
        {"status": 504, "body": "<html>"},
        {"status": 200, "body": "<html>Down for maintenance</html>"},
        {"drop_reply": True},
    ],
)
def test_a_login_is_tried_again_and_so_is_a_renewal(sandbox_world, fault):
    world, stack = sandbox_world, sandbox_world.stack()
    world.sandbox.fail("POST", "auth/tokens", times=2, **fault)
    world.sandbox.clear_requests()

    def expire(plan):
        world.sandbox.expire_tokens()
        world.sandbox.fail("POST", "auth/tokens", times=2, **fault)

    stack.apply(world.template(NET), on_plan=expire)
    assert logins(world) == [fault.get("status", 0), fault.get("status", 0), 201] * 2
    assert len(world.leftovers()) == 1


@pytest.mark.parametrize(("status", "tries"), [(503, ATTEMPTS), (401, 1), (403, 1)])
def test_a_login_gives_up_and_a_refusal_is_final(sandbox_world, status, tries):
    sandbox_world.sandbox.fail("POST", "auth/tokens", status=status, times=-1)
    sandbox_world.sandbox.clear_requests()
    assert sandbox_world.cli("list").code == 1
    assert logins(sandbox_world) == [status] * tries


def without(kind):
    return lambda catalog: catalog.remove(next(entry for entry in catalog if entry["type"] == kind))


@pytest.mark.parametrize(
    ("kind", "resources", "state"),
    [
        ("object-store", BOX, None),
        ("object-store", {"handle": resource("Heat::SwiftSignalHandle")}, None),
        ("object-store", NET, "swift://state"),
        (
            "object-store",
            {"box": resource("Heat::DeployedServer", software_config_transport="POLL_TEMP_URL")},
            None,
        ),
        ("network", NET, None),
    ],
)
def test_a_service_is_absent_only_after_a_fresh_login(sandbox_world, behind, kind, resources, state):
    front, file = behind(sandbox_world), sandbox_world.template(resources)
    stack = hotplate.Stack("s", cloud=front.cloud(), state=state)
    front.edit = without(kind)
    for _ in range(2):
        sandbox_world.sandbox.clear_requests()
        with pytest.raises(HotplateError, match=r"(?i)swift|neutron"):
            stack.plan(file)
        assert 201 in logins(sandbox_world)
    front.edit = lambda catalog: None
    assert set(actions(stack.plan(file)).values()) == {"create"}


def test_an_absent_service_that_is_not_used_costs_no_login(sandbox_world, behind):
    front = behind(sandbox_world)
    front.edit = without("object-store")
    stack = hotplate.Stack("s", cloud=front.cloud())
    sandbox_world.sandbox.clear_requests()
    for resources in ({}, NET, {}):
        stack.plan(sandbox_world.template(resources))
    assert logins(sandbox_world) == [201]


def test_a_service_that_has_moved_is_found_again(sandbox_world, behind):
    front, file = behind(sandbox_world), sandbox_world.template(NET)
    stack = hotplate.Stack("s", cloud=front.cloud())
    stack.apply(file)

    def move(catalog):
        for endpoint in (endpoint for service in catalog for endpoint in service["endpoints"]):
            endpoint["url"] = endpoint["url"].replace("/public/", "/moved/")

    front.edit = move
    front.answer = lambda seen: seen.interface == "public" and (404, [], b"<html>No route</html>")
    assert stack.plan(file).empty


@pytest.mark.parametrize(("status", "headers"), [(498, {}), (413, {"Retry-After": "0.01"})])
def test_other_words_for_too_many_requests(sandbox_world, status, headers):
    for method in ("PUT", "POST"):
        sandbox_world.sandbox.fail(
            method, "box|networks", status=status, headers=headers, body="Slow down", times=4
        )
    sandbox_world.stack().apply(sandbox_world.template({**BOX, **NET}))
    assert len(sandbox_world.leftovers()) == 2


def test_a_quota_is_no_rate_limit(sandbox_world):
    sandbox_world.sandbox.fail("POST", "networks", status=413, headers={"Retry-After": "0"})
    with pytest.raises(HotplateError, match="answered 413"):
        sandbox_world.stack().apply(sandbox_world.template(NET))


def test_a_write_in_doubt_waits_as_long_as_it_is_told(sandbox_world, behind):
    front, times = behind(sandbox_world), []

    def answer(seen):
        if seen.method == "POST" and seen.path.endswith("/networks"):
            times.append(time.monotonic())
            return len(times) == 1 and (503, [("Retry-After", "0.5")], b"{}")
        return None

    front.answer = answer
    hotplate.Stack("s", cloud=front.cloud()).apply(sandbox_world.template(NET))
    assert times[1] - times[0] >= 0.5 and len(sandbox_world.leftovers()) == 1
