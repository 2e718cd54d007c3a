"""Each module beside this one is named after a type, and has a SCENARIO or a list of SCENARIOS."""

import importlib
from pathlib import Path

import pytest

from hotplate.resources import registry
from tests.support.scenario import live_through


def load():
    for path in sorted(Path(__file__).parent.glob("*.py")):
        if not path.stem.startswith(("test_", "_")):
            module = importlib.import_module(f"tests.scenarios.{path.stem}")
            scenarios = getattr(module, "SCENARIOS", None) or [module.SCENARIO]
            for number, scenario in enumerate(scenarios):
                yield pytest.param(scenario, id=f"{path.stem}{number or ''}")


SCENARIOS = list(load())


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_life_cycle(scenario, world):
    live_through(scenario, world)


def test_every_cloud_type_has_a_scenario():
    covered = {registry.find_type(entry.values[0].type) for entry in SCENARIOS}
    missing = [
        name
        for name, kind in registry.all_types().items()
        if name.startswith("OS::") and not name.startswith("OS::Heat::") and kind not in covered
        # Another name for a type adds nothing of its own.
        if not (kind.__base__ in covered and kind.fields == kind.__base__.fields)
    ]
    assert missing == []
