"""Who may ask for what, and what a template from the API can reach."""

import os
import socket
import sqlite3
import subprocess
import sys
import time

import pytest
import requests

import hotplate
from tests.support.front import HOST, make_certificates
from tests.support.served import Client, template, trial, until
from tests.support.web import qcow2, web  # noqa: F401
from tests.support.world import World, attr, ref, resource

SECRET = "s3cret-of-the-stack"
WITH_SECRET = template(
    {"a": trial(value={"get_param": "key"})},
    parameters={"key": {"type": "string", "hidden": True, "default": SECRET}},
    outputs={"key": {"value": attr("a", "output")}},
)


def image(location, **more):
    return template(
        {
            "i": resource(
                "Glance::WebImage", location=location, disk_format="qcow2", container_format="bare", **more
            )
        }
    )


def test_each_request_has_the_rights_of_its_token_and_no_more(world, serve, tmp_path):
    (tmp_path / "other").mkdir()
    other, reader = World(tmp_path / "other", world.sandbox), world.add_user("reader", "reader")[1]
    server = serve(world, cloud=world.admin_cloud)
    heat = server.client()
    stack = heat.create("s", WITH_SECRET)
    for token in ("", "wrong", "é".encode()):
        assert server.client(token=token).refusal("GET", "stacks")[0] == 401
    assert server.client(other.api, project=world.project_id).refusal("GET", stack)[0] == 403
    theirs = server.client(other.api)
    assert theirs.names() == [] and theirs.refusal("GET", "stacks", global_tenant=True)[0] == 403
    for method, path in (("GET", stack), ("GET", f"{stack}/events"), ("DELETE", stack), ("GET", "stacks/s")):
        assert theirs.refusal(method, path)[0] == 404
    theirs.delete(theirs.create("s", template({"a": trial()})))

    looking = server.client(reader)
    for method, path in (
        ("POST", "stacks"),
        ("PATCH", stack),
        ("DELETE", stack),
        ("POST", f"{stack}/actions"),
        ("POST", f"{stack}/resources/a/signal"),
        ("POST", "software_configs"),
    ):
        assert looking.refusal(method, path, {})[0] == 403
    for part in (
        "",
        "/template",
        "/files",
        "/environment",
        "/outputs/key",
        "/resources/a",
        "/events",
        "/resources?with_detail=1",
    ):
        assert SECRET not in str(looking.get(stack + part)), part
    assert heat.outputs(stack) == {"key": SECRET} and looking.outputs(stack) == {"key": "******"}

    flavor = template({"f": resource("Nova::Flavor", name=world.unique, ram=1, vcpus=1)})
    assert "403" in heat.wait(heat.begin("f", flavor), "CREATE_FAILED")["stack_status_reason"]
    assert SECRET not in server.log.read_text() and world.api.token not in server.log.read_text()
    assert serve(world, "--state", tmp_path / "own.db").client(other.api).refusal("GET", "stacks")[0] == 403


def test_a_template_reaches_nothing_of_the_servers(sandbox_world, serve, web, tmp_path):  # noqa: F811
    (disk := tmp_path / "disk.qcow2").write_bytes(qcow2())
    (note := tmp_path / "note.yaml").write_text("heat_template_version: wallaby")
    inner = b"heat_template_version: wallaby\nresources: {a: {type: OS::Heat::None}}"
    closed, opened = web.serve("/closed/t.yaml", inner), web.serve("/open/t.yaml", inner)
    astray = web.serve("/open/away.yaml", redirect=closed)
    sandbox_world.sandbox.configure(agents=False)
    heat = serve(sandbox_world, "--allow-url", web.url("/open")).client()
    run = resource("Heat::SoftwareDeployment", server=ref("box"), config=ref("config"))
    pushed = template(
        {
            "box": resource("Heat::DeployedServer"),
            "config": resource("Heat::SoftwareConfig", config="true"),
            "run": run,
        }
    )
    nested = {"template": template({"n": {"type": "n.yaml"}}), "files": {"n.yaml": inner.decode()}}
    elsewhere = resource("Heat::Stack", template=inner.decode(), context={"region_name": "{auth}"})
    for body, expected in (
        (
            {"template": template({"a": trial(value={"get_file": str(note)})})},
            "not among those that were sent",
        ),
        ({"template": template({"a": {"type": note.as_uri()}})}, "not among those that were sent"),
        ({"template_url": note.as_uri()}, "not among those that were sent"),
        (
            {"template": template({}), "environment": {"resource_registry": {"A::B::C": str(note)}}},
            "not among",
        ),
        ({"template": image(str(disk))}, "cannot read a file of the server"),
        ({"template": image(disk.as_uri())}, "cannot read a file of the server"),
        ({"template": template({"s": elsewhere})}, "has no region '{auth}'"),
        ({"template_url": closed}, "may not fetch"),
        ({"template_url": astray}, "may not fetch"),
        ({"template_url": web.url("/open/%2e%2e/closed/t.yaml")}, "may not fetch"),
        ({"template_url": web.url("/opened/t.yaml")}, "may not fetch"),
        ({"template": template({"a": trial(value={"get_file": closed})})}, "may not fetch"),
        (nested | {"environment": {"hotplate": {"clouds": {"n": "boss"}}}}, "another cloud"),
        (nested | {"environment": {"hotplate": {"clouds": {"n": "sandbox"}}}}, "another cloud"),
        ({"template": pushed, "environment": {"hotplate": {"ssh": {"box": {"host": "127.0.0.1"}}}}}, "SSH"),
    ):
        status, message = heat.refusal("POST", "stacks", {"stack_name": "s", **body})
        assert status == 400 and expected in message, (body, message)
    assert [path for path, _ in web.requests] == ["/open/away.yaml"]
    heat.create("s", None, template_url=opened)


def test_limits_refuse_quickly(sandbox_world, serve):
    server = serve(sandbox_world, "--max-body", "1", "--max-stacks", "1", "--max-rate", "20")
    heat = server.client()
    heat.create("s", template({"a": trial()}))
    assert "most" in heat.refusal("POST", "stacks", {"stack_name": "t", "template": template({})})[1]
    with requests.Session() as http, socket.create_connection(("127.0.0.1", server.port), 60) as raw:
        head = (
            f"POST /v1/{sandbox_world.project_id}/stacks HTTP/1.1\r\nHost: h\r\nContent-Length: {2 << 20}\r\n"
        )
        raw.sendall(f"{head}X-Auth-Token: {sandbox_world.api.token}\r\n\r\n".encode())
        assert raw.recv(20).startswith(b"HTTP/1.1 413")  # before any of the body was sent

        def is_refused(url, token):
            return any(http.get(url, headers={"X-Auth-Token": token}).status_code == 429 for _ in range(500))

        until(lambda: is_refused(f"{heat.root}/build_info", "wrong"))
        until(lambda: is_refused(f"{heat.root}/build_info", sandbox_world.api.token))


def test_it_listens_elsewhere_only_with_tls_or_a_proxy(sandbox_world, serve, tmp_path):
    for flags, expected in (
        (["--listen", "192.0.2.1:8004"], "--tls-cert"),  # refused before anything is bound
        (["--listen", "8004"], "HOST:PORT"),
        (["--listen", "127.0.0.1:0", "--state", "swift://state"], "a file or in PostgreSQL"),
        (["--allow-url", "images.example.com"], "cannot be an allowed URL"),
    ):
        with sandbox_world.spawn("serve", *flags) as process:
            assert expected in process.communicate(timeout=120)[1] and process.returncode == 2
    make_certificates(tmp_path)
    keys = "--tls-cert", tmp_path / "server.pem", "--tls-key", tmp_path / "server.key"
    server = serve(sandbox_world, *keys, "--proxy-url", "https://heat.example.com/api/", host=HOST)
    heat = Client(server.url, sandbox_world.api, verify=str(tmp_path / "ca.pem"))
    made = heat.call("POST", "stacks", {"stack_name": "s", "template": template({"a": trial()})})["stack"]
    assert server.url.startswith("https:") and made["links"][0]["href"].startswith(
        "https://heat.example.com/api/v1/"
    )
    with sandbox_world.spawn("serve", "--listen", "127.0.0.1:0") as second:
        assert "another server has" in second.communicate(timeout=120)[1]


def test_what_it_stores_is_encrypted_and_the_key_can_change(sandbox_world, serve, monkeypatch, tmp_path):
    server = serve(sandbox_world)
    heat, hook = server.client(), {"resource_registry": {"resources": {"a": {"hooks": "pre-create"}}}}
    stack = heat.begin("s", WITH_SECRET, environment=hook)
    until(lambda: len(heat.events(stack)) == 2)
    assert server.stop() == 0
    with sqlite3.connect(tmp_path / "state.db.api") as ledger:
        stored = "\n".join(ledger.iterdump())
    assert "inputs" in stored and SECRET not in stored and sandbox_world.api.token not in stored
    assert {os.stat(tmp_path / f"state.db.api{end}").st_mode & 0o77 for end in ("", ".key")} == {0}

    monkeypatch.setenv("HOTPLATE_STATE_KEY", "a new key")
    server.start()
    server.client().get(stack)
    server.stop()
    (tmp_path / "state.db.api.key").unlink()
    server.start()
    heat.call("POST", f"{stack}/resources/a/signal", {"unset_hook": "pre-create"})
    heat.wait(stack, "CREATE_COMPLETE")


def test_a_run_outlasts_its_token(world, serve):
    server = serve(world, cloud=world.admin_cloud)
    lent = f"users/{world.api.user_id}/application_credentials"
    hook = {"resource_registry": {"resources": {"net": {"hooks": "pre-create"}}}}
    stack = server.client().begin("s", template({"net": resource("Neutron::Net")}), environment=hook)
    [credential] = until(lambda: world.api.list("identity", lent))
    assert credential["expires_at"] and "admin" not in [role["name"] for role in credential["roles"]]
    server.stop()  # which also forgets that it has seen the token
    world.api.request(
        "DELETE", "identity", "auth/tokens", headers={"X-Subject-Token": (old := world.api.token)}
    )
    time.sleep(world.real)
    world.api.log_in()
    server.start()
    assert server.client(token=old).refusal("GET", stack)[0] == 401
    heat = server.client()
    heat.call("POST", f"{stack}/resources/net/signal", {"unset_hook": "pre-create"})
    heat.wait(stack, "CREATE_COMPLETE")
    assert len(world.api.list("network", "networks", project_id=world.project_id)) == 1
    heat.delete(stack)


def test_nobody_who_does_not_serve_imports_it():
    code = "import sys, hotplate.cli.main as m; m.run(['--help']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {"starlette", "uvicorn", "procrastinate", "hotplate.serve.main"}.isdisjoint(
        loaded
    ) and "click" in loaded
    code = "import sys, hotplate.cli.main as m; sys.modules['uvicorn'] = None; m.run(['serve'])"
    assert (
        "hotplate[serve]"
        in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    )


@pytest.mark.real
def test_a_tenant_runs_it_with_an_application_credential(lab_world, serve):
    def credential(name, **more):
        path = f"users/{lab_world.api.user_id}/application_credentials"
        made = lab_world.api.post("identity", path, {"application_credential": {"name": name, **more}})
        identity = {key: made["application_credential"][key] for key in ("id", "secret")}
        body = {
            "auth": {"identity": {"methods": ["application_credential"], "application_credential": identity}}
        }
        return identity, lab_world.api.request("POST", "identity", "auth/tokens", json=body).headers[
            "X-Subject-Token"
        ]

    identity, token = credential("own")
    auth = {f"application_credential_{key}": value for key, value in identity.items()}
    server = serve(lab_world, cloud=lab_world.add_cloud("tenant", auth, auth_type="v3applicationcredential"))
    group = resource("Heat::AutoScalingGroup", min_size=1, max_size=2, resource=trial())
    up = resource(
        "Heat::ScalingPolicy",
        auto_scaling_group_id=ref("group"),
        adjustment_type="change_in_capacity",
        scaling_adjustment=1,
    )
    heat = server.client(token=token)
    stack = heat.create(
        "s", template({"group": group, "up": up}, outputs={"url": {"value": attr("up", "alarm_url")}})
    )
    assert requests.post(heat.outputs(stack)["url"]).json()["accepted"]
    until(lambda: len(heat.get(f"{stack}/resources", nested_depth=1)["resources"]) == 4)
    rule = {"service": "identity", "method": "GET", "path": "/v3/**"}
    assert (
        server.client(token=credential("narrow", access_rules=[rule])[1]).refusal("GET", "stacks")[0] == 401
    )


def test_one_project_cannot_hold_every_worker(sandbox_world, serve, tmp_path):
    (tmp_path / "other").mkdir()
    other = World(tmp_path / "other", sandbox_world.sandbox)
    server = serve(sandbox_world, "--workers", "2", cloud=sandbox_world.admin_cloud)
    greedy, for_ever = server.client(), template({"a": trial(action_wait_secs={"create": -1})})
    stacks = [greedy.begin(name, for_ever) for name in "abc"]
    server.client(other.api).create("s", template({"a": trial()}))
    for stack in stacks:
        greedy.delete(stack)


def test_a_served_runs_functions_have_a_limit_together(monkeypatch):
    monkeypatch.setattr("hotplate.files.reach._allowed", [])
    monkeypatch.setattr("hotplate.hot.limits.SERVED_SECONDS", 0)
    document = template({name: trial(value={"digest": ["md5", name * 10**6]}) for name in "abcdef"})
    assert "together take longer" in hotplate.outline(document).problems[0].message


def test_a_region_in_a_template_cannot_show_the_settings(sandbox_world):
    inner = "heat_template_version: wallaby"
    document = template({"s": resource("Heat::Stack", template=inner, context={"region_name": "{auth}"})})
    with pytest.raises(hotplate.InputError, match="cannot be the name of a region"):
        sandbox_world.stack().plan(document)
