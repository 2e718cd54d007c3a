"""The pillar in examples/cloud, from an empty cloud to an empty cloud."""

from collections import Counter

import pytest

from tests.support.example_cloud import FORMULAS, ExampleCloud
from tests.support.salt_states import verdicts
from tests.support.world import actions, ids, resource

LEAD = {"science": {"users": {"astronomy-lead": {"password": "first-light"}}}}
SERVER = resource(
    "Nova::Server",
    image="debian-12",
    flavor="c1.tiny",
    networks=[{"network": "internal"}],
    security_groups=["ssh"],
)


@pytest.mark.exhaustive_on_the_lab
@pytest.mark.alone
def test_it_sets_up_a_cloud_rotates_an_image_under_a_stack_and_retires_a_project(world, estate, web):
    cloud, api = ExampleCloud(world.folder, world.admin_cloud, web), world.admin
    password = estate.pillar({"keystone": {"client": {"resources": {"v3": {"domains": LEAD}}}}})

    def apply(*options, code=0):
        return verdicts(estate.apply(None, *cloud.options(), *password, *options, names=FORMULAS, code=code))

    def changed(found):
        return sorted(name for name, verdict in found.items() if verdict != "same")

    def domains():
        return {
            one["name"]: one["id"]
            for one in api.list("identity", "domains")
            if one["name"] in cloud.site["domains"]
        }

    def projects():
        listed = (api.list("identity", "projects", domain_id=domain) for domain in domains().values())
        return {project["name"]: project["id"] for page in listed for project in page}

    stack = None
    try:
        planned = apply("--check", code=3)
        assert (set(planned.values()), domains()) == ({"pending"}, {})
        assert Counter(apply().values()) == {"changed": len(planned)}
        assert changed(apply("--check")) == []
        made = projects()
        assert made.keys() == cloud.site["projects"].keys() and len(made) == 20
        for name, cores, gigabytes, routers, balancers in (
            ("physics", 256, 20000, 4, 8),
            ("mail", 16, 500, 2, 1),
        ):
            assert api.one("compute", f"os-quota-sets/{made[name]}")["cores"] == cores
            assert api.one("volume", f"os-quota-sets/{made[name]}")["gigabytes"] == gigabytes
            assert api.one("network", f"quotas/{made[name]}")["router"] == routers
            assert api.one("load-balancer", f"lbaas/quotas/{made[name]}")["loadbalancer"] == balancers

        # A project's user can work with nothing but what the pillar made.
        auth = {"username": "astronomy-lead", "password": "first-light", "user_domain_name": "science"}
        stack = world.stack(cloud=world.add_cloud("lead", auth | {"project_id": made["astronomy"]}))
        template = world.template({"server": SERVER})
        stack.apply(template)
        server = api.one("compute", f"servers/{ids(stack)['server']}")
        assert (server["status"], server["tenant_id"]) == ("ACTIVE", made["astronomy"])

        cloud.publish(2)
        cloud.site["projects"]["summer-school"]["status"] = "absent"
        touched = changed(apply())
        assert [name for name in touched if "summer-school" not in name] == [
            "glance_openstack_image_debian-12"
        ]
        assert len(touched) == 11

        [new] = api.list("image", "images", name="debian-12")
        old = api.one("image", f"images/{server['image']['id']}")
        assert (new["status"], old["status"], old["os_hidden"]) == ("active", "active", True)
        assert new["id"] != old["id"] and actions(stack.plan(template)) == {}
        assert api.one("compute", f"servers/{server['id']}") == server

        retired = made.pop("summer-school")
        assert projects() == made and api.list("identity", "users", name="summer-school-lead") == []
        for kind in ("networks", "subnets", "routers", "ports"):
            assert api.list("network", kind, project_id=retired) == []
        assert api.list("network", "rbac-policies", target_tenant=retired) == []
    finally:
        if stack:
            stack.destroy()
        cloud.retire_everything()
        apply()
        for image in api.list("image", "images", os_hidden="true", owner=world.project_id):
            api.delete("image", f"images/{image['id']}")
    assert changed(apply()) == [] and domains() == {}
    assert world.leftovers() == []
