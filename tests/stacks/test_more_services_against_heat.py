"""Octavia's policies and offers, Manila and Magnum: what real Heat makes of a template, and what Hotplate does."""

import re

import pytest

from hotplate.hot import type_index
from tests.pairs import census
from tests.services.magnum.helpers import IMAGE, cluster, cluster_template
from tests.services.manila.helpers import SERVED, rule, share
from tests.services.neutron.helpers import SUBNET, balanced
from tests.stacks.heat import template
from tests.support.world import actions, attr, ids, ref, resource

POLICY = {
    "listener": ref("listener"),
    "action": "REDIRECT_TO_POOL",
    "redirect_pool": ref("pool"),
    "position": 1,
}
AMPHORA = {"name": "{unique}", "provider_name": "amphora"}
CASES = {
    "shares": {
        **SERVED,
        "directory": resource(
            "Manila::SecurityService", name="d", type="ldap", user="u", password="swordfish"
        ),
        "storage": resource(
            "Manila::ShareNetwork",
            name="n",
            neutron_subnet=ref("subnet"),
            security_services=[ref("directory")],
        ),
        "files": share(name="f", metadata={"a": "1"}, access_rules=[rule("192.0.2.0/24")]),
    },
    "clusters": {**IMAGE, "settings": cluster_template(name="t", labels={"a": "1"}), "it": cluster(name="c")},
    "policies": {
        **SUBNET,
        **balanced(),
        "policy": resource("Octavia::L7Policy", name="p", **POLICY),
        "rule": resource(
            "Octavia::L7Rule", l7policy=ref("policy"), type="PATH", compare_type="REGEX", value="a"
        ),
    },
    "offers": {
        "type": resource(
            "Manila::ShareType",
            name="{unique}",
            is_public=False,
            driver_handles_share_servers=True,
            extra_specs={"a": "1"},
        ),
        "profile": resource("Octavia::FlavorProfile", flavor_data="{}", **AMPHORA),
        "flavor": resource("Octavia::Flavor", name="{unique}", flavor_profile=ref("profile")),
        "place": resource("Octavia::AvailabilityZoneProfile", availability_zone_data="{}", **AMPHORA),
        "zone": resource(
            "Octavia::AvailabilityZone", name="{unique}", availability_zone_profile=ref("place")
        ),
    },
}
PATHS = {
    "Manila::Share": ("manila", "shares/{}"),
    "Manila::ShareNetwork": ("manila", "share-networks/{}"),
    "Manila::SecurityService": ("manila", "security-services/{}"),
    "Manila::ShareType": ("manila", "types/{}"),
    "Magnum::Cluster": ("magnum", "clusters/{}"),
    "Magnum::ClusterTemplate": ("magnum", "clustertemplates/{}"),
    "Octavia::L7Policy": ("load-balancer", "lbaas/l7policies/{}"),
    "Octavia::L7Rule": ("load-balancer", "lbaas/l7policies/{policy}/rules/{}"),
    **{
        f"Octavia::{name}": ("load-balancer", f"lbaas/{name.lower()}s/{{}}")
        for name in ("Flavor", "FlavorProfile", "AvailabilityZone", "AvailabilityZoneProfile")
    },
}
# Where markers ride, and the flavors, which Heat sends by name.
OURS = (
    "description",
    "tags",
    "hotplate_stack",
    "hotplate_marker",
    "labels_added",
    "flavor_id",
    "master_flavor_id",
)
# Heat fails on two that a member does not see, gives null for the third, and keeps `rules` from before any.
UNLIKE = ("host", "share_server_id", "availability_zone_profile_id", "rules", "created_at", "show")


@pytest.mark.real
def test_each_property_and_attribute_of_heats_is_ours(lab_world):
    for name in PATHS:
        heats, ours = (
            lab_world.admin.get("heat", f"resource_types/OS::{name}"),
            type_index.find_type(f"OS::{name}"),
        )
        assert heats["properties"].keys() <= ours.fields.keys(), name
        assert heats["attributes"].keys() <= ours.attributes.keys(), name


def without_ours(body):
    return (
        {key: without_ours(value) for key, value in body.items() if key not in OURS}
        if isinstance(body, dict)
        else body
    )


@pytest.mark.parametrize("case", [pytest.param(case, marks=pytest.mark.exhaustive) for case in CASES])
def test_heats_stack_is_adopted_and_then_made_alike(lab_world, in_heat, case):
    world, resources = lab_world, CASES[case]
    if case == "offers":
        world.api, world.cloud = world.admin, world.admin_cloud
    subjects = {address: each["type"] for address, each in resources.items() if each["type"][4:] in PATHS}
    outputs = {
        f"{address}.{name}": {"value": attr(address, name)}
        for address, kind in subjects.items()
        for name in type_index.find_type(kind).attributes
        if name not in UNLIKE
    }

    def look(known, values):
        found = [{"id": "outputs", "name": "outputs", **values}]
        for address, kind in subjects.items():
            service, path = PATHS[kind[4:]]
            body = world.api.one(service, path.format(known[address], **known))
            found.append(
                {
                    **without_ours(body.get("share_type") if kind.endswith("Type") else body),
                    "id": known[address],
                }
            )
        lines = census.comparable({"subnets": [], "objects": found}, known, "")
        return [re.sub(r"/share_\w+", "/share_ID", line) for line in lines]

    heat, stack = in_heat(template(resources, outputs=outputs)), world.stack("new")
    made = {address: heat.id_of(address) for address in resources}
    original = look(made, heat.outputs())
    ran = world.cli("adopt", "new", "--from-heat", "old", "--yes", "--os-cloud", world.cloud)
    assert ran.code == 0, ran.out + ran.err
    file = world.template(resources, outputs=outputs)
    assert actions(stack.apply(file)) == {} and ids(stack) == made
    ran = world.cli("release", "old", "--yes", "--os-cloud", world.cloud)
    if case == "clusters":
        assert "cannot be told to retain it" in ran.err and heat.state()["stack_status"] == "CREATE_COMPLETE"
    else:
        assert ran.code == 0, ran.out + ran.err
    stack.destroy()
    stack.apply(file)
    census.assert_same(original, look(ids(stack), stack.outputs()))
    stack.destroy()
    assert world.leftovers() == []
