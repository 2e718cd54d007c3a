"""The two servers of Heat's API that are compared, and the one client that drives both."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from urllib.parse import urlsplit

import openstack
import psutil
import requests
from keystoneauth1.exceptions import ConnectionError as Unreachable

from bench.measure import HOTPLATE, LAB_DIR
from tests.support.sshd import free_port


class Running:
    """A server that is there already. It is whatever listens at `url`, and the lab's services `beside` it."""

    def __init__(self, url, *beside):
        self.url, port = url.rstrip("/"), urlsplit(url).port
        sockets = psutil.net_connections("tcp")
        listeners = [each.pid for each in sockets if each.status == "LISTEN" and each.laddr.port == port]
        if not listeners:
            sys.exit(f"nothing listens at {url}")
        self.pids = listeners + [int((LAB_DIR / f"run/{name}.pid").read_text().split()[0]) for name in beside]


class Served:
    """`hotplate serve` as a process of its own, on the cloud and the state that the environment names."""

    def __init__(self, folder, *options):
        address = f"127.0.0.1:{free_port()}"
        self.url, self.log = f"http://{address}", folder / f"serve-{address}.log"
        self.command = [
            HOTPLATE,
            "serve",
            "--os-cloud",
            os.environ["OS_CLOUD"],
            "--listen",
            address,
            *options,
        ]

    pids = property(lambda self: [self.process.pid])

    def start(self):
        with open(self.log, "a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            self.process = subprocess.Popen(self.command, start_new_session=True, **streams)
        for _ in range(1200):
            with contextlib.suppress(requests.ConnectionError):
                if requests.get(f"{self.url}/healthz", timeout=60).ok:
                    return
            if self.process.poll() is not None:
                break
            time.sleep(0.1)
        self.kill()
        sys.exit(f"hotplate serve did not start:\n{self.log.read_text()[-2000:]}")

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.kill()
        if failure:
            print(f"the log of {self.url} ends:\n{self.log.read_text()[-2000:]}")


def mebibytes(server):
    """The PSS of all its processes, so that a page which several share counts once."""
    leaders, total = [psutil.Process(pid) for pid in server.pids], 0
    for process in {each for leader in leaders for each in (leader, *leader.children(recursive=True))}:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


@contextlib.contextmanager
def watching_memory(server):
    """Gives a list that gains a reading twice a second."""
    readings, done = [mebibytes(server)], threading.Event()

    def watch():
        while not done.wait(0.5):
            readings.append(mebibytes(server))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield readings
    finally:
        done.set()
        watcher.join()
        readings.append(mebibytes(server))


class Client:
    """openstacksdk, as the project's member. A request that finds one server dead or too busy goes to the next."""

    def __init__(self, world, servers, patience):
        self.patience, self.repeats, self.proxies = patience, 0, []
        for server in servers:
            override = f"{server.url}/v1/{world.project_id}"
            cloud = openstack.connect(
                world.cloud, orchestration_endpoint_override=override, api_timeout=patience
            )
            self.proxies.append(cloud.orchestration)

    def call(self, method, path, body=None, *, turn=0, already=None):
        """`already` is the status which, at a later try, says that an earlier one got through."""
        deadline, tries = time.monotonic() + self.patience, 0
        while time.monotonic() < deadline:
            with contextlib.suppress(Unreachable):
                reply = self.proxies[(turn + tries) % len(self.proxies)].request(path, method, json=body)
                if reply.ok or (tries and reply.status_code == already):
                    return reply.json() if reply.content.startswith(b"{") else None
                if reply.status_code not in (429, 503):
                    sys.exit(f"{method} {path}: {reply.status_code} {reply.text[:1000]}")
            self.repeats, tries = self.repeats + 1, tries + 1
            time.sleep(0.5)
        sys.exit(f"{method} {path}: no server took it")

    def create(self, name, template, turn=0):
        self.call("POST", "/stacks", {"stack_name": name, "template": template}, turn=turn, already=409)

    def stacks(self):
        found, path = [], "/stacks"
        while path:
            page = self.call("GET", path)
            found += page["stacks"]
            path = next((link["href"] for link in page.get("links", ()) if link["rel"] == "next"), None)
        return [
            stack for stack in found if stack["stack_status"] != "DELETE_COMPLETE"
        ]  # Heat lists it briefly

    def settled(self, pause, action=""):
        """The project's stacks, once each has ended `action` or patience has run out."""
        deadline = time.monotonic() + self.patience
        while True:
            time.sleep(pause)
            stacks = self.stacks()
            if time.monotonic() > deadline or all(has_ended(stack, action) for stack in stacks):
                return stacks

    def complete(self, pause, action, count):
        stacks = self.settled(pause, action)
        for stack in stacks:
            if stack["stack_status"] != f"{action}_COMPLETE":
                sys.exit(f"{stack['stack_name']} is {stack['stack_status']}: {stack['stack_status_reason']}")
        if len(stacks) != count:
            sys.exit(f"after {action}, there are {len(stacks)} stacks, not {count}")
        return stacks

    def delete_all(self):
        for turn, stack in enumerate(self.stacks()):
            self.call("DELETE", path_of(stack), turn=turn)
        self.complete(1, "DELETE", 0)


def has_ended(stack, action=""):
    return stack["stack_status"].startswith(action) and not stack["stack_status"].endswith("IN_PROGRESS")


def path_of(stack):
    return f"/stacks/{stack['stack_name']}/{stack['id']}"
