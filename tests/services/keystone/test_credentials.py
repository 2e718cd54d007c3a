import json

import pytest

from hotplate import HotplateError, Refused
from tests.safety.killing import run_until
from tests.safety.test_recovery import lose_state
from tests.stacks.capture.helpers import captured
from tests.support.world import actions, attr, ids, resource

OUTPUTS = {name: {"value": attr(name, "secret")} for name in ("app", "keys")}


def application(**properties):
    return resource("Hotplate::Keystone::ApplicationCredential", **properties)


def both(world, **properties):
    resources = {"app": application(**properties), "keys": resource("Hotplate::Keystone::EC2Credential")}
    return world.template(resources, outputs=OUTPUTS)


def secret_of(stack, name):
    return stack.output(name)


def login_with(world, stack, label="program"):
    auth = {
        "application_credential_id": ids(stack)["app"],
        "application_credential_secret": secret_of(stack, "app"),
    }
    return world.add_cloud(label, auth, auth_type="v3applicationcredential")


def listed(world, path):
    return world.api.list("identity", f"users/{world.api.user_id}/{path}")


def test_the_secrets_work_stay_hidden_and_are_not_lost_unasked(world):
    stack = world.stack()
    shown = world.cli("apply", "s", "-t", both(world), "--yes")
    assert shown.code == 0, shown.err
    [keys] = listed(world, "credentials/OS-EC2")
    assert (keys["access"], keys["secret"]) == (ids(stack)["keys"], secret_of(stack, "keys"))
    seen = [shown, world.cli("show", "s", "app", "--json"), world.cli("show", "s", "keys", "--json")]
    assert [ran.code for ran in seen] == [0, 0, 0]
    assert not [name for name in OUTPUTS for ran in seen if secret_of(stack, name) in ran.out + ran.err]
    with pytest.raises(Refused) as refusal:
        stack.apply(world.template({}, "empty.yaml"))
    assert {problem.address for problem in refusal.value.problems} == {"app", "keys"}
    with pytest.raises(Refused, match="a secret that programs log in with"):
        stack.forget("app")

    # Neither a colleague nor a program can see them all, and neither may take them for gone.
    for cloud in (world.add_user("colleague")[0], login_with(world, stack)):
        other = world.stack(cloud=cloud)
        assert other.plan(both(world)).empty
        assert secret_of(other, "keys") == keys["secret"]
        with pytest.raises(Refused, match="this login cannot see it"):
            other.destroy()
    with pytest.raises(Refused, match="cannot make"):
        world.stack("more", cloud=cloud).plan(both(world))
    stack.destroy()
    assert world.leftovers() == []


def test_a_kill_after_the_create_loses_no_secret(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    template = both(world)
    labels, killed = run_until(
        world, lambda: stack.apply(template), 0, counting="after POST .*/application_credentials$"
    )
    assert killed, labels
    [made] = listed(world, "application_credentials")
    stack.apply(template)
    assert ids(stack)["app"] == made["id"]
    assert world.stack(cloud=login_with(world, stack)).plan().empty


def test_a_recovered_secret_is_never_made_up(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(both(world))
    before = ids(stack), secret_of(stack, "keys")
    lose_state(world)
    result = stack.apply(both(world), recover=True)
    assert any("app: its generated secret cannot be recovered" in notice for notice in result.notices)
    assert (ids(stack), secret_of(stack, "keys")) == before
    with pytest.raises(HotplateError, match="the state lacks this one"):
        secret_of(stack, "app")
    stack.apply(both(world), replace=["app"], allow_data_loss=True)
    assert world.stack(cloud=login_with(world, stack)).plan().empty


@pytest.mark.parametrize(
    ("properties", "words"),
    [
        ({"roles": ["admin"]}, "you do not have 'admin' in this project"),
        ({"roles": []}, "roles"),
        ({"expires_at": "2001-01-01T00:00:00Z"}, "expires_at: .* has passed"),
        ({"name": "theirs"}, "you already have an application credential named 'theirs'"),
        ({"access_rules": [{"service": "compute", "method": "GET", "path": "x"}]}, "must start with /"),
    ],
)
def test_what_keystone_would_refuse_stops_the_plan(sandbox_world, properties, words):
    world = sandbox_world
    path = f"users/{world.api.user_id}/application_credentials"
    world.api.post("identity", path, {"application_credential": {"name": "theirs"}})
    with pytest.raises(HotplateError, match=words):
        world.stack().plan(both(world, **properties))


@pytest.mark.exhaustive_on_the_lab
def test_they_are_captured_by_id_and_without_their_secrets(world):
    path = f"users/{world.api.user_id}/application_credentials"
    given = {"name": "ci", "roles": [{"name": "reader"}], "secret": "open sesame"}
    app = world.api.post("identity", path, {"application_credential": given})["application_credential"]
    whose = {"user_id": world.api.user_id, "project_id": world.project_id}
    blob = json.dumps({"access": world.unique, "secret": "swordfish"})
    world.api.post("identity", "credentials", {"credential": {"type": "ec2", "blob": blob, **whose}})
    made, template = captured(world, ids=[app["id"], world.unique])
    written = [entry.get("properties", {}) for entry in template["resources"].values()]
    assert sorted(written, key=len) == [{}, {"name": "ci", "roles": ["reader"]}]
    stack = world.stack()
    assert [*actions(stack.apply(made.template, environments=[made.imports])).values()] == ["import"] * 2
    assert stack.plan(made.template).empty
    assert [keys["secret"] for keys in listed(world, "credentials/OS-EC2")] == ["swordfish"]
    stack.destroy()
    assert listed(world, "application_credentials") == world.leftovers() == []
