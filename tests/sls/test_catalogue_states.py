"""The states for networks, quotas, access lists and Keystone's catalog."""

import pytest

from tests.safety.killing import WRITE, run_until
from tests.support.salt_states import Estate, state, verdicts
from tests.support.world import World


@pytest.fixture
def boss(sandbox_world):
    return Estate(sandbox_world.folder, "--os-cloud", sandbox_world.admin_cloud)


@pytest.fixture
def tenant(sandbox_world):
    (folder := sandbox_world.folder / "tenant").mkdir()
    return World(folder, sandbox_world.sandbox)


def everything(world):
    with world.sandbox.store.transaction() as database:
        return (
            database.sql("SELECT doc FROM objects WHERE kind NOT LIKE 'security_group%'").fetchall(),
            [rule["id"] for rule in database.find("security_group_rule") if rule["protocol"]],
            [group["description"] for group in database.find("security_group") if group["name"] != "default"],
        )


GROUND = {
    "n": state("neutronv2.network_present"),
    "s": state("neutronv2.subnet_present", network_id="n", cidr="10.5.0.0/24"),
    "r": state("neutronv2.router_present"),
    "g": state("neutronv2.security_group_present"),
    "q": state("neutronv2.qos_policy_present"),
    "t": state("cinderv3.volume_type_present"),
    "x": state("cinderv3.qos_specs_present", specs={"a": 1}),
    "p": state("keystonev3.project_present"),
    "u": state("keystonev3.user_present"),
    "team": state("keystonev3.group_present"),
    "svc": state("keystonev3.service_present", type="example"),
}
# What tells the object, what else a new one gets, and a change.
CASES = {
    "neutronv2.network": (
        {"project_id": "p"},
        {"provider:network_type": "vlan"},
        {"mtu": 1400, "router:external": True},
    ),
    "neutronv2.subnet": (
        {"network_id": "n"},
        {"cidr": "fd00::/64"},
        {"gateway_ip": "", "description": "six"},
    ),
    "neutronv2.subnetpool": ({}, {"prefixes": ["10.8.0.0/16"]}, {"default_prefixlen": 24}),
    "neutronv2.router": ({"tenant": "p"}, {}, {"gateway_network": "public", "enable_snat": False}),
    "neutronv2.router_interface": ({"name": "r", "subnet_id": "s"}, {}, None),
    "neutronv2.security_group": ({}, {}, {"description": "web"}),
    "neutronv2.security_group_rule": ({"name": "g", "protocol": "ICMP", "remote_group_id": "g"}, {}, None),
    "neutronv2.qos_policy": ({}, {}, {"shared": True}),
    "neutronv2.qos_bandwidth_limit_rule": (
        {"name": "q", "direction": "ingress"},
        {"max_kbps": 5},
        {"max_kbps": 6},
    ),
    "neutronv2.qos_dscp_marking_rule": ({"name": "q"}, {"dscp_mark": 8}, {"dscp_mark": 0}),
    "neutronv2.qos_minimum_bandwidth_rule": ({"name": "q"}, {"min_kbps": 5}, {"min_kbps": 6}),
    "neutronv2.qos_minimum_packet_rate_rule": ({"name": "q"}, {"min_kpps": 5}, {"min_kpps": 6}),
    "neutronv2.rbac_policy": ({"name": "q", "object_type": "qos_policy", "target_tenant": "p"}, {}, None),
    "neutronv2.quota": ({"name": "p"}, {"router": 1}, {"port": -1}),
    "cinderv3.quota": ({"name": "p"}, {"volumes": "3"}, {"gigabytes": 0}),
    "octaviav2.quota": ({"name": "p"}, {"load_balancer": 1}, {"member": 2}),
    "cinderv3.qos_specs": ({}, {"specs": {"a": 1}}, {"specs": {"b": 2, "consumer": "both"}}),
    "cinderv3.qos_association": ({"name": "t", "qos_specs": "x"}, {}, None),
    "cinderv3.volume_type_encryption": ({"name": "t"}, {"provider": "luks"}, {"key_size": 512}),
    "cinderv3.volume_type": (
        {},
        {"is_public": False, "projects": ["p"]},
        {"projects": [], "extra_specs": {"a": 1}},
    ),
    "novav21.flavor": ({}, {"is_public": False, "projects": ["p"]}, {"projects": ["demo"]}),
    "keystonev3.domain": ({}, {}, {"description": "far"}),
    "keystonev3.group": ({}, {}, {"description": "ours"}),
    "keystonev3.group_member": ({"name": "team", "user_id": "u"}, {}, None),
    "keystonev3.group_role": ({"name": "team", "role_id": "member", "project_id": "p"}, {}, None),
    "keystonev3.region": ({}, {}, {"parent_region_id": "RegionOne"}),
    "keystonev3.service": ({"name": "svc", "type": "other"}, {}, {"enabled": False}),
    "keystonev3.endpoint": (
        {"service_id": "svc", "interface": "public", "region_id": "RegionOne"},
        {"url": "http://127.0.0.1:1"},
        {"url": "http://127.0.0.1:2"},
    ),
}


@pytest.mark.parametrize("kind", CASES)
def test_each_is_made_changed_and_removed(sandbox_world, boss, kind):
    which, new, change = CASES[kind]
    present, absent = ("assigned", "unassign") if kind.endswith("_role") else ("present", "absent")
    boss.apply(GROUND)
    steps = [state(f"{kind}_{present}", **which, **new | more) for more in ({}, change) if more is not None]
    for step in (*steps, state(f"{kind}_{absent}", **which)):
        boss.converge(step, lambda: everything(sandbox_world))


def test_a_name_means_an_object_of_the_states_own_project(sandbox_world, boss, tenant):
    theirs = tenant.api.post("network", "networks", {"network": {"name": "n"}})["network"]["id"]
    boss.apply(GROUND)
    boss.one(state("neutronv2.subnet_present", network_id="n", cidr="10.6.0.0/24", project_id=tenant.unique))
    boss.one(state("neutronv2.network_absent", name="n"))
    [left] = sandbox_world.admin.list("network", "networks", name="n")
    assert (left["id"], len(left["subnets"])) == (theirs, 1)
    for verb in ("present", "absent"):
        assert (
            "`project_id: " in boss.one(state(f"neutronv2.network_{verb}", name="public"), code=1)["comment"]
        )
    assert len(sandbox_world.admin.list("network", "networks", name="public")) == 1


def test_nothing_in_neutron_is_replaced_and_chosen_pools_stay(sandbox_world, boss):
    boss.apply(GROUND)
    pools = [{"start": "10.5.0.100", "end": "10.5.0.110"}]
    subnet = {"name": "s", "network_id": "n", "cidr": "10.5.0.0/24"}
    boss.one(state("neutronv2.subnet_present", **subnet, allocation_pools=pools))
    boss.one(state("neutronv2.subnet_present", **subnet, gateway_ip="10.5.0.2"))
    for wanted in (
        state("neutronv2.subnet_present", **subnet | {"cidr": "10.6.0.0/24"}),
        state("neutronv2.network_present", name="n", provider_network_type="vlan"),
    ):
        assert "would have to be replaced" in boss.one(wanted, code=1)["comment"]
    [found] = sandbox_world.admin.list("network", "subnets", name="s")
    assert (found["cidr"], found["gateway_ip"], found["allocation_pools"]) == (
        "10.5.0.0/24",
        "10.5.0.2",
        pools,
    )


def test_sharing_and_groups_give_access(sandbox_world, boss, tenant):
    boss.apply(GROUND)
    [net] = sandbox_world.admin.list("network", "networks", name="n")
    assert tenant.api.one("network", f"networks/{net['id']}") is None
    boss.one(state("neutronv2.rbac_policy_present", name="n", target_tenant=tenant.unique))
    assert [found["shared"] for found in tenant.api.list("network", "networks", name="n")] == [True]
    tenant.api.post("network", "ports", {"port": {"network_id": net["id"]}})
    boss.one(state("neutronv2.rbac_policy_absent", name="n", target_tenant=tenant.unique), code=1)

    boss.one(state("keystonev3.group_role_assigned", name="team", role_id="reader", project_id="p"))
    boss.one(state("keystonev3.group_member_present", name="team", user_id=f"{tenant.unique}-member"))
    assert "p" in [project["name"] for project in tenant.api.list("identity", "auth/projects")]


def test_a_domain_or_a_region_does_not_take_its_contents_along(sandbox_world, boss):
    boss.apply(
        {
            "far": state("keystonev3.domain_present"),
            "ann": state("keystonev3.user_present", domain_id="far"),
            "west": state("keystonev3.region_present"),
            "coast": state("keystonev3.region_present", parent_region_id="west"),
        }
    )
    assert "still has user ann" in boss.one(state("keystonev3.domain_absent", name="far"), code=1)["comment"]
    assert "region coast" in boss.one(state("keystonev3.region_absent", name="west"), code=1)["comment"]
    assert [domain["enabled"] for domain in sandbox_world.admin.list("identity", "domains", name="far")] == [
        True
    ]


def test_a_router_with_interfaces_goes_wherever_it_is_killed(sandbox_world, boss):
    joined = GROUND | {"i": state("neutronv2.router_interface_present", name="r", subnet_id="s")}
    gone, was_killed, at = state("neutronv2.router_absent", name="r"), True, -1
    while was_killed:
        boss.apply(joined)
        _, was_killed = run_until(sandbox_world, lambda: boss.one(gone) and 0, at := at + 1, counting=WRITE)
        boss.one(gone)
        assert (
            sandbox_world.api.list("network", "routers") == sandbox_world.api.list("network", "ports") == []
        )
    assert at > 1


def test_a_stack_takes_back_only_the_limits_that_it_set(sandbox_world, boss):
    world, stack = sandbox_world, sandbox_world.stack(admin=True)
    usual = world.admin.one("network", f"quotas/{world.project_id}")
    boss.one(state("neutronv2.quota_present", name=world.unique, port=7))
    stack.apply(
        world.template(
            {"it": {"type": "OS::Neutron::Quota", "properties": {"project": "{unique}", "router": 1}}}
        )
    )
    stack.destroy()
    assert world.admin.one("network", f"quotas/{world.project_id}") == usual | {"port": 7}


def test_the_requests_that_the_example_does_not_make(world, admin):
    name, api = world.unique, world.admin
    service = {"service_id": name, "interface": "public"}
    states = {
        "pool": state(
            "neutronv2.subnetpool_present", name=name, prefixes=["10.96.0.0/16"], description="ours"
        ),
        "default": state("neutronv2.security_group_present", description="ours"),
        "ping": state("neutronv2.security_group_rule_present", name="default", protocol="ICMP"),
        "group": state("keystonev3.group_present", name=name),
        "member": state("keystonev3.group_member_present", name=name, user_id=f"{name}-member"),
        "role": state("keystonev3.group_role_assigned", name=name, role_id="Member", project_id=name),
        "service": state("keystonev3.service_present", name=name, type=name, enabled=False),
        "endpoint": state(
            "keystonev3.endpoint_present", **service, url="http://127.0.0.1:1", region="RegionOne"
        ),
    }
    try:
        for word in ("changed", "same"):
            assert set(verdicts(admin.apply(states)).values()) == {word}
        assert [group["name"] for group in api.list("identity", f"users/{world.api.user_id}/groups")] == [
            name
        ]
        listed = admin.run(states, "--unmanaged", "--json").json["unmanaged"]
        assert ("domain", "Default") in [(entry["kind"], entry["name"]) for entry in listed]
        assert [entry for entry in listed if entry["name"] in (name, "icmp from anywhere")] == []
    finally:
        kinds = ("neutronv2.subnetpool", "keystonev3.group", "keystonev3.service")
        admin.apply({kind: state(f"{kind}_absent", name=name) for kind in kinds})
