"""Adopting stacks that real Heat made, beside the time that Heat took to make them."""

import argparse
import statistics
import time

from bench import workloads
from bench.measure import hotplate, new_project, verdict
from tests.stacks.heat import NETWORK, HeatStack, server, template
from tests.support.world import ref, resource


def mixed(size):
    """A tenth are servers, and the rest their ports, other ports and generated secrets."""
    made = dict(NETWORK)
    for number in range(size - len(made)):
        port = resource("Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}])
        secret = {**resource("Heat::RandomString"), "depends_on": "subnet"}
        made[f"r{number}"] = (
            server(networks=[{"port": ref(f"r{number - 1}")}])
            if number % 10 == 1
            else secret
            if number % 2
            else port
        )
    return template(made)


def fleet(size):
    """All but six are servers and their ports."""
    return workloads.hot("fleet", "adopted", (size - 6) // 2, 0)


def adopt_and_let_go(world, heat, name):
    seconds, _ = hotplate("adopt", name, "--from-heat", heat.name, "--yes")
    hotplate("plan", name, *heat.as_files(), "--check")
    for address in heat.document["resources"]:  # which takes its marker off, for the next round
        ran = world.cli("forget", name, address, "--yes")
        assert ran.code == 0, ran.err
    return seconds


def measure(shape, size, rounds):
    with new_project() as world:
        began = time.monotonic()
        heat = HeatStack(world, shape(size))
        created = time.monotonic() - began
        try:
            runs = [adopt_and_let_go(world, heat, f"new{number}") for number in range(rounds)]
        finally:
            heat.clean_up()
    seconds = statistics.median(runs)
    print(f"{shape.__name__}: " + ", ".join(f"{run:.1f} s" for run in runs))
    print(f"{shape.__name__}: Heat made it in {created:.1f} s; adopting took {seconds / created:.2f} of that")
    verdict(f"adopting {size} resources, {shape.__name__}", seconds, 15, " s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=100)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for shape in (mixed, fleet):
        measure(shape, options.size, options.rounds)


if __name__ == "__main__":
    main()
