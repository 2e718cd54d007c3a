import pytest

from tests.stacks.heat import HeatStack


@pytest.fixture
def in_heat(lab_world):
    made = []

    def make(*arguments, **options):
        made.append(HeatStack(lab_world, *arguments, **options))
        return made[-1]

    yield make
    for stack in made:
        stack.clean_up()
