"""Heat's own Tempest plugin, unchanged, against any orchestration endpoint that trusts the lab's Keystone.

python -m tests.support.tempest http://127.0.0.1:15006 'api|test_hooks'
"""

import argparse
import configparser
import contextlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.support.orchestration import REGION, delete_stacks, in_the_catalog
from tests.support.world import LAB_DIR, PASSWORD, ROOT, World

HIDDEN_TAG = "hidden"
# The tests that the guideline "OpenStack Powered Orchestration" 2020.06 requires of the functional ones.
INTEROP = frozenset(Path(__file__).with_name("tempest-interop.txt").read_text().split())
NEED_A_GUEST = ("OSWaitCondition",)
# One runs a guest's agent on this machine, which writes under /var/lib. The other fails on Heat too.
NEED_ZAQAR = ("ZaqarSignalTransportTest", "ZaqarWaitConditionTest")


class Result(NamedTuple):
    outcome: str  # passed, failed or skipped
    seconds: float
    text: str  # why it failed or was skipped


def run(url, regex="", concurrency=4, *, patience=120, deadline=1200, guests=False):
    """Gives {name: Result} for each API and functional test whose whole id, `[id-...]` included, has `regex`.

    Names are like `api.stacks_stack_list` and `functional.test_hooks.HooksTest.test_hook_pre_create`. Workers mostly
    sleep. With `guests`, servers really boot. Each wait for a stack gets `patience` seconds, and whatever is unfinished at the `deadline` has failed.
    """
    with tempfile.TemporaryDirectory() as place, contextlib.ExitStack() as undo:
        folder = Path(place)
        world = World(folder)
        settings = _login(world) | _fixtures(world, undo)
        settings |= {"catalog_type": undo.enter_context(in_the_catalog(url)), "build_timeout": patience}
        settings["minimal_image_ref"] = _bootable(world, undo) if guests else "cirros"
        settings["skip_functional_test_list"] = ",".join((*NEED_ZAQAR, *(() if guests else NEED_A_GUEST)))
        undo.callback(delete_stacks, world, url, patience)
        _write_settings(folder, settings)
        return _run(folder, regex, concurrency, patience, deadline)


def _login(world):
    project = world.admin.one("identity", f"projects/{world.project_id}")["name"]
    return {
        "auth_url": world.api.auth["auth_url"],
        "region": REGION,
        "username": world.api.auth["username"],
        "password": PASSWORD,
        "project_name": project,
        "admin_username": world.admin.auth["username"],
        "admin_password": PASSWORD,
        "admin_project_name": project,
        "user_domain_id": "default",
        "project_domain_id": "default",
    }


def _fixtures(world, undo):
    """What the tests expect to find in their project."""
    api, name = world.api, world.unique
    network = api.post("network", "networks", {"network": {"name": name}})["network"]["id"]
    undo.callback(api.request, "DELETE", "network", f"networks/{network}")
    subnet = {"name": name, "network_id": network, "ip_version": 4, "cidr": "10.0.5.0/24"}
    api.post("network", "subnets", {"subnet": subnet})
    settings = {"fixed_network_name": name, "fixed_subnet_name": name}
    if "key-manager" in api.roots:
        login = json.dumps({"auth_type": "v3password", "auth": api.auth})
        stored = api.post("key-manager", "secrets", {"payload": login, "payload_content_type": "text/plain"})
        secret = settings["credential_secret_id"] = stored["secret_ref"].rpartition("/")[2]
        undo.callback(api.request, "DELETE", "key-manager", f"secrets/{secret}")
    return settings


def _bootable(world, undo):
    made = {"name": f"lab-guest-{world.unique}", "disk_format": "raw", "container_format": "bare"}
    image = world.api.post("image", "images", made)["id"]
    undo.callback(world.api.request, "DELETE", "image", f"images/{image}")
    world.api.call(
        "PUT",
        "image",
        f"images/{image}/file",
        data=bytes(4096),
        headers={"Content-Type": "application/octet-stream"},
    )
    return image


def _write_settings(folder, settings):
    parser = configparser.ConfigParser(interpolation=None)
    parser["DEFAULT"] = {"log_file": folder / "tempest.log", "default_log_levels": "=WARNING"}
    parser["oslo_concurrency"] = {"lock_path": folder}
    parser["heat_features_enabled"] = {"multi_cloud": True, "stack_cancel": True}
    parser["heat_plugin"] = settings | {
        "minimal_instance_type": "m1.tiny",
        "floating_network_name": "public",
        "hidden_stack_tag": HIDDEN_TAG,
        "build_interval": 1,  # it takes whole seconds
    }
    with open(folder / "tempest.conf", "w") as file:
        parser.write(file)


def _run(folder, regex, concurrency, patience, deadline):
    command = [
        LAB_DIR / "venv/bin/python",
        "-P",
        ROOT / "tests/lab/py/lab_tempest.py",
        regex,
        str(concurrency),
    ]
    environment = {
        "HOME": str(folder),
        "LANG": "C.UTF-8",
        "TEMPEST_CONFIG_DIR": str(folder),
        "OS_TEST_TIMEOUT": str(3 * patience),
    }
    with open(folder / "report", "w") as report, open(folder / "log", "w") as log:
        streams = {"stdin": subprocess.DEVNULL, "stdout": report, "stderr": log}
        process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **streams)
    try:
        process.wait(deadline)
    except subprocess.TimeoutExpired:
        pass
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    lines = [json.loads(line) for line in (folder / "report").read_text().splitlines()]
    log = (folder / "log").read_text()[-4000:]
    assert lines, f"Tempest could not load its tests, for which it asks for /resource_types:\n{log}"
    assert lines[0]["chosen"], f"no test matches {regex}"
    results = dict.fromkeys(lines[0]["chosen"], Result("failed", 0, f"it never finished\n{log}"))
    results |= {line["id"]: Result(line["outcome"], line["seconds"], line["text"]) for line in lines[1:]}
    named = {}
    for name, result in results.items():  # two pairs of API tests differ only in their ids
        named[_short(name) + "_again" * (_short(name) in named)] = result
    return named


def _short(name):
    return re.sub(r"^heat_tempest_plugin\.tests\.|test_heat_api[._]|\.test_request|\[.*", "", name)


def describe(results, lines=30):
    """The last lines of each failure, a table, and the totals."""
    parts = [
        "\n".join([f"== {name}", *result.text.strip().splitlines()[-lines:], ""])
        for name, result in results.items()
        if result.outcome == "failed"
    ]
    for name, (outcome, seconds, text) in results.items():
        notes = " [interop]" * (name in INTEROP) + f": {text}" * (outcome == "skipped")
        parts.append(f"{outcome:8}{seconds:6.1f} s  {name}{notes}")
    groups = {part: [name for name in results if name.startswith(part)] for part in ("api", "functional")}
    for group, names in (groups | {"interop": INTEROP & results.keys()}).items():
        if counts := Counter(results[name].outcome for name in names):
            parts.append(
                f"{group}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
            )
    return "\n".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url", help="the server's root, without /v1")
    parser.add_argument("regex", nargs="?", default="")
    parser.add_argument("--concurrency", type=int, default=4)
    parser.add_argument("--patience", type=int, default=120, help="seconds for each wait for a stack")
    parser.add_argument("--deadline", type=int, default=1200, help="seconds for all tests")
    parser.add_argument("--guests", action="store_true", help="servers really boot")
    parser.add_argument("--lines", type=int, default=30, help="how much to show of each failure")
    options = vars(parser.parse_args())
    lines = options.pop("lines")
    results = run(**options)
    print(describe(results, lines))
    sys.exit(any(result.outcome == "failed" for result in results.values()))


if __name__ == "__main__":
    main()
