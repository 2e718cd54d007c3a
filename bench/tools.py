"""Each tool that is compared, driven through the four phases of a job.

After every phase the cloud itself is asked whether the work was really done.
"""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

import openstack.config

from bench import floor, peers, workloads
from bench.measure import HOTPLATE

PHASES = ("create", "no-change", "one-change", "destroy")


class Run:
    jobs = tuple(workloads.CLOUD)
    unfair = ()  # the (job, phase) pairs that it goes through, but is not compared in

    def __init__(self, job, size, folder):
        self.job, self.size, self.folder = job, size, Path(folder)
        self.prefix = "b" + uuid.uuid4().hex[:6]
        self.rest = self.connect()

    def connect(self):
        return floor.Rest(openstack.config.OpenStackConfig().get_one(workloads.CLOUD[self.job]))

    def shape(self, phase):
        return self.job, self.prefix, self.size, int(phase == "one-change")

    def write(self, name, data):
        (self.folder / name).write_text(json.dumps(data))
        return name

    def shell(self, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            timeout=1800,
            env=os.environ | {"OS_CLOUD": workloads.CLOUD[self.job], "CHECKPOINT_DISABLE": "1"},
        )
        if done.returncode:
            sys.exit(f"{command[0]} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")

    def verify(self, phase):
        kind, field = ("flavors", "extra_specs") if self.job == "catalog" else ("servers", "metadata")
        ours = [
            item
            for item in self.rest("compute", "GET", f"/{kind}/detail")[kind]
            if item["name"].startswith(self.prefix) and item.get("status", "ACTIVE") == "ACTIVE"
        ]
        found = len(ours), sum(item[field].get("rev") == "r1" for item in ours)
        wanted = 0 if phase == "destroy" else self.size, int(phase == "one-change")
        if found != wanted:
            sys.exit(f"after {phase}: (ready, changed) {kind} is {found}, not {wanted}")
        if self.job == "web":
            self.verify_web(phase, ours)

    def verify_web(self, phase, servers):
        if not all(server["os-extended-volumes:volumes_attached"] for server in servers):
            sys.exit(f"after {phase}: a server has no volume")
        balancers = self.rest("load-balancer", "GET", f"/loadbalancers?name={self.prefix}")["loadbalancers"]
        members = {
            member["address"]
            for balancer in balancers
            for pool in balancer["pools"]
            for member in self.rest("load-balancer", "GET", f"/pools/{pool['id']}/members")["members"]
            if member["provisioning_status"] == "ACTIVE"
        }
        addresses = {server["addresses"][self.prefix][0]["addr"] for server in servers}
        if members != addresses or len(balancers) != (phase != "destroy"):
            sys.exit(f"after {phase}: {len(balancers)} balancers have the members {members}, not {addresses}")


class Floor(Run):
    """Runs in this process, so it pays for a login but not for starting Python."""

    def step(self, phase):
        if phase == "create":
            self.work = floor.JOBS[self.job](self.prefix, self.size)
        verb = {"no-change": "read", "one-change": "change"}.get(phase, phase)
        getattr(self.work, verb)(self.connect())


class Heat(Run):
    """Driven over REST and polled twice a second. Unlike the others, its updates do not read the cloud."""

    def step(self, phase):
        rest = self.connect()
        rest.roots["heat"] = rest.session.get_endpoint(service_type="orchestration", interface="public")
        body = {"template": workloads.hot(*self.shape(phase))}
        if phase == "create":
            stack = rest("heat", "POST", "/stacks", {"stack_name": self.prefix, **body})["stack"]
            self.path, self.stamp = f"/stacks/{self.prefix}/{stack['id']}", None
        elif phase == "destroy":
            rest("heat", "DELETE", self.path)
        else:
            rest("heat", "PUT", self.path, body)
        action = {"create": "CREATE", "destroy": "DELETE"}.get(phase, "UPDATE")
        for _ in range(3600):
            time.sleep(0.5)
            stack = rest("heat", "GET", self.path + "?resolve_outputs=false")["stack"]
            if stack["stack_status"].endswith("FAILED"):
                sys.exit(f"heat failed: {stack['stack_status_reason']}")
            fresh = action != "UPDATE" or stack["updated_time"] != self.stamp
            if fresh and stack["stack_status"] == action + "_COMPLETE":
                self.stamp = stack["updated_time"]
                return
        sys.exit("heat did not finish")


class Tofu(Run):
    jobs = ("fleet", "catalog")
    # The only provider that can be installed sleeps for fixed times there, which recent ones do not.
    unfair = (("fleet", "create"), ("fleet", "destroy"))

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.public = self.rest("network", "GET", "/networks?name=public")["networks"][0]["id"]
        self.write("main.tf.json", workloads.tofu(*self.shape("create"), self.public))
        self.shell(peers.tofu(), "init", "-plugin-dir", str(peers.tofu_plugins()))

    def step(self, phase):
        if phase != "destroy":
            self.write("main.tf.json", workloads.tofu(*self.shape(phase), self.public))
        self.shell(peers.tofu(), "destroy" if phase == "destroy" else "apply", "-auto-approve", "-no-color")


class Ansible(Run):
    jobs = ("fleet", "catalog")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        peers.ansible()  # installed before the clock starts

    def step(self, phase):
        play = workloads.ansible(*self.shape(phase), "absent" if phase == "destroy" else "present")
        self.shell(
            peers.ansible() / "ansible-playbook",
            self.write("play.yaml", play),
            "-e",
            f"ansible_python_interpreter={peers.ansible()}/python",
        )


class Hotplate(Run):
    def step(self, phase):
        common = "--os-cloud", workloads.CLOUD[self.job], "--state", "state.db", "--yes"
        if phase == "destroy":
            self.shell(HOTPLATE, "destroy", self.prefix, *common)
        else:
            template = self.write("stack.yaml", workloads.hot(*self.shape(phase)))
            self.shell(HOTPLATE, "apply", self.prefix, "-t", template, *common)


TOOLS = {tool.__name__.lower(): tool for tool in Run.__subclasses__()}
