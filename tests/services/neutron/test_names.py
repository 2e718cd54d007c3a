from contextlib import suppress

import pytest

import hotplate
from tests.services.neutron.helpers import NET, make, port
from tests.support.world import ids, resource


@pytest.fixture
def foreign(world):
    """Makes objects in another project, with names that no other test uses unless one is given."""
    api, made = world.admin, []
    project = api.post(
        "identity", "projects", {"project": {"name": f"{world.unique}-other", "domain_id": "default"}}
    )

    def add(kind, **body):
        made.append(
            (kind, make(api, kind, **{"name": world.unique, "project_id": project["project"]["id"], **body}))
        )
        return made[-1][1]

    yield add
    for stack in (world.stack(admin=True), world.stack()):
        with suppress(hotplate.OperationError):  # it was never applied
            stack.destroy()
    for kind, body in reversed(made):
        api.delete("network", f"{kind.replace('_', '-')}s/{body['id']}")
    api.delete("identity", f"projects/{project['project']['id']}")


def test_an_administrators_names_mean_only_this_projects_groups(world, foreign):
    theirs = foreign("security_group", name="web")
    stack = world.stack(admin=True)
    ours = make(world.api, "security_group", name="web")
    resources = {**NET, "port": port(security_groups=["default", "web"])}
    resources["rule"] = resource("Neutron::SecurityGroupRule", security_group="web")
    stack.apply(world.template(resources))
    [default] = world.api.list("network", "security-groups", name="default", project_id=world.project_id)
    found = world.api.one("network", f"ports/{ids(stack)['port']}")
    assert sorted(found["security_groups"]) == sorted([default["id"], ours["id"]])
    assert len(world.admin.one("network", f"security-groups/{theirs['id']}")["security_group_rules"]) == 2
    stack.destroy()
    world.api.delete("network", f"security-groups/{ours['id']}")


def test_an_administrators_names_match_nothing_private_in_other_projects(world, foreign):
    name, network = world.unique, foreign("network")
    foreign("subnet", network_id=network["id"], cidr="10.5.0.0/24", ip_version=4)
    foreign("security_group")
    foreign("router")
    foreign("port", network_id=network["id"])
    resources = {
        "port": resource("Neutron::Port", network=name, fixed_ips=[{"subnet": name}], security_groups=[name]),
        "interface": resource("Neutron::RouterInterface", router=name, port=name),
    }
    with pytest.raises(hotplate.InputError) as raised:
        world.stack(admin=True).plan(world.template(resources))
    for kind in ("network", "subnet", "security group", "router", "port"):
        assert f"there is no {kind} '{name}'" in str(raised.value)

    policy = {"object_type": "network", "object_id": network["id"], "action": "access_as_shared"}
    if world.real:
        world.admin.post(
            "network", "rbac-policies", {"rbac_policy": {**policy, "target_tenant": world.project_id}}
        )
    else:
        world.admin.put("network", f"networks/{network['id']}", {"network": {"shared": True}})
    stack = world.stack(admin=True)
    stack.apply(
        world.template({"port": resource("Neutron::Port", network=name, fixed_ips=[{"subnet": name}])})
    )
    assert world.api.one("network", f"ports/{ids(stack)['port']}")["network_id"] == network["id"]


def test_the_default_group_is_found_in_a_project_that_has_never_used_neutron(world):
    stack = world.stack()
    stack.apply(world.template({"rule": resource("Neutron::SecurityGroupRule", security_group="default")}))
    assert world.api.one("network", f"security-group-rules/{ids(stack)['rule']}")["protocol"] == "tcp"


def test_an_unquoted_mac_is_used_as_written(world):
    stack, template = world.stack(), world.template({**NET, "port": port(mac_address="MAC")})
    template.write_text(template.read_text().replace("MAC", "52:54:00:10:20:30"))
    stack.apply(template)
    assert world.api.one("network", f"ports/{ids(stack)['port']}")["mac_address"] == "52:54:00:10:20:30"
