"""Kill it at any moment, run it again, and every object exists exactly once."""

import random
import re
from collections import Counter

import pytest

from hotplate import HotplateError, OperationError
from tests.safety.killing import WRITE, run_until
from tests.safety.stacks import VARIATIONS, Checkpoint, census, differences, resources, shape, template
from tests.support.world import actions

OPERATIONS = ("create", "update", "resize", "replace", "destroy")
KILLED_IN_CI = ("create", "replace", "destroy")  # on the lab
SEQUELS = ("the same", "other", "destroy")  # "other" is another template
# No variation replaces these, so a kill must not either.
LASTING = ("networks", "subnets", "routers", "floatingips", "volume", "key pair", "security-groups")


FEW = ["net", "subnet", "worker"]
AROUND = [
    ["networks", "net"],
    ["subnets", "subnet", "10.9.0.0/24"],
    ["ports", "worker-port-0", "worker", 1, ["default"]],
]
WORKER = ["server", "worker", "ACTIVE", "m1.tiny", {}, None]
RULES = ["egress None None", "egress None None", "ingress tcp 443", "ingress tcp 80"]
ON_THE_LAB = {
    "create": [*AROUND, WORKER, ["volume", "data", "in-use", 1, ["worker"]]],
    "update": [
        ["networks", "net"],
        ["volume", "data", "available", 2, []],
        ["security-groups", "firewall", RULES],
    ],
    "resize": [*AROUND, ["server", "worker", "ACTIVE", "m1.small", {}, None]],
    "replace": [*AROUND, WORKER],
    "destroy": [],
}


def carry_out(world, stack, variation):
    if variation != "destroy":
        return stack.apply(template(world, variation), allow_data_loss=True)
    try:
        return stack.destroy()
    except OperationError as error:  # killed before its first record, or after its last
        if "there is no stack" not in str(error):
            raise


class Trials:
    """One operation, and what the cloud looks like after it and its sequels when nothing is killed."""

    def __init__(self, world, operation):
        self.world, self.operation, self.stack = world, operation, world.stack()
        if operation != "create":
            carry_out(world, self.stack, "create")
        self.lasting = {key for key, entry in census(world).items() if entry[0] in LASTING}
        self._start = Checkpoint(world)
        self._expected = {"destroy": []}
        self.points, _ = run_until(world, self._work)
        self._expected[operation] = shape(census(world))

    def _work(self):
        carry_out(self.world, self.stack, self.operation)

    def _expect(self, variation):
        if variation not in self._expected:
            self._start.restore()
            carry_out(self.world, self.stack, variation)
            self._expected[variation] = shape(census(self.world))
        return self._expected[variation]

    def run(self, sequels, **when):
        """Gives the label of the point at which it was killed, if the run was long enough."""
        variations = [self.operation if sequel == "the same" else sequel for sequel in sequels]
        expected = {variation: self._expect(variation) for variation in variations}
        self._start.restore()
        labels, killed = run_until(self.world, self._work, **when)
        aftermath = Checkpoint(self.world)
        for variation in expected:
            aftermath.restore()
            try:
                self._carry_on(variation, expected[variation], "in_flight" in when)
            except (HotplateError, AssertionError) as error:
                raise AssertionError(
                    f"{self.operation} killed {labels[-1]}, then {variation}: {error}"
                ) from None
        return labels[-1] if killed else None

    def _carry_on(self, variation, expected, lands_late):
        world, stack = self.world, self.stack
        carry_out(world, stack, variation)
        if lands_late:
            assert len(world.sandbox.release()) == 1
            carry_out(world, stack, variation)
        found = census(world)
        assert differences(shape(found), expected) == {}
        if variation != "destroy":
            assert actions(stack.plan(template(world, variation))) == {}
            assert self.operation == "destroy" or self.lasting <= found.keys()


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_sample_of_kills(sandbox_world, operation):
    trials, chance = Trials(sandbox_world, operation), random.Random(operation)
    writes = sum(bool(re.match(WRITE, label)) for label in trials.points)
    assert trials.run(["the same", chance.choice(SEQUELS[1:])], at=chance.randrange(writes), counting=WRITE)


@pytest.mark.real
@pytest.mark.parametrize(
    "operation",
    [pytest.param(name, marks=() if name in KILLED_IN_CI else pytest.mark.exhaustive) for name in OPERATIONS],
)
def test_a_real_kill_on_the_lab(lab_world, operation):
    """Each run is killed after its first write or its second, until one gets to the end."""
    world, stack, chance = lab_world, lab_world.stack(), random.Random(operation)
    everything = resources(**VARIATIONS.get(operation, {}))
    chosen = {
        "create": [*FEW, "data", "disk"],
        "update": ["net", "data", "firewall"],
        "destroy": [*FEW, "data", "disk"],
    }.get(operation, FEW)
    if operation != "create":
        stack.apply(world.template({name: resources()[name] for name in chosen}))
    file = world.template({name: everything[name] for name in chosen})

    def work():
        stack.destroy() if operation == "destroy" else stack.apply(file, allow_data_loss=True)

    kills = 0
    while run_until(world, work, chance.randrange(2) if kills else 0, counting=WRITE)[1]:
        kills += 1
        assert kills < 20, "it makes no progress"
    print(f"\nreal kills of {operation}: {kills}")
    assert kills and shape(census(world)) == sorted(map(str, ON_THE_LAB[operation]))
    assert operation == "destroy" or stack.plan(file).empty


@pytest.mark.exhaustive
@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_kill(sandbox_world, operation):
    trials, kills, failures = Trials(sandbox_world, operation), Counter(), []
    for at in range(2 * len(trials.points)):
        try:
            if not (label := trials.run(SEQUELS, at=at)):
                break
            kills["journal" if "journal" in label else "requests"] += 1
        except AssertionError as error:
            failures.append(str(error))
            print(error, flush=True)
    print(f"\nkills of {operation}: {dict(kills)}")
    assert not failures
    assert kills.total() > len(trials.points) * 0.7


LATE = ["servers", "volumes", "networks", "subnets", "ports", "routers", "floatingips", "security-groups"]
LATE += ["security-group-rules", "os-keypairs", "os-server-groups", "os-volume_attachments"]


@pytest.mark.parametrize(
    "collection",
    [name if name == "volumes" else pytest.param(name, marks=pytest.mark.exhaustive) for name in LATE],
)
def test_a_create_that_lands_late_is_removed_by_the_next_run(sandbox_world, collection):
    # A key pair has no token. Once its stack is gone, nothing tells it from one made by hand.
    sequels = SEQUELS[:2] if collection == "os-keypairs" else SEQUELS
    assert (
        Trials(sandbox_world, "create").run(sequels, in_flight=f"POST .*/{collection}$").startswith("during")
    )
