"""What a signal does, and all that it must not."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

import hotplate
from tests.scaling.helpers import group, members, outcome, policy, scaling
from tests.support.api import eventually
from tests.support.world import actions, attr, ids, resource

VOLUME = resource("Cinder::Volume", size=1)


def status():
    return hotplate.list_stacks()[0].status


def test_signals_scale_between_the_limits(world):
    stack = world.stack()
    stack.apply(
        scaling(
            world,
            group(max_size=3),
            up=policy(150, "percent_change_in_capacity"),
            two=policy(2, "exact_capacity"),
        )
    )
    seen = [outcome(stack.signal(address)) for address in ("down", "up", "two", "up", "up")]
    assert (
        seen == ["at its limit", (1, 2), "already that size", (2, 3), "at its limit"] and members(world) == 3
    )
    assert outcome(stack.signal("down")) == (3, 2) and members(world) == 2
    assert stack.plan().empty
    stack.destroy()
    assert world.leftovers() == []


def test_the_command(sandbox_world):
    world = sandbox_world
    world.stack().apply(scaling(world, group(cooldown=60)))
    ran = world.cli("signal", "s", "up", "--json")
    told = [ran.json[key] for key in ("scaled", "group", "before", "after", "reason")]
    assert (ran.code, told) == (0, [True, "pool", 1, 2, None]) and ran.json["changes"][0][
        "address"
    ] == "pool/1"
    ran = world.cli("signal", "s", "down")
    assert ran.code == 3 and "Ignored: cooldown" in ran.out
    assert "signal up" in world.cli("history", "s").out
    for address, words in [
        ("upp", "did you mean 'up'"),
        ("pool", "a group, whose policies are: down, up"),
        ("x", "are: down, up"),
    ]:
        ran = world.cli("signal", "s", address)
        assert ran.code == 2 and words in ran.err
    assert world.cli("signal", "other", "up").code == 1


@pytest.mark.parametrize(
    ("of_group", "own", "seconds"), [(60, None, 60), (60, 900, 900), (60, 0, 0), (None, -5, 0)]
)
def test_a_cooldown_blocks_all_of_the_groups_policies(sandbox_world, monkeypatch, of_group, own, seconds):
    world, stack = sandbox_world, sandbox_world.stack()
    template = scaling(
        world, group(cooldown=of_group), up=policy(1, cooldown=own), down=policy(-1, cooldown=0)
    )
    stack.apply(template)
    began = time.time()
    stack.signal("up")
    [end] = {each.cooldown_end.timestamp() for each in stack.policies()}
    assert began + seconds <= end <= time.time() + seconds
    if seconds:
        stack.apply(template)
        assert [outcome(stack.signal(address)) for address in ("up", "down")] == ["cooldown"] * 2
        monkeypatch.setattr(time, "time", lambda: end + 1)
    assert outcome(stack.signal("down")) == (2, 1)


def test_a_signal_that_was_queued_during_a_resize_is_dropped(sandbox_world):
    stack, received = sandbox_world.stack(), datetime.now(timezone.utc)
    stack.apply(scaling(sandbox_world))
    assert [outcome(stack.signal("up", received=received)) for _ in range(2)] == [(1, 2), "cooldown"]


def test_a_signal_waits_for_no_run_even_with_no_cooldown(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack(lock_timeout=60)
    stack.apply(scaling(world))
    meanwhile = []

    def others(plan):
        process = world.spawn("signal", "s", "up")
        with ThreadPoolExecutor() as pool:
            meanwhile.extend(map(outcome, pool.map(stack.signal, ["up"] * 3)))
        assert "stack busy" in process.communicate()[0] and process.returncode == 3

    assert outcome(stack.signal("up", on_plan=others)) == (1, 2)
    assert meanwhile == ["stack busy"] * 3 and members(world) == 2


def test_a_burst_from_several_processes_scales_once(sandbox_world):
    world = sandbox_world
    world.stack().apply(scaling(world, group(cooldown=600)))
    processes = [world.spawn("signal", "s", "up") for _ in range(3)]
    said = [process.communicate() for process in processes]
    assert sorted(process.returncode for process in processes) == [0, 3, 3], said
    assert members(world) == 2


def test_the_size_outlasts_applies_until_the_template_asks_for_another(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world, group(desired_capacity=2)))
    stack.apply(scaling(world, group(desired_capacity=2), word=resource("Heat::Value", value=1)))
    stack.signal("up"), stack.signal("up")
    assert stack.inputs().sizes == {}
    assert actions(stack.apply(revert=True)) == {"word": "delete"}
    assert actions(stack.apply(scaling(world, group(desired_capacity=2)))) == {} and members(world) == 4
    for properties, size in [
        ({"desired_capacity": 2, "max_size": 3}, 3),
        ({"desired_capacity": 1}, 1),
        ({"desired_capacity": 2}, 2),
    ]:
        stack.apply(scaling(world, group(**properties)), allow_data_loss=True)
        assert members(world) == size
    stack.scale("pool", 4)
    assert outcome(stack.signal("down")) == (4, 3) and stack.plan().empty


def test_only_the_size_is_applied(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    more = {
        "other": resource("Neutron::Net", name="other"),
        "ids": resource("Heat::Value", value=attr("pool", "refs")),
    }
    stack.apply(scaling(world, group(min_size=2), **more))
    known = ids(stack)
    world.api.delete("network", f"networks/{known['pool/0']}")
    for address in ("other", "pool/1"):
        world.api.put("network", f"networks/{known[address]}", {"network": {"name": "renamed"}})
    with pytest.raises(hotplate.Refused, match="another change waiting"):
        stack.signal("up")  # `ids` would have to take a new pool/0 too
    stack.apply(targets=["pool/0", "ids"])
    world.api.put("network", f"networks/{known['pool/1']}", {"network": {"name": "renamed"}})
    assert actions(stack.signal("up").result) == {"pool/2": "create", "ids": "update"}
    assert actions(stack.signal("down").result) == {"pool/2": "delete", "ids": "update"}
    assert actions(stack.drift()) == {"other": "update", "pool/1": "update"}


def test_drift_does_not_make_a_scaled_stack_partly_applied(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world))
    world.api.delete("network", f"networks/{ids(stack)['pool/0']}")
    assert actions(stack.signal("up").result) == {"pool/1": "create"}
    assert status() == "applied" and actions(stack.drift()) == {"pool/0": "create"}


def test_a_change_that_an_apply_left_waiting_goes_on_waiting(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world))
    stack.apply(scaling(world, other=resource("Neutron::Net")), excludes=["other"])
    assert actions(stack.signal("up").result) == {"pool/1": "create"}
    assert status() == "partly applied" and actions(stack.plan()) == {"other": "create"}
    stack.apply(scaling(world, group(resource("Neutron::Net", name="new"))), excludes=["pool/0"])
    assert outcome(stack.signal("up")) == "group unfinished"


def test_a_policy_is_consent_to_lose_members_and_nothing_else(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    pool = group(VOLUME, desired_capacity=4)
    stack.apply(scaling(world, pool))
    assert outcome(stack.signal("down")) == (4, 3)
    stack.apply(environments=[{"hotplate": {"protect": ["pool/2"]}}])
    with pytest.raises(hotplate.Refused, match="it is protected"):
        stack.signal("down")
    disks = resource("Heat::ResourceGroup", count=attr("pool", "current_size"), resource_def=VOLUME)
    stack.apply(scaling(world, pool, disks=disks), environments=[{"hotplate": {"protect": []}}])
    with pytest.raises(hotplate.Refused, match=r"disks/2: scaling would delete it.*hotplate scale s pool 2"):
        stack.signal("down")
    assert len(world.api.list("volume", "volumes")) == 6 and stack.plan().empty


@pytest.mark.parametrize(("then", "sizes"), [("up", (2, 4)), ("down", (2, 1))])
def test_a_failed_resize_starts_no_cooldown_and_its_failed_member_does_not_count(sandbox_world, then, sizes):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world, group(VOLUME, max_size=9, cooldown=600), up=policy(2)))
    world.sandbox.fail_volume()
    with pytest.raises(hotplate.Incomplete):
        stack.signal("up")
    assert status() == "failed" and stack.policies()[0].cooldown_end is None
    assert outcome(stack.signal(then)) == sizes
    assert [volume["status"] for volume in world.api.list("volume", "volumes/detail")] == [
        "available"
    ] * sizes[1]
    assert status() == "applied" and stack.plan().empty


def test_the_next_signal_finishes_a_resize_that_was_killed(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world, ids=resource("Heat::Value", value=attr("pool", "refs"))))
    world.sandbox.fail("POST", "^/networks$", delay=60)
    process = world.spawn("signal", "s", "up")
    eventually(lambda: members(world) == 2)
    process.kill()
    process.communicate()
    assert outcome(stack.signal("up")) == (1, 2)
    assert members(world) == 2 and status() == "applied" and stack.plan().empty


def test_a_suspended_stack_does_not_scale(sandbox_world):
    stack = sandbox_world.stack()
    stack.apply(scaling(sandbox_world))
    stack.suspend()
    assert outcome(stack.signal("up")) == "stack suspended"
    stack.resume()
    assert outcome(stack.signal("up")) == (1, 2)
