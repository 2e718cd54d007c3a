"""The other objects that Salt states know by name."""

import pytest

from hotplate import HotplateError
from tests.services.glance.helpers import converge
from tests.support.api import Api
from tests.support.world import resource


@pytest.fixture
def settle(world):
    """Converges, sees that a second time changes nothing, and gives the first action."""

    def run(kind, **inputs):
        first, second = (converge(world, kind, admin=True, **inputs) for _ in range(2))
        assert (first.error, second.error, second.action) == ("", "", None)
        return first.action

    return run


def test_an_aggregate_matches_exactly_what_is_declared_and_only_that(world, settle):
    kind, name = "OS::Nova::HostAggregate", world.unique

    def found():
        listed = world.admin.list("compute", "os-aggregates")
        return [(each["hosts"], each["metadata"]) for each in listed if each["name"] == name]

    assert "did you mean 'compute" in converge(world, kind, admin=True, name=name, hosts=["compute"]).error
    assert settle(kind, name=name, hosts=["compute1"], metadata={"a": 1, "b": 2}) == "create"
    assert settle(kind, name=name, metadata={"a": 3}) == "update"
    with pytest.raises(HotplateError, match="already an aggregate named"):
        world.stack(admin=True).apply(world.template({"theirs": resource("Nova::HostAggregate", name=name)}))
    assert found() == [(["compute1"], {"a": "3"})]
    assert settle(kind, name=name, absent=True) == "delete"
    assert found() == []


def test_a_quota_is_absent_at_its_defaults(world, settle):
    kind, path = "OS::Nova::Quota", f"os-quota-sets/{world.project_id}"
    usual = world.admin.one("compute", path, "2.1")
    assert settle(kind, project=world.unique, cores=usual["cores"]) is None
    assert settle(kind, project=world.unique, absent=True) is None
    assert settle(kind, project=world.unique, cores="10", injected_files=1) == "update"
    assert world.admin.one("compute", path, "2.1") == {**usual, "cores": 10, "injected_files": 1}
    assert settle(kind, project=world.project_id, absent=True) == "delete"
    assert world.admin.one("compute", path, "2.1") == usual


def test_a_quota_that_nova_ignores_is_a_failure(sandbox_world):
    world = sandbox_world
    unchanged = world.admin.get("compute", f"os-quota-sets/{world.project_id}")
    world.sandbox.fail("PUT", "/os-quota-sets/", status=200, body=unchanged)
    assert (
        "changed nothing"
        in converge(world, "OS::Nova::Quota", admin=True, project=world.unique, cores=1).error
    )


@pytest.mark.alone
def test_a_service_is_disabled_and_enabled(world, settle):
    def service():
        return world.admin.list("compute", "os-services", host="compute2", binary="nova-compute")[0]

    assert (
        "no nova-compute service"
        in converge(world, "Nova::Service", admin=True, host="x", enabled=True).error
    )
    try:
        assert settle("Nova::Service", host="compute2", enabled=False, disabled_reason="fans") == "update"
        assert (service()["status"], service()["disabled_reason"]) == ("disabled", "fans")
        assert settle("Nova::Service", host="compute2", enabled=True) == "update"
        assert service()["status"] == "enabled"
    finally:
        world.admin.put("compute", f"os-services/{service()['id']}", {"status": "enabled"})


def test_one_key_of_a_volume_type_leaves_the_others(world, settle):
    name = world.unique
    assert settle("OS::Cinder::VolumeType", name=name, metadata={"other": "x"}) == "create"
    assert settle("Cinder::VolumeTypeKey", volume_type=name, key="a:b", value=1) == "create"
    assert settle("Cinder::VolumeTypeKey", volume_type=name, key="a:b", value=2) == "update"
    [found] = [each for each in world.admin.list("volume", "types") if each["name"] == name]
    assert found["extra_specs"] == {"other": "x", "a:b": "2"}
    assert settle("OS::Cinder::VolumeType", name=name, absent=True) == "delete"


def test_a_user_is_given_a_role_and_a_password(world, settle):
    name = f"{world.unique}-x"
    grant = {"user": name, "role": name, "project": name}

    def log_in(password):
        auth = {"auth_url": world.api.auth["auth_url"], "username": name, "project_name": name}
        return Api({**auth, "password": password}, world.sandbox and world.sandbox.adapter())

    assert settle("OS::Keystone::Project", name=name, domain="Default", description="ours") == "create"
    assert settle("OS::Keystone::Role", name=name) == "create"
    assert settle("OS::Keystone::User", name=name, password="first-one") == "create"
    assert settle("Keystone::RoleGrant", **grant) == "create"
    assert settle("OS::Keystone::User", name=name, password="second-one") is None
    user_id = log_in("first-one").user_id
    assert settle("OS::Keystone::User", name=name, password="second-one", password_reset=True) == "update"
    log_in("second-one")
    assert settle("Keystone::RoleGrant", absent=True, **grant) == "delete"
    assert world.admin.list("identity", "role_assignments", **{"user.id": user_id}) == []
    for kind in ("User", "Role", "Project"):
        assert settle(f"OS::Keystone::{kind}", name=name, absent=True) == "delete"
        assert world.admin.list("identity", f"{kind.lower()}s", name=name) == []


def test_a_domain_that_a_filter_misses_is_still_found(sandbox_world):
    world = sandbox_world
    world.sandbox.fail("GET", "/domains$", status=200, body={"domains": []})
    assert not converge(world, "OS::Keystone::Project", admin=True, name="p", domain="Default").error
    assert [each["domain_id"] for each in world.admin.list("identity", "projects", name="p")] == ["default"]


@pytest.mark.real
def test_a_user_joins_and_leaves_groups(lab_world):
    world, stack = lab_world, lab_world.stack(admin=True)
    group = (
        "groups/" + world.admin.post("identity", "groups", {"group": {"name": world.unique}})["group"]["id"]
    )
    for groups, members in ((["{unique}"], [f"{world.unique}-u"]), ([], [])):
        stack.apply(world.template({"user": resource("Keystone::User", name="{unique}-u", groups=groups)}))
        assert [user["name"] for user in world.admin.list("identity", f"{group}/users")] == members
    world.admin.delete("identity", group)
