import json
import os
import re
import subprocess
import sys

import pytest

from hotplate.model.markers import Marker, digest
from tests.support.sshd import CACHE, exclusively, need_packages
from tests.support.world import ids, ref, resource

HOSTILE = '<img src=x onerror=alert(1)>"] ``` {{ 7*7 }}'


def network(name):
    return {
        name: resource("Neutron::Net"),
        "subnet": resource("Neutron::Subnet", network=ref(name), cidr="10.1.0.0/24"),
    }


def test_a_rename_is_suggested_and_keeps_the_object(world):
    stack = world.stack()
    stack.apply(world.template(network("old")))
    before = ids(stack)
    renamed = world.template(network("new"))
    assert "hotplate move s old new" in world.cli("plan", "s", "-t", renamed).out
    assert world.cli("move", "s", "old", "subnet").code == 2
    assert world.cli("move", "s", "old", "new").code == 0
    assert not stack.apply(renamed).changes
    assert ids(stack) == {"new": before["old"], "subnet": before["subnet"]}
    assert Marker.find(
        world.api.one("network", f"networks/{before['old']}")["description"]
    ).address == digest("new")
    stack.destroy()
    assert world.leftovers() == []


def test_a_nested_template_moves_whole(sandbox_world):
    world, stack = sandbox_world, sandbox_world.stack()
    world.template(network("net"), "inner.yaml")
    stack.apply(world.template({"a": resource("inner.yaml")}))
    assert world.cli("move", "s", "a", "b", "--json").json["moved"] == {
        "a/net": "b/net",
        "a/subnet": "b/subnet",
    }
    assert stack.plan(world.template({"b": resource("inner.yaml")})).empty


def servers(world, name="server", **properties):
    member = {
        name: resource(
            "Nova::Server",
            image="cirros",
            flavor="m1.tiny",
            networks=[{"network": {"get_param": "net"}}],
            **properties,
        ),
        "disk": resource("Cinder::Volume", size=1),
        "attachment": resource("Cinder::VolumeAttachment", volume_id=ref("disk"), instance_uuid=ref(name)),
    }
    world.template(member, "member.yaml", parameters={"net": {"type": "string"}, "data": {"type": "string"}})
    definition = resource("member.yaml", net=ref("net"), data={"get_param": "greeting"})
    group = {**resource("Heat::ResourceGroup", count=1, resource_def=definition), "depends_on": "subnet"}
    return world.template(
        {**network("net"), "web": group}, parameters={"greeting": {"type": "string", "default": "hi"}}
    )


def test_a_replacement_shows_its_chain_of_causes(sandbox_world):
    sandbox_world.stack().apply(servers(sandbox_world, user_data={"get_param": "data"}))
    shown = sandbox_world.cli("plan", "s", "--existing", "--parameter", "greeting=hello").out
    assert "because of parameter greeting -> web/0/server\n" in shown.partition("replace web/0/attachment")[2]


def test_markdown_keeps_text_inside_its_fence(sandbox_world):
    template = sandbox_world.template({"net": resource("Neutron::Net", name=f"x\n```\n{HOSTILE}")})
    shown = sandbox_world.cli("plan", "s", "-t", template, "--format", "markdown").out
    assert re.fullmatch(
        r"### Plan for `s`: 1 to create\n\n````diff\n\+ create net .*onerror.*\n````\n", shown, re.DOTALL
    )


def test_mermaid_has_the_links_and_keeps_names_text(sandbox_world):
    drawn = sandbox_world.cli("graph", "s", "-t", servers(sandbox_world, HOSTILE)).out
    keys = {label: key for key, label in re.findall(r'(n\d+)\["([^"<]*)<br>', drawn)}
    assert f"{keys['web/0/attachment']} --> {keys['web/0/disk']}" in drawn
    assert "<img" not in drawn and drawn.count(":::create") == 5


@pytest.mark.real
def test_a_browser_shows_the_topology_with_names_as_text(sandbox_world, tmp_path):
    need_packages("chromium")
    page = tmp_path / "page.html"
    page.write_text(
        sandbox_world.cli("graph", "s", "-t", servers(sandbox_world, HOSTILE), "--format", "html").out
    )
    quiet = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    command = [
        "chromium",
        *quiet.split(),
        "--disable-component-update",
        f"--user-data-dir={tmp_path}/profile",
    ]
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    no_names = "--host-resolver-rules=MAP * ~NOTFOUND"
    dom = subprocess.run(
        [*command, *as_root, no_names, "--dump-dom", page.as_uri()], capture_output=True, text=True
    ).stdout
    assert "<img" not in dom and "<title>web/0/&lt;img src=x onerror=alert(1)&gt;" in dom
    assert (dom.count("<circle"), dom.count('<rect class="create"')) == (1, 3)


@pytest.mark.real
def test_ansible_and_ssh_read_the_inventory(sandbox_world, tmp_path):
    world = sandbox_world
    world.stack().apply(servers(world, admin_user="deploy", metadata={"group": "front-end", "note": HOSTILE}))
    [server] = world.api.list("compute", "servers/detail")
    [[address]] = server["addresses"].values()

    need_packages("openssh-client")
    (tmp_path / "config").write_text(world.cli("inventory", "s", "--format", "ssh").out)
    settings = subprocess.check_output(["ssh", "-G", "-F", tmp_path / "config", "s-web-0-server"], text=True)
    assert {f"hostname {address['addr']}", "user deploy"} <= set(settings.splitlines())

    programs = CACHE / "ansible-core/bin"
    with exclusively("ansible"):
        if not (programs / "ansible").exists():
            subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
            subprocess.run([programs / "pip", "install", "--quiet", "ansible-core==2.17.14"], check=True)
    (tmp_path / "hosts.yaml").write_text(world.cli("inventory", "s").out)
    message = {"msg": "{{ ansible_user }}@{{ ansible_host }} {{ openstack_metadata.note }}"}
    command = [
        programs / "ansible",
        "front_end:&web",
        "-i",
        tmp_path / "hosts.yaml",
        "-c",
        "local",
        "-m",
        "debug",
    ]
    home = {"HOME": str(tmp_path), "LANG": "C.UTF-8", "PATH": os.defpath}
    said = subprocess.run(
        [*command, "-a", json.dumps(message)],
        env=home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert json.loads(said.stdout.partition("=>")[2])["msg"] == f"deploy@{address['addr']} {HOSTILE}", (
        said.stderr
    )
