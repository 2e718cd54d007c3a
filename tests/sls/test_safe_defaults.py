"""An administrator's states change only what they name, and skip nothing in silence."""

import pytest

from tests.safety.killing import WRITE, run_until
from tests.services.glance.helpers import add_image
from tests.support.salt_states import Estate, state
from tests.support.world import World


@pytest.fixture
def tenant(world):
    (folder := world.folder / "tenant").mkdir()
    return World(folder, world.sandbox)


@pytest.mark.parametrize("visibility", ["shared", "private", "community"])
def test_a_tenants_image_is_touched_only_if_its_project_is_named(world, admin, tenant, visibility):
    name, disk = world.unique, world.folder / "disk"
    disk.write_bytes(bytes(512))
    theirs = add_image(tenant, bytes(512), name=name, visibility=visibility)
    before = tenant.api.one("image", f"images/{theirs}")
    properties = {"visibility": "public", "disk_format": "raw", "container_format": "bare"}
    admin.one(state("glancev2.image_present", name=name, location=str(disk), image_properties=properties))
    admin.one(state("glancev2.image_absent", name=name))
    assert world.cli("salt", "call", "glancev2.image_delete", name, "--os-cloud", world.admin_cloud).code
    assert world.admin.list("image", "images", name=name, visibility="all") == [before]

    named = {"owner": tenant.unique, "min_ram": 64}
    admin.one(state("glancev2.image_present", name=name, image_properties=named))
    assert tenant.api.one("image", f"images/{theirs}")["min_ram"] == 64
    admin.one(state("glancev2.image_absent", name=theirs))
    assert tenant.api.one("image", f"images/{theirs}") is None


def test_another_domains_users_and_projects_are_touched_only_if_it_is_named(world, admin):
    name, api = f"{world.unique}-x", world.admin
    domain = api.post("identity", "domains", {"domain": {"name": name}})["domain"]["id"]
    theirs = {
        kind: api.post("identity", f"{kind}s", {kind: {"name": name, "domain_id": domain}})[kind]
        for kind in ("user", "project")
    }
    assert (
        "is of another domain"
        in admin.one(state("novav21.quota_present", name=name, cores=1), code=1)["comment"]
    )
    for kind, body in theirs.items():
        before = api.one("identity", f"{kind}s/{body['id']}")
        admin.one(state(f"keystonev3.{kind}_present", name=name, enabled=False))
        admin.one(state(f"keystonev3.{kind}_absent", name=name))
        assert api.list("identity", f"{kind}s", name=name) == [before]
        admin.one(state(f"keystonev3.{kind}_absent", name=name, domain_id=name))
        assert api.list("identity", f"{kind}s", name=name) == []


def test_states_make_and_use_namesakes_in_two_domains(sandbox_world):
    world, api = sandbox_world, sandbox_world.admin
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)
    far = api.post("identity", "domains", {"domain": {"name": "far"}})["domain"]["id"]
    admin.apply(
        {
            "abroad": state("keystonev3.user_present", name="ann", domain_id="far"),
            "home": state("keystonev3.user_present", name="ann"),
            "project": state("keystonev3.project_present", name="p", domain_id="far"),
            "one": state(
                "keystonev3.user_role_assigned", name="ann{far}", role_id="member", project_id="p{far}"
            ),
            "two": state(
                "keystonev3.user_role_assigned", name="ann", role_id="member", project_id=world.unique
            ),
        }
    )
    granted = {
        user["domain_id"]: [
            grant["scope"]["project"]["id"]
            for grant in api.list("identity", "role_assignments", **{"user.id": user["id"]})
        ]
        for user in api.list("identity", "users", name="ann")
    }
    assert granted == {
        "default": [world.project_id],
        far: [api.list("identity", "projects", name="p")[0]["id"]],
    }
    admin.errors({"it": state("keystonev3.user_absent", name="ann{far}")})
    assert admin.hints == ["write `name: ann` and `domain_id: far`"]


@pytest.mark.parametrize("key", ["clients", "resources"])
def test_pillar_beside_the_client_is_an_error(sandboxed, key):
    [error] = sandboxed.errors(None, *sandboxed.pillar({"nova": {key: {"a": 1}}}), names=["nova.client"])
    assert f"'nova:{key}' would be skipped" in error


class PrivateFlavor:
    def __init__(self, world, admin):
        self.world, self.admin = world, admin
        admin.one(self.wanted(is_public=False, extra_specs={"hw:cpu_policy": "shared"}))
        access = {"addTenantAccess": {"tenant": world.project_id}}
        world.admin.post("compute", f"flavors/{world.unique}/action", access)

    def wanted(self, **more):
        name = self.world.unique
        return state("novav21.flavor_present", name=name, flavor_id=name, ram=64, replace=True, **more)

    def look(self):
        api = self.world.admin
        listed = api.list("compute", "flavors/detail", is_public="None")
        return [
            (
                (body["id"], body["swap"] or 0, body["os-flavor-access:is_public"], body["extra_specs"]),
                [
                    entry["tenant_id"]
                    for entry in api.list("compute", f"flavors/{body['id']}/os-flavor-access")
                ],
            )
            for body in listed
            if body["name"].startswith(self.world.unique)
        ]

    def expected(self, swap):
        return [((self.world.unique, swap, False, {"hw:cpu_policy": "shared"}), [self.world.project_id])]


def test_a_flavor_stands_if_nova_refuses_its_replacement(world, admin):
    flavor = PrivateFlavor(world, admin)
    for _ in range(2):
        admin.one(flavor.wanted(swap=1099511627776), code=1)
        assert flavor.look() == flavor.expected(swap=0)
    admin.one(flavor.wanted(swap=8))
    assert flavor.look() == flavor.expected(swap=8)
    admin.one(state("novav21.flavor_absent", name=world.unique))
    assert flavor.look() == []


def test_a_flavor_keeps_its_specs_and_access_wherever_its_replacement_is_killed(sandbox_world):
    world = sandbox_world
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)
    flavor, was_killed, swap = PrivateFlavor(world, admin), True, 0
    while was_killed:
        wanted = flavor.wanted(swap=(swap := swap + 1))
        _, was_killed = run_until(world, lambda: admin.one(wanted) and 0, swap - 1, counting=WRITE)  # noqa: B023
        admin.one(wanted)
        assert flavor.look() == flavor.expected(swap)
    assert swap > 6


def test_a_quota_of_floating_ips_limits_them(world, admin):
    def allocate():
        [public] = world.api.list("network", "networks", name="public")
        body = {"floatingip": {"floating_network_id": public["id"]}}
        return world.api.request("POST", "network", "floatingips", json=body).status_code

    admin.one(state("novav21.quota_present", name=world.unique, floating_ips=1))
    assert [allocate(), allocate()] == [201, 409]
    admin.one(state("novav21.quota_absent", name=world.unique))
    assert allocate() == 201
    for found in world.api.list("network", "floatingips"):
        world.api.delete("network", f"floatingips/{found['id']}")


@pytest.mark.parametrize(
    ("formula", "client", "words"),
    [
        ("nova", {"enabled": True, "cell": {"a": {}}}, "cells"),
        ("nova", {"cells": {"a": {}}}, "nova:client:enabled"),
        ("nova", {"enabled": "false", "cells": {"a": {}}}, "without quotes"),
        ("glance", {"enabled": True, "identiy": {}}, "identity"),
        ("cinder", {"enabled": True, "backends": {}}, "backend"),
        ("keystone", {"server": {"identity": {"project": {"a": {}}}}}, "keystone:client:enabled"),
        (
            "keystone",
            {"enabled": True, "server": {"a": {"roles": ["b"]}}, "resources": {"v3": {"enabled": True}}},
            "older layout",
        ),
        ("neutron", {"enabled": True, "server": {"identity": {"floating_ip": {}}}}, "router"),
        ("keystone", {"resources": {"v2": {"enabled": True}}}, "v3"),
    ],
)
def test_pillar_that_would_be_skipped_is_an_error(sandboxed, formula, client, words):
    pillar = sandboxed.pillar({formula: {"client": client}})
    [error] = sandboxed.errors(None, *pillar, names=[f"{formula}.client"])
    assert words in error + str(sandboxed.hints)


def test_pillar_that_was_pasted_with_no_break_spaces_is_an_error(sandboxed):
    pillar = sandboxed.pillar("x:\n\xa0\xa0ram: 8192\n")
    text = "it:\n  novav21.flavor_present:\n    - ram: {{ salt['pillar.get']('x:ram', 512) }}\n"
    [error] = sandboxed.errors(text, *pillar)
    assert error.startswith("data.sls:2: a no-break space")
