"""Create, list and destroy containers: Hotplate beside stock salt-cloud 3007 and bare LXC. Needs root."""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict

import hotplate
from bench.measure import HOTPLATE, verdict
from tests.support.lxc import Lxc
from tests.support.lxc_config import NO_NETWORK, Cloud
from tests.support.lxc_salt import Fleet
from tests.support.salt_install import QUIET

STEPS = ("create", "list", "destroy")
# The one kind of profile that the stock driver can still make on LXC 5.
PROFILE = {"clone_from": "base", "seed": False, "install": False, "password": "", "memory": 64, **NO_NETWORK}


def commands(side, names, folders, fleet):
    """For each step, what is run, one after another."""
    if side == "bare LXC":
        make = [(["lxc-copy", "-n", "base", "-N", name], ["lxc-start", "-n", name]) for name in names]
        return (
            [argv for pair in make for argv in pair],
            [["lxc-ls", "-f"]],
            [["lxc-destroy", "-f", "-n", n] for n in names],
        )
    if side == "salt-cloud":
        # From the environment beneath this checkout's, where our driver is not installed.
        stock = [fleet.salt.bin.parents[2] / "bin/salt-cloud", "-c", fleet.config]
        return [[*stock, "-p", "web", *names]], [[*stock, "-Q"]], [[*stock, "-d", "-y", *names]]
    steps = (["create", *names, "-p", "web"], ["list"], ["destroy", *names, "--yes"])
    return [[[HOTPLATE, *folders[side].argv(*step)]] for step in steps]


def timed(side, step, argvs, names, lxc):
    began = time.monotonic()
    runs = [subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True) for argv in argvs]
    seconds = time.monotonic() - began
    # salt-cloud exits 0 after most failures, so LXC is asked.
    running = set(lxc.run("lxc-ls", "-1", "--running").stdout.split())
    is_done = lxc.names() == ["base"] if step == "destroy" else running == set(names)
    is_listed = step != "list" or all(name in runs[0].stdout for name in names)
    if not (is_done and is_listed) or any(run.returncode for run in runs):
        sys.exit(f"{side} failed to {step}:\n{runs[-1].stdout[-2000:]}{runs[-1].stderr[-2000:]}")
    return seconds


def report(size, seconds):
    for step in STEPS:
        median = {side: statistics.median(values[step]) for side, values in seconds.items()}
        print(f"\n{step} {size}: " + ", ".join(f"{side} {value:.3f} s" for side, value in median.items()))
        local, bare = median["local"], median["bare LXC"]
        verdict(f"local, {local / bare:.2f} times bare LXC", local, 0.4 + 1.2 * bare, " s")
        for side, factor in (("local", 15), ("through a master", 3)):
            if stock := median.get("salt-cloud"):
                label = (
                    f"{side}, {stock / median[side]:.1f} times faster than salt-cloud ({factor} are wanted)"
                )
                verdict(label, median[side], stock / factor, " s")


def use_as_default_path(lxc):
    """The stock driver lists and destroys only in LXC's default path."""
    shutil.copytree("/etc/lxc", lxc.folder / "etc")
    (lxc.folder / "etc/lxc.conf").write_text(f"lxc.lxcpath = {lxc.path}\n")
    subprocess.run(["mount", "--bind", lxc.folder / "etc", "/etc/lxc"], check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1, 20], metavar="N")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--salt-cloud-rounds", type=int, default=2, help="it is slow; 0 leaves it out")
    parser.add_argument("--in-namespace", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if not arguments.in_namespace:
        os.execvp(
            "unshare",
            ["unshare", "--mount", sys.executable, "-m", "bench.lxc", "--in-namespace", *sys.argv[1:]],
        )

    # As pip does for any install but an editable one. Compiling at each start would be half of our time.
    compileall.compile_dir(os.path.dirname(hotplate.__file__), quiet=1)
    with Lxc() as lxc:
        use_as_default_path(lxc)
        env = lxc.busybox() / "usr/bin/env"  # the stock driver needs it
        if not env.is_symlink():
            env.symlink_to("/bin/busybox")
        with Fleet(lxc.folder / "salt", "3007") as fleet:
            fleet.add_minion("host", **{"lxc.root_path": str(lxc.path)})
            os.environ.update(fleet.environment)
            folders = {"local": Cloud(lxc.folder / "local"), "through a master": Cloud(fleet.config)}
            root = fleet.folder / "m"
            settings = {
                "root_dir": str(root),
                "log_file": str(root / "cloud.log"),
                "minion": {"master": "127.0.0.1"},
            }
            for cloud, target in zip(folders.values(), ("local", "host"), strict=True):
                cloud.write("cloud", settings | QUIET)
                cloud.providers(host={"target": target})
                cloud.profiles(web=PROFILE)
            fleet.wait_for("host")
            rounds = dict.fromkeys(["bare LXC", *folders], arguments.rounds) | {
                "salt-cloud": arguments.salt_cloud_rounds
            }
            for size in arguments.sizes:
                names = [f"web{number}" for number in range(size)]
                seconds = defaultdict(lambda: defaultdict(list))
                for number in range(max(rounds.values())):
                    for side in (side for side in rounds if number < rounds[side]):
                        for step, argvs in zip(STEPS, commands(side, names, folders, fleet), strict=True):
                            seconds[side][step].append(timed(side, step, argvs, names, lxc))
                report(size, seconds)


if __name__ == "__main__":
    main()
