"""The command line of `lab`."""

import argparse
import concurrent.futures
import fcntl
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

from kit.databases import (
    create_databases,
    create_optional_database,
    restore_snapshot,
    seed,
    take_snapshot,
    update_catalog,
)
from kit.options import ALWAYS, OPTIONS, call, entries
from kit.places import (
    BASE_FILE,
    BIN,
    COMPUTES,
    DIR,
    ENV,
    ETC,
    PORT,
    RELEASE,
    RELEASE_FILE,
    RELEASE_NAME,
    VENV,
    tool,
)
from kit.processes import install_debian, members, pid, run, start, stop, wait
from kit.services import CATALOG, DEBIAN, PROBE, QUEUE, RABBITMQ, SERVICES
from kit.settings import configure


def install(options):
    if not RELEASE_FILE.exists():
        RELEASE_FILE.write_text("" if BASE_FILE.exists() else RELEASE_NAME)
    if os.environ.get("LAB_RELEASE", RELEASE_NAME) != RELEASE_FILE.read_text():
        sys.exit(f"lab: {DIR} holds another release; set LAB_DIR to a new folder")
    install_debian(DEBIAN | entries("DEBIAN", options))
    uv = shutil.which("uv") or DIR / "uv/bin/uv"
    if not os.path.exists(uv):
        subprocess.run([sys.executable, "-m", "venv", DIR / "uv"], check=True)
        subprocess.run([DIR / "uv/bin/pip", "install", "--quiet", "--no-cache-dir", "uv"], check=True)
    uv = [uv, "--quiet", "--no-config", f"--cache-dir={DIR}/uv-cache"]
    if not (BIN / "python").exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, VENV], check=True)
    subprocess.run(
        [*uv, "pip", "sync", "--compile-bytecode", "--python", BIN / "python", RELEASE / "requirements.txt"],
        check=True,
    )
    call("install", options)


def set_up(options):
    install_debian(entries("DEBIAN", options))
    call("install", options)
    call("configure", options)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        list(pool.map(create_optional_database, entries("SCHEMA", options)))


def up(options):
    if not (BIN / "gunicorn").exists():
        sys.exit("lab: run `lab install` first")
    first = not BASE_FILE.exists()
    if first:
        down()  # an interrupted bootstrap starts over
    if not any(map(pid, SERVICES)):
        shutil.rmtree(DIR / "tmp", ignore_errors=True)
    configure()
    start("epmd", "memcached")
    wait("epmd", "memcached")
    start("rabbitmq")
    if first:
        create_databases()
    start("mariadb")
    wait("mariadb")
    start("keystone", "placement")
    set_up(options)
    wait("keystone")
    if first:
        seed("identity", json.dumps(PORT))
    wait("placement", "rabbitmq")
    call("prepare", options)
    wanted = [*ALWAYS, *entries("SERVICES", options)]
    # A compute service that starts before the conductor waits out a ten-second timeout.
    # If Cinder's scheduler misses the volume service's first report, volumes fail for a minute or more.
    late = [*COMPUTES, "cinder-volume"]
    start(*(name for name in wanted if name not in late))
    wait("nova-conductor", "cinder-scheduler")
    start(*late)
    wait(*sorted(wanted, key=lambda name: name in PROBE))  # an API may need its engine to answer
    if first:
        run(tool("nova-manage", "cell_v2", "discover_hosts"))
        seed("resources")
        take_snapshot()
    update_catalog(CATALOG)
    call("settle", options)


def add(options):
    """Starts options on a running lab, and touches nothing else."""
    if not pid("keystone"):
        sys.exit("lab: run `lab up` first")
    set_up(options)
    call("prepare", options)
    wanted = entries("SERVICES", options)
    start(*wanted)
    wait(*sorted(wanted, key=lambda name: name in PROBE))
    update_catalog(entries("CATALOG", options))
    call("settle", options)


def remove(options):
    stop(*entries("SERVICES", options))
    update_catalog(entries("CATALOG", options))


def down():
    stop(*(name for name in SERVICES if name != "mariadb"))
    stop("mariadb")


def reset(options):
    options = [name for name in OPTIONS if name in options or any(map(pid, entries("SERVICES", [name])))]
    if BASE_FILE.exists():
        # The APIs keep their state in the database and memcached, so they stay up.
        stop(*QUEUE)
        if pid("rabbitmq"):
            purge = "[rabbit_amqqueue:purge(Q) || Q <- rabbit_amqqueue:list()]."
            run([Path(RABBITMQ).with_name("rabbitmqctl"), "eval", purge])
        configure()
        start("mariadb")
        wait("mariadb")
        call("forget", options)
        restore_snapshot()
        # Flushed, not restarted: its clients would shun it for five minutes after a lost connection.
        if pid("memcached"):
            with socket.create_connection(("127.0.0.1", PORT["memcached"])) as memcached:
                memcached.sendall(b"flush_all\r\n")
                memcached.recv(16)
    up(options)


def restart_heat(nova_version):
    stop("heat-engine")
    if nova_version:
        ENV["OS_DEFAULT__MAX_NOVA_API_MICROVERSION"] = nova_version
    start("heat-engine")
    wait("heat-engine", "heat")


def status(options):
    total = 0
    for name in SERVICES:
        leader = pid(name)
        rss = sum(int(fields[21]) for fields in members(leader)) * os.sysconf("SC_PAGE_SIZE") >> 20
        total += rss
        state = f"up    pid {leader:<8}{rss:5} MiB" if leader else "down"
        print(f"{name:18}{PORT.get(name, ''):<7}{state}")
    print(f"{'total':43}{total:5} MiB")
    sys.exit(0 if all(map(pid, [*ALWAYS, *entries("SERVICES", options)])) else 1)


def env():
    print(f"export LAB_DIR={shlex.quote(str(DIR))}")
    print(f"export OS_CLIENT_CONFIG_FILE={shlex.quote(str(ETC / 'clouds.yaml'))}")
    print("export OS_CLOUD=lab-admin")
    print(f'export PATH={shlex.quote(str(DIR / "bin"))}:"$PATH"')


def main():
    parser = argparse.ArgumentParser(description="A real OpenStack control plane on loopback. See README.md.")
    verbs = parser.add_subparsers(dest="verb", required=True)
    for verb in (install, up, add, remove, reset, status):
        own = verbs.add_parser(verb.__name__)
        own.set_defaults(run=verb, options=[])
        for name, module in OPTIONS.items():
            own.add_argument(
                f"--{name}",
                dest="options",
                action="append_const",
                const=name,
                help=module.__doc__.splitlines()[0],
            )
    for verb in (down, env):
        verbs.add_parser(verb.__name__).set_defaults(run=verb)
    own = verbs.add_parser("restart-heat")
    own.set_defaults(run=restart_heat)
    own.add_argument("--nova-version", help="The newest microversion that Heat may use.")

    arguments = vars(parser.parse_args())
    name, verb = arguments.pop("verb"), arguments.pop("run")
    if verb in (status, env):
        verb(**arguments)
        return
    DIR.mkdir(parents=True, exist_ok=True)
    with open(DIR / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        began = time.monotonic()
        verb(**arguments)
        print(f"lab: {name} took {time.monotonic() - began:.1f} s", file=sys.stderr)
