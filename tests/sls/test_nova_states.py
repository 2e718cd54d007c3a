import pytest

from tests.support.salt_states import Estate, state, verdicts

KEYS = [
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB",
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAICAgICAgICAgICAgICAgICAgICAgICAgICAgICAgIC",
]


def finder(world, path, name, **query):
    return lambda: next(
        (item for item in world.admin.list("compute", path, **query) if item["name"] == name), None
    )


def test_flavor(world, admin):
    name = world.unique
    look = finder(world, "flavors/detail", name, is_public="None")
    flavor = state(
        "novav21.flavor_present", name=name, ram=512, flavor_id=name, extra_specs={"a": 1, "b": "x"}
    )
    created = admin.converge(flavor, look)
    assert created["old"] is None and created["new"]["ram"] == 512
    assert {key: look()[key] for key in ("id", "ram", "vcpus", "disk", "extra_specs")} == {
        "id": name,
        "ram": 512,
        "vcpus": 1,
        "disk": 0,
        "extra_specs": {"a": "1", "b": "x"},
    }

    world.admin.post("compute", f"flavors/{name}/os-extra_specs", {"extra_specs": {"a": "2", "stray": "y"}})
    assert admin.one(state("novav21.flavor_present", name=name))["changes"] == {}
    assert admin.converge(flavor, look) == {
        "extra_specs": {"old": {"a": "2", "b": "x", "stray": "y"}, "new": {"a": "1", "b": "x"}}
    }
    assert look()["extra_specs"] == {"a": "1", "b": "x"}

    deleted = admin.converge(state("novav21.flavor_absent", name=name), look)
    assert deleted == {"old": {"id": name, "name": name}, "new": None}
    assert look() is None


def test_a_flavor_of_another_size_is_replaced_only_on_request_and_keeps_the_rest(world, admin):
    name = world.unique
    look = finder(world, "flavors/detail", name, is_public="None")
    old = {"name": name, "ram": 256, "vcpus": 4, "disk": 3, "os-flavor-access:is_public": False}
    flavor_id = world.admin.post("compute", "flavors", {"flavor": old})["flavor"]["id"]
    try:
        world.admin.post("compute", f"flavors/{flavor_id}/os-extra_specs", {"extra_specs": {"a": "1"}})
        world.admin.post(
            "compute", f"flavors/{flavor_id}/action", {"addTenantAccess": {"tenant": world.project_id}}
        )
        before = look()
        for mode in (["--test"], []):
            refused = admin.one(state("novav21.flavor_present", name=name, ram=512), *mode, code=1)
            assert "ram is 256, not 512" in refused["comment"] and "replace: true" in refused["comment"]
            assert refused["changes"] == {} and look() == before

        changes = admin.converge(state("novav21.flavor_present", name=name, ram=512, replace=True), look)
        assert changes == {"ram": {"old": 256, "new": 512}}
        assert look() == {**before, "ram": 512}
        access = world.admin.list("compute", f"flavors/{flavor_id}/os-flavor-access")
        assert [entry["tenant_id"] for entry in access] == [world.project_id]
    finally:
        world.admin.request("DELETE", "compute", f"flavors/{flavor_id}")


def test_quota(world, admin):
    path = f"os-quota-sets/{world.project_id}"

    def look():
        return world.admin.one("compute", path)

    defaults = look()
    quota = state("novav21.quota_present", name=world.unique, cores="7", instances=3)
    assert admin.converge(quota, look)["cores"] == {"old": defaults["cores"], "new": 7}
    world.admin.put("compute", path, {"quota_set": {"cores": 9, "ram": 1234}})
    assert admin.converge(quota, look) == {"cores": {"old": 9, "new": 7}}
    assert look() == {**defaults, "cores": 7, "instances": 3, "ram": 1234}
    reset = admin.converge(state("novav21.quota_absent", name=world.unique), look)
    assert reset["ram"] == {"old": 1234, "new": defaults["ram"]}
    assert look() == defaults

    missing = admin.one(state("novav21.quota_present", name=f"{world.unique}x", cores=1), code=1)
    assert f"there is no project '{world.unique}x'" in missing["comment"]


def test_aggregate(world, admin):
    name = world.unique
    look = finder(world, "os-aggregates", name)
    aggregate = state("novav21.aggregate_present", name=name, hosts=["compute1"], metadata={"ssd": "yes"})
    admin.converge(aggregate, look)
    assert (look()["hosts"], look()["metadata"]) == (["compute1"], {"ssd": "yes"})

    action = f"os-aggregates/{look()['id']}/action"
    world.admin.post("compute", action, {"add_host": {"host": "compute2"}})
    world.admin.post("compute", action, {"set_metadata": {"metadata": {"stray": "1"}}})
    assert admin.one(state("novav21.aggregate_present", name=name))["changes"] == {}
    assert set(admin.converge(aggregate, look)) == {"hosts", "metadata"}
    assert (look()["hosts"], look()["metadata"]) == (["compute1"], {"ssd": "yes"})
    assert admin.converge(state("novav21.aggregate_absent", name=name), look)["new"] is None

    # Without hosts, so that no server lands in it.
    zoned = state("novav21.aggregate_present", name=name, availability_zone_name=name, metadata={"a": "b"})
    admin.converge(zoned, look)
    assert look()["metadata"] == {"availability_zone": name, "a": "b"}
    admin.one(state("novav21.aggregate_absent", name=name))


def test_key_pair(world, estate):
    def look():
        return [entry["keypair"]["public_key"].strip() for entry in world.api.list("compute", "os-keypairs")]

    estate.write("keys/ops.pub", f"{KEYS[0]}\r\n")
    estate.converge(state("novav21.keypair_present", name="ops", public_key_file="salt://keys/ops.pub"), look)
    assert (
        estate.one(state("novav21.keypair_present", name="ops", public_key=f"{KEYS[0]}\n"))["changes"] == {}
    )

    assert (
        "public_key" in estate.errors({"ops": state("novav21.keypair_present", public_key="ssh-rsa oops")})[0]
    )
    changes = estate.converge(state("novav21.keypair_present", name="ops", public_key=KEYS[1]), look)
    assert changes == {"public_key": {"old": KEYS[0], "new": KEYS[1]}}
    assert look() == [KEYS[1]]
    estate.converge(state("novav21.keypair_absent", name="ops"), look)
    assert look() == []


def switch_a_service(world):
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)

    def service():
        return world.admin.list("compute", "os-services", host="compute2", binary="nova-compute")[0]

    def look():
        return service()["status"], service()["disabled_reason"]

    try:
        disabled = state("novav21.service_disabled", name="compute2", disabled_reason="new disks")
        assert admin.converge(disabled, look)["enabled"] == {"old": True, "new": False}
        assert look() == ("disabled", "new disks")
        world.admin.put(
            "compute", f"os-services/{service()['id']}", {"status": "disabled", "disabled_reason": "x"}
        )
        assert admin.converge(disabled, look) == {"disabled_reason": {"old": "x", "new": "new disks"}}
        admin.converge(state("novav21.service_enabled", name="compute2"), look)
        assert look() == ("enabled", None)
    finally:
        world.admin.put("compute", f"os-services/{service()['id']}", {"status": "enabled"})
    assert (
        "did you mean 'compute"
        in admin.one(state("novav21.service_enabled", name="compute"), code=1)["comment"]
    )


def test_service(sandbox_world):
    switch_a_service(sandbox_world)


@pytest.mark.real
@pytest.mark.alone
def test_service_on_the_lab(lab_world):
    switch_a_service(lab_world)


def test_200_unchanged_flavors_take_one_request(sandbox_world):
    world = sandbox_world
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)
    text = """
        {% for size in range(1, 201) %}
        size-{{ size }}:
          novav21.flavor_present:
            - ram: {{ size }}
            {% if size % 20 == 0 %}
            - extra_specs: {tier: {{ size }}}
            - is_public: false
            {% endif %}
        {% endfor %}
    """
    assert list(verdicts(admin.apply(text)).values()) == ["changed"] * 200
    world.sandbox.clear_requests()
    assert list(verdicts(admin.apply(text)).values()) == ["same"] * 200
    assert [request[:3] for request in world.sandbox.requests()] == [("compute", "GET", "/flavors/detail")]


def test_a_failure_reports_what_was_done_before_it(sandbox_world):
    world = sandbox_world
    admin = Estate(world.folder, "--os-cloud", world.admin_cloud)
    world.sandbox.fail("POST", "/os-extra_specs$", status=400)
    failed = admin.one(state("novav21.flavor_present", flavor_id="7", extra_specs={"a": "b"}), code=1)
    assert failed["changes"]["new"]["id"] == "7" and "extra_specs" not in failed["changes"]["new"]

    world.sandbox.fail("POST", "/flavors$", status=400)
    assert admin.one(state("novav21.flavor_present", ram=1, replace=True), code=1)["changes"] == {}

    world.sandbox.fail("POST", "/flavors$", status=400, skip=1)  # after the trial
    failed = admin.one(state("novav21.flavor_present", ram=1, replace=True), code=1)
    assert failed["changes"]["new"] is None and failed["changes"]["old"]["id"] == "7"
    admin.one(state("novav21.flavor_present", ram=1, replace=True))
    assert world.admin.one("compute", "flavors/7")["ram"] == 1
