"""Retiring, finding what is unmanaged, reviewing, and the older and the public formulas."""

import pytest

from tests.sls.test_catalogue_states import boss, tenant  # noqa: F401
from tests.sls.test_formulas import client
from tests.sls.test_nova_states import KEYS
from tests.support.salt_states import state, verdicts
from tests.support.world import resource

# ruff: noqa: F811
FORMULAS = [f"{service}.client" for service in ("keystone", "nova", "glance", "cinder", "neutron")]
CLOUD = "sandbox:boss"


def older_layouts(disk, **status):
    endpoint = {"region": "West", "public_address": "a.test", "public_port": 443, "public_protocol": "https"}
    endpoint |= {"internal_address": "b.test", "internal_port": 81, "internal_path": "/v1"}
    users = {"ann": {"password": "pw-1", "is_admin": True, **status}, "bob": {"password": "pw-2", **status}}
    identity = {
        "roles": {"Member": {}, "auditor": status},
        "service": {"svc": {"type": "example", "endpoints": [endpoint], **status}},
        "project": {"lab": {"description": "ours", "quota": {"cores": 3}, "user": users, **status}},
    }
    compute = {
        "flavor": {"f": {"ram": 64, **status}},
        "keypair": {"k": {"pub_key": KEYS[0], **status}},
        "availability_zones": {"z": status},
        "aggregates": {"a": status},
    }
    network = {
        "network": {
            "net": {
                "tenant": "lab",
                "subnet": {"sub": {"cidr": "10.7.0.0/24", "gateway_ip": "10.7.0.9"}},
                **status,
            }
        },
        "router": {"r": {"tenant": "lab", "gateway_network": "public", "interfaces": ["sub"], **status}},
        "security_group": {"g": {"tenant": "lab", "rules": [{"protocol": "ICMP"}], **status}},
    }
    return {
        "keystone": client(server={"identity": identity}),
        "nova": client(server={"identity": compute}),
        "neutron": client(server={"identity": network}),
        "glance": client(identity={"identity": {"image": {"i": {"location": str(disk), **status}}}}),
        "cinder": client(cloud_name=CLOUD, backend={"ceph": {"type_name": "t", "key": {"k": 1}, **status}}),
    }


def test_the_older_layouts_are_applied_and_retired(sandbox_world, boss):
    api, disk = sandbox_world.admin, sandbox_world.folder / "disk"
    disk.write_bytes(bytes(512))

    def names():
        paths = {
            "identity": ("projects", "users", "roles", "services"),
            "compute": ("flavors", "os-aggregates"),
            "network": ("networks", "subnets", "routers"),
            "image": ("images",),
            "volume": ("types",),
        }
        return {
            one["name"] for service in paths for path in paths[service] for one in api.list(service, path)
        }

    def converge(**status):
        pillar = boss.pillar(older_layouts(disk, **status))
        for mode, words in ((["--test"], {"pending", "same"}), ([], {"changed", "same"}), ([], {"same"})):
            assert set(verdicts(boss.apply(None, *pillar, *mode, names=FORMULAS)).values()) == words

    before = names()
    converge()
    assert names() - before == {
        "auditor",
        "svc",
        "lab",
        "ann",
        "bob",
        "f",
        "z",
        "a",
        "net",
        "sub",
        "r",
        "i",
        "t",
    }
    assert {(one["region_id"], one["url"]) for one in api.list("identity", "endpoints")} == {
        ("West", "https://a.test"),
        ("West", "http://b.test:81/v1"),
    }
    [lab] = api.list("identity", "projects", name="lab")
    granted = api.list("identity", "role_assignments", include_names=1, **{"scope.project.id": lab["id"]})
    assert {(one["user"]["name"], one["role"]["name"]) for one in granted} == {
        ("ann", "admin"),
        ("bob", "member"),
    }
    converge(status="absent")
    assert names() == before and api.list("compute", "os-keypairs") == []


def projects(**entries):
    return {
        "keystone": {
            "client": {"resources": {"v3": {"enabled": True, "domains": {"default": {"projects": entries}}}}}
        }
    }


def test_a_project_that_still_has_something_is_not_retired(sandbox_world, boss, tenant):
    tenant.api.post("volume", "volumes", {"volume": {"size": 1}})

    def retire(*options, code=0, **more):
        pillar = boss.pillar(projects(**{tenant.unique: {"status": "absent", **more}}))
        [result] = boss.apply(None, *pillar, *options, names=FORMULAS[:1], code=code).values()
        return result["comment"], len(sandbox_world.admin.list("identity", "projects", name=tenant.unique))

    assert "it still has volumes (1)" in retire("--test", code=1)[0]
    comment, count = retire(code=1)
    assert "`only_if_empty: false`" in comment and count == 1
    assert retire(only_if_empty=False)[1] == 0


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"status": "gone"}, "must be present or absent"),
        ({"status": "absent", "domian_id": "far"}, "has no argument 'domian_id'"),
    ],
)
def test_a_slip_in_what_is_retired_is_an_error(sandboxed, entry, words):
    [error] = sandboxed.errors(None, *sandboxed.pillar(projects(demo=entry)), names=FORMULAS[:1])
    assert error.startswith("data.sls:") and words in error


def test_an_image_is_retired_from_the_project_that_it_names(sandbox_world, boss, tenant):
    for api in (sandbox_world.admin, tenant.api):
        api.post("image", "images", {"name": "i"})
    image = {"status": "absent", "image_properties": {"owner": tenant.unique}}
    pillar = boss.pillar({"glance": client(cloud_name=CLOUD, identity={"x": {"image": {"i": image}}})})
    boss.apply(None, *pillar, names=["glance.client"])
    assert [one["owner"] for one in sandbox_world.admin.list("image", "images", name="i")] == [
        sandbox_world.project_id
    ]


def test_unmanaged_lists_what_is_not_mentioned_and_writes_nothing(sandbox_world, boss, tenant):
    world = sandbox_world
    states = {
        "ours": state("neutronv2.network_present"),
        "going": state("neutronv2.network_absent", onlyif="false"),
        "g": state("neutronv2.security_group_present"),
        "ping": state("neutronv2.security_group_rule_present", name="g", protocol="icmp"),
    }
    boss.apply(states | {"dns": state("neutronv2.security_group_rule_present", name="g", protocol="udp")})
    for api, name in ((world.api, "stray"), (world.api, "going"), (tenant.api, "theirs")):
        api.post("network", "networks", {"network": {"name": name}})
    world.stack().apply(world.template({"it": resource("Neutron::Net")}))
    world.sandbox.clear_requests()
    ran = boss.run(states | {"new": state("neutronv2.router_present")}, "--unmanaged", "--check", "--json")
    assert ran.code == 3
    assert [(entry["kind"], entry["name"]) for entry in ran.json["unmanaged"]] == [
        ("network", "public"),
        ("network", "stray"),
        ("security group rule", "udp from anywhere"),
        ("subnet", "public-subnet"),
    ]
    assert {method for service, method, *_ in world.sandbox.requests() if service != "identity"} == {"GET"}
    assert "stray" in boss.run(states, "--unmanaged").out
    assert (
        boss.run(
            {"s": state("neutronv2.subnet_present", network_id="no", cidr="10.0.0.0/8")}, "--unmanaged"
        ).code
        == 1
    )


def test_check_and_markdown(sandbox_world, boss):
    boss.apply({name: state("keystonev3.project_present", description="old") for name in "abc"})
    states = {
        "a": state("keystonev3.project_present", description="```\n# new"),
        "b": state("keystonev3.project_absent"),
        "c": state("keystonev3.project_present"),
        "d": state("keystonev3.user_present", password="canary"),
    }
    ran = boss.run(states, "--check", "--format", "markdown")
    lines = [line for line in ran.out.splitlines() if "id:" not in line and "name:" not in line]
    assert ran.code == 3 and lines == [
        "### Salt states: 3 to change, 1 unchanged",
        "",
        "````diff",
        "! a: Project a would be updated",
        '      description: "old" -> "```\\n# new"',
        "- b: Project b would be deleted",
        "+ d: User d would be created",
        '      password: "******"',
        "````",
    ]
    assert sandbox_world.admin.list("identity", "users", name="d") == []
    boss.apply(states)
    assert boss.run(states, "--check", "--format", "markdown").out == "### Salt states: 4 unchanged\n"
    assert boss.run(states, "--check").code == 0


LIKE_THE_PUBLIC_ONE = """\
nova_client_packages:
  pkg.installed:
  - names: [python-novaclient]
{% for name in pillar.nova.client.server.identity.flavor %}
nova_openstack_flavor_{{ name }}:
  novang.flavor_present:
  - name: {{ name }}
{% endfor %}
"""


def test_ours_stands_in_for_a_public_formula_unless_it_has_states_of_its_own(sandboxed):
    pillar = sandboxed.pillar({"nova": client(server={"identity": {"flavor": {"f": {"ram": 64}}}})})
    sandboxed.write("nova/client/init.sls", "include:\n- nova.client.resources\n")
    sandboxed.write("nova/client/resources.sls", LIKE_THE_PUBLIC_ONE)
    ran = sandboxed.run("include: [nova.client]", *pillar)
    assert ran.code == 0 and "runs in its place" in ran.err and "Flavor f was created" in ran.out
    sandboxed.write(
        "nova/client/resources.sls", LIKE_THE_PUBLIC_ONE + "nova_mine:\n  novang.flavor_present:\n"
    )
    [error] = sandboxed.errors(None, *pillar)
    assert "'pkg.installed' is not one of Hotplate's states" in error
