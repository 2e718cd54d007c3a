"""Start-up, and how time and memory grow with a stack's size. It needs only the sandbox."""

import argparse
import json
import os
import tempfile
from pathlib import Path

from bench import workloads
from bench.measure import hotplate, median_seconds, verdict

NETWORK = {"type": "OS::Neutron::Net"}
SHAPES = {
    "flat": lambda size: {f"r{n}": NETWORK for n in range(size)},
    "grouped": lambda size: {
        "group": {"type": "OS::Heat::ResourceGroup", "properties": {"count": size, "resource_def": NETWORK}}
    },
    "chain": lambda size: {f"r{n}": {**NETWORK, "depends_on": [f"r{n - 1}"] * (n > 0)} for n in range(size)},
}


def fresh_sandbox(folder, template):
    os.environ.update(
        HOTPLATE_SANDBOX=f"{folder}/sandbox.db", HOTPLATE_STATE=f"{folder}/state.db", OS_CLOUD="sandbox"
    )
    path = Path(folder, "stack.yaml")
    path.write_text(json.dumps(template, indent=1))
    return path


def lift_quota():
    from hotplate.sandbox import Sandbox, default_path
    from tests.support.api import Api

    sandbox = Sandbox(default_path())
    api = Api(sandbox.settings()["auth"], sandbox.adapter())
    api.put("network", f"quotas/{api.project_id}", {"quota": {"network": -1}})


def start_up(template):
    verdict("--help", median_seconds("--help", rounds=5), 0.25, " s")
    verdict(f"validate {template.name}", median_seconds("validate", "-t", template, rounds=5), 0.5, " s")
    runs = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as folder:
            path = fresh_sandbox(folder, workloads.hot("fleet", "fleet", 20, 0))
            runs.append(hotplate("apply", "s", "-t", path, "--yes")[0])
    verdict("20 servers on a new sandbox", sorted(runs)[1], 3, " s")


def growth(shape, small):
    seconds = {}
    for size in (small, small * 10):
        with tempfile.TemporaryDirectory() as folder:
            path = fresh_sandbox(
                folder, {"heat_template_version": "2021-04-16", "resources": SHAPES[shape](size)}
            )
            lift_quota()
            created, _ = hotplate("apply", "s", "-t", path, "--yes")
            planned, memory = sorted(hotplate("plan", "s", "-t", path, "--check") for _ in range(3))[1]
            destroyed, _ = hotplate("destroy", "s", "--yes")
        seconds[size] = {"apply": created, "plan": planned, "destroy": destroyed}
        print(
            f"{shape} {size}: apply {created:.2f} s, plan {planned:.2f} s ({memory:.0f} MiB), destroy {destroyed:.2f} s"
        )
    for phase, large in seconds[small * 10].items():
        verdict(f"{shape}, {phase}, ten times the size", large / seconds[small][phase], 12, " times")
    verdict(f"{shape}, unchanged plan of {small * 10}", planned, 10, " s")
    verdict(f"{shape}, its memory", memory, 500, " MiB")
    return seconds[small * 10]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", type=int, default=1000, help="the smaller of the two sizes; 0 for start-up alone"
    )
    parser.add_argument("--validate", type=Path, default=Path(__file__).parents[1] / "examples/web-tier.yaml")
    options = parser.parse_args()
    start_up(options.validate)
    if options.size:
        large = {shape: growth(shape, options.size) for shape in SHAPES}
        for shape, phase in (("flat", "destroy"), ("chain", "apply")):
            verdict(
                f"{shape}, {phase}, against a flat apply",
                large[shape][phase] / large["flat"]["apply"],
                2,
                " times",
            )


if __name__ == "__main__":
    main()
