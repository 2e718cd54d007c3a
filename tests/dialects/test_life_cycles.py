"""Every scenario on every kind of cloud: it works, or is refused before any write with what the cloud lacks."""

import pytest

import hotplate
from hotplate.sandbox.dialects import GENERAL
from tests.dialects.helpers import is_explained, writes
from tests.services.test_life_cycle import SCENARIOS
from tests.support.scenario import live_through

BY_ID = {entry.id: entry.values[0] for entry in SCENARIOS}
OUTAGES = ["no-cinder", "no-swift", "no-octavia", "cinder-403", "swift-404", "octavia-503"]
# For each dialect, scenarios that it touches and that still work, and some that it refuses.
SAMPLE = {
    "rocky": (
        "glance_web_image cinder_volume nova_server nova_server_group neutron_quota",
        "octavia_balancer neutron_extra_route",
    ),
    "provider-networks": ("nova_server neutron_port", "neutron_router_interface nova_floating_ip"),
    "no-security-groups": ("neutron_trunk neutron_floating_ip", "neutron_port neutron_security_group_rule"),
    "volume-flavors": ("nova_flavor", "nova_server"),
    "unified-limits": ("nova_server", "nova_quota"),
    "strict-policy": ("nova_server neutron_subnet", ""),
    "small-pages": ("neutron_security_group cinder_volume_type designate_record_set", ""),
    "rounded-sizes": ("cinder_volume", ""),
    "no-cinder": ("nova_server", "cinder_volume_attachment"),
    "no-swift": ("glance_image", "swift_container"),
    "no-octavia": ("neutron_net", "octavia_balancer3"),
    "cinder-403": ("neutron_net", "cinder_volume"),
    "swift-404": ("neutron_net", "swift_container"),
    "octavia-503": ("neutron_net", "octavia_balancer1"),
}
ON_THE_LAB = [
    ("rocky small-pages", "glance_web_image"),
    ("rocky small-pages rounded-sizes strict-policy", "cinder_volume"),
    ("no-security-groups provider-networks small-pages", "neutron_trunk"),
]


class Lacks(Exception):
    pass


def works(world, dialects, scenario):
    """False if some step was rightly refused."""
    world.behave_as(*dialects)

    def watch(apply):
        world.requests()
        try:
            return apply()
        except hotplate.HotplateError as error:
            assert writes(world) == [], error
            assert all(is_explained(dialects, problem.message) for problem in error.problems), error
            raise Lacks from error

    def as_there(wanted):
        is_rounded = "rounded-sizes" in dialects and scenario.type == "OS::Cinder::Volume"
        return {**wanted, "size": 8} if is_rounded else wanted

    try:
        live_through(scenario, world, watch, as_there)
    except Lacks:
        stack = world.stack(admin=scenario.admin)
        if "s" in [
            entry.name
            for entry in hotplate.list_stacks(cloud=world.admin_cloud if scenario.admin else world.cloud)
        ]:
            stack.destroy()
        assert world.leftovers() == []
        return False
    return True


@pytest.mark.parametrize(
    ("dialect", "name", "is_served"),
    [
        (dialect, name, is_served)
        for dialect, groups in SAMPLE.items()
        for is_served, names in zip((True, False), groups, strict=True)
        for name in names.split()
    ],
)
def test_a_sample(sandbox_world, dialect, name, is_served):
    assert works(sandbox_world, [dialect], BY_ID[name]) is is_served


def test_every_dialect_is_sampled():
    assert SAMPLE.keys() == {*GENERAL, *OUTAGES}


@pytest.mark.real
@pytest.mark.parametrize(("dialects", "name"), ON_THE_LAB)
def test_a_sample_on_the_lab(lab_world, dialects, name):
    assert works(lab_world, dialects.split(), BY_ID[name])


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", BY_ID)
@pytest.mark.parametrize("dialect", SAMPLE)
def test_all(world, dialect, name):
    works(world, [dialect], BY_ID[name])
