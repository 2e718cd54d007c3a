"""A project that was built with the `openstack` command, through years of use in two minutes."""

import subprocess

import pytest
import yaml

from tests.pairs import census
from tests.services.nova.helpers import history, servers
from tests.stacks.capture.helpers import captured, id_of, ids_in, look, take_over
from tests.support.api import eventually
from tests.support.world import LAB_DIR, World, actions, ids

BY_HAND = """
network create shop
subnet create shop-subnet --network shop --subnet-range 10.7.0.0/24 --dns-nameserver 192.0.2.53
network create backend
subnet create backend-subnet --network backend --subnet-range 10.8.0.0/24
router create edge --external-gateway public
router add subnet edge shop-subnet
router add subnet edge backend-subnet
security group create http
security group rule create http --protocol tcp --dst-port 80
security group create sql
security group rule create sql --protocol tcp --dst-port 5432 --remote-group http
port create db-port --network backend --security-group sql
server create db --flavor m1.tiny --image cirros --boot-from-volume 1 --port db-port
volume create uploads --size 1
server create web --flavor m1.tiny --image cirros --nic net-id={shop},v4-fixed-ip=10.7.0.10 --security-group http
loadbalancer create --name front --vip-subnet-id shop-subnet
server add volume web uploads
floating ip create public --port db-port
floating ip create public --port {web_port}
loadbalancer listener create front --name front-http --protocol HTTP --protocol-port 80
loadbalancer pool create --name front-pool --listener front-http --protocol HTTP --lb-algorithm ROUND_ROBIN
loadbalancer member create front-pool --address 10.7.0.10 --protocol-port 80
floating ip create public --port {front_port}
"""
DATABASE = ("db", "db_port", "db_port_floating_ip", "db_volume")
# The command takes seconds to start, so one process runs all the lines.
SHELL = """
import shlex, sys
from openstackclient.shell import main
for line in sys.stdin:
    print("\\n=", main(shlex.split(line)), flush=True)
"""


class Blanks(dict):
    """The ids that a person would have copied from an earlier answer."""

    def __init__(self, world):
        self.world = world

    def __missing__(self, key):
        api = self.world.api
        if key == "web_port":
            return api.list("network", "ports", device_id=id_of(self.world, "compute", "servers", "web"))[0][
                "id"
            ]
        if key == "front_port":
            return api.list("load-balancer", "lbaas/loadbalancers")[0]["vip_port_id"]
        return id_of(self.world, "network", "networks", key)


def wait_until_settled(world):
    """As `--wait` would, but that sleeps for seconds at a time."""

    def statuses():
        yield from (
            each["provisioning_status"] for each in world.api.list("load-balancer", "lbaas/loadbalancers")
        )
        yield from (each["status"] for each in (*servers(world), *world.api.list("volume", "volumes/detail")))

    eventually(lambda: set(statuses()) <= {"ACTIVE", "available", "in-use"})


def build_by_hand(world):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([LAB_DIR / "bin/lab-python", "-c", SHELL], text=True, **pipes) as shell:
        for line in BY_HAND.strip().splitlines():
            if line.startswith("loadbalancer"):
                wait_until_settled(world)
            print(line.format_map(Blanks(world)), file=shell.stdin, flush=True)
            said = [shell.stdout.readline()]
            while said[-1] and not said[-1].startswith("= "):
                said.append(shell.stdout.readline())
            assert said[-1] == "= 0\n", line + "".join(said)
    wait_until_settled(world)


def only(template, addresses, known):
    """Some of a template's resources, with the ids of the others."""

    def rewrite(value):
        if isinstance(value, list):
            return [rewrite(item) for item in value]
        if not isinstance(value, dict):
            return value
        if "get_resource" in value and value["get_resource"] not in addresses:
            return known[value["get_resource"]]
        rest = (
            {"depends_on": [each for each in value["depends_on"] if each in addresses]}
            if "depends_on" in value
            else {}
        )
        return {key: rewrite(item) for key, item in value.items()} | rest

    return {
        **template,
        "resources": {address: rewrite(template["resources"][address]) for address in addresses},
    }


@pytest.fixture
def second(lab_world):
    (folder := lab_world.folder / "second").mkdir()
    made = World(folder)
    made.cloud = lab_world.add_cloud("second", made.api.auth)
    yield made
    made.close()


@pytest.mark.exhaustive
def test_a_project_is_captured_copied_split_renamed_and_reverted_and_no_server_restarts(lab_world, second):
    world = lab_world

    def written(name, document):
        (world.folder / name).write_text(yaml.safe_dump(document))
        return world.folder / name

    def run(*arguments):
        ran = world.cli(*arguments)
        assert ran.code == 0, ran.out + ran.err

    def lives():
        return {each["id"]: (each["status"], history(world, each["id"])) for each in servers(world)}

    build_by_hand(world)
    data = world.stack("data")  # first, so that it is the first to be cleaned up
    before = lives()
    assert [status for status, _ in before.values()] == ["ACTIVE"] * 2

    made, template = captured(world)
    print(text := made.template.read_text())
    known, original = ids_in(made), look(world, ids_in(made), text)
    shop = take_over(world, made, "shop")
    preview = {"stack_name": "preview", "template": text}
    assert len(world.api.post("heat", "stacks/preview", preview)["stack"]["resources"]) == len(known)

    copy = second.stack("shop")
    copy.apply(made.template)
    census.assert_same(
        *(
            [line for line in lines if not line.startswith("volumes db_volume: name")]
            for lines in (original, look(second, ids(copy), text))
        )
    )

    for address in DATABASE:
        run("move", "shop", address, "--to", "data", "--yes")
    rest = only(template, [address for address in known if address not in DATABASE], known)
    assert actions(data.apply(written("data.yaml", only(template, DATABASE, known)))) == {}
    assert actions(shop.apply(written("shop.yaml", rest))) == {}
    assert ids(data).keys() == set(DATABASE) and {**ids(shop), **ids(data)} == known

    renamed = yaml.safe_load(yaml.safe_dump(rest).replace("get_resource: web\n", "get_resource: app\n"))
    renamed["resources"]["app"] = renamed["resources"].pop("web")
    renamed["resources"]["front"]["depends_on"] = ["app"]
    files = {"environments": [written("moved.yaml", {"hotplate": {"moved": {"web": "app"}}})]}
    assert actions(shop.apply(written("shop.yaml", renamed), **files)) == {"web": "move"}
    assert ids(shop)["app"] == known["web"]

    renamed["resources"]["app"]["properties"]["metadata"] = {"release": "2"}
    renamed["resources"]["http"]["properties"]["rules"].append({"protocol": "icmp"})
    assert actions(shop.apply(written("shop.yaml", renamed), **files)) == {"app": "update", "http": "update"}
    assert look(world, known, text) != original
    run("apply", "shop", "--revert", "--yes")

    census.assert_same(original, look(world, known, text))
    assert actions(shop.plan()) == actions(data.plan()) == {}
    assert lives() == before
