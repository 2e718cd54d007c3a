"""A policy's URLs, its group and its arithmetic."""

import itertools
import json
import re
import subprocess
import sys

import pytest

import hotplate
from hotplate.hot.types.scaling.policy import ScalingPolicy
from tests.scaling.helpers import URLS, group, members, outcome, policy, scaling
from tests.support.world import LAB_DIR, actions, attr, ref, resource

HEATS = """
import json, sys
from heat.scaling.scalingutil import calculate_new_capacity
print(json.dumps([calculate_new_capacity(*case, -10**6, 10**6) for case in json.load(sys.stdin)]))
"""


def adjusted(size, adjustment, kind, step):
    inputs = {"scaling_adjustment": adjustment, "adjustment_type": kind, "min_adjustment_step": step}
    return ScalingPolicy(inputs).adjusted(size)


@pytest.mark.real
def test_the_arithmetic_is_heats():
    sizes, whole = [*range(12), 50, 99, 100], [-200, -100, -50, -33, -10, -1, 0, 1, 10, 29, 33, 50, 100, 250]
    cases = [
        *itertools.product(sizes, whole, ["change_in_capacity", "exact_capacity"], [None]),
        *itertools.product(sizes, [*whole, 0.5, -12.5], ["percent_change_in_capacity"], [None, 0, 1, 3]),
    ]
    answer = subprocess.check_output(
        [LAB_DIR / "venv/bin/python", "-c", HEATS], input=json.dumps(cases).encode()
    )
    assert [adjusted(*case) for case in cases] == json.loads(answer)


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (policy(1, min_adjustment_step=2), "only goes with"),
        (policy(1.5), "whole number"),
        (policy(1, "x"), "one of"),
    ],
)
def test_a_policy_that_cannot_work_is_refused(sandbox_world, wrong, words):
    with pytest.raises(hotplate.InputError, match=words):
        hotplate.validate(scaling(sandbox_world, up=wrong))


def test_urls_come_from_the_server_and_stay_with_the_stack(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = scaling(world, hook=resource("Heat::Value", value=attr("up", "alarm_url")))
    [notice] = stack.plan(template).notices
    assert "nothing will call down, up" in notice
    stack.apply(template)
    assert stack.output("alarm_url") == "https://hotplate.invalid/s/up/alarm"
    assert world.cli(*re.search("`hotplate (.*)`", notice)[1].split()).code == 3

    stack.plan(signal_urls=URLS, out=world.folder / "plan")
    result = stack.apply(signal_urls=URLS)
    assert actions(result) == {"hook": "update"} and not result.notices
    world.sandbox.clear_requests()
    down, up = stack.policies()
    assert world.sandbox.requests() == []
    assert (up.address, up.group, up.cooldown_end) == ("up", "pool", None)
    assert re.fullmatch(r"[\w-]{32}", up.key) and up.key != down.key
    assert stack.outputs() == {
        "alarm_url": f"{URLS.alarm}/{up.key}",
        "signal_url": f"{URLS.stack}/resources/up/signal",
    }

    plan = stack.plan(template)
    assert plan.empty and not plan.notices
    replaced = world.cli("apply", "s", "--existing", "--replace", "up", "--yes", "--json")
    assert {change["address"]: change["action"] for change in replaced.json["changes"]} == {
        "up": "replace",
        "hook": "update",
    }
    key = stack.policies()[1].key
    assert key != up.key and stack.output("alarm_url") == f"{URLS.alarm}/{key}"
    shown = [world.cli(*words) for words in (("show", "s", "up"), ("show", "s", "hook"), ("events", "s"))]
    for text in (repr(stack.policies()), *(ran.out + ran.err for ran in (replaced, *shown))):
        assert key not in text and up.key not in text


def test_a_saved_plan_brings_its_urls(sandbox_world):
    stack, saved = sandbox_world.stack(), sandbox_world.folder / "plan"
    stack.plan(scaling(sandbox_world), signal_urls=URLS, out=saved)
    stack.apply_saved(saved)
    assert stack.output("alarm_url").startswith(URLS.alarm)


def test_a_stack_without_a_policy_keeps_no_urls_and_loads_none_of_this(sandbox_world):
    world = sandbox_world
    template = world.template({"pool": group(), "word": resource("Heat::Value", value=1)})
    program = (
        "import sys, hotplate\n"
        "hotplate.Stack('s').apply(sys.argv[1], signal_urls=hotplate.SignalUrls('http://a', 'http://b'))\n"
        "print(*[name for name in sys.modules if name.endswith(('.scaling', 'stacks.policies', '.signalling'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", program, template], text=True).split() == []
    world.stack().export_state(world.folder / "export")
    assert "signal_urls" not in (world.folder / "export").read_text()


def test_a_policy_finds_its_group_across_templates(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.template(
        {"pool": group(), "named": policy(1, to="pool")}, "tier.yaml", outputs={"id": {"value": ref("pool")}}
    )
    world.template(
        {"up": policy(1, to={"get_param": "id"})},
        "rules.yaml",
        parameters={"id": {"type": "string"}},
        outputs={"url": {"value": attr("up", "signal_url")}},
    )
    resources = {"tier": resource("tier.yaml"), "rules": resource("rules.yaml", id=attr("tier", "id"))}
    stack.apply(world.template(resources, outputs={"url": {"value": attr("rules", "url")}}), signal_urls=URLS)
    assert [(each.address, each.group) for each in stack.policies()] == [
        ("rules/up", "tier/pool"),
        ("tier/named", "tier/pool"),
    ]
    assert stack.output("url") == f"{URLS.stack}/resources/rules%2Fup/signal"
    assert [outcome(stack.signal(address)) for address in ("rules/up", "tier/named")] == [(1, 2), (2, 3)]
    assert members(world) == 3


def test_a_policy_with_no_group_is_told_of(sandbox_world):
    stack = sandbox_world.stack()
    result = stack.apply(scaling(sandbox_world, up=policy(1, to="elsewhere")), signal_urls=URLS)
    [notice] = result.notices
    assert notice.startswith("up: its auto_scaling_group_id is not") and stack.policies()[1].group is None
    with pytest.raises(hotplate.InputError, match="auto_scaling_group_id is not"):
        stack.signal("up")


def test_a_policy_and_its_group_work_after_a_move(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(scaling(world, group(desired_capacity=1)), signal_urls=URLS)
    key = stack.policies()[1].key
    stack.move("pool", "fleet")
    stack.move("up", "grow")
    assert [outcome(stack.signal(address)) for address in ("grow", "up")] == [(1, 2), (2, 3)]
    renamed = {
        "fleet": group(desired_capacity=1),
        "grow": policy(1, to=ref("fleet")),
        "down": policy(-1, to=ref("fleet")),
    }
    assert actions(stack.apply(world.template(renamed))) == {}
    assert (stack.policies()[1].key, stack.policies()[1].group, members(world)) == (key, "fleet", 3)
