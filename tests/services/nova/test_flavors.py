from tests.support.world import actions, ids, resource


def test_who_may_use_a_private_flavor(world):
    stack = world.stack(admin=True)
    [other] = world.admin.list("identity", "projects", name="admin")

    def apply(tenants):
        flavor = resource("Nova::Flavor", ram=64, vcpus=1, is_public=False, tenants=tenants)
        result = stack.apply(world.template({"f": flavor}))
        assert stack.drift().empty
        access = world.admin.list("compute", f"flavors/{ids(stack)['f']}/os-flavor-access")
        return actions(result)["f"], [entry["tenant_id"] for entry in access]

    assert apply([]) == ("create", [world.project_id])
    assert apply(["admin"]) == ("update", [other["id"]])
