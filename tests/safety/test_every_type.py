"""Each type's scenario again, with its state lost, and killed after each of its writes."""

import re

import pytest

from hotplate import HotplateError
from hotplate.hot import type_index
from hotplate.model.abilities import Joining
from tests.safety.killing import WRITE, run_until
from tests.safety.stacks import Checkpoint
from tests.safety.test_recovery import lose_state
from tests.services.test_life_cycle import SCENARIOS
from tests.support.scenario import SUBJECT
from tests.support.world import actions, ids

# On the lab, CI takes these, and leaves the others to `make test-exhaustive`.
SAMPLE = ("designate_record_set", "barbican_secret")


def can_be_recovered(scenario):
    declared = [scenario.type, *(entry["type"] for entry in scenario.around.values())]
    kinds = [kind for kind in map(type_index.find_type, declared) if kind and not kind.local]
    # A link is found through the marked objects that it joins.
    return any(kind.is_markable for kind in kinds) and all(
        kind.is_markable or issubclass(kind, Joining) for kind in kinds
    )


def templates(world, scenario):
    properties = {}
    for number, changes in enumerate(
        [scenario.properties, *(update.properties for update in scenario.updates)]
    ):
        properties = {name: value for name, value in {**properties, **changes}.items() if value is not None}
        subject = {"type": scenario.type, "properties": properties}
        yield world.template({**scenario.around, SUBJECT: subject}, f"{number}.yaml")


def population(world):
    """How many objects of each kind the sandbox holds, of every project and service."""
    world.sandbox.settle()
    with world.sandbox.store.transaction() as database:
        counts = dict(database.sql("SELECT kind, count(*) FROM objects GROUP BY kind").fetchall())
    return {
        kind: count
        for kind, count in counts.items()
        if not re.search("deleted|token|task|action|message", kind)
    }


@pytest.mark.exhaustive
@pytest.mark.parametrize("scenario", [entry for entry in SCENARIOS if can_be_recovered(*entry.values)])
def test_it_is_recovered(sandbox_world, scenario):
    world, stack = sandbox_world, sandbox_world.stack(admin=scenario.admin)
    world.leftovers()  # makes the project's default security group
    file = next(templates(world, scenario))
    stack.apply(file)
    made = Checkpoint(world)
    stack.destroy()
    nothing = population(world)
    made.restore()
    lose_state(world)
    assert actions(stack.apply(file, recover=True)) == {}
    assert actions(stack.plan(file)) == {}
    lose_state(world)
    stack.destroy(recover=True)
    assert population(world) == nothing


@pytest.mark.exhaustive
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_is_killed_after_each_write(sandbox_world, scenario):
    world, stack, kills = sandbox_world, sandbox_world.stack(admin=scenario.admin), 0
    world.leftovers()  # makes the project's default security group
    for file in [*templates(world, scenario), None]:

        def work(file=file):
            stack.apply(file, allow_data_loss=True) if file else stack.destroy()

        start = Checkpoint(world)
        labels, _ = run_until(world, work)
        expected, end = population(world), Checkpoint(world)
        for number in range(sum(bool(re.match(WRITE, label)) for label in labels)):
            start.restore()
            labels, killed = run_until(world, work, number, counting=WRITE)
            try:
                if killed:
                    work()
                assert population(world) == expected
                assert not file or actions(stack.plan(file)) == {}
            except (HotplateError, AssertionError) as error:
                pytest.fail(f"{file and file.name} killed {labels[-1]}: {error}")
            kills += killed
        end.restore()
    print(f"\nkills of a type: {kills}")
    assert kills


def on_the_lab(entry):
    return pytest.param(
        *entry.values, id=entry.id, marks=getattr(pytest.mark, "real" if entry.id in SAMPLE else "exhaustive")
    )


@pytest.mark.parametrize(
    "scenario",
    [
        on_the_lab(entry)
        for entry in SCENARIOS
        if not entry.values[0].admin and can_be_recovered(*entry.values)
    ],
)
def test_it_is_killed_after_each_write_and_recovered_on_the_lab(lab_world, scenario):
    """A real cloud cannot be put back, so each run is killed one write further on than the last."""
    world, stack = lab_world, lab_world.stack()

    def despite_kills(operation):
        def work():
            operation()

        seen, at = [], 0
        while (run := run_until(world, work, at, counting=WRITE))[1]:
            at = at + 1 if run[0][-1] in seen[-2:] else 0
            seen.append(run[0][-1])
            assert len(seen) < 60, "it makes no progress"
        assert seen

    for file in templates(world, scenario):
        despite_kills(lambda file=file: stack.apply(file, allow_data_loss=True))
        assert actions(stack.plan(file)) == {}
    before = ids(stack), sorted(world.leftovers())
    lose_state(world)
    assert actions(stack.apply(file, recover=True)) == {}
    assert (ids(stack), sorted(world.leftovers())) == before
    despite_kills(stack.destroy)
    assert world.leftovers() == []
