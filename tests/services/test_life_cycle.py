"""Each module in SERVICE/scenarios/ is named after a type, and has a SCENARIO or a list of SCENARIOS."""

import importlib
from pathlib import Path

import pytest

from hotplate.hot import type_index
from tests.support.scenario import live_through

FILES = {
    f"{path.parts[-3]}_{path.stem}": path for path in sorted(Path(__file__).parent.glob("*/scenarios/*.py"))
}


def load():
    for name, path in FILES.items():
        service = path.parts[-3]
        module = importlib.import_module(f"tests.services.{service}.scenarios.{path.stem}")
        for number, scenario in enumerate(getattr(module, "SCENARIOS", None) or [module.SCENARIO]):
            yield pytest.param(scenario, id=f"{name}{number or ''}")


SCENARIOS = list(load())


def sampled(entry):
    is_first_of_its_file = entry.id in FILES
    marks = () if entry.values[0].is_sampled and is_first_of_its_file else pytest.mark.exhaustive_on_the_lab
    return pytest.param(*entry.values, id=entry.id, marks=marks)


@pytest.mark.parametrize("scenario", [*map(sampled, SCENARIOS)])
def test_life_cycle(scenario, world):
    live_through(scenario, world)


def test_every_cloud_type_has_a_scenario():
    covered = {type_index.find_type(entry.values[0].type) for entry in SCENARIOS}
    missing = [
        name
        for name, kind in type_index.all_types().items()
        if name.count("::") > 1
        and name.startswith(("OS::", "Hotplate::"))
        and not name.startswith("OS::Heat::")
        and kind not in covered
        and not kind.local  # no object of the cloud's stands for it
        # Another name for a type adds nothing of its own.
        if not (kind.__base__ in covered and kind.fields == kind.__base__.fields)
    ]
    assert missing == []
