"""A canary in every kind of secret, and an escape in every kind of text, through every command."""

import base64
import json

import pytest

from hotplate.cli.commands import root
from tests.safety.test_recovery import lose_state
from tests.support.web import Web, qcow2
from tests.support.world import attr, ids, ref, resource

NO_NETWORK = [{"allocate_network": "none"}]
# These know nothing of stacks, and have canaries of their own where they meet secrets.
NOT_ON_STACKS = {"salt", "lxc", "sandbox", "types", "schema", "completion", "adopt", "release", "serve"}


class Transcript:
    def __init__(self, world):
        self._world, self.shown, self.commands = world, [], set()

    def __call__(self, *arguments, code=0, forms=(["--json"], [])):
        for number, form in enumerate(forms):
            ran = self._world.cli(*arguments, "--debug", *form)
            assert number or ran.code == code, ran.err
            assert "unexpected" not in ran.err.replace("unexpected extra", "")
            self.shown.append((arguments, ran.out + ran.err))
        self.commands.add(arguments[0])

    def look_around(self, address="vm"):
        for command in ("show", "events", "history", "inventory", "graph", "inputs"):
            self(command, "s")
        self("show", "s", address)
        self("list")

    def places_of(self, text):
        lines = (
            (arguments[0], line.strip()) for arguments, shown in self.shown for line in shown.splitlines()
        )
        return "\n".join(f"{command}: {line}" for command, line in lines if text in line)


@pytest.fixture
def image_server():
    web = Web()
    yield web
    web.close()


def test_a_secret_shows_only_in_output(sandbox_world, image_server, monkeypatch):
    world, run = sandbox_world, Transcript(sandbox_world)
    monkeypatch.setenv("HOTPLATE_STATE_KEY", "canary-state-key")
    world.admin.call(
        "PATCH", "identity", f"users/{world.api.user_id}", json={"user": {"password": "canary-login"}}
    )
    world.api.auth["password"] = "canary-login"
    world.add_cloud("member", world.api.auth)
    location = image_server.serve("/disk", qcow2(), login="ann:canary-url").replace("//", "//ann:canary-url@")
    hidden = {"type": "string", "hidden": True}
    world.template(
        {"net": resource("Neutron::Net", tags=[{"get_param": "passed"}])},
        "inner.yaml",
        parameters={"passed": {"type": "string"}},
        outputs={"echo": {"value": attr("net", "show", "tags")}},
    )
    (world.folder / "env.yaml").write_text("parameters: {from_env: {user: canary-env}}")
    (world.folder / "value.txt").write_text("canary-file")
    built = {"str_replace": {"template": "A B", "params": {"A": {"get_param": "given"}, "B": ref("made")}}}
    file = world.template(
        {
            "made": resource("Heat::RandomString"),
            "key": resource("Nova::KeyPair", name="key", save_private_key=True),
            "image": resource(
                "Glance::WebImage", location=location, disk_format="qcow2", container_format="bare"
            ),
            "config": resource("Heat::CloudConfig", cloud_config={"password": {"get_param": "defaulted"}}),
            "inner": resource("inner.yaml", passed={"get_param": "from_file"}),
            "pool": resource(
                "Heat::ResourceGroup",
                resource_def=resource("Cinder::Volume", size=1, metadata={"get_param": "from_env"}),
            ),
            "auto": resource(
                "Heat::AutoScalingGroup",
                min_size=0,
                max_size=1,
                resource=resource("Heat::Value", value=built),
            ),
            "up": resource(
                "Heat::ScalingPolicy",
                auto_scaling_group_id=ref("auto"),
                adjustment_type="exact_capacity",
                scaling_adjustment=1,
            ),
            "vm": {
                **resource(
                    "Nova::Server",
                    image=ref("image"),
                    flavor="m1.tiny",
                    networks=NO_NETWORK,
                    key_name=ref("key"),
                    admin_pass="canary-admin",
                    metadata={"built": built, "echo": attr("inner", "echo")},
                    user_data_format="RAW",
                    user_data=ref("config"),
                ),
                "metadata": {"note": {"get_param": "given"}},
            },
        },
        parameters={
            "given": {**hidden, "constraints": [{"length": {"max": 20}}]},
            "defaulted": {**hidden, "default": "canary-default"},
            "from_file": hidden,
            "from_env": {**hidden, "type": "json"},
        },
        outputs={
            "built": {"value": built},
            "key": {"value": attr("key", "private_key")},
            "server": {"value": attr("vm", "show")},
        },
    )
    inputs = [
        "-t",
        file,
        "-e",
        world.folder / "env.yaml",
        f"--parameter-file=from_file={world.folder}/value.txt",
    ]
    first, second = ([*inputs, f"--parameter=given=canary-{word}"] for word in ("first", "second"))
    saved, export = world.folder / "plan", world.folder / "export"

    run("validate", *first)
    run("doctor", *first)
    run("validate", *inputs, "--parameter=given=canary-that-is-far-too-long", code=2)
    run("validate", *inputs, "--parameter", "canary-without-a-key", code=2)
    run("plan", "s", *first, "--parameter=from_env={canary-not-json", code=2)
    run("plan", "s", *first, "--out", saved, forms=(["--json"], [], ["--format=markdown"]))
    world.sandbox.fail(
        "POST", "/servers$", status=400, body={"badRequest": {"message": "'canary-first' is bad"}}
    )
    run("apply", "s", "--plan", saved, "--yes", code=1)
    world.sandbox.fail_server(message="cannot set canary-admin", times=2)
    run("apply", "s", *first, "--yes", code=1)
    run.look_around()
    run("apply", "s", *first, "--yes", "--timings")
    outputs = world.cli("output", "s", "--json").json
    assert outputs["built"].startswith("canary-first ")
    [cached] = world.folder.glob(".cache/hotplate/tokens/*")
    generated = [outputs["built"].split()[1], outputs["key"].splitlines()[2]]

    tampered = {"metadata": {"built": "canary-outsider", "copy": "canary-first"}}
    world.api.post("compute", f"servers/{ids(world.stack())['vm']}/metadata", tampered)
    run("drift", "s", code=3)
    run("drift", "s", "--accept", code=3)
    run("show", "s", "vm")
    # The outsider's key stays, and nothing can know it for a secret once the stack has another.
    world.api.delete("compute", f"servers/{ids(world.stack())['vm']}/metadata/copy")
    run("plan", "s", "--destroy")
    run("snapshot", "create", "s", "kept", forms=[[]])
    run("snapshot", "restore", "s", "kept", code=1)
    run(
        "plan", "s", *second, "--replace=vm", "--replace=image", forms=(["--json"], [], ["--format=markdown"])
    )
    world.sandbox.fail("POST", "/metadata", status=400, body='{"message": "canary-first, canary-second"}')
    run("apply", "s", *second, "--yes", "--rollback", code=1)
    run("suspend", "s", "--yes")
    run("resume", "s", "--yes")
    (world.folder / "hook.yaml").write_text("resource_registry: {resources: {vm: {hooks: pre-update}}}")
    run("apply", "s", *first, "-e", world.folder / "hook.yaml", "--yes", code=1)
    run("proceed", "s", forms=[[]])
    run("apply", "s", *second, "--yes")
    run("scale", "s", "pool", "2", "--yes")
    run("signal", "s", "up")
    run("plan", "s", "--revert")
    run("move", "s", "inner/net", "inner/other")
    run("move", "s", "inner/other", "inner/net")
    network = ids(world.stack())["inner/net"]
    run("forget", "s", "inner/net", forms=[["--json"]])
    world.api.put("network", f"networks/{network}/tags", {"tags": ["canary-file", "other"]})
    run("capture", "--out", world.folder / "captured", forms=[[]])
    run("import", "s", "inner/net", network, *first, code=1)
    run("import", "s", "inner/net", network, *first, "--yes", forms=[["--json"]])
    run("state", "export", "s", export)
    run("state", "import", "s", export, "--overwrite")
    run("list", "--stat", "postgresql://ann:canary-db@db.invalid/x", code=2)
    run("list", "postgresql://ann:canary-db@db.invalid/x", code=2)
    run.look_around()
    stored = [
        path.read_bytes() for path in (saved, export, *world.folder.glob("state.db*")) if path.is_file()
    ]
    run("destroy", "s", code=1)
    lose_state(world)
    run("plan", "s", *first, "--recover", "--target=vm")
    run("destroy", "s", "--recover", "--yes", forms=[["--json"]])

    token = json.loads(cached.read_text())["grant"]["token"]
    encoded = base64.b64encode(b"#cloud-config\npassword: canary-default")[:-4].decode()
    for secret in ("canary", *generated, token, encoded):
        assert not (leaks := run.places_of(secret)), leaks
        assert not any(secret.encode() in data for data in stored)
    assert set(root.list_commands(None)) - run.commands - NOT_ON_STACKS == {"output"}


def test_no_text_can_steer_the_terminal(sandbox_world):
    world, run = sandbox_world, Transcript(sandbox_world)
    evil = "\x1b]0;x\x07\x1b[2J\x9b\r\u202e"
    server = resource(
        "Nova::Server", image="cirros", flavor="m1.tiny", networks=NO_NETWORK, metadata={"a": evil}
    )
    made = {f"net{evil}": resource("Neutron::Net", name=evil), "vm": server}
    file = world.template(made, f"{evil}.yaml", description=evil, outputs={evil: {"value": {evil: [evil]}}})
    run("validate", "-t", world.template({"a": {"type": evil, evil: 1}}), code=2)
    run("plan", "s", "-t", file, forms=(["--json"], [], ["--format=markdown"]))
    world.sandbox.fail("POST", "/networks$", status=400, body={"NeutronError": {"message": evil}}, times=2)
    world.sandbox.fail_server(message=evil, times=2)
    run("apply", "s", "-t", file, "--yes", code=1)
    run("apply", "s", "-t", file, "--yes", "--tags", evil, forms=[[]])
    world.api.put("network", f"networks/{ids(world.stack())[f'net{evil}']}", {"network": {"name": evil * 2}})
    run("drift", "s", code=3)
    run("output", "s")
    run("forget", "s", evil, code=2)
    run.look_around()
    run("destroy", "s", "--yes", forms=[[]])
    assert run.places_of("\\x1b]0;x")
    assert [arguments for arguments, shown in run.shown if set(shown) & set("\x1b\x07\x9b\r\u202e")] == []
