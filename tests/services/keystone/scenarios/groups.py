from tests.services.keystone.scenarios.directory import MEMBER, patch
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource

READER = {"role": "reader", "domain": "default"}


def scopes(probe, group):
    found = probe.api.list("identity", "role_assignments", **{"group.id": group})
    return {"scopes": [scope for entry in found for scope in entry["scope"]]} if found else None


def has_role_on(scope):
    def expect(probe):
        assert scopes(probe, probe.id) == {"scopes": [scope]}

    return expect


def revoke(probe):
    [reader] = probe.api.list("identity", "roles", name="reader")
    probe.api.delete("identity", f"domains/default/groups/{probe.ids['group']}/roles/{reader['id']}")


def remove_domain(probe):
    patch("domain", enabled=False)(probe)
    probe.api.delete("identity", f"domains/{probe.id}")


SCENARIOS = [
    Scenario(
        "OS::Keystone::Domain",
        {"description": "ours"},
        fetch=at("identity", "domains"),
        expect={"enabled": True},
        updates=[Update({"name": "{unique}"}, "update", lambda probe: {"name": probe.world.unique})],
        tamper=patch("domain", description="other"),
        remove=remove_domain,
        admin=True,
    ),
    Scenario(
        "OS::Keystone::Group",
        {"name": "{unique}", "roles": [MEMBER]},
        fetch=at("identity", "groups"),
        expect=has_role_on("project"),
        updates=[Update({"roles": [READER], "description": "ours"}, "update", has_role_on("domain"))],
        tamper=patch("group", description="other"),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::GroupRoleAssignment",
        {"group": ref("group"), "roles": [MEMBER]},
        around={"group": resource("Keystone::Group")},
        fetch=lambda probe: scopes(probe, probe.ids["group"]),
        expect={"scopes": ["project"]},
        updates=[Update({"roles": [READER]}, "update", {"scopes": ["domain"]})],
        remove=revoke,
        admin=True,
    ),
]
