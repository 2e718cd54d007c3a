"""Each cell of the table in docs/clouds.md. What a row serves is one stack, and what it refuses another."""

import re

import pytest

import hotplate
from tests.dialects.helpers import is_explained, writes
from tests.services.neutron.helpers import SUBNET, balanced
from tests.support.web import image_url
from tests.support.world import ROOT, attr, ids, ref, resource

NETWORKS = [{"subnet": ref("subnet")}]
DISK = [{"image": "cirros", "volume_size": 1, "delete_on_termination": True}]
ROUTER = {
    "router": resource("Neutron::Router", external_gateway_info={"network": "public"}),
    "interface": resource("Neutron::RouterInterface", router=ref("router"), subnet=ref("subnet")),
}
# Each column's resources. The first stands for it: that is the one that must exist, or be refused.
COLUMNS = {
    "Ports": {"port": resource("Neutron::Port", network=ref("net"), allowed_address_pairs=[])},
    "Floating IPs": {"address": resource("Neutron::FloatingIP", floating_network="public"), **ROUTER},
    "Security groups": {"group": resource("Neutron::SecurityGroup", rules=[{"protocol": "icmp"}])},
    "Servers from images": {
        "server": resource(
            "Nova::Server", image="cirros", flavor="m1.tiny", networks=NETWORKS, metadata={"a": "b"}
        ),
        "its_address": resource("Heat::Value", value=attr("server", "first_address")),
    },
    "Servers from volumes": {
        "booted": resource("Nova::Server", flavor="m1.tiny", networks=NETWORKS, block_device_mapping_v2=DISK),
    },
    "Volumes": {"volume": resource("Cinder::Volume", size=1)},
    "Images": {
        "image": resource(
            "Glance::WebImage",
            name="{unique}",
            location=image_url(),
            disk_format="qcow2",
            container_format="bare",
        )
    },
    "Load balancers": balanced(),
    "Containers": {"container": resource("Swift::Container")},
}
PLACES = {
    "port": ("network", "ports"),
    "address": ("network", "floatingips"),
    "group": ("network", "security-groups"),
    "server": ("compute", "servers"),
    "booted": ("compute", "servers"),
    "volume": ("volume", "volumes"),
    "image": ("image", "images"),
    "balancer": ("load-balancer", "lbaas/loadbalancers"),
}


def table():
    text = (ROOT / "docs/clouds.md").read_text()
    head, _, *rows = re.search(r"^\| Kind of cloud .*?\n\n", text, re.M | re.S)[0].strip().splitlines()
    _, _, *columns = cells(head)
    assert columns == list(COLUMNS)
    for _, dialects, *answers in map(cells, rows):
        assert set(answers) <= {"yes", "no"}
        for dialect in re.findall("`(.+?)`", dialects):
            yield dialect, {column: answer == "yes" for column, answer in zip(columns, answers, strict=True)}


def cells(row):
    return [cell.strip() for cell in row.strip("|").split("|")]


TABLE = dict(table())


def check(world, dialects):
    world.behave_as(*dialects)
    served = [column for column in COLUMNS if all(TABLE[dialect][column] for dialect in dialects)]
    stack = world.stack()

    def template(columns):
        parts = {name: part for column in columns for name, part in COLUMNS[column].items()}
        return world.template({**SUBNET, **parts})

    if len(served) < len(COLUMNS):
        world.requests()
        with pytest.raises(hotplate.HotplateError) as caught:
            stack.apply(template(COLUMNS))
        assert writes(world) == []
        assert all(is_explained(dialects, problem.message) for problem in caught.value.problems), caught.value
        refused = {problem.address for problem in caught.value.problems}
        assert [column for column, parts in COLUMNS.items() if next(iter(parts)) not in refused] == served

    stack.apply(template(served))
    made = ids(stack)
    for name in (next(iter(COLUMNS[column])) for column in served):
        if name == "container":
            assert world.api.request("HEAD", "swift", made[name]).ok
        else:
            assert world.api.one(PLACES[name][0], f"{PLACES[name][1]}/{made[name]}")
    assert stack.plan(template(served)).empty
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.parametrize("dialect", TABLE)
def test_a_row(sandbox_world, dialect):
    check(sandbox_world, [dialect])


@pytest.mark.real
@pytest.mark.parametrize(
    "dialects",
    [
        "rocky provider-networks no-security-groups small-pages unified-limits cinder-403 no-swift",
        "volume-flavors rounded-sizes strict-policy no-octavia swift-404",
    ],
)
def test_several_rows_at_once_on_the_lab(lab_world, dialects):
    check(lab_world, dialects.split())


@pytest.mark.exhaustive
@pytest.mark.parametrize("dialect", TABLE)
def test_a_row_on_the_lab(lab_world, dialect):
    check(lab_world, [dialect])
