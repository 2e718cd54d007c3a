"""The cloud is the sandbox, and the guest a real sshd on loopback."""

import getpass
import re

import pytest

import hotplate
from tests.hot.deployments.helpers import ALL, containers, deployment, environment, script
from tests.services.nova.helpers import server
from tests.support.api import eventually
from tests.support.sshd import Sshd
from tests.support.world import attr, ids, resource

pytestmark = pytest.mark.real


@pytest.fixture
def sshd(tmp_path, monkeypatch):
    folders = {"HOTPLATE_GUEST_FOLDER": tmp_path / "guest", "HEAT_CONFIG_HOOKS": tmp_path / "hooks"}
    with Sshd(folders) as started:
        monkeypatch.setenv("HOTPLATE_SSH_CONFIG", str(started.client_config))
        yield started


@pytest.fixture
def world(sandbox_world):
    sandbox_world.sandbox.configure(agents=False)
    return sandbox_world


def pushed(world, sshd, **settings):
    login = {"host": "127.0.0.1", "port": sshd.port, "user": getpass.getuser(), "sudo": False}
    return environment(world, ssh={"web": login}, **{"deployment_timeout": 90, **settings})


def test_a_script_gets_its_inputs_as_text_and_its_failure_is_masked(world, sshd):
    log, odd = world.folder / "log", 'it\'s $(id) "x"\n`y` @ID@ é'
    text = f'echo $deploy_action >>{log}; printf %s "$odd$n" >$heat_outputs_path.echo; echo "$key" >&2; exit $code'

    def apply(code):
        values = {"odd": odd, "n": 7, "a-b": 1, "code": code, "key": {"get_param": "key"}}
        resources = {
            "web": server(),
            "script": script(text, outputs=[{"name": "echo"}]),
            "deploy": deployment(actions=ALL, input_values=values),
        }
        sections = {
            "parameters": {"key": {"type": "string", "hidden": True}},
            "outputs": {"echo": {"value": attr("deploy", "echo")}},
        }
        parameters = {"key": "hunter22\n" + "line\n" * 20 + "its end"}
        stack.apply(
            world.template(resources, **sections), environments=pushed(world, sshd), parameters=parameters
        )

    stack = world.stack()
    with pytest.raises(hotplate.HotplateError, match="exit code 3") as caught:
        apply(3)
    assert "******" in str(caught.value) and "its end" not in str(caught.value)
    apply(0)
    assert stack.output("echo") == f"{odd}7" and containers(world) == []
    stack.destroy()
    assert log.read_text().split() == ["CREATE", "CREATE", "DELETE"]


def test_a_key_that_nothing_vouches_for_is_refused_until_the_console_shows_it(world, sshd):
    (sshd.folder / "known").write_text("")
    with sshd.client_config.open("a") as config:
        config.write("StrictHostKeyChecking no\n")
    template = world.template({"web": server(), "script": script(), "deploy": deployment()})
    stack, key = world.stack(), (sshd.folder / "host.pub").read_text()
    stack.apply(world.template({"web": server()}, "first.yaml"))
    world.sandbox.write_console(ids(stack)["web"], f"authorized: {key}")
    with pytest.raises(hotplate.HotplateError):
        stack.apply(template, environments=pushed(world, sshd, deployment_timeout=3))
    assert sshd.logins == 0
    block = f"-----BEGIN SSH HOST KEY KEYS-----\n{key}-----END SSH HOST KEY KEYS-----\n"
    world.sandbox.write_console(ids(stack)["web"], block)
    stack.apply(template, environments=pushed(world, sshd))
    assert sshd.logins == 1 and (sshd.folder / "known").read_text() == ""


def test_a_run_outlives_a_kill_and_is_not_repeated(world, sshd):
    log, gate = world.folder / "log", world.folder / "gate"
    text = f"echo ran >>{log}; for i in $(seq 600); do [ -e {gate} ] || sleep 0.2; done; echo finished"
    resources = {"web": server(), "script": script(text), "deploy": deployment()}
    template = world.template(resources, outputs={"out": {"value": attr("deploy", "deploy_stdout")}})
    [settings] = pushed(world, sshd)
    with world.spawn("apply", "s", "-t", template, "-e", settings, "--yes") as first:
        eventually(lambda: log.exists() or first.poll() is not None)
        first.kill()
    gate.touch()
    result = world.stack().apply(template, environments=[settings])
    assert re.search("goes on waiting for the CREATE", result.changes[0].reason)
    assert log.read_text() == "ran\n" and world.stack().output("out") == "finished\n"


def test_another_group_goes_to_the_guests_hook(world, sshd):
    hook = world.folder / "hooks/mirror"
    hook.parent.mkdir()
    hook.write_text('#!/bin/sh\nprintf \'{"seen": %s}\' "$(cat)"\n')
    hook.chmod(0o755)

    def apply(group):
        config = resource(
            "Heat::StructuredConfig",
            group=group,
            config={"a": {"get_input": "b"}},
            outputs=[{"name": "seen"}],
        )
        resources = {
            "web": server(),
            "script": config,
            "deploy": deployment("StructuredDeployment", input_values={"b": [1]}),
        }
        template = world.template(resources, outputs={"seen": {"value": attr("deploy", "seen", "config")}})
        world.stack().apply(template, environments=pushed(world, sshd))

    with pytest.raises(hotplate.HotplateError, match="no hook for the group 'puppet'"):
        apply("puppet")
    apply("mirror")
    assert world.stack().output("seen") == {"a": [1]}
