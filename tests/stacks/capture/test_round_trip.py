"""Whatever the pair tests can build is captured, taken over, destroyed, and built again from the capture."""

import itertools
import re

import pytest

from tests.pairs import census
from tests.pairs.genes import walk
from tests.pairs.templates import AREAS, drafter
from tests.stacks.capture.helpers import captured, ids_in, left_behind, look, take_over
from tests.support.world import actions, ids

# Credentials and Swift objects are captured only by their ids.
OF_A_PROJECT = [area for area in AREAS if area not in ("catalog", "policies", "keystone", "swift")]
# No cloud tells the first two, or a database user's password. A copy of an object that has no name gets one.
NOT_COPIED = re.compile(
    r": (user_data|payload|content_types) = |^volumes (\w+_)?volume(_\d)?: name = |^instances \S+: users = "
)


def assert_copy(*both):
    census.assert_same(*([line for line in lines if not NOT_COPIED.search(line)] for lines in both))


def captured_draft(world, area, seed):
    for name, byte in (("one.raw", b"1"), ("two.raw", b"2")):
        (world.folder / name).write_bytes(byte * 512)
    [draft] = itertools.islice(walk(f"capture {area} {seed}", drafter(area)), 1)
    left_behind(world, {name: each for name, each in draft.resources.items() if name != "spares"})
    made, template = captured(world, beyond_heat=True)
    print(made.template.read_text())
    assert {entry.type for entry in made.left_out} <= {
        "OS::Neutron::SecurityGroup",
        "OS::Glance::WebImage",
        "OS::Designate::RecordSet",
        *(["OS::Neutron::Port"] if area == "manila" else []),  # a share server's
    }
    return made, template


def round_trip(world, area, seed):
    made, _ = captured_draft(world, area, seed)
    text = made.template.read_text()
    original = look(world, ids_in(made), text)
    stack = take_over(world, made)
    stack.destroy()
    assert {kind for kind, bodies in census.objects(world, False).items() if bodies} <= {
        "key pairs",
        "images",
    }
    keyed = re.sub(r"(?m)^( +)peer_id: ", r"\1psk: open sesame\n\g<0>", text)  # no capture writes a key
    made.template.write_text(keyed)
    stack.apply(made.template)
    assert actions(stack.plan(made.template)) == {}
    assert_copy(original, look(world, ids(stack), text))


@pytest.mark.parametrize("area", OF_A_PROJECT)
@pytest.mark.parametrize("seed", range(3))
def test_a_sample_of_projects(sandbox_world, area, seed):
    round_trip(sandbox_world, area, seed)


@pytest.mark.exhaustive
@pytest.mark.parametrize("area", OF_A_PROJECT)
@pytest.mark.parametrize("seed", range(3, 40))
def test_many_projects(sandbox_world, area, seed):
    round_trip(sandbox_world, area, seed)


@pytest.mark.exhaustive
def test_real_heat_builds_the_copy(lab_world, in_heat):
    world = lab_world
    made, template = captured_draft(world, "servers", 1)
    text = made.template.read_text()
    original = look(world, ids_in(made), text)
    take_over(world, made).destroy()
    heat = in_heat({**template, "heat_template_version": str(template["heat_template_version"])})
    assert_copy(original, look(world, {address: heat.id_of(address) for address in ids_in(made)}, text))
