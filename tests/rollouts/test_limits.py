"""Rollouts that come with another change, or are limited: none loses data unasked, or skips a check."""

import re

import pytest

import hotplate
from tests.hot.signals.helpers import HANDLE, condition, holder, listen_for_real, signal
from tests.rollouts.helpers import BALANCED, batches, serving, versions, web
from tests.services.nova.helpers import server, servers
from tests.support.world import actions, ids, resource

LOSS = {"allow_data_loss": True}
exhaustive = pytest.mark.exhaustive


def with_volumes(world, count, flavor, least=1):
    kept = {**resource("Cinder::Volume", size=1), "deletion_policy": "Retain"}
    world.template({"server": server(flavor=flavor), "kept": kept}, "member.yaml")
    group = resource("Heat::ResourceGroup", count=count, resource_def={"type": "member.yaml"})
    return world.template({"web": {**group, "update_policy": {"rolling_update": {"min_in_service": least}}}})


def test_a_member_that_leaves_is_never_taken_for_a_temporary_one(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(with_volumes(world, 2, "m1.tiny"))
    before, smaller = ids(stack), with_volumes(world, 1, "m1.small")
    assert batches(stack.plan(smaller)) == [["2"], ["0"]]
    with pytest.raises(hotplate.Refused, match=r"web/1/server: .*erases its data"):
        stack.apply(smaller)
    with pytest.raises(hotplate.Refused, match="protect"):
        stack.apply(smaller, environments=[{"hotplate": {"protect": ["web"]}}], **LOSS)
    world.sandbox.fail("POST", "/action$", status=400)
    with pytest.raises(hotplate.Incomplete, match="batch 2 of 2"):
        stack.apply(smaller, **LOSS)
    assert before.items() <= ids(stack).items()
    done = actions(stack.apply(smaller, allow_data_loss=["web/1/server"]))
    assert (done["web/1/server"], done["web/1/kept"]) == ("delete", "retain")
    volumes = {body["id"] for body in world.api.list("volumev3", "volumes")}
    assert volumes == {before["web/0/kept"], before["web/1/kept"]} and len(servers(world)) == 1


def test_a_temporary_member_is_real_once_the_group_has_grown_to_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(with_volumes(world, 1, "m1.tiny"))
    for count in (1, 2):  # the second run never comes to web/1
        world.sandbox.fail("POST", "/action$", status=400)
        with pytest.raises(hotplate.Incomplete, match=r"stopped at batch . of 2, web/0"):
            stack.apply(with_volumes(world, count, "m1.small" if count == 1 else "m1.medium"))
    with pytest.raises(hotplate.Refused, match=r"web/1/server: .*erases its data"):
        stack.apply(with_volumes(world, 1, "m1.tiny"))


@pytest.mark.parametrize(
    "change",
    [
        "timeout",
        "never met",
        pytest.param("temporary member", marks=exhaustive),
        pytest.param("count", marks=exhaustive),
        pytest.param("new handle", marks=exhaustive),
    ],
)
def test_a_shared_wait_condition_judges_every_batch(sandbox_world, change):
    world, answer = sandbox_world, ["{}"]
    listen_for_real(world)

    def play_guests(event):
        if event.status == "done" and event.type == "OS::Nova::Server" and event.action != "delete":
            name = "s-" + event.address.replace("/", "-")
            [own] = (each for each in servers(world) if each["name"].startswith(name))
            signal(world, own["id"], answer[0])

    def template(version, wait=True, **waiting):
        one = holder(version)
        one["properties"]["user_data_update_policy"] = "REBUILD"
        group = resource("Heat::ResourceGroup", count=2, resource_def=one)
        group["update_policy"] = {"rolling_update": {"min_in_service": 2 * (change == "temporary member")}}
        waits = {"wait": condition(**{"timeout": 5, "count": 2, **waiting})} if wait else {}
        return world.template({"handle": HANDLE, "web": group, **waits})

    def reached(version):
        return sum(f"#{version}\n" in text for text in versions(world))

    stack = world.stack(on_event=play_guests)
    stack.apply(template("1", wait=change != "never met"))
    waiting = {"timeout": {"timeout": 6}, "count": {"count": 1}}.get(change, {})
    options = {"replace": ["handle"]} if change == "new handle" else {}
    answer[0] = '{"status": "FAILURE", "reason": "no disk"}'
    for _ in range(2):
        with pytest.raises(hotplate.Incomplete, match=r"no disk(.|\n)*stopped at batch 1"):
            stack.apply(template("2", **waiting), **options, **LOSS)
        assert reached("2") == 1
    answer[0] = "{}"
    stack.apply(good := template("3", **waiting), **LOSS)
    assert reached("3") == 2 == len(servers(world)) and stack.plan(good).empty


@exhaustive
def test_a_monitor_that_comes_with_the_change_judges_the_first_batch(sandbox_world, monkeypatch):
    world, events = sandbox_world, []
    stack = world.stack(on_event=events.append)
    with monkeypatch.context() as patch:
        patch.setitem(BALANCED, "monitor", resource("Heat::None"))
        stack.apply(web(world, "1", count=2))
    template = web(world, "2", count=2, health="down")
    text = template.read_text()
    template.write_text(free := re.sub(r'"subnet",\s*"monitor"|- subnet\s+- monitor', _subnet_only, text))
    assert free != text
    events.clear()
    with pytest.raises(hotplate.Incomplete, match="batch 1 of 2"):
        stack.apply(template, **LOSS)
    order = [(event.address, event.status) for event in events]
    assert order.index(("monitor", "done")) < order.index(("web", "started"))


def _subnet_only(match):
    return "- subnet" if match[0].startswith("-") else '"subnet"'


def test_a_broken_member_that_is_left_out_is_not_in_service(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1", min_in_service=2))
    with pytest.raises(hotplate.Incomplete, match=r"batch 1 of 1, web/0(?!;)"):
        stack.apply(web(world, "2", health="down", min_in_service=2), targets=["web/0"], **LOSS)
    good = web(world, "3", min_in_service=2)
    for limit in ({"targets": ["web/1"]}, {"excludes": ["web/0"]}):
        with pytest.raises(hotplate.Refused, match=r"while web/0 is left out(.|\n)*--target web/0"):
            stack.apply(good, **limit, **LOSS)
    assert (versions(world), serving(world)) == (["1", "1", "2"], 2)
    stack.apply(good, targets=["web/0"], **LOSS)
    plan = stack.plan(good, excludes=["web/2"])
    assert [str(batch) for batch in plan.batches] == ["batch 1 of 1"] and serving(world) == 3


@exhaustive
def test_a_target_does_not_roll_the_rest_to_be_rid_of_a_temporary_member(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1", count=2, min_in_service=2))
    with pytest.raises(hotplate.Incomplete):
        stack.apply(web(world, "2", count=2, min_in_service=2, health="down"), **LOSS)
    assert batches(stack.plan(web(world, "3", count=2), targets=["web/0"])) == [["0"]]


def test_a_replace_that_fails_says_how_to_reach_the_rest(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(web(world, "1", count=2))
    world.sandbox.fail_server("web-0", on="build")
    with pytest.raises(hotplate.Incomplete, match=r"apply with --replace web/0/server\)$"):
        stack.apply(replace=["web/*/server"], **LOSS)
    before = ids(stack)
    stack.apply(replace=["web/0/server"], **LOSS)
    assert {at for at, now in ids(stack).items() if now != before[at]} == {"web/0/server", "web/0/place"}
    assert serving(world) == 2 == len(servers(world))
