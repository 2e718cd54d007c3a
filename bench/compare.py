"""The same job through each tool on the lab. Example: python -m bench.compare fleet 20 floor heat hotplate"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict

from bench import workloads
from bench.measure import requests_served, use_lab, verdict
from bench.tools import PHASES, TOOLS


def measure(name, job, size):
    with tempfile.TemporaryDirectory() as folder:
        run, costs = TOOLS[name](job, size, folder), {}
        for phase in PHASES:
            before, began = requests_served(), time.monotonic()
            run.step(phase)
            costs[phase] = time.monotonic() - began, requests_served() - before
            run.verify(phase)
    return costs


def compare(job, size, tools, rounds, patience):
    """Rounds are interleaved, so that a slow spell of the machine falls on all tools alike."""
    runs = defaultdict(list)
    for _ in range(rounds):
        for name in tools:
            if not any(sum(seconds for seconds, _ in run.values()) > patience * 60 for run in runs[name]):
                runs[name].append(measure(name, job, size))
                times = ", ".join(f"{seconds:.2f}" for seconds, _ in runs[name][-1].values())
                print(f"{job} {size}, {name}, run {len(runs[name])}: {times}", flush=True)
    medians = {
        name: {
            phase: [statistics.median(run[phase][n] for run in runs[name]) for n in (0, 1)]
            for phase in PHASES
        }
        for name in tools
    }
    print(f"\n{job} {size}: seconds (requests)\n{'':10}" + "".join(f"{phase:>18}" for phase in PHASES))
    for name, costs in medians.items():
        print(
            f"{name:10}"
            + "".join(f"{f'{seconds:.2f} ({count:.0f})':>18}" for seconds, count in costs.values())
        )
    for phase, (seconds, count) in medians.get("hotplate", {}).items():
        for name, costs in medians.items():
            if name == "floor":
                verdict(f"{phase}, time", seconds, 1.10 * costs[phase][0] + 0.4, " s")
                verdict(f"{phase}, requests", count, 1.3 * costs[phase][1] + 10)
            elif name != "hotplate":
                verdict(f"{phase}, time as a ratio to {name}'s", seconds / costs[phase][0], 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=workloads.CLOUD, help="by default, fleet 20 and catalog 60")
    parser.add_argument("size", nargs="?", type=int, default=20)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=f"of {', '.join(TOOLS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=5, metavar="MINUTES", help="a tool that takes longer runs only once"
    )
    options = parser.parse_args()
    use_lab()
    for job, size in [(options.job, options.size)] if options.job else [("fleet", 20), ("catalog", 60)]:
        compare(job, size, options.tools or list(TOOLS), options.rounds, options.patience)


if __name__ == "__main__":
    main()
