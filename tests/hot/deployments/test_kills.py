"""Killed at any moment and run again, the guest has run each action once."""

import contextlib
import itertools

import pytest

import hotplate
from tests.hot.deployments.helpers import ALL, containers, guest, played, simple
from tests.safety.killing import run_until
from tests.safety.stacks import Checkpoint
from tests.support.world import ids

STEPS = ("CREATE", "UPDATE", "SUSPEND", "RESUME", "DELETE", "destroy")


def take(world, stack, step):
    if step in ("SUSPEND", "RESUME"):
        getattr(stack, step.lower())()
    elif step == "DELETE":
        stack.apply(world.template({"web": guest()}))
    elif step == "destroy":
        with contextlib.suppress(hotplate.OperationError):  # there is no stack, if it had got to its end
            stack.destroy()
    else:
        stack.apply(simple(world, f"echo {step}", actions=ALL))


def sweep(world, step, counting):
    stack, earlier = world.stack(), STEPS[: STEPS.index(step)] if step != "destroy" else STEPS[:1]
    for each in earlier:
        take(world, stack, each)
    start = Checkpoint(world)
    for at in itertools.count():
        labels, was_killed = run_until(world, lambda: take(world, stack, step), at, counting=counting)
        take(world, stack, step)
        if step == "destroy":
            assert world.leftovers() == [] and containers(world) == [], labels[-1]
        else:
            expected = [f"deploy {each}" for each in (*earlier, step)]
            assert played(world, ids(stack)["web"]) == expected, labels[-1]
            assert len(containers(world)) == 1
        if not was_killed:
            assert at > 0
            return
        start.restore()


@pytest.mark.parametrize("step", ["UPDATE", "DELETE"])
def test_just_after_the_guest_is_told(sandbox_world, step):
    sweep(sandbox_world, step, "after PUT .*/servers/")


@pytest.mark.exhaustive
@pytest.mark.parametrize("step", STEPS)
def test_after_every_write(sandbox_world, step):
    sweep(sandbox_world, step, "after (?!GET|HEAD|POST .*/auth/)")
