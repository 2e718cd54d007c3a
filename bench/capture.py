"""Capturing a project, beside the bare lists that show the same objects."""

import argparse
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import hotplate as library
from bench.measure import hotplate, new_project, verdict
from tests.stacks.capture.helpers import left_behind
from tests.stacks.heat import ROUTED, server
from tests.support.world import ref, resource

LISTS = {
    "network": "networks subnets routers ports floatingips security-groups security-group-rules subnetpools trunks",
    "load-balancer": "lbaas/loadbalancers lbaas/listeners lbaas/pools lbaas/healthmonitors",
    "compute": "servers/detail os-server-groups flavors/detail",
    "key-manager": "secrets containers orders",
    "volume": "volumes/detail",
    "image": "images",
    "dns": "zones",
    "heat": "stacks",
}


def project(size):
    """A tenth are servers, a tenth volumes, a tenth security groups, and the rest ports."""
    made = dict(ROUTED)
    for number in range(size - len(made)):
        made[f"r{number}"] = {
            1: server(networks=[{"port": ref(f"r{number - 1}")}]),
            2: resource("Cinder::Volume", size=1),
            3: resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}]),
        }.get(number % 10) or resource("Neutron::Port", network=ref("net"))
    return made


def lists(world):
    """Ten at once, as Hotplate sends them, with a token at hand."""

    def ask(service, path):
        own = {"project_id": world.project_id} if service in ("network", "load-balancer") else {}
        world.api.get(service, path, **own)

    with ThreadPoolExecutor(10) as pool:
        asked = [
            pool.submit(ask, service, path) for service, paths in LISTS.items() for path in paths.split()
        ]
        asked.append(pool.submit(world.api.get, "swift", "", format="json"))
    return [each.result() for each in asked]


def requests_in(world, out):
    lines = world.cli("capture", "--out", out, "--debug").err.splitlines()
    return Counter(line.partition("GET ")[2].split()[0] for line in lines if "GET " in line)


def seconds(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def measure(world, rounds):
    made = library.capture(world.folder / "first")
    asked = requests_in(world, world.folder / "counted")
    times = [
        (
            seconds(lambda: lists(world)),
            seconds(lambda: library.capture(world.folder / f"call{number}")),  # noqa: B023
            hotplate("capture", "--out", world.folder / f"command{number}")[0],
        )
        for number in range(rounds)
    ]
    floor, call, command = map(statistics.median, zip(*times, strict=True))
    print(
        f"{len(made.resources)} objects in {asked.total()} requests; the bare lists are {len(lists(world))}"
    )
    print(f"the lists take {floor:.2f} s, the Python call {call:.2f} s, and the command {command:.2f} s")
    verdict("requests for one kind", max(asked.values()), 3)
    verdict("the call, as a ratio to the lists", call / floor, 2)
    verdict("the command, as a ratio to the lists", command / floor, 2)
    return made


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=200)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with new_project() as world:
        left_behind(world, project(options.size))
        made = measure(world, options.rounds)
        world.stack().apply(made.template, environments=[made.imports])


if __name__ == "__main__":
    main()
