"""Pillar that contradicts itself, and deletions that must not happen or cannot."""

import pytest

from hotplate.cli.salt_view import markdown
from tests.sls.test_catalogue_states import GROUND, boss, tenant  # noqa: F401
from tests.sls.test_formulas import client
from tests.support.salt_states import state, verdicts

# ruff: noqa: F811
ABSENT = {"status": "absent"}
SSH = {"protocol": "tcp", "port_range_min": 22, "port_range_max": 22}
LIMIT = {"type": "bandwidth_limit", "max_kbps": 5}


def older(**projects):
    return {"keystone": client(server={"identity": {"project": projects}})}


def neutron(**sections):
    return {"neutron": client(server={"identity": sections})}


def identity(**sections):
    return {"keystone": {"client": {"resources": {"v3": {"enabled": True, **sections}}}}}


def apply(estate, pillar, *options, code=0):
    names = [f"{service}.client" for service in pillar]
    return estate.apply(None, *estate.pillar(pillar), *options, names=names, code=code)


def refusal(estate, pillar):
    [error] = estate.errors(None, *estate.pillar(pillar), names=[f"{service}.client" for service in pillar])
    return error


def test_a_user_who_is_absent_under_one_project_loses_only_the_roles_there(sandbox_world, boss):
    def run(one, two):
        results = apply(boss, older(one={"user": {"bob": one}}, two={"user": {"bob": two}}))
        return set(verdicts(results).values()), sandbox_world.admin.list("identity", "users", name="bob")

    _, [bob] = run({"is_admin": True}, {})
    for words in ({"changed", "same"}, {"same"}):
        said, [still] = run({"is_admin": True, **ABSENT}, {})
        assert (said, still["id"]) == (words, bob["id"])
    held = sandbox_world.admin.list("identity", "role_assignments", include_names=1, **{"user.id": bob["id"]})
    assert [(one["role"]["name"], one["scope"]["project"]["name"]) for one in held] == [("member", "two")]
    assert run(ABSENT, ABSENT)[1] == []


@pytest.mark.parametrize(
    ("pillar", "words"),
    [
        (
            neutron(
                security_group={"g": {"rules": [SSH, SSH | ABSENT | {"protocol": 6, "description": "x"}]}}
            ),
            ["g:rules:0'", "g:rules:1'", "`status: absent`"],
        ),
        (
            neutron(qos_policy={"q": {"rules": [LIMIT, LIMIT | {"max_kbps": 6, "direction": "egress"}]}}),
            ["q:rules:0'", "q:rules:1'", "differ in max_kbps"],
        ),
        (
            older(a={"user": {"u": {"password": "canary-1"}}}, b={"user": {"u": {"password": "canary-2"}}}),
            ["a:user:u'", "b:user:u'", "differ in password"],
        ),
        (
            identity(users={"u": {}}, domains={"Default": {"users": {"u": ABSENT}}}),
            ["v3:users:u'", "Default:users:u'"],
        ),
        (
            older(p={"quota": {"floating_ips": 1}}) | neutron(quota={"p": {"floatingip": 2}}),
            ["project:p:quota'", "quota:p'", "floatingip"],
        ),
        (
            neutron(security_group={"g": {"rules": [{"protocol": "tcp", "port_range_min": 22}]}}),
            ["must both be given"],
        ),
    ],
)
def test_it_is_refused_before_any_write(sandbox_world, boss, pillar, words):
    sandbox_world.sandbox.clear_requests()
    error = refusal(boss, pillar)
    assert all(word in error for word in words) and "canary" not in error, error
    assert not sandbox_world.sandbox.requests()


def test_a_name_and_an_id_are_one_object(sandbox_world, boss):
    net = sandbox_world.api.post("network", "networks", {"network": {"name": "n"}})["network"]["id"]
    assert "contradicts" in refusal(boss, neutron(network={"n": {}, net: ABSENT}))
    assert sandbox_world.api.one("network", f"networks/{net}")


def test_entries_that_agree_and_written_states_still_run(sandbox_world, boss):
    rules, limits = [SSH, SSH | {"protocol": "TCP"}], [LIMIT, LIMIT | {"direction": "ingress", "max_kbps": 6}]
    apply(boss, neutron(security_group={"g": {"rules": rules}}, qos_policy={"q": {"rules": limits}}))
    states = {"gone": state("keystonev3.project_absent", name="p")}
    boss.apply(
        states | {word: state("keystonev3.project_present", name="p", description=word) for word in "ab"}
    )
    assert [one["description"] for one in sandbox_world.admin.list("identity", "projects", name="p")] == ["b"]


def test_a_dry_run_tells_a_deletion_that_will_fail_from_a_safe_one(sandbox_world, boss):
    link = {"name": "r", "subnet_id": "s"}
    boss.apply(GROUND | {"i": state("neutronv2.router_interface_present", **link)})
    for gone in (state("neutronv2.network_absent", name="n"), state("neutronv2.subnet_absent", name="s")):
        assert "still has router interfaces (1)" in boss.one(gone, "--test", code=1)["comment"]
        for first in (
            state("neutronv2.router_absent", name="r"),
            state("neutronv2.router_interface_absent", **link),
        ):
            result = boss.apply({"first": first, "it": gone}, "--test")["it"]
            assert result["comment"].endswith("would be deleted")


def test_a_dry_run_sees_what_else_is_in_use(sandbox_world, boss):
    api = sandbox_world.api
    more = {
        "pool": state("neutronv2.subnetpool_present", prefixes=["10.8.0.0/16"]),
        "slow": state("neutronv2.network_present", qos_policy_id="q"),
        "part": state("neutronv2.subnet_present", network_id="slow", subnetpool_id="pool", prefixlen=24),
        "west": state("keystonev3.region_present"),
        "coast": state("keystonev3.region_present", parent_region_id="west"),
    }
    made = {key: result["changes"]["new"].get("id") for key, result in boss.apply(GROUND | more).items()}
    api.post("network", "ports", {"port": {"network_id": made["n"], "security_groups": [made["g"]]}})
    api.post("volume", "volumes", {"volume": {"size": 1, "volume_type": "t"}})
    cases = {
        "pool": ("neutronv2.subnetpool", "subnets"),
        "q": ("neutronv2.qos_policy", "networks"),
        "g": ("neutronv2.security_group", "ports"),
        "t": ("cinderv3.volume_type", "volumes"),
        "west": ("keystonev3.region", "regions"),
    }
    results = boss.apply(
        {name: state(f"{kind}_absent") for name, (kind, _) in cases.items()}, "--test", code=1
    )
    for name, (_, noun) in cases.items():
        assert f"still has {noun} (1)" in results[name]["comment"]


def test_a_domain_that_cannot_go_keeps_all_its_contents(sandbox_world, boss):
    api = sandbox_world.admin
    far = {"projects": {"empty": {}, "child": {"parent_id": "empty{far}"}, "busy": {}}, "users": {"ann": {}}}
    net = {"tenant": "busy{far}"}
    apply(boss, identity(domains={"far": far}) | neutron(network={"n": net}))
    [domain], retiring = api.list("identity", "domains", name="far"), identity(domains={"far": far | ABSENT})
    for mode in (["--test"], []):
        results = apply(boss, retiring, *mode, code=1)
        assert set(verdicts(results).values()) == {"failed"}
        assert "still has networks (1)" in results["keystone_project_busy"]["comment"]
        assert "requisite failed" in results["keystone_user_ann_far"]["comment"]
        assert "domain far cannot be deleted" in results["keystone_project_child"]["comment"]
    assert [len(api.list("identity", kind, domain_id=domain["id"])) for kind in ("projects", "users")] == [
        3,
        1,
    ]

    for mode, word in ((["--test"], "pending"), ([], "changed")):
        results = apply(boss, retiring | neutron(network={"n": net | ABSENT}), *mode)
        assert set(verdicts(results).values()) == {word}
        assert not any("Warning" in result["comment"] for result in results.values())
    assert list(results)[-2:] == ["keystone_user_ann_far", "keystone_domain_far"]


@pytest.mark.parametrize("call", ["novav21.flavor_present", "cinderv3.volume_type_present"])
def test_an_access_list_has_names_on_both_sides(boss, call):
    boss.apply(
        {
            "far": state("keystonev3.domain_present"),
            "a": state("keystonev3.project_present", domain_id="far"),
            "b": state("keystonev3.project_present"),
            "it": state(call, is_public=False, projects=["a{far}"]),
        }
    )
    for mode in (["--test"], []):
        changes = boss.one(state(call, is_public=False, projects=["b"]), *mode)["changes"]
        assert changes == {"projects": {"old": ["a{far}"], "new": ["b"]}}


def test_markdown_of_a_rotation_and_of_a_failure():
    changes = {
        "image": {"old": {"id": "1"}, "new": {"location": "u", "checksum": "ab" * 64}},
        "deleted": {"old": ["a: 0"], "new": None},
    }
    results = {
        "a": {"__id__": "a", "result": None, "comment": "Image a would be updated", "changes": changes},
        "b": {"__id__": "b", "result": False, "comment": "Image b: no", "changes": {}},
    }
    assert markdown(results).splitlines()[3:-1] == [
        "! a: Image a would be updated",
        "      image:",
        '        from id: "1"',
        '        to   location: "u", checksum: "abababababab..."',
        '      deleted: "a: 0" -> (none)',
        "x b: FAILED: Image b: no",
    ]
