"""Starting and stopping the lab's programs, and waiting until they answer."""

import contextlib
import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from kit.places import BIN, DIR, ENV, HERE, LOG, MY_CNF, PORT, RUN
from kit.services import PROBE, QUEUE, SERVICES


def stat(process):
    """The fields of /proc/PID/stat from the state onwards; empty if the process has ended."""
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
        if fields[0] != "Z":
            return fields
    return []


def pid(name):
    """The service's pid, or None. The recorded start time guards against a reused pid."""
    with contextlib.suppress(FileNotFoundError):
        process, started = (RUN / f"{name}.pid").read_text().split()
        if stat(process)[19:20] == [started]:
            return int(process)
    return None


def members(leader):
    """The stat fields of every process in a service's process group."""
    everything = (stat(entry) for entry in os.listdir("/proc") if entry.isdigit())
    return [fields for fields in everything if fields and int(fields[2]) == leader]


def port_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def spawn(command, log_name, **options):
    with open(LOG / f"{log_name}.log", "ab") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log, **options}
        return subprocess.Popen([str(word) for word in command], env=ENV, cwd=DIR, **options)


def fail(name, problem):
    tail = (LOG / f"{name}.log").read_text(errors="replace").splitlines()[-15:]
    sys.exit("\n".join([*tail, f"lab: {name} {problem}; see {LOG}/{name}.log"]))


def run(command, **options):
    name = Path(command[1] if command[0] == BIN / "python" else command[0]).stem
    if spawn(command, name, **options).wait():
        fail(name, "failed")


def sql(statements):
    run(["mariadb", MY_CNF, "-e", statements])


def start(*names):
    for name in names:
        if pid(name):
            continue
        if name in PORT and port_open(PORT[name]):
            sys.exit(f"lab: port {PORT[name]} for {name} is taken by another program")
        process = spawn(SERVICES[name], name, start_new_session=True).pid
        (RUN / f"{name}.pid").write_text(f"{process} {stat(process)[19]}")


def stop(*names):
    """Only the database holds anything worth a clean shutdown."""
    leaders = {name: leader for name in names if (leader := pid(name))}
    for name, leader in leaders.items():
        os.killpg(leader, signal.SIGTERM if name == "mariadb" else signal.SIGKILL)
    for name, leader in leaders.items():
        while members(leader):
            time.sleep(0.05)
        deadline = time.monotonic() + 5  # its threads hold the port a moment longer
        while name in PORT and port_open(PORT[name]) and time.monotonic() < deadline:
            time.sleep(0.05)
        (RUN / f"{name}.pid").unlink()


def request(name, method, path, headers, body=None):
    headers = {"Accept": "application/json", "Content-Type": "application/json", **headers}
    headers["Client-ID"] = "0" * 32  # Zaqar answers nobody without one
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", PORT[name], timeout=60)) as connection:
        connection.request(method, path, body and json.dumps(body), headers)
        response = connection.getresponse()
        if response.status >= 300:
            raise OSError(response.status)
        return response.headers, json.loads(response.read() or "null")


def login():
    """The administrator's request headers and project id."""
    admin = {"name": "admin", "domain": {"id": "default"}}
    identity = {"methods": ["password"], "password": {"user": {**admin, "password": "lab"}}}
    auth = {"identity": identity, "scope": {"project": admin}}
    headers, body = request("keystone", "POST", "/v3/auth/tokens", {}, {"auth": auth})
    return dict.fromkeys(("X-Auth-Token", "X-Subject-Token"), headers["X-Subject-Token"]), body["token"][
        "project"
    ]["id"]


def answers(name):
    """APIs get a real request, which also loads their policy rules: parallel first requests race to do so."""
    if name not in PROBE:
        return name not in PORT or port_open(PORT[name])
    try:
        token, project = login()
        request(name, "GET", PROBE[name].format(project), token)
    except OSError:
        return False
    return True


def wait(*names):
    deadline = time.monotonic() + 300
    queues = [QUEUE[name] for name in names if name in QUEUE]
    probe = queues and spawn(
        [BIN / "python", HERE / "py/lab_listening.py", PORT["rabbitmq"], *queues], "lab_listening"
    )
    try:
        for name in names:
            while not (probe.poll() == 0 if name in QUEUE else answers(name)):
                for other in names:
                    if not pid(other):
                        fail(other, "exited")
                if probe and probe.returncode:
                    fail("lab_listening", "failed")
                if time.monotonic() > deadline:
                    fail(name, "did not become ready")
                time.sleep(0.1)
    finally:
        if probe:
            probe.kill()


def as_root(*command, check=True):
    subprocess.run([*(["sudo"] if os.getuid() else []), *command], check=check)


def apt(*words, check=True):
    as_root("env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qy", *words, check=check)


def install_debian(packages):
    """`packages` maps each name to a file that it installs."""
    missing = [package for package, path in packages.items() if not os.path.exists(path)]
    if missing:
        apt("update", check=False)
        apt("-oDPkg::Lock::Timeout=600", "install", "--no-install-recommends", *missing)
