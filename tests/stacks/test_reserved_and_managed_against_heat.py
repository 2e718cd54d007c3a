"""Blazar, Trove and Zun: what real Heat makes of a template, and what Hotplate does."""

import pytest

from hotplate.hot import type_index
from tests.pairs import census
from tests.services.blazar.helpers import HOSTS, ROOM, lease
from tests.services.trove.helpers import databases, inside, instance, user
from tests.services.zun.helpers import NETWORK, container
from tests.stacks.heat import template
from tests.support.world import actions, attr, ids, ref, resource

FILTERS = dict.fromkeys(("hypervisor_properties", "resource_properties"), "")
AFTER = {"depends_on": "subnet"}
# Each with where it is, and the attributes that both give alike.
CASES = {
    "OS::Blazar::Lease": (
        {"it": lease(reservations=[{**HOSTS, **FILTERS}, {**ROOM, "resource_properties": ""}])},
        ("blazar", "leases"),
        ("name", "start_date", "end_date", "status", "degraded", "project_id", "user_id"),
    ),
    "OS::Trove::Instance": (
        {
            **NETWORK,
            "it": instance(
                name="books",
                datastore_type="mysql",
                datastore_version="8.0",
                databases=databases("shop"),
                users=[user("shop")],
                networks=[{"network": ref("net")}],
            )
            | AFTER,
        },
        ("trove", "instances"),
        ("href",),
    ),
    "OS::Zun::Container": (
        {
            **NETWORK,
            "group": resource("Neutron::SecurityGroup"),
            "it": container(
                name="web",
                hostname="web",
                command="nginx -g 'daemon off;'",
                environment={"A": "1"},
                labels={"b": "2"},
                memory=256,
                restart_policy="always",
                security_groups=[ref("group")],
            )
            | AFTER,
        },
        ("zun", "containers"),
        ("name",),
    ),
}
OURS = ("hotplate_stack", "hotplate_marker")


@pytest.mark.real
def test_each_property_and_attribute_of_heats_is_ours(lab_world):
    def missing(heats, shape):
        for name, schema in heats.items():
            if name not in shape.fields:
                yield name
            elif inner := schema.get("schema", {}).get("*", {}).get("schema"):
                yield from missing(inner, shape.fields[name].spec.item.shape)

    for name in CASES:
        heats, ours = lab_world.api.get("heat", f"resource_types/{name}"), type_index.find_type(name)
        assert list(missing(heats["properties"], ours)) == [], name
        assert heats["attributes"].keys() <= ours.attributes.keys(), name


@pytest.mark.exhaustive
@pytest.mark.parametrize("case", CASES)
def test_heats_stack_is_adopted_and_then_made_alike(lab_world, in_heat, case):
    world, (resources, (service, path), attributes) = lab_world, CASES[case]
    if service == "blazar":  # Heat lists Blazar's hosts, which a member may not
        world.api, world.cloud = world.admin, world.admin_cloud
    outputs = {name: {"value": attr("it", name)} for name in attributes}

    def look(known, values):
        body = world.api.one(service, f"{path}/{known['it']}")
        body |= inside(world.api, known["it"]) if service == "trove" else {}
        body["labels"] = {key: value for key, value in body.get("labels", {}).items() if key not in OURS}
        found = [
            {**body, "id": known["it"], "service_status_updated": None},
            {"id": "outputs", "name": "outputs", **values},
        ]
        return census.comparable({"subnets": [], "objects": found}, known, "")

    heat, stack = in_heat(template(resources, outputs=outputs)), world.stack("new")
    made = {address: heat.id_of(address) for address in resources}
    original = look(made, heat.outputs())
    ran = world.cli("adopt", "new", "--from-heat", "old", "--yes", "--os-cloud", world.cloud)
    assert ran.code == 0, ran.out + ran.err
    file = world.template(resources, outputs=outputs)
    assert actions(stack.apply(file)) == {} and ids(stack) == made
    ran = world.cli("release", "old", "--yes", "--os-cloud", world.cloud)
    assert ran.code == 0, ran.out + ran.err
    assert look(made, stack.outputs()) == original
    stack.destroy()
    stack.apply(file)
    census.assert_same(original, look(ids(stack), stack.outputs()))
    stack.destroy()
    assert world.leftovers() == []
