"""Template edits, outside changes, faults and kills in any order. One clean run must always mend it all."""

import random
from contextlib import suppress

import pytest

from hotplate import OperationError
from tests.safety.killing import run_until
from tests.safety.stacks import BASE, Checkpoint, census, differences, resources, shape
from tests.safety.test_faults import FAULTS
from tests.support.world import actions

EDITS = {
    "role": ["web", "api"],
    "ports": [(22,), (80, 443), ()],
    "note": ["first", "second"],
    "flavor": ["m1.tiny", "wide"],
    "script": ["one", "two", "three"],
    "cidr": ["10.9.0.0/24", "10.8.0.0/24"],
    "disk_on": ["worker", "web"],
    "address_on": ["port", "spare"],
    "worker": [True, False],
    "members": [0, 1, 3],
}
PATHS = ["", "servers", "action", "ports", "volume", "routers", "floatingips", "security-group", "subnets"]


class Story:
    """Each step is a method. `told` is what a failure shows."""

    def __init__(self, world, seed):
        self.world, self.chance, self.stack = world, random.Random(seed), world.stack()
        self.settings, self.told = dict(BASE), [f"seed {seed}"]
        # Someone else's, under a name that the stack uses too.
        self.bystander = world.api.post("network", "networks", {"network": {"name": "net"}})["network"]["id"]
        # With the same disk, since none can shrink.
        world.admin.post(
            "compute", "flavors", {"flavor": {"name": "wide", "ram": 1024, "vcpus": 2, "disk": 1}}
        )
        self.blank = Checkpoint(world)
        self.data = set()  # the volume, which nothing but a destroy may take

    def file(self):
        disk_on = self.settings["disk_on"] if self.settings["worker"] else "web"
        return self.world.template(resources(**{**self.settings, "disk_on": disk_on}))

    def apply(self):
        self.stack.apply(self.file(), allow_data_loss=True)

    def some_run(self):
        if self.chance.random() < 0.2:
            self.data = set()
            return "destroy", self.stack.destroy
        return "apply", self.apply

    def edit(self):
        names = self.chance.sample(sorted(EDITS), self.chance.randint(1, 3))
        self.settings |= (changes := {name: self.chance.choice(EDITS[name]) for name in names})
        return changes

    def kill(self):
        name, work = self.some_run()
        labels, killed = run_until(self.world, work, self.chance.randrange(30, 160), may_fail=True)
        return name, labels[-1] if killed else "it ended first"

    def fault(self):
        kind = self.chance.choice([*FAULTS, "refusal", "no valid host"])
        method, path = self.chance.choice(["POST", "POST", "PUT", "DELETE", "GET"]), self.chance.choice(PATHS)
        if kind == "no valid host":
            self.world.sandbox.fail_server()
        else:
            times = self.chance.choice([1, 1, 2, 7])
            self.world.sandbox.fail(
                method, f"^(?!.*tokens).*{path}", times=times, **FAULTS.get(kind, {"status": 400})
            )
        name, work = self.some_run()
        with suppress(OperationError):
            work()
        self.world.sandbox.clear_faults()
        return name, kind, method, path

    def meddle(self):
        self.world.sandbox.settle()
        found = sorted((entry, key) for key, entry in census(self.world).items() if key != self.bystander)
        requests = [
            (entry[:2], request) for entry, key in found for request in _meddlings(entry[0], entry[1], key)
        ]
        if not requests:
            return None
        what, (method, service, path, body) = self.chance.choice(requests)
        return what, method, body, self.world.api.request(method, service, path, json=body).status_code

    def mend(self):
        world = self.world
        self.apply()
        assert actions(self.stack.plan(self.file())) == {}
        found = census(world)
        assert self.data | {self.bystander} <= found.keys()
        self.data = {key for key, entry in found.items() if entry[0] == "volume"}
        now = Checkpoint(world)
        self.blank.restore()
        self.apply()
        assert differences(shape(found), shape(census(world))) == {}
        now.restore()

    def tell(self, length):
        steps = [self.edit, self.edit, self.kill, self.kill, self.fault, self.fault, self.meddle, self.mend]
        try:
            for step in [*(self.chance.choice(steps) for _ in range(length)), self.mend]:
                self.told.append(step.__name__)
                self.told[-1] += f" {step() or ''}"
            self.told.append("destroy")
            self.stack.destroy()
            assert list(census(self.world)) == [self.bystander]
        except (OperationError, AssertionError) as error:
            pytest.fail("\n".join([*self.told, str(error)]))


def _meddlings(kind, name, key):
    if kind == "server":
        yield "DELETE", "compute", f"servers/{key}", None
        yield "PUT", "compute", f"servers/{key}", {"server": {"name": "renamed"}}
    elif kind == "floatingips":
        yield "DELETE", "network", f"floatingips/{key}", None
        yield "PUT", "network", f"floatingips/{key}", {"floatingip": {"port_id": None}}
    elif kind == "ports" and name:
        yield "DELETE", "network", f"ports/{key}", None
    elif kind == "networks":
        yield "PUT", "network", f"networks/{key}", {"network": {"name": "renamed"}}
    elif kind == "security-groups" and name == "firewall":
        rule = {"security_group_id": key, "direction": "ingress", "protocol": "udp"}
        yield "POST", "network", "security-group-rules", {"security_group_rule": rule}


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.exhaustive) for seed in range(1, 60))]
)
def test_any_story_ends_with_each_object_exactly_once(sandbox_world, seed):
    Story(sandbox_world, seed).tell(12)
