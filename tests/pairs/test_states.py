"""One set of Salt states and then another must give what both together give afresh.

Together, since a state leaves alone any argument that it is not given, and any object that is not named.
"""

import itertools

import pytest

from tests.pairs import census
from tests.pairs.genes import walk
from tests.services.nova.helpers import OTHER_KEY, PUBLIC_KEY
from tests.support.salt_states import Estate, state, verdicts

ABSENT = None
SPECS = [{}, {"a": "1"}, {"a": "2", "b": "x y"}]
ARGUMENTS = {
    "novav21.flavor": {
        "ram": [64, 128],
        "vcpus": [1, 2],
        "disk": [0, 1],
        "swap": [0, 8],
        "ephemeral": [0, 1],
        "is_public": [True, False],
        "extra_specs": SPECS,
    },
    "novav21.aggregate": {"metadata": SPECS, "availability_zone_name": ["{name}-east", "{name}-west"]},
    "novav21.keypair": {},
    "cinderv3.volume_type": {"description": ["one", "two"], "is_public": [True, False]},
    "keystonev3.role": {"description": ["one", "two"]},
    "keystonev3.project": {
        "description": ["one", ""],
        "enabled": [True, False],
        "tags": [[], ["a"], ["b", "a"]],
    },
    "keystonev3.user": {
        "description": ["one", "two"],
        "enabled": [True, False],
        "email": ["a@x.test", "b@x.test"],
    },
    "glancev2.image": {
        "min_ram": [0, 64],
        "visibility": ["private", "shared", "community"],
        "os_distro": ["a", "b"],
        "tags": [[], ["a"], ["b", "a"]],
        "colour": ["red", "blue"],
        "min_disk": [0, 1],
    },
    "novav21.quota": {
        "cores": [3, -1],
        "ram": ["512", 1024],
        "floating_ips": [0, 2],
        "security_groups": [4, 5],
    },
    "cinderv3.volume_type_key": {},
    "keystonev3.user_role": {},
}
# Each goes when one of these does.
PARTS = {
    "novav21.quota": ["keystonev3.project"],
    "cinderv3.volume_type_key": ["cinderv3.volume_type"],
    "keystonev3.user_role": ["keystonev3.user", "keystonev3.role", "keystonev3.project"],
}


def draw(genes):
    """By kind and name, the arguments or ABSENT."""
    drawn = {}
    for (kind, options), name in itertools.product(ARGUMENTS.items(), "ab"):
        key = f"{kind} {name}"
        if any(drawn.get((whole, name)) is None for whole in PARTS.get(kind, ())):
            continue
        if (wish := genes(key, "present", "present", "present", "absent", "not named")) == "absent":
            drawn[kind, name] = ABSENT
        elif wish == "present":
            drawn[kind, name] = genes.maybe(key, **options)
            if kind == "novav21.keypair":
                drawn[kind, name] = {"public_key": genes(f"{key} key", PUBLIC_KEY, OTHER_KEY)}
            elif kind == "cinderv3.volume_type_key":
                drawn[kind, name] = {"value": genes(f"{key} value", 1, "x y")}
            elif kind == "novav21.quota":
                drawn[kind, name].setdefault("instances", 7)
    return drawn


def together(earlier, later):
    both = {}
    for kind, name in itertools.product(ARGUMENTS, "ab"):
        has_whole = all((whole, name) in both for whole in PARTS.get(kind, ()))
        if has_whole and later.get((kind, name), earlier.get((kind, name))) is not ABSENT:
            both[kind, name] = earlier.get((kind, name), {}) | later.get((kind, name), {})
    return both


def written(world, drawn):
    states = {}
    for (kind, letter), given in drawn.items():
        name, verbs = f"{world.unique}-{letter}", ("present", "absent")
        arguments = {k: v.format(name=name) if isinstance(v, str) else v for k, v in (given or {}).items()}
        if kind == "keystonev3.user_role":
            arguments, verbs = {"role_id": name, "project_id": name}, ("assigned", "unassign")
        elif kind == "cinderv3.volume_type_key":
            arguments["key"] = "speed"
        elif kind == "novav21.flavor" and given is not ABSENT:
            arguments["replace"] = True
        elif kind == "glancev2.image" and given is not ABSENT:
            properties = {"disk_format": "raw", "container_format": "bare", **arguments}
            arguments = {"location": str(world.folder / "disk"), "image_properties": properties}
        states[f"{kind} {letter}"] = state(f"{kind}_{verbs[given is ABSENT]}", name=name, **arguments)
    return states


def run_walk(world, seed, pairs):
    estate = Estate(world.folder, "--os-cloud", world.admin_cloud)
    (world.folder / "disk").write_bytes(bytes(512))

    def look():
        found = census.objects(world, admin=True)
        ids = {(kind, body["name"]): body.get("id") for kind, bodies in found.items() for body in bodies}
        return ids, census.comparable(found, {}, "")

    def clear():
        wholes = itertools.product(ARGUMENTS.keys() - PARTS, "ab")
        estate.apply(written(world, dict.fromkeys(wholes, ABSENT)))
        assert look()[1] == []

    standing = {}
    for drawn in itertools.islice(walk(f"states {seed}", draw), pairs + 1):
        print("A:", standing, "B:", drawn, sep="\n")
        states, (old_ids, _) = written(world, drawn), look()
        estate.apply(states)
        assert set(verdicts(estate.apply(states, "--test")).values()) == {"same"}
        ids, changed = look()
        assert {key: old_ids[key] for key in ids.keys() & old_ids}.items() <= ids.items()
        clear()
        estate.apply(written(world, standing := together(standing, drawn)))
        census.assert_same(look()[1], changed)
    clear()


@pytest.mark.exhaustive_on_the_lab
def test_a_sample_of_pairs(world):
    run_walk(world, "sample", 1 if world.real else 6)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(30))
def test_many_pairs_on_the_sandbox(sandbox_world, seed):
    run_walk(sandbox_world, seed, 10)


@pytest.mark.exhaustive
@pytest.mark.parametrize("seed", range(2))
def test_many_pairs_on_the_lab(lab_world, seed):
    run_walk(lab_world, seed, 10)
