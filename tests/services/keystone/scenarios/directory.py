from tests.support.api import Api
from tests.support.scenario import Scenario, Update, at
from tests.support.world import ref, resource


def patch(kind, **fields):
    return lambda probe: probe.api.call("PATCH", "identity", f"{kind}s/{probe.id}", json={kind: fields})


def roles_of(probe, user):
    found = probe.api.list("identity", "role_assignments", **{"user.id": user})
    return {(entry["role"]["id"], *entry["scope"]) for entry in found}


def logs_in_with(password):
    def expect(probe):
        auth = {**probe.api.auth, "username": probe.body["name"], "password": password}
        assert Api(auth, probe.world.sandbox and probe.world.sandbox.adapter()).user_id == probe.id

    return expect


def extra_roles(probe):
    """The role that the member had from the start is not ours, and must outlive everything here."""
    [member] = probe.api.list("identity", "roles", name="member")
    roles = roles_of(probe, probe.world.api.user_id)
    roles.remove((member["id"], "project"))
    return {"roles": roles} if roles else None


def revoke(probe):
    path = f"domains/default/users/{probe.world.api.user_id}/roles/{probe.ids['role']}"
    probe.api.delete("identity", path)


MEMBER = {"role": "member", "project": "{unique}"}
SCENARIOS = [
    Scenario(
        "OS::Keystone::Project",
        {"name": "{unique}-p", "domain": "default", "tags": ["b", "a"]},
        fetch=at("identity", "projects"),
        expect={"enabled": True, "domain_id": "default"},
        updates=[
            Update({"enabled": False, "tags": None}, "update", {"enabled": False, "tags": []}),
            Update({"parent": "{unique}"}, "replace", lambda probe: {"parent_id": probe.world.project_id}),
        ],
        tamper=patch("project", enabled=True),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::Role",
        {"name": "{unique}"},
        fetch=at("identity", "roles"),
        expect={"domain_id": None},
        updates=[Update({"domain": "Default"}, "replace", {"domain_id": "default"})],
        tamper=patch("role", name="renamed"),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::User",
        {"name": "{unique}-u", "password": "first-one", "default_project": "{unique}", "roles": [MEMBER]},
        fetch=at("identity", "users"),
        expect=logs_in_with("first-one"),
        updates=[
            Update(
                {"password": "second-one", "email": "u@example.org", "default_project": None},
                "update",
                logs_in_with("second-one"),
            )
        ],
        tamper=patch("user", enabled=False),
        admin=True,
    ),
    Scenario(
        "OS::Keystone::UserRoleAssignment",
        {"user": "{unique}-member{default}", "roles": [{"role": ref("role"), "project": "{unique}"}, MEMBER]},
        around={"role": resource("Keystone::Role")},
        fetch=extra_roles,
        expect=lambda probe: {"roles": {(probe.ids["role"], "project")}},
        updates=[
            Update(
                {"roles": [{"role": ref("role"), "domain": "default"}]},
                "update",
                lambda probe: {"roles": {(probe.ids["role"], "domain")}},
            )
        ],
        remove=revoke,
        admin=True,
    ),
]
