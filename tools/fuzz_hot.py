"""Feeds mutated templates and environments to `validate`, and reports anything but a clean refusal.

python tools/fuzz_hot.py [--minutes 10] [--seed 0] [FOLDER_OF_TEMPLATES...]
"""

import argparse
import copy
import json
import shutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

import hotplate
from hotplate import hot
from hotplate.files import HOT, parse_yaml, plain
from hotplate.hot import catalog, environment, parameter_types, parameters, template

SAMPLES = Path(__file__).parents[1] / "tests/hot/templates"
WORDS = [
    *catalog.EVERY_FUNCTION,
    *(function.name for function in catalog.CONDITION_FUNCTIONS),
    *(*template.SECTIONS, *template.RESOURCE_KEYS, *template.VERSIONS, *environment.SECTIONS),
    *(*parameters.KEYS, *parameter_types.TYPES, *hot.SCOPE_TYPES),
    *(name for kind in hot.SCOPE_TYPES.values() for name in (*kind.fields, *kind.exposes)),
    *(
        "",
        "*",
        "resource.",
        "resource.0.",
        "parts/echo.yaml",
        "base_url",
        "%index%",
        "²",
        "a\0",
        "-1",
        "1e999",
    ),
]
# Parameters that stand for what is not known yet, and for a secret.
SPECIAL = {"unknown": {"type": "json"}, "secret": {"type": "json", "hidden": True}}
scalars = (
    st.sampled_from(WORDS) | st.sampled_from([None, True, False, 0, 1, -1, 2.5, 10**30]) | st.text(max_size=3)
)
values = st.recursive(
    scalars | st.sampled_from([{"get_param": name} for name in SPECIAL]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=4,
)
NOISE = [
    b"\t",
    b"\r",
    b"\0",
    b"\xff",
    b"&a ",
    b"*a",
    b"!",
    b"<<: ",
    b"? ",
    b"- ",
    b"[",
    b"{",
    b'"',
    b"---\n",
    b"\xe2\x80\xa8",
    b"%",
]


def slots(data):
    """Every (container, key) in the data."""
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from slots(data[key])


def mutate(original, random, pool):
    """The file with a few bytes spoilt, or with a change for each value in `pool`."""
    if random.random() < 0.15:
        at = random.randrange(len(original))
        return original[:at] + random.choice(NOISE) + original[at + random.randrange(3) :]
    document, secret = plain(parse_yaml(original.decode(), "", HOT)), None
    for value in pool:
        if not (places := list(slots(document))):
            break
        (container, key), (other, other_key) = random.choice(places), random.choice(places)
        roll = random.random()
        if roll < 0.1:
            del container[key]
        elif roll < 0.25:
            secret, container[key] = json.dumps(container[key]), {"get_param": random.choice(list(SPECIAL))}
        elif roll < 0.35 and isinstance(container, dict):
            container[random.choice(WORDS)] = copy.deepcopy(value)
        else:
            container[key] = copy.deepcopy(other[other_key] if roll < 0.6 else value)
    if "heat_template_version" in document and isinstance(document.setdefault("parameters", {}), dict):
        document["parameters"] |= {
            "unknown": SPECIAL["unknown"],
            "secret": {**SPECIAL["secret"], "default": secret},
        }
    return json.dumps(document, indent=1).encode()


def refuse_sockets(event, _):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise OSError("the fuzzer uses no network")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[SAMPLES])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    sys.addaudithook(refuse_sockets)
    faults, counts = {}, {"accepted": 0, "refused": 0}

    with tempfile.TemporaryDirectory() as scratch:
        for number, folder in enumerate(arguments.folders):
            shutil.copytree(folder, Path(scratch, str(number)))
        tops = sorted(Path(scratch).glob("*/*.yaml"))

        def attempt(random, pool):
            top = random.choice(tops)
            environments = sorted(top.parent.glob(f"{top.stem}.*.env"))
            nested = [
                top.parent / name for name in hot.load(top, environments).files if name.endswith(".yaml")
            ]
            victim = random.choice([top, *environments, *nested])
            original = victim.read_bytes()
            victim.write_bytes(data := mutate(original, random, pool))
            try:
                hotplate.validate(top, environments=environments)
                counts["accepted"] += 1
            except hotplate.InputError:
                counts["refused"] += 1
            except Exception as error:
                last = traceback.extract_tb(error.__traceback__)[-1]
                if (key := (type(error), last.filename, last.lineno)) not in faults:
                    faults[key] = data
                    print(f"{top.name}, with {victim.name} as:\n{data.decode(errors='replace')}")
                    traceback.print_exc(limit=-4, file=sys.stdout)
            finally:
                victim.write_bytes(original)

        deadline, round_ = time.monotonic() + arguments.minutes * 60, arguments.seed * 10**6
        quiet = settings(
            max_examples=200,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        while time.monotonic() < deadline:
            round_ += 1
            cases = given(st.randoms(use_true_random=True), st.lists(values, min_size=1, max_size=3))
            seed(round_)(quiet(cases(attempt)))()
    print(f"{counts['accepted']} accepted, {counts['refused']} refused, {len(faults)} kinds of fault")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
