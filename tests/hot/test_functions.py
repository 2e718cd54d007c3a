import json
from pathlib import Path

import pytest
import yaml

from tests.hot.heat import HeatStack
from tests.hot.helpers import FAULT, document, evaluate
from tests.hot.random_calls import NAMES, Calls

TABLE = yaml.safe_load((Path(__file__).parent / "function_cases.yaml").read_text())
PARAMETERS, CASES = TABLE["parameters"], TABLE["cases"]


def spelt(value):
    """So that 1, 1.0 and true differ."""
    return json.dumps(value, sort_keys=True)


@pytest.mark.parametrize("version", CASES)
def test_functions_give_the_listed_answers(version):
    for snippet, answer in CASES[version]:
        assert spelt(evaluate(version, snippet, parameters=PARAMETERS)) == spelt(answer), snippet


@pytest.mark.real
def test_heat_gives_the_listed_answers(lab_world):
    for version, cases in CASES.items():
        with HeatStack(lab_world.api) as heat:
            theirs = heat.apply(
                document(version, [case[0] for case in cases], parameters=PARAMETERS)
            ).outputs()
        for at, (snippet, answer) in enumerate(cases):
            assert spelt(theirs[str(at)]) == spelt(answer), snippet


@pytest.mark.real
@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(2, 11))])
def test_random_calls_agree_with_heat(lab_world, seed):
    calls = Calls(seed)
    snippets = [calls.call(name) for name in NAMES for _ in range(30)]
    with HeatStack(lab_world.api) as heat:
        theirs = heat.apply(document("wallaby", snippets, parameters=calls.parameters())).outputs()
    ours = [evaluate("wallaby", snippet, parameters=calls.parameters()) for snippet in snippets]
    differing = [
        (snippet, mine, theirs[str(at)])
        for at, (snippet, mine) in enumerate(zip(snippets, ours, strict=True))
        if spelt(mine) != spelt(theirs[str(at)])
    ]
    assert not differing, "\n".join(map(str, differing))
    assert 0.03 < ours.count(FAULT) / len(ours) < 0.5
    assert {next(iter(call)) for call, mine in zip(snippets, ours, strict=True) if mine != FAULT} == set(
        NAMES
    )
