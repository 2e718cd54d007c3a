"""One template and then another must give what the second gives by itself.

A walk applies its next template over the last, destroys the stack, and makes it afresh. That fresh
stack is both what the pair is judged by and the start of the next pair.
"""

import difflib
import itertools
import os
import re
import time

import pytest
import yaml

from hotplate.hot import type_index
from tests.pairs import census
from tests.pairs.genes import walk
from tests.pairs.templates import AREAS, PASSER, drafter, untouched
from tests.support.world import actions, ids

PAIRS_IN_A_WALK = 10
# How often each area comes up. Most links are between Neutron's and Nova's objects.
MIX = ["addresses", "servers", "balancers", "catalog", "addresses"]
MIX += ["servers", "storage", "addresses", "servers", "balancers", "policies", *census.OF_SERVICES]


def run_walk(world, area, seed, pairs):
    admin = area in ("catalog", "policies")
    stack = world.stack(admin=admin)
    world.template({}, "pass.yaml", **PASSER)
    for name, byte in (("one.raw", b"1"), ("two.raw", b"2")):
        (world.folder / name).write_bytes(byte * 512)

    def look():
        found = census.objects(world, admin)
        return found, census.comparable(found, known, text)

    before = None
    for draft in itertools.islice(walk(f"{area} {seed}", drafter(area)), pairs + 1):
        template = world.template(draft.written())
        text = template.read_text()
        if before:
            print("".join(difflib.unified_diff(_lines(before), _lines(draft), "A", "B", n=1000)))
            old_ids, old = known, found  # noqa: F821 (from the round before)
            # No cloud shrinks a disk, so the plan's advice is followed.
            shrinking = re.findall(r"shrink a disk.*--replace (\S+)", "\n".join(stack.plan(template).notices))
            result = stack.apply(
                template, replace=shrinking, allow_data_loss=True, on_plan=lambda plan: print(actions(plan))
            )
            assert not [notice for notice in result.notices if "as a side effect" in notice]
            assert actions(stack.plan(template)) == {}
            assert actions(stack.drift()) == {}
            known = ids(stack)
            found, changed = _settled(world, look)
            for address in set(untouched(before, draft)) & known.keys():
                if ":" not in known[address] or "://" in known[address]:  # a link has no id of its own
                    assert known[address] == old_ids[address], f"{address} was made anew"
                    assert census.addresses(found, known[address]) == census.addresses(old, known[address])
            stack.destroy()
            assert not any(census.objects(world, admin).values()), census.objects(world, admin)
        stack.apply(template)
        known = ids(stack)
        found, fresh = _settled(world, look)
        if before:
            census.assert_same(fresh, changed)
        before = draft
    stack.destroy()
    assert not any(census.objects(world, admin).values())


def _lines(draft):
    flat = {"default_flow_style": True, "width": 1000}
    return [f"{name}: {yaml.dump(written, **flat)}" for name, written in draft.written().items()]


def _settled(world, look):
    """Real services tell each other of a change a moment later."""
    seen = look()
    while world.real:
        time.sleep(1)
        if (again := look())[1] == seen[1]:
            break
        seen = again
    return seen


SLOW = "addresses servers storage balancers catalog cinder designate keystone swift magnum manila neutron octavia"
SLOW += " mistral zaqar aodh blazar trove zun"


def sampled(area):
    return pytest.param(area, marks=pytest.mark.exhaustive_on_the_lab if area in SLOW.split() else ())


@pytest.mark.parametrize("area", [sampled(area) for area in AREAS if area != "policies"])
def test_a_sample_of_pairs(world, area):
    run_walk(world, area, "sample", 2 if world.real else 6)


def test_a_sample_of_pairs_of_policies(sandbox_world):
    """On the lab each change empties Keystone's caches, so that is left to the long run."""
    run_walk(sandbox_world, "policies", "sample", 6)


def walks(count):
    first = int(os.environ.get("PAIRS_FROM", 0))
    return [(MIX[seed % len(MIX)], seed) for seed in range(first, first + count // PAIRS_IN_A_WALK)]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("area", "seed"), walks(2000))
def test_many_pairs_on_the_sandbox(sandbox_world, area, seed):
    run_walk(sandbox_world, area, seed, PAIRS_IN_A_WALK)


@pytest.mark.exhaustive
@pytest.mark.parametrize(("area", "seed"), walks(200))
def test_many_pairs_on_the_lab(lab_world, area, seed):
    run_walk(lab_world, area, seed, PAIRS_IN_A_WALK)


def test_the_templates_have_every_type_that_is_in_a_cloud():
    drafts = (draft for area in AREAS for draft in itertools.islice(walk(area, drafter(area)), 400))
    written = {definition["type"] for draft in drafts for definition in draft.resources.values()}
    types = {name for name in type_index.all_types() if re.match(r"OS::|Hotplate::\w+::", name)}
    assert {name for name in types - written if "::Heat::" not in name and "::LBaaS::" not in name} == set()
