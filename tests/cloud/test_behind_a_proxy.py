"""Proxies, private authorities, client certificates, prefixes and interfaces, judged by what stood between."""

import hashlib
import json
import logging
import subprocess
from contextlib import contextmanager

import pytest

import hotplate
from hotplate import HotplateError, InputError
from hotplate.cloud.wire import ATTEMPTS
from tests.services.neutron.helpers import NET
from tests.support.front import ForwardProxy
from tests.support.web import qcow2
from tests.support.world import LAB_DIR, actions, ids, resource

LOGIN = "ann:hunter2"


def tls(certificates, client="client"):
    cert, key = (certificates / f"{client}.{end}" for end in ("pem", "key"))
    return {"cacert": certificates / "ca.pem", "cert": cert, "key": key}


def with_project_in_nova(world):
    def edit(catalog):
        for service in catalog:
            for endpoint in service["endpoints"] if service["type"] == "compute" else ():
                endpoint["url"] = f"{endpoint['url'].rstrip('/')}/{world.project_id}"

    return edit


def openstack(*arguments):
    command = [LAB_DIR / "venv/bin/openstack", "--os-cloud", "behind", *arguments, "-f", "json"]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.exhaustive_on_the_lab
def test_a_stack_and_its_state_go_through_everything_at_once(world, behind, certificates, monkeypatch):
    front = behind(world, certificates, wants_client=True)
    if world.real:  # the sandbox's Nova takes no project in its path
        front.edit = with_project_in_nova(world)
    (disk := world.folder / "disk.qcow2").write_bytes(data := qcow2("x" * 500) + bytes(300_000))
    image = resource("Glance::Image", location=str(disk), disk_format="qcow2", container_format="bare")
    group, volume = resource("Nova::ServerGroup"), resource("Cinder::Volume", size=1)
    file = world.template({**NET, "image": image, "group": group, "volume": volume})
    cloud = front.cloud(**tls(certificates), interface="internal")
    stack = hotplate.Stack("s", cloud=cloud, state="swift://state")
    with ForwardProxy(front, LOGIN) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        stack.apply(file)
        try:
            made = ids(stack)
            assert (
                world.api.get("image", f"images/{made['image']}")["checksum"] == hashlib.md5(data).hexdigest()
            )
            assert int(world.api.request("HEAD", "swift", "state").headers["X-Container-Object-Count"])
            assert stack.plan(file).empty
            ours = list(front.seen)
            if world.real:
                shown = openstack("server", "group", "show", made["group"])
                assert json.loads(shown.stdout)["id"] == made["group"], shown.stderr
                theirs = {(seen.interface, seen.port, seen.path) for seen in front.seen[len(ours) :]}
                [group_at] = {
                    (each.interface, each.port, each.path) for each in ours if made["group"] in each.path
                }
                assert group_at in theirs
        finally:
            stack.destroy()
    assert [kind for kind, _ in world.leftovers() if "container" not in kind] == []
    assert {method for method, _ in proxy.seen} == {"CONNECT"}
    assert {seen.peer for seen in front.seen} <= proxy.peers
    assert {seen.client for seen in front.seen} == {"client"}
    assert {seen.interface for seen in front.seen} == {"login", "internal"}
    assert [seen.size for seen in ours if seen.path.endswith("/file")] == [len(data)]
    assert any(seen.method == "PUT" and "/state/" in seen.path for seen in ours)
    assert {world.project_id in seen.path for seen in ours if "os-server-groups" in seen.path} == {world.real}


@contextmanager
def each_way(front, certificates):
    """Each a name, settings and variables; then what an error says, or else whether the proxy is used."""
    with ForwardProxy(front, LOGIN) as proxy:
        good, by_proxy = tls(certificates), {"https_proxy": proxy.url}
        by_variables = {f"OS_{key.upper()}": str(value) for key, value in good.items()}
        client = {"cert": good["cert"], "key": good["key"]}
        yield (
            proxy,
            {
                "variables": ({}, {**by_variables, **by_proxy}, True),
                "an exception": (good, {**by_proxy, "NO_PROXY": "example.org,127.0.0.0/8"}, False),
                "no authority": (client, {}, "OS_CACERT"),
                "no client certificate": ({"cacert": good["cacert"]}, {}, "OS_CERT and OS_KEY"),
                "a bundle": (client, {"REQUESTS_CA_BUNDLE": str(good["cacert"])}, False),
                "another's exception": (good, {**by_proxy, "no_proxy": "example.org"}, True),
                "a proxy for plain HTTP": (good, {"HTTP_PROXY": proxy.url}, False),
                "a stranger's certificate": (tls(certificates, "stranger"), {}, "OS_CERT and OS_KEY"),
                "another's key": ({**good, "key": certificates / "server.key"}, {}, "cannot be loaded"),
                "a wrong login": (good, {"HTTPS_PROXY": proxy.url.replace("ann", "bob")}, "answered 407"),
                "no such interface": ({**good, "interface": "private"}, {}, "interface 'private'"),
            },
        )


@pytest.mark.parametrize("ways", [slice(4), pytest.param(slice(4, None), marks=pytest.mark.exhaustive)])
@pytest.mark.real
def test_the_openstack_command_takes_the_same_way(lab_world, behind, certificates, monkeypatch, ways):
    front = behind(lab_world, certificates, wants_client=True)
    with each_way(front, certificates) as (proxy, cases):
        for name, (settings, variables, _) in list(cases.items())[ways]:
            with monkeypatch.context() as shell:
                for key, value in variables.items():
                    shell.setenv(key, value)
                cloud = front.cloud(**settings)
                plan = "plan", "s", "-t", lab_world.template(NET), "--os-cloud", cloud
                proxy.seen.clear()
                ours = bool(lab_world.cli(*plan).code), bool(proxy.seen)
                proxy.seen.clear()
                theirs = bool(openstack("network", "list").returncode), bool(proxy.seen)
                assert ours == theirs, name


def test_each_setting_works_or_is_named_at_once(sandbox_world, behind, certificates, monkeypatch):
    world = sandbox_world
    front = behind(world, certificates, wants_client=True)
    with each_way(front, certificates) as (proxy, cases):
        for name, (settings, variables, outcome) in cases.items():
            with monkeypatch.context() as shell:
                for key, value in variables.items():
                    shell.setenv(key, value)
                proxy.seen.clear()
                front.seen.clear()
                front.connections = 0
                ran = world.cli("plan", "s", "-t", world.template(NET), "--os-cloud", front.cloud(**settings))
            if isinstance(outcome, str):
                assert ran.code and outcome in ran.err and "hunter2" not in ran.err, (name, ran.err)
                assert front.connections + len(proxy.seen) <= 2, name  # the discovery, and the login
            else:
                assert ran.code == 0, (name, ran.err)
                assert {seen.peer in proxy.peers for seen in front.seen} == {outcome}, name


def test_a_refusal_whose_alert_is_lost_still_gets_the_hint(sandbox_world, behind, certificates, monkeypatch):
    front = behind(sandbox_world, certificates)
    front.hangs_up = True
    monkeypatch.setattr(logging.root, "handlers", [])  # as outside pytest
    monkeypatch.setattr("hotplate.cloud.wire.ATTEMPTS", 1)
    ran = sandbox_world.cli("list", "--os-cloud", front.cloud(cacert=certificates / "ca.pem"))
    error, hint = ran.err.splitlines()  # and no line of a library's
    assert "before the connection broke" in error and "OS_CERT and OS_KEY" in hint


def test_plain_http_goes_through_its_own_proxy(sandbox_world, behind, monkeypatch):
    front = behind(sandbox_world)
    stack, file = hotplate.Stack("s", cloud=front.cloud()), sandbox_world.template(NET)
    with ForwardProxy(front, LOGIN) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        stack.apply(file)
        assert len(proxy.seen) == len(front.seen) and len(sandbox_world.leftovers()) == 1
        proxy.login = "ann:changed"
        with pytest.raises(HotplateError, match="the proxy answered 407") as raised:
            stack.plan(file)
    assert "hunter2" not in str(raised.value)
    assert "http://USER:PASSWORD@HOST:PORT, with both percent-encoded" in str(raised.value)


def test_a_proxy_that_is_down_is_named_without_its_password(sandbox_world, behind, certificates, monkeypatch):
    front = behind(sandbox_world, certificates)
    stack, file = hotplate.Stack("s", cloud=front.cloud(**tls(certificates))), sandbox_world.template(NET)
    with ForwardProxy(front, LOGIN) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url)
        stack.plan(file)
        proxy.shutdown()
        proxy.socket.shutdown(2)  # it keeps its port, and refuses connections
        with pytest.raises(HotplateError, match="cannot connect to the proxy") as raised:
            stack.plan(file)
    assert "hunter2" not in str(raised.value)


def test_a_cut_handshake_is_tried_again(sandbox_world, behind, certificates):
    world = sandbox_world
    front = behind(world, certificates)
    stack, file = hotplate.Stack("s", cloud=front.cloud(**tls(certificates))), world.template(NET)
    front.cuts = 3  # of the login
    stack.plan(file)
    front.cuts = 3
    assert actions(stack.apply(file)) == {"net": "create"}
    assert front.cuts == 0 and len(world.leftovers()) == 1
    front.cuts = 10 * ATTEMPTS
    with pytest.raises(HotplateError, match="the TLS handshake failed") as raised:
        stack.plan(file)
    assert "cacert" not in str(raised.value)


def test_a_missing_bundle_is_named(sandbox_world, behind, certificates, monkeypatch):
    front = behind(sandbox_world, certificates)
    stack, file = hotplate.Stack("s", cloud=front.cloud()), sandbox_world.template(NET)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificates / "ca.pem"))
    stack.plan(file)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "missing.pem")
    with pytest.raises(InputError, match="in REQUESTS_CA_BUNDLE does not exist"):
        stack.plan(file)
