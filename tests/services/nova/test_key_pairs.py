import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization

import hotplate
from tests.services.nova.helpers import OTHER_KEY, PUBLIC_KEY, server, servers
from tests.support.world import actions, attr, ids, ref, resource


def key(**properties):
    return resource("Nova::KeyPair", **{"name": "deploy", **properties})


def test_keys_are_generated_here_and_kept_only_if_asked(world):
    stack = world.stack()
    resources = {"ssh": key(save_private_key=True), "cert": key(name="cert", type="x509", public_key="")}
    outputs = {name: {"value": attr(name, "private_key")} for name in resources}
    result = stack.apply(world.template(resources, outputs=outputs))
    assert "PRIVATE" not in str(result.to_json()) + str(stack.events())
    private = serialization.load_pem_private_key(stack.output("ssh").encode(), None)
    public = private.public_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    assert world.api.one("compute", "os-keypairs/deploy")["public_key"] == public.decode()
    certificate = world.api.one("compute", "os-keypairs/cert")
    assert certificate["type"] == "x509" and x509.load_pem_x509_certificate(
        certificate["public_key"].encode()
    )
    assert stack.output("cert") == "" and stack.drift().empty

    unsaved = world.template({**resources, "ssh": key()}, outputs=outputs)
    with pytest.raises(hotplate.Refused, match="its generated private key"):
        stack.apply(unsaved)
    assert actions(stack.apply(unsaved, allow_data_loss=True)) == {"ssh": "update"}
    assert stack.output("ssh") == ""
    assert world.api.one("compute", "os-keypairs/deploy")["public_key"] == public.decode()


def test_only_a_different_and_sound_key_replaces_it(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    stack.apply(world.template({"key": key(public_key=PUBLIC_KEY), "s": server(key_name=ref("key"))}))

    def plan(text):
        return stack.plan(world.template({"key": key(public_key=text), "s": server(key_name=ref("key"))}))

    assert plan("\ufeff " + PUBLIC_KEY.replace(" one", "  me@laptop\r\n")).empty
    assert actions(plan(OTHER_KEY)) == {"key": "replace"}
    for text, message in (
        (OTHER_KEY[:40], "not an OpenSSH public key"),
        ("-----BEGIN RSA PRIVATE KEY-----", "is a private key"),
    ):
        with pytest.raises(hotplate.InputError, match=message):
            plan(text)


def test_a_pair_that_is_not_ours_is_never_taken(sandbox_world):
    world = sandbox_world
    world.api.post("compute", "os-keypairs", {"keypair": {"name": "deploy", "public_key": PUBLIC_KEY}})
    with pytest.raises(hotplate.Refused, match="already a key pair named 'deploy'"):
        world.stack().apply(world.template({"key": key(public_key=PUBLIC_KEY)}))


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("os-keypairs", key(public_key=PUBLIC_KEY)),
        ("os-server-groups", resource("Nova::ServerGroup", name="twin")),
    ],
)
def test_what_has_no_marker_is_found_after_a_lost_answer(sandbox_world, path, kind):
    world, stack = sandbox_world, sandbox_world.stack()
    world.api.post(
        "compute", "os-server-groups", {"server_group": {"name": "twin", "policies": ["anti-affinity"]}}
    )
    before = world.leftovers()
    world.sandbox.fail("POST", f"/{path}$", drop_reply=True)
    stack.apply(world.template({"it": kind}))
    assert len(world.leftovers()) == len(before) + 1
    stack.destroy()
    assert world.leftovers() == before


def test_an_administrator_gives_a_pair_to_another_user(world):
    stack = world.stack(admin=True)
    template = world.template({"key": key(public_key=PUBLIC_KEY, user=f"{world.unique}-member")})
    stack.apply(template)
    assert world.api.one("compute", "os-keypairs/deploy") and not world.admin.list("compute", "os-keypairs")
    assert stack.plan(template).empty
    stack.destroy()
    assert world.leftovers() == []


@pytest.mark.exhaustive_on_the_lab
def test_a_colleague_with_an_application_credential_shares_the_stack(world):
    _, theirs = world.add_user("colleague")
    request = {"application_credential": {"name": "ci"}}
    made = theirs.post("identity", f"users/{theirs.user_id}/application_credentials", request)
    credential = made["application_credential"]
    auth = {
        "application_credential_id": credential["id"],
        "application_credential_secret": credential["secret"],
    }
    colleague = world.stack(cloud=world.add_cloud("ci", auth, auth_type="v3applicationcredential"))
    owner = world.stack()

    def template(public_key=PUBLIC_KEY, **properties):
        return world.template(
            {"key": key(public_key=public_key), "s": server(key_name=ref("key"), **properties)}
        )

    owner.apply(template())
    before = ids(owner)
    plan = colleague.plan(template())
    assert plan.empty and any(f"belongs to {world.unique}-member" in notice for notice in plan.notices)
    assert actions(colleague.apply(template(metadata={"by": "ci"}))) == {"s": "update"}

    with pytest.raises(hotplate.Refused, match="boot only with your own"):
        colleague.apply(template(user_data="new"), allow_data_loss=True)
    with pytest.raises(hotplate.Refused, match="you cannot delete it"):
        colleague.apply(template(OTHER_KEY))
    with pytest.raises(hotplate.Refused, match="you cannot delete it"):
        colleague.destroy()
    assert [(body["id"], body["metadata"]) for body in servers(world)] == [(before["s"], {"by": "ci"})]
    assert theirs.list("compute", "os-keypairs") == []

    theirs.post("compute", "os-keypairs", {"keypair": {"name": "deploy", "public_key": PUBLIC_KEY}})
    assert actions(colleague.apply(template(user_data="new"), allow_data_loss=True)) == {"s": "replace"}
    assert owner.plan(template(user_data="new")).empty
    owner.destroy()
    assert world.leftovers() == [] and theirs.one("compute", "os-keypairs/deploy")
    theirs.delete("compute", "os-keypairs/deploy")
