"""What the benchmarks share: timing a whole process, and saying whether a target is met."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

HOTPLATE = Path(sys.executable).with_name("hotplate")
LAB_DIR = Path(os.environ.get("LAB_DIR") or "~/.cache/openstack-lab").expanduser()


def use_lab():
    os.environ["OS_CLIENT_CONFIG_FILE"] = str(LAB_DIR / "etc/clouds.yaml")


@contextmanager
def new_project():
    """On the lab, for this process and those that it starts."""
    from tests.support.world import World

    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        os.environ |= {
            "OS_CLIENT_CONFIG_FILE": f"{folder}/clouds.yaml",
            "OS_CLOUD": world.cloud,
            "HOTPLATE_STATE": str(world.state),
        }
        try:
            yield world
        finally:
            world.close()


def requests_served(agent=b""):
    """So far, by all of the lab's services; those that they make to each other count too."""
    lines = (line for log in LAB_DIR.glob("log/*.access.log") for line in log.read_bytes().splitlines())
    return sum(line.endswith(agent) for line in lines)


def polls_served():
    """Reads of what takes time to make. Those of Cinder's own client are Nova's, and no tool's."""
    logs = (LAB_DIR / f"log/{name}.access.log" for name in ("nova", "cinder", "octavia"))
    poll = re.compile(rb"GET \S*/(servers|volumes|lbaas)\b(?!.*python-cinderclient)")
    return sum(len(poll.findall(log.read_bytes())) for log in logs)


def hotplate(*arguments, **environment):
    """Gives the seconds and the peak MiB of one run, which must succeed."""
    with tempfile.TemporaryFile() as log:
        began = time.monotonic()
        command = [HOTPLATE, *map(str, arguments)]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=os.environ | environment
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"hotplate {arguments[0]} exited {process.returncode}:\n{log.read().decode()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def median_seconds(*arguments, rounds=3, **environment):
    return statistics.median(hotplate(*arguments, **environment)[0] for _ in range(rounds))


def verdict(what, value, most, unit=""):
    print(
        f"{'met   ' if value <= most else 'MISSED'} {what}: {value:.4g}{unit} (at most {most:.4g}{unit})",
        flush=True,
    )
