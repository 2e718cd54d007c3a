"""Settings pick what they pick for the `openstack` command, and a wrong one is named."""

import json
import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from hotplate import InputError
from hotplate.sandbox import Sandbox
from hotplate.sandbox.server import Server
from tests.services.neutron.helpers import NET
from tests.support.world import LAB_DIR, PASSWORD, World, ids

OVERRIDES = {
    "nothing": lambda other: {},
    "a project": lambda other: {"OS_PROJECT_NAME": other.unique},
    "a tenant": lambda other: {"OS_TENANT_NAME": other.unique},
    "no such project": lambda other: {"OS_PROJECT_NAME": "nope"},
    "a wrong password": lambda other: {"OS_PASSWORD": "wrong"},
    "another user": lambda other: {"OS_USERNAME": other.api.auth["username"]},
    "an empty variable": lambda other: {"OS_PROJECT_NAME": ""},
}


def in_two_projects(world):
    """The cloud `both` names this project. Its user is a member of the other too."""
    (folder := world.folder / "other").mkdir()
    other = World(folder, world.sandbox)
    [member] = world.admin.list("identity", "roles", name="member")
    world.admin.put("identity", f"projects/{other.project_id}/users/{world.api.user_id}/roles/{member['id']}")
    login = {"username": world.api.auth["username"], "password": PASSWORD, "project_name": world.unique}
    return world.add_cloud(
        "both", {**login, "user_domain_id": "default", "project_domain_id": "default"}
    ), other


def project_of_a_new_network(world, cloud):
    stack = world.stack(cloud=cloud)
    if world.cli("apply", "s", "-t", world.template(NET), "--yes", "--os-cloud", cloud).code:
        return None
    project = world.admin.one("network", f"networks/{ids(stack)['net']}")["project_id"]
    stack.destroy()
    return project


def test_a_variable_outranks_clouds_yaml(sandbox_world, monkeypatch):
    cloud, other = in_two_projects(sandbox_world)
    assert project_of_a_new_network(sandbox_world, cloud) == sandbox_world.project_id
    monkeypatch.setenv("OS_PROJECT_NAME", other.unique)
    assert project_of_a_new_network(sandbox_world, cloud) == other.project_id
    for name in ("OS_USERNAME", "OS_PASSWORD"):
        with monkeypatch.context() as shell:
            shell.setenv(name, "another")
            assert project_of_a_new_network(sandbox_world, cloud) is None


@pytest.mark.real
def test_the_openstack_command_picks_the_same_project(lab_world, monkeypatch):
    cloud, other = in_two_projects(lab_world)
    picked = []
    for variables in OVERRIDES.values():
        with monkeypatch.context() as shell:
            for name, value in variables(other).items():
                shell.setenv(name, value)
            command = [LAB_DIR / "venv/bin/openstack", "token", "issue", "-f", "json"]
            done = subprocess.run(command, env={**os.environ, "OS_CLOUD": cloud}, capture_output=True)
            picked.append(None if done.returncode else json.loads(done.stdout)["project_id"])
            assert project_of_a_new_network(lab_world, cloud) == picked[-1], variables(other)
    assert set(picked) == {None, lab_world.project_id, other.project_id}


def test_a_password_may_be_in_a_variable_alone(world, monkeypatch):
    cloud = world.add_cloud(
        "bare", {key: value for key, value in world.api.auth.items() if key != "password"}
    )
    ran = world.cli("list", "--os-cloud", cloud)
    assert ran.code == InputError.exit_code and "OS_PASSWORD" in ran.err
    monkeypatch.setenv("OS_PASSWORD", PASSWORD)
    assert world.cli("list", "--os-cloud", cloud).code == 0
    monkeypatch.setenv("OS_REGION_NAME", "Elsewhere")
    ran = world.cli("list", "--os-cloud", cloud)
    assert ran.code == InputError.exit_code and "no service in the region 'Elsewhere'" in ran.err


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"cacert": "missing.pem"}, "the cacert file 'missing.pem' does not exist"),
        ({"cert": "missing.pem"}, "the cert file 'missing.pem' does not exist"),
        ({"verify": "ca.pem"}, "verify must be true or false"),
    ],
)
def test_a_wrong_tls_setting_is_named(sandbox_world, settings, words):
    ran = sandbox_world.cli(
        "list", "--os-cloud", sandbox_world.add_cloud("odd", sandbox_world.api.auth, **settings)
    )
    assert ran.code == InputError.exit_code and words in ran.err


@contextmanager
def serving_over_tls(folder):
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=x -keyout key.pem -out cert.pem"
    subprocess.run(make.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    sandbox = Sandbox(folder / "sandbox.db")
    with Server(sandbox.store) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.origin = server.origin.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield sandbox.settings(origin=server.origin)
        finally:
            server.shutdown()


@pytest.mark.parametrize("verify", [False, "false"])
def test_unchecked_certificates_are_told_of_once(tmp_path, verify):
    with serving_over_tls(tmp_path) as settings:
        (tmp_path / "clouds.yaml").write_text(json.dumps({"clouds": {"tls": {**settings, "verify": verify}}}))
        template = tmp_path / "stack.yaml"
        template.write_text(json.dumps({"heat_template_version": "wallaby", "resources": NET}))
        command = [
            sys.executable,
            "-m",
            "hotplate",
            "apply",
            "s",
            "-t",
            template,
            "--yes",
            "--os-cloud",
            "tls",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (done.stdout + done.stderr).count(
        "certificates are not checked"
    ) == 1 and "Warning" not in done.stderr


def test_a_no_break_space_in_clouds_yaml_is_named(sandbox_world):
    file = sandbox_world.folder / "clouds.yaml"
    file.write_text(file.read_text() + "\xa0\xa0\xa0\xa0region_name: Other\n")
    ran = sandbox_world.cli("list")
    assert ran.code == InputError.exit_code and "no-break space" in ran.err
