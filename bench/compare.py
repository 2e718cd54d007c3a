"""The same job through each tool on the lab. Example: python -m bench.compare fleet 20 floor heat hotplate"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import nullcontext
from typing import NamedTuple

from bench.distant import far_away
from bench.measure import polls_served, requests_served, use_lab, verdict
from bench.tools import PHASES, TOOLS

SIZES = {"fleet": 20, "catalog": 60, "web": 4}
LATENCY = {"web": 0.08}  # seconds, added to each request from the tool to the cloud


class Cost(NamedTuple):
    seconds: float
    requests: float
    polls: float


def measure(name, job, size):
    with tempfile.TemporaryDirectory() as folder:
        run, costs = TOOLS[name](job, size, folder), {}
        for phase in PHASES:
            with far_away(LATENCY[job]) if job in LATENCY else nullcontext():
                requests, polls, began = requests_served(), polls_served(), time.monotonic()
                run.step(phase)
                cost = Cost(time.monotonic() - began, requests_served() - requests, polls_served() - polls)
            run.verify(phase)
            if (job, phase) not in run.unfair:
                costs[phase] = cost
    return costs


def compare(job, size, tools, rounds, patience):
    """Rounds are interleaved, so that a slow spell of the machine falls on all tools alike."""
    runs = defaultdict(list)
    for _ in range(rounds):
        for name in tools:
            if not any(sum(cost.seconds for cost in run.values()) > patience * 60 for run in runs[name]):
                runs[name].append(measure(name, job, size))
                times = ", ".join(f"{phase} {cost.seconds:.2f}" for phase, cost in runs[name][-1].items())
                print(f"{job} {size}, {name}, run {len(runs[name])}: {times}", flush=True)
    medians = {
        name: {
            phase: Cost(*map(statistics.median, zip(*(run[phase] for run in runs[name]), strict=True)))
            for phase in runs[name][0]
        }
        for name in tools
    }
    print(f"\n{job} {size}: seconds (requests, polls)\n{'':10}" + "".join(f"{phase:>22}" for phase in PHASES))
    for name, costs in medians.items():
        cells = {phase: "{:.2f} ({:.0f}, {:.0f})".format(*cost) for phase, cost in costs.items()}
        print(f"{name:10}" + "".join(f"{cells.get(phase, 'not compared'):>22}" for phase in PHASES))
    for phase, ours in medians.pop("hotplate", {}).items():
        for name, costs in medians.items():
            if phase in costs:
                judge(job, phase, ours, name, costs[phase])


def judge(job, phase, ours, name, theirs):
    if name == "floor":
        verdict(f"{phase}, time", ours.seconds, 1.10 * theirs.seconds + 0.4, " s")
        verdict(f"{phase}, requests", ours.requests, 1.3 * theirs.requests + 10)
    else:
        verdict(f"{phase}, time as a ratio to {name}'s", ours.seconds / theirs.seconds, 1)
    if (job, name) == ("web", "heat") and phase in ("create", "destroy"):
        verdict(f"{phase}, polls, fewer than heat's", ours.polls, theirs.polls - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=SIZES, help="by default, fleet 20, catalog 60 and web 4")
    parser.add_argument("size", nargs="?", type=int)
    parser.add_argument("tools", nargs="*", metavar="TOOL", help=f"of {', '.join(TOOLS)}; by default all")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--patience", type=float, default=5, metavar="MINUTES", help="a tool that takes longer runs only once"
    )
    options = parser.parse_args()
    use_lab()
    for job in [options.job] if options.job else SIZES:
        able = [name for name, tool in TOOLS.items() if job in tool.jobs]
        if set(options.tools) - set(able):
            parser.error(f"{job} is written for {', '.join(able)}")
        compare(job, options.size or SIZES[job], options.tools or able, options.rounds, options.patience)


if __name__ == "__main__":
    main()
