import hashlib

from tests.support.scenario import Scenario, Update

RULE = {"service": "compute", "method": "GET", "path": "/v2.1/servers"}


def of_the_user(path, key):
    def fetch(probe):
        listed = probe.api.list("identity", f"users/{probe.api.user_id}/{path}")
        return next((body for body in listed if body[key] == probe.id), None)

    return fetch


def narrowed(probe):
    assert [role["name"] for role in probe.body["roles"]] == ["reader"]
    assert [{key: rule[key] for key in RULE} for rule in probe.body["access_rules"]] == [RULE]
    return {"name": "watcher", "expires_at": "2099-01-01T00:00:00.000000"}


def widened(probe):
    assert {role["name"] for role in probe.body["roles"]} == {"member", "reader"}
    assert not probe.body.get("access_rules")
    return {"name": "watcher", "expires_at": None, "unrestricted": True}


NARROW = {"roles": ["reader"], "expires_at": "2099-01-01T02:00:00+02:00", "access_rules": [RULE]}
SCENARIOS = [
    Scenario(
        "Hotplate::Keystone::ApplicationCredential",
        {"description": "for the tests"},
        fetch=of_the_user("application_credentials", "id"),
        remove=lambda probe: probe.api.delete(
            "identity", f"users/{probe.api.user_id}/application_credentials/{probe.id}"
        ),
        expect=lambda probe: {"project_id": probe.api.project_id, "expires_at": None},
        updates=[
            Update({"name": "watcher", **NARROW}, "replace", narrowed),
            Update({**dict.fromkeys(NARROW), "unrestricted": True}, "replace", widened),
        ],
    ),
    Scenario(
        "Hotplate::Keystone::EC2Credential",
        {},
        fetch=of_the_user("credentials/OS-EC2", "access"),
        remove=lambda probe: probe.api.delete(
            "identity", "credentials/" + hashlib.sha256(probe.id.encode()).hexdigest()
        ),
        expect=lambda probe: {"tenant_id": probe.api.project_id},
    ),
]
